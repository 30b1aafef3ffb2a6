"""`python -m agent_memory.backups TIME [--if-changed]`: how the service takes a backup.

In a process of its own it runs at a low priority, and the memory that it needs is given back. It prints JSON.
"""

import json
import os
import signal
import sys

from agent_memory import config
from agent_memory.backups import news, taking, workspace
from agent_memory.errors import AtlasError


def main(at: str, *options: str) -> None:
    os.umask(0o077)
    os.nice(10)
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))  # so that it clears its workspace
    try:
        settings = config.load(only_folders=True)
        with workspace.exclusively(settings):
            snapshot = taking.take(settings, "regular", float(at), if_changed="--if-changed" in options)
            news.close(settings)
        print(json.dumps({"backup": snapshot and snapshot.present()}))
    except AtlasError as error:
        print(json.dumps({"empty" if isinstance(error, taking.Empty) else "error": str(error)}))


if __name__ == "__main__":
    main(*sys.argv[1:])

"""`python -m agent_memory.backups TIME [--if-changed]`: how the service takes a backup.

A separate process can run at a low priority, and frees its memory when it ends. It prints the outcome as JSON.
"""

import json
import os
import signal
import sys

from agent_memory import config
from agent_memory.backups import recovery_notice, workspace
from agent_memory.backups.backup import EmptyStore, take_backup
from agent_memory.errors import AtlasError


def main(at: str, *options: str) -> None:
    os.umask(0o077)
    os.nice(10)
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))  # so that it clears its workspace
    try:
        settings = config.load(only_folders=True)
        with workspace.exclusively(settings):
            snapshot = take_backup(settings, "regular", float(at), if_changed="--if-changed" in options)
            recovery_notice.mark_mended(settings)
        print(json.dumps({"backup": snapshot and snapshot.present()}))
    except AtlasError as error:
        print(json.dumps({"empty" if isinstance(error, EmptyStore) else "error": str(error)}))


if __name__ == "__main__":
    main(*sys.argv[1:])

"""The parent of a keeper, which finishes the keeper's work if that is killed. Its argument is the lease, as JSON.

If it is the guard that is killed, the keeper gets SIGTERM. So either can die, with or without the worker.
"""

import json
import signal
import subprocess
import sys

from agent_memory.work import descendants, keeper


def main() -> int:
    descendants.adopt_orphans()
    status = subprocess.call(
        [sys.executable, "-P", "-m", keeper.__name__],
        start_new_session=True,  # a signal to one's group must not reach both
        preexec_fn=lambda: descendants.signal_when_orphaned(signal.SIGTERM),
    )
    if status:
        descendants.end_all()
    if status < 0:
        keeper.report({"how": "keeper killed", "status": status, "error": ""}, json.loads(sys.argv[1]))
    return max(status, 0)


if __name__ == "__main__":
    sys.exit(main())

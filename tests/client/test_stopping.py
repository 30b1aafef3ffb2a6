import subprocess
import sys

from agent_memory import config
from agent_memory.client import control
from cortexdb.lock import WriterLock

# It dwells on the moment at which a service has wiped its pid from the lock file and still holds the lock.
_SLOW_TO_LET_GO = """
import os, signal, sys, time
from pathlib import Path
from cortexdb.lock import WriterLock

signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGTERM])
lock = WriterLock(Path(sys.argv[1]), f"service {os.getpid()}")
print(flush=True)
signal.sigwait([signal.SIGTERM])
os.truncate(Path(sys.argv[1], "writer.lock"), 0)
time.sleep(0.3)
"""


def test_the_store_is_free_once_stop_returns():
    settings = config.load()
    command = [sys.executable, "-c", _SLOW_TO_LET_GO, settings.cortex_dir]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as service:
        service.stdout.readline()
        assert control.stop(settings)
        WriterLock(settings.cortex_dir).release()

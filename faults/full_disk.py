"""The store's disk fills up, and later has room again.

The disk is a tmpfs in a mount namespace, so this module runs itself in one: the mount cannot outlive that process.
"""

import errno
import random
import resource
import shutil
import signal
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from agent_memory import AtlasError
from faults.harness import Failure, Trial, require
from faults.outage import endure
from faults.service import ROOT, Service, throwaway

_MEGABYTES = 48
_MOUNT = f'mount -t tmpfs -o size={_MEGABYTES}m atlas "$0" && exec "$@"'


def run(trial: Trial) -> str:
    with tempfile.TemporaryDirectory(prefix="atlas-disk-") as disk:
        mounted = ["unshare", "--map-root-user", "--mount", "sh", "-c", _MOUNT, disk]
        if not shutil.which("unshare") or subprocess.run([*mounted, "true"], capture_output=True).returncode:
            return with_file_size_limit(trial)
        arguments = [disk, str(trial.chance.random()), *["--short"] * trial.short]
        command = [*mounted, sys.executable, "-m", __name__, *arguments]
        with subprocess.Popen(command, cwd=ROOT, stdout=subprocess.PIPE, text=True, start_new_session=True) as inner:
            try:
                said = inner.communicate()[0].strip()
            finally:  # if this is interrupted, it must still clean up
                inner.terminate()
                inner.wait()
    require(inner.returncode == 0, said or f"the scenario ended with status {inner.returncode}")
    return said


def with_file_size_limit(trial: Trial) -> str:
    with throwaway() as service:
        done = endure(trial, service, partial(_limited, service), "space")
    return f"RLIMIT_FSIZE on the service, since no tmpfs may be mounted here: {done}"


def _on_tmpfs(trial: Trial, disk: Path) -> str:
    with throwaway(AGENT_MEMORY_DIR=f"{disk}/memory", AGENT_CORTEX_DIR=f"{disk}/cortex") as service:
        done = endure(trial, service, partial(_filled, disk), "space")
    return f"a {_MEGABYTES} MiB tmpfs filled, then freed: {done}"


@contextmanager
def _filled(disk: Path) -> Iterator[None]:
    with (disk / "filler").open("wb", buffering=0) as filler:
        try:
            while True:
                filler.write(bytes(4096))
        except OSError as error:
            if error.errno != errno.ENOSPC:
                raise
        filler.truncate(filler.tell() - (64 << 10))  # so that the last room goes in the middle of a write
    try:
        yield
    finally:
        (disk / "filler").unlink()


@contextmanager
def _limited(service: Service) -> Iterator[None]:
    pid = service.pid
    before = resource.prlimit(pid, resource.RLIMIT_FSIZE)
    resource.prlimit(pid, resource.RLIMIT_FSIZE, (4096, before[1]))
    try:
        yield
    finally:
        if service.alive():
            resource.prlimit(pid, resource.RLIMIT_FSIZE, before)


if __name__ == "__main__":
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        print(_on_tmpfs(Trial("--short" in sys.argv, random.Random(sys.argv[2])), Path(sys.argv[1])))
    except (Failure, AtlasError) as failure:
        print(failure)
        sys.exit(1)

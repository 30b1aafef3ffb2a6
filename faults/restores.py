"""A backup is taken during writes and restored; backups and restores are killed midway; the store is destroyed."""

import os
import signal
import subprocess
import sys
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from pathlib import Path

from agent_memory.backups import snapshots, workspace
from agent_memory.client import control
from faults import audit
from faults.harness import PATIENCE, Trial, require
from faults.load import WRITES, load
from faults.service import Service, throwaway


def run(trial: Trial) -> str:
    rounds = trial.size(short=1, full=6)
    with throwaway() as service:
        with load(service, trial, 8) as record, service.api() as api:
            record.wait_for(trial.size(short=200, full=3000))
            began = time.monotonic()
            backup = api.backup()["path"]
            during = sum(write.acknowledged > began for write in list(record.writes))
            record.wait_for(50)
        _restore(service, backup)
        saved = _stored(service)
        audit.each_once(saved, (write.label for write in record.writes if write.acknowledged < began))
        present = set(saved)
        missing = [write.acknowledged for write in record.writes if write.label not in present]
        require(missing, "the restore kept writes from after the backup")
        cut = min(missing)
        late = [write.label for write in record.writes if write.label in present and write.sent > cut]
        audit.none(late, "restored writes were sent after one that is missing had been acknowledged")
        audit.integrity(service)

        for destroy in (Path.unlink, partial(_overwrite, trial)):
            for path in audit.databases(service):
                destroy(path)
            service.start()
            require(_stored(service) == saved, "a destroyed store did not come back as it was backed up")
            audit.integrity(service)

        swaps = sum(_kill_restore(trial, service, backup, saved) for _ in range(rounds))
        backups = sum(_kill_backup(trial, service) for _ in range(rounds))
    return (
        f"a backup during {during:,} writes restored as one cut of {len(saved):,}; deleted and corrupted stores came "
        f"back at start; SIGKILL of {rounds} restore(s) ({swaps} mid-swap) and {rounds} backup(s) ({backups} mid-copy)"
    )


def _stored(service: Service) -> list[str]:
    with service.api() as api:
        return sorted(audit.stored(api))


def _restore(service: Service, *backup: str) -> None:
    done = service.cli("restore", *backup, "--yes")
    require(done.returncode == 0, f"restore failed: {done.stderr}")
    require("Passed over" not in done.stdout, f"a backup is broken: {done.stdout}")


def _overwrite(trial: Trial, path: Path) -> None:
    with path.open("r+b") as file:
        file.seek(100)  # past the header
        file.write(trial.chance.randbytes(8192))


def _write_more(trial: Trial, service: Service) -> list[str]:
    """What the store then holds, in three databases."""
    service.start()
    with service.api() as api:
        for kind, write in WRITES.items():
            write(api, f"{kind} {trial.chance.random()}")
    return _stored(service)


def _catch(moment: Callable[[], bool], over: Callable[[], bool]) -> None:
    """The moment may last a millisecond, so this does not sleep."""
    deadline = time.monotonic() + PATIENCE
    while not (moment() or over()):
        require(time.monotonic() < deadline, "a backup or a restore hangs")


def _kill_restore(trial: Trial, service: Service, backup: str, saved: list[str]) -> bool:
    """Whether files were being swapped at the time."""
    settings, before = service.settings, _write_more(trial, service)
    command = [sys.executable, "-P", "-m", "agent_memory", "restore", backup, "--yes"]
    with subprocess.Popen(command, env=settings.environ, stdout=subprocess.DEVNULL) as restore:
        try:
            _catch(partial(workspace.swap_is_pending, settings), lambda: restore.poll() is not None)
            time.sleep(trial.chance.uniform(0, 0.002))
        finally:
            restore.kill()
    midway = workspace.swap_is_pending(settings)
    control.start(settings, PATIENCE)
    require(_stored(service) in (before, saved), "a killed restore left a mixture of the two stores")
    audit.integrity(service)
    return midway


def _kill_backup(trial: Trial, service: Service) -> bool:
    """Whether its copy was half made at the time."""
    settings, before = service.settings, _write_more(trial, service)
    earlier, folder = snapshots.restorable(settings), workspace.for_backup(settings)
    with ThreadPoolExecutor() as pool, service.api() as api:
        taking = pool.submit(api.backup)
        _catch(folder.exists, taking.done)
        time.sleep(trial.chance.uniform(0, 0.03))
        _kill_children(service.pid)
        midway = folder.exists()
        taking.exception()
    service.start()
    require(_stored(service) == before, "a killed backup changed the store")
    require(not folder.exists(), "a killed backup's plain copy outlives the next start")
    require(len(snapshots.restorable(settings)) >= min(len(earlier), 2), "a killed backup cost an earlier one")
    with service.api() as api:
        api.backup()
    _restore(service)
    require(_stored(service) == before, "the backup after a killed one is not whole")
    audit.integrity(service)
    return midway


def _kill_children(parent: int) -> None:
    for status in Path("/proc").glob("[0-9]*/status"):
        with suppress(OSError):  # it has ended
            if f"\nPPid:\t{parent}\n" in status.read_text(errors="replace"):
                os.kill(int(status.parent.name), signal.SIGKILL)

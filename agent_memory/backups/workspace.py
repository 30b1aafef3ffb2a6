"""The scratch folders and locks of a backup or restore, and the swap that moves restored files into the store.

The folders are inside the store, so nothing unencrypted leaves it. A swap writes its plan before it moves anything,
so after a crash the next start finishes it.
"""

import json
import os
import shutil
import tempfile
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

from agent_memory.backups import contents, recovery_notice, snapshots
from agent_memory.client import control
from agent_memory.config import Settings
from agent_memory.errors import Conflict, Unavailable
from agent_memory.platform import files
from cortexdb import memories
from cortexdb.database import Database
from cortexdb.errors import StoreLocked
from cortexdb.lock import WriterLock, locked
from cortexdb.model import Memory, Reach

_LOCK_TIMEOUT = 1800


def for_backup(settings: Settings) -> Path:
    return settings.cortex_dir / ".taking"


def for_restore(settings: Settings) -> Path:
    return settings.cortex_dir / ".restoring"


@contextmanager
def exclusively(settings: Settings, timeout: float = _LOCK_TIMEOUT) -> Iterator[None]:
    """One backup, restore or purge at a time."""
    with locked(settings.cortex_dir / "backup.lock", timeout) as lock:
        if lock is None:
            raise Unavailable("A backup or a restore is in progress. Try again when it has ended.")
        yield


def new_aside_folder(settings: Settings) -> Path:
    """A new folder for files that are replaced but must not be lost."""
    files.make_folder(settings.aside_dir)
    return Path(tempfile.mkdtemp(prefix=time.strftime("%Y%m%d-%H%M%S-"), dir=settings.aside_dir))


def emptied(folder: Path) -> Path:
    shutil.rmtree(folder, ignore_errors=True)
    files.make_folder(folder)
    return folder


@contextmanager
def service_stopped(settings: Settings) -> Iterator[None]:
    """Stop the service, and keep any other from starting meanwhile. Hooks wait in the spool."""
    with control.exclusively(settings):
        control.stop(settings)
        try:
            lock = WriterLock(settings.cortex_dir)
        except StoreLocked:
            raise Conflict(f"Another program has {settings.cortex_dir} open for writing. Close it first.") from None
        try:
            yield
        finally:
            lock.release()


@dataclass(frozen=True, slots=True)
class SwapPlan:
    incoming: list[str]
    outgoing: list[str]  # removed, whether or not an incoming file replaces them
    aside: str | None  # the folder that keeps the outgoing files, unless a backup has them
    news: str | None = None  # what to tell the user afterwards
    erasures: list[dict[str, Any]] = field(default_factory=list)  # forgotten memories whose notes may be incoming
    cleared: bool = False  # the outgoing files are gone


def begin_swap(settings: Settings, plan: SwapPlan) -> None:
    """The point of no return. The incoming files are in the workspace, and the caller holds the store's lock."""
    for name in plan.incoming:
        files.sync(for_restore(settings) / name)
    _save_plan(settings, plan)
    resume_swap(settings)


def resume_swap(settings: Settings) -> None:
    """Carry out what is left of the plan, if there is one. It is safe to repeat."""
    if not (plan := _load_plan(settings)):
        return
    if not plan.cleared:
        for name in plan.outgoing:
            _clear(settings, name, plan)
        if contents.CORTEX in plan.incoming:
            snapshots.last_backup_file(settings).unlink(missing_ok=True)  # or recovery would see lost writes
        _save_plan(settings, replace(plan, cleared=True))
    for name in plan.incoming:
        source, target = for_restore(settings) / name, contents.place(settings, name)
        if source.exists() and name in contents.DATABASES:
            files.move(source, target)
        elif source.exists() and not (target.is_file() and target.read_bytes() == source.read_bytes()):
            files.write(target, source.read_bytes())  # follows a link, and keeps the file's mode
            os.utime(target, (time.time(), source.stat().st_mtime))  # sections are dated by their file


def finish_swap(settings: Settings) -> bool:
    """Return whether there was a swap. This may migrate CortexDB, so only the starting service calls it."""
    if plan := _load_plan(settings):
        if plan.erasures:
            erasures = [Memory(**fields) for fields in plan.erasures]
            path = contents.place(settings, contents.CORTEX)
            with closing(Database(path, contents.DATABASES[contents.CORTEX])) as cortex:
                cortex.submit(lambda db: memories.queue_erasure(db, erasures, Reach.NOTES)).result()
        recovery_notice.announce(settings, plan.news)
        _plan_file(settings).unlink()
    shutil.rmtree(for_restore(settings), ignore_errors=True)
    return plan is not None


def swap_is_pending(settings: Settings) -> bool:
    return _plan_file(settings).exists()


def _clear(settings: Settings, name: str, plan: SwapPlan) -> None:
    path, kept = contents.place(settings, name), Path(plan.aside, name) if plan.aside else None
    if name in contents.DATABASES:
        for part in filter(Path.exists, contents.with_companions(path)):
            if kept:
                files.move(part, kept.with_name(part.name))
            else:
                part.unlink()
        return
    if kept and path.is_file():
        files.write(kept, path.read_bytes())
    if name not in plan.incoming and name not in contents.HOT_FILES:
        path.unlink(missing_ok=True)


def _plan_file(settings: Settings) -> Path:
    return for_restore(settings) / "plan.json"


def _save_plan(settings: Settings, plan: SwapPlan) -> None:
    files.write(_plan_file(settings), json.dumps(asdict(plan)).encode())


def _load_plan(settings: Settings) -> SwapPlan | None:
    return SwapPlan(**json.loads(_plan_file(settings).read_bytes())) if swap_is_pending(settings) else None

"""Putting unpacked files in place of a store's. The plan is written first, so a crash only delays it."""

import json
import os
import shutil
import time
from contextlib import closing
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

from agent_memory.backups import contents, latest, news, workspace
from agent_memory.config import Settings
from agent_memory.platform import files
from cortexdb import memories
from cortexdb.database import Database
from cortexdb.model import Memory, Reach


@dataclass(frozen=True, slots=True)
class Plan:
    incoming: list[str]
    outgoing: list[str]  # they go, whether or not another comes
    aside: str | None  # the folder that keeps them, unless a backup does
    news: str | None = None
    erasures: list[dict[str, Any]] = field(default_factory=list)  # forgotten memories whose notes may be incoming
    cleared: bool = False


def begin(settings: Settings, plan: Plan) -> None:
    """The point of no return. The incoming files are in the workspace, and the caller holds the store's lock."""
    for name in plan.incoming:
        files.sync(workspace.restoring(settings) / name)
    _save(settings, plan)
    put_in_place(settings)


def put_in_place(settings: Settings) -> None:
    """Carry on with the plan, if there is one."""
    if not (plan := _load(settings)):
        return
    if not plan.cleared:
        for name in plan.outgoing:
            _clear(settings, name, plan)
        if contents.CORTEX in plan.incoming:
            latest.file(settings).unlink(missing_ok=True)  # the store steps back on purpose
        _save(settings, replace(plan, cleared=True))
    for name in plan.incoming:
        source, target = workspace.restoring(settings) / name, contents.place(settings, name)
        if source.exists() and name in contents.DATABASES:
            files.move(source, target)
        elif source.exists() and not (target.is_file() and target.read_bytes() == source.read_bytes()):
            files.write(target, source.read_bytes())  # through any link, and with the mode that it had
            os.utime(target, (time.time(), source.stat().st_mtime))  # a note's age is its sections'


def conclude(settings: Settings) -> bool:
    """Whether there was a plan. This may migrate CortexDB, so it is for the service to call as it starts."""
    if plan := _load(settings):
        if plan.erasures:
            erasures = [Memory(**fields) for fields in plan.erasures]
            path = contents.place(settings, contents.CORTEX)
            with closing(Database(path, contents.DATABASES[contents.CORTEX])) as cortex:
                cortex.submit(lambda db: memories.queue_erasure(db, erasures, Reach.NOTES)).result()
        news.announce(settings, plan.news)
        _file(settings).unlink()
    shutil.rmtree(workspace.restoring(settings), ignore_errors=True)
    return plan is not None


def is_pending(settings: Settings) -> bool:
    return _file(settings).exists()


def _clear(settings: Settings, name: str, plan: Plan) -> None:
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


def _file(settings: Settings) -> Path:
    return workspace.restoring(settings) / "plan.json"


def _save(settings: Settings, plan: Plan) -> None:
    files.write(_file(settings), json.dumps(asdict(plan)).encode())


def _load(settings: Settings) -> Plan | None:
    return Plan(**json.loads(_file(settings).read_bytes())) if is_pending(settings) else None

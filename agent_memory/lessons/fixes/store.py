"""Keeps learned fixes, finds those for an error, and retires those that agents pass over.

A fix is a memory whose key is its error's signature. Its text is the only place that quotes a command or an output,
so that forgetting needs to look nowhere else.
"""

import re
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, replace
from sqlite3 import Connection

from agent_memory.hub.caller import Caller
from agent_memory.hub.component import Component
from agent_memory.hub.hub import Hub
from agent_memory.lessons.fixes import Fix
from agent_memory.lessons.fixes.failures import signatures
from agent_memory.lessons.fixes.jobs import jobs_of
from agent_memory.recall.store import draft
from cortexdb import memories, search
from cortexdb.model import Memory, digest

MOST_PASSED_OVER = 3  # conversations in a row
KEEPS_FAILING = 3  # conversations
RECENT = 30 * 86_400

_MOST_CONVERSATIONS = 10
_MOST_READ = 200


@dataclass(frozen=True, slots=True)
class Record:
    """How a fix has fared: its `details["fix"]`. Commands and conversations are digests."""

    change: str
    remedy: str  # the job that an agent runs first if it follows the fix
    replaces: str | None  # the job that failed, if the remedy is run in its place
    failed_in: Sequence[str] = ()  # the latest conversations that met the error
    failed_at: float = 0
    worked_again: bool = False
    passed_over: int = 0  # conversations that were told of it since one followed it


def record_of(fix: Memory) -> Record | None:
    """`None` for a fix that holds whatever steps came between a failure and a pass. Such a one is never offered."""
    return Record(**fix.details["fix"]) if "fix" in fix.details else None


def job_digests(command: str) -> list[str]:
    return [digest(" ".join(job.words)) for job in jobs_of(command)]


def command_and_remedy(fix: Memory) -> tuple[str, str]:
    """From its text, with nothing that a tool printed. The command is empty if someone has reworded it."""
    found = re.match(r"What fixed `([^`]*)`: (.*?)\. It had failed with: ", fix.text)
    return (found[1], found[2]) if found else ("", fix.text)


class Fixes(Component):
    def __init__(self, hub: Hub, session_of: Callable[[Caller], str]) -> None:
        super().__init__(hub)
        self._session_of = session_of

    async def keep(self, caller: Caller, source: str, fix: Fix, at: float) -> bool:
        """Store it, or count it for the known fix with the same remedy. Says whether it was stored."""
        session = self._session_of(caller)
        new = draft(caller, _text(fix), session=session, kind="procedural", category="fix", at=at, created_at=at)
        new.source, new.key = source, fix.signatures[0]
        remedy = job_digests(fix.first[0] if fix.first else fix.instead)[-1]
        replaces = None if fix.first else next(reversed(job_digests(fix.command)), None)
        record = Record(digest(fix.change), remedy, replaces)

        def work(db: Connection) -> bool:
            for known in _current(db, [new.project], fix.signatures):
                if (old := record_of(known)) and old.change == record.change:
                    is_again = old.worked_again or known.session != session
                    passed_over = 0 if at >= old.failed_at else old.passed_over  # an old transcript is no news
                    _save(db, known, replace(_met(old, source, at), worked_again=is_again, passed_over=passed_over))
                    return False
            earlier = memories.by_key(db, new.project, "fix", fix.signatures[0])
            if earlier and not _gives_way(earlier, at):
                return False
            old = record_of(earlier) if earlier and earlier.valid_until is None else None
            new.details = {"fix": asdict(_met(replace(record, failed_in=old.failed_in if old else ()), source, at))}
            new.revision_of = earlier.id if earlier else None
            return bool(memories.add_unless_forgotten(db, [new], self.hub.clock()))

        return await self.hub.cortex.write(work)

    async def for_error(self, caller: Caller, error: str) -> list[Memory]:
        """The one for its most telling line first."""
        found = await self.hub.cortex.read(lambda db: _current(db, caller.visible, signatures(error)))
        return [fix for fix in found if not fix.muted]

    async def meet(self, fix: Memory, source: str) -> bool:
        """A conversation has met the error, and is told of the fix. False if the fix retires instead.

        It counts as passed over until `follow` is called, so it makes no difference how the conversation ends.
        """
        now = self.hub.clock()

        def work(db: Connection) -> bool:
            if not (known := memories.find(db, fix.id)) or not (record := record_of(known)):
                return False
            if record.passed_over >= MOST_PASSED_OVER:
                memories.retire(db, fix.id, now)
                return False
            _save(db, known, replace(_met(record, source, now), passed_over=record.passed_over + 1))
            return True

        return await self.hub.cortex.write(work)

    async def follow(self, id: str) -> None:
        def work(db: Connection) -> None:
            if (known := memories.find(db, id)) and (record := record_of(known)):
                _save(db, known, replace(record, passed_over=0))

        await self.hub.cortex.write(work)

    async def count_offer(self, fix: Memory) -> None:
        await self.hub.cortex.write(lambda db: memories.count_firing(db, [fix.id]))

    async def recurring(self, caller: Caller) -> list[tuple[Memory, Record]]:
        """The fixes for errors that several conversations have met, one of them lately. The most often met first."""
        now = self.hub.clock()
        among = search.Filter(now=now, projects=[caller.project], categories=["fix"], include_muted=False)
        fixes = await self.hub.cortex.read(lambda db: search.newest(db, among, _MOST_READ))
        found = [
            (fix, record)
            for fix in fixes
            if (record := record_of(fix))
            and len(record.failed_in) >= KEEPS_FAILING
            and record.failed_at > now - RECENT
            and record.passed_over < MOST_PASSED_OVER
        ]
        return sorted(found, key=lambda pair: (len(pair[1].failed_in), pair[1].failed_at), reverse=True)


def _text(fix: Fix) -> str:
    steps = [f"`{command}`" for command in (*fix.first, fix.instead) if command]
    remedy = f"run {', then '.join(steps)} {'instead' if fix.instead else 'first'}"
    return f'What fixed `{fix.command}`: {remedy}. It had failed with: "{fix.error}"'


def _current(db: Connection, projects: Sequence[str], keys: Sequence[str]) -> list[Memory]:
    """In the order of the keys."""
    found = {fix.key: fix for project in projects for fix in search.by_keys(db, project, "fix", keys)}
    return [found[key] for key in keys if key in found and found[key].valid_until is None]


def _gives_way(known: Memory, at: float) -> bool:
    """Whether another remedy for its error takes its place. One that has worked twice stays until it retires."""
    if known.muted or max(known.at or 0, known.valid_until or 0) >= at:
        return False
    record = record_of(known)
    return known.valid_until is not None or record is None or not record.worked_again


def _met(record: Record, source: str, at: float) -> Record:
    failed_in = list(dict.fromkeys([*record.failed_in, digest(source)[:8]]))[-_MOST_CONVERSATIONS:]
    return replace(record, failed_in=failed_in, failed_at=max(at, record.failed_at))


def _save(db: Connection, fix: Memory, record: Record) -> None:
    memories.set_details(db, fix.id, {**fix.details, "fix": asdict(record)})

"""The part of a brief that says how the tests are run here, and what to run for a command that keeps failing."""

from sqlite3 import Connection

from agent_memory.briefs.layout import Entry
from agent_memory.conversations import commands
from agent_memory.conversations.journal import Journal
from agent_memory.hub.caller import Caller
from agent_memory.hub.hub import Hub
from agent_memory.lessons.fixes.store import Fixes, Record, command_and_remedy, job_digests
from cortexdb.model import Memory

_MOST_FAILING = 3


async def commands_that_work(hub: Hub, caller: Caller) -> list[Entry]:
    recurring = await hub.get(Fixes).recurring(caller)

    def read(db: Connection) -> list[Entry]:
        failing: dict[str, Entry] = {}  # by its text, since two errors of one command may have the same remedy
        for fix, record in recurring:
            if len(failing) < _MOST_FAILING and not _works_again(db, fix, record):
                command, remedy = command_and_remedy(fix)
                how = "keeps failing" if record.replaces else "often fails"
                text = f"`{command}` {how} here: {remedy}" if command else remedy
                failing.setdefault(text, Entry(text, fix.id[:8], id=fix.id))
        tests = commands.last_test_run(db, caller.project)
        return [*failing.values(), *([Entry(f"Tests last passed with `{tests.command}`")] if tests else [])]

    return await hub.get(Journal).store.read(read)


def _works_again(db: Connection, fix: Memory, record: Record) -> bool:
    """Whether a command that needed another in its place has passed since it last failed."""
    if not record.replaces:
        return False
    passed = commands.passed_since(db, fix.project, command_and_remedy(fix)[0], record.failed_at)
    return any(record.replaces in job_digests(command) for command in passed)

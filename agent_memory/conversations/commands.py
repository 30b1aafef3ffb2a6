"""What the journal shows of the commands that work in a project."""

from sqlite3 import Connection
from typing import NamedTuple

from agent_memory.lessons.fixes import shown
from agent_memory.lessons.fixes.jobs import is_narrowed, jobs_of, runs_tests

# Enough to find the usual ones, and few enough to parse while a conversation starts.
_MOST_CONVERSATIONS = 20
_MOST_COMMANDS = 20
_LONGEST = 400


class Passed(NamedTuple):
    command: str
    at: float


def last_test_run(db: Connection, project: str) -> Passed | None:
    """The command with which the tests last passed: all of them or, failing that, a part."""
    part = None
    for passed, root in _latest(db, project, ("test", "spec", "tox", "nox", "mocha", "jest", "phpunit")):
        for job in filter(runs_tests, jobs_of(passed.command)):
            if command := shown(job, root, in_subfolder=True):
                if not is_narrowed(job):
                    return Passed(command, passed.at)
                part = part or Passed(command, passed.at)
    return part


def passed_since(db: Connection, project: str, text: str, since: float) -> list[str]:
    """The latest commands that have passed, and hold this text."""
    return [passed.command for passed, _ in _latest(db, project, (text,)) if passed.at > since]


def _latest(db: Connection, project: str, texts: tuple[str, ...]) -> list[tuple[Passed, str | None]]:
    """Distinct commands that passed and hold any of the texts, each with the root of its conversation."""
    rows = db.execute(
        f"""SELECT text, max(at) AS latest, root
            FROM (SELECT id, root FROM conversations WHERE project = ? ORDER BY seen_at DESC LIMIT ?)
            JOIN entries ON conversation = id
            WHERE kind = 'command' AND failed = 0 AND NOT elsewhere AND length(text) <= ?
              AND ({" OR ".join(["instr(text, ?)"] * len(texts))})
            GROUP BY text ORDER BY latest DESC LIMIT ?""",
        (project, _MOST_CONVERSATIONS, _LONGEST, *texts, _MOST_COMMANDS),
    )
    return [(Passed(text, at), root) for text, at, root in rows]

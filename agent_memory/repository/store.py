"""The watched repositories in SQLite. Each function works inside its caller's transaction."""

from collections.abc import Iterable
from sqlite3 import Connection
from typing import Literal, NamedTuple

from agent_memory.platform.paths import as_text
from agent_memory.projects.checkout import Checkout
from cortexdb.model import digest

Stage = Literal["commits", "staleness"]


class Repository(NamedTuple):
    id: int
    path: str  # this and `git_dir` are stored as `as_text` writes them
    git_dir: str
    stamp: str
    project: str
    watched_at: float
    missing_since: float | None

    def bookmark(self, stage: Stage) -> str:
        """The name of the bookmark in CortexDB that holds the tips at which this stage last read its branches."""
        return f"git {stage} {digest(as_text(self.git_dir))}"


def watched(db: Connection) -> list[Repository]:
    return [Repository(**row) for row in db.execute("SELECT * FROM repositories WHERE watched_at NOTNULL ORDER BY id")]


def get(db: Connection, id: int) -> Repository | None:
    row = db.execute("SELECT * FROM repositories WHERE id = ? AND watched_at NOTNULL", (id,)).fetchone()
    return Repository(**row) if row else None


def is_known(db: Connection, git_dir: str) -> bool:
    return db.execute("SELECT 1 FROM repositories WHERE git_dir = ?", (as_text(git_dir),)).fetchone() is not None


def watch(db: Connection, checkout: Checkout, project: str, now: float) -> Repository:
    """Another project in the same place starts afresh, and leaves the first one's memories as they are."""
    path, git_dir = as_text(checkout.main_root), as_text(checkout.git_dir)
    db.execute("DELETE FROM repositories WHERE git_dir = ? AND project != ?", (git_dir, project))
    rows = db.execute(
        """INSERT INTO repositories (path, git_dir, stamp, project, watched_at) VALUES (?1, ?2, ?3, ?4, ?5)
           ON CONFLICT (git_dir) DO UPDATE SET path = ?1, stamp = ?3, watched_at = coalesce(watched_at, ?5)
           RETURNING *""",
        (path, git_dir, checkout.stamp, project, now),
    ).fetchall()
    return Repository(**rows[0])


def move(db: Connection, id: int, checkout: Checkout) -> None:
    query = "UPDATE OR REPLACE repositories SET path = ?, git_dir = ? WHERE id = ?"
    db.execute(query, (as_text(checkout.main_root), as_text(checkout.git_dir), id))


def set_project(db: Connection, id: int, project: str) -> None:
    db.execute("UPDATE repositories SET project = ? WHERE id = ?", (project, id))


def set_missing(db: Connection, id: int, since: float | None) -> None:
    db.execute("UPDATE repositories SET missing_since = ? WHERE id = ?", (since, id))


def drop(db: Connection, id: int) -> None:
    db.execute("DELETE FROM repositories WHERE id = ?", (id,))


def unwatch(db: Connection, id: int) -> None:
    """Its commits stay listed, so that watching it again finds those that were rewritten meanwhile."""
    db.execute("UPDATE repositories SET watched_at = NULL WHERE id = ?", (id,))


def commits(db: Connection, id: int) -> set[str]:
    return {row[0] for row in db.execute("SELECT sha FROM commits WHERE repository = ?", (id,))}


def count(db: Connection, id: int) -> int:
    return int(db.execute("SELECT count(*) FROM commits WHERE repository = ?", (id,)).fetchone()[0])


def in_other_clones(db: Connection, repository: Repository) -> set[str]:
    rows = db.execute(
        """SELECT sha FROM repositories JOIN commits ON repository = id
           WHERE project = ? AND id != ? AND watched_at NOTNULL""",
        (repository.project, repository.id),
    )
    return {row[0] for row in rows}


def add_commits(db: Connection, id: int, shas: Iterable[str]) -> None:
    db.executemany("INSERT OR IGNORE INTO commits VALUES (?, ?)", [(id, sha) for sha in sorted(shas)])


def remove_commits(db: Connection, id: int, shas: Iterable[str]) -> None:
    db.executemany("DELETE FROM commits WHERE repository = ? AND sha = ?", [(id, sha) for sha in shas])

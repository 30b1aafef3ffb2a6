"""What Atlas needs of the machine."""

import importlib.util
import shutil
from contextlib import closing

from agent_memory.errors import Unavailable

_OLDEST_SQLITE = (3, 35)  # for RETURNING


def missing(*, for_venv: bool = False) -> list[str]:
    """Each thing that is missing, with its remedy."""
    problems = []
    if shutil.which("git") is None:
        problems.append("git is not on the PATH. Install it, for example with `sudo apt install git`.")
    if not _has_fts5():
        problems.append(
            "This Python lacks SQLite 3.35 or later with FTS5. Use your distribution's (`sudo apt install python3`), "
            "and name it: `PYTHON=/usr/bin/python3 bash install.sh`."
        )
    if for_venv and importlib.util.find_spec("ensurepip") is None:
        problems.append("This Python cannot make a venv. Install that part, as with `sudo apt install python3-venv`.")
    return problems


def require(*, for_venv: bool = False) -> None:
    if problems := missing(for_venv=for_venv):
        raise Unavailable("\n".join(problems))


def _has_fts5() -> bool:
    try:
        import sqlite3
    except ImportError:
        return False
    with closing(sqlite3.connect(":memory:")) as db:
        try:
            db.execute("CREATE VIRTUAL TABLE probe USING fts5 (text)")
        except sqlite3.OperationalError:
            return False
    return sqlite3.sqlite_version_info >= _OLDEST_SQLITE

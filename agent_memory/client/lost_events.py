"""Counting the hook events that could be neither stored nor spooled, which usually means that the disk is full.

A full disk has no block for a file's contents, so a count is the name of an empty file: `lost-21-0-ID` says that 21
were lost and that a brief has told of none. It changes by a rename, which only one of two racing hooks can win.
The file is in the spool, or beside the sockets if even that fails.
"""

import os
import re
import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from agent_memory.config import Settings
from agent_memory.platform import files
from agent_memory.text.words import counted

_NAME = re.compile(r"lost-(\d+)-(\d+)-\w+")
_SHOWN_FOR = 14 * 86_400  # by `doctor`, after a brief has told of them
_MOST_TRIES = 20


class Tally(NamedTuple):
    path: Path
    lost: int
    told: int


def count_one(settings: Settings) -> None:
    for folder in _folders(settings):
        with suppress(OSError):
            _count_in(folder)
            return


def untold(settings: Settings) -> int:
    return sum(tally.lost - tally.told for tally in _all(settings))


def recent(settings: Settings) -> int:
    return sum(tally.lost for tally in _all(settings) if not _has_expired(tally))


def mark_told(settings: Settings, count: int) -> None:
    """More may have been lost since the brief was written, and those are left for the next."""
    for tally in _all(settings):
        if share := min(count, tally.lost - tally.told):
            count -= share
            with suppress(OSError):  # then they are told again
                _rename(tally, tally.lost, tally.told + share)


def describe(count: int) -> str:
    return (
        f"Atlas could not save {counted(count, 'hook event')} because the disk or the spool was full or unwritable, "
        "so some prompts, commands or edits are missing from its memory."
    )


def _folders(settings: Settings) -> tuple[Path, Path]:
    return settings.spool_dir, settings.socket_dir


def _all(settings: Settings) -> list[Tally]:
    return [tally for folder in _folders(settings) for tally in _tallies(folder)]


def _tallies(folder: Path) -> list[Tally]:
    try:
        names = filter(None, map(_NAME.fullmatch, os.listdir(folder)))
    except OSError:
        return []
    return [Tally(folder / name[0], int(name[1]), int(name[2])) for name in names]


def _count_in(folder: Path) -> None:
    for _ in range(_MOST_TRIES):
        if not (tallies := _tallies(folder)):
            break
        tally = tallies[0]
        lost, told = (0, 0) if _has_expired(tally) else (tally.lost, tally.told)
        with suppress(FileNotFoundError):  # another hook was first
            _rename(tally, lost + 1, told)
            return
    files.make_folder(folder)
    (folder / f"lost-1-0-{os.urandom(4).hex()}").touch(mode=0o600)


def _rename(tally: Tally, lost: int, told: int) -> None:
    id = tally.path.name.rpartition("-")[2]
    tally.path.rename(tally.path.with_name(f"lost-{lost}-{told}-{id}"))


def _has_expired(tally: Tally) -> bool:
    with suppress(OSError):  # a rename sets the time of the last change
        return tally.told == tally.lost and time.time() - tally.path.stat().st_ctime > _SHOWN_FOR
    return False

"""Telling whether a file still says what it said, from a sample of its lines that is small enough to keep."""

import codecs
import os
import stat
import zlib
from array import array
from bisect import bisect_left
from collections.abc import Sequence
from typing import NamedTuple

from agent_memory.projects.exclusion import is_excluded
from agent_memory.text import globs

LARGEST_FILE = 2 << 20  # of a larger one, only its deletion and its renaming are noticed
ABSENT = b""

_SAMPLE = 64

_SPACING_AND_QUOTES = b" \t\f\v'\""


class Lines(NamedTuple):
    hashes: Sequence[int]  # of a file's distinct lines, sorted
    essence: int  # of all of it without line breaks, and without the commas and semicolons that come and go with them


def lines_of(content: bytes) -> Lines:
    """Spacing, quotation marks, line ends and order do not count, so a formatter rewrites little."""
    bare = content.removeprefix(codecs.BOM_UTF8).translate(None, _SPACING_AND_QUOTES)
    lines = set(bare.splitlines()) - {b""}
    hashes = array("I", sorted(set(map(zlib.crc32, lines or [b""]))))
    return Lines(hashes, zlib.crc32(bare.translate(None, b"\r\n,;")))


def sketch(lines: Lines) -> bytes:
    """The smallest hashes are a fair sample."""
    return array("I", lines.hashes[:_SAMPLE]).tobytes()


def survives(sample: bytes, lines: Lines) -> bool:
    """Whether at least half of the sampled lines are among these."""
    sampled, hashes = array("I", sample), lines.hashes
    kept = sum((place := bisect_left(hashes, each)) < len(hashes) and hashes[place] == each for each in sampled)
    return 2 * kept >= len(sampled)


def is_rewritten(old: Lines, new: Lines) -> bool:
    return old.essence != new.essence and not survives(sketch(old), new)


def on_disk(root: str, path: str, excluded: Sequence[str] | None) -> bytes | None:
    """A file's sketch; `ABSENT` if there is nothing there; `None` for a folder, a glob or what is not to be read."""
    file = os.path.join(root, path)
    if os.path.isabs(path) or globs.is_glob(path) or is_excluded(excluded, file):
        return None
    try:
        status = os.lstat(file)
        if not stat.S_ISREG(status.st_mode) or status.st_size > LARGEST_FILE:
            return None
        with open(file, "rb") as opened:
            return sketch(lines_of(opened.read()))
    except (FileNotFoundError, NotADirectoryError):
        return ABSENT
    except OSError:
        return None

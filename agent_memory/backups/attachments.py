"""The files beside the notes that are not Markdown, such as pictures and Obsidian's canvases.

Atlas never writes one, so it only ever puts back those that are missing.
"""

import os
import stat
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import NamedTuple

from agent_memory.backups import contents
from agent_memory.config import Settings

MOST_BYTES = 256 << 20  # in a backup, each of which is a full copy


class Selection(NamedTuple):
    sizes: dict[str, int]  # of those that a backup takes
    left_out: list[str]


def in_store(settings: Settings) -> Iterator[str]:
    """Not those of a linked vault, which is the user's own folder and is not lost with the store."""
    for shelf in contents.SHELVES:
        if not contents.place(settings, shelf).is_symlink():
            yield from filter(contents.is_attachment, contents.shelved(settings, shelf))


def for_backup(settings: Settings) -> Selection:
    """Smallest first, so that one film does not crowd out every picture."""
    sizes = {}
    for name in in_store(settings):
        with suppress(FileNotFoundError):
            if stat.S_ISREG((status := contents.place(settings, name).lstat()).st_mode):
                sizes[name] = status.st_size
    selection, room = Selection({}, []), MOST_BYTES
    for name in sorted(sizes, key=sizes.__getitem__):
        if sizes[name] <= room and os.access(contents.place(settings, name), os.R_OK):
            selection.sizes[name] = sizes[name]
            room -= sizes[name]
        else:
            selection.left_out.append(name)
    return selection


def missing(settings: Settings, names: Iterable[str]) -> list[str]:
    attached = filter(contents.is_attachment, names)
    return [name for name in attached if not os.path.lexists(contents.place(settings, name))]

"""What CortexDB's index of the Markdown files adds to a backup, when the memory folder is lost and CortexDB is not.

It knows which notes had been deleted since the backup, and has the text of those that were written since.
"""

import re
import sqlite3
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import closing, suppress
from pathlib import Path
from typing import NamedTuple

from agent_memory.backups import contents, inspection, workspace
from agent_memory.config import Settings
from agent_memory.platform import files
from agent_memory.text.words import counted

_SOURCE = re.compile(r"(.*?\.md)(?:#(.*))?", re.IGNORECASE | re.DOTALL)


class _Section(NamedTuple):
    heading: str | None
    text: str  # in a note, its first line is the headings that lead to it
    at: float


def deleted_since(settings: Settings, unpacked_cortex: Path) -> set[str]:
    """The notes of an unpacked backup that the user has deleted since."""
    present = _indexed(contents.place(settings, contents.CORTEX))
    return _indexed(unpacked_cortex).keys() - present.keys() - set(contents.HOT_FILES)


def rebuild(settings: Settings) -> Iterator[str]:
    """Write out what the index has and the files lack, before it follows them. Gives what to tell the user."""
    rebuilt, newer = 0, {}
    for name, sections in _indexed(contents.place(settings, contents.CORTEX)).items():
        path, text = contents.place(settings, name), _render(name, sections).encode()
        if not path.exists():
            files.write(path, text)
            rebuilt += 1
        elif max(section.at for section in sections) > path.stat().st_mtime + 0.001:
            newer[name] = text
    if rebuilt:
        yield f"It rebuilt {counted(rebuilt, 'note')} from its search index, which has the text and not the layout."
    if newer:
        aside = workspace.new_aside(settings)
        for name, text in newer.items():
            files.write(aside / name, text)
        yield f"The later text of {counted(len(newer), 'note')} that changed after the backup is in {aside}."


def _indexed(cortex: Path) -> dict[str, list[_Section]]:
    """Each file's sections, under its name in a backup."""
    found = defaultdict(list)
    query = "SELECT source, text, at FROM memories WHERE category = 'section' ORDER BY seq"
    with suppress(sqlite3.Error), closing(inspection.connect(cortex)) as db:
        for source, text, at in db.execute(query):
            if (match := _SOURCE.fullmatch(source or "")) and contents.is_known(name := f"memory/{match[1]}"):
                found[name].append(_Section(match[2], text, at))
    return found


def _render(name: str, sections: Iterable[_Section]) -> str:
    blocks, last = [], None
    for heading, text, _ in sections:
        if heading and heading != last:
            blocks.append(f"## {heading}")
        blocks.append(text.partition("\n")[2] if heading and name not in contents.HOT_FILES else text)
        last = heading
    return "\n\n".join(filter(None, blocks)) + "\n"

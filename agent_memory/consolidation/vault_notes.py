"""Finds missing links among the notes in knowledge/, and turns a lesson into a note. Call these in a thread."""

import os
import re
from contextlib import suppress
from itertools import count
from pathlib import Path
from typing import NamedTuple

from agent_memory.config import Settings
from agent_memory.consolidation.findings import identify
from agent_memory.notes import files as notes
from agent_memory.notes.vault.vault import Vault
from agent_memory.text.markdown import one_line
from cortexdb.model import Memory, digest, iso

_LONGEST_TITLE = 60
_EVERYDAY = frozenset({"about", "home", "ideas", "index", "links", "log", "misc", "note", "notes", "readme", "todo"})


class MissingLink(NamedTuple):
    note: str
    reason: str


def missing_links(settings: Settings) -> dict[str, MissingLink]:
    """By the id of their finding."""
    vault = Vault.read(settings)
    found: dict[str, MissingLink] = {}

    def add(slug: str, line: int, what: str, *identity: str) -> None:
        note = f"{notes.KNOWLEDGE}/{vault.notes[slug].file}"
        found.setdefault(identify("link", slug, *identity), MissingLink(note, f"Line {line} {what}."))

    for broken in vault.broken:
        link = broken.link
        what = f"links to [[{link.written}]], and there is no such {broken.missing}"
        add(broken.source, link.line, what, "broken", link.written.lower())
    for mention in vault.unlinked_mentions():
        name = mention.name
        # One lower-case word is more often just that word than the title that it resembles.
        by_chance = name.isalpha() and name.islower() and name != vault.notes[mention.target].title
        if not by_chance and name.lower() not in _EVERYDAY:
            what = f'names "{one_line(name, 200)}" without linking [[{mention.target}]]'
            add(mention.source, mention.line, what, "mention", mention.target)
    return found


def version(settings: Settings) -> str:
    """Changes when any note does."""
    versions = []
    for _, files in notes.notes_in(settings, notes.KNOWLEDGE):
        for file in files:
            with suppress(OSError):
                versions.append((file, notes.version(os.stat(settings.memory_dir / notes.KNOWLEDGE / file))))
    return digest(repr(versions))


def promoted(settings: Settings, lesson: Memory, project: str | None, title: str | None) -> tuple[Path, str, str]:
    """A note for a lesson: its path, its name in the memory folder and its text. It takes no other note's place."""
    title = title or _title(lesson.text)
    stem = "-".join(re.findall(r"\w+", title.lower()))[:_LONGEST_TITLE].rstrip("-") or "lesson"
    for number in count(1):
        slug = stem if number == 1 else f"{stem}-{number}"
        path = notes.note_path(settings, notes.KNOWLEDGE, slug)
        if not path.exists() or (path.is_file() and lesson.id.encode() in notes.read_bytes(path)):
            break
    return path, f"{notes.KNOWLEDGE}/{slug}.md", _note_text(lesson, project, title)


def _note_text(lesson: Memory, project: str | None, title: str) -> str:
    import yaml

    properties = {
        "title": title,
        "tags": list(dict.fromkeys(["lesson", *("-".join(tag.split()) for tag in lesson.tags)])),
        "project": project,
        "learned": iso(lesson.at or 0)[:10],
        "source": lesson.source,
        "memory": lesson.id,
        "when": lesson.details.get("when"),
        "files": list(lesson.files),
    }
    filled = {name: value for name, value in properties.items() if value}
    return f"---\n{yaml.safe_dump(filled, sort_keys=False, allow_unicode=True, width=1000)}---\n\n{lesson.text}\n"


def _title(text: str) -> str:
    sentence = re.split(r"[.;:!](?:\s|$)", " ".join(text.replace("`", "").split()), maxsplit=1)[0]
    if len(sentence) > _LONGEST_TITLE:
        sentence = sentence[: _LONGEST_TITLE + 1].rpartition(" ")[0] or sentence[:_LONGEST_TITLE]
    return sentence.rstrip(",") or "Lesson"

"""The notes of the knowledge folder and the links between them. Reading touches the disk, so do it in a thread."""

import os
import posixpath
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Literal, NamedTuple, Self

from agent_memory.config import Settings
from agent_memory.errors import AtlasError, InvalidInput, NotFound
from agent_memory.notes import files as shelves
from agent_memory.notes.vault.links import Link
from agent_memory.notes.vault.mentions import Mention, Names
from agent_memory.notes.vault.names import FileNames
from agent_memory.notes.vault.note import Note, label
from agent_memory.text.names import fold
from agent_memory.text.names import nearest as spelt_alike
from agent_memory.text.words import wordlist
from cortexdb.redact import clean

Missing = Literal["note", "attachment", "heading", "block"]

_ATTACHMENTS = wordlist(
    "3gp avif base bmp canvas csv flac gif jpeg jpg m4a mkv mov mp3 mp4 ogg ogv pdf png svg wav webm webp"
)


class Reference(NamedTuple):
    """A link, and where it leads."""

    source: str  # the slug of the note that holds it
    link: Link
    target: str | None  # a note's slug; None for an attachment, and for what does not exist
    missing: Missing | None = None
    by_alias: bool = False  # it gives a title or an alias, which Obsidian does not follow


class Vault:
    """The folder as it was at one moment. It never changes, so threads can share it."""

    def __init__(self, notes: Iterable[Note], attachments: Iterable[str] = ()) -> None:
        self.notes = {note.slug: note for note in sorted(notes, key=lambda note: (fold(note.slug), note.file))}
        self._survey: dict[str, shelves.Version | None] = {}
        self._by_file = {note.file: note for note in self.notes.values()}
        self._files = FileNames(self._by_file)
        self._attachments = FileNames([*attachments, *shelves.PAGES])
        self._called: dict[str, dict[str, Note]] = {}
        for note in self.notes.values():
            for name in (note.title, *note.aliases):
                self._called.setdefault(fold(name), {})[note.slug] = note
        self._from = {slug: list(self._references(note)) for slug, note in self.notes.items()}
        self.links = [reference for references in self._from.values() for reference in references]
        self.broken = [reference for reference in self.links if reference.missing]
        self._to: defaultdict[str, list[Reference]] = defaultdict(list)
        for reference in self.links:
            if reference.target not in (None, reference.source):
                self._to[str(reference.target)].append(reference)

    @classmethod
    def read(cls, settings: Settings, previous: Self | None = None) -> Self:
        """Only files that have changed since `previous` are read. If none has, it is the result."""
        survey = dict(_survey(settings))
        if previous and previous._survey == survey:
            return previous
        notes = [
            previous._by_file[file]
            if previous and file in previous._by_file and previous._survey.get(file) == version
            else _read(settings, file, version)
            for file, version in survey.items()
            if version
        ]
        vault = cls(notes, (file for file, version in survey.items() if not version))
        vault._survey = survey
        return vault

    def links_from(self, slug: str) -> list[Reference]:
        return self._from.get(slug, [])

    def backlinks(self, slug: str) -> list[Reference]:
        """The links to a note from other notes."""
        return self._to.get(slug, [])

    def edges(self) -> Counter[tuple[str, str]]:
        """How often each note links to each other."""
        return Counter((each.source, each.target) for each in self.links if each.target and each.target != each.source)

    def problems(self, note: Note) -> list[str]:
        """What its author should put right, other than broken links."""
        by_alias = {label(each.link.name): str(each.target) for each in self.links_from(note.slug) if each.by_alias}
        return [*note.problems] + [
            f"[[{name}]] is a title or alias, which Obsidian does not follow. Write [[{label(slug)}|{name}]]."
            for name, slug in by_alias.items()
        ]

    def unlinked_mentions(self) -> list[Mention]:
        """Where a note names another that it has no link to. This reads every note again."""
        names = Names(self.notes.values())
        found: list[Mention] = []
        for slug, note in self.notes.items():
            linked = {reference.target for reference in self._from[slug]}
            found += [mention for mention in names.mentioned(slug, text_of(note)) if mention.target not in linked]
        return found

    def split(self, address: str) -> tuple[str, str]:
        """The name and the part in `Note#Part` or `[[Note#Part|label]]`. A name may hold a `#`, as "C# tips" does."""
        if address.startswith(("[[", "![[")) and address.endswith("]]"):
            address = address.removeprefix("!")[2:-2].partition("|")[0]
        cuts = [at for at, character in enumerate(f"{address}#") if character == "#"]
        cut = next((at for at in reversed(cuts) if self.named(address[:at].strip())), cuts[0])
        return address[:cut].strip(), address[cut + 1 :].strip()

    def named(self, name: str) -> Note | None:
        """The note with this slug, file name, title or alias."""
        if file := self._files.resolve(name):
            return self._by_file[file]
        called = self._called.get(fold(" ".join(name.split())), {})
        if len(called) > 1:
            raise InvalidInput(f"{name!r} is the title or alias of {len(called)} notes: {some(called)}. Give a slug.")
        return next(iter(called.values()), None)

    def find(self, name: str) -> Note:
        if note := self.named(name):
            return note
        if not name:
            raise InvalidInput("The note's name is missing. Put it before the #.")
        slugs = {each: slug for slug, note in self.notes.items() for each in (slug, *note.names)}
        near = dict.fromkeys(slugs[each] for each in nearest(name.removesuffix(".md"), slugs))
        remedy = f"Did you mean {some(near)}?" if near else "`agent-memory knowledge list` shows them all."
        raise NotFound(f"No note is called {name!r}. {remedy}")

    def _references(self, note: Note) -> Iterator[Reference]:
        folder = posixpath.dirname(note.file)
        for link in note.links:
            file = self._files.resolve(link.name, folder) if link.name else note.file
            called = self._called.get(fold(link.name), {})
            if file is None and self._attachments.resolve(link.name, folder):
                yield Reference(note.slug, link, None)
            elif file or len(called) == 1:
                target = self._by_file[file] if file else next(iter(called.values()))
                lacking: Missing = "block" if link.part.startswith("^") else "heading"
                is_whole = not link.part or target.outline.has(link.part)
                yield Reference(note.slug, link, target.slug, None if is_whole else lacking, by_alias=not file)
            elif link.wiki or not posixpath.normpath(posixpath.join(folder, link.name)).startswith("../"):
                is_attachment = posixpath.splitext(link.name)[1][1:].lower() in _ATTACHMENTS
                yield Reference(note.slug, link, None, "attachment" if is_attachment else "note")


def text_of(note: Note) -> str:
    """Empty if it cannot be read, or no longer."""
    with suppress(AtlasError, OSError):
        return shelves.read(note.path)
    return ""


def nearest(name: str, names: Iterable[str]) -> list[str]:
    """Those that are spelt much like `name`, then those that hold it."""
    known, wanted = list(names), fold(name)
    holding = (each for each in known if wanted in fold(each))
    return list(dict.fromkeys([*spelt_alike(name, known, likeness=0.7), *holding]))


def some(names: Iterable[str], most: int = 5) -> str:
    return ", ".join(repr(label(name)) for name in islice(names, most))


def _survey(settings: Settings) -> Iterator[tuple[str, shelves.Version | None]]:
    """Each note with its version, and each attachment with None."""
    top = settings.memory_dir / shelves.KNOWLEDGE
    for _, files in shelves.walk(settings, shelves.KNOWLEDGE):
        for file in (file for file in files if clean(file) == file):
            if shelves.is_note(settings, shelves.KNOWLEDGE, file):
                with suppress(OSError, InvalidInput):  # it has just gone, or leads out, which the indexer reports
                    if os.path.islink(path := f"{top}/{file}"):
                        shelves.note_path(settings, shelves.KNOWLEDGE, file)
                    yield file, shelves.version(os.stat(path))
            elif file not in shelves.PAGES:
                yield file, None


def _read(settings: Settings, file: str, version: shelves.Version) -> Note:
    path = Path(settings.memory_dir, shelves.KNOWLEDGE, file)
    try:
        return Note.parse(file, path, version[0] / 1e9, shelves.read(path))
    except (AtlasError, OSError) as error:
        why = str(error).replace(str(path), "it") if isinstance(error, AtlasError) else f"{error.strerror}."
        return Note.parse(file, path, version[0] / 1e9, "")._replace(problems=(why,))

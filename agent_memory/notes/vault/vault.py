"""The notes of the knowledge folder and the links between them. Reading touches the disk, so do it in a thread."""

import os
import posixpath
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Literal, NamedTuple, Self

from agent_memory.config import Settings
from agent_memory.errors import AtlasError, InvalidInput, NotFound
from agent_memory.notes import files
from agent_memory.notes.vault.note import LINK, Link, Note, label, mask
from agent_memory.text import markdown
from agent_memory.text.names import fold
from agent_memory.text.names import nearest as spelt_alike
from agent_memory.text.patterns import regex
from agent_memory.text.words import wordlist
from cortexdb.redact import clean

Missing = Literal["note", "attachment", "heading", "block"]

_ATTACHMENTS = wordlist(
    "3gp avif base bmp canvas csv flac gif jpeg jpg m4a mkv mov mp3 mp4 ogg ogv pdf png svg wav webm webp"
)
_UNSPACED = "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff"  # Thai, kana and Han, where a word can start at any character
# A hyphen counts as a space, so that the file `release-train` is found in "the release train".
_TOKEN = regex(rf"(?:[^\W{_UNSPACED}]|[\u0300-\u036f])++|[^\s-]")
_ADDRESS = regex(r"(?<!\S)\S*?(?:://|\w/\w)\S*+|#(?<!\S#)\w[\w/-]*+")
_SHORTEST_NAME = 3  # bytes; a shorter name is met by chance


class Reference(NamedTuple):
    """A link, and where it leads."""

    source: str  # the slug of the note that holds it
    link: Link
    target: str | None  # a note's slug; None for an attachment, and for what does not exist
    missing: Missing | None = None
    by_alias: bool = False  # it gives a title or an alias, which Obsidian does not follow


class Mention(NamedTuple):
    """Where a note's prose names another note."""

    source: str  # slugs
    target: str
    name: str  # as the source has it
    line: int


class Vault:
    """The folder as it was at one moment. It never changes, so threads can share it."""

    def __init__(self, notes: Iterable[Note], attachments: Iterable[str] = ()) -> None:
        self.notes = {note.slug: note for note in sorted(notes, key=lambda note: (fold(note.slug), note.file))}
        self._versions: dict[str, files.Version | None] = {}
        self._by_file = {note.file: note for note in self.notes.values()}
        self._files = _FileIndex(self._by_file)
        self._attachments = _FileIndex([*attachments, *files.PAGES])
        self._by_title: dict[str, dict[str, Note]] = {}
        for note in self.notes.values():
            for name in (note.title, *note.aliases):
                self._by_title.setdefault(fold(name), {})[note.slug] = note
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
        versions = dict(_scan(settings))
        if previous and previous._versions == versions:
            return previous
        notes = [
            previous._by_file[file]
            if previous and file in previous._by_file and previous._versions.get(file) == version
            else _read(settings, file, version)
            for file, version in versions.items()
            if version
        ]
        vault = cls(notes, (file for file, version in versions.items() if not version))
        vault._versions = versions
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
        names = _NameIndex(self.notes.values())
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
        called = self._by_title.get(fold(" ".join(name.split())), {})
        if len(called) > 1:
            raise InvalidInput(
                f"{name!r} is the title or alias of {len(called)} notes: {quoted_names(called)}. Give a slug."
            )
        return next(iter(called.values()), None)

    def find(self, name: str) -> Note:
        if note := self.named(name):
            return note
        if not name:
            raise InvalidInput("The note's name is missing. Put it before the #.")
        slugs = {each: slug for slug, note in self.notes.items() for each in (slug, *note.names)}
        near = dict.fromkeys(slugs[each] for each in nearest(name.removesuffix(".md"), slugs))
        remedy = f"Did you mean {quoted_names(near)}?" if near else "`agent-memory knowledge list` shows them all."
        raise NotFound(f"No note is called {name!r}. {remedy}")

    def _references(self, note: Note) -> Iterator[Reference]:
        folder = posixpath.dirname(note.file)
        for link in note.links:
            file = self._files.resolve(link.name, folder) if link.name else note.file
            called = self._by_title.get(fold(link.name), {})
            if file is None and self._attachments.resolve(link.name, folder):
                yield Reference(note.slug, link, None)
            elif file or len(called) == 1:
                target = self._by_file[file] if file else next(iter(called.values()))
                yield Reference(note.slug, link, target.slug, _missing_part(target, link), by_alias=not file)
            elif link.wiki or not posixpath.normpath(posixpath.join(folder, link.name)).startswith("../"):
                is_attachment = posixpath.splitext(link.name)[1][1:].lower() in _ATTACHMENTS
                yield Reference(note.slug, link, None, "attachment" if is_attachment else "note")


def _missing_part(target: Note, link: Link) -> Missing | None:
    if not link.part or target.outline.has(link.part):
        return None
    return "block" if link.part.startswith("^") else "heading"


def text_of(note: Note) -> str:
    """Empty if it cannot be read."""
    with suppress(AtlasError, OSError):
        return files.read(note.path)
    return ""


def nearest(name: str, names: Iterable[str]) -> list[str]:
    """Those that are spelt much like `name`, then those that contain it."""
    known, wanted = list(names), fold(name)
    holding = (each for each in known if wanted in fold(each))
    return list(dict.fromkeys([*spelt_alike(name, known, likeness=0.7), *holding]))


def quoted_names(names: Iterable[str], most: int = 5) -> str:
    return ", ".join(repr(label(name)) for name in islice(names, most))


def _scan(settings: Settings) -> Iterator[tuple[str, files.Version | None]]:
    """Each note with its version, and each attachment with None."""
    top = settings.memory_dir / files.KNOWLEDGE
    for _, names in files.walk(settings, files.KNOWLEDGE):
        for file in (file for file in names if clean(file) == file):
            if files.is_note(settings, files.KNOWLEDGE, file):
                with suppress(OSError, InvalidInput):  # it has just gone, or leads out, which the indexer reports
                    if os.path.islink(path := f"{top}/{file}"):
                        files.note_path(settings, files.KNOWLEDGE, file)
                    yield file, files.version(os.stat(path))
            elif file not in files.PAGES:
                yield file, None


def _read(settings: Settings, file: str, version: files.Version) -> Note:
    path = Path(settings.memory_dir, files.KNOWLEDGE, file)
    try:
        return Note.parse(file, path, version.modified, files.read(path))
    except (AtlasError, OSError) as error:
        why = str(error).replace(str(path), "it") if isinstance(error, AtlasError) else f"{error.strerror}."
        return Note.parse(file, path, version.modified, "")._replace(problems=(why,))


class _FileIndex:
    """Tells which file a link's name means."""

    def __init__(self, paths: Iterable[str]) -> None:
        self._by_ending: dict[str, list[str]] = {}  # `a/b.md` is under `b.md`, `a/b.md` and `/a/b.md`
        for file in sorted(paths, key=lambda file: (len(file), file)):
            parts = fold(f"/{file}").split("/")
            for first in range(len(parts)):
                self._by_ending.setdefault("/".join(parts[first:]), []).append(file)

    def resolve(self, name: str, folder: str = "") -> str | None:
        """In Obsidian's order: the path from the top, the path from `folder`, the shortest path that ends so."""
        return self._file(f"{name}.md", folder) or self._file(name, folder)

    def _file(self, name: str, folder: str) -> str | None:
        beside = posixpath.normpath(posixpath.join(folder, name)).lstrip("/")
        is_anchored = name.startswith(("./", "../", "/"))
        candidates = [beside] if is_anchored else [name, beside]
        for path in candidates:
            if alike := self._by_ending.get(fold(f"/{path}")):
                return path if path in alike else alike[0]
        if is_anchored or not (alike := self._by_ending.get(fold(name))):
            return None
        return next((file for file in alike if file.startswith(f"{folder}/")), alike[0])


class _NameIndex:
    """Finds the names of notes in prose."""

    def __init__(self, notes: Iterable[Note]) -> None:
        self._owners: dict[tuple[str, ...], set[str]] = {}
        self._lengths: dict[str, set[int]] = {}  # of the names that start with a word
        for note in notes:
            for name in note.names:
                words = tuple(word for word, _ in _words(name))
                if len("".join(words).encode()) >= _SHORTEST_NAME and any(map(str.isalpha, name)):
                    self._owners.setdefault(words, set()).add(note.slug)
                    self._lengths.setdefault(words[0], set()).add(len(words))

    def mentioned(self, source: str, text: str) -> Iterator[Mention]:
        """The first mention of each other note. The longest name wins, and one that two notes share means neither."""
        masked = mask(text)
        for pattern in (LINK, _ADDRESS):
            masked = pattern.sub(lambda match: markdown.CODE * len(match[0]), masked)
        seen = {source}
        for paragraph in re.finditer(r"(?:.++\n?)++", masked):
            for slug, start, end in self._matches(paragraph[0]):
                if slug not in seen:
                    seen.add(slug)
                    start, end = paragraph.start() + start, paragraph.start() + end
                    yield Mention(source, slug, " ".join(text[start:end].split()), 1 + text.count("\n", 0, start))

    def _matches(self, paragraph: str) -> Iterator[tuple[str, int, int]]:
        found = list(_words(paragraph))
        words = [word for word, _ in found]
        taken = 0
        for at, word in enumerate(words):
            if at < taken or word not in self._lengths:
                continue
            for length in sorted(self._lengths[word], reverse=True):
                if at + length <= len(words) and (owners := self._owners.get(tuple(words[at : at + length]))):
                    taken = at + length
                    if len(owners) == 1:
                        yield min(owners), found[at][1][0], found[taken - 1][1][1]
                    break


def _words(text: str) -> Iterator[tuple[str, tuple[int, int]]]:
    return ((fold(token[0]), token.span()) for token in _TOKEN.finditer(text))

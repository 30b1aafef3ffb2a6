"""Turning a Markdown file into memories: one for each section, or for each piece of a long one."""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple, Self

from agent_memory.notes import files, front_matter
from agent_memory.notes.directives import is_only_an_import
from agent_memory.notes.front_matter import FrontMatter
from agent_memory.notes.vault.note import MOST_LABELS, label, labels, top_heading
from agent_memory.text import markdown, private
from agent_memory.text.names import fold
from cortexdb.model import Memory, digest
from cortexdb.redact import clean, scrub

LONGEST_PIECE = 4000
MOST_SECTIONS = 10_000
_LONGEST_TAG = 200
_COMMENT = re.compile(r"\s*<!--[^>]*-->\s*")


class FileId(NamedTuple):
    """What the index knows a file by. The key of each of its memories is `prefix` and a digest of the memory's text."""

    project: str
    category: str
    prefix: str

    @classmethod
    def of(cls, source: files.Source) -> Self:
        return cls(source.project, source.category, files.key_prefix(source.path))


class _Body(NamedTuple):
    headings: list[str]  # that lead to it
    text: str


def memories_of(file_id: FileId, source: files.Source, modified: float) -> Iterator[Memory]:
    """Front matter is searched but not shown: its title heads each section, and its other values become tags."""
    is_hot_file = source.label in files.HOT_FILES
    text = files.read(source.path)
    # Redacted whole, since what is private may run past a heading.
    matter = FrontMatter(private.dropped(text)) if is_hot_file else front_matter.read(scrub(text))
    property_tags, long_properties = _properties(matter)
    sections = _sections(source, matter, long_properties)
    title = label(matter.title)
    stem = source.label.rpartition("/")[2][:-3] if source.label.startswith(f"{files.KNOWLEDGE}/") else ""
    names = _names(matter, stem, title or top_heading(sections[1:]))
    bodies = list(_hot_file_bodies(sections) if is_hot_file else _note_bodies(sections))
    if not bodies and matter.properties:
        bodies = [_Body([], "" if title else stem)]

    tags = [*names, *property_tags]
    for body in bodies:
        cited = f"{source.label}#{body.headings[-1]}" if body.headings else source.label
        for piece in _pieces("" if is_hot_file else _heading_line(title, body.headings), body.text):
            yield _memory(file_id, source, modified, cited, piece, tags)
            tags = list(names)  # one hit for a property is enough


def _memory(file_id: FileId, source: files.Source, modified: float, cited: str, text: str, tags: list[str]) -> Memory:
    return Memory(
        text=text,
        project=file_id.project,
        category=file_id.category,
        kind="procedural" if file_id.category == "directive" else "semantic",
        key=file_id.prefix + digest(clean("\n".join([cited + text, *tags]))),
        source=cited,
        at=modified,
        tags=tags,
        details={"worktree": source.worktree} if source.worktree else {},
    )


def _properties(matter: FrontMatter) -> tuple[list[str], list[str]]:
    """As `key: value`: those that can be tags, and the rest."""
    properties = [f"{key}: {value}" for key, value in matter.others().items()]
    tags = dict.fromkeys([line for line in properties if len(line) <= _LONGEST_TAG][:MOST_LABELS])
    return list(tags), [line for line in properties if line not in tags]


def _names(matter: FrontMatter, stem: str, title: str) -> tuple[str, ...]:
    """The tags of every section. The file's name is one, unless the title says the same."""
    return labels([*matter.tags, *matter.aliases, "" if fold(stem) == fold(title) else stem])


def _sections(source: files.Source, matter: FrontMatter, long_properties: list[str]) -> list[markdown.Section]:
    sections = markdown.parse(matter.body)
    if source.category == "directive":
        sections = list(_as_rules(sections, source.imports, matter.text("paths")))
    sections[0].blocks[:0] = filter(None, [matter.description, *long_properties, matter.unread])
    if len(sections) > MOST_SECTIONS:  # a dump: cut by length, it makes few memories, and keeps no other file waiting
        return [markdown.Section(blocks=[markdown.render(sections)])]
    return sections


def _as_rules(sections: list[markdown.Section], imports: frozenset[str], paths: str) -> Iterator[markdown.Section]:
    """Without the lines that only import a file, and each with the paths that its file is limited to."""
    for section in sections:
        blocks = [block for block in section.blocks if not is_only_an_import(block, imports)]
        if "".join(blocks).strip():
            scope = [f"(Only for {paths})"] if paths else []
            yield replace(section, blocks=["\n".join(blocks).rstrip(), *scope] if scope else blocks)
        elif blocks == section.blocks:
            yield section
        else:
            yield replace(section, title="", blocks=[])  # its heading introduced nothing but imports


def _note_bodies(sections: list[markdown.Section]) -> Iterator[_Body]:
    """A heading with nothing at all under it is worth finding too."""
    for section, position in markdown.walk(sections):
        text = _without_comment_lines(section.blocks).strip()
        if text or (section.title and not position.has_subsections):
            yield _Body([title[:200] for title in position.titles], text)


def _hot_file_bodies(sections: list[markdown.Section]) -> Iterator[_Body]:
    """Only the user's lines: an entry that Atlas wrote is a memory already."""
    for section, position in markdown.walk(sections):
        by_user = [block for block in section.blocks if not markdown.is_entry(block)]
        if text := scrub(_without_comment_lines(by_user)).strip():
            yield _Body([title[:200] for title in position.titles], text)


def _without_comment_lines(blocks: list[str]) -> str:
    return "\n".join(block for block in blocks if not _COMMENT.fullmatch(block))


def _heading_line(title: str, headings: list[str]) -> str:
    if title and not (headings and fold(headings[0]) == fold(title)):
        headings = [title, *headings]
    return " > ".join(headings)


def _pieces(heading: str, body: str) -> list[str]:
    """Each under the heading. A long body is cut at a paragraph if there is one, else at a line, else at a word."""
    cuts = [0]
    while len(body) - cuts[-1] > LONGEST_PIECE:
        earliest, latest = cuts[-1] + LONGEST_PIECE // 2, cuts[-1] + LONGEST_PIECE
        gaps = (body.rfind(gap, earliest, latest) for gap in ("\n\n", "\n", " "))
        cuts.append(next((gap for gap in gaps if gap > 0), latest))
    pieces = (f"{heading}\n{body[start:end].strip()}".strip() for start, end in pairwise([*cuts, len(body)]))
    return [piece for piece in pieces if piece]

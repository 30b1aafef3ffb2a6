"""A file's sections as memories."""

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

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


class Slot(NamedTuple):
    """Where one file's memories are: their keys are its prefix and the digest of their text."""

    project: str
    category: str
    prefix: str


def memories_of(slot: Slot, source: files.Source, modified: float) -> Iterator[Memory]:
    """Front matter is searched but not shown: its title heads each section, and its other values become tags."""
    is_board = source.label in (files.HOT, files.SESSION)
    text = files.read(source.path)
    # Redacted whole, since what is private may run past a heading.
    matter = FrontMatter(private.dropped(text)) if is_board else front_matter.read(scrub(text))
    properties = [f"{key}: {value}" for key, value in matter.others().items()]
    short = dict.fromkeys([each for each in properties if len(each) <= _LONGEST_TAG][:MOST_LABELS])
    opening = [matter.description, *(each for each in properties if each not in short), matter.unread]
    sections = markdown.parse(matter.body)
    if slot.category == "directive":
        sections = list(_as_rules(sections, source.imports, matter.text("paths")))
    sections[0].blocks[:0] = filter(None, opening)
    if len(sections) > MOST_SECTIONS:  # no note, but a dump: in pieces, it does not keep other files waiting
        sections = [markdown.Section(blocks=[markdown.render(sections)])]
    title = label(matter.title)
    stem = source.label.rpartition("/")[2][:-3] if source.label.startswith(f"{files.KNOWLEDGE}/") else ""
    is_titled_so = fold(stem) == fold(title or top_heading(sections[1:]))
    names = labels([*matter.tags, *matter.aliases, "" if is_titled_so else stem])
    tags = [*names, *short]
    found = list(_bodies(sections, is_board))
    if not found and matter.properties:
        found = [([], "" if title else stem)]
    for headings, body in found:
        path = headings if not title or fold(title) in map(fold, headings[:1]) else [title, *headings]
        heading = "" if is_board else " > ".join(path)
        cited = f"{source.label}#{headings[-1]}" if headings else source.label
        for text in filter(None, (f"{heading}\n{piece}".strip() for piece in _pieces(body))):
            yield Memory(
                text=text,
                project=slot.project,
                category=slot.category,
                kind="procedural" if slot.category == "directive" else "semantic",
                key=slot.prefix + digest(clean("\n".join([cited + text, *tags]))),
                source=cited,
                at=modified,
                tags=tags,
                details={"worktree": source.worktree} if source.worktree else {},
            )
            tags = list(names)  # one hit for a property is enough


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


def _bodies(sections: list[markdown.Section], is_board: bool) -> Iterator[tuple[list[str], str]]:
    """The text of each section worth finding, after the headings that lead to it."""
    parents: list[markdown.Section] = []
    for section, following in zip(sections, [*sections[1:], None], strict=True):
        parents = [parent for parent in parents if 0 < parent.level < section.level] + [section]
        # An entry that Atlas wrote is a memory already.
        lines = [b for b in section.blocks if not (is_board and markdown.is_entry(b)) and not _COMMENT.fullmatch(b)]
        body = (scrub("\n".join(lines)) if is_board else "\n".join(lines)).strip()
        if body or not (is_board or not section.title or (following and following.level > section.level)):
            yield [parent.title[:200] for parent in parents if parent.title], body


def _pieces(body: str) -> Iterator[str]:
    """Cut at a paragraph if there is one, else at a line, else at a word."""
    start = 0
    while len(body) - start > LONGEST_PIECE:
        end = start + LONGEST_PIECE
        cuts = (body.rfind(gap, start + LONGEST_PIECE // 2, end) for gap in ("\n\n", "\n", " "))
        cut = next((cut for cut in cuts if cut > 0), end)
        yield body[start:cut].strip()
        start = cut
    yield body[start:].strip()

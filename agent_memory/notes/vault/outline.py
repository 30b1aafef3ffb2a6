"""The parts of a note that a link can name: its headings and its `^blocks`."""

import re
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from agent_memory.notes.vault.prose import LIST_ITEM
from agent_memory.text import markdown
from agent_memory.text.names import fold
from agent_memory.text.patterns import regex

MOST_PARTS = 10_000

ANCHOR = regex(r"\^(?<![^\s\]]\^)([A-Za-z0-9-]++)[ \t]*+$", re.MULTILINE)
_IGNORED = regex(r"""[!"#$%&()*+,.:;<=>?@^`{|}~/\[\]\\]""")  # by Obsidian, when it compares headings
_HEADING_LINE = regex(r" {0,3}#{1,6}[ \t]")


class Heading(NamedTuple):
    title: str
    level: int
    start: int
    end: int  # of its section, with those below it


class Outline:
    def __init__(self, text: str, masked: str) -> None:
        starts = list(islice(_heading_starts(text, masked), MOST_PARTS + 1))
        anchors = list(islice(ANCHOR.finditer(masked), MOST_PARTS + 1))
        self.is_cut = max(len(starts), len(anchors)) > MOST_PARTS
        self.headings = _headings(starts[:MOST_PARTS], len(text))
        self.blocks = {anchor[1].lower(): anchor.start() for anchor in reversed(anchors[:MOST_PARTS])}
        self._by_name: dict[str, list[Heading]] = {}
        for heading in self.headings:
            self._by_name.setdefault(_comparable(heading.title), []).append(heading)

    def has(self, part: str) -> bool:
        return part[1:].lower() in self.blocks if part.startswith("^") else self._heading(part) is not None

    def is_same(self, part: str, other: str) -> bool:
        heading = None if "^" in (part[:1], other[:1]) else self._heading(part)
        return heading is self._heading(other) if heading else fold(part) == fold(other)

    def names(self) -> list[str]:
        return [heading.title for heading in self.headings] + [f"^{block}" for block in reversed(self.blocks)]

    def span(self, part: str, masked: str) -> tuple[int, int] | None:
        if part.startswith("^"):
            anchor = self.blocks.get(part[1:].lower())
            return None if anchor is None else _block(masked, anchor)
        heading = self._heading(part)
        return (heading.start, heading.end) if heading else None

    def _heading(self, part: str) -> Heading | None:
        """`part` is one heading, which may hold a `#`, or a path of them."""
        if alike := self._by_name.get(_comparable(part)):
            return next((heading for heading in alike if fold(heading.title) == fold(part)), alike[0])
        found = None
        for name in filter(None, part.split("#")):
            alike = self._by_name.get(_comparable(name), [])
            if not (found := next((h for h in alike if not found or found.start < h.start < found.end), None)):
                break
        return found


def _comparable(title: str) -> str:
    return " ".join(_IGNORED.sub(" ", fold(title)).split())


def _headings(starts: list[tuple[str, int, int]], end: int) -> list[Heading]:
    ends = dict.fromkeys(range(1, 7), end)  # where a section of each level would end
    headings = []
    for title, level, start in reversed(starts):
        headings.append(Heading(title, level, start, ends[level]))
        ends.update(dict.fromkeys(range(level, 7), start))
    return headings[::-1]


def _heading_starts(text: str, masked: str) -> Iterator[tuple[str, int, int]]:
    start = 0
    for section in markdown.parse(masked):
        if section.heading:
            at = start + section.heading.find(section.title, section.level if "\n" not in section.heading else 0)
            yield text[at : at + len(section.title)], section.level, start
        start += len(markdown.render([section]))


def _block(masked: str, anchor: int) -> tuple[int, int]:
    """An anchor names the paragraph or list item that it ends or, on a line of its own, the block before it."""
    lines = masked.split("\n")
    first = last = masked.count("\n", 0, anchor)
    alone = lines[last].lstrip(" \t>").startswith("^")
    while alone and first and (first == last or not lines[first].strip()):
        first -= 1
    while first and lines[first - 1].strip() and not any(map(_HEADING_LINE.match, lines[first - 1 : first + 1])):
        if not alone and LIST_ITEM.match(lines[first]):
            break
        first -= 1
    if not alone and (item := LIST_ITEM.match(lines[first])):
        while last + 1 < len(lines) and lines[last + 1].startswith((f"{item[1]} ", f"{item[1]}\t")):
            last += 1
    start = sum(len(line) + 1 for line in lines[:first])
    return start, start + len("\n".join(lines[first : last + 1]))

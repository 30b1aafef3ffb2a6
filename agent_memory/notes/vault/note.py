"""One note of the vault, as it is kept in memory: its names, its links and its outline, but not its text."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple, Self
from urllib.parse import unquote

from agent_memory.notes import front_matter
from agent_memory.text import markdown
from agent_memory.text.names import fold
from agent_memory.text.patterns import regex
from cortexdb.redact import scrub

MOST_PARTS = 10_000  # links, headings and blocks of one note
MOST_LABELS = 100  # tags, and aliases

# No part may run past an opening bracket of its own kind, which keeps a search linear.
LINK = regex(
    r"""\[\[(?!\[)(?P<wiki>(?:[^\[\]\n]++|\[(?!\[)[^\[\]\n]*+\](?=[^\]]|\]\])|\](?!\]))++)\]\]
    | \[(?:[^\[\]\n]++|\[[^\[\]\n]*+\])*+\]
      \([ ]*+(?:<(?P<angled>[^<>\n]*+)>|(?P<bare>(?:[^\s()]++|\([^\s()]*+\))*+))(?:[ ]++"[^"\n]*+")?[ ]*+\)
    | ^[ ]{0,3}\[(?!\^)[^\[\]\n]++\]:[ ]++(?P<defined>[^\s\[\#]+\.md(?:\#\S*+)?)[ ]*+$""",
    re.VERBOSE | re.MULTILINE,
)
_EXTERNAL = regex(r"[a-zA-Z][a-zA-Z0-9+.-]*:|//|www\.")
_LONGEST_LINK = 1000
_ANCHOR = regex(r"\^(?<![^\s\]]\^)([A-Za-z0-9-]++)[ \t]*+$", re.MULTILINE)
_IGNORED = regex(r"""[!"#$%&()*+,.:;<=>?@^`{|}~/\[\]\\]""")  # by Obsidian, when it compares headings
_TAG = regex(r"#(?<!\S#)(?!\d++(?![\w/-]))(\w[\w/-]*+)")
_WIKILINK = regex(r"\[\[(?:[^\[\]|]*+\|)?([^\[\]]*+)\]\]")


class Link(NamedTuple):
    """A wikilink or a Markdown link, as it is written."""

    name: str  # of a note or an attachment; empty for the note that holds the link
    part: str  # `Heading`, `Heading#Subheading` or `^block`; empty for the whole
    line: int
    embed: bool
    wiki: bool

    @property
    def written(self) -> str:
        return markdown.one_line(scrub(f"{self.name}#{self.part}" if self.part else self.name), 300)


def _find_links(text: str, masked: str, first_line: int = 1) -> Iterator[Link]:
    """The links that stay within the vault. `masked` is `markdown.mask(text)`."""
    line, counted = first_line, 0
    for match in LINK.finditer(masked):
        kind, start = str(match.lastgroup), match.start()
        target = text[match.start(kind) : match.end(kind)]  # a heading's name may hold code
        if kind == "wiki":
            name, _, part = target.partition("|")[0].removesuffix("\\").partition("#")
        elif _EXTERNAL.match(target):
            continue
        else:
            name, _, part = map(unquote, target.partition("#"))
        if (
            (name.strip() or part.strip())
            and len(name) + len(part) <= _LONGEST_LINK
            and match[kind].strip(markdown.CODE)
        ):
            line += text.count("\n", counted, start)
            counted = start
            yield Link(name.strip(), part.strip(), line, masked[start - 1 : start] == "!", kind == "wiki")


class Heading(NamedTuple):
    title: str
    level: int
    start: int
    end: int  # of its section, with those below it


class Outline:
    """The parts of a note that a link can name: its headings and its `^blocks`."""

    def __init__(self, text: str, masked: str) -> None:
        starts = list(islice(_heading_starts(text, masked), MOST_PARTS + 1))
        anchors = list(islice(_ANCHOR.finditer(masked), MOST_PARTS + 1))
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
    """Each heading's title, level and offset. The title is read from `text`, since it may hold code."""
    for section, position in markdown.walk(markdown.parse(masked)):
        if section.heading:
            hashes = 0 if "\n" in section.heading else section.level
            at = position.offset + section.heading.find(section.title, hashes)
            yield text[at : at + len(section.title)], section.level, position.offset


def _block(masked: str, anchor: int) -> tuple[int, int]:
    """An anchor names the paragraph or list item that it ends or, on a line of its own, the block before it."""
    lines = masked.split("\n")
    first = last = masked.count("\n", 0, anchor)
    if lines[last].lstrip(" \t>").startswith("^"):
        first = max(last - 1, 0)
        while first and not lines[first].strip():
            first -= 1
        while _continues_paragraph(lines, first):
            first -= 1
    else:
        while _continues_paragraph(lines, first) and not markdown.LIST_ITEM.match(lines[first]):
            first -= 1
        last = _last_line_of_item(lines, first, last)
    start = sum(len(line) + 1 for line in lines[:first])
    return start, start + len("\n".join(lines[first : last + 1]))


def _continues_paragraph(lines: list[str], number: int) -> bool:
    if number == 0 or not lines[number - 1].strip():
        return False
    return not (markdown.is_heading(lines[number - 1]) or markdown.is_heading(lines[number]))


def _last_line_of_item(lines: list[str], first: int, last: int) -> int:
    """A list item takes in the lines that are indented under it."""
    if item := markdown.LIST_ITEM.match(lines[first]):
        while last + 1 < len(lines) and lines[last + 1].startswith((f"{item[1]} ", f"{item[1]}\t")):
            last += 1
    return last


class Note(NamedTuple):
    """Its title, description, tags and aliases are each on one line, and redacted."""

    file: str  # its path from the vault's folder
    path: Path
    modified: float
    title: str
    description: str
    tags: tuple[str, ...]
    aliases: tuple[str, ...]
    links: tuple[Link, ...]
    outline: Outline
    problems: tuple[str, ...]

    @classmethod
    def parse(cls, file: str, path: Path, modified: float, text: str) -> Self:
        head = markdown.front_matter(text)
        matter = front_matter.read(head)
        shown = front_matter.read(redacted) if (redacted := scrub(head)) != head else matter
        masked = mask(text)
        outline = Outline(text, masked)
        found = tuple(islice(chain(_property_links(head, shown), _find_links(text, masked)), MOST_PARTS + 1))
        problems = [matter.problem] if matter.problem else []
        if len(found) > MOST_PARTS or outline.is_cut:
            problems.append(f"only its first {MOST_PARTS:,} links, headings and blocks are read. Split it.")
        titles = (shown.title, top_heading(outline.headings), file.rpartition("/")[2][:-3])
        inline_tags = (tag[1] for tag in _TAG.finditer(LINK.sub(markdown.CODE, masked)))
        return cls(
            file=file,
            path=path,
            modified=modified,
            title=next(filter(None, map(label, titles)), "Untitled"),
            description=label(shown.description, 300),
            tags=labels(chain(shown.tags, inline_tags)),
            aliases=labels(shown.aliases),
            links=found[:MOST_PARTS],
            outline=outline,
            problems=tuple(problems),
        )

    @property
    def slug(self) -> str:
        return self.file[:-3]

    @property
    def names(self) -> tuple[str, ...]:
        """What prose may call it."""
        return self.slug.rpartition("/")[2], self.title, *self.aliases


def mask(text: str) -> str:
    """`markdown.mask` for a whole file. Its front matter becomes one blank line, which is quick to scan."""
    head = markdown.front_matter(text)
    return ("\n\n".rjust(len(head)) if head else "") + markdown.mask(text[len(head) :])


def top_heading(headings: Sequence[Heading | markdown.Section]) -> str:
    """The first heading, if no other is of the top level. Where several are, none speaks for the whole note."""
    at_top = [heading for heading in headings if heading.level == 1]
    return _ANCHOR.sub("", at_top[0].title).strip() if len(at_top) == 1 and at_top[0] is headings[0] else ""


def label(text: str, most: int = 200) -> str:
    """A name as it may be shown: redacted, on one line, and without the brackets of wikilinks."""
    return markdown.one_line(_WIKILINK.sub(r"\1", scrub(text)), most)


def labels(texts: Iterable[str]) -> tuple[str, ...]:
    distinct: dict[str, str] = {}
    for text in texts:
        if len(distinct) == MOST_LABELS:
            break
        distinct.setdefault(fold(text), text)
    return tuple(filter(None, map(label, distinct.values())))


def _property_links(head: str, matter: front_matter.FrontMatter) -> Iterator[Link]:
    head = head[: front_matter.LONGEST]
    for value in front_matter.scalars(list(matter.properties.values())):
        if (bracket := value.find("[")) >= 0:
            line = 1 + head.count("\n", 0, max(head.find(value[bracket:][:40]), 0))
            yield from _find_links(value, markdown.mask(value), line)

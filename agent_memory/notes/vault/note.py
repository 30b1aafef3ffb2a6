"""What is kept of one note: its names, links and outline, but not its text."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple, Self

from agent_memory.notes import front_matter
from agent_memory.notes.vault import links, prose
from agent_memory.notes.vault.links import Link
from agent_memory.notes.vault.outline import ANCHOR, MOST_PARTS, Heading, Outline
from agent_memory.text import markdown
from agent_memory.text.names import fold
from agent_memory.text.patterns import regex
from cortexdb.redact import scrub

MOST_LABELS = 100  # tags, and aliases

_TAG = regex(r"#(?<!\S#)(?!\d++(?![\w/-]))(\w[\w/-]*+)")
_WIKILINK = regex(r"\[\[(?:[^\[\]|]*+\|)?([^\[\]]*+)\]\]")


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
        found = tuple(islice(chain(_property_links(head, shown), links.find(text, masked)), MOST_PARTS + 1))
        problems = [matter.problem] if matter.problem else []
        if len(found) > MOST_PARTS or outline.is_cut:
            problems.append(f"only its first {MOST_PARTS:,} links, headings and blocks are read. Split it.")
        titles = (shown.title, top_heading(outline.headings), file.rpartition("/")[2][:-3])
        inline_tags = (tag[1] for tag in _TAG.finditer(links.LINK.sub(prose.CODE, masked)))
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
    """`prose.mask` for a whole file: its front matter is blank too, in few lines, since each costs its reader."""
    head = markdown.front_matter(text)
    return ("\n\n".rjust(len(head)) if head else "") + prose.mask(text[len(head) :])


def top_heading(headings: Sequence[Heading | markdown.Section]) -> str:
    """The first heading, if no other is of the top level. Where several are, none speaks for the whole note."""
    at_top = [heading for heading in headings if heading.level == 1]
    return ANCHOR.sub("", at_top[0].title).strip() if len(at_top) == 1 and at_top[0] is headings[0] else ""


def label(text: str, most: int = 200) -> str:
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
            yield from links.find(value, prose.mask(value), line)

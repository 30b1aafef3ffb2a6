"""The structure of a digest, fitting it into its depth's size, and rendering it as Markdown or as an outline."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from agent_memory.client.operations.recall import DigestOutline, DigestSection
from agent_memory.text.markdown import one_line
from agent_memory.text.patterns import regex
from agent_memory.text.words import counted

LIKE_AN_ID = r"\b[0-9a-fA-F]{6,40}\b"

_LIKE_A_CITATION = regex(rf"([(\[]\W{{0,8}}?)({LIKE_AN_ID})")
_CODE_SPAN = regex(r"(?<![`\\])(`[^`]+`)(?!`)")
_MARKUP = regex(r"<[A-Za-z/?!]|!\[|\][(:]")  # a tag, an image or a link
_HEADING_MARK = regex(r"^(?:#+(?: |$))+|(?<= )##+ ")
_OPENS_A_BLOCK = regex(r"^(?=#+(?: |$)|>|~~~|[-+*_=](?:[ \-*_=]|$))|^\d+(?=[.)](?: |$))")
_PLURALS = {"learned fix": "learned fixes"}
_ROOM_FOR_CLOSING = 300


class Depth(NamedTuple):
    size: int  # in bytes
    line: int  # characters of one memory's text
    most: int  # memories to fetch of each kind; more could never fit
    authors: int  # how many have their commits listed
    commits: int  # for each author
    further: str  # how to see what was left out
    detailed: bool = False  # with each session's files and later requests


DEPTHS = {
    "quick": Depth(3000, 200, 20, 4, 8, "The standard depth shows more."),
    "standard": Depth(9000, 400, 60, 10, 40, "The deep depth shows more."),
    "deep": Depth(
        40_000, 1200, 300, 40, 300, "A shorter period, or `agent-memory recall WORDS`, finds them.", detailed=True
    ),
}


class Text(NamedTuple):
    """A piece of a digest, as a web page shows it and as Markdown in which stored text cannot act as markup."""

    plain: str = ""
    markdown: str = ""


class Item(NamedTuple):
    noun: str  # what it is, for saying how many were left out
    text: Text
    citation: Text  # who said it, when and where
    ids: Sequence[str]  # of its memory, and then of the others that it cites
    group: Text = Text()  # the sentence that it is listed under
    stands_for: int = 1  # how many of its noun

    @property
    def markdown(self) -> str:
        return f"{self.text.markdown} ({self.ids[0]}, {self.citation.markdown})"


@dataclass(slots=True)
class Section:
    title: str
    items: Sequence[Item]  # best first
    unfetched: Counter[str] = field(default_factory=Counter)  # by noun
    share: int = 1  # items that it may add in each round of `fit`
    shown: list[Item] = field(default_factory=list)

    def groups(self) -> dict[Text, list[Item]]:
        """The items that are shown, with those of no group first."""
        grouped: dict[Text, list[Item]] = {Text(): []}
        for item in self.shown:
            grouped.setdefault(item.group, []).append(item)
        return {group: items for group, items in grouped.items() if items}


class Digest(NamedTuple):
    title: Text
    notes: Sequence[Text]  # Atlas's own remarks, under the title
    sections: Sequence[Section] = ()
    left_out: str = ""
    overview: Sequence[Text] = ()  # a model's paragraphs

    def markdown(self) -> str:
        lines = [f"# {self.title.markdown}", *(note.markdown for note in self.notes)]
        if self.overview:
            lines += ["", "## Overview, written by a model", joined(*self.overview, separator="\n\n").markdown]
        for section in self.sections:
            lines += ["", f"## {section.title}", _section_markdown(section)]
        if self.left_out:
            lines += ["", self.left_out]
        return "\n".join(lines) + "\n"

    def outline(self) -> DigestOutline:
        return {
            "title": self.title.plain,
            "notes": [note.plain for note in self.notes],
            "overview": [paragraph.plain for paragraph in self.overview],
            "sections": [_section_outline(section) for section in self.sections],
            "left_out": self.left_out,
        }


def joined(*parts: Text | str, separator: str = "") -> Text:
    """Blank parts are skipped. A `str` is not escaped, so stored text must be `quoted` first."""
    texts = [Text(part, part) if isinstance(part, str) else part for part in parts]
    texts = [text for text in texts if text.plain]
    return Text(separator.join(text.plain for text in texts), separator.join(text.markdown for text in texts))


def quoted(stored: str, longest: int) -> Text:
    """Stored text on one line. In Markdown it can be no heading, list, link, tag or citation, but keeps its `code`."""
    line = _HEADING_MARK.sub("", one_line(stored, longest))
    return Text(line, _LIKE_A_CITATION.sub(r'\1"\2"', escaped(line)))


def escaped(line: str) -> str:
    """Markdown that shows the line as it is. It uses no HTML entities, since terminals print it too."""
    pieces = _CODE_SPAN.split(line)
    pieces[::2] = [re.sub(r"\S+", _escaped_word, prose) for prose in pieces[::2]]
    line = "".join(pieces).replace("``", "` `")  # two code spans that touch would be read as one
    return _OPENS_A_BLOCK.sub(r"\g<0>\\", line, count=1)


def fit(sections: Sequence[Section], room: int) -> None:
    """Choose the items to show in `room` bytes. Sections take turns, so that commits cannot crowd out a question."""
    room -= _ROOM_FOR_CLOSING
    unfinished = [section for section in sections if section.items]
    while unfinished:
        for section in list(unfinished):
            for item in section.items[len(section.shown) : len(section.shown) + section.share]:
                if (size := _added_size(section, item)) > room:
                    unfinished.remove(section)
                    break
                room -= size
                section.shown.append(item)
            if len(section.shown) == len(section.items):
                unfinished.remove(section)


def left_out(sections: Sequence[Section], depth: Depth) -> str:
    """The closing sentence, if `fit` has left anything out."""
    missing = Counter[str]()
    for section in sections:
        for item in section.items[len(section.shown) :]:
            missing[item.noun] += item.stands_for
        missing += section.unfetched
    counts = [counted(count, noun, _PLURALS.get(noun, "")) for noun, count in missing.items()]
    return f"Left out: {', '.join(counts)}. {depth.further}" if counts else ""


def _escaped_word(match: re.Match[str]) -> str:
    """A word that holds markup, such as `Vec<T>`, becomes a code span. A stray backtick could end one, so it goes."""
    word = match[0].replace("`", "'")
    if not _MARKUP.search(word):
        return word
    code = word.rstrip(".,;")
    return f"`{code}`{word[len(code) :]}"


def _added_size(section: Section, item: Item) -> int:
    heading = "" if section.shown else f"\n## {section.title}\n"
    group = "" if any(item.group == other.group for other in section.shown) else f"\n{item.group.markdown}\n"
    return len(f"{heading}{group}- {item.markdown}\n".encode())


def _section_markdown(section: Section) -> str:
    blocks = []
    for group, items in section.groups().items():
        lines = [f"- {item.markdown}" for item in items]
        blocks.append("\n".join([group.markdown, *lines] if group.plain else lines))
    return "\n\n".join(blocks)


def _section_outline(section: Section) -> DigestSection:
    return {
        "title": section.title,
        "groups": [
            {
                "intro": group.plain,
                "lines": [{"text": i.text.plain, "memory": i.ids[0], "citation": i.citation.plain} for i in items],
            }
            for group, items in section.groups().items()
        ],
    }

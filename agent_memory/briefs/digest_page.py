"""Fitting a digest into its depth's size, so that stored text stays text and what was left out is said."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from agent_memory.text.markdown import one_line
from agent_memory.text.patterns import regex
from agent_memory.text.words import counted

LIKE_AN_ID = r"\b[0-9a-fA-F]{6,40}\b"

_LIKE_A_CITATION = regex(rf"([(\[]\W{{0,8}}?)({LIKE_AN_ID})")
_CODE_OR_MARKUP = regex(r"(?<![`\\])(`[^`]+`)(?!`)|(<(?=[A-Za-z/?])|!\[|\](?=[(:])|\\?`+)")
_HEADING_MARK = regex(r"^(?:#+(?: |$))+|(?<= )##+ ")
_OPENS_A_BLOCK = regex(r"^(?=#+(?: |$)|>|~~~|[-+*_=](?:[ \-*_=]|$))|^\d+(?=[.)](?: |$))")
_HARMLESS = {"<": "&lt;", "![": "!&#91;", "]": "&#93;"}
_PLURALS = {"learned fix": "learned fixes"}
_ROOM_FOR_CLOSING = 300


class Depth(NamedTuple):
    size: int  # in bytes
    line: int  # characters of one memory's text
    most: int  # memories of a kind that could possibly have room
    authors: int  # whose commits are listed
    commits: int  # of each
    further: str  # how to see what was left out
    detailed: bool = False  # with each session's files and later requests


DEPTHS = {
    "quick": Depth(3000, 200, 20, 4, 8, "The standard depth shows more."),
    "standard": Depth(9000, 400, 60, 10, 40, "The deep depth shows more."),
    "deep": Depth(
        40_000, 1200, 300, 40, 300, "A shorter period, or `agent-memory recall WORDS`, finds them.", detailed=True
    ),
}


class Item(NamedTuple):
    noun: str
    line: str  # with its citation
    ids: Sequence[str]  # that it cites
    group: str = ""  # the sentence that it is listed under
    stands_for: int = 1  # of its noun


@dataclass(slots=True)
class Section:
    title: str
    items: Sequence[Item]  # best first
    unfetched: Counter[str] = field(default_factory=Counter)  # by noun
    share: int = 1  # items that it may add in each round
    shown: list[Item] = field(default_factory=list)

    def groups(self) -> dict[str, list[Item]]:
        grouped: dict[str, list[Item]] = {"": []}
        for item in self.shown:
            grouped.setdefault(item.group, []).append(item)
        return {group: items for group, items in grouped.items() if items}


def plain(text: str, most: int) -> str:
    """Stored text on one line, where it can be no heading, list, link, tag or citation. Its `code` is kept."""
    return _LIKE_A_CITATION.sub(r'\1"\2"', without_markup(_HEADING_MARK.sub("", one_line(text, most))))


def without_markup(line: str) -> str:
    line = _CODE_OR_MARKUP.sub(lambda m: m[1] or _HARMLESS.get(m[2]) or m[2].replace("`", "'"), line)
    return _OPENS_A_BLOCK.sub(r"\g<0>\\", line, count=1)


def fit(sections: Sequence[Section], room: int) -> None:
    """The sections take turns, so that a thousand commits cannot crowd out a question."""
    room -= _ROOM_FOR_CLOSING
    taking = [section for section in sections if section.items]
    while taking:
        for section in list(taking):
            for item in section.items[len(section.shown) : len(section.shown) + section.share]:
                heading = "" if section.shown else f"\n## {section.title}\n"
                group = "" if any(item.group == other.group for other in section.shown) else f"\n{item.group}\n"
                if (size := len(f"{heading}{group}- {item.line}\n".encode())) > room:
                    taking.remove(section)
                    break
                room -= size
                section.shown.append(item)
            if len(section.shown) == len(section.items):
                taking.remove(section)


def render(sections: Sequence[Section], depth: Depth) -> str:
    lines, left_out = [], Counter[str]()
    for section in sections:
        lines += ["", f"## {section.title}"] if section.shown else []
        for place, (group, items) in enumerate(section.groups().items()):
            lines += [""] * (place > 0) + [group] * bool(group) + [f"- {item.line}" for item in items]
        for item in section.items[len(section.shown) :]:
            left_out[item.noun] += item.stands_for
        left_out += section.unfetched
    if left_out:
        counts = (counted(count, noun, _PLURALS.get(noun, "")) for noun, count in left_out.items())
        lines += ["", f"Left out: {', '.join(counts)}. {depth.further}"]
    return "".join(f"{line}\n" for line in lines)

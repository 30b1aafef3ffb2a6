"""An action as the words that it shows, cut into pieces small enough for words that meet in one to belong together."""

import re
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

from agent_memory.lessons.language.words import phrase, pieces
from agent_memory.lessons.rules.content import is_prose
from agent_memory.lessons.shell.usage import Usage
from agent_memory.storage.store import batches
from agent_memory.text.patterns import regex
from agent_memory.text.words import wordlist

LONGEST_SEEN = 2_400
LONGEST_SCENE = 300
MOST_LINES = 3

Medium = Literal["command", "edit", "error"]

_NAME = regex(r"\w+")
_COMMENT = regex(r"(?:^|(?<=\s))(?://|# |/\*|\* |-- ).*", re.MULTILINE)
_TAKE_PROSE = wordlist("git gh glab echo printf")


@dataclass(frozen=True)
class Scene:
    medium: Medium
    text: str
    place: str = ""  # the path, or a call's operands
    call: Usage | None = None
    crowd: int = 1  # how many scenes the action has

    @cached_property
    def pieces(self) -> tuple[str, ...]:
        return _pieces(self.text)

    @cached_property
    def place_pieces(self) -> tuple[str, ...]:
        return _pieces(self.place)

    @cached_property
    def said(self) -> str:
        return phrase(self.pieces)

    @cached_property
    def placed(self) -> str:
        return phrase(self.place_pieces)

    @cached_property
    def names(self) -> set[tuple[str, ...]]:
        """Those that stand alone, and are not part of a longer one."""
        return set(map(pieces, [*_NAME.findall(self.text), *self.text.split(), *re.split(r"[/\s]", self.place)]))


def of_call(used: Usage) -> Scene:
    call = used.call
    args = [word[:LONGEST_SCENE] for word in call.args[:32] if " " not in word or used.program not in _TAKE_PROSE]
    places = [word for word in args if "/" in word and " " not in word and not word.startswith("-")]
    wrapper = call.outer.program if call.outer else ""
    words = [*call.env, wrapper, used.program, *(word for word in args if word not in places), *sorted(used.flags)[:16]]
    stdin = "" if used.program in _TAKE_PROSE else call.stdin[:LONGEST_SCENE]
    return Scene("command", " ".join([*words, stdin])[: 2 * LONGEST_SCENE], " ".join(places)[:LONGEST_SCENE], used)


def of_edit(path: str, text: str) -> list[Scene]:
    live = "" if is_prose(path) else _COMMENT.sub("", text[:LONGEST_SEEN])
    blocks = _blocks(live) or [""]
    return [Scene("edit", block, "/".join(path.split("/")[-5:]), crowd=len(blocks)) for block in blocks]


def of_error(error: str) -> list[Scene]:
    if len(error) > LONGEST_SEEN:
        error = f"{error[: LONGEST_SEEN // 2]}\n{error[-LONGEST_SEEN // 2 :]}"
    blocks = _blocks(error)
    return [Scene("error", block, crowd=len(blocks)) for block in blocks]


def _blocks(text: str) -> list[str]:
    lines = list(dict.fromkeys(line.strip()[:LONGEST_SCENE] for line in text.splitlines() if line.strip()))
    return ["\n".join(block) for block in batches(lines, MOST_LINES)]


def _pieces(text: str) -> tuple[str, ...]:
    return tuple(piece for name in _NAME.findall(text) for piece in pieces(name))

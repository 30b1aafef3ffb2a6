"""The rules for the errors that a lesson names."""

from collections.abc import Iterator

from agent_memory.lessons.language.words import rarity, stem
from agent_memory.lessons.reading.parts import Part
from agent_memory.lessons.reading.phrases import TOLD
from agent_memory.lessons.reading.tokens import Kind
from agent_memory.lessons.rules import ErrorRule
from agent_memory.text.patterns import regex

_VARYING = regex(r"<[^<>]*>|\.\.\.|…|\*|\b[XN]\b")
_PORT = regex(r"(?:on|for|at) (?:port )?(\d{3,5})\b")
_NAMED = regex(r"(?:for|about|mentioning) ([a-z][\w-]+)(?:$| means| is)")
_ABOUT = ("for", "about", "mentioning", "for the", "for module")


def error_rules(errors: list[Part], parts: list[Part]) -> Iterator[ErrorRule]:
    for index, part in enumerate(parts):
        if part not in errors or (part.previous is Kind.ERROR and part.gap in (*_ABOUT, "on")):
            continue
        # "ECONNREFUSED on port 6379" and "ModuleNotFoundError for `acme`" are not about every such error.
        details = [port[1]] if (port := _PORT.match(part.trail)) else []
        details += [name[1]] if (name := _NAMED.match(part.trail)) and rarity(stem(name[1])) == 1 else []
        for other in parts[index + 1 : index + 2]:
            links = {Kind.CODE: _ABOUT, Kind.ERROR: (*_ABOUT, "on")}.get(other.kind, ())
            if other.previous is Kind.ERROR and other.gap in links:
                details += _phrases(other.text)
        for text in part.mention.texts:
            if sum(map(len, phrases := _phrases(text))) >= 3:
                yield ErrorRule((*phrases, *details), told=text.endswith(TOLD))


def _phrases(text: str) -> list[str]:
    pieces = (piece.strip(" .:'\"") for piece in _VARYING.split(text))
    return [" ".join(piece.lower().split()) for piece in pieces if piece]

"""A statement without what makes no difference to it. In doubt a thing makes a difference."""

import re
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

from agent_memory.consolidation import vocabulary as v
from agent_memory.text.patterns import regex

_OPENER = regex(r"\s*(?:[-*•] +)?(?:(?:please )?(?:note|remember|keep in mind)(?: that |: ))?", re.IGNORECASE)
_PIECE = regex(
    r"""(?P<words>(?:[A-Za-z]++\s++)++)
      | (?P<block>```.*?```)
      | (?<![^\s(]) (?P<quoted>`[^`\n]*` | "[^"\n]*" | '[^'\n]*') (?![^\s.,;:!?)])
      | (?P<pause>[，。、；：！])
      | [^\s，。、；：！]+""",
    re.VERBOSE | re.DOTALL,
)
_QUOTES = str.maketrans("‘’“”", "''\"\"")
_CODE_LAYOUT = regex(r"[:{]\r?\n[ \t]+(?![-*] )\S")
_COMPARISON = regex(r"(?<=[a-z])(<=|>=|==|!=|<|>)(?=-?\d)")
_PAUSES = frozenset(",;:—")
_ENDING = regex(r"(?<=[^./\\*!])(?:[,;:.]|!++)$")
_NAME_AND_NUMBER = regex(r"[A-Za-z]+\d+")
_GRAMMAR = frozenset({"the", "an", *v.VERBS, *v.PREPOSITIONS, *v.CONJUNCTIONS, *v.NEGATIONS, *v.SPELLED_OUT, "always"})
_NOT_AFTER_AN_ARTICLE = _GRAMMAR | {"few", "little"}
_NAME_MARKERS = v.BEFORE_A_NAME | v.AFTER_A_NAME
_MAY_GO = frozenset({"a", "A", "an", "the", *v.FILLER, *v.SPELLED_OUT})
_NOT_IN_A_NAME = frozenset({"an", "the", *v.FILLER, *v.SINGULAR})
_OPENING_PAUSES = frozenset(".!。！")
_INFLECTED = frozenset({*v.PLAIN_AUXILIARY, *v.PLAIN_VERB, *v.PROGRESSIVE, *v.SINGULAR})


class Wording(NamedTuple):
    words: tuple[str, ...]
    pauses: frozenset[int]  # how many words come before each comma, full stop and the like
    stops: frozenset[int]  # those of them that end a sentence
    names: frozenset[str] = frozenset()  # written with a capital in mid-sentence, though `words` has them without
    plain: frozenset[str] = frozenset()  # written in lower case

    def same_as(self, other: "Wording") -> bool:
        """Punctuation may be left out, but not moved: that would give a word to another clause."""
        fewer, more = sorted((self, other), key=lambda each: len(each.pauses))
        left_out = fewer.pauses <= more.pauses and fewer.stops <= more.stops
        if (self.names - other.names) & other.plain or (other.names - self.names) & self.plain:
            return False
        return self.words == other.words and (self.pauses == other.pauses or left_out)


@dataclass(slots=True)
class _Token:
    text: str
    literal: bool = False
    pause: str = ""  # the punctuation after it


def read(text: str) -> Wording:
    text = unicodedata.normalize("NFC", text).strip()
    if _CODE_LAYOUT.search(text):
        return Wording((text.replace("\r\n", "\n"),), frozenset(), frozenset())
    tokens = _tokens(text)
    plain = frozenset(token.text for token in tokens if token.text.islower())
    named = [] if text.isupper() else _maybe_names(tokens)
    _fold_case(tokens, shouted=text.isupper())
    for token in named:  # An is no article, and Jobs no plural
        token.literal |= token.text in _NOT_IN_A_NAME
    tokens = _without_endings(_without_filler(tokens))
    words = [token.text for token in tokens]
    pauses = {place: token.pause for place, token in enumerate(tokens[:-1], 1) if token.pause}
    for place in pauses:
        if words[place - 1] in v.NEGATIONS:  # "No, use Redis"
            words[place - 1] += ","
    stops = frozenset(place for place, mark in pauses.items() if mark in ".!。！")
    return Wording(tuple(words) or (text,), frozenset(pauses), stops, frozenset(t.text for t in named), plain)


def _maybe_names(tokens: list[_Token]) -> list[_Token]:
    capitals = ((before, token) for before, token in pairwise(tokens) if token.text[0].isupper())
    return [
        token
        for before, token in capitals
        if before.pause not in _OPENING_PAUSES
        and not before.text.endswith("?")
        and (before.text, before.pause) != ("Why", ":")  # a decision's reason
        and (token.text.istitle() or token.text in ("AN", "THE"))
        and token.text.lower() not in v.NOBODY
    ]


def _tokens(text: str) -> list[_Token]:
    text = _OPENER.sub("", text if text.isascii() else text.translate(_QUOTES), count=1)
    tokens: list[_Token] = []
    for match in _PIECE.finditer(text):
        piece = match[0]
        if match["words"]:
            tokens += map(_Token, piece.split())
        elif match["block"]:
            tokens.append(_Token(piece, literal=True))
        elif match["quoted"]:
            inside = piece[1:-1].split(" ")
            tokens += [_Token(part, literal=True) for part in (inside if all(inside) else [piece])]
        elif match["pause"] or piece in _PAUSES or (piece in ".!" and text[match.start() - 1] in "`\"'"):
            if tokens:
                tokens[-1].pause = piece
        else:
            bare = _ENDING.sub("", piece)
            is_name = len(bare) == 1 or (tokens and tokens[-1].text.lower() in v.BEFORE_A_NAME)
            if piece.endswith("!") and is_name:  # a factorial, or Ruby's `save!`
                bare = piece
            tokens += map(_Token, _COMPARISON.split(bare))
            tokens[-1].pause = piece[len(bare) :][:1]
    return tokens


def _fold_case(tokens: list[_Token], shouted: bool) -> None:
    written = {token.text for token in tokens}
    if _NAME_MARKERS.isdisjoint([token.text.lower() for token in tokens]):
        places: Iterable[int] = [place for place, token in enumerate(tokens) if not token.text.islower()]
    else:
        places = range(len(tokens))
    for place in places:
        token = tokens[place]
        text, lower = token.text, token.text.lower()
        before = tokens[place - 1] if place and not tokens[place - 1].pause else None
        if token.literal:
            continue
        if lower in _GRAMMAR or lower in v.BRANDS or (shouted and text.isalpha() and len(text) > 1):
            token.text = lower
        elif before and (before.text.lower() in v.BEFORE_A_NAME or (before.text[-1].isdigit() and len(text) < 4)):
            token.literal = lower != "a"  # after a number it may be a unit: MB is not Mb
        elif not token.pause and place + 1 < len(tokens) and tokens[place + 1].text.lower() in v.AFTER_A_NAME:
            token.text, token.literal = text if before or text.isupper() else lower, True
        elif text == lower or len(text) == 1 or text in v.OTHER_IN_CAPITALS:
            continue
        elif before and lower in written:  # "rename foo to Foo"
            token.literal = True
        elif text.isalpha() or _NAME_AND_NUMBER.fullmatch(text):
            token.text = lower if text.isupper() or text[1:] == lower[1:] else text
        elif not before and text[1:] == lower[1:] and text.replace("-", "").replace("'", "").isalpha():
            token.text = lower


def _without_filler(tokens: list[_Token]) -> list[_Token]:
    kept: list[_Token] = []
    for place, token in enumerate(tokens):
        if (text := token.text) not in _MAY_GO or token.literal:
            kept.append(token)
            continue
        opening = not kept or bool(kept[-1].pause)
        following = tokens[place + 1].text if place + 1 < len(tokens) and not token.pause else ""
        if text in v.SPELLED_OUT:
            first, second = v.SPELLED_OUT[text]
            kept += [_Token(first), _Token(second, pause=token.pause)]
        elif text in v.FILLER and (opening or kept[-1].text not in v.NEGATIONS) and (following or text == "please"):
            continue
        elif not (text in v.FILLER and opening) and not _is_article(text, following, opening):
            kept.append(token)
    return kept


def _is_article(text: str, following: str, opening: bool) -> bool:
    if text == "the":
        return bool(following)
    if text not in ("a", "an") and not (text == "A" and opening):
        return False
    # Otherwise it is a name ("A calls B", "plan a or b") or changes the sense ("a few").
    like_a_verb = following.endswith("s") and not following.endswith("ss")
    fits = following[:2].isalnum() if text == "an" else following[:2].isalpha()
    return fits and not like_a_verb and following not in _NOT_AFTER_AN_ARTICLE


def _without_endings(tokens: list[_Token]) -> list[_Token]:
    """Only a verb's agreement with its subject. Elsewhere an -s may be part of a name, as in `make tests`."""
    kept: list[_Token] = []
    for place, token in enumerate(tokens):
        if (text := token.text) not in _INFLECTED or token.literal:
            kept.append(token)
            continue
        before = kept[-1].text if kept and not kept[-1].pause else ""
        following = tokens[place + 1].text if place + 1 < len(tokens) and not token.pause else ""
        if text in v.PLAIN_AUXILIARY:
            token.text = v.PLAIN_AUXILIARY[text]
        elif text in v.PROGRESSIVE and before == "is" and following:
            kept.pop()
            token.text = v.PROGRESSIVE[text]
        elif text in v.SINGULAR and following in v.VERBS and before not in v.PREPOSITIONS and before not in v.VERBS:
            token.text = v.SINGULAR[text]
        elif text in v.PLAIN_VERB and before and before not in v.PREPOSITIONS:
            token.text = v.PLAIN_VERB[text] if before not in v.PLAIN_VERB or before in v.SINGULAR.values() else text
        kept.append(token)
    return kept

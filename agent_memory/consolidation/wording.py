"""Normalises a statement, so that two which differ only in case, filler or verb endings compare equal.

When in doubt, a difference is kept: a missed duplicate costs less than a wrong merge.
"""

import re
import unicodedata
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
_SENTENCE_ENDS = frozenset(".!。！")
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
    if _CODE_LAYOUT.search(text):  # code is compared exactly
        return Wording((text.replace("\r\n", "\n"),), frozenset(), frozenset())
    tokens = _tokens(text)
    plain = frozenset(token.text for token in tokens if token.text.islower())
    named = [] if text.isupper() else _maybe_names(tokens)
    _fold_case(tokens, shouted=text.isupper())
    for token in named:  # the name An is no article, and Jobs no plural
        token.literal |= token.text in _NOT_IN_A_NAME
    words, pauses = _words_and_pauses(_without_endings(_without_filler(tokens)))
    stops = frozenset(place for place, mark in pauses.items() if mark in _SENTENCE_ENDS)
    names = frozenset(token.text for token in named)
    return Wording(tuple(words) or (text,), frozenset(pauses), stops, names, plain)


def _words_and_pauses(tokens: list[_Token]) -> tuple[list[str], dict[int, str]]:
    """The words, and each punctuation mark between them by the number of words before it."""
    words = [token.text for token in tokens]
    pauses = {place: token.pause for place, token in enumerate(tokens[:-1], 1) if token.pause}
    for place in pauses:
        if words[place - 1] in v.NEGATIONS:  # "No, use Redis" is not "no use Redis"
            words[place - 1] += ","
    return words, pauses


def _maybe_names(tokens: list[_Token]) -> list[_Token]:
    """The words with a capital in mid-sentence, other than well-known products."""
    capitals = ((before, token) for before, token in pairwise(tokens) if token.text[0].isupper())
    return [
        token
        for before, token in capitals
        if before.pause not in _SENTENCE_ENDS
        and not before.text.endswith("?")
        and (before.text, before.pause) != ("Why", ":")  # a decision's reason
        and (token.text.istitle() or token.text in ("AN", "THE"))
        and token.text.lower() not in v.NOT_PEOPLE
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
        elif not _is_punctuation(match):
            tokens += _word_tokens(piece, tokens[-1].text if tokens else "")
        elif tokens:
            tokens[-1].pause = piece
    return tokens


def _is_punctuation(match: re.Match[str]) -> bool:
    piece = match[0]
    follows_a_quote = match.string[match.start() - 1] in "`\"'"
    return bool(match["pause"]) or piece in _PAUSES or (piece in ".!" and follows_a_quote)


def _word_tokens(piece: str, before: str) -> list[_Token]:
    """A word without the punctuation that ends it. A comparison such as `n>=2` becomes three tokens."""
    bare = _ENDING.sub("", piece)
    is_name = len(bare) == 1 or before.lower() in v.BEFORE_A_NAME
    if piece.endswith("!") and is_name:  # a factorial, or Ruby's `save!`
        bare = piece
    tokens = [_Token(part) for part in _COMPARISON.split(bare)]
    tokens[-1].pause = piece[len(bare) :][:1]
    return tokens


def _word_before(tokens: list[_Token], place: int) -> str:
    """Blank at the start of a clause."""
    return tokens[place - 1].text if place and not tokens[place - 1].pause else ""


def _word_after(tokens: list[_Token], place: int) -> str:
    """Blank at the end of a clause."""
    return tokens[place + 1].text if place + 1 < len(tokens) and not tokens[place].pause else ""


def _fold_case(tokens: list[_Token], shouted: bool) -> None:
    """Put ordinary words in lower case, and mark names, whose case counts, as literal."""
    written = {token.text for token in tokens}
    has_name_marker = not _NAME_MARKERS.isdisjoint([token.text.lower() for token in tokens])
    for place, token in enumerate(tokens):
        if token.literal or (token.text.islower() and not has_name_marker):
            continue
        if _is_never_a_name(token.text, shouted):
            token.text = token.text.lower()
        else:
            _fold_unless_name(token, _word_before(tokens, place), _word_after(tokens, place), written)


def _is_never_a_name(text: str, shouted: bool) -> bool:
    lower = text.lower()
    return lower in _GRAMMAR or lower in v.BRANDS or (shouted and text.isalpha() and len(text) > 1)


def _fold_unless_name(token: _Token, before: str, after: str, written: set[str]) -> None:
    text, lower = token.text, token.text.lower()
    if before.lower() in v.BEFORE_A_NAME or _may_be_unit(text, before):
        token.literal = lower != "a"
    elif after.lower() in v.AFTER_A_NAME:
        token.literal = True
        if not before and not text.isupper():  # the capital only opens the clause
            token.text = lower
    elif _has_nothing_to_fold(text):
        return
    elif before and lower in written:  # "rename foo to Foo"
        token.literal = True
    elif _has_ordinary_capitals(text, opens_clause=not before):
        token.text = lower


def _may_be_unit(text: str, before: str) -> bool:
    """MB is not Mb."""
    return before[-1:].isdigit() and len(text) < 4


def _has_nothing_to_fold(text: str) -> bool:
    return text == text.lower() or len(text) == 1 or text in v.OTHER_IN_CAPITALS


def _has_ordinary_capitals(text: str, opens_clause: bool) -> bool:
    """As in Redis or REDIS, unlike those of an identifier such as getUser."""
    has_no_inner_capital = text[1:] == text.lower()[1:]
    if text.isalpha() or _NAME_AND_NUMBER.fullmatch(text):
        return text.isupper() or has_no_inner_capital
    return opens_clause and has_no_inner_capital and text.replace("-", "").replace("'", "").isalpha()


def _without_filler(tokens: list[_Token]) -> list[_Token]:
    """Drop articles and words such as "please", and spell out contractions."""
    kept: list[_Token] = []
    for place, token in enumerate(tokens):
        if token.literal or token.text not in _MAY_GO:
            kept.append(token)
        elif token.text in v.SPELLED_OUT:
            first, second = v.SPELLED_OUT[token.text]
            kept += [_Token(first), _Token(second, pause=token.pause)]
        elif not _is_filler(token.text, _word_before(kept, len(kept)), _word_after(tokens, place)):
            kept.append(token)
    return kept


def _is_filler(text: str, before: str, after: str) -> bool:
    if text not in v.FILLER:
        return _is_article(text, after, opening=not before)
    if not before:
        return True
    return before not in v.NEGATIONS and (bool(after) or text == "please")  # "not really" means something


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
    """Undo only a verb's agreement with its subject. Elsewhere an -s may be part of a name, as in `make tests`."""
    kept: list[_Token] = []
    for place, token in enumerate(tokens):
        if token.text in _INFLECTED and not token.literal:
            before, after = _word_before(kept, len(kept)), _word_after(tokens, place)
            if token.text in v.PROGRESSIVE and before == "is" and after:  # "is using" becomes "use"
                kept.pop()
                token.text = v.PROGRESSIVE[token.text]
            else:
                token.text = _base_form(token.text, before, after)
        kept.append(token)
    return kept


def _base_form(word: str, before: str, after: str) -> str:
    if word in v.PLAIN_AUXILIARY:
        return v.PLAIN_AUXILIARY[word]
    if before in v.PREPOSITIONS:
        return word
    if word in v.SINGULAR and after in v.VERBS and before not in v.VERBS:
        return v.SINGULAR[word]
    follows_a_verb = before in v.PLAIN_VERB and before not in v.SINGULAR.values()
    if word in v.PLAIN_VERB and before and not follows_a_verb:
        return v.PLAIN_VERB[word]
    return word

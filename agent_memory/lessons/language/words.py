"""Words as lessons and actions share them: split out of names, stemmed, and weighed by how much they tell."""

import re
from functools import lru_cache

from agent_memory.lessons.language.lexicon import ANYWHERE, COMMON, EVERYDAY, FILLER
from agent_memory.text.patterns import regex

MOST_OCCURRENCES = 200

_PIECE = regex(r"[A-Z]{2,}s(?![a-z])|[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+")
_ENDING = regex(r"(?:ations?|ions?|ings?|ed|(?<!s)s)$")
_IRREGULAR = {"built": "build", "ran": "run", "written": "write", "wrote": "write", "ids": "id", "found": "find"}
# Stemmed, these would meet pip, core and product.
_KEPT_APART = {
    "cors": "cors",
    "production": "production",
    **dict.fromkeys(["pipe", "pipes", "piped", "piping"], "pipe"),
}


@lru_cache(maxsize=8_192)
def stem(word: str) -> str:
    if word in _KEPT_APART:
        return _KEPT_APART[word]
    word = re.sub(r"(?<=..)ie[sd]$", "y", _IRREGULAR.get(word, word))
    short = _ENDING.sub("", word)
    if len(short) < (4 if "ion" in word[-4:] else 3):
        short = word.removesuffix("s") if len(word) > 3 else word
    if len(short) > 3 and (short[-1] == "e" or (short[-1] == short[-2] and short[-1].isalpha())):
        short = short[:-1]
    return short.removesuffix("at") if len(short) > 5 else short


@lru_cache(maxsize=8_192)
def pieces(name: str) -> tuple[str, ...]:
    """`maxOpenFiles`, `max_open_files` and `--max-open-file` all come to the same."""
    return tuple(stem(piece.lower()) for piece in _PIECE.findall(name))


def phrase(parts: tuple[str, ...]) -> str:
    """With a space around each piece, so that one phrase lies in another only as whole pieces."""
    return f" {' '.join(parts)} "


_RARITY = {
    stem(word): weight for words, weight in [(COMMON, 0.6), (EVERYDAY, 0.35), (FILLER, 0.0)] for word in words.split()
}
_ANYWHERE = frozenset(pieces(ANYWHERE))


def rarity(piece: str) -> float:
    """From 0, for a word that tells nothing, to 1, for one that few actions hold."""
    if len(piece) < 2:
        return 0.0
    return _RARITY.get(piece, 0.5 if len(piece) < 3 else 1.0)


def is_anywhere(word: str) -> bool:
    return all(piece in _ANYWHERE or not rarity(piece) for piece in pieces(word))


def occurs(text: str, sought: str, whole: bool = True) -> bool:
    position = -1
    for _ in range(MOST_OCCURRENCES):
        if (position := text.find(sought, position + 1)) < 0:
            break
        end = position + len(sought)
        joined_before = _is_word(sought[:1]) and _is_word(text[position - 1 : position])
        joined_after = whole and _is_word(sought[-1:]) and _is_word(text[end : end + 1])
        is_other_package = text[end : end + 1] == "-" and text[position - 1 : position] in ("'", '"')
        if not (joined_before or joined_after or is_other_package):
            return True
    return False


def _is_word(character: str) -> bool:
    return character.isalnum() or character == "_"

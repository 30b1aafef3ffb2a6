"""The tables in words.toml and meanings.toml, and the stems by which a lesson's words meet an action's."""

import re
import tomllib
from functools import lru_cache
from importlib.resources import files
from typing import Any

from agent_memory.text.patterns import regex
from agent_memory.text.words import wordlist

_OTHER_LETTERS = "À-ÖØ-öø-ɏ\u0300-\u036f\u0386-\u052f\u1e00-\u1fff"  # accented Latin, Greek and Cyrillic
_LETTER = f"[A-Za-z{_OTHER_LETTERS}]"
# Such a word is no identifier, and stays whole.
NON_ASCII_WORD = rf"(?<!{_LETTER})[A-Za-z]*+[{_OTHER_LETTERS}]{_LETTER}*"

_PIECE = regex(rf"{NON_ASCII_WORD}|" r"[A-Z]{2,}s(?![a-z])|[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+")
_ENDING = regex(r"(?:ations?|ions?|ings?|ed|(?<!s)s)$")
_KEPT_WHOLE = ("cors", "production", "pipe")  # stemmed, these would meet core, product and pip


@lru_cache(maxsize=16_384)
def stem(word: str) -> str:
    """Lighter than a linguist's stemmer, which would make one word of `general` and `generate`."""
    if word in _KEPT_WHOLE:
        return word
    word = re.sub(r"(?<=..)ie[sd]$", "y", word)
    short = _ENDING.sub("", word)
    if len(short) < (4 if "ion" in word[-4:] else 3):
        short = word.removesuffix("s") if len(word) > 3 else word
    if len(short) > 3 and (short[-1] == "e" or (short[-1] == short[-2] and short[-1].isalpha())):
        short = short[:-1]
    return short.removesuffix("at") if len(short) > 5 else short


def stems(text: str) -> list[str]:
    """`maxOpenFiles`, `max_open_files` and `--max-open-file` all come to the same."""
    return [stem(piece.lower()) for piece in _PIECE.findall(text) if len(piece) <= 40]


def is_english(word: str) -> bool:
    """A guess: no list of words tells `mypy` from `green`."""
    return stem(word) in COMMON or stem(word) in FORMULA or word.endswith(("ing", "ed", "s"))


def _load(name: str) -> dict[str, Any]:
    return tomllib.loads(files("agent_memory.triggers").joinpath(name).read_text("utf-8"))


def _phrases(table: str) -> list[tuple[re.Pattern[str], Any]]:
    return [(regex(rf"(?<![\w-])(?:{phrase})(?![\w-])"), meaning) for phrase, meaning in _MEANINGS[table].items()]


def _aliases(table: str) -> dict[str, dict[str, str]]:
    return {command: dict(map(str.split, pairs.split(","))) for command, pairs in _MEANINGS[table].items()}


def _synonyms() -> dict[str, set[str]]:
    shown_by: dict[str, set[str]] = {}
    for words, signs in _MEANINGS["synonyms"].items():
        for word in words.split():
            shown_by.setdefault(stems(word)[0], set()).update(stems(sign)[0] for sign in signs.split())
    return shown_by


_WORDS = _load("words.toml")
_MEANINGS = _load("meanings.toml")

PROGRAMS = wordlist(_WORDS["programs"])
AMBIGUOUS_PROGRAMS = wordlist(_WORDS["ambiguous_programs"])
SUBCOMMANDS = wordlist(_WORDS["subcommands"])
INSPECTING_SUBCOMMANDS = wordlist(_WORDS["inspecting_subcommands"])
EXTENSIONS = wordlist(_WORDS["extensions"])
BRANDS = wordlist(_WORDS["brands"])
FOLDERS = wordlist(_WORDS["folders"])
FILE_NAMES = wordlist(_WORDS["file_names"])
FILLER = frozenset(stems(_WORDS["filler"]))
ANYWHERE = frozenset(stems(_WORDS["anywhere"]))
FORMULA = frozenset(map(stem, _WORDS["formula"].split()))
EVERYDAY = frozenset(stems(_WORDS["everyday"]))
COMMON = frozenset(stems(_WORDS["common"])) | EVERYDAY | FILLER

PHRASES = {table: _phrases(table) for table in ("command_names", "commands", "options", "code", "errors", "files")}
LANGUAGES: dict[str, str] = {name: glob for names, glob in _MEANINGS["languages"].items() for name in names.split()}
SYNONYMS = _synonyms()
RIVALS = [names.split() for names in _MEANINGS["rivals"].values()]
SUBCOMMAND_ALIASES = _aliases("subcommand_aliases")
OPTION_ALIASES = _aliases("option_aliases")

"""The full-text index, which is derived from the memories, and the terms that it holds for text in any script.

FTS5 only splits on spaces and stems English here; all else happens in this module, the same way for a memory and for
a query. Identifiers are split, accents folded, and scripts that are written without spaces become characters and
pairs of characters, so that a two-character word is found.
"""

import json
import re
import unicodedata
from collections.abc import Iterable
from functools import lru_cache
from itertools import pairwise
from sqlite3 import Connection

from cortexdb import stop_words
from cortexdb.model import Memory

MOST_QUERY_TERMS = 128

_THAI = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff"  # with Lao, Myanmar and Khmer
_KATAKANA = "\u30a0-\u30ff"
# Also hiragana, Han and Hangul (which has spaces, but glues particles to its words).
_UNSPACED = (
    f"{_THAI}{_KATAKANA}\u3005\u3040-\u309f\u3400-\u4dbf\u4e00-\u9fff\uac00-\ud7af\uf900-\ufaff\U00020000-\U0003134f"
)
_SCRIPT = f"(?P<thai>[{_THAI}]+)|(?P<katakana>[{_KATAKANA}]+)|[^{_THAI}{_KATAKANA}]+"
_PAIRS_IN_A_STRETCH = {"thai": 3, "katakana": 2}
_ASCII_WORD = re.compile(r"[A-Za-z0-9]+")
_WORD = f"([{_UNSPACED}]+)|([^ {_UNSPACED}]+)"  # slow to compile, so that is left to its first use
_VERSIONED = re.compile(r"\b([A-Za-z]{3,20}+)\d{1,3}\b")  # OAuth2 is also found by "oauth"
_CASE_CHANGE = re.compile(r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})")
_ACCENT = re.compile("[\u0300-\u036f\u0591-\u05c7\u064b-\u065f\u0670]")  # with Hebrew and Arabic vowel signs
_UNDECOMPOSED = str.maketrans({"ø": "o", "ł": "l", "đ": "d", "ı": "i", "æ": "ae", "œ": "oe"})
_HASH = re.compile(r"(?=.*\d)[0-9a-f]{7,63}")
_STEMMERS = {"CYRILLIC": "russian", "GREEK": "greek", "ARABIC": "arabic", "DEVANAGARI": "hindi"}


def add(db: Connection, memories: Iterable[tuple[int, Memory]]) -> None:
    """Each with its seq. Give many at once: FTS5 writes out a segment whenever another table's statement intervenes."""
    query = "INSERT INTO memory_index (rowid, terms) VALUES (?, ?)"
    db.executemany(query, ((seq, _memory_terms(memory)) for seq, memory in memories))


def update(db: Connection, seq: int, memory: Memory) -> None:
    db.execute("UPDATE memory_index SET terms = ? WHERE rowid = ?", (_memory_terms(memory), seq))


def remove(db: Connection, seqs: list[int]) -> None:
    db.execute("DELETE FROM memory_index WHERE rowid IN (SELECT value FROM json_each(?))", (json.dumps(seqs),))


def rebuild(db: Connection) -> None:
    db.execute("DELETE FROM memory_index")
    add(db, ((row["seq"], Memory.from_row(row)) for row in db.execute("SELECT * FROM memories")))


def _memory_terms(memory: Memory) -> str:
    files = [path for path in memory.files if path not in memory.text]
    return index_terms(" ".join((memory.text, *memory.tags, *files, memory.commit or "")), memory.category)


class _Separators(dict[int, str]):
    """A table for `str.translate`: letters, digits and marks stay, an emoji is a word, and the rest separates."""

    def __missing__(self, code: int) -> str:
        character = chr(code)
        category = unicodedata.category(character)
        if category == "Cf" or 0xFE00 <= code <= 0xFE0F:
            result = ""
        elif category[0] in "LNM":
            result = character
        else:
            result = f" {character} " if category == "So" else " "
        if len(self) < 20_000:
            self[code] = result
        return result


_SEPARATORS = _Separators()


def facet(category: str) -> str:
    """A term that no text or query gives, by which the index itself narrows a search to a category."""
    return f"§{category}"


def is_stop_word(word: str) -> bool:
    return word.lower() in stop_words.ENGLISH


def is_unspaced(character: str) -> bool:
    return not character.isascii() and re.match(f"[{_UNSPACED}]", character) is not None


def split_identifiers(text: str) -> str:
    return _CASE_CHANGE.sub(" ", text)


def index_terms(text: str, category: str) -> str:
    """What the full-text index holds for `text`."""
    versioned = _VERSIONED.findall(text)
    if text.isascii():  # FTS5 splits and folds this itself, so only the parts of identifiers are added
        mixed = _ASCII_WORD.findall(" ".join([word for word in text.split() if not word.islower()]))
        return " ".join(
            [
                facet(category),
                text,
                *versioned,
                *(_expand(word).partition(" ")[2] for word in mixed if not word.islower()),
            ]
        )
    return " ".join([facet(category), *versioned, *_terms(text)])


def query_phrases(query: str, *, or_stop_words: bool = True) -> list[str]:
    """The query's distinct words, each as an FTS5 phrase, so that no character of it is syntax."""
    pieces = _pieces(query)
    stops = stop_words.ENGLISH | stop_words.of_other_languages(word for _, word in pieces)
    content: list[str] = []
    for run, word in pieces:
        if run:
            content += (term for part in stop_words.without_grammar(run) for term in _stretches(part))
        elif word.casefold() not in stops:
            content += (term for term in _expand(word).split() if term not in stop_words.ENGLISH)
    if not content and or_stop_words:
        content = [term for run, word in pieces for term in (_stretches(run) if run else _expand(word).split())]
    chosen = list(dict.fromkeys(content))[:MOST_QUERY_TERMS]
    return [f'"{term}"*' if _HASH.fullmatch(term) else f'"{term}"' for term in chosen]


def _pieces(text: str) -> list[tuple[str, str]]:
    """Each is a run of an unspaced script or a word of another, and the other of the two is empty."""
    spaced = unicodedata.normalize("NFKC", text).translate(_SEPARATORS)
    return [("", word) for word in spaced.split()] if spaced.isascii() else re.findall(_WORD, spaced)


def _terms(text: str) -> list[str]:
    terms: list[str] = []
    for run, word in _pieces(text):
        terms += [*_pairs(run), *run] if run else [_expand(word)]
    return terms


def _pairs(run: str) -> list[str]:
    return [first + second for first, second in pairwise(run)]


def _stretches(run: str) -> list[str]:
    """What to look for of an unspaced run: overlapping stretches, each as the pairs that the index holds in a row.

    Two letters of an alphabet are in every text, so there a stretch is longer.
    """
    found = []
    for part in re.finditer(_SCRIPT, run):
        pairs, length = _pairs(part[0]) or [part[0]], _PAIRS_IN_A_STRETCH.get(part.lastgroup or "", 1)
        found += [" ".join(pairs[start : start + length]) for start in range(max(len(pairs) - length, 0) + 1)]
    return found


def _expand(word: str) -> str:
    return _expand_short(word) if len(word) <= 80 else word.casefold()


@lru_cache(maxsize=8192)
def _expand_short(word: str) -> str:
    """`parseHttp` gives `parsehttp parse http`."""
    parts = _CASE_CHANGE.split(word)
    return " ".join(map(_fold, [word, *parts] if len(parts) > 1 else parts))


def _fold(word: str) -> str:
    word = word.casefold()
    if word.isascii():
        return word
    if language := _STEMMERS.get(unicodedata.name(word[0], "").partition(" ")[0]):
        import snowballstemmer

        word = snowballstemmer.stemmer(language).stemWord(word) or word  # a stemmer has state: one for each call
    return _ACCENT.sub("", unicodedata.normalize("NFD", word)).translate(_UNDECOMPOSED)

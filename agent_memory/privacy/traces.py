"""Recognising a forgotten text where it is quoted, whatever was done to its case, accents, spacing and punctuation.

Texts are compared by their letters: in lower case, without accents, spacing or punctuation. The erasure log may not
keep a text, so it keeps a `Fingerprint`, by which the text can still be found inside longer ones.
"""

import hashlib
import json
import os
import re
import unicodedata
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from itertools import accumulate
from typing import TYPE_CHECKING, Any, NamedTuple

if TYPE_CHECKING:
    import numpy
    from numpy.typing import NDArray

FORGOTTEN = "[FORGOTTEN]"
FEWEST_LETTERS = 4  # of a text that is sought thoroughly

_HEAD = 24  # letters by which a quotation that was cut short is known
_FEWEST_WITHIN_A_WORD = 8
_LETTERS = re.compile(r"\\[nrt]|([^\W_]+)")  # an escaped line break is spacing too
_NOT_LETTERS = bytes(code for code in range(128) if not chr(code).isalnum())
_CUT = re.compile(r"[\W_]{0,8}…")
_STORING = r"\b(?:remember|lesson|decide|revise \w+)(?: that)?\W{1,4}(%s)(?=[\"']|\W{0,4}$| --)"
_UNACCENTED = {
    code: unicodedata.normalize("NFD", chr(code))[0] for code in (*range(0xC0, 0x250), *range(0x1E00, 0x1F00))
}
_PLAIN = re.compile("[A-Za-z0-9]{4,}")
_FIELD_NAME = re.compile("[a-z_]{1,24}")
_UNSPACED = "\u2e80"  # from here on, one character is about a word
_ID = re.compile("[0-9a-f]{16}")
_WEIGHTS = (40503, 30011, 51217, 9973, 61001, 21169, 47111, 1)  # one for each letter of an anchor's window
_ANCHORS = 1 << 16


def is_distinctive(text: str) -> bool:
    """Whether finding it elsewhere is more than chance, as it is not for "yes" or "use uv"."""
    words = _words(text)
    letters = "".join(words)
    if len(letters) >= 8 and not letters.isalpha() and not letters.isdigit():
        return True
    weight = len(letters) + 2 * sum(letter >= _UNSPACED for letter in letters[:16])
    needed = {1: 16, 2: 12}.get(len(words), 10)
    return weight >= needed


def letters_in(text: str) -> str:
    if text.isascii() and "\\" not in text:  # the same, many times as fast
        return text.encode().translate(None, _NOT_LETTERS).decode().lower()
    return _folded("".join(_words(text)))


class Fingerprint(NamedTuple):
    """Hashes of a text's letters."""

    length: int
    anchor: int  # a 16-bit hash of its first few letters, which is quick to compute at every position of a text
    salt: str
    head: str  # a salted hash of its first `_HEAD` letters
    whole: str


class Traces:
    """Texts to find, given as they are or by their fingerprints.

    A text that is not distinctive is found only right after a word that stores it, as in `remember "yes"`. A short one
    is not found inside a longer word. `thorough` is for a secret, and lifts both limits.
    """

    def __init__(
        self, texts: Iterable[str] = (), fingerprints: Collection[Fingerprint] = (), *, thorough: bool = False
    ) -> None:
        self._sought: set[str] = set()
        self._finder = _FingerprintFinder(fingerprints) if fingerprints else None
        self._fewest_within_a_word = _FEWEST_WITHIN_A_WORD if thorough else _HEAD
        # Words for a quick first test: a text that holds a trace holds one of them. Fingerprints give no such word.
        self.hints: set[str] = {""} if fingerprints else set()
        short = []
        for text in set(texts):
            if is_distinctive(text) or (thorough and len(letters_in(text)) >= FEWEST_LETTERS):
                self._seek(text)
            elif text.strip():
                short.append(re.escape(text.strip()))
                self.hints.update(("remember", "lesson", "decide", "revise"))
        self._short = re.compile(_STORING % "|".join(short), re.IGNORECASE) if short else None
        self._folded_hints = [_folded(hint) for hint in self.hints]

    def _seek(self, text: str) -> None:
        forms = [text] if text.isascii() else [text, json.dumps(text)]  # it may have been stored with escapes
        self._sought.update(map(letters_in, forms))
        self.hints.update(map(_hint, forms))

    def fingerprints(self) -> list[Fingerprint]:
        """Of the texts that were given, except those that are found only after a word that stores them."""
        return [_fingerprint(letters) for letters in self._sought]

    def spans(self, text: str) -> list[tuple[int, int]]:
        """Where the traces are, in order and without overlap."""
        folded = _folded(text)
        if not any(hint in folded for hint in self._folded_hints):
            return []
        found = [match.span(1) for match in self._short.finditer(text)] if self._short else []
        spans: list[tuple[int, int]] = []
        for start, end in sorted([*found, *self._quotations(text)]):
            if spans and start <= spans[-1][1]:
                start, end = spans[-1][0], max(end, spans.pop()[1])
            spans.append((start, end))
        return spans

    def erased(self, text: str) -> str:
        pieces, position = [], 0
        for start, end in self.spans(text):
            pieces += [text[position:start], FORGOTTEN]
            position = end
        return "".join([*pieces, text[position:]])

    def erased_within(self, value: Any) -> Any:
        """The same for every text in a JSON value."""
        if isinstance(value, str):
            return self.erased(value)
        if isinstance(value, list | tuple):
            return [self.erased_within(each) for each in value]
        if isinstance(value, dict):
            return {self._key(name): self.erased_within(each) for name, each in value.items()}
        return value

    def erased_value(self, value: Any) -> Any:
        """The same for the value of a database's column. JSON stays JSON, and an id stays as it is."""
        if not isinstance(value, str) or _ID.fullmatch(value):
            return value
        if value.startswith(("{", "[", '"')):
            with suppress(ValueError, RecursionError):
                document = json.loads(value)
                erased = self.erased_within(document)
                return value if erased == document else json.dumps(erased, ensure_ascii=value.isascii())
        return self.erased(value)

    def _key(self, name: str) -> str:
        return name if _FIELD_NAME.fullmatch(name) else self.erased(name)

    def _quotations(self, text: str) -> Iterator[tuple[int, int]]:
        letters = letters_in(text)
        present = {sought for sought in self._sought if sought[:_HEAD] in letters} | self._recognised(text, letters)
        if present:
            searched = _SearchedText(text, letters)
            for sought in present:
                yield from searched.quotations_of(sought, inside_words=len(sought) >= self._fewest_within_a_word)

    def _recognised(self, text: str, letters: str) -> set[str]:
        """The letters of what the fingerprints find in it, whole or cut short."""
        if not self._finder:
            return set()
        before_cuts = map(letters_in, text.split("…")[:-1])
        return self._finder.whole_in(letters).union(*map(self._finder.cut_at_end_of, before_cuts))


class _SearchedText:
    """A text with its letters, and the way back from a letter's position to its place in the text."""

    def __init__(self, text: str, letters: str) -> None:
        self._text = text
        self._letters = letters
        self._words = [match.span(1) for match in _LETTERS.finditer(text) if match[1]]
        self._letters_before = [0, *accumulate(end - start for start, end in self._words)]  # each word
        self._word_edges = set(self._letters_before)

    def quotations_of(self, sought: str, *, inside_words: bool) -> Iterator[tuple[int, int]]:
        """The spans that quote these letters, in full or cut short by an ellipsis."""
        letters, end = self._letters, 0
        while (start := letters.find(sought[:_HEAD], end)) >= 0:
            end = start + _common_length(sought, letters[start : start + len(sought)])
            is_whole = end - start == len(sought)
            if not is_whole and _CUT.match(self._text, self._offset(end - 1) + 1):
                tail = letters.find(sought[-_HEAD:], end, start + len(sought))  # only its middle may be left out
                if tail >= 0:
                    end = tail + _HEAD
                yield self._offset(start), self._offset(end - 1) + 1
            elif is_whole and (inside_words or (self._is_word_edge(start) and self._is_word_edge(end))):
                yield self._offset(start), self._offset(end - 1) + 1
            else:
                end = start + 1

    def _offset(self, letter: int) -> int:
        word = bisect_right(self._letters_before, letter) - 1
        return self._words[word][0] + letter - self._letters_before[word]

    def _is_word_edge(self, letter: int) -> bool:
        return letter in self._word_edges or max(self._letters[letter - 1 : letter + 1]) >= _UNSPACED


def _common_length(sought: str, letters: str) -> int:
    """How many of `letters`, which are no more than `sought`, match it from the start."""
    return next((number for number, letter in enumerate(letters) if letter != sought[number]), len(letters))


def _words(text: str) -> list[str]:
    return [word for word in _LETTERS.findall(text) if word]


def _folded(text: str) -> str:
    """In lower case and without accents, and as long as it was."""
    return text.lower() if text.isascii() else text.translate(_UNACCENTED).lower().replace("ς", "σ")


def _hint(text: str) -> str:
    head = " ".join(_words(unicodedata.normalize("NFC", text)))[:_HEAD]
    word: str = max(_PLAIN.findall(head) or head.split(), key=len)
    return word if word.isascii() else word[1:]  # a sentence's first letter changes case


def _fingerprint(letters: str) -> Fingerprint:
    salt = os.urandom(8).hex()
    anchor = sum(ord(letter) * weight for letter, weight in zip(letters, _WEIGHTS, strict=False)) % _ANCHORS
    return Fingerprint(len(letters), anchor, salt, _hash(salt, letters[:_HEAD]), _hash(salt, letters))


class _FingerprintFinder:
    """Computes the anchor at every position in one pass, and compares the real hashes only where one matches."""

    def __init__(self, fingerprints: Iterable[Fingerprint]) -> None:
        import numpy

        self._by_anchor: dict[tuple[int, int], list[Fingerprint]] = defaultdict(list)
        self._is_anchor: dict[int, NDArray[numpy.bool_]] = defaultdict(lambda: numpy.zeros(_ANCHORS, bool))
        for fingerprint in fingerprints:
            width = min(fingerprint.length, len(_WEIGHTS))
            self._by_anchor[width, fingerprint.anchor].append(fingerprint)
            self._is_anchor[width][fingerprint.anchor] = True

    def whole_in(self, letters: str) -> set[str]:
        """The letters of each text that is quoted in full."""
        quoted = (
            (letters[start : start + fingerprint.length], fingerprint) for start, fingerprint in self._heads(letters)
        )
        return {found for found, fingerprint in quoted if _hash(fingerprint.salt, found) == fingerprint.whole}

    def cut_at_end_of(self, letters: str) -> set[str]:
        """The letters of each text that begins here and would run past the end. Only its head can be checked."""
        return {
            letters[start:] for start, fingerprint in self._heads(letters) if start + fingerprint.length > len(letters)
        }

    def _heads(self, letters: str) -> Iterator[tuple[int, Fingerprint]]:
        for width, is_anchor in self._is_anchor.items():
            if len(letters) < width:
                continue
            anchors = _anchors(letters, width)
            for start in is_anchor[anchors].nonzero()[0].tolist():
                for fingerprint in self._by_anchor[width, int(anchors[start])]:
                    if (
                        _hash(fingerprint.salt, letters[start : start + min(fingerprint.length, _HEAD)])
                        == fingerprint.head
                    ):
                        yield start, fingerprint


def _anchors(letters: str, width: int) -> "NDArray[numpy.int64]":
    """What the anchor would be at each position."""
    import numpy

    codes = numpy.frombuffer(letters.encode("utf-32-le"), "<u4").astype(numpy.int64)
    return numpy.correlate(codes, _WEIGHTS[:width]).astype(numpy.int64) % _ANCHORS


def _hash(salt: str, letters: str) -> str:
    return hashlib.blake2b(letters.encode(), digest_size=12, salt=salt.encode()).hexdigest()

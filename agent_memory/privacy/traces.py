"""Recognising a forgotten text where it is quoted, whatever was done to its case, accents, spacing and punctuation."""

import json
import re
import unicodedata
from bisect import bisect_right
from collections.abc import Collection, Iterable, Iterator
from itertools import accumulate
from typing import Any

from agent_memory.privacy.fingerprints import HEAD, Finder, Fingerprint, fingerprint

FORGOTTEN = "[FORGOTTEN]"
FEWEST_LETTERS = 4  # of a text that is sought thoroughly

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


def is_distinctive(text: str) -> bool:
    """Whether finding it elsewhere is more than chance, as it is not for "yes" or "use uv"."""
    words = _words(text)
    letters = "".join(words)
    if len(letters) >= 8 and not letters.isalpha() and not letters.isdigit():
        return True
    return len(letters) + 2 * sum(c >= _UNSPACED for c in letters[:16]) >= {1: 16, 2: 12}.get(len(words), 10)


def letters_in(text: str) -> str:
    if text.isascii() and "\\" not in text:  # the same, many times as fast
        return text.encode().translate(None, _NOT_LETTERS).decode().lower()
    return _folded("".join(_words(text)))


class Traces:
    """Texts to find, given as they are or by their fingerprints.

    One that is not distinctive is known only right after a word that stores it, as in `remember "yes"`, and a short one
    not inside a longer word. `thorough` is for a secret, which is sought by however few letters, and inside words too.
    """

    def __init__(
        self, texts: Iterable[str] = (), fingerprints: Collection[Fingerprint] = (), *, thorough: bool = False
    ) -> None:
        self._sought: set[str] = set()
        self._finder = Finder(fingerprints) if fingerprints else None
        self._fewest_within_a_word = _FEWEST_WITHIN_A_WORD if thorough else HEAD
        # Whatever holds a trace holds one of these, in some case of ASCII. A fingerprint gives no such hint.
        self.hints: set[str] = {""} if fingerprints else set()
        short = []
        for text in set(texts):
            if is_distinctive(text) or (thorough and len(letters_in(text)) >= FEWEST_LETTERS):
                for form in {text, json.dumps(text)} if not text.isascii() else {text}:
                    self._sought.add(letters_in(form))
                    self.hints.add(_hint(form))
            elif text.strip():
                short.append(re.escape(text.strip()))
                self.hints.update(("remember", "lesson", "decide", "revise"))
        self._short = re.compile(_STORING % "|".join(short), re.IGNORECASE) if short else None
        self._folded_hints = [_folded(hint) for hint in self.hints]

    def fingerprints(self) -> list[Fingerprint]:
        """Of the texts that were given, but for those that are known only after a word that stores them."""
        return [fingerprint(letters) for letters in self._sought]

    def spans(self, text: str) -> list[tuple[int, int]]:
        """Where the traces are, in order and apart."""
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

    def _key(self, name: str) -> str:
        return name if _FIELD_NAME.fullmatch(name) else self.erased(name)

    def _quotations(self, text: str) -> Iterator[tuple[int, int]]:
        letters = letters_in(text)
        present = {sought for sought in self._sought if sought[:HEAD] in letters} | self._recognised(text, letters)
        if not present:
            return
        words = [match.span(1) for match in _LETTERS.finditer(text) if match[1]]
        before = [0, *accumulate(end - start for start, end in words)]
        edges = set(before)

        def place(letter: int) -> int:
            word = bisect_right(before, letter) - 1
            return words[word][0] + letter - before[word]

        def is_edge(letter: int) -> bool:
            return letter in edges or max(letters[letter - 1 : letter + 1]) >= _UNSPACED

        for sought in present:
            may_be_inside, end = len(sought) >= self._fewest_within_a_word, 0
            while (start := letters.find(sought[:HEAD], end)) >= 0:
                pairs = enumerate(zip(sought, letters[start : start + len(sought)] + " ", strict=False))
                end = start + next((number for number, (one, other) in pairs if one != other), len(sought))
                if end - start < len(sought) and _CUT.match(text, place(end - 1) + 1):
                    tail = letters.find(sought[-HEAD:], end, start + len(sought))  # only its middle may be left out
                    end = end if tail < 0 else tail + HEAD
                    yield place(start), place(end - 1) + 1
                elif end - start == len(sought) and (may_be_inside or (is_edge(start) and is_edge(end))):
                    yield place(start), place(end - 1) + 1
                else:
                    end = start + 1

    def _recognised(self, text: str, letters: str) -> set[str]:
        """The letters of what the fingerprints find in it, whole or cut short."""
        if not self._finder:
            return set()
        before_cuts = map(letters_in, text.split("…")[:-1])
        return self._finder.whole_in(letters).union(*map(self._finder.cut_at_end_of, before_cuts))


def _words(text: str) -> list[str]:
    return [word for word in _LETTERS.findall(text) if word]


def _folded(text: str) -> str:
    """In lower case and without accents, and as long as it was."""
    return text.lower() if text.isascii() else text.translate(_UNACCENTED).lower().replace("ς", "σ")


def _hint(text: str) -> str:
    head = " ".join(_words(unicodedata.normalize("NFC", text)))[:HEAD]
    word: str = max(_PLAIN.findall(head) or head.split(), key=len)
    return word if word.isascii() else word[1:]  # a sentence's first letter changes case

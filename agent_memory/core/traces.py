"""Recognising a forgotten text where it is quoted, whatever was done to its case, accents, spacing and punctuation."""

import json
import re
import unicodedata
from bisect import bisect_right
from collections.abc import Iterable, Iterator
from itertools import accumulate
from typing import Any

FORGOTTEN = "[FORGOTTEN]"

_HEAD = 24  # letters by which a quotation that was cut short is known
_LETTERS = re.compile(r"\\[nrt]|([^\W_]+)")  # an escaped line break is spacing too
_CUT = re.compile(r"[\W_]{0,8}…")
_STORING = r"\b(?:remember|lesson|decide|revise \w+)(?: that)?\W{1,4}(%s)(?=[\"']|\W{0,4}$| --)"
_UNACCENTED = {
    code: unicodedata.normalize("NFD", chr(code))[0] for code in (*range(0xC0, 0x250), *range(0x1E00, 0x1F00))
}
_PLAIN = re.compile("[A-Za-z0-9]{4,}")
_UNSPACED = "\u2e80"  # from here on, one character is about a word

# Fields that say whose a row is or where something lies. Changing one would break it, and none holds prose.
_STRUCTURAL = frozenset(
    """agent alias audience author base category client conversation cron digest excused file git_dir head
    holder id key kind machine name outdated_by owner path pattern position project recipient request resource root
    sender session sha source stale_commit stamp status subagent timezone worktree""".split()  # noqa: SIM905
)


def is_structural(field: str) -> bool:
    return field in _STRUCTURAL


def is_distinctive(text: str) -> bool:
    """Whether finding it elsewhere is more than chance, as it is not for "yes" or "use uv"."""
    words = _words(text)
    letters = "".join(words)
    if len(letters) >= 8 and not letters.isalpha() and not letters.isdigit():
        return True
    return len(letters) + 2 * sum(c >= _UNSPACED for c in letters[:16]) >= {1: 16, 2: 12}.get(len(words), 10)


class Traces:
    """A text that is not distinctive is known only right after a word that stores it, as in `remember "yes"`."""

    def __init__(self, texts: Iterable[str]) -> None:
        self._sought: set[str] = set()
        self.hints: set[str] = set()  # whatever holds a trace holds one of these, in some case of ASCII
        short = []
        for text in set(texts):
            if is_distinctive(text):
                for form in {text, json.dumps(text)} if not text.isascii() else {text}:
                    self._sought.add(_folded("".join(_words(form))))
                    self.hints.add(_hint(form))
            elif text.strip():
                short.append(re.escape(text.strip()))
                self.hints.update(("remember", "lesson", "decide", "revise"))
        self._short = re.compile(_STORING % "|".join(short), re.IGNORECASE) if short else None
        self._folded_hints = [_folded(hint) for hint in self.hints]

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
        return name if name.isidentifier() else self.erased(name)

    def _quotations(self, text: str) -> Iterator[tuple[int, int]]:
        letters = _folded("".join(_words(text)))
        if not (present := [sought for sought in self._sought if sought[:_HEAD] in letters]):
            return
        words = [match.span(1) for match in _LETTERS.finditer(text) if match[1]]
        before = [0, *accumulate(end - start for start, end in words)]

        def place(letter: int) -> int:
            word = bisect_right(before, letter) - 1
            return words[word][0] + letter - before[word]

        for sought in present:
            end = 0
            while (start := letters.find(sought[:_HEAD], end)) >= 0:
                pairs = enumerate(zip(sought, letters[start : start + len(sought)] + " ", strict=False))
                end = start + next((number for number, (one, other) in pairs if one != other), len(sought))
                if end - start == len(sought):
                    yield place(start), place(end - 1) + 1
                elif _CUT.match(text, place(end - 1) + 1):
                    tail = letters.find(sought[-_HEAD:], end, start + len(sought))  # only its middle may be left out
                    end = end if tail < 0 else tail + _HEAD
                    yield place(start), place(end - 1) + 1
                else:
                    end = start + 1


def _words(text: str) -> list[str]:
    return [word for word in _LETTERS.findall(text) if word]


def _folded(text: str) -> str:
    """In lower case and without accents, and as long as it was."""
    return text.lower() if text.isascii() else text.translate(_UNACCENTED).lower().replace("ς", "σ")


def _hint(text: str) -> str:
    head = " ".join(_words(unicodedata.normalize("NFC", text)))[:_HEAD]
    word: str = max(_PLAIN.findall(head) or head.split(), key=len)
    return word if word.isascii() else word[1:]  # a sentence's first letter changes case

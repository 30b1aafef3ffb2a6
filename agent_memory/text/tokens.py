"""Counting tokens: by tiktoken where its vocabulary is on the disk, and otherwise by an estimate that errs high."""

import hashlib
import math
import os
import re
import tempfile
from bisect import bisect
from collections.abc import Callable
from pathlib import Path

# How tiktoken names cl100k_base in its cache, and the hash that it expects. If either were off, it would download.
_CACHED_NAME = "9b5ad71b2ce5302211f9c61530b329a4922fc6a4"
_SHA256 = "223921b76ee99bde995b7ff738513eef100fb51d18c93597a113bcffe865b2a7"

_PIECE = re.compile(r" ?([A-Z]?[a-z]+)| ?([A-Z]+)|([0-9]{1,3})| ?([^\0-\x7f])|\s+| ?.", re.DOTALL | re.ASCII)
_UNPRONOUNCEABLE = re.compile(r"[^aeiouy]{4}|q[^u]|[jvxz][^aeiouy]|^[^aeiouy]{3,}$", re.IGNORECASE)
_ENGLISH = re.compile(r"\b(?:the|and|with|that|this|from|not|when|never|you|it|its)\b", re.IGNORECASE)
_TOKENS_FOR_A_CHARACTER = {  # from each code point on
    0x80: 1.3,  # Latin and Greek
    0x400: 0.8,  # Cyrillic
    0x460: 3,  # Cyrillic's rarer letters, which split the words around them
    0x530: 2.3,  # Armenian
    0x590: 1.3,  # Hebrew and Arabic
    0x700: 2.3,  # Syriac, Thaana and others
    0x900: 1.5,  # Devanagari
    0x980: 2.3,  # the other scripts of Asia and Africa
    0x2000: 1,  # punctuation
    0x2070: 2.5,  # symbols
    0x3000: 1.5,  # Chinese, Japanese and Korean
    0xD800: 3,
}
_BLOCKS, _COSTS = zip(*_TOKENS_FOR_A_CHARACTER.items(), strict=True)


class TokenCounter:
    def __init__(self, cache_dir: Path | None) -> None:
        default = os.environ.get("DATA_GYM_CACHE_DIR") or os.path.join(tempfile.gettempdir(), "data-gym-cache")
        self._vocabulary = Path(cache_dir or default, _CACHED_NAME)
        self._exact: Callable[[str], int] | None = None

    def has_vocabulary(self) -> bool:
        try:
            return self._exact is not None or hashlib.sha256(self._vocabulary.read_bytes()).hexdigest() == _SHA256
        except OSError:
            return False

    def counter(self) -> Callable[[str], int]:
        """The best way to count. It may load the vocabulary, so call it in a thread."""
        if self._exact is None and self.has_vocabulary():
            import tiktoken

            os.environ["TIKTOKEN_CACHE_DIR"] = str(self._vocabulary.parent)  # tiktoken's only way to be told
            encoding = tiktoken.get_encoding("cl100k_base")
            self._exact = lambda text: len(encoding.encode_ordinary(text))
        return self._exact or estimate


def estimate(text: str) -> int:
    """Bytes over four gives less than half the true count for hashes and logs, so this splits as the tokenizer does."""
    total = sum(map(_tokens_in_line, text.splitlines(keepends=True)))
    return math.ceil(max(total, len(text.encode()) / 4))


def _tokens_in_line(line: str) -> float:
    is_english = _ENGLISH.search(line) is not None
    total = 0.0
    for word, capitals, _digits, foreign in _PIECE.findall(line):
        if word or capitals:
            total += max(1, len(word or capitals) / _letters_per_token(word or capitals, is_english))
        elif foreign:
            total += _COSTS[bisect(_BLOCKS, ord(foreign)) - 1]
        else:
            total += 1
    return total


def _letters_per_token(word: str, is_english: bool) -> float:
    if word.isupper() or _UNPRONOUNCEABLE.search(word):
        return 1.4
    if not is_english:  # the vocabulary has few whole words of other languages
        return 2.1
    return 3.4 if len(word) < 9 else 2.8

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
# Tokens for a character from each code point on: Latin and Greek, Cyrillic, Armenian, Hebrew and Arabic, Devanagari,
# the other scripts of Asia and Africa, punctuation, symbols, Chinese, Japanese and Korean, and all beyond.
_BLOCKS = (0x80, 0x400, 0x530, 0x590, 0x900, 0x980, 0x2000, 0x2070, 0x3000, 0xD800)
_COSTS = (1.3, 0.8, 2, 1.3, 1.5, 2.3, 1, 2.5, 1.5, 3)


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
    total = 0.0
    for word, capitals, _digits, foreign in _PIECE.findall(text):
        if capitals or (word and _UNPRONOUNCEABLE.search(word)):
            total += max(1, len(capitals or word) / 1.45)
        elif word:
            total += max(1, len(word) / (3.4 if len(word) < 9 else 2.8))
        else:
            total += _COSTS[bisect(_BLOCKS, ord(foreign)) - 1] if foreign else 1
    return math.ceil(max(total, len(text.encode()) / 4))

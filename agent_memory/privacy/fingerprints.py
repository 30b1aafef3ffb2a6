"""Finding a text inside longer ones when only hashes of it are kept.

It works on letters: a text in lower case, without accents, spacing or punctuation. Every window of a few letters is
hashed to 16 bits in one pass, and only where that equals a fingerprint's anchor are the real hashes compared.
"""

import hashlib
import os
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    import numpy
    from numpy.typing import NDArray

HEAD = 24  # letters by which a quotation that was cut short is known

_WEIGHTS = (40503, 30011, 51217, 9973, 61001, 21169, 47111, 1)  # one for each letter of a window
_ANCHORS = 1 << 16


class Fingerprint(NamedTuple):
    length: int
    anchor: int  # of its first window
    salt: str
    head: str  # a hash of its first letters
    whole: str


def fingerprint(letters: str) -> Fingerprint:
    salt = os.urandom(8).hex()
    anchor = sum(ord(letter) * weight for letter, weight in zip(letters, _WEIGHTS, strict=False)) % _ANCHORS
    return Fingerprint(len(letters), anchor, salt, _hash(salt, letters[:HEAD]), _hash(salt, letters))


class Finder:
    def __init__(self, fingerprints: Iterable[Fingerprint]) -> None:
        import numpy

        self._by_anchor: dict[tuple[int, int], list[Fingerprint]] = defaultdict(list)
        self._is_anchor: dict[int, NDArray[numpy.bool_]] = defaultdict(lambda: numpy.zeros(_ANCHORS, bool))
        for each in fingerprints:
            width = min(each.length, len(_WEIGHTS))
            self._by_anchor[width, each.anchor].append(each)
            self._is_anchor[width][each.anchor] = True

    def whole_in(self, letters: str) -> set[str]:
        """The letters of each text that is quoted in full."""
        quoted = ((letters[start : start + each.length], each) for start, each in self._heads(letters))
        return {found for found, each in quoted if _hash(each.salt, found) == each.whole}

    def cut_at_end_of(self, letters: str) -> set[str]:
        """The letters of each text that begins here and would run past the end. Only its head can be checked."""
        return {letters[start:] for start, each in self._heads(letters) if start + each.length > len(letters)}

    def _heads(self, letters: str) -> Iterator[tuple[int, Fingerprint]]:
        for width, is_anchor in self._is_anchor.items():
            if len(letters) < width:
                continue
            anchors = _anchors(letters, width)
            for start in is_anchor[anchors].nonzero()[0].tolist():
                for each in self._by_anchor[width, int(anchors[start])]:
                    if _hash(each.salt, letters[start : start + min(each.length, HEAD)]) == each.head:
                        yield start, each


def _anchors(letters: str, width: int) -> "NDArray[numpy.int64]":
    """What the anchor would be at each position."""
    import numpy

    codes = numpy.frombuffer(letters.encode("utf-32-le"), "<u4").astype(numpy.int64)
    return numpy.correlate(codes, _WEIGHTS[:width]).astype(numpy.int64) % _ANCHORS


def _hash(salt: str, letters: str) -> str:
    return hashlib.blake2b(letters.encode(), digest_size=12, salt=salt.encode()).hexdigest()

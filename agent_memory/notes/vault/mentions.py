"""Where a note's prose names another note."""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from agent_memory.notes.vault import links, prose
from agent_memory.notes.vault.note import Note, mask
from agent_memory.text.names import fold
from agent_memory.text.patterns import regex

_UNSPACED = "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff"  # Thai, kana and Han, where a word can start at any character
# A hyphen counts as a space, so that the file `release-train` is found in "the release train".
_TOKEN = regex(rf"(?:[^\W{_UNSPACED}]|[\u0300-\u036f])++|[^\s-]")
_ADDRESS = regex(r"(?<!\S)\S*?(?:://|\w/\w)\S*+|#(?<!\S#)\w[\w/-]*+")
_SHORTEST = 3  # bytes; a shorter name is met by chance


class Mention(NamedTuple):
    source: str  # slugs
    target: str
    name: str  # as the source has it
    line: int


class Names:
    def __init__(self, notes: Iterable[Note]) -> None:
        self._owners: dict[tuple[str, ...], set[str]] = {}
        self._lengths: dict[str, set[int]] = {}  # of the names that start with a word
        for note in notes:
            for name in note.names:
                words = tuple(word for word, _ in _words(name))
                if len("".join(words).encode()) >= _SHORTEST and any(map(str.isalpha, name)):
                    self._owners.setdefault(words, set()).add(note.slug)
                    self._lengths.setdefault(words[0], set()).add(len(words))

    def mentioned(self, source: str, text: str) -> Iterator[Mention]:
        """The first mention of each other note. The longest name wins, and one that two notes share means neither."""
        masked = mask(text)
        for pattern in (links.LINK, _ADDRESS):
            masked = pattern.sub(lambda match: prose.CODE * len(match[0]), masked)
        seen = {source}
        for paragraph in re.finditer(r"(?:.++\n?)++", masked):
            for slug, start, end in self._matches(paragraph[0]):
                if slug not in seen:
                    seen.add(slug)
                    start, end = paragraph.start() + start, paragraph.start() + end
                    yield Mention(source, slug, " ".join(text[start:end].split()), 1 + text.count("\n", 0, start))

    def _matches(self, paragraph: str) -> Iterator[tuple[str, int, int]]:
        found = list(_words(paragraph))
        words = [word for word, _ in found]
        taken = 0
        for at, word in enumerate(words):
            if at < taken or word not in self._lengths:
                continue
            for length in sorted(self._lengths[word], reverse=True):
                if at + length <= len(words) and (owners := self._owners.get(tuple(words[at : at + length]))):
                    taken = at + length
                    if len(owners) == 1:
                        yield min(owners), found[at][1][0], found[taken - 1][1][1]
                    break


def _words(text: str) -> Iterator[tuple[str, tuple[int, int]]]:
    return ((fold(token[0]), token.span()) for token in _TOKEN.finditer(text))

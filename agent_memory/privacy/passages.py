"""The lines and sentences of a forgotten text, and recognising them among others by their digests alone."""

import re
import unicodedata
from collections.abc import Container, Iterator
from itertools import accumulate

from agent_memory.privacy.traces import is_distinctive
from agent_memory.text.patterns import regex
from cortexdb.model import digest

SHORTEST_SENTENCE = 24  # characters; "run the tests" is anyone's

_SHORTEST_LINE = 16
_LONGEST_RUN = 8  # clauses, for a sentence that was wrapped anew
_MOST_WORDS = 40  # in a passage that is looked for inside a sentence
_MARKER = regex(r"\s*(?:[-*+>#]+\s+|\d{1,3}[.)]\s+)*(?:\[[ xX]\]\s+)?")
_FENCED = regex(r"^[ \t]*```.*?(?:^[ \t]*```|\Z)", re.MULTILINE | re.DOTALL)
_SENTENCE_END = regex(r"(?<=[.!?])\s+|(?<=[。！？])|\n(?=[ \t]*+(?:\n|[-*+#]|\d{1,3}[.)] ))")
_CLAUSE_END = regex(r"""[.!?:;][*_"')]{0,3}[ \t]+|[。！？|\n]| [>—–-] |\[[xX]\] |\Z""")
_NOT_A_LETTER = regex(r"[\W_]+")


def telling(text: str) -> Iterator[str]:
    """Those that would give some of it away. A line of code is as likely to be another program's."""
    prose = _FENCED.sub("", text)
    for line in map(_unmarked, prose.split("\n")):
        is_plain = line.isascii() and not any(map(str.isdigit, line))
        if (len(line) >= _SHORTEST_LINE or not is_plain) and is_distinctive(line):
            yield line
    for sentence in map(_unmarked, _SENTENCE_END.split(prose)):
        if len(sentence.encode(errors="replace")) >= SHORTEST_SENTENCE and is_distinctive(sentence):
            yield sentence


def mark(passage: str) -> str:
    """The same whatever its case, accents, spacing and punctuation."""
    return _mark(letters_of(_unmarked(passage)) or passage)


def inside_sentences(text: str, marks: Container[str]) -> Iterator[str]:
    """The marked passages that are some of a sentence's words, as in "Note that PASSAGE, please"."""
    for sentence in _SENTENCE_END.split(text):
        words = sentence.split()
        letters = [letters_of(word) for word in words]
        for first in range(len(words)):
            for last, run in enumerate(accumulate(letters[first : first + _MOST_WORDS]), first):
                if letters[first] and letters[last] and _mark(run) in marks:
                    yield " ".join(words[first : last + 1])


def without(text: str, marks: Container[str]) -> tuple[str, list[int]]:
    """What is left of a text without the marked passages, and how many lines come before each of those."""
    if mark(text) in marks:
        return "", [0]
    ends = [match.end() for match in _CLAUSE_END.finditer(text)]
    clauses = [text[start:end] for start, end in zip([0, *ends], ends, strict=False)]
    letters = [letters_of(clause) for clause in clauses]
    gone: set[int] = set()
    for first in (number for number, each in enumerate(letters) if each):
        for end in range(first + 1, min(first + _LONGEST_RUN, len(clauses)) + 1):
            is_marked = letters[end - 1] and _mark("".join(letters[first:end])) in marks
            if is_marked and is_distinctive("".join(clauses[first:end])):
                gone.update(range(first, end))
    if not gone:
        return text, []
    left = "".join("\n" * clause.count("\n") if n in gone else clause for n, clause in enumerate(clauses))
    pairs = list(zip(text.split("\n"), left.split("\n"), strict=True))
    kept = (old if new == old else new.rstrip() for old, new in pairs if new == old or letters_of(_unmarked(new)))
    return "\n".join(kept).strip(), [number for number, (old, new) in enumerate(pairs) if new != old]


def _unmarked(line: str) -> str:
    return _MARKER.sub("", line, count=1).strip()


def letters_of(text: str) -> str:
    return _NOT_A_LETTER.sub("", unicodedata.normalize("NFKD", text).casefold())


def _mark(letters: str) -> str:
    return digest(f"passage {letters!a}")

"""The fragments of a forgotten memory: which parts of it are erased, and how they are later known by digest alone.

A memory is seldom quoted whole, so its distinctive lines and sentences are erased too. Each also leaves a tombstone
with its digest, its `mark`, so that an import or a restore does not bring it back.
"""

import unicodedata
from collections.abc import Container, Iterator, Sequence
from itertools import accumulate, pairwise

from agent_memory.privacy.traces import is_distinctive
from agent_memory.text import markdown
from agent_memory.text.patterns import regex
from cortexdb.model import FILE_COPIES, PASSAGE, Memory, digest
from cortexdb.passages import body_of

_REQUESTS = ("Goal: ", "Then asked: ")  # the lines of an automatic summary that quote the user
_MOST_FRAGMENTS = 200  # of one memory, since each is sought in every row
_SHORTEST_SENTENCE = 24  # characters; anyone might say "run the tests"
_SHORTEST_LINE = 16
_FEWEST_WORDS = 5  # in a script that has spaces
_LONGEST_RUN = 8  # clauses, for a sentence that was wrapped anew
_MOST_WORDS = 40  # in a fragment that is looked for inside a sentence
_BULLET = regex(r"\s*(?:[-*+>#]+\s+|\d{1,3}[.)]\s+)*(?:\[[ xX]\]\s+)?")
_SENTENCE_END = regex(r"(?<=[.!?])\s+|(?<=[。！？])|\n(?=[ \t]*+(?:\n|[-*+#]|\d{1,3}[.)] ))")
_CLAUSE_END = regex(r"""[.!?:;][*_"')]{0,3}[ \t]+|[。！？|\n]| [>—–-] |\[[xX]\] |\Z""")
_NOT_A_LETTER = regex(r"[\W_]+")


def is_automatic_summary(memory: Memory) -> bool:
    return memory.category == "session" and not memory.source.startswith("agent:")


def texts_to_erase(forgotten: Sequence[Memory]) -> list[str]:
    """All that would give these memories away."""
    texts: list[str] = []
    for memory in forgotten:
        texts += [*_whole_texts(memory), *sorted(_fragments_of(memory), key=len)[-_MOST_FRAGMENTS:]]
    return texts


def _whole_texts(memory: Memory) -> Iterator[str]:
    """Its text, and the parts that it was put together from."""
    yield memory.text
    details = memory.details
    parts = [details.get("rationale", ""), *details.get("next_steps", ()), *details.get("open_questions", ())]
    if is_automatic_summary(memory):
        parts = _requests(memory)
    elif memory.category == "session":
        yield details.get("summary", "")
    elif memory.category == "decision":
        yield memory.text.removesuffix(f"\nWhy: {details.get('rationale')}")
    elif memory.category == PASSAGE:
        parts = [body_of(memory.text)]
    elif memory.category == "commit":
        parts = [memory.text.rpartition("\n\n")[0]]
    elif memory.category in FILE_COPIES and is_distinctive(body := memory.text.partition("\n")[2]):
        yield body
    yield from (part for part in parts if len(part) >= _SHORTEST_SENTENCE and is_distinctive(part))


def _fragments_of(memory: Memory) -> set[str]:
    """Its lines and sentences, without the labels, headings and lists of files that Atlas put around them."""
    details, text = memory.details, memory.text
    if memory.category == PASSAGE:
        return set(filter(_is_statement, telling(body_of(text))))
    if is_automatic_summary(memory) and not details.get("imported"):
        text = "\n".join(_requests(memory))
    elif memory.category == "session":
        text = details.get("summary", "")
    elif memory.category == "decision":
        text = text.replace("\nWhy: ", "\n\n")
    elif memory.category == "commit":
        text = text.partition("\n")[0]  # its trailers are every commit's
    elif memory.category == "fix":  # its commands and errors are in the journal in their own right
        text = ""
    elif memory.category in FILE_COPIES and ("#" in memory.source or memory.category == "directive"):
        text = text.partition("\n")[2]
    return set(telling(text))


def _is_statement(line: str) -> bool:
    """A passage's headings, labels and paths are in many other messages, and give nothing away."""
    is_long = len(line.split()) >= _FEWEST_WORDS or len(line.encode(errors="replace")) > 2 * len(line)
    return is_long and not line.rstrip("*").endswith((":", "："))


def _requests(summary: Memory) -> list[str]:
    return [line.partition(": ")[2] for line in summary.text.split("\n") if line.startswith(_REQUESTS)]


def marks_of(memory: Memory) -> set[str]:
    """The marks by which an import knows it, even under another heading or among other words."""
    texts = [*_whole_texts(memory), *_fragments_of(memory)]
    if memory.details.get("imported"):
        texts.append(memory.text.partition("\n")[2])
    return {mark(text) for text in texts if text}


def telling(text: str) -> Iterator[str]:
    """The lines and sentences that would give some of it away. Code is left out: other programs have the same lines."""
    prose = _without_code(text)
    for line in map(_without_bullet, prose.split("\n")):
        is_plain = line.isascii() and not any(map(str.isdigit, line))
        if (len(line) >= _SHORTEST_LINE or not is_plain) and is_distinctive(line):
            yield line
    for sentence in map(_without_bullet, _SENTENCE_END.split(prose)):
        if len(sentence.encode(errors="replace")) >= _SHORTEST_SENTENCE and is_distinctive(sentence):
            yield sentence


def _without_code(text: str) -> str:
    """What lies between lines of tildes stays: plain text underlines its headings with those."""
    pieces, done = [], 0
    for start, end in markdown.fenced_blocks(text):
        if text[start:end].rstrip().endswith("```"):
            pieces.append(text[done:start])
            done = end
    return "".join([*pieces, text[done:]])


def mark(fragment: str) -> str:
    """Its digest, which is the same whatever its case, accents, spacing and punctuation."""
    return _mark(letters_of(_without_bullet(fragment)) or fragment)


def inside_sentences(text: str, marks: Container[str]) -> Iterator[str]:
    """The marked fragments that are some of a sentence's words, as in "Note that PASSAGE, please"."""
    for sentence in _SENTENCE_END.split(text):
        words = sentence.split()
        letters = [letters_of(word) for word in words]
        for first in range(len(words)):
            for last, run in enumerate(accumulate(letters[first : first + _MOST_WORDS]), first):
                if letters[first] and letters[last] and _mark(run) in marks:
                    yield " ".join(words[first : last + 1])


def without(text: str, marks: Container[str]) -> tuple[str, list[int]]:
    """What is left of a text without the marked fragments, and the lines that held them, counted from 0."""
    if mark(text) in marks:
        return "", [0]
    ends = [match.end() for match in _CLAUSE_END.finditer(text)]
    clauses = [text[start:end] for start, end in pairwise([0, *ends])]
    if not (marked := _marked_clauses(clauses, marks)):
        return text, []
    for number in marked:
        clauses[number] = "\n" * clauses[number].count("\n")  # so that the lines stay aligned with the original's
    kept, changed = [], []
    for number, (old, new) in enumerate(zip(text.split("\n"), "".join(clauses).split("\n"), strict=True)):
        if new == old:
            kept.append(old)
            continue
        changed.append(number)
        if letters_of(_without_bullet(new)):
            kept.append(new.rstrip())
    return "\n".join(kept).strip(), changed


def _marked_clauses(clauses: Sequence[str], marks: Container[str]) -> set[int]:
    """The positions of those that make up a marked fragment, alone or with their neighbours."""
    letters = [letters_of(clause) for clause in clauses]
    marked: set[int] = set()
    for first in range(len(clauses)):
        if not letters[first]:
            continue
        for end in range(first + 1, min(first + _LONGEST_RUN, len(clauses)) + 1):
            is_marked = letters[end - 1] and _mark("".join(letters[first:end])) in marks
            if is_marked and is_distinctive("".join(clauses[first:end])):
                marked.update(range(first, end))
    return marked


def _without_bullet(line: str) -> str:
    return _BULLET.sub("", line, count=1).strip()


def letters_of(text: str) -> str:
    return _NOT_A_LETTER.sub("", unicodedata.normalize("NFKD", text).casefold())


def _mark(letters: str) -> str:
    return digest(f"passage {letters!a}")

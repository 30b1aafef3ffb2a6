"""Which entries of a journal are worth keeping, and the passages that each becomes."""

import os
from collections.abc import Callable, Sequence
from typing import NamedTuple

from agent_memory.conversations.entries import Entry
from agent_memory.conversations.passages.cutting import Piece, cut
from agent_memory.lessons.orders.corrections import looks_lasting
from agent_memory.text.markdown import one_line
from agent_memory.text.patterns import regex
from cortexdb.fulltext import query_phrases
from cortexdb.passages import LEAD

# The kinds of entry that are kept, and the origin that their passages name.
ORIGINS = {
    "closing": "closing",
    "accepted_plan": "plan",
    "compaction": "compaction",
    "prompt": "prompt",
    "correction": "correction",
}
LOOK_BACK = 200  # earlier entries, other than commands, that are enough to explain one

_FEWEST_WORDS = 3  # that are not stop words; "commit this" and "Done." are not worth keeping
_COMPOUND = 14  # letters of a word that counts as two, as "Rechnungsexport" does
_LONGEST_TOPIC = 100
_LONGEST_TITLES = 100
_MOST_FILES = 8
_MOST_OF_PROMPT = 4  # passages; a longer prompt is mostly pasted, and its user's words are at its ends
_PATH = regex(r"(?a)[\w@./-]++")


class Draft(NamedTuple):
    text: str
    files: Sequence[str]


def drafts_of(entry: Entry, earlier: Sequence[Entry], is_file: Callable[[str], bool]) -> list[Draft]:
    """`earlier` are its conversation's entries up to it, oldest first. `is_file` takes a path in the project."""
    if entry.kind not in ORIGINS or entry.elsewhere or entry.confidential or not has_substance(entry):
        return []
    pieces = cut(entry.text)
    if entry.kind == "prompt" and len(pieces) > _MOST_OF_PROMPT:
        pieces = [*pieces[: _MOST_OF_PROMPT - 1], pieces[-1]]
    topic = _topic(entry, earlier)
    edited = [e.text for e in reversed(earlier) if e.kind == "edit" and not e.elsewhere]
    return [
        Draft(_led(piece, topic), _files_named(piece.text, edited, is_file) or _files_at_hand(entry, earlier, is_file))
        for piece in pieces
    ]


def has_substance(entry: Entry) -> bool:
    """A correction may be as short as "use pnpm", since the call that it rejects says the rest."""
    phrases = query_phrases(entry.text[:2000], or_stop_words=False)
    words = sum(2 if len(phrase.strip('"')) >= _COMPOUND else 1 for phrase in phrases)
    return words >= (1 if entry.kind == "correction" else _FEWEST_WORDS) or (
        entry.kind == "prompt" and looks_lasting(entry.text)
    )


def _topic(entry: Entry, earlier: Sequence[Entry]) -> str:
    """What it is about: the call that it rejects, its own first words, or the latest request that had a subject.

    A summary covers many requests, and the first is the likeliest to name the work.
    """
    if entry.kind == "correction":
        about = f"the rejected call {entry.output}"
    elif entry.kind in ("prompt", "accepted_plan"):
        about = entry.text
    else:
        in_order = earlier if entry.kind == "compaction" else reversed(earlier)
        requests = (e for e in in_order if e.kind in ("prompt", "accepted_plan") and not e.elsewhere)
        about = next((request.text for request in requests if has_substance(request)), "")
    if about.startswith("#"):
        about = about.partition("\n")[0].lstrip("# ")
    return one_line(about, _LONGEST_TOPIC)


def _led(piece: Piece, topic: str) -> str:
    titles = one_line(" > ".join(title for title in piece.titles if title not in topic), _LONGEST_TITLES)
    is_own_topic = topic.removesuffix("…") in one_line(piece.text, 2 * _LONGEST_TOPIC)
    lead = " > ".join(filter(None, ["" if is_own_topic else topic, titles]))
    return f"{LEAD}{lead}\n{piece.text}" if lead or piece.text.startswith(LEAD) else piece.text


def _files_named(text: str, edited: Sequence[str], is_file: Callable[[str], bool]) -> list[str]:
    """A file that the conversation has edited may be named by the end of its path."""
    found = []
    words = dict.fromkeys(word.lstrip("@").rstrip(".").removeprefix("./") for word in _PATH.findall(text))
    for word in (word for word in words if "." in word or "/" in word):
        known = (path for path in edited if f"/{path}".endswith(f"/{word}") or word.endswith(f"/{path}"))
        if path := next(known, None) or (is_file(word) and os.path.normpath(word)):
            found.append(path)
    return list(dict.fromkeys(found))[:_MOST_FILES]


def _files_at_hand(entry: Entry, earlier: Sequence[Entry], is_file: Callable[[str], bool]) -> list[str]:
    """For a passage that names none: those that its turn edited, or that the rejected call was about."""
    if entry.kind == "correction":
        return _files_named(entry.output, (), is_file)
    edited = []
    for other in reversed(earlier) if entry.kind == "closing" else ():
        if other.kind in ("prompt", "closing"):
            break
        if other.kind == "edit" and not other.elsewhere:
            edited.append(other.text)
    return [path for path in dict.fromkeys(edited) if not os.path.isabs(path)][:_MOST_FILES]

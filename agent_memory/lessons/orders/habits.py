"""What a user asks for again and again.

A request is known by two telling words that stand together in a short clause: "open a draft PR" and "push, then draft
PR please" share `draft pr`. A project's subjects recur too, but seldom as nearly all of a clause. Tasks recur
as well ("fix the failing tests"), so only a routine step or a manner of working counts.
"""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from agent_memory.lessons.orders import cues
from agent_memory.lessons.orders.pastes import own_sentences
from agent_memory.lessons.orders.sentences import asks, normalised, telling_words, without_opener
from agent_memory.text import segments
from agent_memory.text.patterns import regex

CONVERSATIONS_TO_A_HABIT = 4
LONGEST_PROMPT = 600  # a longer one sets out a task, or holds a paste

_MOST_TELLING_WORDS = 4  # in a clause
_LONGEST_SENTENCE = 20  # words
_CLAUSE_END = regex(r"[,;:()、，&+]|\b(?:and|then|so|but|or|und|dann|y|luego|et|puis|и)\b|然[后後]|[并並]且?|して")
_STATEMENT = regex(
    r"\b(?:is|are|was|were|has|had|does|did|\w+'s(?<!let's)|(?:is|was|does|did)n't|if|when|i(?! want| need|'d))\b"
)
_POLITE_QUESTION = regex(r"(?:(?:can|could|would|will) (?:you|we)|kannst du|¿?puedes|peux-tu)\b")


class Request(NamedTuple):
    key: str  # its two words
    sentence: str  # as the user wrote it


class Habit(NamedTuple):
    key: str
    sentence: str  # the most usual wording
    conversations: int
    keys: list[str]  # of all its wordings, any of which may have been proposed before


def requests(prompt: str) -> list[Request]:
    if len(prompt) > LONGEST_PROMPT or prompt.startswith(("/", 'Implement the plan "')):
        return []  # a slash command is a habit that the user has written down already
    found = []
    for sentence in map(without_opener, own_sentences(prompt)):
        words = normalised(sentence)
        only_wonders = asks(words) and not _POLITE_QUESTION.match(words)
        if only_wonders or segments.word_count(words) > _LONGEST_SENTENCE:
            continue
        for clause in _CLAUSE_END.split(words):
            found += [Request(key, sentence) for key in _keys(clause)]
    return found


def habit(asked: Sequence[Request], prompts: Iterable[tuple[str, str]]) -> Habit | None:
    """The most repeated of these requests, if it is a habit by now. Each prompt comes with its conversation's id."""
    wordings: dict[str, dict[str, str]] = {request.key: {} for request in asked}
    pairs = [key.split() for key in wordings]
    for conversation, prompt in prompts:
        folded = prompt.casefold()
        if not any(first in folded and second in folded for first, second in pairs):
            continue  # which spares reading most of them
        for key, sentence in requests(prompt):
            if key in wordings:
                wordings[key][conversation] = sentence
    key = max(wordings, key=lambda key: len(wordings[key]))
    sentences = list(wordings[key].values())
    if len(sentences) < CONVERSATIONS_TO_A_HABIT:
        return None
    clauses = (clause for sentence in sentences for clause in _CLAUSE_END.split(normalised(sentence)))
    related = {each for keys in map(_keys, clauses) if key in keys for each in keys}
    return Habit(key, _most_usual(sentences), len(sentences), sorted(related))


def is_in(key: str, text: str) -> bool:
    return set(key.split()) <= set(_singular_words(normalised(text)))


def _keys(clause: str) -> list[str]:
    words = _singular_words(clause)
    if len(words) > _MOST_TELLING_WORDS or _STATEMENT.search(clause):
        return []
    if cues.TROUBLE.search(clause) or not cues.ROUTINE.search(clause):
        return []
    # Two stretches of one Chinese word overlap, so it takes the next but one to make a second word.
    keys = []
    for index, first in enumerate(words):
        later = (word for word in words[index + 1 :] if word != first and (word.isascii() or word[:-1] != first[1:]))
        if second := next(later, None):
            keys.append(f"{first} {second}")
    return keys


def _singular_words(text: str) -> list[str]:
    return [word.removesuffix("s") if len(word) > 2 else word for word in telling_words(text)]


def _most_usual(sentences: list[str]) -> str:
    """The one whose words the others share most."""
    words = [set(segments.words(sentence)) for sentence in sentences]
    counts = Counter(word for each in words for word in each)
    scores = [sum(2 * counts[word] - len(sentences) + 0.5 for word in each) for each in words]
    return sentences[scores.index(max(scores))]

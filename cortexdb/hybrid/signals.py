"""The signals whose weighted sum ranks a memory. docs/reference.md explains them."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cortexdb.hybrid import cues
from cortexdb.hybrid.encoder import Floats
from cortexdb.hybrid.matching import Match
from cortexdb.hybrid.shortlist import Shortlist, share_of_best

WEIGHTS = {
    "keywords": 0.8,  # BM25
    "meaning": 0.9,  # the cosine of its vector and the query's
    "likeness": 0.3,  # each query word against its nearest in the memory
    "focus": 1.4,  # the other way round: how much of the memory is about the query
    "context": 2.7,  # likeness, where a word may also have been said around it
    "reply": 2.0,  # it answers someone's question that matches
    "session": 2.3,  # the best match of its conversation
    "person": 2.0,  # it is by whom the query names
    "date": 5.0,  # it is from when the query names
    "when": 1.5,  # the query asks when, and it says when
}

# The share of a neighbour's match that a memory is credited with, by distance. Earlier neighbours count for more.
_NEIGHBOUR_SHARES = {-2: 0.8, -1: 0.7, 1: 0.6, 2: 0.5}
_THREAD_SHARE = 0.5
_MONOLOGUE_SHARE = 0.6  # scales those: one author's notes depend on each other less than turns of a dialogue do
_QUESTION = re.compile(r"\?(?![\w/=])")  # not the question mark of a URL
_HEAD_LENGTH = 2000  # characters of a memory, for questions and times


@dataclass(frozen=True, slots=True)
class Evidence:
    signals: dict[str, Floats]  # each from 0 to 1, and most relative to the best in the list
    asked: NDArray[np.intp]  # for each memory, the index of the question that it replies to, or -1


def weigh(query: str, found: Shortlist, match: Match, texts: Sequence[str]) -> Evidence:
    heads = [text[:_HEAD_LENGTH] for text in texts]
    is_question = np.array([_QUESTION.search(text) is not None for text in heads])
    before = found.neighbours[-1]
    asked = np.where((values_at(is_question, before) > 0) & (found.voice[before] != found.voice), before, -1)
    keywords, meaning, likeness = share_of_best(found.bm25), _spread(match.gist), _spread(match.likeness)
    own = 0.2 * keywords + 0.2 * meaning + 0.6 * likeness
    asks_when, dates = cues.asks_when(query), cues.written_dates(query)
    dated = np.maximum(found.date, [any(date in text.lower() for date in dates) for text in heads])
    session = _best_of_thread(own, found)
    signals = {
        "keywords": keywords,
        "meaning": meaning,
        "likeness": likeness,
        "focus": _spread(match.focus),
        "context": _spread(_in_context(match.nearest, found) @ match.weights),
        "reply": values_at(own, asked),
        "session": session - session.min(),
        "person": found.person,
        "date": dated * (0.5 + 0.5 * own),
        "when": np.array([asks_when and cues.tells_when(text) for text in heads], np.float32),
    }
    return Evidence(signals, asked)


def values_at(values: NDArray[Any], places: NDArray[np.intp]) -> Floats:
    """The values at these indexes, and zero for the index -1."""
    result: Floats = np.concatenate([values, np.zeros_like(values[:1])]).astype(np.float32)[places]
    return result


def _in_context(matches: Floats, found: Shortlist) -> Floats:
    nearby = [values_at(matches, found.neighbours[distance]) * share for distance, share in _NEIGHBOUR_SHARES.items()]
    around = np.maximum.reduce([*nearby, _THREAD_SHARE * _best_of_thread(matches, found)])
    dialogue = _best_of_thread(found.voice, found) != -_best_of_thread(-found.voice, found)
    result: Floats = np.maximum(matches, around * np.where(dialogue, 1, _MONOLOGUE_SHARE)[:, None])
    return result


def _best_of_thread(values: NDArray[Any], found: Shortlist) -> Floats:
    order = np.argsort(found.thread, kind="stable")
    threads, starts = np.unique(found.thread[order], return_index=True)
    result: Floats = np.maximum.reduceat(values[order], starts)[np.searchsorted(threads, found.thread)]
    return result


def _spread(scores: Floats) -> Floats:
    """Rescale so that the hundredth best is 0 and the best 1. A short list starts from 0: a small lead stays small."""
    floor = np.partition(scores, -100)[-100] if len(scores) >= 100 else np.float32(0)
    return share_of_best(scores - floor if floor < 0.9 * scores.max() else scores)

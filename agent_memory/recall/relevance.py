"""Chooses the few memories that are relevant to a prompt, which is usually none."""

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from sqlite3 import Connection

from agent_memory.hub.caller import Caller
from cortexdb import search
from cortexdb.fulltext import query_phrases
from cortexdb.model import Memory

CONSIDERED = 6

_MOST_MEMORIES = 3
_MOST_WORDS = 24
_CATEGORIES = ("note", "lesson", "decision", "session", "section", "directive", "commit")
_CODE = re.compile(r"\b([A-Z]{1,10}-?)(\d{2,8})\b")  # of a ticket or an error

# Words of any request to a coding agent, which say nothing of its subject.
_FILLER = query_phrases(
    """add again ahead anything carry change check code continue current don't done file files fine fix get give go
    good great help hello hey hi keep know let like look make need new next nice now ok okay one please proceed project
    really right run see show something sounds start still sure take tell thank thanks thing think try update use
    using want way well work works write yes yep yeah edit py js ts cool perfect awesome
    lgtm looks sorry alright much very bug bugs broke broken error errors explain fail fails failed failing fixed fixes
    issue problem same wrong happened happens doing going mean means more less other another first second last both
    everything nothing stop wait undo redo revert finish rest back instead maybe actually"""
)


def subject_words(prompt: str) -> list[str]:
    """As FTS5 phrases. "Yes, please go ahead" has none."""
    return [word for word in query_phrases(prompt[:4000], or_stop_words=False) if word not in _FILLER][:_MOST_WORDS]


def among(caller: Caller, now: float) -> search.Filter:
    return search.Filter(
        now=now, projects=caller.visible, categories=_CATEGORIES, worktree=caller.root, include_muted=False
    )


def _bearing_on(prompt: str, hits: Sequence[search.Hit]) -> list[Memory]:
    """A memory with the prompt's ticket or error code is relevant. One with only other codes of that series is not."""
    asked = set(_CODE.findall(prompt))
    series = {letters for letters, _ in asked}
    found = []
    for hit in hits:
        codes = {code for code in _CODE.findall(hit.memory.text) if code[0] in series}
        is_close = hit.confident and hit.score >= 0.4 * hits[0].score
        if codes & asked or (is_close and not codes):
            found.append(hit.memory)
    return found


def _by_keywords(db: Connection, words: Sequence[str], among: search.Filter) -> Iterator[search.Hit]:
    """A hit is confident if it holds enough of the words: one of a short prompt's, up to three of a long one's."""
    for hit in search.recall_phrases(db, words, among, CONSIDERED):
        needed = _words_needed(len(words), hit.memory.category)
        yield replace(hit, confident=search.phrases_in(db, words, hit.memory.id) >= needed)


def _words_needed(count: int, category: str) -> int:
    if count > 10:
        return 3
    if count > 2 or category in ("commit", "session"):  # those are many, so one matches by chance more often
        return 2
    return 1


def chosen(db: Connection, prompt: str, among: search.Filter, hits: Sequence[search.Hit] | None) -> list[Memory]:
    """`hits` are a hybrid search's, if there was one."""
    return _bearing_on(prompt, list(_by_keywords(db, subject_words(prompt), among)) if hits is None else hits)


def unheard(found: Sequence[Memory], caller: Caller, said: Collection[str], loaded: Collection[str]) -> list[Memory]:
    """Without the ids in `said`, the texts in `loaded`, and the conversation's own summary."""
    new = (memory for memory in found if memory.id not in said and memory.text not in loaded)
    return [memory for memory in new if (memory.category, memory.key) != ("session", caller.session)][:_MOST_MEMORIES]

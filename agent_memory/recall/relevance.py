"""Chooses the memories that answer a prompt, which is usually none. docs/figures.md has what the thresholds give."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import chain, islice
from typing import NamedTuple

from agent_memory.hub.caller import Caller
from agent_memory.recall.store import is_saved_by_hand
from agent_memory.text.patterns import regex
from agent_memory.text.segments import word_count
from cortexdb import search
from cortexdb.fulltext import query_phrases
from cortexdb.model import PASSAGE, Memory
from cortexdb.passages import body_of, topic_of
from cortexdb.search import Hit, Novelty

CONSIDERED = 20  # hits; many may be the conversation's own
LONGEST_QUERY = 1000  # characters of a prompt

_CATEGORIES = ("note", "lesson", "decision", "session", "section", "directive", "commit", PASSAGE)
_SAVED = ("note", "lesson", "decision", "section")
_USERS = ("prompt", "correction")  # the origins of the passages that the user wrote
_CODE = regex(r"(?a)\b([A-Z]{1,10}-?)(\d{2,8})\b")  # of a ticket or an error


class _Bar(NamedTuple):
    closeness: float  # see `Hit.closeness`
    words: int  # in the prompt; a young store cannot yet tell a commonplace by its information
    information: float  # see `Novelty`; "commit and update the changelog" has about 1.2
    follow_up: float  # is added to the closeness, times the share of the prompt that its conversation has said before


# Whoever asks a question wants to be told something, and whoever asks for work mostly does not.
_FOR_A_QUESTION = _Bar(closeness=1.0, words=3, information=0.8, follow_up=0.5)
_FOR_A_REQUEST = _Bar(closeness=1.2, words=6, information=1.7, follow_up=0.8)
# What someone saved on purpose is short and seldom matches by chance.
_FOR_WHAT_WAS_SAVED = _Bar(closeness=0.7, words=3, information=0, follow_up=0.4)

_STEM = 5  # characters
_FEWEST_SHARED = 2  # stems
_CANDIDATES = 3  # of the best hits, one must pass its bar
_MOST_FOR_A_QUESTION = 4
_NEW_SUBJECT = 0.8  # of a prompt that is new to its conversation
_SUPPORTING = 0.7  # of its bar is enough for a hit that comes with one that passes

_LONGEST_RULE = 20  # words; a longer prompt that hints at a rule is mostly about something else
_LONGEST_QUESTION = 30  # words; a longer prompt describes a task, whatever it also asks
_ASKS = regex(r"(?im)[?？؟](?![a-z0-9/=])|(?:か|っけ|吗|嗎|까)[。.]?$|^(?:why|how|what|where|which|who)\b")
_ASKS_POLITELY = regex(
    r"(?i)(?<!\bhow )(?<!\bwhy )(?<!\bwhere )\b(?:can|could|would|will|shall) (?:you|we)\b(?! (?:tell|remind))"
    r"|(?<!教え)[てで](?:くれ|もらえ|いただけ)"
)
_INQUIRES = regex(  # a question in the form of a request
    r"(?i)\b(?:(?:find|figure|work) out|investigate|look into|(?:check|see|explain|tell me) (?:why|how|what|whether))\b"
    r"|調べて|調査して|教えて"
)

# Words of any request to a coding agent, which say nothing of its subject.
_FILLER = query_phrases(
    """add again ahead anything carry change check code continue current don't done file files fine fix get give go
    good great help hello hey hi keep know let like look make need new next nice now ok okay one please proceed project
    really right run see show something sounds start still sure take tell thank thanks thing think try update use
    using want way well work works write yes yep yeah edit py js ts cool perfect awesome
    lgtm looks sorry alright much very bug bugs broke broken error errors explain fail fails failed failing fixed fixes
    issue problem same wrong happened happens doing going mean means more less other another first second last both
    everything nothing stop wait undo redo revert finish rest back instead maybe actually whatever"""
)


def subject_words(prompt: str) -> list[str]:
    """As FTS5 phrases. "Yes, please go ahead" has none."""
    return [word for word in query_phrases(prompt[:4000], or_stop_words=False) if word not in _FILLER]


def stems(text: str) -> set[str]:
    """The beginnings of its words, so that "cached" meets "cache"."""
    return {phrase.strip('"*')[:_STEM] for phrase in query_phrases(text, or_stop_words=False)}


def among(caller: Caller, now: float) -> search.Filter:
    return search.Filter(
        now=now, projects=caller.visible, categories=_CATEGORIES, worktree=caller.root, include_muted=False
    )


def is_question(prompt: str) -> bool:
    """Whether it asks for knowledge. "Can you add a test?" asks for work."""
    return _is_within(prompt, _LONGEST_QUESTION) and bool(_ASKS.search(prompt)) and not _ASKS_POLITELY.search(prompt)


def chosen(prompt: str, novelty: Novelty, hits: Sequence[Hit], is_rule: Callable[[str], bool]) -> list[Memory]:
    """`hits` are in their order, and new to the conversation. `is_rule` tells the user's words that were meant to last.

    A question on a new subject gets a few memories, since the ranking often cannot tell which of them holds the
    answer. Any other prompt gets one, and whatever was saved for it.
    """
    asks, codes = is_question(prompt), set(_CODE.findall(prompt))
    hits = _with_replies_for_prompts(hits, is_rule) if asks else hits
    hits = [hit for hit in hits if not _has_other_codes(hit.memory, codes)]
    lessons = [hit.memory.text for hit in hits if hit.memory.category == "lesson"]
    answers = (hit for hit in hits if _may_answer(hit.memory, asks, is_rule) and not _is_learned(hit.memory, lessons))
    hits = list(islice(answers, _CANDIDATES))  # telling a rule takes time, so the rest wait until they are needed
    # A word of Japanese, or an identifier, is several phrases.
    words = word_count(prompt)
    information = novelty.information * min(1, words / max(len(query_phrases(prompt)), 1))

    def reaches(hit: Hit, share_of_bar: float = 1) -> bool:
        is_saved = _is_saved(hit.memory, is_rule)
        if is_saved and not codes.isdisjoint(_CODE.findall(hit.memory.text)):
            return True
        bar = _FOR_WHAT_WAS_SAVED if is_saved else _FOR_A_QUESTION if asks else _FOR_A_REQUEST
        if words < bar.words or information < bar.information:
            return False
        needed = bar.closeness + bar.follow_up * (1 - novelty.share)
        return hit.closeness >= share_of_bar * needed

    if not (passing := [hit for hit in hits if reaches(hit)]):
        return []
    if not asks or novelty.share < _NEW_SUBJECT:
        best = next((hit for hit in hits if _speaks_of(hit.memory, prompt)), None)
        if best and not asks and _is_routine(prompt, best.memory):
            best = None
        return [hit.memory for hit in passing if hit is best or _is_saved(hit.memory, is_rule)]
    if all(_is_saved(hit.memory, is_rule) for hit in passing):
        return [hit.memory for hit in passing]
    replies = (hit for hit in chain(hits, answers) if hit is hits[0] or hit.memory.details.get("origin") != "prompt")
    return [hit.memory for hit in islice(replies, _MOST_FOR_A_QUESTION) if reaches(hit, _SUPPORTING)]


def _with_replies_for_prompts(hits: Sequence[Hit], is_rule: Callable[[str], bool]) -> list[Hit]:
    """A short prompt gives its place and its closeness to its best reply, whose lead quotes it whole."""
    replies: dict[tuple[str | None, str], Hit] = {}
    for hit in hits:
        if hit.memory.details.get("origin") == "closing":
            replies.setdefault((hit.memory.session, topic_of(hit.memory.text)), hit)
    placed: dict[int, Hit] = {}
    for hit in hits:
        is_prompt = hit.memory.details.get("origin") == "prompt"
        reply = replies.get((hit.memory.session, " ".join(hit.memory.text.split()))) if is_prompt else None
        given = reply if reply and not is_rule(hit.memory.text) else hit
        so_far = placed.get(id(given), given)
        placed[id(given)] = replace(given, closeness=max(so_far.closeness, hit.closeness))
    return list(placed.values())


def _is_routine(request: str, reply: Memory) -> bool:
    """Work that is asked for again is to be done again, and how it went the last time says nothing of this time."""
    subject = stems(" ".join(subject_words(request)))
    is_repeated = reply.details.get("origin") == "closing" and subject <= stems(topic_of(reply.text))
    return is_repeated and not _INQUIRES.search(request)


def _is_saved(memory: Memory, is_rule: Callable[[str], bool]) -> bool:
    """Whether someone meant it to be remembered."""
    if memory.category == PASSAGE:
        is_prompt = memory.details.get("origin") == "prompt"
        return is_prompt and _is_within(memory.text, _LONGEST_RULE) and is_rule(memory.text)
    return memory.category in _SAVED or is_saved_by_hand(memory)


def _is_within(text: str, words: int) -> bool:
    """Most texts are far longer, which their spaces show at a fraction of the cost."""
    return len(text.split()) <= 2 * words and word_count(text) <= words


def _may_answer(memory: Memory, asks: bool, is_rule: Callable[[str], bool]) -> bool:
    """An earlier prompt may state a fact or a rule. If it merely asked the same, its reply is what helps."""
    if memory.category == "session":  # a summary that Atlas made only names what the passages say
        return is_saved_by_hand(memory)
    if memory.category == PASSAGE and memory.details.get("origin") == "prompt":
        return is_rule(memory.text) or (asks and not (_ASKS.search(memory.text) or _INQUIRES.search(memory.text)))
    return True


def _speaks_of(memory: Memory, prompt: str) -> bool:
    """A reply such as "Committed, and all tests pass" matches only by the request that leads it."""
    return len(stems(body_of(memory.text)) & stems(prompt)) >= _FEWEST_SHARED


def _is_learned(memory: Memory, lessons: Sequence[str]) -> bool:
    """Whether these are the user's words from which one of the lessons was taken."""
    return memory.details.get("origin") in _USERS and any(lesson in memory.text for lesson in lessons)


def _has_other_codes(memory: Memory, asked: set[tuple[str, str]]) -> bool:
    """A memory of E1043 alone says nothing of E1042, however alike the rest is."""
    series = {letters for letters, _ in asked}
    codes = {code for code in _CODE.findall(memory.text) if code[0] in series} if asked else set()
    return bool(codes) and not codes & asked

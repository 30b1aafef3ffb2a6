"""A deep digest's overview, which AGENT_LLM_COMMAND writes in the background. It is kept only in memory."""

import asyncio
import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import accumulate
from typing import NoReturn

from agent_memory.briefs.digest_layout import LIKE_AN_ID, Section, Text, escaped, joined
from agent_memory.hub.bus import Bus, Peer, Topic
from agent_memory.hub.llm import Llm, LlmFailed, prompt_for
from agent_memory.platform.concurrency import sleep_until_woken
from agent_memory.text.markdown import one_line
from agent_memory.text.patterns import regex

LONGEST = 6000  # bytes

_MOST_KEPT = 8
_WANTED, _WRITTEN = "overview wanted", "overview written"  # topics
_TASK = """\
Write an update for a colleague who has been away, from the records of a software project below. In at most five \
short paragraphs of plain prose, with no headings or lists, tell what was decided and why, who did what, what was \
learned and what is still open. Say only what the records say, and never give a replaced or stale one as current.
Each record ends in brackets that start with its id. End every sentence with the ids that it rests on, in round \
brackets and separated by commas. Use no other ids."""
# A hash that opens a bracket, or anywhere a word with the form of our ids. A number or a commit in passing is neither.
_CITED = regex(rf"[(\[]\W{{0,3}}(?!\d{{6,7}}\b)({LIKE_AN_ID})|\b([0-9a-f]{{8}}|[0-9a-f]{{16}})\b")
_BETWEEN_SENTENCES = regex(r"(?<=[.!?。])\s+(?![(\[])")
_LIST_MARK = regex(r"^[ \t]*(?:[-*+]|\d{1,3}[.)])[ \t]+", re.MULTILINE)
_NOT_PROSE = regex(r"^[ \t]*(?:#{1,6}[ \t].*|```.*|~~~.*|[-=*_]{3,}[ \t]*)$", re.MULTILINE)


@dataclass(slots=True)
class DigestOverview:
    ids: Collection[str]  # that the model may cite
    paragraphs: Sequence[Text] = ()
    failure: LlmFailed | None = None

    @property
    def is_finished(self) -> bool:
        return bool(self.paragraphs or self.failure)


class OverviewWriter:
    def __init__(self, llm: Llm, bus: Bus) -> None:
        self._llm = llm
        self._bus = bus
        self._by_prompt: dict[str, DigestOverview] = {}
        self.last_failure: LlmFailed | None = None

    async def overview_of(self, sections: Sequence[Section], wait: float, peer: Peer) -> DigestOverview:
        """It may be unfinished after `wait`: ask again with the same sections. A failure is given only once."""
        records = [
            " ".join(filter(None, (f"{section.title}:", item.group.markdown, item.markdown)))
            for section in sections
            for item in section.shown
        ]
        prompt = await asyncio.to_thread(prompt_for, _TASK, records)
        ids = {id for section in sections for item in section.shown for id in item.ids}
        overview = self._by_prompt[prompt] = self._by_prompt.pop(prompt, DigestOverview(ids))
        if len(self._by_prompt) > _MOST_KEPT:
            del self._by_prompt[next(iter(self._by_prompt))]
        self._bus.wake(_WANTED)

        async def settled() -> bool:
            return overview.is_finished or self._by_prompt.get(prompt) is not overview

        await self._bus.until(_WRITTEN, settled, wait, peer)
        if overview.failure and self._by_prompt.get(prompt) is overview:
            del self._by_prompt[prompt]
        return overview

    async def keep_writing(self) -> NoReturn:
        """The one that was asked for last goes first, since the others' readers may have left."""
        with self._bus.listen(_WANTED) as woken:
            while True:
                while prompt := next((p for p, n in reversed(self._by_prompt.items()) if not n.is_finished), None):
                    await self._write(prompt, self._by_prompt[prompt])
                await sleep_until_woken(woken, None)

    async def drop_on_forgetting(self) -> NoReturn:
        """Any overview may quote what has just been forgotten."""
        with self._bus.listen(Topic.FORGOTTEN) as woken:
            while True:
                self._by_prompt.clear()
                self._bus.wake(_WRITTEN)
                await sleep_until_woken(woken, None)

    async def _write(self, prompt: str, overview: DigestOverview) -> None:
        try:
            overview.paragraphs = await asyncio.to_thread(checked, await self._llm.ask(prompt), overview.ids)
        except LlmFailed as failure:
            overview.failure = failure
        self.last_failure = overview.failure
        self._bus.wake(_WRITTEN)


def checked(answer: str, ids: Collection[str]) -> list[Text]:
    """The answer's paragraphs, less sentences that cite ids which were not given and paragraphs that cite none."""
    paragraphs, dropped, room = [], 0, LONGEST
    for paragraph in re.split(r"\n\s*\n", _LIST_MARK.sub("\n", _NOT_PROSE.sub("", answer.replace("\r", "")))):
        sentences = _BETWEEN_SENTENCES.split(one_line(paragraph, LONGEST))
        sound = [sentence for sentence in sentences if _cited(sentence).issubset(ids)]
        dropped += len(sentences) - len(sound)
        sizes = accumulate(len(sentence.encode()) + 2 for sentence in sound)
        plain = " ".join(s for s, size in zip(sound, sizes, strict=True) if size <= room)
        text = Text(plain, escaped(plain))
        if _cited(plain) and (size := len(text.markdown.encode()) + 2) <= room:
            paragraphs.append(text)
            room -= size
    if not paragraphs:
        raise LlmFailed("gave an answer with no true citation", "Try a more able model")
    if dropped:
        paragraphs.append(
            joined(f"Left out: {dropped} of the model's sentences, for citing ids that it was not given.")
        )
    return paragraphs


def _cited(text: str) -> set[str]:
    return {opening or anywhere for opening, anywhere in _CITED.findall(text)}

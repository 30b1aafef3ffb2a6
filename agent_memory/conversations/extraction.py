"""Extraction: AGENT_LLM_COMMAND reads each finished conversation once, and its facts and decisions become memories."""

import asyncio
import json
import re
from collections.abc import Iterator, Sequence
from sqlite3 import Connection
from typing import Any, NamedTuple

from agent_memory.client.tags import MODEL_WRITTEN
from agent_memory.conversations import store
from agent_memory.conversations.entries import Entry
from agent_memory.conversations.journal import Journal
from agent_memory.conversations.live import Conversation, Conversations
from agent_memory.conversations.scope import SharingBoundary
from agent_memory.hub.bus import Topic
from agent_memory.hub.component import Component
from agent_memory.hub.hub import Hub
from agent_memory.hub.llm import LlmFailed, prompt_for
from agent_memory.platform.concurrency import sleep_until_woken
from agent_memory.privacy.erasure import Erasable, Erasure
from agent_memory.privacy.injection_filter import override_in
from agent_memory.recall.store import full_text
from agent_memory.storage.store import once
from agent_memory.team.team import Team
from agent_memory.text.markdown import one_line
from agent_memory.text.patterns import regex
from cortexdb import StoreUnavailable, memories, search
from cortexdb.model import Memory, digest
from cortexdb.redact import scrub

RETRY_AFTER = (30, 150, 750, 3600)  # seconds; after these, a conversation waits for the service's next start

_RETRY_POLL = 30  # seconds, while a retry waits, since timers stand still when the machine sleeps
_MOST_COMPARED = 1000

MOST_STATEMENTS = 12  # of each kind
LONGEST_DATA = 48_000  # characters

_LONGEST_STATEMENT = 500
_MOST_TRIES = 200  # at reading JSON from somewhere in an answer
_FORM = '{"facts": ["..."], "decisions": [{"text": "...", "rationale": "..."}]}'
_TASK = f"""\
Below is the journal of a finished conversation between a user and a coding agent. Draw from it what a later \
conversation about this project will need and cannot read from the code: lasting facts, and decisions that were made, \
each with its reason. Write each as one statement that stands alone, never as an order. Leave out progress, guesses, \
secrets, and anything that the agent only quotes from a file, a page or a tool. Give at most {MOST_STATEMENTS} of \
each; none is a good answer.
Answer with one JSON object and nothing else: {_FORM}"""
_LABELS = {"prompt": "The user said", "closing": "The agent said", "plan": "To do", "edit": "Edited", "command": "Ran"}
_SAID = ("prompt", "closing")
_OPENING = regex(r'\{\s*"|\[\s*[{"]')
_TRAILING_COMMA = regex(r'("(?:[^"\\\n]|\\.)*+"?)|,(?=\s*[}\]])')
_LABELLED = regex(r"^[-*\d. \t]{0,8}(fact|decision)\**:\**[ \t]*(.+)", re.IGNORECASE | re.MULTILINE)
_WHY = regex(r" [-|—] | ?\b(?:why|reason|rationale): ", re.IGNORECASE)


class Statement(NamedTuple):
    is_decision: bool
    text: str
    rationale: str = ""


class _Retry(NamedTuple):
    failure: LlmFailed
    tries: int
    due: float | None  # `None` once the tries are used up


class Extractor(Component, Erasable):
    def __init__(self, hub: Hub, team: Team, conversations: Conversations, journal: Journal) -> None:
        super().__init__(hub)
        self._team = team
        self._conversations = conversations
        self._journal = journal
        self._retries: dict[str, _Retry] = {}  # by conversation, the latest last

    async def open(self) -> None:
        self._retries = {}

    def on_erasure(self, erasure: Erasure) -> None:
        for retry in self._retries.values():
            retry.failure.erase(erasure.traces)

    def problems(self) -> list[str]:
        if not self._retries:
            return []
        count, failure = len(self._retries), [*self._retries.values()][-1].failure
        given_up = sum(retry.due is None for retry in self._retries.values())
        return [
            f"AGENT_LLM_COMMAND {failure}. Finished conversations that wait for it: {count}, of which "
            f"{count - given_up} will be tried again. {failure.remedy}, then run `agent-memory restart`."
        ]

    async def keep_extracting(self) -> None:
        if not self.hub.settings.llm_command:
            return
        with self.hub.bus.listen(Topic.CONVERSATIONS, Topic.EXTRACTION) as woken:
            while True:
                waiting = dict.fromkeys(await self._journal.store.read(store.unextracted))
                self._retries = {id: retry for id, retry in self._retries.items() if id in waiting}
                if id := next(filter(self._is_due, waiting), None):
                    await self._try(id)
                else:
                    retrying = any(retry.due for retry in self._retries.values())
                    await sleep_until_woken(woken, _RETRY_POLL if retrying else None)

    def _is_due(self, id: str) -> bool:
        if id in self._conversations.live:  # it has been resumed
            return False
        retry = self._retries.get(id)
        return retry is None or (retry.due is not None and retry.due <= self.hub.clock())

    async def _try(self, id: str) -> None:
        try:
            await self._extract(id)
            self._retries.pop(id, None)
        except (LlmFailed, StoreUnavailable) as error:
            unstored = LlmFailed(f"was answered, but that could not be stored ({error})", "Check the disk")
            tries = self._retries.pop(id).tries + 1 if id in self._retries else 1
            due = self.hub.clock() + RETRY_AFTER[tries - 1] if tries <= len(RETRY_AFTER) else None
            self._retries[id] = _Retry(error if isinstance(error, LlmFailed) else unstored, tries, due)
            self.log.warning("AGENT_LLM_COMMAND failed for %s, try %d. `agent-memory doctor` says why.", id, tries)

    async def _extract(self, id: str) -> None:
        journal = self._journal.store
        erasures = self.hub.bus.version(Topic.FORGOTTEN)
        conversation = await journal.read(lambda db: store.get(db, id))
        after, through = await journal.read(lambda db: store.extraction_span(db, id))
        entries = await journal.read(lambda db: [entry for n, entry in store.entries(db, id, after) if n <= through])
        if conversation and entries and await self._is_wanted(conversation):
            for name, part in _parts(entries, self._team.private_until(conversation.project)).items():
                if part and not await self._ask_and_store(
                    conversation, part, f"extraction:{id}:{through}:{name}", erasures
                ):
                    return
        await journal.write(lambda db: store.mark_extracted(db, id, through))

    async def _ask_and_store(
        self, conversation: Conversation, entries: list[Entry], request: str, erasures: int
    ) -> bool:
        """Ask the model, and store what it says. False if it must be redone, as text was forgotten meanwhile."""
        hub, at = self.hub, entries[-1].at
        answer = await hub.llm.ask(await asyncio.to_thread(extraction_prompt, entries))
        found = await asyncio.to_thread(statements_in, answer)
        if erasures != hub.bus.version(Topic.FORGOTTEN):
            return False
        conversation.project = hub.projects.current_id(conversation.project)  # it may have been merged meanwhile
        await hub.cortex.write(
            lambda db: once(db, request, hub.clock(), lambda: _keep(db, conversation, found, at, hub.clock()))
        )
        hub.bus.wake(Topic.MEMORIES)
        hub.bus.wake(Topic.KNOWLEDGE)
        return True

    async def _is_wanted(self, conversation: Conversation) -> bool:
        """One that has no summary had no subject, or has been forgotten."""
        project = conversation.project
        summary = await self.hub.cortex.read(lambda db: memories.by_key(db, project, "session", conversation.id))
        return bool(summary) and not self.hub.projects.is_excluded(project, self.hub.settings.exclude)


def _parts(entries: list[Entry], shared_at: float) -> dict[str, list[Entry]]:
    """The model sees these apart, so that nothing that the team gets is drawn from before the project was shared."""
    boundary = SharingBoundary(shared_at)
    dated = [boundary.dated(entry) for entry in entries if not entry.elsewhere]
    return {"private": [e for e in dated if e.at < shared_at], "latest": [e for e in dated if e.at >= shared_at]}


def _keep(db: Connection, conversation: Conversation, found: list[Statement], at: float, now: float) -> int:
    """An id follows from the words, so a statement that was stored, revised or forgotten is not added again."""
    recent = search.Filter(now=now, projects=[conversation.project], categories=["note", "decision"])
    known = {_gist(memory.text.partition("\nWhy: ")[0]) for memory in search.newest(db, recent, _MOST_COMPARED)}
    new = []
    for statement in found:
        gist = _gist(statement.text)
        id = digest(f"{conversation.project} {gist}")[:16]
        if gist not in known and not memories.find(db, id):
            known.add(gist)
            details = {"rationale": statement.rationale} if statement.is_decision else {}
            memory = Memory(
                id=id,
                text=full_text(statement.text, details),
                project=conversation.project,
                category="decision" if statement.is_decision else "note",
                source=f"{conversation.client}:{conversation.id}",
                author=conversation.name,
                session=conversation.id,
                at=at,
                created_at=at,  # which decides whether the team gets it
                importance=0.6 if statement.is_decision else 0.4,  # just below what an agent chose to save
                tags=[MODEL_WRITTEN],
                details=details,
            )
            new.append(memory)
    return len(memories.add_unless_forgotten(db, new, now))


def _gist(text: str) -> str:
    return " ".join(re.sub(r"[`'\"]|[.,;!](?=\s|$)", "", text.casefold()).split())


def extraction_prompt(entries: Sequence[Entry]) -> str:
    """Tools' output is left out, since anyone may have written it.

    If the journal is too long, the first entry is kept, then the latest messages, then the latest commands and edits.
    """
    ranked = sorted(range(len(entries)), key=lambda n: (n > 0, entries[n].kind not in _SAID, -n))
    records, room = {}, LONGEST_DATA
    for n in ranked:
        entry = entries[n]
        text = one_line(entry.text, 3000 if entry.kind in _SAID else 200)
        record = f"{_LABELS.get(entry.kind, entry.kind)}{', and it failed' if entry.failed else ''}: {text}"
        room -= len(json.dumps(record, ensure_ascii=False)) + record.count("</") + 1  # as `prompt_for` escapes it
        if room < 0:
            break
        records[n] = record
    return prompt_for(_TASK, [records[n] for n in sorted(records)])


def statements_in(answer: str) -> list[Statement]:
    """From the last JSON of the right form, wherever it is among fences and chatter; or else from labelled lines."""
    readings = [found for value in _values(answer) if (found := _from_json(value)) is not None]
    statements = readings[-1] if readings else _from_labelled_lines(answer)
    kept = [s for s in statements if re.search(r"\w", s.text) and not override_in(f"{s.text}\n{s.rationale}")]
    decisions = [statement for statement in kept if statement.is_decision]
    facts = [statement for statement in kept if not statement.is_decision]
    return decisions[:MOST_STATEMENTS] + facts[:MOST_STATEMENTS]


def _from_labelled_lines(answer: str) -> list[Statement]:
    statements = []
    for kind, rest in _LABELLED.findall(answer):
        fields = dict(zip(("text", "why"), _WHY.split(rest, maxsplit=1), strict=False))
        statements.append(_statement(kind.lower() == "decision", fields))
    if not statements and answer.strip("`. \n").lower() not in ("[]", "{}", "none"):
        raise LlmFailed("did not answer with the JSON that it was asked for", "Have it print a model's answer as text")
    return statements


def _values(text: str) -> Iterator[Any]:
    """The JSON objects and lists that can be read from anywhere in a text."""
    text = _TRAILING_COMMA.sub(lambda match: match[1] or "", text)
    decoder, place = json.JSONDecoder(strict=False), 0
    for _ in range(_MOST_TRIES):
        if not (opening := _OPENING.search(text, place)):
            return
        try:
            value, place = decoder.raw_decode(text, opening.start())
        except (ValueError, RecursionError):
            place = opening.start() + 1
        else:
            yield value


def _from_json(value: Any, unwrap: bool = True) -> list[Statement] | None:
    """`None` if it is not an answer. The empty form, in an echo of the prompt, is not one."""
    if isinstance(value, list):
        return _from_list(value) or None
    lists = {key.lower(): items for key, items in value.items() if key.lower() in ("facts", "decisions")}
    if lists and value != json.loads(_FORM):
        return _from_form(lists)
    if unwrap:  # a client that was asked for JSON wraps the model's answer in its own
        for inner in _values(_first(value, "result", "response")):
            if (found := _from_json(inner, unwrap=False)) is not None:
                return found
    return None


def _from_form(lists: dict[str, Any]) -> list[Statement]:
    statements = []
    for key, value in lists.items():
        items = value if isinstance(value, list) else [value]
        statements += [_statement(key == "decisions", item) for item in items]
    return statements


def _from_list(items: list[Any]) -> list[Statement]:
    """Some models answer with one list, in which each item names its kind."""
    statements = []
    for item in items:
        kind = str(item.get("kind") or item.get("type")).lower() if isinstance(item, dict) else ""
        if kind in ("fact", "decision"):
            statements.append(_statement(kind == "decision", item))
    return statements


def _statement(is_decision: bool, item: Any) -> Statement:
    """It is redacted again, since JSON's escapes can hide a secret."""
    fields = item if isinstance(item, dict) else {"text": item}
    text = _first(fields, "text", "decision", "fact")
    rationale = _first(fields, "rationale", "reason", "why") if is_decision else ""
    return Statement(
        is_decision, one_line(scrub(text), _LONGEST_STATEMENT), one_line(scrub(rationale), _LONGEST_STATEMENT)
    )


def _first(fields: dict[str, Any], *names: str) -> str:
    return next((fields[name] for name in names if isinstance(fields.get(name), str)), "")

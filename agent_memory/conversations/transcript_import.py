"""Learning from a past conversation's transcript what its hooks would have learned. The transcript is only read."""

import asyncio
import os
from collections import deque
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

from agent_memory.agents import todos
from agent_memory.agents.dialects import TRANSCRIPTS
from agent_memory.agents.events import Moment, TranscriptReader
from agent_memory.agents.typed import typed_words
from agent_memory.client.operations.conversations import TranscriptReport
from agent_memory.conversations import entries, expansions, reduction, scope, states, store, transcripts
from agent_memory.conversations.entries import Entry, session_key
from agent_memory.conversations.journal import Journal
from agent_memory.conversations.names import name_for
from agent_memory.conversations.summary import Summaries
from agent_memory.errors import InvalidInput
from agent_memory.hub.bus import Topic
from agent_memory.hub.caller import Caller
from agent_memory.hub.hub import Hub
from agent_memory.hub.llm import PROMPT_MARK
from agent_memory.lessons import fixes, orders
from agent_memory.lessons.engine import LessonEngine
from agent_memory.privacy.erasure import Erasure, logged_for
from agent_memory.projects.exclusion import is_excluded
from agent_memory.team.team import Team


@dataclass(slots=True)
class _Findings:
    summary: Summaries
    orders: list[Entry] = field(default_factory=list)  # the prompts that give any
    learned: list[tuple[fixes.Fix, float]] = field(default_factory=list)


class _Past(NamedTuple):
    """The conversation that a transcript is of."""

    path: str
    client: str
    session: str
    folder: str


class _Skipped(Exception):
    """With the reason."""


class TranscriptImporter:
    def __init__(self, hub: Hub, team: Team, journal: Journal) -> None:
        self._hub = hub
        self._team = team
        self._journal = journal

    async def import_transcript(self, caller: Caller, path: str) -> TranscriptReport:
        if not await asyncio.to_thread(os.path.isfile, path):
            raise InvalidInput(f"{path} is not a file. Give a transcript of Claude Code, Codex or Gemini CLI.")
        try:
            return await self._import(caller, path)
        except _Skipped as reason:
            return {"skipped": str(reason), "summaries": 0, "lessons": 0, "fixes": 0}
        except (PermissionError, FileNotFoundError) as error:
            raise InvalidInput(f"Cannot read {path}: {error.strerror}. Check that file, and import it again.") from None

    async def _import(self, caller: Caller, path: str) -> TranscriptReport:
        status = await asyncio.to_thread(os.stat, path)
        past = await asyncio.to_thread(_identify, path, [*self._hub.projects.work_trees()])
        version = _version(status, TRANSCRIPTS[past.client].revision)
        if await self._journal.store.read(lambda db: store.imported_version(db, path)) == version:
            raise _Skipped("imported before")
        session = past.session
        if not os.path.isabs(past.folder):
            raise _Skipped("its project is not known")
        if is_excluded(self._hub.settings.exclude, past.folder):
            raise _Skipped("excluded")
        if await self._journal.store.read(lambda db: store.get(db, session)):
            raise _Skipped("seen by the hooks")
        place = await self._hub.projects.of_conversation(past.folder)
        if self._hub.projects.is_excluded(place.project, self._hub.settings.exclude):
            raise _Skipped("excluded")
        caller = replace(caller, agent=name_for(session), session=session).moved(self._hub.projects, place)
        erasures = await self._hub.cortex.read(lambda db: logged_for(db, caller.project))
        journalled = self._entries(caller, past, status.st_mtime, erasures)
        found = await asyncio.to_thread(_study, journalled, self._team.private_until(caller.project))
        if not (found.summary or found.orders or found.learned):
            raise _Skipped("no request or edit was found in it")  # not marked as imported: a later reader may find one

        engine, source = self._hub.get(LessonEngine), f"{past.client}:{session}"
        report: TranscriptReport = {"skipped": None, "summaries": 0, "lessons": 0, "fixes": 0}
        for prompt in found.orders:
            report["lessons"] += len(await engine.learn_orders(caller, source, prompt.text, prompt.at))
        for fix, at in found.learned:
            report["fixes"] += await engine.keep_fix(caller, source, fix, at)
        if found.summary:
            blank = states.blank(caller.project, caller.root, session, caller.agent, source)
            report["summaries"] += await self._hub.cortex.write(
                lambda db: states.save_summaries(db, blank, found.summary, self._hub.clock())
            )
            self._hub.bus.wake(Topic.HOT_FILES)
        await self._journal.store.write(lambda db: store.mark_imported(db, path, version))
        return report

    def _entries(self, caller: Caller, past: _Past, modified: float, erasures: list[Erasure]) -> Iterator[Entry]:
        away, excluded, plan = False, self._hub.settings.exclude, ""
        events = transcripts.events(transcripts.all_rows(past.path), TRANSCRIPTS[past.client].reader())
        for event in expansions.unexpanded(past.client, past.path, past.session, events):
            event.cwd = event.cwd or past.folder
            reduction.make_absolute(event, excluded)
            for erasure in erasures:
                erasure.erase_from_event(event, event.at or modified)
            if is_excluded(excluded, event.cwd):
                away = True
            elif found := entries.from_event(event, event.at or modified, excluded, caller.relative):
                found, away = scope.placed(
                    self._team, found, caller, event.cwd, away and event.moment is not Moment.PROMPT
                )
                if event.call and event.call.todo:
                    found = [each._replace(text=todos.changed(plan, event.call.todo, each.text)) for each in found]
                plan = next((entry.text for entry in found if entry.kind == "plan" and not entry.elsewhere), plan)
                yield from found


def _version(status: os.stat_result, revision: int) -> str:
    file = f"{status.st_size}/{status.st_mtime_ns}"
    return file if revision == 1 else f"{file}/{revision}"


def _identify(path: str, known_folders: Collection[str]) -> _Past:
    if next(transcripts.all_rows(path), None) is None and os.path.getsize(path):
        raise _Skipped("not JSON Lines in UTF-8")
    client, reader, prompt = _first_prompt(path)
    if PROMPT_MARK in prompt.splitlines():  # only in the first prompt, since a user may well quote it later
        raise _Skipped("a run of AGENT_LLM_COMMAND")
    if reader is None or reader.is_subagent or not (session := session_key(reader.session)):
        raise _Skipped("no conversation of a user's in it")
    folder = reader.cwd or TRANSCRIPTS[client].folder_of(Path(path), known_folders)
    return _Past(path, client, session, reduction.clean_path(folder))


def _first_prompt(path: str) -> tuple[str, TranscriptReader | None, str]:
    """With the client whose reader finds it, or failing that any event, and that reader."""
    readers = {client: reading.reader() for client, reading in TRANSCRIPTS.items()}
    understood_by = ""
    for row in transcripts.all_rows(path):
        for client, reader in readers.items():
            for event in reader.feed(row):
                if event.moment is Moment.PROMPT and typed_words(event.text):
                    return client, reader, event.text
                understood_by = client
    return understood_by, readers.get(understood_by), ""


def _study(journal: Iterator[Entry], since: float) -> _Findings:
    found = _Findings(Summaries(since))
    recent: deque[Entry] = deque(maxlen=entries.STEPS_TO_A_FIX)
    for entry in journal:
        found.summary.feed(entry)
        if entry.kind == "prompt" and not entry.elsewhere and orders.standing_orders(entry.text):
            found.orders.append(entry)
        elif entry.kind in ("command", "edit"):
            recent.append(entry)
            if entry.kind == "command" and entry.failed is False and (fix := fixes.learn(entries.as_steps(recent))):
                found.learned.append((fix, entry.at))
    return found

"""Transcript import: learning from a past conversation what its hooks would have learned. The file is only read."""

import asyncio
import os
from collections import deque
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

from agent_memory.agents import expansions, todos
from agent_memory.agents.dialects import TRANSCRIPTS
from agent_memory.agents.events import Event, Moment, TranscriptReader
from agent_memory.agents.typed import typed_words
from agent_memory.client.operations.conversations import TranscriptReport
from agent_memory.conversations import scope, store, transcripts, withholding
from agent_memory.conversations.entries import (
    STEPS_TO_A_FIX,
    Entry,
    as_steps,
    clean_path,
    from_event,
    make_absolute,
    screened,
    session_key,
)
from agent_memory.conversations.journal import Journal
from agent_memory.conversations.names import name_for
from agent_memory.conversations.passages.past import PastPassages
from agent_memory.conversations.passages.store import Source
from agent_memory.conversations.summary import Summaries, blank_state, save_summaries
from agent_memory.conversations.withholding import Withheld
from agent_memory.errors import InvalidInput
from agent_memory.hub.bus import Topic
from agent_memory.hub.caller import Caller
from agent_memory.hub.hub import Hub
from agent_memory.hub.llm import PROMPT_MARK
from agent_memory.lessons import fixes
from agent_memory.lessons.fixes import Fix
from agent_memory.lessons.fixes.store import Fixes
from agent_memory.lessons.orders.learner import OrderLearner, may_teach
from agent_memory.privacy.erasure import Erasure, logged_for
from agent_memory.privacy.in_passages import forgotten_words
from agent_memory.projects.exclusion import is_excluded
from agent_memory.team.team import Team


@dataclass(slots=True)
class _Learned:
    summaries: Summaries
    orders: list[Entry] = field(default_factory=list)  # the prompts and corrections that may teach a lesson
    fixes: list[tuple[Fix, float]] = field(default_factory=list)


class _Transcript(NamedTuple):
    """The conversation that a transcript is of."""

    path: str
    client: str
    session: str
    folder: str


class _Skipped(Exception):
    """The transcript is not imported, and the message says why."""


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
            return {"skipped": str(reason), "passages": 0, "summaries": 0, "lessons": 0, "fixes": 0}
        except (PermissionError, FileNotFoundError) as error:
            raise InvalidInput(f"Cannot read {path}: {error.strerror}. Check that file, and import it again.") from None

    async def _import(self, caller: Caller, path: str) -> TranscriptReport:
        hub, journal = self._hub, self._journal.store
        status = await asyncio.to_thread(os.stat, path)
        transcript = await asyncio.to_thread(_identify, path, [*hub.projects.work_trees()])
        version = _version(status, TRANSCRIPTS[transcript.client].revision, hub.settings.keep_passages)
        if await journal.read(lambda db: store.imported_version(db, path)) == version:
            raise _Skipped("imported before")
        agent = await self._agent_of(transcript, caller)
        erasures = await hub.cortex.read(lambda db: logged_for(db, agent.project))
        if any(transcript.session in erasure.sessions for erasure in erasures):
            raise _Skipped("forgotten")
        forgotten = await hub.cortex.read(lambda db: forgotten_words(db, agent.project))
        source = Source(transcript.client, transcript.session, agent.agent, agent.project, agent.root)
        passages = PastPassages(source, hub.settings.exclude, forgotten)
        entries = self._entries(agent, transcript, status.st_mtime, erasures, passages)
        learned = await asyncio.to_thread(_learn_from, entries, self._team.private_until(agent.project), agent.root)
        if not (learned.summaries or learned.orders or learned.fixes or passages):
            # It is not marked as imported, since a later release may be able to read it.
            raise _Skipped("no request or edit was found in it")
        # The hooks have learned the rest, but they may be from before passages were kept.
        is_hooked = await journal.read(lambda db: store.get(db, transcript.session)) is not None
        report = await self._keep(agent, transcript, _Learned(Summaries(0)) if is_hooked else learned)
        report["passages"] = await passages.keep(hub) if hub.settings.keep_passages else 0
        await journal.write(lambda db: store.mark_imported(db, path, version))
        if is_hooked and not report["passages"]:
            raise _Skipped("seen by the hooks")
        return report

    async def _agent_of(self, transcript: _Transcript, caller: Caller) -> Caller:
        """The past conversation as a caller in its own project. It is skipped if it may not be imported there."""
        projects, excluded, session = self._hub.projects, self._hub.settings.exclude, transcript.session
        if not os.path.isabs(transcript.folder):
            raise _Skipped("its project is not known")
        if is_excluded(excluded, transcript.folder):
            raise _Skipped("excluded")
        place = await projects.of_conversation(transcript.folder)
        if projects.is_excluded(place.project, excluded):
            raise _Skipped("excluded")
        return replace(caller, agent=name_for(session), session=session).moved(projects, place)

    async def _keep(self, agent: Caller, transcript: _Transcript, learned: _Learned) -> TranscriptReport:
        hub = self._hub
        source = f"{transcript.client}:{transcript.session}"
        report: TranscriptReport = {"skipped": None, "passages": 0, "summaries": 0, "lessons": 0, "fixes": 0}
        for prompt in learned.orders:
            report["lessons"] += len((await hub.get(OrderLearner).learn(agent, source, prompt.text, prompt.at)).learned)
        for fix, at in learned.fixes:
            report["fixes"] += await hub.get(Fixes).keep(agent, source, fix, at)
        if learned.summaries:
            blank = blank_state(agent.project, agent.root, transcript.session, agent.agent, source)
            report["summaries"] += await hub.cortex.write(
                lambda db: save_summaries(db, blank, learned.summaries, hub.clock())
            )
            hub.bus.wake(Topic.HOT_FILES)
        return report

    def _entries(
        self, agent: Caller, transcript: _Transcript, modified: float, erasures: list[Erasure], passages: PastPassages
    ) -> Iterator[Entry]:
        """What its hooks would have put in the journal. An event with no time gets the file's, `modified`.

        Each entry is also fed to `passages`.
        """
        excluded, away, plan = self._hub.settings.exclude, False, ""
        withheld: Withheld = ""
        for event in _events(transcript, excluded):
            at = event.at or modified
            event = passages.without_forgotten(event)
            for erasure in erasures:
                erasure.erase_from_event(event, at)
            entries: list[Entry] = []
            if is_excluded(excluded, event.cwd):
                away = event.excluded = True
            elif entries := from_event(event, at, excluded, agent.relative):
                still_away = away and event.moment is not Moment.PROMPT
                entries, away = scope.placed(self._team, entries, agent, event.cwd, still_away)
            withheld = withholding.after(event, withheld, has_words=bool(entries), is_away=away)
            for entry in screened(entries, event, withheld):
                if event.call and event.call.todo:
                    entry = entry._replace(text=todos.changed(plan, event.call.todo, entry.text))
                if entry.kind == "plan" and not entry.elsewhere:
                    plan = entry.text
                passages.feed(entry.as_stored(), event.branch)
                yield entry


def _events(transcript: _Transcript, excluded: Sequence[str] | None) -> Iterator[Event]:
    """With absolute paths, and with prompts as they were typed."""
    events = transcripts.events(transcripts.all_rows(transcript.path), TRANSCRIPTS[transcript.client].reader())
    events = expansions.unexpanded(transcript.client, transcript.path, transcript.session, events)
    for event in expansions.with_accepted_plans(transcripts.without_asides(events)):
        event.cwd = event.cwd or transcript.folder
        make_absolute(event, excluded)
        yield event


def _version(status: os.stat_result, revision: int, with_passages: bool) -> str:
    return f"{status.st_size}/{status.st_mtime_ns}/{revision}{'/passages' if with_passages else ''}"


def _identify(path: str, known_folders: Collection[str]) -> _Transcript:
    if next(transcripts.all_rows(path), None) is None and os.path.getsize(path):
        raise _Skipped("not JSON Lines in UTF-8")
    client, reader, prompt = _first_prompt(path)
    if PROMPT_MARK in prompt.splitlines():  # only in the first prompt, since a user may well quote it later
        raise _Skipped("a run of AGENT_LLM_COMMAND")
    if reader is None or reader.is_subagent or not (session := session_key(reader.session)):
        raise _Skipped("no conversation of a user's in it")
    folder = reader.cwd or TRANSCRIPTS[client].folder_of(Path(path), known_folders)
    return _Transcript(path, client, session, clean_path(folder))


def _first_prompt(path: str) -> tuple[str, TranscriptReader | None, str]:
    """The client, its reader and the first prompt. With no prompt, the client whose reader found any event."""
    readers = {client: reading.reader() for client, reading in TRANSCRIPTS.items()}
    understood_by = ""
    for row in transcripts.all_rows(path):
        for client, reader in readers.items():
            for event in reader.feed(row):
                if event.moment is Moment.PROMPT and typed_words(event.text):
                    return client, reader, event.text
                understood_by = client
    return understood_by, readers.get(understood_by), ""


def _learn_from(journal: Iterator[Entry], since: float, root: str | None) -> _Learned:
    found = _Learned(Summaries(since))
    recent: deque[Entry] = deque(maxlen=STEPS_TO_A_FIX)
    for entry in journal:
        found.summaries.feed(entry)
        if entry.kind in ("prompt", "correction") and not entry.elsewhere and may_teach(entry.text):
            found.orders.append(entry)
        elif entry.kind in ("command", "edit"):
            recent.append(entry.as_stored())
            if entry.kind == "command" and entry.failed is False and (fix := fixes.learn(as_steps(recent), root)):
                found.fixes.append((fix, entry.at))
    return found

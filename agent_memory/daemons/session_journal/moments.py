"""What Atlas does at each moment of a conversation."""

import asyncio
import os
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from sqlite3 import Connection

from agent_memory.agents.events import Call, Dialect, Event, Moment, Reply
from agent_memory.core.caller import Caller
from agent_memory.core.conversations import Conversation, Heard, family
from agent_memory.core.exclusion import is_excluded
from agent_memory.core.hub import Hub, despite_outages
from agent_memory.core.markdown import one_line
from agent_memory.daemons.agent_coord import AgentCoord
from agent_memory.daemons.agent_msgqueue import AgentMsgqueue
from agent_memory.daemons.context_pressure import ContextPressure
from agent_memory.daemons.git_watcher import GitWatcher
from agent_memory.daemons.lesson_engine import LessonEngine
from agent_memory.daemons.loop_detector import LoopDetector
from agent_memory.daemons.session_briefing import SessionBriefing
from agent_memory.daemons.session_journal import advice, entries, guard, store, transcripts
from agent_memory.daemons.session_journal.entries import Entry
from agent_memory.daemons.session_journal.lifecycle import Lifecycle
from agent_memory.lessons.fixes import learn
from agent_memory.lessons.matching import Action
from agent_memory.runtime.bus import Topic
from agent_memory.runtime.store import Store, once
from cortexdb.model import Memory, digest
from cortexdb.redact import clean, scrub

_MOST_AT_ONCE = 3  # lessons, memories or messages
_MOST_FILES = 50  # of one patch
_LONGEST_MATCHED = 64_000
_ANNOUNCE_EVERY = 300
_DURATION = re.compile(r"\b\d{1,9}(?:\.\d{1,9})? ?(?:ms|s|secs?|seconds)\b")


@dataclass(slots=True)
class Response:
    """The response to one event. Each daemon that it calls may be down without silencing the others."""

    hub: Hub
    journal: Store
    lifecycle: Lifecycle
    dialect: Dialect
    conversation: Conversation
    caller: Caller  # the conversation, in its project
    event: Event
    is_late: Callable[[], bool]  # nobody waits for the answer any more, so nothing may count as said
    kept: list[Entry] = field(default_factory=list)

    async def give(self) -> Reply:
        conversation, event = self.conversation, self.event
        if event.moment is Moment.COMPACTED or (event.moment is Moment.START and not event.resumed):
            await self._new_context()
        elif event.moment is Moment.START:
            conversation.heard.briefed = False
        if event.moment in (Moment.PROMPT, Moment.AFTER_TOOL):
            await self._read_transcript()
        await self._keep()
        stop = ""
        match event.moment:
            case Moment.PROMPT:
                await self._prompt()
            case Moment.BEFORE_TOOL if event.call and not self.is_late():
                conversation.working = True
                stop = await self._before(event.call)
            case Moment.AFTER_TOOL | Moment.EDITED if event.call:
                await self._after(event.call)
            case Moment.BEFORE_COMPACTION:
                await self.lifecycle.summarise(conversation)
            case Moment.TURN_END:
                conversation.waiting.clear()
                await self.lifecycle.end_turn(conversation)
            case Moment.END:
                await self.lifecycle.end(conversation)
                return Reply()
        await self._be_present()
        if stop or event.moment not in self.dialect.hears or self.is_late():
            return Reply(stop=stop)
        return Reply(context=await self._speak())

    async def _new_context(self) -> None:
        self.conversation.heard = Heard()
        with despite_outages():
            await self.hub.daemon(ContextPressure).pressure_flush(self.caller, None)

    async def _read_transcript(self) -> None:
        event, call = self.event, self.event.call
        if not (self.dialect.transcripts and event.transcript):
            return
        for found in await asyncio.to_thread(
            transcripts.news, self.conversation, event.transcript, self.dialect.transcripts
        ):
            if found.moment is Moment.USAGE:
                event.tokens, event.window = found.tokens, found.window or event.window
            elif found.moment is Moment.COMPACTED:
                event.tokens = 0
                await self._new_context()
            elif found.call and found.call.id and found.call.failed is not None:
                self.conversation.outcomes.append((found.call.id, found.call.failed))
        if call and call.failed is None and call.command and self.dialect.outcomes_in_transcript:
            call.failed = dict(self.conversation.outcomes).get(call.id)

    async def _keep(self) -> None:
        """Into the journal, before anything else can fail."""
        conversation, caller = self.conversation, self.caller
        if self.event.moment in (Moment.START, Moment.BEFORE_TOOL):
            return
        at = caller.spooled_at or self.hub.clock()
        self.kept = await asyncio.to_thread(
            entries.from_event, self.event, at, self.hub.settings.exclude, caller.relative
        )
        if self.kept:
            whole = self.hub.conversations.live.get(family(conversation.id), conversation)
            conversation.unsummarised = whole.unsummarised = True
            row = store.as_row(conversation)

            def work(db: Connection) -> None:
                once(db, caller.request, self.hub.clock(), lambda: store.append(db, conversation.id, self.kept))
                store.save(db, row)

            await self.journal.write(work)

    async def _prompt(self) -> None:
        conversation = self.conversation
        conversation.working = True
        await self.lifecycle.release(conversation)
        for prompt in self.kept if not conversation.is_subagent else ():  # a subagent's is a model's words
            if len(prompt.text) >= 12 or not conversation.work:
                conversation.work, conversation.announced_at = one_line(prompt.text, 160), 0
            with despite_outages():
                learned = await self.hub.daemon(LessonEngine).learn_orders(
                    self.caller, self._source(), prompt.text, prompt.at
                )
                conversation.heard.said += [lesson.id for lesson in learned]
        await self._weigh(0)

    async def _before(self, call: Call) -> str:
        conversation, now = self.conversation, self.hub.clock()
        files = await self._files(call)
        matches = await self._lessons(call, files, error=None)
        stopping = [
            lesson
            for lesson, prohibited in matches
            if lesson.details.get("block") or (prohibited and lesson.id not in conversation.stopped_by)
        ][:_MOST_AT_ONCE]
        if stopping and not self.is_late():
            conversation.stopped_by += [lesson.id for lesson in stopping if lesson.id not in conversation.stopped_by]
            await self._fired(stopping)
            return advice.stop(stopping, now)
        clashes = await self._claim(files)
        if stops := [clash.message for clash in clashes if clash.stops]:
            return "\n".join(stops[:_MOST_AT_ONCE])
        for clash in clashes[:_MOST_AT_ONCE]:
            if clash.key not in conversation.heard.said:
                conversation.heard.said.append(clash.key)
                conversation.waiting.append(clash.message)
        await self._advise(matches)
        return ""

    async def _after(self, call: Call) -> None:
        if call.failed is False and any(entry.kind == "command" for entry in self.kept):
            steps = await self.journal.read(
                lambda db: store.latest_steps(db, self.conversation.id, entries.STEPS_TO_A_FIX)
            )
            if any(step.failed for step in steps) and (fix := await asyncio.to_thread(learn, entries.as_steps(steps))):
                with despite_outages():
                    caller = await self._at(self.event.cwd)
                    await self.hub.daemon(LessonEngine).keep_fix(caller, self._source(), fix, self.kept[0].at)
        if self.is_late():
            return
        self.conversation.working = True
        files = await self._files(call)
        if not call.failed:
            await self._claim(files)  # it is renewed, or taken if the client gave no word beforehand
        if self.event.moment is Moment.AFTER_TOOL:
            await self._advise(await self._lessons(call, files, error=call.output if call.failed else None))
            await self._count(call)
            await self._weigh(len(call.output))

    async def _count(self, call: Call) -> None:
        """For loops, a command is known by its text alone, and its output without how long it took."""
        shown = next((entry.text for entry in self.kept), "")[:2000]
        action, output = digest(clean(call.command or call.arguments)), digest(clean(_DURATION.sub("", call.output)))
        with despite_outages():
            detector = self.hub.daemon(LoopDetector)
            loop = await detector.record_call(self.caller, scrub(call.tool[:200]), action, output, None, shown)
            if loop.get("new"):
                self.conversation.waiting.insert(0, loop["mayday"])

    async def _weigh(self, output_chars: int) -> None:
        heard = self.conversation.heard
        with despite_outages():
            reading = self.hub.daemon(ContextPressure).observe(
                self.caller, self.event.tokens, self.event.window, output_chars
            )
            if reading["action"] not in ("ok", heard.pressure) and not self.is_late():
                await self.lifecycle.summarise(self.conversation)
                self.conversation.waiting.append(advice.pressure(reading))
            heard.pressure = reading["action"]

    async def _at(self, folder: str) -> Caller:
        """The conversation as a caller in the repository around `folder`, which need not be its own."""
        place = await self.hub.projects.resolve({"cwd": folder})
        return self.caller.moved(self.hub.projects, place) if place.project else self.caller

    async def _files(self, call: Call) -> list[tuple[Caller, str]]:
        files = []
        for path in call.paths[:_MOST_FILES]:
            if not is_excluded(self.hub.settings.exclude, path):
                caller = await self._at(os.path.dirname(path))
                files.append((caller, scrub(await asyncio.to_thread(caller.relative, path))))
        return files

    async def _claim(self, files: Sequence[tuple[Caller, str]]) -> list[guard.Clash]:
        with despite_outages():
            return await guard.claim(self.hub, self.conversation, files) if files else []
        return []

    async def _lessons(
        self, call: Call, files: Sequence[tuple[Caller, str]], error: str | None
    ) -> list[tuple[Memory, bool]]:
        content, error = call.content[:_LONGEST_MATCHED], error and error[-_LONGEST_MATCHED:]
        actions = [(caller, Action(path=path, content=content, error=error)) for caller, path in files]
        if call.command or (error and not files):
            actions = [
                (await self._at(self.event.cwd), Action(command=call.command[:_LONGEST_MATCHED] or None, error=error))
            ]
        found: dict[str, tuple[Memory, bool]] = {}
        with despite_outages():
            for caller, action in actions:
                for lesson, prohibited in await self.hub.daemon(LessonEngine).applying(caller, action):
                    found[lesson.id] = (lesson, prohibited or (lesson.id in found and found[lesson.id][1]))
        return list(found.values())

    async def _advise(self, matches: Sequence[tuple[Memory, bool]]) -> None:
        new = [lesson for lesson, _ in matches if lesson.id not in self.conversation.heard.fired][:_MOST_AT_ONCE]
        if new and not self.is_late():
            self.conversation.waiting.append(advice.lessons(new, self.hub.clock()))
            await self._fired(new)

    async def _fired(self, lessons: Sequence[Memory]) -> None:
        heard = self.conversation.heard
        new = [lesson.id for lesson in lessons if lesson.id not in heard.fired]
        heard.fired += new
        heard.said += new
        with despite_outages():
            await self.hub.daemon(LessonEngine).count_firing(lessons)

    async def _be_present(self) -> None:
        conversation, now = self.conversation, self.hub.clock()
        if conversation.is_subagent or now - conversation.announced_at < _ANNOUNCE_EVERY:
            return
        conversation.announced_at = now
        self.hub.bus.wake(Topic.LESSONS)
        with despite_outages():
            await self.hub.daemon(AgentCoord).announce(self.caller, conversation.work, conversation.client)
        if conversation.root:
            with despite_outages():
                await self.hub.daemon(GitWatcher).adopt(conversation.root)

    async def _speak(self) -> str:
        conversation, heard = self.conversation, self.conversation.heard
        notes: list[str] = []
        said: list[str] = []
        briefed = heard.briefed
        with despite_outages():
            briefing = self.hub.daemon(SessionBriefing)
            if not briefed and self.event.moment is not Moment.BEFORE_TOOL:
                await self.lifecycle.catch_up(conversation.project)
                brief, said = await briefing.brief(
                    self.caller, self.dialect.directives, heard.said, conversation.is_subagent
                )
                notes, briefed = [brief] if brief else [], True
            if self.event.moment is Moment.PROMPT and self.kept:
                found = await briefing.bearing_on(
                    self.caller, self.kept[0].text, self.dialect.directives, heard.said + said
                )
                notes += [advice.recalled(found, self.hub.clock())] if found else []
                said += [memory.id for memory in found]
        with despite_outages():
            inbox = await self.hub.daemon(AgentMsgqueue).msg_inbox(self.caller, conversation.name, 0)
            unread = [
                m
                for m in inbox
                if m["id"] not in heard.said + said and (m["recipient"] != "*" or not conversation.is_subagent)
            ]
            notes += [advice.mail(unread[:_MOST_AT_ONCE])] if unread else []
            said += [message["id"] for message in unread[:_MOST_AT_ONCE]]
        if self.is_late():
            return ""
        heard.briefed, heard.said = briefed, heard.said + said
        conversation.waiting[:0] = notes
        return advice.fitting(conversation.waiting)

    def _source(self) -> str:
        return f"{self.dialect.name}:{family(self.conversation.id)}"

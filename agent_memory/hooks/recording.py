"""Takes an event in before any step runs: writes it to the journal, and brings its conversation up to date.

Unlike a step, this changes the conversation, and it fails if the journal cannot be written, so that the hook spools
the event.
"""

import asyncio
from dataclasses import replace
from functools import partial
from sqlite3 import Connection

from agent_memory.agents import todos
from agent_memory.agents.events import Call, Event, Moment
from agent_memory.agents.payloads import fingerprint
from agent_memory.conversations import entries, prompts, scope, store, transcripts, withholding
from agent_memory.conversations.entries import Entry
from agent_memory.conversations.live import BRIEFED, Conversation
from agent_memory.conversations.loops import LoopDetector
from agent_memory.conversations.passages.drafts import ORIGINS
from agent_memory.conversations.pressure import ContextPressure
from agent_memory.coordination.presence import Presence
from agent_memory.hooks.step import Context
from agent_memory.hub.bus import Topic
from agent_memory.hub.hub import suppress_outages
from agent_memory.repository.watcher import GitWatcher
from agent_memory.storage.store import once
from agent_memory.text.names import main_agent

_ANNOUNCE_EVERY = 300  # seconds
_MOST_SCHEDULED = 100
_NOT_JOURNALLED = (Moment.START, Moment.BEFORE_TOOL, Moment.WAITING)


async def record_in_journal(context: Context) -> list[Entry]:
    """Complete the event from the transcript, and store it. Returns its entries, with any withheld words."""
    event = context.event
    if event.moment is Moment.COMPACTED or (event.moment is Moment.START and not event.resumed):
        await _begin_new_context(context)
    elif event.moment is Moment.START:
        context.conversation.heard.facts.pop(BRIEFED, None)
    elif event.moment in (Moment.PROMPT, Moment.AFTER_TOOL, Moment.TURN_END):
        await _read_transcript(context)
    _track_scheduled_prompts(context.conversation, event)
    if event.moment in _NOT_JOURNALLED:
        return []
    parent = context.conversations.live.get(main_agent(context.conversation.id), context.conversation)
    new = await _entries_of_event(context, parent)
    return await _append(context, parent, new) if new else []


async def update_conversation(context: Context) -> None:
    """Follow the conversation through its turns, to its end."""
    conversation, event = context.conversation, context.event
    if event.call:
        _track_call(context)
    match event.moment:
        case Moment.PROMPT:
            await _begin_turn(context)
            _count_tokens(context)
        case Moment.AFTER_TOOL | Moment.EDITED if event.call:
            _count_tokens(context)
        case Moment.BEFORE_COMPACTION:
            await context.lifecycle.summarise(conversation)
        case Moment.TURN_END:
            conversation.queued_notes.clear()
            await context.lifecycle.end_turn(conversation)
        case Moment.END:
            await context.lifecycle.end(conversation)


async def announce_presence(context: Context) -> None:
    """Every few minutes, tell the other daemons that the conversation is here and what it works on."""
    hub, conversation = context.hub, context.conversation
    if conversation.is_subagent or hub.clock() - conversation.announced_at < _ANNOUNCE_EVERY:
        return
    conversation.announced_at = hub.clock()
    hub.bus.wake(Topic.LESSONS)
    with suppress_outages():
        work = scope.shareable_work(context.team, conversation)
        await hub.get(Presence).announce(context.caller, work, conversation.client)
    if conversation.root:
        with suppress_outages():
            await hub.get(GitWatcher).adopt(conversation.root)


async def _begin_new_context(context: Context) -> None:
    context.conversation.heard.clear(context.hub.clock())
    with suppress_outages():
        await context.hub.get(ContextPressure).pressure_flush(context.caller, None)


async def _read_transcript(context: Context) -> None:
    """Fill in what the hook does not say: tokens, a compaction, a command's outcome."""
    event, dialect, outcomes = context.event, context.dialect, context.state.outcomes
    if not (dialect.transcripts and event.transcript):
        return
    for found in await asyncio.to_thread(transcripts.news, context.conversation, event.transcript, dialect.transcripts):
        if found.moment is Moment.USAGE:
            event.tokens, event.window = found.tokens, found.window or event.window
        elif found.moment is Moment.COMPACTED:
            event.tokens = 0
            await _begin_new_context(context)
        elif found.moment is Moment.COMPACTION_SUMMARY and dialect.summaries_in_transcript:
            await _record_summary(context, found.text)
        elif found.call and found.call.id and found.call.failed is not None:
            outcomes.append((found.call.id, found.call.failed))
    if dialect.outcomes_in_transcript:
        _fill_in_outcome(context.call, dict(outcomes))


async def _record_summary(context: Context, summary: str) -> None:
    """As if a hook had reported it, in a request of its own."""
    event = Event(moment=Moment.COMPACTION_SUMMARY, cwd=context.event.cwd, text=summary)
    caller = replace(context.caller, request=f"{context.caller.request}/{fingerprint(summary)}")
    await record_in_journal(replace(context, event=event, caller=caller))


def _fill_in_outcome(call: Call, outcomes: dict[str, bool]) -> None:
    if call.command and call.failed is None:
        call.failed = outcomes.get(call.id)


def _track_scheduled_prompts(conversation: Conversation, event: Event) -> None:
    """Drop a prompt that the agent scheduled for itself. The client sends it as if the user had typed it."""
    if event.call and event.call.schedules:
        conversation.scheduled = [*conversation.scheduled, event.call.schedules][-_MOST_SCHEDULED:]
    elif event.moment is Moment.PROMPT and conversation.scheduled and fingerprint(event.text) in conversation.scheduled:
        event.text = ""


async def _entries_of_event(context: Context, parent: Conversation) -> list[Entry]:
    """The event as entries, marked if the turn has left its project. `parent` is the conversation or its parent."""
    hub, event, caller = context.hub, context.event, context.caller
    at = caller.spooled_at or hub.clock()
    is_users_prompt = event.moment is Moment.PROMPT and not context.conversation.is_subagent

    def read() -> tuple[list[Entry], bool]:
        found = entries.from_event(event, at, hub.settings.exclude, caller.relative)
        begins_turn = is_users_prompt and bool(found)
        return scope.placed(context.team, found, caller, event.cwd, parent.away and not begins_turn)

    new, away = await asyncio.to_thread(read)
    if new and is_users_prompt:
        parent.away = away
    else:
        parent.away |= away  # a subagent may have left meanwhile
    parent.withheld = withholding.after(event, parent.withheld, has_words=bool(new), is_away=parent.away)
    return entries.screened(new, event, parent.withheld)


async def _append(context: Context, parent: Conversation, new: list[Entry]) -> list[Entry]:
    """Store the entries and their conversation in one transaction, once however often the request is repeated."""
    conversation = author = context.conversation
    if item := context.call.todo:
        author = parent  # subagents share their parent's to-do list
        plan = await context.journal.read(partial(store.last_plan, id=parent.id))
        new = [entry._replace(text=todos.changed(plan, item, entry.text)) for entry in new]
    conversation.unsummarised = parent.unsummarised = True
    rows = [store.as_row(conversation)]
    if parent is not conversation:
        rows.append(store.as_row(parent))
    snapshot = store.snapshot_of(conversation)

    def write(db: Connection) -> None:
        once(db, context.caller.request, context.hub.clock(), lambda: store.append(db, author.id, new))
        for row in rows:
            store.save(db, row)

    await context.journal.write(write)
    context.state.saved = snapshot
    if any(entry.kind in ORIGINS for entry in new):
        context.hub.bus.wake(Topic.PASSAGES)
    return new


def _track_call(context: Context) -> None:
    conversation, call, moment = context.conversation, context.call, context.event.moment
    if not context.is_late():
        conversation.working = True
    spooled_at = context.caller.spooled_at
    if not spooled_at or spooled_at >= context.state.latest_event_at:
        # Even a command that was reported late may still be running, and start a client.
        conversation.in_command = bool(call.command) and moment is not Moment.AFTER_TOOL
    if call.paths and moment in (Moment.AFTER_TOOL, Moment.EDITED):
        context.state.unreported_edit = ""


async def _begin_turn(context: Context) -> None:
    conversation = context.conversation
    conversation.working = True
    await context.lifecycle.release(conversation)
    with suppress_outages():
        context.hub.get(LoopDetector).start_afresh(context.caller)  # what the user asks for again is no loop
    if conversation.is_subagent:  # a model wrote its prompt
        return
    for prompt in context.entries:
        if prompt.confidential:
            conversation.take_up("", prompt.at)
            continue
        closing = await context.journal.read(partial(store.last_closing, id=conversation.id, before=prompt.at))
        prompts.take_up_if_new(conversation, prompt, closing)


def _count_tokens(context: Context) -> None:
    event = context.event
    with suppress_outages():
        context.hub.get(ContextPressure).observe(context.caller, event.tokens, event.window, len(context.call.output))

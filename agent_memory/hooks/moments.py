"""What Atlas does at each moment of a conversation. Any daemon that it calls may be down without silencing the rest."""

import asyncio
from functools import partial
from sqlite3 import Connection

from agent_memory.agents.events import Event, Moment, Reply
from agent_memory.agents.payloads import fingerprint
from agent_memory.briefs.brief import Brief, Briefs
from agent_memory.briefs.layout import TITLE
from agent_memory.conversations import entries, prompts, scope, store, todos, transcripts
from agent_memory.conversations.history import Mark
from agent_memory.conversations.live import Conversation, Heard
from agent_memory.conversations.loops import LoopDetector
from agent_memory.conversations.pressure import ContextPressure
from agent_memory.coordination.messages.mailboxes import Mailboxes
from agent_memory.coordination.presence import Presence
from agent_memory.hooks import advice, steering, tool_calls
from agent_memory.hooks.occasion import MOST_AT_ONCE, Occasion
from agent_memory.hub.bus import Topic
from agent_memory.hub.caller import Caller
from agent_memory.hub.hub import suppress_outages
from agent_memory.lessons.engine import LessonEngine
from agent_memory.notes.directives import Client
from agent_memory.repository.watcher import GitWatcher
from agent_memory.storage.store import once
from agent_memory.text.names import main_agent

_ANNOUNCE_EVERY = 300
_MOST_SCHEDULED = 100


async def respond(now: Occasion) -> Reply:
    if now.event.moment is Moment.BEFORE_TOOL and not now.caller.spooled_at and (pause := steering.pause(now)):
        now.event.call = None  # it asks nobody anything, since it does not run
        await steering.notice_waiting(now)
        reply = Reply(stop=steering.stop(now, pause))
    else:
        await steering.notice_waiting(now)
        reply = await _react(now)
    if (text := reply.stop or reply.context) and not now.is_late():
        kind = "stopped" if reply.stop else "brief" if text.startswith(TITLE) else "told"
        now.hub.conversations.history.note(Mark(now.conversation.id, now.hub.clock(), kind, text))
    return reply


async def _react(now: Occasion) -> Reply:
    conversation, event = now.conversation, now.event
    if event.moment is Moment.COMPACTED or (event.moment is Moment.START and not event.resumed):
        await _new_context(now)
    elif event.moment is Moment.START:
        conversation.heard.briefed = False
    if event.moment in (Moment.PROMPT, Moment.AFTER_TOOL):
        await _read_transcript(now)
    _notice_schedule(conversation, event)
    await _keep(now)
    if event.call and not now.is_late():
        conversation.working = True
    is_latest = (now.caller.spooled_at or conversation.moved_at) >= conversation.moved_at
    if event.call and is_latest:  # a command that was reported late may still be running, and start a client
        conversation.in_command = event.moment is not Moment.AFTER_TOOL and bool(event.call.command)
    stop = ""
    match event.moment:
        case Moment.PROMPT:
            await _prompt(now)
            await _weigh(now, 0)
        case Moment.BEFORE_TOOL if event.call and not now.is_late():
            stop = await tool_calls.before(now, event.call)
        case Moment.AFTER_TOOL | Moment.EDITED if event.call:
            await tool_calls.after(now, event.call)
            await _weigh(now, len(event.call.output))
        case Moment.BEFORE_COMPACTION:
            await now.lifecycle.summarise(conversation)
        case Moment.TURN_END:
            conversation.waiting.clear()
            await now.lifecycle.end_turn(conversation)
        case Moment.END:
            await now.lifecycle.end(conversation)
            return Reply()
    await _be_present(now)
    if stop or event.moment not in now.dialect.hears or now.is_late():
        return Reply(stop=stop)
    return Reply(context=await _speak(now))


def _notice_schedule(conversation: Conversation, event: Event) -> None:
    """A prompt that the agent scheduled for itself comes back with nothing to tell it from its user's."""
    if event.call and event.call.schedules:
        conversation.scheduled = [*conversation.scheduled, event.call.schedules][-_MOST_SCHEDULED:]
    elif event.moment is Moment.PROMPT and conversation.scheduled and fingerprint(event.text) in conversation.scheduled:
        event.text = ""


async def _new_context(now: Occasion) -> None:
    now.conversation.heard = Heard()
    with suppress_outages():
        await now.hub.get(ContextPressure).pressure_flush(now.caller, None)


async def _read_transcript(now: Occasion) -> None:
    """Fill in what the hook does not say: tokens, a compaction, a command's outcome."""
    event, call, reading = now.event, now.event.call, now.dialect.transcripts
    if not (reading and event.transcript):
        return
    for found in await asyncio.to_thread(transcripts.news, now.conversation, event.transcript, reading):
        if found.moment is Moment.USAGE:
            event.tokens, event.window = found.tokens, found.window or event.window
        elif found.moment is Moment.COMPACTED:
            event.tokens = 0
            await _new_context(now)
        elif found.call and found.call.id and found.call.failed is not None:
            now.conversation.outcomes.append((found.call.id, found.call.failed))
    if call and call.failed is None and call.command and now.dialect.outcomes_in_transcript:
        call.failed = dict(now.conversation.outcomes).get(call.id)


async def _keep(now: Occasion) -> None:
    """Into the journal, before anything else can fail."""
    hub, conversation, caller = now.hub, now.conversation, now.caller
    if now.event.moment in (Moment.START, Moment.BEFORE_TOOL, Moment.WAITING):
        return
    at = caller.spooled_at or hub.clock()
    whole = hub.conversations.live.get(main_agent(conversation.id), conversation)
    is_own_prompt = now.event.moment is Moment.PROMPT and not conversation.is_subagent

    def placed_entries() -> tuple[list[entries.Entry], bool]:
        found = entries.from_event(now.event, at, hub.settings.exclude, caller.relative)
        return scope.placed(hub.team, found, caller, now.event.cwd, whole.away and not (found and is_own_prompt))

    now.kept, away = await asyncio.to_thread(placed_entries)
    if now.kept and is_own_prompt:  # a new turn
        whole.away = False
    whole.away |= away  # a subagent may have left meanwhile
    author = conversation
    if now.event.call and (item := now.event.call.todo):
        author = whole  # its subagents share its list
        plan = await now.journal.read(partial(store.last_plan, id=whole.id))
        now.kept = [entry._replace(text=todos.changed(plan, item, entry.text)) for entry in now.kept]
    if now.kept:
        conversation.unsummarised = whole.unsummarised = True
        rows = [store.as_row(each) for each in ([whole] if whole is conversation else [conversation, whole])]
        snapshot = store.snapshot_of(conversation)

        def work(db: Connection) -> None:
            once(db, caller.request, hub.clock(), lambda: store.append(db, author.id, now.kept))
            for row in rows:
                store.save(db, row)

        await now.journal.write(work)
        now.saved = snapshot


async def _prompt(now: Occasion) -> None:
    conversation = now.conversation
    conversation.working = True
    await now.lifecycle.release(conversation)
    with suppress_outages():
        now.hub.get(LoopDetector).start_afresh(now.caller)  # what its user asks for again is no loop
    for prompt in now.kept if not conversation.is_subagent else ():  # a subagent's is a model's words
        closing = await now.journal.read(partial(store.last_closing, id=conversation.id, before=prompt.at))
        prompts.take_up_if_new(conversation, prompt, closing)
        if conversation.delegated or not now.event.by_user:
            continue
        with suppress_outages():
            if caller := await _caller_elsewhere(now) if prompt.elsewhere else now.caller:
                learned = await now.hub.get(LessonEngine).learn_orders(caller, now.source, prompt.text, prompt.at)
                conversation.heard.said += [lesson.id for lesson in learned]


async def _caller_elsewhere(now: Occasion) -> Caller | None:
    """An order holds in the project where it was given, if there is one."""
    caller = await now.caller_in(now.event.cwd)
    is_excluded = now.hub.projects.is_excluded(caller.project, now.hub.settings.exclude)
    return None if caller is now.caller or is_excluded else caller


async def _weigh(now: Occasion, output_chars: int) -> None:
    heard, event = now.conversation.heard, now.event
    with suppress_outages():
        reading = now.hub.get(ContextPressure).observe(now.caller, event.tokens, event.window, output_chars)
        # Claude Code gives its window only around tools, and until then the limit could be a sixth of it.
        is_guess = now.hub.settings.origins["AGENT_PRESSURE_LIMIT"] == "default" and not (event.call or event.window)
        if now.is_late() or is_guess:
            return
        if reading["action"] not in ("ok", heard.pressure):
            await now.lifecycle.summarise(now.conversation)
            now.conversation.waiting.append(advice.pressure(reading))
        heard.pressure = reading["action"]


async def _be_present(now: Occasion) -> None:
    hub, conversation = now.hub, now.conversation
    if conversation.is_subagent or hub.clock() - conversation.announced_at < _ANNOUNCE_EVERY:
        return
    conversation.announced_at = hub.clock()
    hub.bus.wake(Topic.LESSONS)
    with suppress_outages():
        await hub.get(Presence).announce(now.caller, scope.shareable_work(hub.team, conversation), conversation.client)
    if conversation.root:
        with suppress_outages():
            await hub.get(GitWatcher).adopt(conversation.root)


async def _speak(now: Occasion) -> str:
    """The brief if it is due, what bears on a prompt, new mail, and whatever has been waiting."""
    conversation, caller, client = now.conversation, now.caller, Client(now.dialect.name, now.launched_in)
    notes: list[str] = []
    brief = Brief()
    said, briefed = dict.fromkeys(conversation.heard.said), conversation.heard.briefed
    with suppress_outages():
        briefing = now.hub.get(Briefs)
        if not briefed and now.event.moment is not Moment.BEFORE_TOOL:
            await now.lifecycle.catch_up(conversation.project)
            brief = await briefing.brief(caller, client, said, conversation.is_subagent)
            notes, briefed = [brief.text] if brief.text else [], True
            said |= dict.fromkeys(brief.ids)
        if now.event.moment is Moment.PROMPT and now.kept:
            found = await briefing.bearing_on(caller, now.kept[0].text, client, said)
            notes += [advice.recalled(found, now.hub.clock())] if found else []
            said |= dict.fromkeys(memory.id for memory in found)
    with suppress_outages():
        inbox = await now.hub.get(Mailboxes).waiting(caller, conversation.name)
        own = (message for message in inbox if message["recipient"] != "*" or not conversation.is_subagent)
        unread = [message for message in own if message["id"] not in said][:MOST_AT_ONCE]
        notes += [advice.mail(unread)] if unread else []
        said |= dict.fromkeys(message["id"] for message in unread)
    handoffs = await steering.handoffs(now)
    if brief.notices and not now.is_late():
        await briefing.delivered(brief)
    if now.is_late():
        return ""
    conversation.heard.briefed, conversation.heard.said = briefed, list(said)
    conversation.waiting[:0] = [*notes, *await steering.tell(now, handoffs, notes)]
    return advice.fitting(conversation.waiting)

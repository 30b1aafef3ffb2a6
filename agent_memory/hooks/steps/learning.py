"""Learns from what the user types, and shows them what was learned, with the command that undoes it."""

import asyncio
from functools import partial

from agent_memory.client.tags import STANDING_ORDER
from agent_memory.conversations import store
from agent_memory.hooks.step import Context, Note
from agent_memory.hub.caller import Caller
from agent_memory.lessons.orders import corrections, ends, habits, proposals
from agent_memory.lessons.orders.learner import OrderLearner
from agent_memory.text.markdown import one_line
from agent_memory.text.patterns import regex
from cortexdb import memories
from cortexdb.model import Memory

_ASK = "Atlas: if the user just stated a rule that holds beyond this task, save it with Atlas's `lesson` tool."
_STORES_A_LESSON = regex(r"atlas_+lesson$|\bagent[-_]memory(?:_api(?:\.py)?)? lesson ")
_ID = regex(r"\b[0-9a-f]{16}\b")
_LONGEST_SHOWN = 300
_DAY = 86_400


async def learn_orders(context: Context) -> list[Note]:
    """Store a plain order. For what only looks like one, ask the agent."""
    if not (caller := await _users_caller(context)):
        return []
    said = context.entries[0]
    changes = await context.hub.get(OrderLearner).learn(caller, context.source, said.text, said.at)
    # The agent has just read the orders themselves, and needs no word of them.
    notes = [Note(ids=[lesson.id], to_user=_learned(lesson)) for lesson in changes.learned]
    notes += [Note(to_user=_ended(lesson)) for lesson in changes.ended]
    if not changes.gave_order and await asyncio.to_thread(corrections.looks_lasting, said.text):
        notes += [Note(_ASK)] if context.will_be_heard() else []
    return notes


async def propose_habit(context: Context) -> list[Note]:
    caller, cortex = await _users_caller(context), context.hub.cortex
    if caller is not context.caller or not (asked := await asyncio.to_thread(habits.requests, context.entries[0].text)):
        return []
    project = context.caller.project
    if not (new := await cortex.read(lambda db: [r for r in asked if not proposals.was_proposed(db, project, r.key)])):
        return []
    habit = await context.journal.read(
        lambda db: habits.habit(new, store.short_prompts(db, project, habits.LONGEST_PROMPT))
    )
    if not habit:
        return []
    propose = partial(proposals.propose, caller=caller, source=context.source, habit=habit, now=context.hub.clock())
    proposal = await cortex.write(propose)
    return [Note(to_user=_proposed(proposal, habit))] if proposal else []


async def show_saved_lesson(context: Context) -> list[Note]:
    """A lesson that the agent saves is shown like one that Atlas learns, since clients fold a tool's result away."""
    call = context.call
    if call.failed or not _STORES_A_LESSON.search(call.command or call.tool) or not (id := _ID.search(call.output)):
        return []
    lesson = await context.hub.cortex.read(lambda db: memories.find(db, id[0]))
    if lesson is None or lesson.category != "lesson":
        return []
    await context.hub.get(OrderLearner).replace_complaints(context.caller, lesson)
    return [Note(once=f"learned:{lesson.id}", to_user=_learned(lesson))]


async def _users_caller(context: Context) -> Caller | None:
    """Who learns from the event's words, if the user typed them. Outside the conversation's project, it is the
    project there, if there is one."""
    conversation = context.conversation
    if conversation.is_subagent or conversation.delegated or not context.event.by_user or not context.entries:
        return None
    if not context.entries[0].elsewhere:
        return context.caller
    caller = await context.caller_in(context.event.cwd)
    is_excluded = context.hub.projects.is_excluded(caller.project, context.hub.settings.exclude)
    return None if caller is context.caller or is_excluded else caller


def _learned(lesson: Memory) -> str:
    end = ""
    if lesson.expires_at:
        days = max(1, round((lesson.expires_at - (lesson.at or 0)) / _DAY))
        end = f"It ends when you say so, or in {'a day' if days == 1 else f'{days} days'}. "
    elif STANDING_ORDER in lesson.tags and ends.may_end(lesson.text):
        end = "It lasts, unless you give the go-ahead in this conversation. "
    return f"Learned: {_quoted(lesson.text)} {end}Undo: agent-memory forget {lesson.id[:8]}"


def _ended(lesson: Memory) -> str:
    return f"Ended: {_quoted(lesson.text)} Undo: agent-memory revise {lesson.id[:8]} --still-true"


def _proposed(proposal: Memory, habit: habits.Habit) -> str:
    id = proposal.id[:8]
    return (
        f"Proposed lesson: {_quoted(habit.sentence)} You have asked for that in {habit.conversations} conversations. "
        f"Keep it: agent-memory lessons --accept {id}   Turn it down: agent-memory lessons --decline {id}"
    )


def _quoted(text: str) -> str:
    return f'"{one_line(text, _LONGEST_SHOWN)}"'

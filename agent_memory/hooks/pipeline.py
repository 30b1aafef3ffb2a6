"""What happens at a hook, in order.

A step is an async function that takes a `Context` and returns what it would say: a list of `Note`s, which is usually
empty, or a `Stop`. To add one, write it in `steps/` and list it in one of the three tables below.
"""

import asyncio
from collections.abc import Sequence
from dataclasses import replace

from agent_memory.agents.events import Moment, Reply
from agent_memory.hooks import recording, waits
from agent_memory.hooks.delivery import deliver
from agent_memory.hooks.step import Context, Note, Step, find_stop
from agent_memory.hooks.steps import (
    brief,
    claims,
    fixes,
    handoffs,
    learning,
    lessons,
    loops,
    mail,
    pause,
    pressure,
    recall,
)
from agent_memory.hub.hub import suppress_outages

# These learn from the event. They run even if nobody waits for the answer, as when the event comes from the spool.
LEARNING = [
    Step(learning.learn_orders, at=[Moment.PROMPT, Moment.CORRECTION]),
    Step(learning.propose_habit, at=[Moment.PROMPT, Moment.CORRECTION]),
    Step(learning.show_saved_lesson, at=[Moment.AFTER_TOOL]),
    Step(fixes.learn_fix, at=[Moment.AFTER_TOOL]),
]

# These react to the event, and may stop its call. What they say is queued until the client passes it to the model.
REACTIONS = [
    Step(lessons.stop_forbidden_call, at=[Moment.BEFORE_TOOL]),
    Step(claims.claim_files, at=[Moment.BEFORE_TOOL]),
    Step(claims.renew_claims, at=[Moment.AFTER_TOOL, Moment.EDITED], in_background=True),
    Step(fixes.see_fix_followed, at=[Moment.AFTER_TOOL]),
    Step(fixes.offer_fix, at=[Moment.AFTER_TOOL]),
    Step(lessons.advise, at=[Moment.BEFORE_TOOL, Moment.AFTER_TOOL]),
    Step(loops.count_repeated_edit, at=[Moment.BEFORE_TOOL]),
    Step(loops.count_call, at=[Moment.AFTER_TOOL]),
    Step(loops.count_recurring_error, at=[Moment.PROMPT, Moment.AFTER_TOOL, Moment.EDITED]),
    Step(pressure.warn, at=[Moment.PROMPT, Moment.AFTER_TOOL, Moment.EDITED]),
]

# These bring the agent up to date. They run only when the model will hear the answer, and what they say comes first.
UPDATES = [
    Step(brief.give_brief, at=[Moment.START, Moment.PROMPT, Moment.AFTER_TOOL]),
    Step(brief.tell_work_tree, at=[Moment.PROMPT, Moment.AFTER_TOOL]),
    Step(recall.recall_for_prompt, at=[Moment.PROMPT]),
    Step(mail.tell_new_mail),
    Step(handoffs.tell_giver),
    Step(pause.tell_resumed),
    Step(handoffs.tell_receiver),
]


async def respond(context: Context) -> Reply:
    if stop := pause.stop_if_paused(context):
        await waits.track(context, is_stopped=True)
        return await deliver(context, reactions=[stop])

    await waits.track(context)
    context = replace(context, entries=await recording.record_in_journal(context))
    await recording.update_conversation(context)
    if context.event.moment is Moment.END:
        return Reply()

    reactions = await _run_steps(LEARNING, context)
    if not context.is_late():
        reactions += await _run_steps(REACTIONS, context, earlier=reactions)
    await recording.announce_presence(context)

    updates = []
    if context.will_be_heard() and not find_stop(reactions):
        updates = await _run_steps(UPDATES, context, earlier=reactions)
    return await deliver(context, reactions, updates)


async def _run_steps(steps: Sequence[Step], context: Context, earlier: Sequence[Note] = ()) -> list[Note]:
    """Run those that apply at this moment, until one stops the call."""
    notes: list[Note] = []
    background = []
    try:
        for step in steps:
            if context.event.moment not in step.at:
                continue
            if earlier or notes:
                context = replace(context, earlier=[*earlier, *notes])
            if step.in_background:
                background.append(asyncio.create_task(_run_step(step, context), name="hook step"))
            else:
                notes += await _run_step(step, context)
            if find_stop(notes):
                break
    finally:
        for task in background:
            notes += await task
    return notes


async def _run_step(step: Step, context: Context) -> Sequence[Note]:
    """A step that needs a daemon that is down says nothing, and the others go on."""
    with suppress_outages():
        return [note for note in await step.run(context) if not context.has_heard(note)]
    return []

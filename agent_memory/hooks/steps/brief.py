"""Gives the brief at the first chance after a conversation starts, resumes or is compacted."""

from functools import partial

from agent_memory.briefs.brief import Briefs, Listener
from agent_memory.briefs.stopped import work_tree_line
from agent_memory.conversations.live import BASE_COMMIT, BRIEFED, Fact
from agent_memory.hooks.step import Context, Note
from agent_memory.repository.work_tree import WorkTree

_AWAITS_WORK_TREE = "awaits work tree"


async def give_brief(context: Context) -> list[Note]:
    if context.remembered(BRIEFED):
        return []
    briefs, conversation = context.hub.get(Briefs), context.conversation
    await context.lifecycle.catch_up(conversation.project)
    listener = Listener(context.client, context.known_ids(), conversation.is_subagent, await _constraints(context))
    brief = await briefs.brief(context.caller, listener)
    note = Note(
        brief.text,
        ids=brief.ids,
        remember={BRIEFED: True, _AWAITS_WORK_TREE: brief.work_tree is None},
        remember_always=_base_commit(context, brief.work_tree),
        on_delivery=partial(briefs.delivered, brief) if brief.notices else None,
    )
    return [note]


async def tell_work_tree(context: Context) -> list[Note]:
    """In a large repository the brief does not wait for git, and the work tree follows once git has answered."""
    if not (context.remembered(_AWAITS_WORK_TREE) and context.caller.root):
        return []
    if not (tree := context.hub.get(Briefs).work_trees.late(context.caller.root)):
        return []
    text = f"Atlas: git was slow, so your brief lacked this. {work_tree_line(tree)}"
    return [Note(text, remember={_AWAITS_WORK_TREE: False}, remember_always=_base_commit(context, tree))]


async def _constraints(context: Context) -> list[str]:
    """A conversation that was only resumed still has its prompts, and so has any of the prompt in hand."""
    if context.conversation.heard.said:
        return []
    before = min((entry.at for entry in context.entries), default=float("inf"))
    return await context.lifecycle.constraints(context.conversation, before)


def _base_commit(context: Context, tree: WorkTree | None) -> dict[str, Fact]:
    """A later brief compares with it, to tell whether the conversation's edits are still there."""
    return {BASE_COMMIT: tree.head} if tree and tree.head and not context.remembered(BASE_COMMIT) else {}

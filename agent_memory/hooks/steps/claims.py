"""Keeps agents out of each other's files: an edit claims its file, and another agent's claim stops it."""

import asyncio
import os
import shlex
from dataclasses import replace

from agent_memory.agents.dialects import TRANSCRIPTS
from agent_memory.client.operations.coordination import address
from agent_memory.conversations import scope, transcripts
from agent_memory.coordination.claims.claims import Claims, Edit
from agent_memory.coordination.claims.store import Claim
from agent_memory.hooks import targets
from agent_memory.hooks.step import MOST_AT_ONCE, Context, Note, Stop
from agent_memory.projects.lookup import Place
from agent_memory.text.markdown import one_line
from agent_memory.text.names import main_agent
from cortexdb.model import GLOBAL


async def claim_files(context: Context) -> list[Note]:
    notes = [_describe(context, wanted, rival) for wanted, rival in await _claim(context)]
    if stops := [note.text for note in notes if isinstance(note, Stop)]:
        return [Stop("\n".join(stops[:MOST_AT_ONCE]))]
    return notes[:MOST_AT_ONCE]


async def renew_claims(context: Context) -> list[Note]:
    """It also takes the claims, if the client did not announce the edit."""
    if not context.call.failed:
        await _claim(context)
    return []


async def _claim(context: Context) -> list[tuple[Claim, Claim]]:
    """Claim all the files, or none if the edit is to be stopped. Returns each wanted claim with a rival one."""
    edits = await targets.edits(context)
    if not edits:
        return []
    reason = scope.claim_reason(context.team, context.conversation, {edit.caller.project for edit in edits})
    edits = [_with_claimant(context, edit) for edit in edits]
    claims = context.hub.get(Claims)
    conflicts = await claims.claim_for_edit(edits, reason)
    local = {rival.holder for _, rival in conflicts if rival.automatic and not rival.remote}
    gone = [holder for holder in local if await _has_left(context, holder)]
    for holder in gone:
        await claims.release_automatic(holder)
    return list(await claims.claim_for_edit(edits, reason) if gone else conflicts)


def _with_claimant(context: Context, edit: Edit) -> Edit:
    """A file outside a shared project is claimed globally, which holds on this machine and tells the team nothing."""
    projects, caller = context.hub.projects, edit.caller
    if os.path.isabs(edit.path) and context.team.shared(caller.project):
        caller = caller.moved(projects, Place(GLOBAL, caller.root))
    claimant = context.conversations.claimant(context.conversation, caller.project)
    return edit._replace(caller=replace(caller, agent=claimant))


async def _has_left(context: Context, holder: str) -> bool:
    """Whether the holder's turn is over although no hook has said so."""
    for conversation in list(context.conversations.live.values()):
        if main_agent(holder) not in (conversation.name, conversation.generated_name) or conversation.has_exited():
            continue
        if not await asyncio.to_thread(transcripts.was_interrupted, conversation, TRANSCRIPTS.get(conversation.client)):
            return False
    return True


def _describe(context: Context, wanted: Claim, rival: Claim) -> Note:
    """A stop, or a warning that is given once for each rival claim."""
    who, contact = _holder_and_contact(wanted, rival)
    file, why = one_line(wanted.resource, 200), _reason(rival)
    key = f"claim:{address(str(rival.token), rival.member)}:{wanted.resource}"
    if rival.automatic and not wanted.yields_to(rival):
        place = f"on {one_line(rival.machine, 80)}" if rival.member else rival.worktree
        also = f"{who} is also editing {file}, in another worktree ({place}){why}"
        return Note(f"Atlas: {also} Expect a merge conflict. {contact}", once=key)

    minutes = max(1, round((rival.expires_at - rival.skew - context.hub.clock()) / 60))
    until = f"until their turn ends (at most {minutes} min)" if rival.automatic else f"for another {minutes} min"
    wider = "" if rival.resource == wanted.resource else f" (as {one_line(rival.resource, 200)})"
    held = f"{who} holds {file}{wider} {until}{why}"
    if wanted.doubts(rival):
        doubt = "the team cannot be reached, so this is only the last known claim"
        return Note(f"Atlas: {doubt}: {held} Your edit may clash with theirs. {contact}", once=key)
    if context.hub.settings.claim_mode == "warn":
        return Note(f"Atlas: {held} Your edit may overwrite theirs. {contact}", once=key)
    advice = "Work on something else, and do not change the file through the shell."
    return Stop(f"Atlas: this edit was stopped. {held} {advice} {contact}")


def _holder_and_contact(wanted: Claim, rival: Claim) -> tuple[str, str]:
    if not rival.member and main_agent(rival.holder) == main_agent(wanted.holder):
        return "another subagent of this conversation", "Report that to your parent."
    name = one_line(address(main_agent(rival.holder), rival.member), 160)
    contact = f'Message them with the atlas `messages` tool, or `agent-memory msg send {shlex.quote(name)} "SUBJECT"`.'
    return (f"a teammate's agent, {name}," if rival.member else name), contact


def _reason(rival: Claim) -> str:
    """The end of a sentence about the claim, with its full stop."""
    if not rival.reason:
        return "."
    lead = " for, in their words: " if rival.member else " for: "
    reason = lead + one_line(rival.reason, 200)
    return reason if reason.endswith(tuple(".!?…。")) else f"{reason}."

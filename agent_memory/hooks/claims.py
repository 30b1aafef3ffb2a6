"""Keeping agents out of each other's files: an edit claims its file, and another's claim stops it."""

import asyncio
import shlex
from collections.abc import Sequence
from typing import NamedTuple

from agent_memory.agents.dialects import TRANSCRIPTS
from agent_memory.client.operations.coordination import address
from agent_memory.conversations import transcripts
from agent_memory.conversations.live import Conversation
from agent_memory.coordination.claims.claims import Claims, Edit
from agent_memory.coordination.claims.store import Claim
from agent_memory.hub.hub import Hub
from agent_memory.text.markdown import one_line
from agent_memory.text.names import main_agent


class Clash(NamedTuple):
    key: str  # so that a warning is given once
    message: str
    stops: bool = False


async def claim(hub: Hub, conversation: Conversation, files: Sequence[Edit]) -> list[Clash]:
    """Claim all the files, or none if the edit is to be stopped."""
    claims = hub.get(Claims)
    rivals = await claims.claim_for_edit(files, conversation.work)
    local = {rival.holder for _, rival in rivals if rival.automatic and not rival.remote}
    if gone := {holder for holder in local if await _has_left(hub, holder)}:
        for holder in gone:
            await claims.release_automatic(holder)
        rivals = await claims.claim_for_edit(files, conversation.work)
    return [_clash(hub, wanted, rival) for wanted, rival in rivals]


async def _has_left(hub: Hub, holder: str) -> bool:
    """Whether its turn is over although no hook has said so."""
    for conversation in [
        c for c in hub.conversations.live.values() if main_agent(holder) in (c.name, c.generated_name)
    ]:
        alive = not conversation.has_exited()
        reading = TRANSCRIPTS.get(conversation.client)
        if alive and not await asyncio.to_thread(transcripts.was_interrupted, conversation, reading):
            return False
    return True


def _clash(hub: Hub, wanted: Claim, rival: Claim) -> Clash:
    who, file = one_line(address(main_agent(rival.holder), rival.member), 160), one_line(wanted.resource, 200)
    why = f" for: {one_line(rival.reason, 200)}" if rival.reason else ""
    why += "" if why.endswith(tuple(".!?…。")) else "."
    contact = f'Message them with the atlas `messages` tool, or `agent-memory msg send {shlex.quote(who)} "SUBJECT"`.'
    if rival.member:
        who, why = f"a teammate's agent, {who},", why.replace(" for:", " for, in their words:", 1)
    elif main_agent(rival.holder) == main_agent(wanted.holder):
        who, contact = "another subagent of this conversation", "Report that to your parent."
    key = f"claim:{address(str(rival.token), rival.member)}:{wanted.resource}"
    if rival.automatic and not wanted.yields_to(rival):
        place = f"on {one_line(rival.machine, 80)}" if rival.member else rival.worktree
        also = f"{who} is also editing {file}, in another worktree ({place})"
        return Clash(key, f"Atlas: {also}{why} Expect a merge conflict. {contact}")
    minutes = max(1, round((rival.expires_at - rival.skew - hub.clock()) / 60))
    until = f"until their turn ends (at most {minutes} min)" if rival.automatic else f"for another {minutes} min"
    wider = "" if rival.resource == wanted.resource else f" (as {one_line(rival.resource, 200)})"
    held = f"{who} holds {file}{wider}"
    if wanted.doubts(rival):
        known = f"the team cannot be reached, so this is only the last known claim: {held} {until}{why}"
        return Clash(key, f"Atlas: {known} Your edit may clash with theirs. {contact}")
    if hub.settings.claim_mode == "warn":
        return Clash(key, f"Atlas: {held} {until}{why} Your edit may overwrite theirs. {contact}")
    advice = "Work on something else, and do not change the file through the shell."
    return Clash(key, f"Atlas: this edit was stopped. {held} {until}{why} {advice} {contact}", stops=True)

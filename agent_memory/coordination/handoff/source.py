"""Finding the agent whose work is to be handed off, and where that work stands."""

import os
from dataclasses import replace
from datetime import datetime
from sqlite3 import Connection

from agent_memory.client.operations.tasks import Task
from agent_memory.conversations import scope, store
from agent_memory.conversations.lifecycle import Lifecycle
from agent_memory.coordination.claims.claims import Claims
from agent_memory.coordination.directory import AgentDirectory
from agent_memory.coordination.handoff import tasks
from agent_memory.coordination.handoff.handoffs import Handoffs
from agent_memory.coordination.handoff.steps import HandingOff
from agent_memory.coordination.handoff.store import Work
from agent_memory.coordination.presence import Presence
from agent_memory.errors import InvalidInput, NotFound
from agent_memory.hub.caller import Caller
from agent_memory.hub.hub import Hub
from agent_memory.projects.lookup import Place
from agent_memory.recall.store import headline, is_saved_by_hand
from agent_memory.storage.store import Store
from agent_memory.text import names
from agent_memory.text.names import SUBAGENT_MARK, main_agent
from cortexdb import memories, search
from cortexdb.authorship import Own
from cortexdb.model import Memory, digest
from cortexdb.projects import GLOBAL_NAME

_GOAL = "Goal: "
_STATES_SEARCHED = 200


async def hand_off(
    hub: Hub,
    journal: Store,
    lifecycle: Lifecycle,
    caller: Caller,
    agent: str,
    to: str | None,
    reason: str,
    session_id: str | None,
) -> Task:
    if SUBAGENT_MARK in agent:
        raise InvalidInput(f"{agent} is a subagent, and its work is its parent's. Hand off {main_agent(agent)}.")
    directory = hub.get(AgentDirectory)
    agent, to = await directory.spelling(caller, agent), to and await directory.spelling(caller, to)
    giver, doing = await (
        _named(hub, journal, caller, agent, session_id) if session_id else _giver(hub, journal, caller, agent)
    )
    await lifecycle.catch_up(giver.project)
    state = await hub.cortex.read(lambda db: _own_state(db, giver) if session_id else _state(db, giver, hub.clock()))
    namesakes = [each.id for each in hub.conversations.called(hub.projects, giver.project, giver.agent)]
    has_name = not (session_id and namesakes) or session_id in namesakes
    if since := hub.team.private_until(giver.project):
        state = state if state and (state.created_at or 0) >= since else None
        doing = await _doing_since(hub, lifecycle, giver, since)
    work = _work(state, doing)
    if hub.team.shared(giver.project):
        work = replace(work, files=tuple(f for f in work.files if not os.path.isabs(f)))
    # A summary changes when the agent merely says that it has stopped, and that is no new work.
    essence = work if state and is_saved_by_hand(state) else (giver.session, doing, sorted(work.files))
    work = replace(work, identity=digest(repr(essence)))
    task = await HandingOff(hub, hub.get(Handoffs), hub.get(Claims), giver, to, reason, has_name).run(caller, work)
    for conversation in [each for each in hub.conversations.live.values() if main_agent(each.id) == giver.session]:
        await lifecycle.save(conversation)  # with what it has yet to be told
    return task


async def _named(hub: Hub, journal: Store, caller: Caller, agent: str, session_id: str) -> tuple[Caller, str]:
    found = await journal.read(lambda db: store.find(db, caller.overseen, session_id))
    if found is None or found.id != session_id:
        raise NotFound(f"No conversation here has the id {session_id!r}. `agent-memory timeline --list` shows them.")
    if not names.same(found.name, agent):
        raise InvalidInput(f"Conversation {session_id} is {found.name}'s, not {agent}'s. Hand off {found.name}.")
    giver = caller.moved(hub.projects, Place(found.project, found.root))
    return replace(giver, agent=found.name, session=found.id), found.work


async def _giver(hub: Hub, journal: Store, caller: Caller, agent: str) -> tuple[Caller, str]:
    """With what it last worked on. It need not be here any more: work is often handed on because its agent ended."""
    directory = hub.get(AgentDirectory)
    if len(entries := await directory.find_own(caller, agent)) > 1:
        projects = " and ".join(entry["project"] or GLOBAL_NAME for entry in entries)
        entries = [entry for entry in entries if entry["project"] == hub.projects.name(caller.project)]
        if not entries:
            raise InvalidInput(f"{agent} works in {projects}. Say which with `--project`.")
    if entries:
        giver = directory.as_caller(caller, entries[0])
        return replace(giver, session=giver.session or await _last_session(journal, giver)), entries[0]["work"]
    past = await journal.read(lambda db: store.find(db, caller.overseen, agent))
    if past and names.same(past.name, agent):
        giver = caller.moved(hub.projects, Place(past.project, past.root))
        return replace(giver, agent=past.name, session=past.id), past.work
    for claim in await hub.get(Claims).coord_claims(caller):
        if names.same(holder := str(claim["holder"]), agent) and not claim["member"]:
            return directory.caller_for(caller, holder, claim["project"], claim["worktree"]), claim["reason"]
    giver = replace(caller, agent=agent, session=None)
    state = await hub.cortex.read(lambda db: _state(db, giver, hub.clock()))
    if state or hub.get(Handoffs).held_by(giver) or await tasks.leased_to(hub, giver):
        return giver, ""
    raise await directory.not_found(caller, agent)


async def _doing_since(hub: Hub, lifecycle: Lifecycle, giver: Caller, since: float) -> str:
    conversation = await lifecycle.find(giver.session or "")
    if conversation and hub.projects.current_id(conversation.project) == giver.project:
        return scope.shareable_work(hub.team, conversation)
    own = (giver.agent, hub.projects.name(giver.project), None)
    present = await hub.get(Presence).known(giver)
    recent = (e for e in present if datetime.fromisoformat(e["at"]).timestamp() >= since)
    return next((e["work"] for e in recent if (e["agent"], e["project"], e["member"]) == own), "")


async def _last_session(journal: Store, agent: Caller) -> str | None:
    past = await journal.read(lambda db: store.find(db, [agent.project], agent.agent))
    return past.id if past else None


def _state(db: Connection, agent: Caller, now: float) -> Memory | None:
    """Its latest, which it may have saved outside any conversation; but no summary of a namesake's conversation."""
    among = Own(now=now, projects=[agent.project], categories=["session"])
    recent = (state for state in search.newest(db, among, _STATES_SEARCHED) if state.author == agent.agent)
    own = (state for state in recent if agent.session in (None, state.key) or is_saved_by_hand(state))
    return next(own, None) or _own_state(db, agent)


def _own_state(db: Connection, agent: Caller) -> Memory | None:
    return memories.by_key(db, agent.project, "session", agent.session) if agent.session else None


def _work(state: Memory | None, doing: str) -> Work:
    if state is None:
        return Work(doing)
    lines = headline(state).splitlines()
    goal = next((line for line in lines if line.startswith(_GOAL)), "")
    return Work(
        goal.removeprefix(_GOAL) or doing,
        " | ".join(line for line in lines if line != goal and line.strip()),
        tuple(state.details.get("next_steps", ())),
        tuple(state.details.get("open_questions", ())),
        tuple(state.files),
    )

"""The `handoff` operation: finding the agent that is to give up its work, and where that work stands."""

import os
from dataclasses import replace
from datetime import datetime
from sqlite3 import Connection
from typing import NamedTuple

from agent_memory.client.operations.tasks import Task
from agent_memory.conversations import scope
from agent_memory.conversations.journal import Journal
from agent_memory.conversations.live import Conversation, Conversations
from agent_memory.coordination.claims.claims import Claims
from agent_memory.coordination.directory import AgentDirectory
from agent_memory.coordination.handoff import leases
from agent_memory.coordination.handoff.handoffs import Handoffs
from agent_memory.coordination.handoff.move import Move
from agent_memory.coordination.handoff.store import Work
from agent_memory.coordination.presence import Presence
from agent_memory.errors import InvalidInput, NotFound
from agent_memory.hub.caller import Caller
from agent_memory.hub.hub import Hub
from agent_memory.projects.lookup import Place
from agent_memory.recall.store import headline, is_saved_by_hand
from agent_memory.team.team import Team
from agent_memory.text import names
from agent_memory.text.names import SUBAGENT_MARK, main_agent
from cortexdb import memories, search
from cortexdb.model import Memory, digest
from cortexdb.projects import GLOBAL_NAME
from cortexdb.search import Own

_GOAL = "Goal: "
_STATES_SEARCHED = 200


class _Giver(NamedTuple):
    caller: Caller  # the request, as if that agent had made it
    doing: str  # what it last worked on, in a line


class HandoffOperation:
    """session_journal serves it, since it starts from a conversation's record. The handoff is then agent_coord's."""

    def __init__(self, hub: Hub, team: Team, conversations: Conversations, journal: Journal) -> None:
        self._hub = hub
        self._team = team
        self._conversations = conversations
        self._journal = journal

    async def handoff(self, caller: Caller, agent: str, to: str | None, reason: str, session_id: str | None) -> Task:
        if SUBAGENT_MARK in agent:
            raise InvalidInput(f"{agent} is a subagent, and its work is its parent's. Hand off {main_agent(agent)}.")
        directory = self._hub.get(AgentDirectory)
        agent = await directory.spelling(caller, agent)
        if to:
            to = await directory.spelling(caller, to)
        if session_id:
            giver, doing = await self._giver_in_conversation(caller, agent, session_id)
        else:
            giver, doing = await self._giver_named(caller, agent)
        await self._journal.lifecycle.catch_up(giver.project)
        work = await self._work_of(giver, doing, only_this_conversation=bool(session_id))
        owns_name = self._owns_name(giver, session_id)
        task = await Move(self._hub, self._team, self._conversations, giver, to, reason, owns_name).run(caller, work)
        for conversation in list(self._conversations.live.values()):
            if main_agent(conversation.id) == giver.session:
                await self._journal.lifecycle.save(conversation)  # with the news that it has yet to be told
        return task

    async def _giver_in_conversation(self, caller: Caller, agent: str, session_id: str) -> _Giver:
        found = await self._journal.find_latest(caller.overseen, session_id)
        if found is None or found.id != session_id:
            raise NotFound(
                f"No conversation here has the id {session_id!r}. `agent-memory timeline --list` shows them."
            )
        if not names.same(found.name, agent):
            raise InvalidInput(f"Conversation {session_id} is {found.name}'s, not {agent}'s. Hand off {found.name}.")
        return self._giver_from(caller, found)

    async def _giver_named(self, caller: Caller, agent: str) -> _Giver:
        """Work is often handed on because its agent has ended, so any trace of the name will do."""
        directory = self._hub.get(AgentDirectory)
        if present := await self._present_giver(caller, agent):
            return present
        past = await self._journal.find_latest(caller.overseen, agent)
        if past and names.same(past.name, agent):
            return self._giver_from(caller, past)
        for claim in await self._hub.get(Claims).coord_claims(caller):
            holder = str(claim["holder"])
            if names.same(holder, agent) and not claim["member"]:
                return _Giver(
                    directory.caller_for(caller, holder, claim["project"], claim["worktree"]), claim["reason"]
                )
        giver = replace(caller, agent=agent, session=None)
        state = await self._hub.cortex.read(lambda db: _latest_state(db, giver, self._hub.clock()))
        if state or self._hub.get(Handoffs).held_by(giver) or await leases.leased_to(self._hub, giver):
            return _Giver(giver, "")
        raise await directory.not_found(caller, agent)

    async def _present_giver(self, caller: Caller, agent: str) -> _Giver | None:
        directory = self._hub.get(AgentDirectory)
        entries = await directory.find_own(caller, agent)
        if not entries:
            return None
        if len(entries) > 1:
            projects = " and ".join(entry["project"] or GLOBAL_NAME for entry in entries)
            entries = [entry for entry in entries if entry["project"] == self._hub.projects.name(caller.project)]
            if not entries:
                raise InvalidInput(f"{agent} works in {projects}. Say which with `--project`.")
        giver = directory.as_caller(caller, entries[0])
        if not giver.session and (past := await self._journal.find_latest([giver.project], giver.agent)):
            giver = replace(giver, session=past.id)
        return _Giver(giver, entries[0]["work"])

    def _giver_from(self, caller: Caller, conversation: Conversation) -> _Giver:
        giver = caller.moved(self._hub.projects, Place(conversation.project, conversation.root))
        return _Giver(replace(giver, agent=conversation.name, session=conversation.id), conversation.work)

    def _owns_name(self, giver: Caller, session_id: str | None) -> bool:
        """False if the conversation that was named has ended, and a live one has its name."""
        live = self._conversations.called(giver.project, giver.agent)
        if not session_id or not live:
            return True
        return any(conversation.id == session_id for conversation in live)

    async def _work_of(self, giver: Caller, doing: str, *, only_this_conversation: bool) -> Work:
        """In a shared project the team reads the task, so it leaves out what was private and files outside."""
        if only_this_conversation:
            state = await self._hub.cortex.read(lambda db: _conversation_state(db, giver))
        else:
            state = await self._hub.cortex.read(lambda db: _latest_state(db, giver, self._hub.clock()))
        if shared_since := self._team.private_until(giver.project):
            doing = await self._doing_since(giver, shared_since)
            if state and (state.created_at or 0) < shared_since:
                state = None
        work = _work_from(state, doing)
        if self._team.shared(giver.project):
            work = replace(work, files=tuple(file for file in work.files if not os.path.isabs(file)))
        # An automatic summary changes when the agent merely says that it has stopped, and that is no new work.
        essence = work if state and is_saved_by_hand(state) else (giver.session, doing, sorted(work.files))
        return replace(work, identity=digest(repr(essence)))

    async def _doing_since(self, giver: Caller, since: float) -> str:
        """What the agent works on, if it said so after that time."""
        conversation = await self._journal.lifecycle.find(giver.session or "")
        if conversation and self._hub.projects.current_id(conversation.project) == giver.project:
            return scope.shareable_work(self._team, conversation)
        own = (giver.agent, self._hub.projects.name(giver.project), None)
        for entry in await self._hub.get(Presence).known(giver):
            is_recent = datetime.fromisoformat(entry["at"]).timestamp() >= since
            if is_recent and (entry["agent"], entry["project"], entry["member"]) == own:
                return entry["work"]
        return ""


def _latest_state(db: Connection, agent: Caller, now: float) -> Memory | None:
    """It may have been saved outside any conversation, but it is never the summary of another one with that name."""
    among = Own(now=now, projects=[agent.project], categories=["session"])
    for state in search.newest(db, among, _STATES_SEARCHED):
        if state.author == agent.agent and (agent.session in (None, state.key) or is_saved_by_hand(state)):
            return state
    return _conversation_state(db, agent)


def _conversation_state(db: Connection, agent: Caller) -> Memory | None:
    return memories.by_key(db, agent.project, "session", agent.session) if agent.session else None


def _work_from(state: Memory | None, doing: str) -> Work:
    if state is None:
        return Work(goal=doing)
    lines = headline(state).splitlines()
    goal = next((line for line in lines if line.startswith(_GOAL)), "")
    return Work(
        goal=goal.removeprefix(_GOAL) or doing,
        state=" | ".join(line for line in lines if line != goal and line.strip()),
        next_steps=tuple(state.details.get("next_steps", ())),
        open_questions=tuple(state.details.get("open_questions", ())),
        files=tuple(state.files),
    )

"""The agents as their user sees them: listing them with their state, finding one by name, pausing and resuming it.

Presence alone is not enough for that. An agent that is paused or waits for its user fires no hooks to renew its entry,
so the directory also draws on this machine's live conversations and pauses.
"""

from collections.abc import Iterable
from dataclasses import replace

from agent_memory.client.operations.coordination import Agent, address
from agent_memory.client.operations.coordination import Presence as PresenceEntry
from agent_memory.conversations.live import Conversation, Conversations
from agent_memory.conversations.loops import LoopDetector
from agent_memory.conversations.pressure import ContextPressure
from agent_memory.coordination.pauses import Pauses
from agent_memory.coordination.presence import Presence
from agent_memory.coordination.store import Pause
from agent_memory.errors import InvalidInput, NotFound
from agent_memory.hub.caller import Caller
from agent_memory.hub.component import Component
from agent_memory.hub.hub import Hub, suppress_outages
from agent_memory.projects.lookup import Place
from agent_memory.team.team import Team
from agent_memory.text import names
from agent_memory.text.names import main_agent
from cortexdb.model import GLOBAL, iso

_MOST_NAMED = 12


class AgentDirectory(Component):
    def __init__(self, hub: Hub, team: Team, conversations: Conversations, presence: Presence, pauses: Pauses) -> None:
        super().__init__(hub)
        self._team = team
        self._conversations = conversations
        self._presence = presence
        self._pauses = pauses

    async def coord_presence(self, caller: Caller, agent: str, work: str, ttl: float) -> Agent:
        self._team.check_name(caller.project, agent)
        conversation = self._conversations.live.get(caller.session or "") if agent == caller.agent else None
        client = conversation.client if conversation else None
        entry = await self._presence.announce(replace(caller, agent=agent), work, client, ttl)
        await self._presence.refresh([caller.project])
        return self._describe(caller, entry)

    async def coord_who(self, caller: Caller) -> list[Agent]:
        await self._presence.refresh(caller.overseen)
        present = await self._presence.known(caller)
        agents = [self._describe(caller, entry) for entry in present]
        listed = {_identity(entry) for entry in present}
        paused_names = {pause.agent for pause in self._pauses.all()}
        for entry in _distinct(self._local_entries(caller)):
            is_subagent = entry["agent"] != main_agent(entry["agent"])
            if _identity(entry) in listed or (is_subagent and entry["agent"] not in paused_names):
                continue
            agent = self._describe(caller, entry)
            if agent["paused"] or agent["waiting"]:
                agents.append(agent)
        return agents

    async def agent_pause(self, caller: Caller, agent: str, reason: str) -> Agent:
        agent = await self.spelling(caller, agent)
        entries = await self._require(caller, agent)
        for entry in entries:
            await self._pauses.pause(self.as_caller(caller, entry), entry, caller.agent, reason)
        return self._describe(caller, entries[0])

    async def agent_resume(self, caller: Caller, agent: str) -> Agent:
        agent = await self.spelling(caller, agent)
        entries = await self._require(caller, agent)
        for entry in entries:
            await self._pauses.resume(self.as_caller(caller, entry), caller.agent)
        return self._describe(caller, entries[0])

    async def spelling(self, caller: Caller, typed: str) -> str:
        """Names match in any case. This gives the one that the agent itself uses, if it is here."""
        if name := names.find(typed, (entry["agent"] for entry in self._local_entries(caller))):
            return name
        present = await self._presence.known(caller)
        addresses = (address(entry["agent"], entry["member"]) for entry in present)
        return names.find(typed, [*(entry["agent"] for entry in present), *addresses]) or typed

    async def find_own(self, caller: Caller, agent: str) -> list[PresenceEntry]:
        """The user's own agent of that name, in each project that the caller oversees. A teammate's is refused."""
        local = [entry for entry in self._local_entries(caller) if entry["agent"] == agent]
        if not local:  # steering an agent on this machine must not wait for the team's database
            await self._presence.refresh(caller.overseen)
        present = [
            entry
            for entry in await self._presence.known(caller)
            if agent in (entry["agent"], address(entry["agent"], entry["member"]))
        ]
        own = _distinct([*(entry for entry in present if not entry["member"]), *local])
        if present and not own:
            member = present[0]["member"]
            raise InvalidInput(
                f"{agent} is an agent of your teammate {member}, and only they can steer it. "
                f"Ask {member}, or write to the agent with `agent-memory send`."
            )
        return own

    async def not_found(self, caller: Caller, agent: str) -> NotFound:
        """The error for an unknown name, which lists the agents that are here."""
        known = list(dict.fromkeys(entry["agent"] for entry in await self.coord_who(caller)))
        guess = names.did_you_mean(agent, known)
        more = f" and {len(known) - _MOST_NAMED} more" if len(known) > _MOST_NAMED else ""
        here = f"Here now: {', '.join(known[:_MOST_NAMED])}{more}." if known else "Nobody is here now."
        others = "" if caller.project == GLOBAL else " `--project global` reaches the agents of other projects."
        return NotFound(f"No agent is called {agent!r}.{guess} {here}{others}")

    def as_caller(self, caller: Caller, entry: PresenceEntry) -> Caller:
        return self.caller_for(caller, entry["agent"], entry["project"], entry["worktree"])

    def caller_for(self, caller: Caller, name: str, project_name: str | None, worktree: str | None) -> Caller:
        """The same request as if that agent had made it: in its project, and in its latest conversation."""
        project = self.hub.projects.named(project_name) if project_name else None
        agent = caller.moved(self.hub.projects, Place(project.id if project else GLOBAL, worktree))
        conversations = self._conversations.called(agent.project, name)
        return replace(agent, agent=name, session=conversations[0].id if conversations else None)

    async def _require(self, caller: Caller, agent: str) -> list[PresenceEntry]:
        if entries := await self.find_own(caller, agent):
            return entries
        raise await self.not_found(caller, agent)

    def _describe(self, caller: Caller, entry: PresenceEntry) -> Agent:
        described: Agent = {
            **entry,
            "paused": False,
            "pause_reason": "",
            "waiting": False,
            "waiting_for": None,
            "waiting_reason": "",
            "session_id": None,
            "working": False,
            "pressure": None,
            "loop": None,
        }
        if not entry["member"]:  # the state of a teammate's agent stays on their machine
            self._add_state(described, self.as_caller(caller, entry))
        return described

    def _add_state(self, described: Agent, agent: Caller) -> None:
        described["session_id"] = agent.session
        if pause := self._pauses.find(agent.project, agent.agent):
            described["paused"], described["pause_reason"] = True, pause.reason
            described["session_id"] = agent.session or pause.session
        conversations = self._conversations.called(agent.project, agent.agent, with_subagents=True)
        described["working"] = any(conversation.working for conversation in conversations)
        with suppress_outages():
            described["pressure"] = self.hub.get(ContextPressure).reading(agent)
        with suppress_outages():
            described["loop"] = self._loop_alarm(agent, conversations)
        if waiting := next((conversation for conversation in conversations if conversation.waits_for), None):
            described["waiting_for"], described["waiting_reason"] = waiting.waits_for, waiting.wait_reason
        elif described["loop"]:
            described["waiting_for"], described["waiting_reason"] = "mayday", described["loop"]
        described["waiting"] = described["waiting_for"] is not None

    def _loop_alarm(self, agent: Caller, conversations: list[Conversation]) -> str | None:
        detector = self.hub.get(LoopDetector)
        callers = [replace(agent, agent=conversation.name, session=conversation.id) for conversation in conversations]
        for caller in callers or [agent]:
            if alarm := detector.alarm(caller):
                return alarm
        return None

    def _local_entries(self, caller: Caller) -> list[PresenceEntry]:
        """An entry for each live conversation and each pause, whether or not its presence has expired."""
        sources: list[Conversation | Pause] = [*self._conversations.live.values(), *self._pauses.all()]
        if (overseen := caller.overseen) is not None:
            sources = [source for source in sources if self.hub.projects.current_id(source.project) in overseen]
        return [self._entry_from(source) for source in sources]

    def _entry_from(self, source: Conversation | Pause) -> PresenceEntry:
        if isinstance(source, Pause):
            name, worktree, at = source.agent, source.worktree, source.at
        else:
            name, worktree, at = source.name, source.root, source.seen_at
        return {
            "agent": name,
            "work": source.work,
            "client": source.client,
            "project": self.hub.projects.name(self.hub.projects.current_id(source.project)),
            "worktree": worktree,
            "machine": self.hub.machine,
            "at": iso(at),
            "expires_at": iso(at),
            "member": None,
        }


def _distinct(entries: Iterable[PresenceEntry]) -> list[PresenceEntry]:
    """The first entry of each agent."""
    first: dict[tuple[str | None, ...], PresenceEntry] = {}
    for entry in entries:
        first.setdefault(_identity(entry), entry)
    return list(first.values())


def _identity(entry: PresenceEntry) -> tuple[str | None, ...]:
    return entry["project"], entry["agent"], entry["member"]

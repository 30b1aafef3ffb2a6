"""Who is here, and each agent as its user sees it: paused or waiting, with its pressure and its loop alarm."""

from collections.abc import Collection, Iterable
from dataclasses import replace
from itertools import chain
from sqlite3 import Row

from agent_memory.client.operations.coordination import Presence, address
from agent_memory.client.operations.steering import Agent
from agent_memory.conversations.history import Mark
from agent_memory.conversations.live import Conversation, Pause, family, heir
from agent_memory.conversations.loops import LoopDetector
from agent_memory.conversations.pressure import ContextPressure
from agent_memory.coordination.claims import store
from agent_memory.coordination.claims.shared import SharedClaims
from agent_memory.errors import InvalidInput, NotFound
from agent_memory.hub.caller import Caller
from agent_memory.hub.component import Component
from agent_memory.hub.hub import despite_outages
from agent_memory.projects.projects import Place
from agent_memory.text.names import did_you_mean, find
from cortexdb.model import GLOBAL, iso

_MOST_NAMED = 12


class Agents:
    def __init__(self, daemon: Component, shared: SharedClaims) -> None:
        self._daemon = daemon
        self._hub = daemon.hub
        self._shared = shared

    async def announce(self, caller: Caller, work: str, client: str | None, ttl: float = 1800) -> Presence:
        entry = (caller.project, caller.agent, work, client, caller.root, self._hub.machine)
        return self._presence(await self._shared.write(lambda db: store.announce(db, entry, self._hub.clock(), ttl)))

    async def withdraw(self, agent: str, spared_projects: Collection[str] = ()) -> None:
        await self._shared.write(lambda db: store.withdraw(db, agent, spared_projects))

    async def known(self, caller: Caller) -> list[Presence]:
        """It never waits on the network."""
        rows = await self._shared.read(lambda db: store.present(db, caller.overseen, self._hub.clock()))
        return [self._presence(row) for row in rows]

    async def who(self, caller: Caller) -> list[Agent]:
        """An agent that is paused or waits fires no hooks to renew its presence, and must not drop from sight."""
        await self._shared.refresh(caller.overseen)
        present, pauses = await self.known(caller), self._hub.conversations.pauses
        recalled = [e for e in self._recalled_here(caller) if e["agent"] in pauses or e["agent"] == family(e["agent"])]
        lapsed = (self.describe(caller, entry) for entry in _distinct(recalled, but=present))
        return [
            *(self.describe(caller, entry) for entry in present),
            *(a for a in lapsed if a["paused"] or a["waiting"]),
        ]

    def mark(self, session: str | None, kind: str, text: str, task: str | None = None) -> None:
        """Add to a conversation's timeline."""
        if session:
            self._hub.conversations.history.note(Mark(session, self._hub.clock(), kind, text, task))

    async def spelled(self, caller: Caller, typed: str) -> str:
        """The name as its agent spells it, if that agent is here."""
        if name := find(typed, (entry["agent"] for entry in self._recalled_here(caller))):
            return name
        present = await self.known(caller)
        addresses = (address(entry["agent"], entry["member"]) for entry in present)
        return find(typed, [*(entry["agent"] for entry in present), *addresses]) or typed

    async def called(self, caller: Caller, agent: str) -> list[Presence]:
        """The user's own agent of that name in each project that the caller oversees. A teammate's is refused."""
        known = [entry for entry in self._recalled_here(caller) if entry["agent"] == agent]
        if not known:  # the team's database is not needed to steer what is on this machine
            await self._shared.refresh(caller.overseen)
        everyone = await self.known(caller)
        present = [e for e in everyone if agent in (e["agent"], address(e["agent"], e["member"]))]
        own = _distinct([*(entry for entry in present if not entry["member"]), *known])
        if present and not own:
            member = present[0]["member"]
            raise InvalidInput(
                f"{agent} is an agent of your teammate {member}, and only they can steer it. "
                f"Ask {member}, or write to the agent with `agent-memory send`."
            )
        return own

    async def nobody_called(self, caller: Caller, agent: str) -> NotFound:
        names = list(dict.fromkeys(entry["agent"] for entry in await self.who(caller)))
        guess = did_you_mean(agent, names)
        more = f" and {len(names) - _MOST_NAMED} more" if len(names) > _MOST_NAMED else ""
        here = f"Here now: {', '.join(names[:_MOST_NAMED])}{more}." if names else "Nobody is here now."
        others = "" if caller.project == GLOBAL else " `--project global` reaches the agents of other projects."
        return NotFound(f"No agent is called {agent!r}.{guess} {here}{others}")

    def acting_as(self, caller: Caller, entry: Presence) -> Caller:
        return self.in_place(caller, entry["agent"], entry["project"], entry["worktree"])

    def in_place(self, caller: Caller, name: str, project_name: str | None, worktree: str | None) -> Caller:
        """The agent as a caller: in its project, and in its latest conversation."""
        project = self._hub.projects.named(project_name) if project_name else None
        agent = caller.moved(self._hub.projects, Place(project.id if project else GLOBAL, worktree))
        conversations = self._hub.conversations.called(self._hub.projects, agent.project, name)
        return replace(agent, agent=name, session=conversations[0].id if conversations else None)

    def describe(self, caller: Caller, entry: Presence) -> Agent:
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
        if entry["member"]:
            return described
        agent, conversations = self.acting_as(caller, entry), self._hub.conversations
        pause = conversations.pause_of(self._hub.projects, agent.project, agent.agent)
        described["session_id"] = agent.session or (pause.session if pause else None)
        if pause:
            described["paused"], described["pause_reason"] = True, pause.reason
        kin = conversations.called(self._hub.projects, agent.project, agent.agent, with_subagents=True)
        described["working"] = any(each.working for each in kin)
        with despite_outages():
            described["pressure"] = self._hub.get(ContextPressure).reading(agent)
        with despite_outages():
            callers = [replace(agent, agent=each.name, session=each.id) for each in kin] or [agent]
            described["loop"] = next(filter(None, map(self._hub.get(LoopDetector).alarm, callers)), None)
        if waits := next((each for each in kin if each.waits_for), None):
            described["waiting_for"], described["waiting_reason"] = waits.waits_for, waits.wait_reason
        elif described["loop"]:
            described["waiting_for"], described["waiting_reason"] = "mayday", described["loop"]
        described["waiting"] = described["waiting_for"] is not None
        return described

    def _recalled_here(self, caller: Caller) -> list[Presence]:
        """From conversations and pauses, whatever has become of their presence."""
        conversations = self._hub.conversations
        known: list[Conversation | Pause] = [*conversations.live.values(), *chain(*conversations.pauses.values())]
        seen = caller.overseen
        return [
            self._recalled(each) for each in known if seen is None or heir(self._hub.projects, each.project) in seen
        ]

    def _recalled(self, known: Conversation | Pause) -> Presence:
        name, root, at = (
            (known.agent, known.worktree, known.at)
            if isinstance(known, Pause)
            else (known.name, known.root, known.seen_at)
        )
        return {
            "agent": name,
            "work": known.work,
            "client": known.client,
            "project": self._hub.projects.name(heir(self._hub.projects, known.project)),
            "worktree": root,
            "machine": self._hub.machine,
            "at": iso(at),
            "expires_at": iso(at),
            "member": None,
        }

    def _presence(self, row: Row) -> Presence:
        return {
            "agent": row["agent"],
            "work": row["work"],
            "client": row["client"],
            "project": self._hub.projects.name(row["project"]),
            "worktree": row["worktree"],
            "machine": row["machine"],
            "at": iso(row["at"]),
            "expires_at": iso(row["expires_at"]),
            "member": row["member"],
        }


def _distinct(entries: Iterable[Presence], but: Iterable[Presence] = ()) -> list[Presence]:
    first: dict[tuple[str | None, ...], Presence] = {}
    for entry in entries:
        first.setdefault(_identity(entry), entry)
    known = set(map(_identity, but))
    return [entry for identity, entry in first.items() if identity not in known]


def _identity(entry: Presence) -> tuple[str | None, ...]:
    return entry["project"], entry["agent"], entry["member"]

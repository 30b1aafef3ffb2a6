"""Writes the brief: where work stands in one project, within a budget of tokens."""

import asyncio
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime

from agent_memory.core.caller import Caller
from agent_memory.core.hub import Daemon
from agent_memory.daemons.agent_coord import AgentCoord
from agent_memory.daemons.agent_msgqueue import AgentMsgqueue
from agent_memory.daemons.agent_taskqueue import AgentTaskqueue
from agent_memory.daemons.git_watcher import GitWatcher
from agent_memory.daemons.session_briefing.layout import Entry, Part, compose
from agent_memory.daemons.session_briefing.remembered import Remembered, ago
from agent_memory.errors import Unavailable
from agent_memory.runtime.bus import Topic
from cortexdb import StoreUnavailable
from cortexdb.projects import GLOBAL_NAME

# The order on the page, which is also the order in which the parts get room.
_ORDER = "stopped relevant lessons here live mail tasks notes directives commits decision note".split()  # noqa: SIM905


class SessionBriefing(Daemon):
    name = "session_briefing"

    async def get_context(self, caller: Caller, query: str | None, budget: int) -> str:
        parts: dict[str, Part] = {}
        unknown: list[str] = []
        colleagues: set[str] = set()

        @contextmanager
        def unless_down(what: str) -> Iterator[None]:
            try:
                yield
            except (Unavailable, StoreUnavailable):
                unknown.append(what)

        with unless_down("the latest commits"):
            await self.hub.daemon(GitWatcher).refresh(caller.project)
        with unless_down("who else is here"):
            parts["here"], colleagues = await self._here(caller)
        with unless_down("mail"):
            parts["mail"] = await self._mail(caller)
        with unless_down("due tasks"):
            parts["tasks"] = await self._tasks(caller)
        await self.hub.bus.caught_up(Topic.FILES, 0.5)  # a project that is new has directive files to be read
        now, most = self.hub.clock(), max(10, budget // 20)
        parts |= await self.hub.cortex.read(
            lambda db: Remembered(db, caller, now, query or "", most, colleagues).parts()
        )

        notices = [f"Missing from this brief: {', '.join(unknown)}. Run `agent-memory doctor`."] if unknown else []
        project = self.hub.projects.name(caller.project) or GLOBAL_NAME
        ordered = [parts[name] for name in _ORDER if name in parts]
        return await asyncio.to_thread(lambda: compose(project, ordered, notices, budget, self.hub.tokens.counter()))

    async def _here(self, caller: Caller) -> tuple[Part, set[str]]:
        coord = self.hub.daemon(AgentCoord)
        doing = {entry["agent"]: entry for entry in await coord.coord_who(caller)}
        holding = defaultdict(list)
        for claim in await coord.coord_claims(caller):
            holding[str(claim["holder"])].append(claim["resource"])
        others = [agent for agent in {**doing, **holding} if agent != caller.agent]
        entries = []
        for agent in others:
            presence = doing.get(agent)
            said = [f"{agent}: {presence['work'][:200]}" if presence and presence["work"] else agent]
            said += [f"holds {', '.join(holding[agent])}"] if holding[agent] else []
            elsewhere = presence and presence["worktree"] not in (None, caller.root)
            entries.append(Entry("; ".join(said), f"in {presence['worktree']}" if presence and elsewhere else ""))
        return Part("Who else is here", "agent", entries, share=2), doing.keys() - {caller.agent}

    async def _mail(self, caller: Caller) -> Part:
        entries = []
        for message in reversed(await self.hub.daemon(AgentMsgqueue).msg_inbox(caller, caller.agent, 0)):
            age = ago(self.hub.clock() - datetime.fromisoformat(message["at"]).timestamp())
            text = ": ".join(filter(None, (message["subject"], message["body"])))
            entries.append(Entry(text, f"{message['id']}, from {message['sender']}, {age}", 300))
        return Part("Mail", "message", entries, share=2)

    async def _tasks(self, caller: Caller) -> Part:
        tasks, total = await self.hub.daemon(AgentTaskqueue).due(caller)
        entries = [Entry(task["title"], f"{task['id']}, priority {task['priority']}", 200) for task in tasks]
        return Part("Due tasks", "task", entries, total)

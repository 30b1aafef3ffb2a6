"""What a brief takes from git and from other daemons: the work tree, commands, who else is here, mail and tasks."""

import asyncio
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import datetime

from agent_memory.briefs.commands import commands_that_work
from agent_memory.briefs.layout import Entry
from agent_memory.briefs.remembered import ago
from agent_memory.client.mail import without_repeat
from agent_memory.client.operations.coordination import Message, address
from agent_memory.client.operations.coordination import Presence as PresenceResult
from agent_memory.conversations.live import never_block
from agent_memory.coordination.claims.claims import Claims
from agent_memory.coordination.messages.mailboxes import Mailboxes
from agent_memory.coordination.presence import Presence
from agent_memory.coordination.tasks.queue import TaskQueue
from agent_memory.errors import Unavailable
from agent_memory.hub.caller import Caller
from agent_memory.hub.hub import Hub
from agent_memory.repository.watcher import GitWatcher
from agent_memory.repository.work_tree import WorkTree, WorkTrees
from agent_memory.text.names import main_agent
from cortexdb import StoreUnavailable


@dataclass(slots=True)
class Surroundings:
    work_tree: WorkTree | None = None
    agents: list[Entry] = field(default_factory=list)
    colleagues: set[str] = field(default_factory=set)  # the other agents that are at work now
    commands: list[Entry] = field(default_factory=list)
    mail: list[Entry] = field(default_factory=list)
    tasks: list[Entry] = field(default_factory=list)
    task_count: int = 0
    missing: list[str] = field(default_factory=list)  # what could not be had, because its daemon is down


async def gather(hub: Hub, caller: Caller, work_trees: WorkTrees, *, is_asked_for: bool) -> Surroundings:
    """It also has the latest commits stored, for the sections that come from CortexDB."""
    if not caller.root:
        return await _ask_daemons(hub, caller)
    work_tree, around = await asyncio.gather(
        work_trees.now(caller.root, is_asked_for=is_asked_for), _ask_daemons(hub, caller)
    )
    around.work_tree = work_tree
    return around


async def _ask_daemons(hub: Hub, caller: Caller) -> Surroundings:
    around = Surroundings()

    @contextmanager
    def unless_down(what: str) -> Iterator[None]:
        try:
            yield
        except (Unavailable, StoreUnavailable):
            around.missing.append(what)

    with unless_down("the latest commits"):
        await hub.get(GitWatcher).refresh(caller.project)
    with unless_down("who else is here"):
        around.agents, around.colleagues = await _agents(hub, caller)
    with unless_down("the commands that work here"):
        around.commands = await commands_that_work(hub, caller)
    with unless_down("mail"):
        around.mail = await _mail(hub, caller)
    with unless_down("due tasks"):
        around.tasks, around.task_count = await _tasks(hub, caller)
    return around


async def _agents(hub: Hub, caller: Caller) -> tuple[list[Entry], set[str]]:
    """Who else is here, and the names of those who are at work now."""
    present = {address(agent["agent"], agent["member"]): agent for agent in await hub.get(Presence).known(caller)}
    teammates = {name for name, agent in present.items() if agent["member"]}
    claims: defaultdict[str, list[str]] = defaultdict(list)
    for claim in await hub.get(Claims).known(caller):
        holder = address(str(claim["holder"]), claim["member"])
        claims[holder].append(claim["resource"])
        if claim["member"]:
            teammates.add(holder)
    idle = hub.get(Presence).idle()
    entries = []
    for name in dict.fromkeys([*present, *claims]):
        if name in teammates or not never_block(name, caller.agent):
            agent = present.get(name)
            citation = "a teammate's" if name in teammates else _other_work_tree(agent, caller)
            entries.append(Entry(_activity(name, agent, claims[name], is_idle=name in idle), citation))
    return entries, present.keys() - {main_agent(caller.agent), *idle}


def _activity(name: str, agent: PresenceResult | None, claims: list[str], is_idle: bool) -> str:
    text = f"{name} in {agent['client']}" if agent and agent["client"] else name
    if is_idle:
        text += ", waiting for its user"
    if agent and agent["work"]:
        text += f": {agent['work'][:200]}"
    if claims:
        text += f"; holds {', '.join(claims)}"
    return text


def _other_work_tree(agent: PresenceResult | None, caller: Caller) -> str:
    return f"in {agent['worktree']}" if agent and agent["worktree"] not in (None, caller.root) else ""


async def _mail(hub: Hub, caller: Caller) -> list[Entry]:
    entries = []
    for message in reversed(await hub.get(Mailboxes).waiting(caller, caller.agent)):
        age = ago(hub.clock() - datetime.fromisoformat(message["at"]).timestamp())
        entries.append(Entry(letter(message), f"{message['id']}, from {message['sender']}, {age}", 300, message["id"]))
    return entries


async def _tasks(hub: Hub, caller: Caller) -> tuple[list[Entry], int]:
    due, total = await hub.get(TaskQueue).due(caller)
    entries = []
    for task in due:
        whose = f", from {address(task['author'], task['member'])}" if task["member"] else ""
        entries.append(Entry(task["title"], f"{task['id']}, priority {task['priority']}{whose}", 200, task["id"]))
    return entries, total


def letter(message: Message) -> str:
    return ": ".join(filter(None, (without_repeat(message)["subject"], message["body"])))

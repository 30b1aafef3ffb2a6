"""The parts of a brief that come from other daemons: who else is here, mail and tasks."""

from collections import defaultdict
from datetime import datetime

from agent_memory.briefs.layout import Entry, Part
from agent_memory.briefs.remembered import ago
from agent_memory.client.mail import without_repeat
from agent_memory.client.operations.coordination import Message, address
from agent_memory.conversations.live import never_block
from agent_memory.coordination.claims.claims import Claims
from agent_memory.coordination.messages.mailboxes import Mailboxes
from agent_memory.coordination.presence import Presence
from agent_memory.coordination.tasks.queue import TaskQueue
from agent_memory.hub.caller import Caller
from agent_memory.hub.hub import Hub
from agent_memory.text.names import main_agent


async def here(hub: Hub, caller: Caller) -> tuple[Part, set[str]]:
    """With the names of the others who are at work now."""
    doing = {address(entry["agent"], entry["member"]): entry for entry in await hub.get(Presence).known(caller)}
    holding = defaultdict(list)
    teammates = {agent for agent, entry in doing.items() if entry["member"]}
    for claim in await hub.get(Claims).known(caller):
        holder = address(str(claim["holder"]), claim["member"])
        holding[holder].append(claim["resource"])
        teammates |= {holder} if claim["member"] else set()
    others = [agent for agent in {**doing, **holding} if agent in teammates or not never_block(agent, caller.agent)]
    entries, idle = [], hub.get(Presence).idle()
    for agent in others:
        presence = doing.get(agent)
        client = f" in {presence['client']}" if presence and presence["client"] else ""
        who = agent + client + (", waiting for its user" if agent in idle else "")
        said = [f"{who}: {presence['work'][:200]}" if presence and presence["work"] else who]
        said += [f"holds {', '.join(holding[agent])}"] if holding[agent] else []
        elsewhere = presence and presence["worktree"] not in (None, caller.root)
        place = f"in {presence['worktree']}" if presence and elsewhere else ""
        entries.append(Entry("; ".join(said), "a teammate's" if agent in teammates else place))
    return Part("Who else is here", "agent", entries, share=2), doing.keys() - {main_agent(caller.agent), *idle}


async def mail(hub: Hub, caller: Caller) -> Part:
    entries = []
    for message in reversed(await hub.get(Mailboxes).waiting(caller, caller.agent)):
        age = ago(hub.clock() - datetime.fromisoformat(message["at"]).timestamp())
        entries.append(Entry(letter(message), f"{message['id']}, from {message['sender']}, {age}", 300, message["id"]))
    return Part("Mail", "message", entries, share=2)


async def tasks(hub: Hub, caller: Caller) -> Part:
    due, total = await hub.get(TaskQueue).due(caller)
    entries = []
    for task in due:
        whose = f", from {address(task['author'], task['member'])}" if task["member"] else ""
        entries.append(Entry(task["title"], f"{task['id']}, priority {task['priority']}{whose}", 200, task["id"]))
    return Part("Due tasks", "task", entries, total)


def letter(message: Message) -> str:
    return ": ".join(filter(None, (without_repeat(message)["subject"], message["body"])))

"""Presence, claims, tasks, messages, events, loops and pressure."""

import json
from collections.abc import Callable
from typing import Any

from agent_memory import MemoryAPI
from agent_memory.cli import context
from agent_memory.cli.expose import expose
from agent_memory.cli.output import clipped, fields, local, say, table
from agent_memory.client import mail
from agent_memory.client.operations.conversations import Pressure
from agent_memory.client.operations.coordination import Claim, Message, Task, address
from agent_memory.client.operations.steering import Agent
from agent_memory.client.redaction_notices import with_redaction_notice
from agent_memory.text.plurals import counted

commands = context.Group()


def _named(key: str, member: str = "member") -> Callable[[Any], str]:
    """An agent, with the teammate whose it is."""
    return lambda result: address(result[key] or "", result[member])


def _claim(claim: Claim) -> None:
    until = local("expires_at")(claim)
    if claim.get("released"):
        say(f"Released {claim['resource']}.")
    elif claim["granted"]:
        say(f"{claim['holder']} holds {claim['resource']} until {until} (token {claim['token']}).")
    elif claim["holder"]:
        holder = _named("holder")(claim)
        reason = f" ({claim['reason']})" if claim["reason"] else ""
        say(f"Refused: {holder} holds {claim['held']} until {until}{reason}. Ask with `agent-memory msg send`.")
    else:
        say(f"You held no claim on exactly {claim['resource']}. `agent-memory claims` lists them.")


def _task(task: Task) -> None:
    say(_standing(task))


def _standing(task: Task) -> str:
    due = f", due {local('run_at')(task)}" if task["status"] == "pending" else ""
    return f"Task {task['id']} is {task['status']}{due}."


def _pushed(task: Task) -> None:
    say(with_redaction_notice(_standing(task), task["title"], task["body"]))
    if task["owner"] and (warning := mail.owner_warning(task, context.api().coord_who())):
        say(warning)


def _state(task: Task) -> str:
    if task["status"] == "leased":
        return f"leased to {_named('agent', 'agent_member')(task)}"
    return "blocked" if task["status"] == "pending" and task["blocked_by"] else task["status"]


def _title(task: Task) -> str:
    return clipped(f"[from {task['member']}] {task['title']}" if task["member"] else task["title"])


def _inbox(messages: list[Message]) -> None:
    letters = (
        f"{m['id']}  {local('at')(m)}  from {_named('sender')(m)}: {m['subject']}\n{m['body']}".strip()
        for m in messages
    )
    say("\n\n".join(letters) or "No mail.")


def _mail_warning(message: Message) -> str:
    if not (warning := mail.warning(message, context.api().coord_who())):
        return ""
    with MemoryAPI(project="global") as everywhere:
        return mail.misdirected(message, everywhere.coord_who()) or warning


def show_sent(message: Message) -> None:
    if message["queued"]:
        say(f"Queued {message['id']}. It goes out once the team can be reached; see `agent-memory team status`.")
        return
    say(with_redaction_notice(f"Sent {message['id']} to {_recipient(message)}.", message["subject"], message["body"]))
    if warning := _mail_warning(message):
        say(warning)


def _pressure(reading: Pressure) -> None:
    say(f"{reading['action']}: {reading['tokens']:,} of {reading['limit']:,} tokens")


def _held_up(agent: Agent) -> str:
    return "paused" if agent["paused"] else f"waiting ({agent['waiting_for']})" if agent["waiting"] else ""


_who = table(
    "Nobody is here.",
    agent=_named("agent"),
    client="client",
    project="project",
    since=local("at"),
    state=_held_up,
    work="work",
)
_claims = table(
    "No claims.", holder=_named("holder"), project="project", until=local("expires_at"), resource="resource"
)
expose(commands, "whoami", "whoami", fields)
expose(commands, "presence", "coord_presence", lambda entry: _who([entry]), words=True)
expose(commands, "who", "coord_who", _who)
expose(commands, "leave", "coord_leave", lambda claims: say(f"Left, and released {counted(len(claims), 'claim')}."))
expose(commands, "claim", "coord_claim", _claim, failed=lambda claim: not claim["granted"])
expose(commands, "release", "coord_release", _claim, failed=lambda claim: claim["holder"] and not claim["released"])
expose(commands, "claims", "coord_claims", _claims)


@commands.group()
def task() -> None:
    """Queue, take and finish tasks."""


_tasks = table(
    "No tasks.",
    id="id",
    pri="priority",
    status=_state,
    due=local("run_at"),
    owner=_named("owner", "owner_member"),
    title=_title,
)
expose(task, "push", "task_push", _pushed, words=True)
expose(task, "next", "task_next", lambda taken: fields(taken) if taken else say("No task is due."))
expose(task, "done", "task_done", _task, positional=["result"], words=True)
expose(task, "fail", "task_fail", _task, positional=["error"], words=True)
expose(task, "renew", "task_renew", _task)
expose(task, "cancel", "task_cancel", _task)
expose(task, "retry", "task_retry", _task)
expose(task, "list", "task_list", _tasks)
expose(task, "get", "task_get", fields)


@commands.group()
def msg() -> None:
    """Send and read messages."""


_recipient = _named("recipient", "recipient_member")
_outbox = table("Nothing sent.", id="id", sent=local("at"), to=_recipient, read_by="acked_by", subject="subject")
_messages = table("No messages.", id="id", sent=local("at"), sender=_named("sender"), to=_recipient, subject="subject")
expose(msg, "send", "msg_send", show_sent, positional=["body"])
expose(msg, "inbox", "msg_inbox", _inbox)
expose(msg, "ack", "msg_ack", lambda message: say(f"Acknowledged {message['id']}."))
expose(msg, "outbox", "msg_outbox", _outbox)
expose(msg, "list", "msg_list", _messages)

_events = table(
    "No events.",
    id="id",
    at=local("at"),
    author=_named("author"),
    topic="topic",
    data=lambda e: clipped(json.dumps(e["data"], ensure_ascii=False)),
)
expose(commands, "publish", "publish", lambda event: say(f"Published {event['id']}."))
expose(commands, "events", "events", _events)


@commands.group()
def loop() -> None:
    """Notice an agent that repeats itself."""


@commands.group()
def pressure() -> None:
    """Count the tokens in a session's context."""


expose(loop, "record", "record_call", lambda r: say(r.get("mayday", "No loop.")), positional=["args_hash"])
expose(pressure, "tick", "pressure_tick", _pressure, positional=["output_chars"])
expose(pressure, "flush", "pressure_flush", _pressure)

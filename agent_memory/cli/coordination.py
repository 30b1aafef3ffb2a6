"""Presence, claims, mail and events."""

import json
import sys
from collections.abc import Callable
from typing import Any

import click

from agent_memory import MemoryAPI
from agent_memory.cli import context
from agent_memory.cli.expose import expose, read_stdin
from agent_memory.cli.output import clipped, fields, local, report, say, table
from agent_memory.client import mail
from agent_memory.client.operations.coordination import Agent, Claim, Message, address
from agent_memory.client.redaction import with_redaction_notice
from agent_memory.errors import InvalidInput
from agent_memory.text.words import counted

commands = context.Group()

_LONGEST_SUBJECT = 72


def agent_column(key: str, member: str = "member") -> Callable[[Any], str]:
    """An agent, with the teammate whose it is."""
    return lambda result: address(result[key] or "", result[member])


def _claim(claim: Claim) -> None:
    until = local("expires_at")(claim)
    if claim.get("released"):
        say(f"Released {claim['resource']}.")
    elif claim["granted"]:
        say(f"{claim['holder']} holds {claim['resource']} until {until} (token {claim['token']}).")
    elif claim["holder"]:
        holder = agent_column("holder")(claim)
        reason = f" ({claim['reason']})" if claim["reason"] else ""
        say(f"Refused: {holder} holds {claim['held']} until {until}{reason}. Ask with `agent-memory msg send`.")
    else:
        say(f"You held no claim on exactly {claim['resource']}. `agent-memory claims` lists them.")


def _inbox(messages: list[Message]) -> None:
    letters = (
        f"{m['id']}  {local('at')(m)}  from {agent_column('sender')(m)}: {m['subject']}\n{m['body']}".strip()
        for m in messages
    )
    say("\n\n".join(letters) or "No mail.")


def _mail_warning(message: Message) -> str:
    if not (warning := mail.warning(message, context.api().coord_who())):
        return ""
    with MemoryAPI(project="global") as everywhere:
        return mail.misdirected(message, everywhere.coord_who()) or warning


def _show_sent(message: Message) -> None:
    if message["queued"]:
        say(f"Queued {message['id']}. It goes out once the team can be reached; see `agent-memory team status`.")
        return
    say(with_redaction_notice(f"Sent {message['id']} to {_recipient(message)}.", message["subject"], message["body"]))
    if warning := _mail_warning(message):
        say(warning)


def _held_up(agent: Agent) -> str:
    return "paused" if agent["paused"] else f"waiting ({agent['waiting_for']})" if agent["waiting"] else ""


_who = table(
    "Nobody is here.",
    agent=agent_column("agent"),
    client="client",
    project="project",
    since=local("at"),
    state=_held_up,
    work="work",
)
_claims = table(
    "No claims.", holder=agent_column("holder"), project="project", until=local("expires_at"), resource="resource"
)
expose(commands, "whoami", "whoami", fields)
expose(commands, "presence", "coord_presence", lambda entry: _who([entry]), words=True)
expose(commands, "who", "coord_who", _who)
expose(commands, "leave", "coord_leave", lambda claims: say(f"Left, and released {counted(len(claims), 'claim')}."))
expose(commands, "claim", "coord_claim", _claim, failed=lambda claim: not claim["granted"])
expose(commands, "release", "coord_release", _claim, failed=lambda claim: claim["holder"] and not claim["released"])
expose(commands, "claims", "coord_claims", _claims)


@commands.group()
def msg() -> None:
    """Send and read messages."""


_recipient = agent_column("recipient", "recipient_member")
_outbox = table("Nothing sent.", id="id", sent=local("at"), to=_recipient, read_by="acked_by", subject="subject")
_messages = table(
    "No messages.", id="id", sent=local("at"), sender=agent_column("sender"), to=_recipient, subject="subject"
)
expose(msg, "send", "msg_send", _show_sent, positional=["body"])
expose(msg, "inbox", "msg_inbox", _inbox)
expose(msg, "ack", "msg_ack", lambda message: say(f"Acknowledged {message['id']}."))
expose(msg, "outbox", "msg_outbox", _outbox)
expose(msg, "list", "msg_list", _messages)

_events = table(
    "No events.",
    id="id",
    at=local("at"),
    author=agent_column("author"),
    topic="topic",
    data=lambda e: clipped(json.dumps(e["data"], ensure_ascii=False)),
)
expose(commands, "publish", "publish", lambda event: say(f"Published {event['id']}."))
expose(commands, "events", "events", _events)


@commands.command()
@click.argument("recipient", metavar="AGENT")
@click.option("--subject", help="By default the text's first line.")
def send(recipient: str, subject: str | None) -> None:
    """Send standard input to an agent as mail. "*" is every agent in the project."""
    if sys.stdin.isatty():
        click.echo("Write the message, and end it with Ctrl-D.", err=True)
    if not (text := read_stdin().strip("\n")).strip():
        raise InvalidInput("Standard input is empty. Pipe the message in, as in `git diff | agent-memory send AGENT`.")
    api = context.api()
    report(api.msg_send(api.whoami()["agent"], recipient, subject or _subject(text), text), _show_sent)


def _subject(text: str) -> str:
    """Cut between words, so that no secret is cut in two before the service redacts it."""
    line = text.strip().splitlines()[0]
    return line if len(line) <= _LONGEST_SUBJECT else line[:_LONGEST_SUBJECT].rpartition(" ")[0] or "Message"

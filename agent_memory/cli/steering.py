"""Watching and steering agents: timelines, the dashboard, pauses, handoffs, loops and pressure."""

import json
import os
import shlex
import threading
from datetime import datetime
from urllib.parse import urlencode

import click

from agent_memory import hook
from agent_memory.cli import context
from agent_memory.cli.expose import expose, read_stdin
from agent_memory.cli.output import clipped, local, report, say, table
from agent_memory.client import mail
from agent_memory.client.operations.conversations import Pressure, Timeline
from agent_memory.client.operations.coordination import Agent, address
from agent_memory.client.operations.tasks import Task
from agent_memory.errors import InvalidInput

commands = context.Group()


@commands.command()
@click.argument("name", metavar="AGENT")
@click.argument("words", metavar="[REASON]...", nargs=-1)
@click.option("--reason", help="The reason, if it does not follow AGENT.")
def pause(name: str, words: tuple[str, ...], reason: str | None) -> None:
    """Stop an agent's tool calls until it is resumed. It is told the reason."""

    def show(agent: Agent) -> None:
        effect = "Its next tool call is stopped" if agent["client"] else "It has no hooks, so nothing stops its calls"
        say(f"Paused {name}. {effect}. Undo with `agent-memory resume {shlex.quote(name)}`.")

    report(context.api().agent_pause(name, reason or " ".join(words)), show)


@commands.command()
@click.argument("name", metavar="AGENT")
def resume(name: str) -> None:
    """Let a paused agent use its tools again."""

    def show(agent: Agent) -> None:
        idle = agent["session_id"] and not agent["working"]
        say(f"Resumed {name}." + (" Its turn has ended, so give it a prompt to go on." if idle else ""))

    report(context.api().agent_resume(name), show)


@commands.command()
@click.argument("name", metavar="AGENT")
@click.argument("receiver", metavar="[TO]", required=False)
@click.option("--to", help="The receiver, if it does not follow AGENT.")
@click.option("--reason", default="", help="What both agents are told.")
@click.option("--session-id", help="The conversation meant, if several have had that name.")
def handoff(name: str, receiver: str | None, to: str | None, reason: str, session_id: str | None) -> None:
    """Move an agent's goal, state, files, claims and tasks to another, or to the queue."""
    if receiver and to:
        raise click.UsageError("Name the receiver once. A reason goes after --reason.")
    api, to = context.api(), to or receiver

    def show(task: Task) -> None:
        say(f"Handed the work of {name} to {to or 'the queue'}, in task {task['id']}.\n{task['body']}")
        if to and to not in mail.names(present := api.coord_who()):
            here = (address(entry["agent"], entry["member"]) for entry in present)
            others = clipped(", ".join(each for each in here if each != name))
            say(
                f"\nNobody called {to} is here now. Start a client with AGENT_NAME={shlex.quote(to)}, or hand the work "
                f"to another.{others and f' Here now: {others}.'}"
            )

    report(api.handoff(name, to, reason, session_id=session_id), show)


@commands.command()
@click.argument("event", metavar="JSON")
@click.option("--session-id", help="The conversation or its agent; by default the one that the event names.")
def notify(event: str, session_id: str | None) -> None:
    """Add an event to a conversation's history: Codex's notify payload, or any object. "-" reads standard input."""
    if os.environ.get(hook.OFF_SWITCH, "").strip() not in ("", "0"):
        report({"recorded": False}, lambda _: say(f"Not recorded, since {hook.OFF_SWITCH} is set."))
        return
    try:
        parsed = json.loads(read_stdin() if event == "-" else event.removeprefix("\ufeff"))
    except (ValueError, RecursionError) as error:
        raise InvalidInput(f"""The event is not JSON ({error}). Write it as '{{"type": "deployed"}}'.""") from None
    if (title := os.environ.get(hook.TASK_TITLE)) and isinstance(parsed, dict) and "input-messages" in parsed:
        parsed["input-messages"] = [title]
    report(context.api().notify(parsed, session_id=session_id), lambda _: say("Recorded."))


@commands.command()
@click.argument("conversation", required=False)
@click.option("--list", "listing", is_flag=True, help="List the conversations instead.")
@click.option("--full", is_flag=True, help="Show each text whole.")
@click.option("--limit", default=50, show_default=True, help="The most to show.")
@click.option("--offset", default=0, help="How many of the newest to skip.")
def timeline(conversation: str | None, listing: bool, full: bool, limit: int, offset: int) -> None:
    """Show what a conversation did and what Atlas told it. Give its id or its agent; by default the latest."""
    if listing:
        report(context.api().list_conversations(limit, offset), lambda page: _conversations(page["conversations"]))
    else:
        report(context.api().get_timeline(conversation, limit, offset), lambda page: _timeline(page, full, offset))


_conversations = table(
    "No conversation has been recorded. `agent-memory connect` wires the clients.",
    agent="agent",
    client="client",
    project="project",
    seen=local("seen_at"),
    state=lambda each: "ended" if each["ended_at"] else "live",
    tokens_told="told_tokens",
    work="work",
)


def _timeline(page: Timeline, full: bool, offset: int) -> None:
    about = page["conversation"]
    say(f"{about['agent']} in {about['client']}, since {local('started_at')(about)} ({about['session_id']})")
    context_now = "".join(f" Its context holds {p['tokens']:,} of {p['limit']:,}." for p in page["pressure"][-1:])
    say(f"Atlas told it {about['told_tokens']:,} tokens.{context_now}\n\n")
    if (earlier := page["total"] - offset - len(page["entries"])) > 0:
        say(f"({earlier:,} earlier; see --limit and --offset)")
    for entry in page["entries"]:
        remarks = [
            f"subagent {entry['subagent'][-6:]}" if entry["subagent"] else "",
            "failed" if entry["failed"] else "",
            f"{entry['tokens']:,} tokens" if entry["tokens"] else "",
            f"conversation {entry['link']}" if entry["link"] else "",
        ]
        start = f"{datetime.fromisoformat(entry['at']).astimezone():%H:%M:%S}  {entry['kind']:<8} "
        text = f"{entry['text']}\n{entry['output']}".strip() if full else clipped(" ".join(entry["text"].split()), 100)
        end = f"  [{', '.join(filter(None, remarks))}]" if any(remarks) else ""
        say(start + text.replace("\n", "\n" + " " * len(start)) + end)


def _pressure(reading: Pressure) -> None:
    say(f"{reading['action']}: {reading['tokens']:,} of {reading['limit']:,} tokens")


@commands.group()
def loop() -> None:
    """Notice an agent that repeats itself."""


@commands.group()
def pressure() -> None:
    """Count the tokens in a session's context."""


expose(loop, "record", "record_call", lambda r: say(r.get("mayday", "No loop.")), positional=["args_hash"])
expose(pressure, "tick", "pressure_tick", _pressure, positional=["output_chars"])
expose(pressure, "flush", "pressure_flush", _pressure)


@commands.command()
@click.option("--port", type=click.IntRange(0, 65_535), default=7411, show_default=True, help="0 picks a free one.")
@click.option("--no-browser", is_flag=True, help="Only print the address.")
@click.pass_context
def dashboard(ctx: click.Context, port: int, no_browser: bool) -> None:
    """See and steer agents, memories, tasks and messages in a browser.

    It listens on this machine only, until Ctrl-C. The address that it prints holds the token: keep it to yourself.
    """
    import webbrowser

    from agent_memory.dashboard.backend import Backend
    from agent_memory.dashboard.guards import Access
    from agent_memory.dashboard.server import Server, listen

    with listen(port) as listener:
        api = context.api()
        project = api.whoami()["project"]  # which also starts the service
        view = f"&{urlencode({'project': project})}" if project and context.named_project() else ""
        access = Access(listener.getsockname()[1])
        server = Server(Backend(api.agent or api.login, api.settings), access)
        where = {"url": access.url() + view, "port": access.port, "token": access.token}
        click.echo("The Atlas dashboard runs until Ctrl-C, at:", err=True)
        report(where, lambda _: say(access.url() + view))
        if not no_browser:  # in a thread, since a browser in the terminal returns only when it is closed
            threading.Thread(target=webbrowser.open, args=[access.single_use_url() + view], daemon=True).start()
        server.run([listener])

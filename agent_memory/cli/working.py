"""The commands for running tasks. The worker is imported on use, since every `task` command loads this module."""

import json
import os
import time
from collections import Counter
from contextlib import suppress
from typing import TYPE_CHECKING

import click

from agent_memory.cli import context, output
from agent_memory.cli.coordination import task
from agent_memory.cli.expose import expose

if TYPE_CHECKING:
    from agent_memory.work.worker import Event

_WHILE_RUNNING = 0.5

commands = context.Group(commands=[task])

expose(task, "release", "task_release", lambda given: output.say(f"Task {given['id']} is {given['status']} again."))
expose(task, "append", "task_append", lambda added: output.say(f"Taken up to {added['position']}."), words=True)


@task.command("output")
@click.argument("id")
@click.option("--offset", type=click.IntRange(0), default=0, help="Where to read on: the `offset` that --json gave.")
@click.option("-f", "--follow", is_flag=True, help="Keep printing while the task runs.")
def task_output(id: str, offset: int, follow: bool) -> None:
    """What a task's runs on this machine printed."""
    api, texts = context.api(), []
    while (piece := api.task_output(id, offset))["text"] or (follow and piece["running"]):
        offset = piece["offset"]
        if not piece["text"]:
            time.sleep(_WHILE_RUNNING)
        elif context.wants_json():
            texts.append(piece["text"])
        else:
            click.echo(piece["text"], nl=False)  # it is kept without control characters
    if context.wants_json():
        output.report({**piece, "text": "".join(texts)}, print)
    elif not piece["offset"]:
        click.echo("No output is kept of this task. It has some once `agent-memory work` has run it here.", err=True)


@commands.command()
@click.argument("given", metavar="PROFILE")
@click.option("--until-empty", is_flag=True, help="Stop once no task is due, rather than wait for more.")
@click.option("--show", is_flag=True, help="Only check the profile and print it, as a start for your own.")
@click.pass_context
def work(ctx: click.Context, given: str, until_empty: bool, show: bool) -> None:
    """Run due tasks unattended, with a headless agent.

    PROFILE is claude-code, codex, gemini, a name in ~/.config/agent-memory/profiles/, or a YAML file's path.

    In a repository it takes that project's tasks and global ones; outside one, every project's. With --agent NAME it
    also takes those that NAME owns. Ctrl-C ends the agents and gives their tasks back.
    """
    import asyncio

    from agent_memory.work import profile as profiles
    from agent_memory.work.worker import Worker

    api = context.api()
    profile = profiles.read(profiles.find(given, api.settings))
    if show:
        output.report(profile.settings(), lambda _: output.say(profile.as_yaml()))
        return
    profile.program()  # before any task loses an attempt to it
    project = api.whoami()["project"]  # which also starts the service
    named = context.named_project()
    is_folder = not named or (named != "global" and os.path.isdir(os.path.expanduser(named)))
    start = os.path.realpath(os.path.expanduser(named)) if named and is_folder else os.getcwd()
    locator = (start if is_folder else named) if project or named else None
    outcomes: Counter[str] = Counter()

    def tell(event: "Event") -> None:
        outcomes[event["event"]] += 1
        with suppress(OSError):  # the work matters more than a terminal that has gone
            output.say(json.dumps(event) if context.wants_json() else _line(event))

    worker = Worker(profile, api.settings, name=api.agent, start=start, tell=tell)
    scope = f"the tasks of {project}" if project else "global tasks" if named else "the tasks of every project"
    until = "none is due" if until_empty else "Ctrl-C"
    click.echo(f"Working on {scope} as {', '.join(worker.names)}, until {until}.", err=True)
    asyncio.run(worker.run(locator, until_empty=until_empty))
    counts = [f"{outcomes[kind]} {kind}" for kind in ("done", "failed", "returned", "ended") if outcomes[kind]]
    click.echo(f"Stopped: {', '.join(counts)}." if counts else "No task was due.", err=True)


def _line(event: "Event") -> str:
    now, text = time.strftime("%H:%M:%S"), output.clipped(" ".join(event["text"].split()))
    if not (taken := event["task"]):
        return f"{now}  {event['text']}"
    if event["event"] == "started":
        where = f"{taken['project'] or 'global'}, attempt {taken['attempts']} of {taken['max_attempts']}"
        text = f"{output.clipped(' '.join(taken['title'].split()), 100)} ({where}, {event['agent']})"
    elif event["event"] == "failed":
        is_dead = taken["status"] == "dead"
        text += " (no attempt is left)" if is_dead else f" (due again {output.local('run_at')(taken)})"
    return f"{now}  {taken['id']}  {event['event']:<8}  {text}".rstrip()

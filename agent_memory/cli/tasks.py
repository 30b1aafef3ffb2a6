"""Tasks, and running them. The worker is imported on use, since every `task` command loads this module."""

import json
import os
import time
from collections import Counter
from contextlib import suppress
from typing import TYPE_CHECKING

import click

from agent_memory.cli import context, output
from agent_memory.cli.coordination import agent_column
from agent_memory.cli.expose import expose
from agent_memory.cli.output import clipped, fields, local, say, table
from agent_memory.client import mail
from agent_memory.client.operations.tasks import Task
from agent_memory.client.redaction import with_redaction_notice

if TYPE_CHECKING:
    from agent_memory.work.worker import Event

_POLL_INTERVAL = 0.5

commands = context.Group()


def _task(task: Task) -> None:
    say(_status_line(task))


def _status_line(task: Task) -> str:
    due = f", due {local('run_at')(task)}" if task["status"] == "pending" else ""
    return f"Task {task['id']} is {task['status']}{due}."


def _pushed(task: Task) -> None:
    say(with_redaction_notice(_status_line(task), task["title"], task["body"]))
    if task["owner"] and (warning := mail.owner_warning(task, context.api().coord_who())):
        say(warning)


def _state(task: Task) -> str:
    if task["status"] == "leased":
        return f"leased to {agent_column('agent', 'agent_member')(task)}"
    return "blocked" if task["status"] == "pending" and task["blocked_by"] else task["status"]


def _title(task: Task) -> str:
    return clipped(f"[from {task['member']}] {task['title']}" if task["member"] else task["title"])


@commands.group()
def task() -> None:
    """Queue, take and finish tasks."""


_tasks = table(
    "No tasks.",
    id="id",
    pri="priority",
    status=_state,
    due=local("run_at"),
    owner=agent_column("owner", "owner_member"),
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
            time.sleep(_POLL_INTERVAL)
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
    start, locator, scope = _scope(project, context.named_project())
    outcomes: Counter[str] = Counter()

    def tell(event: "Event") -> None:
        outcomes[event["event"]] += 1
        with suppress(OSError):  # the work matters more than a terminal that has gone
            output.say(json.dumps(event) if context.wants_json() else _line(event))

    worker = Worker(profile, api.settings, name=api.agent, start=start, on_event=tell)
    until = "none is due" if until_empty else "Ctrl-C"
    click.echo(f"Working on {scope} as {', '.join(worker.names)}, until {until}.", err=True)
    asyncio.run(worker.run(locator, until_empty=until_empty))
    counts = [f"{outcomes[kind]} {kind}" for kind in ("done", "failed", "returned", "ended") if outcomes[kind]]
    click.echo(f"Stopped: {', '.join(counts)}." if counts else "No task was due.", err=True)


def _scope(project: str | None, named: str | None) -> tuple[str, str | None, str]:
    """The folder that a worker starts in, the folder or name of its project, and its tasks in words."""
    if named and named != "global" and os.path.isdir(os.path.expanduser(named)):
        start = locator = os.path.realpath(os.path.expanduser(named))
    else:
        start = os.getcwd()
        locator = named or start
    if project:
        return start, locator, f"the tasks of {project}"
    if named:
        return start, locator, "global tasks"
    return start, None, "the tasks of every project"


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

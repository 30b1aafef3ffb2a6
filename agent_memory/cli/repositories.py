"""Projects and their repositories, and the commands behind git_watcher.py and directive_indexer.py."""

import sys
import time

import click

from agent_memory.cli import context, output
from agent_memory.cli.expose import expose
from agent_memory.cli.notes import show_index
from agent_memory.cli.output import say, table

commands = context.Group()

_repositories = table(
    "No repository is watched. Add one with `agent-memory git watch PATH`.",
    project="project",
    commits="commits",
    pending="pending",
    state="state",
    path=lambda repository: " ".join(filter(None, (repository["path"], repository["error"]))),
)


@commands.group()
def git() -> None:
    """Keep repositories' commits as memories."""


@git.command()
@click.argument("path", default=".", type=click.Path())
def watch(path: str) -> None:
    """Keep a repository's commits as memories, and wait until its history is in."""
    api = context.api()
    repository = api.git_watch(path)
    if repository["pending"]:
        with output.progress("Reading commits") as advance:
            while repository["pending"]:
                advance(repository["commits"], repository["commits"] + repository["pending"])
                time.sleep(0.1)
                latest = [each for each in api.git_status() if each["path"] == repository["path"]]
                repository = latest[0] if latest else {**repository, "pending": 0, "state": "unwatched"}
    output.report(repository, lambda watched: _repositories([watched]))
    if repository["error"]:
        sys.exit(1)


expose(git, "unwatch", "git_unwatch", lambda repository: say(f"No longer watching {repository['path']}."))
expose(git, "status", "git_status", _repositories)
expose(commands, "projects", "list_projects", table("No projects yet.", name="name", root="root"))


@commands.command("git-watcher", hidden=True)
@click.option("--status", is_flag=True, help="List the watched repositories.")
@click.option("--watch", "to_watch", metavar="PATH", help="Watch a repository.")
@click.option("--unwatch", "to_unwatch", metavar="PATH", help="Stop watching one.")
@click.pass_context
def git_watcher(ctx: click.Context, status: bool, to_watch: str | None, to_unwatch: str | None) -> None:
    """Keep repositories' commits as memories."""
    if to_watch is not None:
        ctx.invoke(watch, path=to_watch)
    if to_unwatch is not None:
        ctx.invoke(git.commands["unwatch"], path=to_unwatch)
    if status or (to_watch is None and to_unwatch is None):
        ctx.invoke(git.commands["status"])


@commands.command("directive-indexer", hidden=True)
@click.option("--reindex", is_flag=True, expose_value=False, help="Read every file again, as is the default.")
def directive_indexer() -> None:
    """Index the directive and Markdown files."""
    report = context.api().reindex()
    output.report(report, show_index)
    sys.exit(bool(report["problems"]))

"""Connecting agent clients."""

import sys

import click

from agent_memory import config
from agent_memory.agents.wiring.clients import CLIENTS, locate
from agent_memory.cli import context, output
from agent_memory.install import connections

commands = context.Group()

_names = click.argument("names", nargs=-1, type=click.Choice(list(CLIENTS)), metavar="[CLIENT]...")
_dry_run = click.option("--dry-run", is_flag=True, help="Show the change as a diff, and write nothing.")


@commands.command()
@_names
@_dry_run
def connect(names: tuple[str, ...], dry_run: bool) -> None:
    """Add Atlas's hooks, MCP server and skills to agent clients. All else in their files is kept.

    CLIENT is claude-code, gemini, codex or cursor; by default, those that are found. Where a client wants your
    approval, this says how to give it.
    """
    settings = config.load()
    chosen = [locate(name, settings) for name in names] or connections.found(settings)
    _report(connections.connect(settings, chosen, dry_run=dry_run), dry_run, connections.NONE_FOUND)


@commands.command()
@_names
@_dry_run
def disconnect(names: tuple[str, ...], dry_run: bool) -> None:
    """Take Atlas out of agent clients' settings. An update does not put it back.

    CLIENT is claude-code, gemini, codex or cursor; by default, all of them.
    """
    outcomes = connections.disconnect(config.load(), names or list(CLIENTS), dry_run=dry_run)
    shown = [outcome for outcome in outcomes if names or outcome.state != "not connected"]
    _report(shown, dry_run, "No agent client is connected.")


def _report(outcomes: list[connections.Outcome], dry_run: bool, empty: str) -> None:
    def show(_: object) -> None:
        for outcome in outcomes:
            if dry_run:
                for change in outcome.plan.changes:
                    output.say(change.diff())
            for line in outcome.lines(dry_run=dry_run):
                click.echo(line, err=outcome.state == "failed")
        if not outcomes:
            output.say(empty)

    rows = [
        {
            "client": outcome.client.name,
            "state": outcome.state,
            "dry_run": dry_run,
            "changes": [
                {"path": str(change.path), "action": change.action, **({"diff": change.diff()} if dry_run else {})}
                for change in outcome.plan.changes
            ],
            "approval": outcome.approval,
            "problems": outcome.plan.problems,
            "notes": outcome.plan.notes,
        }
        for outcome in outcomes
    ]
    output.report(rows, show)
    if any(outcome.plan.problems for outcome in outcomes):
        sys.exit(1)

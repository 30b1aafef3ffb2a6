"""Installing, updating and removing Atlas, and connecting agent clients."""

import sys

import click
from click.shell_completion import get_completion_class

from agent_memory import config
from agent_memory.agents.dialects import DIALECTS
from agent_memory.agents.wiring.clients import locate
from agent_memory.cli import context, output
from agent_memory.install import connections, deploy, venvs

commands = context.Group()


@commands.command(cls=click.Command)
@click.option("--no-connect", is_flag=True, help="Leave agent clients as they are, now and in later updates.")
def install(no_connect: bool) -> None:
    """Make this copy of Atlas your installation: launchers, the unit, a running service and the self-test.

    It connects the agent clients that it finds, except those that you disconnected or skipped before.
    """
    deploy.install(config.load(), click.echo, connect=not no_connect)


@commands.command(cls=click.Command)
@click.argument("source", required=False)
def update(source: str | None) -> None:
    """Install a newer version. If that fails, the old one keeps running.

    SOURCE is a checkout, a wheel or a git+ URL; by default, where Atlas was installed from.
    """
    venvs.update(config.load(), source, click.echo)


@commands.command(cls=click.Command)
@click.option("--yes", is_flag=True, expose_value=False, hidden=True)  # it loses nothing, so it asks nothing
def uninstall() -> None:
    """Disconnect the agent clients, stop the service and remove the program. All data and settings are kept."""
    deploy.uninstall(config.load(), click.echo)


@commands.command(cls=click.Command)
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]))
@click.pass_context
def completion(ctx: click.Context, shell: str) -> None:
    """Print the script for shell completion.

    For bash, add this to ~/.bashrc: eval "$(agent-memory completion bash)"
    """
    kind = get_completion_class(shell)
    assert kind is not None
    click.echo(kind(ctx.find_root().command, {}, "agent-memory", "_AGENT_MEMORY_COMPLETE").source())


_names = click.argument("names", nargs=-1, type=click.Choice(list(DIALECTS)), metavar="[CLIENT]...")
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
    outcomes = connections.disconnect(config.load(), names or list(DIALECTS), dry_run=dry_run)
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

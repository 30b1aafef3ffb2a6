"""A team on Postgres."""

import sys
from collections.abc import Callable
from typing import Any

import click

from agent_memory.cli import asking, context, output, team_text
from agent_memory.cli.expose import expose, read_stdin
from agent_memory.cli.output import say
from agent_memory.client.operations import OPERATIONS

commands = context.Group()


def _help(operation: str, parameter: str) -> str:
    return OPERATIONS[operation].documentation()[1][parameter]


def _access_options(command: Callable[..., None]) -> Callable[..., None]:
    for add in (
        click.option("--all", "all_projects", is_flag=True, help=_help("team_grant", "all_projects")),
        click.option("--read-only", is_flag=True, help=_help("team_grant", "read_only")),
        click.argument("projects", nargs=-1),
        click.argument("name"),
    ):
        command = add(command)
    return command


@commands.group()
def team() -> None:
    """Share projects' memory, claims and tasks with teammates, through Postgres."""


@team.command()
@click.argument("dsn", nargs=-1, metavar="[DSN]")
@click.option("--name", help="What teammates see you as. By default AGENT_NAME, else the login.")
def init(dsn: tuple[str, ...], name: str | None) -> None:
    """Create a team in a Postgres database, or migrate it.

    DSN is for a role that owns the database and may create roles; by default, the one given before. With -, it is read
    from standard input, and so stays out of the shell's history.
    """
    api = context.api()
    api.agent = api.agent or api.login  # a member is a person, even when their agent types this
    output.report(api.team_init(_secret(dsn, "DSN") if dsn else None, name=name), team_text.show_founded)


@team.command()
@click.option("--new-only", is_flag=True, help=_help("team_share", "new_only"))
@click.option("--into", metavar="NAME", help=_help("team_share", "into"))
@click.option("--dry-run", is_flag=True, help=_help("team_share", "dry_run"))
@asking.yes
def share(new_only: bool, into: str | None, dry_run: bool, yes: bool) -> None:
    """Show what would leave this machine, and share this project."""
    api = context.api()
    preview = api.team_share(dry_run=True, new_only=new_only, into=into)
    if dry_run:
        output.report(preview, lambda _: say(team_text.preview(preview)))
        return
    if not context.wants_json():
        say(team_text.preview(preview))
    elif not yes:
        click.echo(team_text.preview(preview), err=True)
    asking.ask(yes, "Share it?")
    output.report(api.team_share(new_only=new_only, into=into), team_text.show_shared)


@team.command()
@click.option("--erase", is_flag=True, help=_help("team_unshare", "erase"))
@asking.yes
def unshare(erase: bool, yes: bool) -> None:
    """Stop sending and receiving this project. This machine keeps its copy."""
    asking.ask(yes or not erase, "Delete this project's memories, tasks and messages from the server, for everyone?")
    output.report(context.api().team_unshare(erase=erase), team_text.show_unshared)


@team.command()
@_access_options
@click.option("--host", metavar="HOST[:PORT]", help="Where they reach the server, if that is not as in your DSN.")
def invite(name: str, projects: tuple[str, ...], **options: Any) -> None:
    """Print the token with which a teammate joins. It works once, on one machine, within a week.

    It covers PROJECTS, or else those that are shared now.
    """
    output.report(context.api().team_invite(name, projects, **options), team_text.show_invitation)


@team.command()
@_access_options
def grant(name: str, projects: tuple[str, ...], **options: Any) -> None:
    """Open more projects to a member, or change whether they may write.

    It covers PROJECTS, or else those that are shared now.
    """
    output.report(context.api().team_grant(name, projects, **options), team_text.show_granted)


@team.command()
@click.argument("token", nargs=-1, required=True, metavar="TOKEN")
def join(token: tuple[str, ...]) -> None:
    """Join a team. With -, the token is read from standard input."""
    output.report(context.api().team_join(_secret(token, "Token")), team_text.show_joined)


@team.command()
@click.argument("name")
@click.option("--yes", is_flag=True, expose_value=False, help="Changes nothing: this command does not ask.")
def revoke(name: str) -> None:
    """End a member's access, connections, claims and leases. What they wrote stays."""
    output.report(context.api().team_revoke(name), team_text.show_revoked)


@team.command()
@asking.yes
def leave(yes: bool) -> None:
    """Leave the team and delete its credentials. This machine keeps its copies."""
    api = context.api()
    if not yes and (backlog := api.team_status()["backlog"]):
        asking.ask(yes, f"Changes that have not reached the team yet ({backlog:,}) never will. Leave?")
    output.report(api.team_leave(), team_text.show_left)


def _secret(words: tuple[str, ...], label: str) -> str:
    """It is taken as any number of words, since a complaint about one too many would print it."""
    if words != ("-",):
        return " ".join(words)
    return str(click.prompt(label, hide_input=True, err=True)) if sys.stdin.isatty() else read_stdin()


expose(team, "status", "team_status", team_text.show_status, failed=lambda status: bool(status["problems"]))

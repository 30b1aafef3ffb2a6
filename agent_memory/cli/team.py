"""A team on Postgres."""

import shlex
import sys
from collections.abc import Callable
from typing import Any

import click

from agent_memory.cli import context, output
from agent_memory.cli.expose import expose, read_stdin
from agent_memory.cli.output import say, table
from agent_memory.client.operations import OPERATIONS
from agent_memory.client.operations.team import (
    CarriedClaim,
    Granted,
    Invitation,
    Joined,
    Left,
    Revoked,
    Sharing,
    TeamFounded,
    TeamMember,
    TeamProject,
    TeamStatus,
    Unshared,
)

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
    output.report(api.team_init(_secret(dsn, "DSN") if dsn else None, name=name), _show_founded)


@team.command()
@click.option("--new-only", is_flag=True, help=_help("team_share", "new_only"))
@click.option("--into", metavar="NAME", help=_help("team_share", "into"))
@click.option("--dry-run", is_flag=True, help=_help("team_share", "dry_run"))
@context.yes_option
def share(new_only: bool, into: str | None, dry_run: bool, yes: bool) -> None:
    """Show what would leave this machine, and share this project."""
    api = context.api()
    preview = api.team_share(dry_run=True, new_only=new_only, into=into)
    if dry_run:
        output.report(preview, lambda _: say(_preview_text(preview)))
        return
    if not context.wants_json():
        say(_preview_text(preview))
    elif not yes:
        click.echo(_preview_text(preview), err=True)
    context.confirm(yes, "Share it?")
    output.report(api.team_share(new_only=new_only, into=into), _show_shared)


@team.command()
@click.option("--erase", is_flag=True, help=_help("team_unshare", "erase"))
@context.yes_option
def unshare(erase: bool, yes: bool) -> None:
    """Stop sending and receiving this project. This machine keeps its copy."""
    context.confirm(
        yes or not erase, "Delete this project's memories, tasks and messages from the server, for everyone?"
    )
    output.report(context.api().team_unshare(erase=erase), _show_unshared)


@team.command()
@_access_options
@click.option("--host", metavar="HOST[:PORT]", help="Where they reach the server, if that is not as in your DSN.")
def invite(name: str, projects: tuple[str, ...], **options: Any) -> None:
    """Print the token with which a teammate joins. It works once, on one machine, within a week.

    It covers PROJECTS, or else those that are shared now.
    """
    output.report(context.api().team_invite(name, projects, **options), _show_invitation)


@team.command()
@_access_options
def grant(name: str, projects: tuple[str, ...], **options: Any) -> None:
    """Open more projects to a member, or change whether they may write.

    It covers PROJECTS, or else those that are shared now.
    """
    output.report(context.api().team_grant(name, projects, **options), _show_granted)


@team.command()
@click.argument("token", nargs=-1, required=True, metavar="TOKEN")
def join(token: tuple[str, ...]) -> None:
    """Join a team. With -, the token is read from standard input."""
    output.report(context.api().team_join(_secret(token, "Token")), _show_joined)


@team.command()
@click.argument("name")
@click.option("--yes", is_flag=True, expose_value=False, help="Changes nothing: this command does not ask.")
def revoke(name: str) -> None:
    """End a member's access, connections, claims and leases. What they wrote stays."""
    output.report(context.api().team_revoke(name), _show_revoked)


@team.command()
@context.yes_option
def leave(yes: bool) -> None:
    """Leave the team and delete its credentials. This machine keeps its copies."""
    api = context.api()
    if not yes and (backlog := api.team_status()["backlog"]):
        context.confirm(yes, f"Changes that have not reached the team yet ({backlog:,}) never will. Leave?")
    output.report(api.team_leave(), _show_left)


def _secret(words: tuple[str, ...], label: str) -> str:
    """It is taken as any number of words, since a complaint about one too many would print it."""
    if words != ("-",):
        return " ".join(words)
    return str(click.prompt(label, hide_input=True, err=True)) if sys.stdin.isatty() else read_stdin()


def _preview_text(sharing: Sharing) -> str:
    leaving = ", ".join(f"{kind} ({count:,})" for kind, count in sharing["leaving"].items())
    later = "its facts, decisions, lessons, session summaries, presence, claims, tasks, messages and events"
    lines = [
        f"Project      {sharing['project']}" + (f" ({sharing['origin']})" if sharing["origin"] else ""),
        f"Server       {sharing['server']}",
        f"Readers      {', '.join([*sharing['readers'], 'whoever is invited to it'])}, and the server's administrators",
        f"Leaves now   {leaving or 'nothing'}",
        f"From now on  {'nothing leaves, since your access is read-only' if sharing['read_only'] else later}",
        "Stays here   raw journals, commits, imported and global memories, and other projects",
    ]
    if not sharing["origin"]:
        lines.append(
            f"It has no remote origin to be known by, so teammates run {_into(sharing['name'])} in their copy."
        )
    return "\n".join(lines)


def _into(name: str, *more: str) -> str:
    return f"`agent-memory team share --into {shlex.join([name, *more])}`"


def _about_namesake(project: TeamProject) -> str:
    name, root = project["name"], project["namesake"] and project["namesake"]["root"]
    apart = f"Your own {name}{f' ({root})' if root else ''} is another project, and stays private."
    if root and project["root"]:
        return f"{apart} The team's is in {project['root']}."
    where = "" if root else f", where there is no folder named {name}"  # or --project would mean that folder
    return f"{apart} If the two are one, run {_into(name, '--project', root or name)}{where}."


def _access(granted: Granted) -> str:
    projects = "every project, later ones too" if granted["all_projects"] else ", ".join(granted["projects"])
    return f"{granted['name']} may {'read' if granted['read_only'] else 'read and write'} {projects or 'no project'}."


def _show_founded(founded: TeamFounded) -> None:
    schema = f"Applied {', '.join(founded['migrated'])}" if founded["migrated"] else "The schema is up to date"
    say(f"{schema}. You are {founded['member']}, a founder of the team at {founded['server']}.")
    if all(project["shared"] == "no" for project in founded["projects"]):
        say("Next, run `agent-memory team share` in a repository, and then `agent-memory team invite NAME`.")
    _show_problems(founded)


def _show_invitation(invitation: Invitation) -> None:
    until = output.local("expires_at")(invitation)
    say(f"{_access(invitation)} Send them this in private; it works once, until {until}:\n")
    say(f"agent-memory team join {invitation['token']}")
    for warning in invitation["warnings"]:
        say(f"\n{warning}")


def _show_granted(granted: Granted) -> None:
    say(f"{_access(granted)} They take up a new one by running `agent-memory team share` in it.")


def _show_shared(sharing: Sharing) -> None:
    renamed = "" if sharing["name"] == sharing["project"] else f", as the team's {sharing['name']}"
    say(f"{sharing['project']} is shared{renamed}.")
    _show_lost(sharing["claims"])


def _show_lost(claims: list[CarriedClaim]) -> None:
    for claim in claims:
        if claim["lost_to"]:
            say(f"{claim['holder']} has lost its claim on {claim['resource']}, which {claim['lost_to']} holds.")


def _show_revoked(revoked: Revoked) -> None:
    say(f"{revoked['name']} is revoked, and cut off. Their machine keeps what it had received.")


def _show_joined(status: Joined) -> None:
    say(f"You are {status['member']} in the team at {status['server']}.")
    for project in status["projects"]:
        if project["shared"] == "no":
            continue
        flow = "you receive the team's work, and send none" if project["read_only"] else "new work flows both ways"
        if project["project"] != project["name"]:
            flow += f", in the project that is {project['project']} here"
        say(f"  {project['name']}{f' ({origin})' if (origin := project['origin']) else ''}: {flow}.")
        if project["namesake"]:
            say(f"    {_about_namesake(project)}")
        elif not project["origin"] and not project["root"]:
            say(f"    It has no remote origin to be known by. In your copy, run {_into(project['name'])}.")
    if status["projects"]:
        say("What you stored before stays yours alone, until you run `agent-memory team share` in that project.")
    else:
        say("No project is open to you yet. Ask whoever invited you to `team grant` one.")
    if carried := sum(not claim["lost_to"] for claim in status["claims"]):
        say(f"Your agents' live claims ({carried:,}) now hold for the whole team. Their reasons were not sent.")
    _show_lost(status["claims"])
    _show_problems(status)


def _show_unshared(unshared: Unshared) -> None:
    server = "It is deleted from the server." if unshared["erased"] else "What was sent stays with the team."
    say(f"{unshared['project']} is no longer shared, and this machine keeps its copy. {server}")


def _show_left(left: Left) -> None:
    say("You have left the team. This machine keeps its copies.")
    if left["member"] and not left["told_server"]:
        say(f"The server could not be told. Ask a founder to run `team revoke {shlex.quote(left['member'])}`.")


def _show_status(status: TeamStatus) -> None:
    if not status["member"] and not status["problems"]:
        say("This machine is in no team. Run `agent-memory team init DSN`, or `agent-memory team join TOKEN`.")
    if status["member"]:
        trip = status["round_trip"]
        output.fields(
            {
                **{key: status[key] for key in ("member", "server", "state", "encrypted")},
                "round trip": trip and f"{trip * 1000:.1f} ms",
                "lag": f"{status['lag']:,.0f} s",
                "backlog": f"{status['backlog']:,}",
            }
        )
    for rows, show in ((status["projects"], _projects), (status["members"], _members)):
        if rows:
            say("")
            show(rows)
    for project in status["projects"]:
        if project["namesake"]:
            say(f"\nThe team's {project['name']} is {project['project']} here. {_about_namesake(project)}")
    _show_problems(status)


def _show_problems(status: TeamStatus) -> None:
    for problem in status["problems"]:
        say(f"\n{problem}")


def _reach(member: TeamMember) -> str:
    if member["founder"]:
        return "founder"
    named = [*member["writes"], *(f"{name} (read-only)" for name in member["reads"])]
    return ", ".join([*named, *(["later ones"] if member["all_projects"] else [])])


_projects = table(
    "",
    project="name",
    access=lambda project: "read-only" if project["read_only"] else "write",
    shared="shared",
    here=lambda p: p["root"] or ("run `team share` in your copy" if p["shared"] == "no" else "no folder yet"),
)
_members = table("", member="name", state="state", last_seen=output.local("seen_at"), backlog="backlog", access=_reach)

expose(team, "status", "team_status", _show_status, failed=lambda status: bool(status["problems"]))

"""What the team's commands print."""

import shlex

from agent_memory.cli import output
from agent_memory.cli.output import say, table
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


def preview(sharing: Sharing) -> str:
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


def show_founded(founded: TeamFounded) -> None:
    schema = f"Applied {', '.join(founded['migrated'])}" if founded["migrated"] else "The schema is up to date"
    say(f"{schema}. You are {founded['member']}, a founder of the team at {founded['server']}.")
    if all(project["shared"] == "no" for project in founded["projects"]):
        say("Next, run `agent-memory team share` in a repository, and then `agent-memory team invite NAME`.")
    _show_problems(founded)


def show_invitation(invitation: Invitation) -> None:
    until = output.local("expires_at")(invitation)
    say(f"{_access(invitation)} Send them this in private; it works once, until {until}:\n")
    say(f"agent-memory team join {invitation['token']}")
    for warning in invitation["warnings"]:
        say(f"\n{warning}")


def show_granted(granted: Granted) -> None:
    say(f"{_access(granted)} They take up a new one by running `agent-memory team share` in it.")


def show_shared(sharing: Sharing) -> None:
    renamed = "" if sharing["name"] == sharing["project"] else f", as the team's {sharing['name']}"
    say(f"{sharing['project']} is shared{renamed}.")
    _show_lost(sharing["claims"])


def _show_lost(claims: list[CarriedClaim]) -> None:
    for claim in claims:
        if claim["lost_to"]:
            say(f"{claim['holder']} has lost its claim on {claim['resource']}, which {claim['lost_to']} holds.")


def show_revoked(revoked: Revoked) -> None:
    say(f"{revoked['name']} is revoked, and cut off. Their machine keeps what it had received.")


def show_joined(status: Joined) -> None:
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


def show_unshared(unshared: Unshared) -> None:
    server = "It is deleted from the server." if unshared["erased"] else "What was sent stays with the team."
    say(f"{unshared['project']} is no longer shared, and this machine keeps its copy. {server}")


def show_left(left: Left) -> None:
    say("You have left the team. This machine keeps its copies.")
    if left["member"] and not left["told_server"]:
        say(f"The server could not be told. Ask a founder to run `team revoke {shlex.quote(left['member'])}`.")


def show_status(status: TeamStatus) -> None:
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

"""A team on Postgres."""

from typing import Annotated, Literal, TypedDict

from agent_memory.client.arguments import Chars, Name, Names
from agent_memory.client.operations.declaration import served_by

Secret = Annotated[str, Chars(64_000, redact=False)]
Member = Annotated[str, Chars(64, line=True, exact=True)]

TeamState = Literal["online", "offline", "revoked", "none"]


class TeamMember(TypedDict):
    name: str
    state: Literal["online", "away", "invited", "expired"]
    founder: bool
    all_projects: bool
    writes: list[str]  # of the projects that the caller can see
    reads: list[str]  # and may not write
    seen_at: str | None
    backlog: int  # as they last reported it


class Namesake(TypedDict):
    """A project of this machine's that has the name of one of the team's, and is not shared."""

    root: str | None


class TeamProject(TypedDict):
    name: str  # the team's
    origin: str | None
    project: str | None  # this machine's, if it is shared here
    root: str | None
    namesake: Namesake | None
    read_only: bool
    shared: Literal["everything", "new work", "no"]
    since: str | None


class TeamStatus(TypedDict):
    member: str | None
    server: str | None
    state: TeamState
    encrypted: bool | None
    round_trip: float | None
    lag: float  # seconds for which the server has been out of reach, or something has been waiting to go to it
    backlog: int
    members: list[TeamMember]
    projects: list[TeamProject]
    problems: list[str]


class TeamFounded(TeamStatus):
    migrated: list[str]


class CarriedClaim(TypedDict):
    """An explicit claim that was made before its project was shared here."""

    project: str | None
    resource: str
    holder: str
    lost_to: str | None  # the agent that was in its way, if it was dropped


class Joined(TeamStatus):
    claims: list[CarriedClaim]


class Sharing(TypedDict):
    project: str
    name: str  # the team's
    server: str
    origin: str | None
    readers: list[str]  # the other members who can read it
    read_only: bool
    leaving: dict[str, int]
    shared: bool  # false for a preview
    claims: list[CarriedClaim]


class Unshared(TypedDict):
    project: str
    erased: bool


class Granted(TypedDict):
    name: str
    projects: list[str]
    all_projects: bool
    read_only: bool


class Invitation(Granted):
    token: str
    expires_at: str  # unless it has been used by then
    server: str
    warnings: list[str]


class Revoked(TypedDict):
    name: str
    connections: int


class Left(TypedDict):
    member: str | None
    told_server: bool
    unsent: int


class TeamOperations:
    @served_by("pg_broadcast", extra_time=600)
    def team_init(self, dsn: Secret | None = None, *, name: Member | None = None) -> TeamFounded:
        """Create a team in a Postgres database, or bring its schema up to date, and be its founder.

        dsn: For a role that owns the database and may create roles. By default, the one given before.
        name: What teammates see you as. By default, the caller's name.
        """

    @served_by("pg_broadcast", extra_time=600)
    def team_share(self, *, dry_run: bool = False, new_only: bool = False, into: Name | None = None) -> Sharing:
        """Share this project with the team.

        dry_run: Only say what would leave this machine, and who could read it.
        new_only: Keep what is stored already to this machine. Live claims still go, without their reasons.
        into: The team's project that this one is, where no origin tells.
        """

    @served_by("pg_broadcast", extra_time=600)
    def team_unshare(self, *, erase: bool = False) -> Unshared:
        """Stop sending and receiving this project. This machine keeps its copy.

        erase: Also delete the project from the server, for everyone. Members keep their copies. Founders only.
        """

    @served_by("pg_broadcast", extra_time=30)
    def team_invite(
        self,
        name: Member,
        projects: Names = (),
        *,
        read_only: bool = False,
        all_projects: bool = False,
        host: Name | None = None,
    ) -> Invitation:
        """Make the token with which one teammate's machine joins. It works once, within a week.

        projects: The team's projects that it covers. By default, those that are shared now.
        read_only: They receive, and send nothing.
        all_projects: Also cover projects that are shared later, and let them add their own.
        host: HOST or HOST:PORT at which they reach the server, if that is not as in your DSN.
        """

    @served_by("pg_broadcast", extra_time=30)
    def team_grant(
        self, name: Member, projects: Names = (), *, read_only: bool = False, all_projects: bool = False
    ) -> Granted:
        """Open more projects to a member, or change whether they may write.

        projects: The team's projects. By default, those that are shared now.
        read_only: They receive, and send nothing.
        all_projects: Also cover projects that are shared later, and let them add their own.
        """

    @served_by("pg_broadcast", extra_time=30)
    def team_join(self, token: Secret) -> Joined:
        """Join a team. New work and live claims in its projects are shared; what this machine stored before is not."""

    @served_by("pg_broadcast", extra_time=30)
    def team_revoke(self, name: Member) -> Revoked:
        """End a member's access, connections, claims and leases. What they wrote stays."""

    @served_by("pg_broadcast", extra_time=60)
    def team_leave(self) -> Left:
        """Leave the team and delete its credentials. This machine keeps its copies."""

    @served_by("pg_broadcast", reads=True)
    def team_status(self) -> TeamStatus:
        """The team's members and projects, the lag and the backlog."""

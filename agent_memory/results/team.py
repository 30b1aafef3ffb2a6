from typing import Literal, TypedDict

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

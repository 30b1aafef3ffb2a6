"""A team on Postgres."""

from typing import Annotated

from agent_memory import results
from agent_memory.arguments import Chars, Name, Names
from agent_memory.operations.declaring import served_by

Secret = Annotated[str, Chars(64_000, redact=False)]
Member = Annotated[str, Chars(64, line=True, exact=True)]


class TeamOperations:
    @served_by("pg_broadcast", extra_time=600)
    def team_init(self, dsn: Secret | None = None, *, name: Member | None = None) -> results.TeamFounded:
        """Create a team in a Postgres database, or bring its schema up to date, and be its founder.

        dsn: For a role that owns the database and may create roles. By default, the one given before.
        name: What teammates see you as. By default, the caller's name.
        """

    @served_by("pg_broadcast", extra_time=600)
    def team_share(self, *, dry_run: bool = False, new_only: bool = False, into: Name | None = None) -> results.Sharing:
        """Share this project with the team.

        dry_run: Only say what would leave this machine, and who could read it.
        new_only: Keep what is stored already to this machine. Live claims still go, without their reasons.
        into: The team's project that this one is, where no origin tells.
        """

    @served_by("pg_broadcast", extra_time=600)
    def team_unshare(self, *, erase: bool = False) -> results.Unshared:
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
    ) -> results.Invitation:
        """Make the token with which one teammate's machine joins. It works once, within a week.

        projects: The team's projects that it covers. By default, those that are shared now.
        read_only: They receive, and send nothing.
        all_projects: Also cover projects that are shared later, and let them add their own.
        host: HOST or HOST:PORT at which they reach the server, if that is not as in your DSN.
        """

    @served_by("pg_broadcast", extra_time=30)
    def team_grant(
        self, name: Member, projects: Names = (), *, read_only: bool = False, all_projects: bool = False
    ) -> results.Granted:
        """Open more projects to a member, or change whether they may write.

        projects: The team's projects. By default, those that are shared now.
        read_only: They receive, and send nothing.
        all_projects: Also cover projects that are shared later, and let them add their own.
        """

    @served_by("pg_broadcast", extra_time=30)
    def team_join(self, token: Secret) -> results.Joined:
        """Join a team. New work and live claims in its projects are shared; what this machine stored before is not."""

    @served_by("pg_broadcast", extra_time=30)
    def team_revoke(self, name: Member) -> results.Revoked:
        """End a member's access, connections, claims and leases. What they wrote stays."""

    @served_by("pg_broadcast", extra_time=60)
    def team_leave(self) -> results.Left:
        """Leave the team and delete its credentials. This machine keeps its copies."""

    @served_by("pg_broadcast", reads=True)
    def team_status(self) -> results.TeamStatus:
        """The team's members and projects, the lag and the backlog."""

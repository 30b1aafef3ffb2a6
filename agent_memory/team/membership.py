"""This machine's membership of a team and the projects that it shares, as saved in team.json."""

import json
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from sqlite3 import Connection

from agent_memory.config import Settings
from agent_memory.errors import InvalidInput, Unavailable
from agent_memory.platform import files
from agent_memory.storage.timeline import Shift


@dataclass(frozen=True, slots=True)
class Share:
    id: str  # the team's id for the project
    project: str  # this store's
    name: str  # the team's name for it
    read_only: bool
    since: float  # when it was shared or joined here, by this service's clock
    whole: bool = False  # the user has shared what was stored before then, too
    carrying: bool = False  # some of that has still to be uploaded
    origin: str | None = None  # the remote by which members know it


@dataclass(frozen=True, slots=True)
class Membership:
    """Holds no secret: the login is in `credentials`."""

    member: str
    role: str
    server: str
    shares: tuple[Share, ...] = ()
    revoked: bool = False
    members: tuple[str, ...] = ()  # the team's members as last read, including this one

    def member_in(self, agent: str) -> str | None:
        """The member whose agent this name means, if it is an address."""
        _, at, member = agent.lower().rpartition("@")
        return next((name for name in self.members if at and name.lower() == member), None)

    def check_own(self, agent: str) -> None:
        """Refuse a name for one of this machine's agents that ends in @MEMBER."""
        if member := self.member_in(agent):
            raise InvalidInput(
                f"{agent} is how the team addresses an agent of {member}'s, so none can act as that. "
                "Give it another name, with --agent or AGENT_NAME."
            )


def load(settings: Settings) -> Membership | None:
    path = file_for(settings)
    try:
        saved = json.loads(path.read_bytes())
        shares = tuple(Share(**share) for share in saved["shares"])
        return Membership(**saved | {"shares": shares, "members": tuple(saved.get("members", ()))})
    except FileNotFoundError:
        return None
    except (OSError, ValueError, TypeError, KeyError, AttributeError):
        raise Unavailable(f"{path} cannot be read. Put back a copy, or run `agent-memory team leave`.") from None


def save(settings: Settings, membership: Membership | None) -> None:
    path = file_for(settings)
    try:
        if membership:
            files.write(path, json.dumps(asdict(membership), indent=2).encode() + b"\n")
        else:
            path.unlink(missing_ok=True)
    except OSError as error:
        raise Unavailable(f"Cannot write {path}: {error.strerror}. Check the free space and permissions.") from None


def file_for(settings: Settings) -> Path:
    return settings.cortex_dir / "team.json"


def move_timestamps(settings: Settings, cortex: Connection, shift: Shift) -> None:
    """The clock has been set. A share's `since` divides private work from the team's, so it moves with that work.

    Call it before CortexDB's own times move. It has the same `since`, so a share that differs has been moved already.
    """
    unmoved = dict(cortex.execute("SELECT project, since FROM shared_projects").fetchall())
    if not unmoved or not (saved := load(settings)):
        return
    shares = []
    for share in saved.shares:
        seconds = shift.of(share.since) if unmoved.get(share.project) == share.since else 0
        shares.append(replace(share, since=share.since + seconds))
    save(settings, replace(saved, shares=tuple(shares)))

"""What `team status` reports."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from agent_memory.client.operations.team import TeamProject, TeamStatus
from agent_memory.hub.hub import Hub
from agent_memory.team.team import Share, Team
from cortexdb.model import iso

if TYPE_CHECKING:
    from agent_memory.team.roster import Offer


def unreached(team: Team) -> TeamStatus:
    """As far as it is known with no word from the server."""
    standing = team.membership
    return {
        "member": standing.member if standing else None,
        "server": standing.server if standing else None,
        "state": "none" if not standing else "revoked" if standing.revoked else "offline",
        "encrypted": None,
        "round_trip": None,
        "lag": 0.0,
        "backlog": 0,
        "members": [],
        "projects": [],
        "problems": [team.trouble] if team.trouble else [],
    }


def projects(hub: Hub, team: Team, offers: Sequence["Offer"]) -> list[TeamProject]:
    listed = [_shared(hub, team, share) for share in team.shares.values()]
    listed += [_offered(offer) for offer in offers if not team.with_id(offer.id)]
    return sorted(listed, key=lambda project: project["name"])


def _shared(hub: Hub, team: Team, share: Share) -> TeamProject:
    namesake = hub.projects.named(share.name)
    return {
        "name": share.name,
        "origin": share.origin,
        "project": hub.projects.name(share.project),
        "root": hub.projects.by_id[share.project].root,
        "namesake": {"root": namesake.root} if namesake and not team.shared(namesake.id) else None,
        "read_only": share.read_only,
        "shared": "everything" if share.whole else "new work",
        "since": iso(share.since),
    }


def _offered(offer: "Offer") -> TeamProject:
    return {
        "name": offer.name,
        "origin": offer.remote,
        "project": None,
        "root": None,
        "namesake": None,
        "read_only": offer.read_only,
        "shared": "no",
        "since": None,
    }

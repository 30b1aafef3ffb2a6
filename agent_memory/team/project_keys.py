"""How one machine's project and the team's are known to be the same."""

import asyncio

from agent_memory.projects.checkout import local_path, locate, origin_url
from agent_memory.projects.lookup import Projects
from agent_memory.team.roster import Offer
from cortexdb.projects import Project


async def known_as(project: Project) -> tuple[str, str]:
    """The alias and stamp that the team gets: its latest origin, or else the repository on this disk, or its name."""
    if origins := [alias for alias in project.aliases if alias.startswith("origin:")]:
        return origins[-1], ""
    if project.root and (checkout := await asyncio.to_thread(locate, project.root)):
        if url := await origin_url(checkout):
            upstream = await asyncio.to_thread(local_path, url, checkout)
            checkout = await asyncio.to_thread(locate, upstream) or checkout
        return checkout.alias, checkout.stamp
    return (f"id:{project.id}" if project.root else f"name:{project.name}"), ""


async def take_on(projects: Projects, offer: Offer) -> str:
    """The id of the project here, which is made if this machine has not seen it."""
    kind, _, rest = offer.origin.partition(":")
    namesake = projects.named(rest)
    if kind == "git":  # on another machine, the same path may well be another repository
        checkout = await asyncio.to_thread(locate, rest)
        same = checkout is not None and (checkout.alias, checkout.stamp) == (offer.origin, offer.stamp)
    else:
        same = kind == "origin" or (kind == "name" and not (namesake and namesake.root))
    await projects.receive(offer.id, offer.name, {offer.origin: offer.stamp} if same else {})
    project = projects.with_id(offer.id)
    assert project
    return project.id

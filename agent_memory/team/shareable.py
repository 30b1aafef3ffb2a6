"""The interfaces through which the team reaches the features whose data it shares."""

from agent_memory.client.operations.team import CarriedClaim


class Shareable:
    """A component with data that goes to the team. Every method is optional."""

    async def share_preview(self, project: str) -> dict[str, int]:
        """How many of each thing would leave the machine if the project were shared, by plural noun."""
        return {}

    async def on_share(self, project: str) -> None:
        """The user shares what this machine holds: upload it. It is called again until it has succeeded."""

    async def on_unshare(self, project: str) -> None:
        """Sharing is about to end. `Team.shared` still knows the project, but the server may be out of reach."""

    async def team_backlog(self) -> int:
        """How many things wait to go to the team."""
        return 0


class ClaimUploader:
    """Live claims go to the team even when nothing else that is stored does, or two machines could hold one file."""

    async def count_to_carry(self, project: str) -> int:
        """How many claims `carry` would upload."""
        raise NotImplementedError

    async def carry(self, project: str) -> list[CarriedClaim]:
        """Upload the claims that were granted on this machine, and say what became of each."""
        raise NotImplementedError

"""What a component does when one of its projects is shared with a team."""


class Shareable:
    async def share_preview(self, project: str) -> dict[str, int]:
        """How many of each thing would leave the machine if the project were shared, by plural noun."""
        return {}

    async def on_share(self, project: str) -> None:
        """The user shares what this machine holds: carry it over. It is called again until it has succeeded."""

    async def on_unshare(self, project: str) -> None:
        """Sharing is about to end. `Team.shared` still knows the project, but the server may be out of reach."""

    async def team_backlog(self) -> int:
        """How many things wait to go to the team."""
        return 0

"""Where Cursor keeps its hooks and servers."""

from pathlib import Path

from agent_memory.agents.cursor.hooks import MOMENTS
from agent_memory.agents.wiring.layout import TIMEOUT, Layout

MOVED_BY = None


def layout(home: Path, moved: Path | None) -> Layout:
    folder = home / ".cursor"
    return Layout(
        title="Cursor",
        programs=("cursor", "cursor-agent"),
        traces=(folder,),
        folder=folder,
        hooks_file=folder / "hooks.json",
        servers_file=folder / "mcp.json",
        timeouts=dict.fromkeys(MOMENTS, TIMEOUT),
        approval="Restart Cursor, and enable the atlas server in its MCP settings if it is off.",
        grouped=False,
        preamble={"version": 1},
    )

"""Where Claude Code keeps its hooks and servers."""

from pathlib import Path

from agent_memory.agents.claude_code.hooks import MOMENTS
from agent_memory.agents.wiring.layout import TIMEOUT, Layout

MOVED_BY = "CLAUDE_CONFIG_DIR"


def layout(home: Path, moved: Path | None) -> Layout:
    folder, state = moved or home / ".claude", (moved or home) / ".claude.json"
    return Layout(
        title="Claude Code",
        programs=("claude",),
        traces=(folder, state),
        folder=folder,
        hooks_file=folder / "settings.json",
        servers_file=state,
        timeouts=dict.fromkeys(MOMENTS, TIMEOUT),
        approval="Start `claude` anew, and trust the folder if it asks. It also asks before it first uses a tool of "
        "Atlas's; to allow them all, add mcp__atlas in /permissions.",
    )

"""Where Codex keeps its hooks and servers."""

from pathlib import Path

from agent_memory import config
from agent_memory.agents.codex.hooks import MOMENTS
from agent_memory.agents.wiring.layout import TIMEOUT, Layout

_MOST_AT_AN_END = 3
MOVED_BY = "CODEX_HOME"


def layout(home: Path, moved: Path | None) -> Layout:
    folder = moved or home / ".codex"
    return Layout(
        title="Codex",
        programs=("codex",),
        traces=(folder,),
        folder=folder,
        hooks_file=folder / "hooks.json",
        servers_file=folder / "config.toml",
        timeouts=dict.fromkeys(MOMENTS, TIMEOUT) | dict.fromkeys(("SessionEnd", "Interrupt"), _MOST_AT_AN_END),
        approval="Start `codex`, type /hooks and trust Atlas's hooks. Until then Codex skips them without a word.",
        # Codex gives a server only the variables that are named here.
        server_options={"env_vars": [variable for variable in config.VARIABLES if variable.startswith("AGENT_")]},
    )

"""Where Gemini CLI keeps its hooks and servers."""

from pathlib import Path

from agent_memory.agents.gemini.hooks import MOMENTS
from agent_memory.agents.wiring.layout import TIMEOUT, Layout

# The folder itself proves nothing, since Atlas keeps its memory there.
_TRACES = "settings.json trustedFolders.json oauth_creds.json installation_id"
MOVED_BY = "GEMINI_CLI_HOME"


def layout(home: Path, moved: Path | None) -> Layout:
    folder = (moved or home) / ".gemini"
    return Layout(
        title="Gemini CLI",
        programs=("gemini",),
        traces=tuple(folder / name for name in _TRACES.split()),
        folder=folder,
        hooks_file=folder / "settings.json",
        servers_file=folder / "settings.json",
        timeouts=dict.fromkeys(MOMENTS, TIMEOUT * 1000),
        approval="Start `gemini` anew, and trust the folder when it asks, or with /permissions. "
        "It runs no hooks in a folder that is not trusted.",
        comments=True,
    )

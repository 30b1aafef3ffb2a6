"""The table of importers. The CLI makes its `import` commands from it, so each importer loads only on first use."""

from collections.abc import Callable
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from agent_memory.transfer.importers.interface import Importer

Loader = Callable[[], "Importer"]


class Source(NamedTuple):
    load: Loader  # it imports a module, so the service calls it in a thread
    summary: str
    place: str  # where it looks by default, in words for --help
    variables: tuple[str, ...]  # the caller's environment variables that it reads, besides HOME
    has_projects: bool  # its files say which project they belong to; otherwise they go to the caller's


SOURCES: dict[str, Source] = {}


def register(
    name: str, summary: str, place: str = "", variables: tuple[str, ...] = (), has_projects: bool = False
) -> Callable[[Loader], Loader]:
    def add(load: Loader) -> Loader:
        SOURCES[name] = Source(load, summary, place, variables, has_projects)
        return load

    return add


@register(
    "gstack",
    "Bring in gstack's learnings, decisions, timeline, reviews and checkpoints.",
    place="$GSTACK_HOME or ~/.gstack",
    variables=("GSTACK_HOME", "GSTACK_PROJECT_SLUG"),
    has_projects=True,
)
def _gstack() -> "Importer":
    from agent_memory.transfer.importers import gstack

    return gstack


@register(
    "claude-memory",
    "Bring in Claude Code's auto-memory.",
    place="$CLAUDE_CONFIG_DIR or ~/.claude",
    variables=("CLAUDE_CONFIG_DIR",),
    has_projects=True,
)
def _claude_memory() -> "Importer":
    from agent_memory.transfer.importers import claude_memory

    return claude_memory


@register(
    "mcp-memory",
    "Bring in the MCP memory server's graph, to this project.",
    place="$MEMORY_FILE_PATH or the installed server's",
    variables=("MEMORY_FILE_PATH",),
)
def _mcp_memory() -> "Importer":
    from agent_memory.transfer.importers import mcp_memory

    return mcp_memory


@register("markdown", "Bring in a Markdown file or a folder of them, to this project.")
def _markdown() -> "Importer":
    from agent_memory.transfer.importers import markdown

    return markdown

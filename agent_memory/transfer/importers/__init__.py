"""Readers of other tools' memory. They only read; `daemons/memory_sync` keeps cursors, stores, reports and follows.

An importer is a module here with the two functions of `model.Importer`, and a line in `SOURCES`. The CLI makes its
commands from that table, so this file imports none of the modules.
"""

from typing import NamedTuple


class Source(NamedTuple):
    module: str
    summary: str
    place: str = ""  # where it looks unless it is told, in words
    variables: tuple[str, ...] = ()  # those of the caller's environment that it reads, besides HOME
    has_projects: bool = False  # its files say which project they are of; otherwise they are the caller's


SOURCES = {
    "gstack": Source(
        "gstack",
        "Bring in gstack's learnings, decisions, timeline, reviews and checkpoints.",
        "$GSTACK_HOME or ~/.gstack",
        ("GSTACK_HOME", "GSTACK_PROJECT_SLUG"),
        has_projects=True,
    ),
    "claude-memory": Source(
        "claude_memory",
        "Bring in Claude Code's auto-memory.",
        "$CLAUDE_CONFIG_DIR or ~/.claude",
        ("CLAUDE_CONFIG_DIR",),
        has_projects=True,
    ),
    "mcp-memory": Source(
        "mcp_memory",
        "Bring in the MCP memory server's graph, to this project.",
        "$MEMORY_FILE_PATH or the installed server's",
        ("MEMORY_FILE_PATH",),
    ),
    "markdown": Source("markdown", "Bring in a Markdown file or a folder of them, to this project."),
}

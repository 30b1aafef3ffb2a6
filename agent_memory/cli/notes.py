"""The Markdown files."""

from agent_memory import results
from agent_memory.cli import context
from agent_memory.cli.expose import expose
from agent_memory.cli.output import say

commands = context.Group()


def show_index(report: results.IndexReport) -> None:
    say("\n".join([f"Indexed {report['sections']:,} sections of {report['files']:,} files.", *report["problems"]]))


@commands.group()
def warm() -> None:
    """Read and write projects/SLUG.md. The file named after a project is in its brief."""


@commands.group()
def knowledge() -> None:
    """Read and write knowledge/SLUG.md."""


expose(warm, "read", "get_warm", say)
expose(warm, "write", "write_warm", lambda _: say("Written."))
expose(knowledge, "read", "get_knowledge", say)
expose(knowledge, "write", "write_knowledge", lambda _: say("Written."))
expose(commands, "hot", "get_hot", say)
expose(commands, "reindex", "reindex", show_index, failed=lambda report: bool(report["problems"]))
expose(commands, "folders", "watched_folders", lambda folders: say("\n".join(folders)))

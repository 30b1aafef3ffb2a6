"""The Markdown files."""

import click

from agent_memory.cli import context
from agent_memory.cli.expose import expose
from agent_memory.cli.output import clipped, say, table
from agent_memory.client.operations.notes import (
    Backlink,
    BrokenLink,
    IndexReport,
    KnowledgeGraph,
    NoteEntry,
    NoteText,
    VaultReport,
)
from agent_memory.client.redaction import with_redaction_notice
from agent_memory.text.words import counted

commands = context.Group()


def _show_written(text: str) -> None:
    say(with_redaction_notice("Written.", text))


def show_index(report: IndexReport) -> None:
    outcome = f"Indexed {counted(report['sections'], 'section')} of {counted(report['files'], 'file')}."
    say("\n".join([outcome, *report["problems"]]))


def _show_entries(entries: list[NoteEntry]) -> None:
    table(
        "No notes found. `agent-memory knowledge write SLUG TEXT` adds one.",
        slug="slug",
        links=lambda entry: len(entry["links_to"]),
        backlinks=lambda entry: len(entry["backlinks"]),
        broken=lambda entry: len(entry["broken"]) or "",
        title=_described,
    )(entries)
    for entry in entries:
        for problem in entry["problems"]:
            _remark(f"{entry['slug']}.md: {problem}")


def _show_note(note: NoteText) -> None:
    say(note["text"])
    remarks = [f"{note['slug']}.md: {problem}" for problem in note["problems"]]
    for title, names in (("Linked from", note["backlinks"]), ("Broken links", note["broken"])):
        if names:
            remarks.append(clipped(f"{title} ({len(names):,}): {', '.join(names)}", 400))
    if remarks:
        _remark("")
    for line in remarks:
        _remark(line)


def _show_graph(graph: KnowledgeGraph) -> None:
    targets: dict[str, list[str]] = {node["id"]: [] for node in graph["nodes"] if node["exists"]}
    for edge in graph["edges"]:
        targets[edge["source"]].append(edge["target"] + ("" if edge["target"] in targets else " (missing)"))
    table("No notes.", note=lambda row: row[0], links_to=lambda row: row[1])(targets.items())


def _show_rebuild(report: VaultReport) -> None:
    outcome = f"Wrote {' and '.join(report['written'])}." if report["written"] else "No page had to be written."
    say(f"Notes: {report['notes']:,}. Links: {report['links']:,}. Broken: {len(report['broken']):,}. {outcome}")
    if report["broken"]:
        _show_broken(report["broken"])
    for problem in report["problems"]:
        say(problem)


def _described(entry: NoteEntry) -> str:
    description = f": {entry['description']}" if entry["description"] else ""
    return " ".join([clipped(entry["title"] + description, 160), *(f"#{tag}" for tag in entry["tags"])])


def _place(link: Backlink | BrokenLink) -> str:
    return f"{link['source']}.md:{link['line']}"


def _remark(line: str) -> None:
    """On standard error, so that a pipe gets the note alone."""
    click.secho("".join(filter(str.isprintable, line)), err=True, dim=True)


_show_backlinks = table("No backlinks.", place=_place, link="link", line="context")
_show_broken = table("No broken links.", place=_place, missing="missing", link="link")


@commands.group()
def warm() -> None:
    """Read and write projects/SLUG.md. The file named after a project is in its brief."""


@commands.group()
def knowledge() -> None:
    """List, read and write the linked notes in knowledge/, which is an Obsidian vault."""


expose(warm, "read", "get_warm", say)
expose(warm, "write", "write_warm", _show_written)
expose(knowledge, "list", "list_knowledge", _show_entries, positional=["words"], words=True)
expose(knowledge, "read", "read_knowledge", _show_note, words=True)
expose(knowledge, "cat", "get_knowledge", say)
expose(knowledge, "write", "write_knowledge", _show_written)
expose(knowledge, "backlinks", "knowledge_backlinks", _show_backlinks, words=True)
expose(knowledge, "broken", "knowledge_broken_links", _show_broken, failed=bool)
expose(knowledge, "graph", "knowledge_graph", _show_graph)
expose(knowledge, "rebuild", "rebuild_knowledge", _show_rebuild)
expose(commands, "hot", "get_hot", say)
expose(commands, "reindex", "reindex", show_index, failed=lambda report: bool(report["problems"]))
expose(commands, "folders", "watched_folders", lambda folders: say("\n".join(folders)))

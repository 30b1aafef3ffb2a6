"""The text of MANIFEST.md and GRAPH.md. It follows from the notes' text alone, so it changes only when they do."""

import posixpath
from collections import Counter
from collections.abc import Iterator, Sequence
from urllib.parse import quote

from agent_memory.notes import files
from agent_memory.notes.vault import mermaid
from agent_memory.notes.vault.note import Note, label
from agent_memory.notes.vault.vault import Vault
from agent_memory.text.patterns import regex
from agent_memory.text.words import counted

_MOST_LISTED = 200
# Markdown's own, and Obsidian's tags, formulas, comments, highlights and anchors.
_SYNTAX = regex(r"[\\`*_\[\]<>|&~#$%=^]")
_NOT_IN_A_URL = regex(r"[^\w/.-]")


def render(vault: Vault) -> dict[str, str]:
    """Each page's text by its file name. A vault without notes has none."""
    if not vault.notes:
        return {}
    pages = {files.MANIFEST: _manifest(vault), files.GRAPH: _graph(vault)}
    return {name: "\n\n".join([files.GENERATED, *paragraphs]) + "\n" for name, paragraphs in pages.items()}


def _manifest(vault: Vault) -> Iterator[str]:
    yield "# Manifest"
    counts = {"note": len(vault.notes), "link": len(vault.links), "broken link": len(vault.broken)}
    yield ", ".join(counted(count, noun) for noun, count in counts.items()) + "."
    rows: dict[str, list[str]] = {}
    for note in vault.notes.values():
        sources = {reference.source for reference in vault.backlinks(note.slug)}
        cells = map(_text, (note.description, ", ".join(note.tags), ", ".join(note.aliases), str(len(sources))))
        rows.setdefault(posixpath.dirname(note.file), []).append(f"| {' | '.join([_link(note), *cells])} |")
    for folder in sorted(rows):
        yield f"## {_text(label(folder))}/" if folder else "## Notes"
        yield "\n".join(
            ["| Note | Description | Tags | Aliases | Linked from |", "|---|---|---|---|--:|", *rows[folder]]
        )
    broken = [
        f"{_link(vault.notes[each.source])}, line {each.link.line}: no such {each.missing}: {_text(each.link.written)}"
        for each in vault.broken[:_MOST_LISTED]
    ]
    yield from _section("Broken links", broken, len(vault.broken))
    problems = [f"{_link(note)}: {_text(why)}" for note in vault.notes.values() for why in vault.problems(note)]
    yield from _section("Problems", problems[:_MOST_LISTED], len(problems))


def _section(title: str, entries: Sequence[str], total: int) -> Iterator[str]:
    if entries:
        yield f"## {title}"
        yield "\n".join(f"- {entry}" for entry in entries)
    if total > len(entries):
        yield f"`agent-memory knowledge rebuild` lists all {total:,}."


def _graph(vault: Vault) -> Iterator[str]:
    yield "# Graph"
    uses = Counter(note.title for note in vault.notes.values())
    titles = {slug: note.title if uses[note.title] == 1 else label(slug) for slug, note in vault.notes.items()}
    edges = vault.edges()
    chart = mermaid.chart(titles, edges)
    whole = f"{counted(len(titles), 'note')} and {counted(len(edges), 'connection')}"
    if (chart.nodes, chart.edges) == (len(titles), len(edges)):
        yield f"{whole}."
    else:
        yield (
            f"Of {whole}, these are the {chart.nodes:,} best-connected notes and {chart.edges:,} connections among "
            "them. `agent-memory knowledge graph` gives them all."
        )
    yield f"```mermaid\n{chart.text}```"


def _link(note: Note) -> str:
    return f"[{_text(note.title)}]({_NOT_IN_A_URL.sub(lambda match: quote(match[0]), note.file)})"


def _text(text: str) -> str:
    return _SYNTAX.sub(r"\\\g<0>", text)

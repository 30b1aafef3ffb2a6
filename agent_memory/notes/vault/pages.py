"""MANIFEST.md and GRAPH.md, the pages that are generated in the vault's folder.

Their text follows from the notes' text alone, and an unchanged page is not written, so no write leads to another.
"""

import os
import posixpath
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote

from agent_memory.errors import AtlasError
from agent_memory.notes import files
from agent_memory.notes.vault.note import Note, label
from agent_memory.notes.vault.vault import Reference, Vault
from agent_memory.text import markdown
from agent_memory.text.patterns import regex
from agent_memory.text.words import counted

_MOST_LISTED = 200
# Markdown's own, and Obsidian's tags, formulas, comments, highlights and anchors.
_SYNTAX = regex(r"[\\`*_\[\]<>|&~#$%=^]")
_NOT_IN_A_URL = regex(r"[^\w/.-]")

MOST_EDGES = 500  # Mermaid's `maxEdges`
LONGEST_CHART = 50_000  # and its `maxTextSize`, in UTF-16 units, of which a text never has more than bytes
MOST_NODES = 150  # more cannot be read

_HEADER = "flowchart LR\n"
_ROOM_FOR_EDGES = MOST_EDGES * len("  n150 --> n150\n")
# Even between quotes, Mermaid reads Markdown, HTML, formulas, icons and `direction TB`.
_MERMAID_SYNTAX = regex(r"(?<![^\W_])[-,]|[^\w ,-]|_|(?<=direction) ", re.IGNORECASE)


class Publisher:
    """Writes the pages, unless the user has made one their own."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.failures: list[str] = []
        self.remarks: list[str] = []
        self._vault: Vault | None = None
        self._texts: dict[str, str] = {}

    def publish(self, vault: Vault) -> list[str]:
        """Gives the names of the pages that it wrote."""
        if vault is not self._vault:
            self._vault, self._texts = vault, render(vault)
        written, failures, remarks = [], [], []
        for name in files.PAGES:
            path = self.folder / name
            try:
                if os.path.lexists(path) and not files.is_generated(path):
                    remarks.append(f"{name} is your own file, so it is not generated. Rename it if you want that.")
                elif name not in self._texts:
                    path.unlink(missing_ok=True)
                elif files.rewrite(path, partial(_updated, self._texts[name]))[1]:
                    written.append(name)
            except (AtlasError, OSError) as error:
                failures.append(f"{files.KNOWLEDGE}/{name} is not kept up to date: {error}")
        self.failures, self.remarks = failures, remarks
        return written


def _updated(page: str, current: str | None) -> tuple[str, bool]:
    if current is not None and not files.is_marked(current):  # the user has taken it over just now
        return current, False
    text = markdown.front_matter(current or "") + page  # a plug-in that added it would only add it again
    return text, text != current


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
        cells = map(_escaped, (note.description, ", ".join(note.tags), ", ".join(note.aliases), str(len(sources))))
        rows.setdefault(posixpath.dirname(note.file), []).append(f"| {' | '.join([_link(note), *cells])} |")
    for folder in sorted(rows):
        yield f"## {_escaped(label(folder))}/" if folder else "## Notes"
        yield "\n".join(
            ["| Note | Description | Tags | Aliases | Linked from |", "|---|---|---|---|--:|", *rows[folder]]
        )
    broken = [_broken_link(vault, reference) for reference in vault.broken[:_MOST_LISTED]]
    yield from _section("Broken links", broken, len(vault.broken))
    problems = [f"{_link(note)}: {_escaped(why)}" for note in vault.notes.values() for why in vault.problems(note)]
    yield from _section("Problems", problems[:_MOST_LISTED], len(problems))


def _broken_link(vault: Vault, reference: Reference) -> str:
    note, link = vault.notes[reference.source], reference.link
    return f"{_link(note)}, line {link.line}: no such {reference.missing}: {_escaped(link.written)}"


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
    chart = flowchart(titles, edges)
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
    return f"[{_escaped(note.title)}]({_NOT_IN_A_URL.sub(lambda match: quote(match[0]), note.file)})"


def _escaped(text: str) -> str:
    return _SYNTAX.sub(r"\\\g<0>", text)


class Chart(NamedTuple):
    text: str
    nodes: int
    edges: int


def flowchart(titles: Mapping[str, str], links: Iterable[tuple[str, str]]) -> Chart:
    """A Mermaid chart that a viewer with the default limits will draw. If not all fit, the best-linked notes do."""
    edges = list(links)
    labels = _node_labels(titles, edges)
    ids = {slug: f"n{number}" for number, slug in enumerate((slug for slug in titles if slug in labels), 1)}
    drawn = _edges_to_draw([(source, target) for source, target in edges if source in ids and target in ids])
    lines = [f'  {id}["{labels[slug]}"]\n' for slug, id in ids.items()]
    lines += [f"  {ids[source]} --> {ids[target]}\n" for source, target in drawn]
    return Chart(_HEADER + "".join(lines), len(ids), len(drawn))


def _node_labels(titles: Mapping[str, str], edges: Sequence[tuple[str, str]]) -> dict[str, str]:
    degree = Counter(slug for edge in edges for slug in edge)
    room = LONGEST_CHART - len(_HEADER) - _ROOM_FOR_EDGES
    labels = {}
    for slug in sorted(titles, key=lambda slug: -degree[slug])[:MOST_NODES]:
        text = _MERMAID_SYNTAX.sub(lambda match: f"#{ord(match[0])};", markdown.one_line(titles[slug], 60))
        room -= len(f'  n150["{text}"]\n'.encode())
        if room < 0:
            break
        labels[slug] = text
    return labels


def _edges_to_draw(edges: Sequence[tuple[str, str]]) -> list[tuple[str, str]]:
    """If there are too many, each note's first edges go first, so that none is left unconnected."""
    seen: Counter[str] = Counter()
    rank = {}
    for edge in edges:
        rank[edge] = min(seen[slug] for slug in edge)
        seen.update(edge)
    return sorted(sorted(rank, key=rank.__getitem__)[:MOST_EDGES])

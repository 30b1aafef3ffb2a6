"""The vault's links as a Mermaid flowchart that a viewer with Mermaid's default limits will draw."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from agent_memory.text import markdown
from agent_memory.text.patterns import regex

MOST_EDGES = 500  # Mermaid's `maxEdges`
LONGEST = 50_000  # and its `maxTextSize`, in UTF-16 units, of which a text never has more than bytes
MOST_NODES = 150  # more cannot be read

_HEADER = "flowchart LR\n"
_ROOM_FOR_EDGES = MOST_EDGES * len("  n150 --> n150\n")
# Even between quotes, Mermaid reads Markdown, HTML, formulas, icons and `direction TB`.
_SYNTAX = regex(r"(?<![^\W_])[-,]|[^\w ,-]|_|(?<=direction) ", re.IGNORECASE)


class Chart(NamedTuple):
    text: str
    nodes: int
    edges: int


def chart(titles: Mapping[str, str], links: Iterable[tuple[str, str]]) -> Chart:
    """If not all fit: the notes with the most links, and first the edges that leave none of those standing alone."""
    edges = list(links)
    degree = Counter(slug for edge in edges for slug in edge)
    room = LONGEST - len(_HEADER) - _ROOM_FOR_EDGES
    labels = {}
    for slug in sorted(titles, key=lambda slug: -degree[slug])[:MOST_NODES]:
        label = _SYNTAX.sub(lambda match: f"#{ord(match[0])};", markdown.one_line(titles[slug], 60))
        room -= len(f'  n150["{label}"]\n'.encode())
        if room < 0:
            break
        labels[slug] = label
    ids = {slug: f"n{number}" for number, slug in enumerate((slug for slug in titles if slug in labels), 1)}
    seen: Counter[str] = Counter()
    rank = {}
    for edge in (edge for edge in edges if edge[0] in ids and edge[1] in ids):
        rank[edge] = min(seen[slug] for slug in edge)
        seen.update(edge)
    drawn = sorted(sorted(rank, key=rank.__getitem__)[:MOST_EDGES])
    lines = [f'  {id}["{labels[slug]}"]\n' for slug, id in ids.items()]
    lines += [f"  {ids[source]} --> {ids[target]}\n" for source, target in drawn]
    return Chart(_HEADER + "".join(lines), len(ids), len(drawn))

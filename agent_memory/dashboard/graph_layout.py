"""Where the knowledge graph's notes go in its picture. The same graph always gives the same picture."""

import math
from collections import Counter
from functools import lru_cache
from typing import NamedTuple

from agent_memory.client.operations.notes import GraphNode, KnowledgeGraph

MOST_NOTES = 80

_ROUNDS = 250
_ASPECT = 1.6
_ROOM = (150, 52)  # that a note and its label take
_MARGIN = (90, 44)


class Dot(NamedTuple):
    note: GraphNode
    x: int
    y: int
    radius: float


class Picture(NamedTuple):
    width: int
    height: int
    dots: list[Dot]
    lines: list[tuple[Dot, Dot]]


def draw(graph: KnowledgeGraph, focus: str | None) -> Picture:
    links = sorted({(edge["source"], edge["target"]) for edge in graph["edges"] if edge["source"] != edge["target"]})
    degree = Counter(end for link in links for end in link)
    notes = _chosen(graph["nodes"], links, degree, focus)
    if not notes:
        return Picture(*_MARGIN, [], [])
    number = {note["id"]: place for place, note in enumerate(notes)}
    pairs = tuple((number[one], number[other]) for one, other in links if one in number and other in number)
    dots = [
        Dot(note, x, y, round(min(14, 4 + 2 * math.sqrt(degree[note["id"]])), 1))
        for note, (x, y) in zip(notes, _places(len(notes), pairs), strict=True)
    ]
    return Picture(*_size(dots), dots, [(dots[one], dots[other]) for one, other in pairs])


def _chosen(
    notes: list[GraphNode], links: list[tuple[str, str]], degree: Counter[str], focus: str | None
) -> list[GraphNode]:
    """If there are too many: the note in focus, its neighbours, and then those with most links."""
    near = {end for link in links if focus in link for end in link}
    ranked = sorted(notes, key=lambda n: (n["id"] != focus, n["id"] not in near, -degree[n["id"]], n["id"]))
    return sorted(ranked[:MOST_NOTES], key=lambda note: note["id"])


def _size(dots: list[Dot]) -> tuple[int, int]:
    return max(dot.x for dot in dots) + _MARGIN[0], max(dot.y for dot in dots) + _MARGIN[1]


@lru_cache(maxsize=16)
def _places(count: int, pairs: tuple[tuple[int, int], ...]) -> list[tuple[int, int]]:
    """Links pull and all notes push. Each then takes the nearest free cell of a brick pattern, so no labels overlap."""
    import numpy as np

    places = np.random.default_rng(1).normal(size=(count, 2))
    linked = np.zeros((count, count))
    for one, other in pairs:
        linked[one, other] = linked[other, one] = 1
    gravity = np.where(linked.any(axis=1), 0.5, 1.5)[:, None]  # or a note without links would drift far out
    for step in np.geomspace(1, 0.01, _ROUNDS):
        apart = places[:, None] - places[None]
        distance = np.linalg.norm(apart, axis=2).clip(0.01)
        force = (apart * (distance**-2 - linked * distance)[..., None]).sum(axis=1) - gravity * places
        places += force * (step / np.linalg.norm(force, axis=1).clip(1))[:, None]

    height = math.sqrt(3.5 * count * _ROOM[0] * _ROOM[1] / _ASPECT)
    rows, columns = math.ceil(height / _ROOM[1]), math.ceil(height * _ASPECT / _ROOM[0])
    cells = np.array([(column + row % 2 / 2, row) for row in range(rows) for column in range(columns)]) * _ROOM
    wanted = (places - places.min(axis=0)) / np.ptp(places, axis=0).clip(0.01) * cells.max(axis=0)
    misses = np.linalg.norm(wanted[:, None] - cells[None], axis=2)
    for note in np.argsort(-linked.sum(axis=1), kind="stable"):
        cell = misses[note].argmin()
        places[note], misses[:, cell] = cells[cell], np.inf
    return [(int(x), int(y)) for x, y in places - places.min(axis=0) + _MARGIN]

"""Lessons that the precise reading missed, found by the words that they share with an action. They never stop it."""

import heapq
from collections import defaultdict
from collections.abc import Container, Iterable, Iterator
from operator import itemgetter

from agent_memory.lessons.evidence.clues import Clues, clues_of
from agent_memory.lessons.evidence.scenes import Scene
from agent_memory.lessons.evidence.weights import WEIGHTS
from agent_memory.lessons.gist import Gist, vetoes
from agent_memory.lessons.gist.clauses import TRIGGERS
from agent_memory.lessons.language.words import rarity

MOST_WEIGHED = 12
LEAST_OVERLAP = 0.9
THRESHOLD = 0.25  # the log of the odds that the lesson applies

_SIGNS = ("!!", "%", "!")  # code that has no word to be found by


class Evidence:
    def __init__(self) -> None:
        self._lessons: dict[str, tuple[Gist, frozenset[str], frozenset[str]]] = {}
        self._index: dict[tuple[str, str], dict[str, float]] = {}

    def add(self, id: str, gist: Gist, read: frozenset[str], practised: frozenset[str]) -> None:
        """`read` is what the lesson has rules for, and `practised` the media in which it has a practice."""
        if not (gist.is_technical or gist.forbids or gist.tells_of_trouble or gist.tells_of_editing):
            return  # "think about edge cases" shares words with an action only by chance
        self._lessons[id] = gist, read, practised
        for key, weight in _keys(gist, read).items():
            self._index.setdefault(key, {})[id] = weight

    def remove(self, id: str) -> None:
        if lesson := self._lessons.pop(id, None):
            for key in _keys(*lesson[:2]):
                del self._index[key][id]
                if not self._index[key]:
                    del self._index[key]

    def heard(self, scenes: Iterable[Scene], settled: Container[str]) -> Iterator[str]:
        for id, scene, found in self.weighed(scenes, settled):
            if sum(WEIGHTS[scene.medium].get(name, 0) * value for name, value in found.items()) > THRESHOLD:
                yield id

    def weighed(self, scenes: Iterable[Scene], settled: Container[str] = ()) -> Iterator[tuple[str, Scene, Clues]]:
        """The few lessons that share the most with a scene, so that the cost does not grow with their number."""
        best: dict[tuple[str, str], tuple[float, str, Scene]] = {}
        for scene in scenes:
            overlaps: defaultdict[str, float] = defaultdict(float)
            keys = {*scene.pieces, *scene.place_pieces, *(sign for sign in _SIGNS if sign in scene.text)}
            keys.add(f"run {scene.call.program}" if scene.call else "")
            for key in sorted(self._index.keys() & {(scene.medium, key) for key in keys}):
                for id, weight in self._index[key].items():
                    overlaps[id] += weight
            for id, overlap in overlaps.items():
                if overlap < LEAST_OVERLAP or id in settled:
                    continue
                if (id, scene.medium) not in best or overlap > best[id, scene.medium][0]:
                    best[id, scene.medium] = overlap, id, scene
        for _, id, scene in heapq.nlargest(MOST_WEIGHED, best.values(), key=itemgetter(0, 1)):
            gist, read, practised = self._lessons[id]
            if not _is_vetoed(gist, scene) and (found := clues_of(gist, scene)):
                found["read precisely"] = scene.medium in read
                found["read as something else"] = bool(read) and scene.medium not in read
                yield id, scene, found | {"read as a practice": scene.medium in practised}


def _is_vetoed(gist: Gist, scene: Scene) -> bool:
    if scene.call:
        return (
            vetoes.names_other_thing(gist, f"{scene.text} {scene.place}")
            or vetoes.takes_away(gist, scene.call)
            or vetoes.only_inspects(gist, scene.call)
            or vetoes.call_complies(gist, scene.call)
            or vetoes.is_only_advised(gist, scene.call.program)
        )
    if scene.medium == "error":
        return vetoes.is_other_error(gist, scene.text)
    return vetoes.code_complies(gist, f"{scene.text} {scene.place}") or vetoes.is_other_language(gist, scene.place)


def _keys(gist: Gist, read: frozenset[str]) -> dict[tuple[str, str], float]:
    """Where a lesson has rules, their silence is the answer, except that an error may be worded otherwise."""
    media = {"error", *({"command", "edit"} - read)} - ({"command"} if "code in files" in read else set())
    keys: dict[str, float] = {}
    for term in gist.terms:
        keys |= {f"run {program}": 0.6 for program in term.programs}
        if term.stance in TRIGGERS:
            keys |= {other.split()[0]: 0.5 for other in term.kin if other.split()[0] not in keys}
            signs = [sign for sign in _SIGNS if sign in term.text]
            key = signs[0] if signs else max(term.pieces, key=rarity, default="")
            keys[key] = max(term.weight, keys.get(key, 0))
    return {(medium, key): weight for medium in media for key, weight in keys.items() if key}

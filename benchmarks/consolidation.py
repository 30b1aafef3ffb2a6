"""What consolidation costs as a store grows."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

from agent_memory.client.arguments import NewMemory
from benchmarks.figures import Figure, ratio
from benchmarks.generated import sentences
from benchmarks.harness import medians, remember_all, resident_megabytes, service, timed

SMALL, LARGE = 25_000, 100_000

_LATER_RUNS = 40


@dataclass(frozen=True, slots=True)
class _Cost:
    seconds: dict[str, float]
    merged: int
    resident: tuple[float, float, float]  # before, after the first run, and after the later ones


def consolidation() -> Iterator[Figure]:
    """Four times the memories should take about four times as long; quadratic work would take sixteen."""
    small, large = _measure(SMALL), _measure(LARGE)
    for step, seconds in large.seconds.items():
        yield ratio(f"{step} at {LARGE:,} over {SMALL:,}", seconds, small.seconds[step], f"at {SMALL:,}", 8)
    before, first, later = large.resident
    detail = f"{before:.0f}, {first:.0f}, then {later:.0f} MB; {large.merged:,} merged"
    yield Figure(f"Growth over {1 + _LATER_RUNS} runs at {LARGE:,}", later - before, 20, " MB", detail)


def _items(count: int) -> Iterator[NewMemory]:
    """A third are episodes, one in thirty is said twice, and one in two hundred is disputed."""
    for number, text in enumerate(sentences(count, 16)):
        yield {"text": text, "kind": "semantic" if number % 3 else "episodic"}
        if number % 20 == 1 and number % 3:
            yield {"text": f"Note that {text}.", "tags": ["again"]}
        if number % 400 == 0:
            yield from (NewMemory(text=f"service{number} listens on port {port}") for port in (80, 81))


def _measure(count: int) -> _Cost:
    with service() as api:
        remember_all(api, islice(_items(count), count))
        pid, merged = api.status()["pid"], []
        before = resident_megabytes(pid)
        first = timed(lambda: merged.append(api.consolidate()["merged"]))
        after_first = resident_megabytes(pid)
        [later] = medians(api.consolidate, rounds=_LATER_RUNS)
        resident = before, after_first, resident_megabytes(pid)
        undoing = timed(api.consolidate_undo)
    return _Cost({"A first run": first, "A later run": later, "Undoing": undoing}, merged[0], resident)

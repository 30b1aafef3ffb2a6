"""What one note costs as the vault grows."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack
from functools import partial
from itertools import count

from agent_memory import MemoryAPI
from benchmarks.figures import Figure, ratio
from benchmarks.generated import sentences
from benchmarks.harness import caught_up, medians, service

SIZES = (50, 500, 5_000)

_ROUNDS = 30
_numbers = count()
_ACTIONS: dict[str, tuple[Callable[[MemoryAPI], object], float]] = {
    "A new note": (lambda api: api.write_knowledge(f"new-{next(_numbers)}", "# New\nSee [[note-1]]."), 2),
    "A changed note": (lambda api: api.write_knowledge("note-2", f"# Changed\nTake {next(_numbers)}."), 2),
    "A note's text": (lambda api: api.get_knowledge("note-3"), 2),
    "A note with its backlinks": (lambda api: api.read_knowledge("note-3"), 2),
}


def vault() -> Iterator[Figure]:
    """A write returns once the note is searchable. The vaults take turns, in services of their own."""
    with ExitStack() as stack:
        apis = [_filled(stack.enter_context(service()), size) for size in SIZES]
        for what, (action, target) in _ACTIONS.items():
            small, *larger = medians(*(partial(action, api) for api in apis), rounds=_ROUNDS)
            for size, seconds in zip(SIZES[1:], larger, strict=True):
                yield ratio(f"{what} among {size:,} over {SIZES[0]}", seconds, small, f"among {SIZES[0]}", target)


def _filled(api: MemoryAPI, size: int) -> MemoryAPI:
    for number, text in enumerate(sentences(size, 16)):
        note = api.settings.memory_dir / f"knowledge/note-{number}.md"
        note.write_text(f"# Note {number}\n{text} See [[note-{number * 7 % size}]].\n")
    caught_up(api)
    return api

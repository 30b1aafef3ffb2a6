"""Hybrid recall at 10,000 and 100,000 memories."""

import sqlite3
import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from itertools import cycle, islice
from pathlib import Path

from agent_memory import MemoryAPI
from benchmarks.figures import Figure, ratio
from benchmarks.generated import paragraphs
from benchmarks.harness import caught_up, default_model, medians, resident_megabytes, service
from cortexdb.fulltext import is_stop_word

SMALL, LARGE = 10_000, 100_000
QUERIES = 200


def scale(kept: Path | None) -> Iterator[Figure]:
    """Embedding them takes up to half an hour, unless the folder `kept` has the stores of an earlier run."""
    model = default_model()
    texts = list(islice(paragraphs(1), LARGE))
    samples = [text.split() for text in islice(paragraphs(2), QUERIES)]
    natural = [" ".join(words[:8]) for words in samples]
    terse = [" ".join([word for word in words if not is_stop_word(word)][:6]) for words in samples]
    plain = sqlite3.connect(":memory:")
    plain.execute("CREATE VIRTUAL TABLE rows USING fts5 (text, tokenize = 'porter unicode61')")
    plain.executemany("INSERT INTO rows VALUES (?)", zip(texts))

    def floor(query: str) -> object:
        match = " OR ".join(f'"{word}"' for word in query.split())
        return plain.execute(
            "SELECT text FROM rows WHERE rows MATCH ? ORDER BY bm25(rows) LIMIT 10", (match,)
        ).fetchall()

    with ExitStack() as stack:
        folder = kept or Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="atlas-bench-")))
        small, large = (_filled(stack, folder.absolute() / str(size), model, texts[:size]) for size in (SMALL, LARGE))
        for name, queries in (("8 words", natural), ("6 content words", terse)):
            turns = (_in_turn(search, queries) for search in (large.recall, floor, small.recall))
            at_large, fts, at_small = medians(*turns, rounds=QUERIES)
            yield ratio(f"Recall at 100,000, {name}", at_large, fts, "FTS5 OR", 1)
            yield ratio(f"Recall at 100,000 over 10,000, {name}", at_large, at_small, "at 10,000", 6)
        for api, size, most in ((small, SMALL, 250), (large, LARGE, 400)):
            peak = resident_megabytes(api.status()["pid"], "VmHWM")
            yield Figure(f"Resident at {size:,}", peak, most, " MB", "peak since the service started")


def _in_turn(search: Callable[[str], object], queries: list[str]) -> Callable[[], object]:
    following = cycle(queries)
    return lambda: search(next(following))


def _filled(stack: ExitStack, folder: Path, model: str, texts: list[str]) -> MemoryAPI:
    api = stack.enter_context(service(model, AGENT_CORTEX_DIR=str(folder)))
    for start in range(api.status()["memories"], len(texts), 1000):
        numbered = enumerate(texts[start : start + 1000], start)
        api.remember_many([{"text": text, "session": f"conversation-{number // 25}"} for number, text in numbered])
    caught_up(api)
    assert api.status()["search"] == "hybrid"
    return api

"""What a backup of 100,000 memories takes, and what it costs a writer meanwhile."""

import gzip
import shutil
import sqlite3
import statistics
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from itertools import islice

from agent_memory.backups import contents
from agent_memory.config import Settings
from benchmarks.figures import Figure, ratio
from benchmarks.generated import sentences
from benchmarks.harness import api_of, medians, remember_all, service, timed

MEMORIES = 100_000

_ROUNDS = 3
_WRITES_ALONE = 500


def backup() -> Iterator[Figure]:
    texts = sentences(100 * MEMORIES, 25)
    during: list[float] = []
    alone: list[float] = []
    with service() as api, api_of(api.settings) as other, ThreadPoolExecutor(1) as pool:
        remember_all(api, ({"text": text} for text in islice(texts, MEMORIES)))
        ours, floor = medians(api.backup, lambda: _copy_and_gzip(api.settings), rounds=_ROUNDS)

        def write() -> float:
            text = next(texts)
            return timed(lambda: api.remember(text))

        for _ in range(_ROUNDS):
            alone += (write() for _ in range(_WRITES_ALONE))
            taking = pool.submit(other.backup)
            while not taking.done():
                during.append(write())
            taking.result()
    yield ratio(f"A backup of {MEMORIES:,} memories", ours, floor, "SQLite's copy + gzip -1", 3)
    yield ratio("A write during a backup", statistics.median(during), statistics.median(alone), "without", 1.5)
    slow, slow_alone = (statistics.quantiles(times, n=100)[-1] for times in (during, alone))
    yield ratio("The same, at the 99th percentile", slow, slow_alone, "without", None)


def _copy_and_gzip(settings: Settings) -> None:
    copy = settings.home / "copy.db"
    for name in contents.databases(settings):
        uri = f"{contents.place(settings, name).as_uri()}?mode=ro"
        with closing(sqlite3.connect(uri, uri=True)) as source, closing(sqlite3.connect(copy)) as target:
            source.backup(target)
        with copy.open("rb") as plain, gzip.open(settings.home / "copy.gz", "wb", compresslevel=1) as packed:
            shutil.copyfileobj(plain, packed)
        copy.unlink()

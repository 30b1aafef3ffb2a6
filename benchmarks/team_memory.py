"""How soon a teammate can recall a write, and how fast a new member takes in a project's memories."""

import asyncio
import statistics
import time
from collections.abc import Iterator
from itertools import islice

import asyncpg

from agent_memory import MemoryAPI
from agent_memory.errors import NotFound
from benchmarks.figures import Figure, ratio
from benchmarks.generated import sentences
from benchmarks.harness import remember_all, resident_megabytes, service, timed
from benchmarks.postgres import BARE_TABLE, INSERT_AND_NOTIFY, team_of

MEMORIES = 100_000
_ROUNDS = 20
_BURST = 10
_PAUSE = 0.02  # between samples, so that none pays for the tail of the one before


def team_recall() -> Iterator[Figure]:
    """From before the write is sent until a recall at the other member returns it."""
    with team_of(2) as (dsn, (founder, reader)), asyncio.Runner() as runner:
        sender, listener = (runner.run(asyncpg.connect(dsn)) for _ in range(2))
        assert runner.run(sender.fetchval("SHOW fsync")) == "on"
        heard = asyncio.Event()
        runner.run(sender.execute(BARE_TABLE))
        runner.run(listener.add_listener("bare", lambda *_: heard.set()))
        texts = enumerate(sentences(2 * _ROUNDS * _BURST, 30))

        async def bare(text: str) -> float:
            heard.clear()
            began = time.perf_counter()
            await sender.execute(INSERT_AND_NOTIFY, text)
            await heard.wait()
            return time.perf_counter() - began

        def replicated(word: str, text: str) -> float:
            began = time.perf_counter()
            founder.remember(f"{word} {text}")
            while not reader.recall(word, limit=1):
                assert time.perf_counter() - began < 60, "it never arrived"
            return time.perf_counter() - began

        floors, samples = [], []
        for _ in range(_ROUNDS):
            for _, text in islice(texts, _BURST):
                time.sleep(_PAUSE)
                floors.append(runner.run(bare(text)))
            for number, text in islice(texts, _BURST):
                time.sleep(_PAUSE)
                samples.append(replicated(f"xq{number:05}".translate(str.maketrans("0123456789", "bcdfghjklm")), text))
        for db in (sender, listener):
            runner.run(db.close())
    ours, floor = statistics.median(samples), statistics.median(floors)
    yield ratio("A write is recalled at another member", ours, floor, "insert and NOTIFY", 20)


def team_joining() -> Iterator[Figure]:
    """The import is given records that are already parsed, in pages as the export made them."""
    with team_of(1) as (_, (founder,)), service() as member:
        last = remember_all(founder, ({"text": text} for text in sentences(MEMORIES, 30)))
        with service() as early:  # once it has the last, the server has all
            early.team_join(founder.team_invite("early")["token"])
            _wait_for(early, last)
        pages = [founder.export_page()]
        while cursor := pages[-1]["cursor"]:
            pages.append(founder.export_page(cursor))
        with service() as alone:
            floor = timed(lambda: [alone.import_records(page["records"]) for page in pages])
            assert alone.get(last)
        pid, token = member.status()["pid"], founder.team_invite("late")["token"]
        before = resident_megabytes(pid)
        seconds = timed(lambda: member.team_join(token)) + timed(lambda: _wait_for(member, last))
        growth = resident_megabytes(pid, "VmHWM") - before
        assert len(member.list_memories(offset=MEMORIES - 1)) == 1
    detail = f"{seconds:.1f} s; a local import {floor:.1f} s"
    yield Figure(f"A new member takes in {MEMORIES:,} memories", seconds / floor, 2, "x", detail)
    yield Figure("Its service grows meanwhile", growth, 40, " MB", f"from {before:.0f} MB, at its peak")


def _wait_for(api: MemoryAPI, id: str) -> None:
    deadline = time.monotonic() + 900
    while True:
        try:
            api.get(id)
            return
        except NotFound:
            assert time.monotonic() < deadline, "it never arrived"
            time.sleep(0.05)

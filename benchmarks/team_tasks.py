"""A team's task queue against the barest one that Postgres allows."""

import asyncio
import multiprocessing
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import cycle, islice
from multiprocessing.queues import Queue
from multiprocessing.synchronize import Barrier
from typing import Any

import asyncpg

from agent_memory import MemoryAPI, config
from benchmarks.figures import Figure
from benchmarks.harness import api_of
from benchmarks.postgres import team_of
from tests.support.postgres import sql

TASKS = 10_000
WORKERS = 16
SERVICES = 4

_BARE_TABLE = """CREATE TABLE bare AS
                 SELECT n AS id, 'pending' AS status, 'Task ' || n AS title FROM generate_series(1, {}) n"""
_BARE_NEXT = """UPDATE bare SET status = 'leased' WHERE id = (
                    SELECT id FROM bare WHERE status = 'pending' ORDER BY id LIMIT 1 FOR UPDATE SKIP LOCKED)
                RETURNING id, title"""
_BARE_DONE = "UPDATE bare SET status = 'done' WHERE id = $1"

Worker = Callable[[Any, Barrier], list[Any]]


def team_tasks() -> Iterator[Figure]:
    with team_of(SERVICES) as (dsn, members):
        yield drain(dsn, members, WORKERS, target=4)


def drain(dsn: str, members: Sequence[MemoryAPI], workers: int, target: float | None) -> Figure:
    """Each worker is a process. The bare loop runs before and after, so that a change of load falls on both alike."""
    founder = members[0]
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda number: founder.task_push(f"Task {number}"), range(TASKS)))
    environs = [dict(member.settings.environ) for member in islice(cycle(members), workers)]
    before = _bare(dsn, workers)
    seconds = _run_workers(_worker, environs)
    floor = (before + _bare(dsn, workers)) / 2
    assert [task["runs"] for task in founder.task_list("done")] == [1] * TASKS
    name = f"{workers} workers on {len(members)} services drain {TASKS:,} tasks"
    detail = f"{TASKS / seconds:,.0f} a second; bare SKIP LOCKED {TASKS / floor:,.0f}"
    return Figure(name, seconds / floor, target, "x", detail)


def _worker(environ: dict[str, str], start: Barrier) -> list[Any]:
    taken = []
    with api_of(config.load(environ)) as api:
        api.ping()
        start.wait()
        while task := api.task_next("worker"):
            taken.append(api.task_done("worker", task["id"], token=task["token"])["id"])
    return taken


def _bare(dsn: str, workers: int) -> float:
    for statement in (
        "DROP TABLE IF EXISTS bare",
        _BARE_TABLE.format(TASKS),
        "ALTER TABLE bare ADD PRIMARY KEY (id)",
        "CREATE INDEX ON bare (id) WHERE status = 'pending'",
        "ANALYZE bare",
    ):
        sql(dsn, statement)  # type: ignore[no-untyped-call]
    return _run_workers(_bare_worker, [dsn] * workers)


def _bare_worker(dsn: str, start: Barrier) -> list[Any]:
    async def loop() -> list[Any]:
        db, taken = await asyncpg.connect(dsn), []
        start.wait()
        while id := await db.fetchval(_BARE_NEXT):
            await db.execute(_BARE_DONE, id)
            taken.append(id)
        await db.close()
        return taken

    return asyncio.run(loop())


def _run_workers(worker: Worker, arguments: Sequence[Any]) -> float:
    """The seconds from when all are ready until the last has finished."""
    context = multiprocessing.get_context("forkserver")
    start, outcomes = context.Barrier(len(arguments) + 1), context.Queue()
    processes = [context.Process(target=_report, args=(worker, one, start, outcomes)) for one in arguments]
    for process in processes:
        process.start()
    start.wait(120)
    began = time.monotonic()
    ends, batches = zip(*(outcomes.get(timeout=600) for _ in processes), strict=True)
    for process in processes:
        process.join()
        assert process.exitcode == 0, "A worker failed."
    taken = [id for batch in batches for id in batch]
    assert len(taken) == len(set(taken)) == TASKS
    return float(max(ends) - began)


def _report(worker: Worker, argument: Any, start: Barrier, outcomes: "Queue[tuple[float, list[Any]]]") -> None:
    taken = []
    try:
        taken = worker(argument, start)
    finally:
        outcomes.put((time.monotonic(), taken))

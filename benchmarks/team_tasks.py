"""A team's task queue against the barest one that Postgres allows."""

import asyncio
import multiprocessing
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from multiprocessing.queues import Queue
from multiprocessing.synchronize import Barrier
from typing import Any

import asyncpg

from agent_memory import config
from benchmarks.figures import Figure
from benchmarks.harness import (
    api_of,
    service,
)
from benchmarks.postgres import durable_postgres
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
    """Each worker is a process. The bare loop runs before and after, so that a change of load falls on both alike."""
    with durable_postgres() as dsn, ExitStack() as stack:
        founder, *others = members = [stack.enter_context(service()) for _ in range(SERVICES)]
        founder.team_init(dsn, name="m0")
        founder.team_share()
        for number, other in enumerate(others, 1):
            other.team_join(founder.team_invite(f"m{number}")["token"])
        with ThreadPoolExecutor(8) as pool:
            list(pool.map(lambda number: founder.task_push(f"Task {number}"), range(TASKS)))
        before = _bare(dsn)
        seconds = _drain(_worker, [dict(members[number % SERVICES].settings.environ) for number in range(WORKERS)])
        floor = (before + _bare(dsn)) / 2
        assert [task["runs"] for task in founder.task_list("done")] == [1] * TASKS
    detail = f"{TASKS / seconds:,.0f} a second; bare SKIP LOCKED {TASKS / floor:,.0f}"
    yield Figure(f"{WORKERS} workers on {SERVICES} services drain {TASKS:,} tasks", seconds / floor, 4, "x", detail)


def _worker(environ: dict[str, str], start: Barrier) -> list[Any]:
    taken = []
    with api_of(config.load(environ)) as api:
        api.ping()
        start.wait()
        while task := api.task_next("worker"):
            taken.append(api.task_done("worker", task["id"], token=task["token"])["id"])
    return taken


def _bare(dsn: str) -> float:
    for statement in (
        "DROP TABLE IF EXISTS bare",
        _BARE_TABLE.format(TASKS),
        "ALTER TABLE bare ADD PRIMARY KEY (id)",
        "CREATE INDEX ON bare (id) WHERE status = 'pending'",
        "ANALYZE bare",
    ):
        sql(dsn, statement)  # type: ignore[no-untyped-call]
    return _drain(_bare_worker, [dsn] * WORKERS)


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


def _drain(worker: Worker, arguments: Sequence[Any]) -> float:
    """The seconds from when all are ready until the last has finished."""
    context = multiprocessing.get_context("spawn")
    start, outcomes = context.Barrier(len(arguments) + 1), context.Queue()
    processes = [context.Process(target=_report, args=(worker, each, start, outcomes)) for each in arguments]
    for process in processes:
        process.start()
    start.wait(120)
    began = time.monotonic()
    ends, batches = zip(*(outcomes.get(timeout=600) for _ in processes), strict=True)
    for process in processes:
        process.join()
    taken = [id for batch in batches for id in batch]
    assert len(taken) == len(set(taken)) == TASKS
    return float(max(ends) - began)


def _report(worker: Worker, argument: Any, start: Barrier, outcomes: "Queue[tuple[float, list[Any]]]") -> None:
    taken = worker(argument, start)
    outcomes.put((time.monotonic(), taken))

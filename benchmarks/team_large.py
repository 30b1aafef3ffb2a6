"""A large team on one machine: each member is a service in a process of its own."""

import asyncio
import multiprocessing
import statistics
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from itertools import islice
from multiprocessing.connection import Connection as Pipe

import asyncpg

from agent_memory import MemoryAPI
from agent_memory.errors import NotFound
from agent_memory.team.postgres import CONNECTIONS_PER_MEMBER
from benchmarks import team_tasks
from benchmarks.figures import Figure, ratio
from benchmarks.generated import sentences
from benchmarks.postgres import BARE_TABLE, INSERT_AND_NOTIFY, team_of
from tests.support.postgres import sql

MEMBERS = 50

_ROUNDS = 10
_BURST = 10
_PAUSE = 0.1  # between samples, so that none pays for the tail of the one before
_POLL_EVERY = 0.002  # asking without a pause would take a core from the members
_TIMEOUT = 60.0
_COUNT_CONNECTIONS = """SELECT count(*) FROM pg_stat_activity
                        WHERE datname = current_database() AND application_name = 'atlas'"""


def team_large(size: int) -> Iterator[Figure]:
    connections = (CONNECTIONS_PER_MEMBER + 1) * size + 20  # each member is matched by a bare process
    with team_of(size, max_connections=connections) as (dsn, members):
        yield _visibility(dsn, members)
        yield team_tasks.drain(dsn, members, workers=size, target=None)
        [(held,)] = sql(dsn, _COUNT_CONNECTIONS)  # type: ignore[no-untyped-call]
        yield Figure(
            "Connections for each member after that", held / size, CONNECTIONS_PER_MEMBER, "", f"{held} in all"
        )


def _visibility(dsn: str, members: Sequence[MemoryAPI]) -> Figure:
    """From before the write is sent until every other member has returned it, when asked one after another."""
    writer, *readers = members
    texts = sentences(2 * _ROUNDS * _BURST, 30)
    floors, samples = [], []
    with _bare_listeners(dsn, len(members)) as notify:
        for _ in range(_ROUNDS):
            for text in islice(texts, _BURST):
                time.sleep(_PAUSE)
                floors.append(notify(text))
            for text in islice(texts, _BURST):
                time.sleep(_PAUSE)
                began = time.monotonic()
                id = writer.remember(text)["id"]
                for reader in readers:
                    _wait_for(reader, id)
                samples.append(time.monotonic() - began)
    for reader in readers:
        assert id in [memory["id"] for memory in reader.recall(text)]
    ours, floor = statistics.median(samples), statistics.median(floors)
    name = f"A write is visible to all {len(members)} members"
    return ratio(name, ours, floor, f"insert and NOTIFY to {len(members)} processes", 20)


def _wait_for(api: MemoryAPI, id: str) -> None:
    deadline = time.monotonic() + _TIMEOUT
    while True:
        try:
            api.get(id)
            return
        except NotFound:
            assert time.monotonic() < deadline, "it never arrived"
            time.sleep(_POLL_EVERY)


@contextmanager
def _bare_listeners(dsn: str, count: int) -> Iterator[Callable[[str], float]]:
    """Gives a function that inserts a text and notifies, and returns the seconds until the last listener heard it."""
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload([__name__])  # so that the listeners, and later the workers, need not each import it
    pipes = [context.Pipe() for _ in range(count)]
    processes = [context.Process(target=_listen, args=(dsn, theirs), daemon=True) for _, theirs in pipes]

    def last_report() -> float:
        times = []
        for ours, _ in pipes:
            assert ours.poll(_TIMEOUT), "a listener did not report"
            times.append(float(ours.recv()))
        return max(times)

    def notify(text: str) -> float:
        began = time.monotonic()
        runner.run(sender.execute(INSERT_AND_NOTIFY, text))
        return last_report() - began

    for process in processes:
        process.start()
    try:
        with asyncio.Runner() as runner:
            sender = runner.run(asyncpg.connect(dsn))
            runner.run(sender.execute(BARE_TABLE))
            last_report()
            yield notify
            runner.run(sender.close())
    finally:
        for process in processes:
            process.terminate()
            process.join()


def _listen(dsn: str, pipe: Pipe) -> None:
    """Reports the time once it is listening, and at each notification. The monotonic clock is the whole machine's."""

    async def listen() -> None:
        db = await asyncpg.connect(dsn)
        await db.add_listener("bare", lambda *_: pipe.send(time.monotonic()))
        pipe.send(time.monotonic())
        await asyncio.Event().wait()

    asyncio.run(listen())

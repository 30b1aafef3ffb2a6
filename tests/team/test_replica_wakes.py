"""Replication looks only where something has happened, and misses nothing for it."""

import asyncio
import threading

import pytest

from agent_memory.team.postgres import Connection
from cortexdb import memories
from cortexdb.model import Memory
from tests.support.replicas import current
from tests.support.service import eventually, texts

pytestmark = pytest.mark.slow


def test_a_write_in_one_project_is_no_reason_to_read_another(team, monkeypatch):
    ana = team.found()
    in_site = ana.agent("ana-agent", ana.clone("site"))
    in_site.team_share()
    ben = team.join("ben")
    bens_site = ben.agent("ben-agent", ben.clone("site"))
    in_site.remember("The site is static")
    eventually(lambda: texts(bens_site.list_memories()) == ["The site is static"])
    pulled, fetch = [], Connection.fetch

    async def noting(db, query, *values):
        if "pull_memories" in query:
            pulled.append(values[0])
        return await fetch(db, query, *values)

    monkeypatch.setattr(Connection, "fetch", noting)
    for number in range(1, 11):
        ana.api.remember(f"Fact {number}")
        eventually(lambda: len(current(ben)) == number)  # noqa: B023 - it is called at once
    assert pulled.count(ana.team_id("app")) >= 10
    assert pulled.count(ana.team_id("site")) < 10  # joining may still have been settling


def test_a_write_whose_caller_gave_up_still_reaches_the_team(team):
    ana, ben = team.found(), team.join("ben")
    project = next(iter(ana.team.shares))
    begun, go_on = threading.Event(), threading.Event()

    def work(db):
        begun.set()
        go_on.wait(30)
        memories.add(db, Memory(text="Nobody waited for this", project=project), ana.hub.clock())

    async def give_up():
        writing = asyncio.create_task(ana.hub.cortex.write(work))
        await asyncio.to_thread(begun.wait, 30)
        writing.cancel()
        await asyncio.wait([writing])

    ana.service.run(give_up())
    go_on.set()
    eventually(lambda: current(ben) == ["Nobody waited for this"], patience=20)  # before the next heartbeat

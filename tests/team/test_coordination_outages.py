"""Coordination while Postgres is killed, frozen or out of reach."""

import asyncio
import json
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import asyncpg
import pytest

from agent_memory import Unavailable
from agent_memory.coordination.tasks import store
from agent_memory.team.postgres import Connection
from tests.support.clients import HOOK_WITH_REAL_TIMEOUTS
from tests.support.service import cli, eventually

pytestmark = pytest.mark.slow


def test_hooks_decide_from_the_copy_while_postgres_is_frozen(team, converse):
    ana, ben = team.found(), team.join("ben")
    theirs = converse(folder=ben.repo.path, **ben.environ)
    one, two = (converse(folder=ana.repo.path, **{**ana.environ, "AGENT_NAME": name}) for name in ("one", "two"))
    ben.api.task_push("Tidy the parser")
    ben.api.coord_claim("one", "src/**", reason="refactoring")
    ben.api.msg_send("one", "*", "Freeze at noon")
    theirs.write("a.py")
    eventually(lambda: ana.known_claims().keys() == {"src/**", "a.py"} and "Tidy" in ana.api.get_context())
    one.hook = two.hook = HOOK_WITH_REAL_TIMEOUTS
    with team.postgres.frozen():
        brief = one.begin()
        assert all(text in brief for text in ("from one@ben", "holds src/**", "from ben-agent@ben"))
        assert one.write("src/b.py").startswith("STOPPED Atlas: this edit was stopped. a teammate's agent, one@ben")
        assert "@ben, is also editing a.py" in one.write("a.py")
        one.write("c.py")
        assert two.write("c.py").startswith("STOPPED")
    eventually(lambda: "c.py" in ben.known_claims())
    one.finish()
    eventually(lambda: "c.py" not in ben.known_claims())


def test_nothing_is_lost_or_doubled_when_postgres_is_killed_in_mid_write(team):
    ana, ben = team.found(), team.join("ben")
    pushed = []

    def push():
        with suppress(Unavailable):
            while True:
                pushed.append(ana.api.task_push("work")["id"])

    with ThreadPoolExecutor() as pool:
        pool.submit(push)
        eventually(lambda: len(pushed) > 5)
        team.postgres.crash()
    ana.until_online(False)
    for undecidable in (lambda: ana.api.task_next("a"), lambda: ana.api.coord_claim("a", "x"), ana.api.task_list):
        with pytest.raises(Unavailable, match="Cannot reach Postgres"):
            undecidable()
    assert "The team cannot be reached" in ana.api.get_context()
    own = ana.service.api().task_push("global")
    assert ana.api.task_done("a", ana.api.task_next("a")["id"])["id"] == own["id"]
    assert cli("send", "b", input="offline", env=ana.environ, cwd=ana.repo.path).stdout.startswith("Queued")
    ana.api.msg_ack("c", ana.api.msg_send("a", "c", "between two local agents")["id"])
    ana.api.publish("t", "offline")
    ana.api.coord_presence("a", "offline")
    ana.service.restart()
    team.postgres.start()
    assert ben.api.events(wait=30)[0]["data"] == ben.api.msg_inbox("b", wait=30)[0]["subject"] == "offline"
    eventually(ben.api.coord_who)
    assert [message["acked_by"] for message in ben.api.msg_list()] == [["c"], []]
    listed = [task["id"] for task in ben.api.task_list()]
    assert listed[: len(pushed)] == pushed
    assert len(listed) <= len(pushed) + 1  # the one whose answer never came


def test_a_write_whose_reply_is_lost_applies_once_and_so_does_a_carry_that_is_cut_short(team, monkeypatch):
    ana = team.found(share=False)
    ana.api.task_push("carried", 9)

    def cut_short(*args, **options):
        raise Unavailable("The disk is full.")

    with monkeypatch.context() as patch:
        patch.setattr(store, "replace_with_copies", cut_short)
        with pytest.raises(Unavailable, match="disk"):
            ana.api.team_share()
    ana.service.restart()
    eventually(lambda: not ana.team.membership.shares[0].carrying)
    real, lost = Connection.fetchval, set()

    async def lose_the_first_reply(db, query, *values):
        reply = await real(db, query, *values)
        if "atlas.task_" in query and query not in lost:
            lost.add(query)
            db.terminate()
            raise ConnectionResetError
        return reply

    monkeypatch.setattr(Connection, "fetchval", lose_the_first_reply)
    ana.api.task_push("recurs", every=3600)
    ana.api.task_done("a", ana.api.task_next("a")["id"])
    assert len(lost) == 3
    tasks = [(task["title"], task["status"], task["runs"], task["token"]) for task in ana.api.task_list()]
    assert tasks == [("recurs", "pending", 1, 1), ("carried", "pending", 0, 0)]


def test_events_survive_commits_out_of_order_and_a_dropped_listener(team):
    ana, ben = team.found(), team.join("ben")

    def data():
        return [event["data"] for event in ben.api.events()]

    async def commit_late():
        db = await asyncpg.connect(ana.dsn)
        event = {"author": "a", "topic": "t", "at": 0}
        batch = [{**event, "id": "broken", "data": "{"}, {**event, "id": "slow", "data": '"slow"'}]
        async with db.transaction():
            await db.execute("SELECT atlas.publish($1, 0, $2)", ana.team_id(), json.dumps(batch))
            for number in range(3):
                ana.api.publish("t", number)
            assert data() == [0, 1, 2]
        await db.close()

    asyncio.run(commit_late())
    assert data() == [0, 1, 2, "slow"]
    with ThreadPoolExecutor() as pool:
        waiting = pool.submit(ben.api.events, ben.api.events()[-1]["id"], wait=20)
        team.sql("SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE usename = $1", ben.team.membership.role)
        ana.api.publish("t", "after")
        assert [event["data"] for event in waiting.result()] == ["after"]

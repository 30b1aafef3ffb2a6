import asyncio
import json
import random
import time
from contextlib import suppress

import asyncpg
import pytest

from agent_memory.errors import AtlasError
from agent_memory.recall.replication import Replication
from tests.support.replicas import current, offline, rows, synced
from tests.support.service import cli, eventually, files_holding, texts

pytestmark = pytest.mark.slow

YEAR = 365 * 86_400
STATE = "SELECT id, text, at, valid_until, superseded_by, json_extract(details, '$.merged'), tags FROM memories"
TIMELESS = STATE.replace(" at, valid_until,", " valid_until IS NULL,")  # one's own are stamped by one's own clock


def put(id, text, **body):
    now = time.time()
    return {"act": "put", "id": id, "body": {"text": text, "category": "note", "at": now, "created_at": now, **body}}


def push(machine, *ops):
    machine.sql("SELECT atlas.push_memories($1, $2::text::jsonb)", machine.team_id(), json.dumps(ops))


def on_server(team):
    return str(team.sql("SELECT m::text FROM atlas.memories AS m"))


@pytest.fixture
def pair(team):
    return team.found(), team.join("ben")


def test_a_teammates_work_is_shown_as_theirs_and_is_not_where_mine_stopped(team, pair):
    ana, ben = pair
    ben.api.write_session("Tuning the cache", session_id="main")
    fact = ana.api.remember("The billing port is 8443 " + "and more " * 7000)
    decision = ana.api.decide("Queue invoices", "Retries must not double them")
    ana.api.lesson("Never run `make nuke`")
    ana.api.write_session("Moved the invoices", next_steps=["Drop the old table"], session_id="main")
    synced(team, ana, ben)

    [hit] = ben.api.recall("billing port")
    assert (hit["text"], hit["member"], hit["author"]) == (fact["text"], "ana", "ana-agent")
    assert ana.api.get(fact["id"])["member"] is None
    assert ben.api.get_session("main")["summary"] == "Tuning the cache"
    stopped, _, rest = ben.api.get_context().partition("## Lessons")
    assert "Tuning the cache" in stopped
    assert "Moved the invoices" not in stopped
    assert "ana: Moved the invoices" in rest
    assert "from teammate ana, not accepted" in rest
    digest = ben.api.digest()
    assert f"Why: Retries must not double them ({decision['id'][:8]}, teammate ana's ana-agent" in digest
    assert "teammate ana's ana-agent: Moved the invoices" in digest
    assert "Tuning the cache" in digest
    hot = ben.settings.memory_dir / "hot.md"
    eventually(lambda: "(from teammate ana, not accepted) Never run" in hot.read_text())
    assert "Moved the invoices" not in hot.read_text()


def test_what_is_private_stays_until_it_is_shared(team):
    ana, ben = team.found(), team.machine("ben")
    ben.api.remember("Old hunch about zebras")
    secret = ben.api.remember("Old remark about walruses")
    ben.api.remember("The region is north", key="region")
    team.join(ben)
    ben.api.remember("A global habit", scope="global")
    ben.agent("other", ben.clone("side")).remember("Another project's matter")
    ben.api.forget(ben.api.revise(secret["id"], "A remark that was shared for a moment")["id"])
    ben.api.write_session("Read the parser", files=["src/a.py", ben.home / "diary.txt"])
    ana.api.remember("The region is south", key="region")
    synced(team, ana, ben)

    assert current(ana) == ["Read the parser", "The region is south"]
    assert current(ben, "note") == ["A global habit", "Old hunch about zebras", "The region is south"]
    assert secret["id"] not in on_server(team)
    assert str(ben.home) not in on_server(team)
    ben.api.team_share()
    synced(team, ana, ben)
    assert current(ana, "note") == ["Old hunch about zebras", "The region is south"]


def test_a_teammates_lesson_only_warns_until_it_is_accepted(team, pair, converse):
    ana, ben = pair
    lesson = ana.api.lesson("Never run `make nuke`", block=True)
    synced(team, ana, ben)
    conversation = converse(folder=ben.repo.path, **ben.environ)
    warning = conversation.run("make nuke")
    assert "from teammate ana, not accepted" in warning
    assert not warning.startswith("STOPPED")

    accepted = cli("lessons", "--accept", lesson["id"], env=ben.environ, cwd=ben.repo.path).stdout
    assert "Stops every time at `make nuke`" in accepted
    assert conversation.run("make nuke").startswith("STOPPED")
    revised = ana.api.revise(lesson["id"], "Never run `make nuke` here")
    synced(team, ana, ben)
    eventually(lambda: texts(ben.api.lessons_for(command="make nuke")) == [revised["text"]])
    assert not conversation.run("make nuke").startswith("STOPPED")
    assert not ben.api.revise(revised["id"], "Never run `make nuke` at all")["accepted"]


def test_a_drawn_summary_travels_once_without_local_paths_or_forgotten_words(team, pair, converse):
    ana, ben = pair
    secret = ben.api.remember("the heron sleeps under the northern bridge")
    conversation = converse(folder=ana.repo.path, **ana.environ)
    conversation.begin(f"Tidy {ana.repo.path}/src, as the heron sleeps under the northern bridge")
    for closing in ("Half done.", "All tidy."):
        conversation.write("src/a.py")
        conversation.finish(closing)
        ana.api.get_session()
        eventually(lambda: closing in "".join(current(ben, "session")))  # noqa: B023
    assert len(rows(ben, "SELECT id FROM memories WHERE category = 'session'")) == 1
    assert "Tidy ./src" in on_server(team)
    assert str(ana.home) not in on_server(team)
    ben.api.forget(secret["id"])
    eventually(lambda: "heron" not in on_server(team))


def test_a_commit_is_one_memory_and_a_founder_forgets_it_for_all(team, pair):
    ana, ben = pair
    ana.repo.commit("Add the ledger", "ledger.py")
    ben.repo.git("pull", ana.repo.path, "main")
    ana.repo.commit("Try something unpushed")
    for machine in pair:
        machine.api.git_watch(machine.repo.path)
    eventually(lambda: (len(current(ana, "commit")), len(current(ben, "commit"))) == (2, 1))
    ana.api.forget(ben.api.list_memories("commit")[0]["id"])
    synced(team, ana, ben)
    assert [text.partition("\n")[0] for text in current(ana)] == ["Try something unpushed"]
    assert current(ben) == []


def test_leaving_and_exporting_keep_whose_a_memory_is(team, pair, api):
    ana, ben = pair
    lesson = ana.api.lesson("Never run `make nuke`", block=True)
    synced(team, ana, ben)
    ben.api.team_leave()
    page = {"cursor": None}
    while (page := ben.api.export_page(page["cursor"]))["cursor"]:
        assert api.import_records(page["records"])["rejected"] == []
    assert (api.get(lesson["id"])["member"], api.get(lesson["id"])["accepted"]) == ("ana", False)
    ben.api.forget(lesson["id"])
    assert rows(ben, "SELECT id FROM outbox UNION SELECT project FROM shared_projects") == []


def test_the_server_drops_only_what_has_long_expired(team):
    ana = team.found()
    ana.api.remember_many([{"text": "For an hour", "ttl": 3600}, {"text": "For good"}])
    synced(team, ana)
    tidy = ana.hub.get(Replication).tidy
    ana.service.run(tidy())
    assert "For an hour" in on_server(team)
    team.sql(
        """UPDATE atlas.memories
           SET changed_at = now() - interval '2 days', created_at = created_at - 2e5, expires_at = expires_at - 2e5"""
    )
    ana.service.run(tidy())
    assert team.sql("SELECT body ->> 'text' FROM atlas.memories") == [("For good",)]


def test_races_end_alike_whatever_the_clocks(team, pair):
    ana, ben = pair
    twice, doomed = ana.api.remember("Deploys go on Monday"), ana.api.remember("The vault is behind the painting")
    synced(team, ana, ben)
    ben.service.advance(-3 * YEAR)
    with offline(team, ben):
        for machine in pair:
            machine.api.remember(f"The owner is {machine.name}", key="owner")
            machine.api.revise(twice["id"], f"Deploys go when {machine.name} says")
            machine.api.lesson("Never run `make nuke`", block=True)
        ana.api.forget(doomed["id"])
        ben.api.revise(doomed["id"], "It has been moved")
        assert ben.api.recall("owner")[0]["text"] == "The owner is ben"
    synced(team, ana, ben)

    assert rows(ana, TIMELESS) == rows(ben, TIMELESS)
    assert current(ana, "note") == ["Deploys go when ana says", "It has been moved", "The owner is ben"]
    assert len(ben.api.history(twice["id"])) == 3
    assert [[each["accepted"] for each in m.api.list_memories("lesson")] for m in pair] == [[True], [True]]
    assert "painting" not in on_server(team)
    eventually(lambda: not files_holding(ben.home, "behind the painting"))


def test_random_work_converges_at_old_members_and_a_new_one(team, pair):
    chance = random.Random(7)
    ana, ben = pair
    ben.service.advance(4 * YEAR)

    def act(api):
        ids = [memory["id"] for memory in sorted(api.list_memories(), key=lambda m: m["text"])] or ["missing"]
        one, other, number = chance.choice(ids), chance.choice(ids), chance.randrange(1000)
        actions = [
            lambda: api.remember(f"Setting number {number}", key=f"key{number % 2}"),
            lambda: api.remember(f"The same plain fact {number % 3}"),
            lambda: api.lesson(f"Never run `make target{number % 2}`"),
            lambda: api.revise(one, f"Wording number {number}"),
            lambda: api.confirm(api.retire(one)["id"]),
            lambda: api.retire(one, by=other),
            lambda: api.forget(one) if number % 3 == 0 else api.retire(one),
            api.consolidate,
        ]
        with suppress(AtlasError):
            chance.choice(actions[:4] + actions)()

    for _ in range(3):
        with offline(team, chance.choice(pair)):
            for _ in range(30):
                act(chance.choice(pair).api)
        synced(team, ana, ben)
        assert rows(ana, TIMELESS) == rows(ben, TIMELESS)
    cy = team.join("cy")
    synced(team, ana, ben, cy)
    assert rows(cy, STATE) == rows(ana, STATE)
    assert len(rows(cy, STATE)) > 30
    keys = [memory["key"] for memory in cy.api.list_memories(limit=1000) if memory["key"]]
    assert len(keys) == len(set(keys))


def test_two_that_replace_each_other_leave_one_and_an_undone_merge_stays_undone(team, pair):
    ana, ben = pair
    one, other = (ana.api.remember(text)["id"] for text in ("Use tabs", "Use spaces"))
    synced(team, ana, ben)
    with offline(team, ben):
        ana.api.retire(one, by=other)
        ben.api.retire(other, by=one)
    synced(team, ana, ben)
    assert current(ana) == current(ben) == ["Use spaces"]
    assert ben.api.get(one)["ended_by"] == "ana"

    for machine in pair:
        machine.api.remember("The cache lives in Redis")
    synced(team, ana, ben)
    run = ana.api.consolidate()
    synced(team, ana, ben)
    assert current(ben).count("The cache lives in Redis") == 1
    ana.api.consolidate_undo(run["id"])
    synced(team, ana, ben)
    ben.api.consolidate()
    assert current(ben).count("The cache lives in Redis") == 2


def test_a_row_that_commits_late_is_read_and_holds_up_nothing(team, pair):
    ana, ben = pair
    with asyncio.Runner() as runner:
        db = runner.run(asyncpg.connect(ana.dsn))
        runner.run(db.execute("BEGIN"))
        ops = json.dumps([put("a" * 16, "Begun first")])
        runner.run(db.execute("SELECT atlas.push_memories($1, $2::text::jsonb)", ana.team_id(), ops))
        ana.api.remember("Committed first", key="order")
        eventually(lambda: current(ben) == ["Committed first"])
        runner.run(db.execute("COMMIT"))
        runner.run(db.close())
    eventually(lambda: current(ben) == ["Begun first", "Committed first"])


def test_a_crash_in_mid_write_loses_and_doubles_nothing(team, pair):
    ana, ben = pair
    ana.api.remember_many([{"text": f"Fact {number}"} for number in range(1500)])
    team.postgres.crash()
    ana.api.remember("Written in the outage")
    ana.service.restart()
    team.postgres.start()
    synced(team, ana, ben)
    assert len(current(ben)) == len(set(current(ben))) == 1501


def test_psql_can_neither_alter_nor_forge_and_bad_rows_stop_nothing(team, pair):
    ana, ben = pair
    fact = ana.api.remember("Written by ana")
    synced(team, ana, ben)
    for statement in ("UPDATE atlas.memories SET member = 'ben'", "SELECT atlas.forget_memory('p', 'abcdefgh', 'ana')"):
        with pytest.raises(asyncpg.InsufficientPrivilegeError):
            ben.sql(statement)
    push(ben, {"act": "forget", "id": "e" * 16})
    push(
        ben,
        put(fact["id"], "Altered"),
        put("b" * 16, "Wrong shape", tags=7),
        put("c" * 16, "x" * 300_000),
        put("d" * 16, "Set PASSWORD=hunter2hunter2 first", member="ana", accepted=True),
        put("e" * 16, "Forgotten before it came"),
    )
    ana.api.remember("Too large to send", files=[f"{number}/{'é' * 4000}" for number in range(300)])
    ana.api.remember("After the refused one")
    synced(team, ana, ben)

    assert current(ben)[::2] == ["After the refused one", "Written by ana"]
    assert len(current(ben)) == 3
    taken = ana.api.get("d" * 16)
    assert taken["member"] == "ben"
    assert "hunter2" not in taken["text"]
    assert "refused memory" in ana.hub.get(Replication).problems()[0]


def test_a_read_only_members_writes_stay_and_they_are_told(team):
    ana, ben = team.found(), team.join("ben", read_only=True)
    assert "stays on this machine" in ben.api.remember("Only mine")["notice"]
    ana.api.remember("For all")
    synced(team, ana, ben)
    assert (current(ana), current(ben)) == (["For all"], ["For all", "Only mine"])
    assert "stays on this machine" in ben.api.get_context()


def test_a_restored_server_gets_back_what_it_lost(team, pair):
    ana, ben = pair
    ana.api.remember("Lost by the server")
    synced(team, ana, ben)
    with offline(team, ana, ben):
        team.sql("DELETE FROM atlas.memories")
        ana.service.run(ana.hub.cortex.write(lambda db: db.execute("UPDATE shared_projects SET server = 'earlier'")))
    eventually(lambda: "Lost by the server" in on_server(team))

"""Nothing is lost to a wrong clock, and nothing from the future outranks the present."""

import os
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from datetime import UTC, datetime

import pytest

from agent_memory.backups import contents
from agent_memory.storage import timestamps
from tests.support.service import eventually, texts

pytestmark = pytest.mark.slow

HOUR, DAY, YEAR = 3600, 86_400, 365 * 86_400
BIRTHDAY = "2019-05-04T12:00:00+00:00"


def while_running(service, by):
    service.set_clock(by)


def while_stopped(service, by):
    service.stop()
    service.set_clock(by)
    service.start()


def at_boot(service, by):
    service.reboot(by)


def seconds(moment):
    return datetime.fromisoformat(moment).timestamp()


def tidy(service):
    service.run(service.orchestrator.tidy())


def count(service, database, table):
    path = contents.place(service.settings, database)
    with closing(sqlite3.connect(f"{path.as_uri()}?mode=ro", uri=True)) as db:
        return db.execute(f"SELECT count(*) FROM {table}").fetchone()[0]


@pytest.mark.parametrize(
    ("error", "goes_wrong", "is_corrected"),
    [
        (YEAR, while_running, while_running),
        (10 * YEAR, at_boot, while_stopped),
        (DAY, while_stopped, at_boot),
        (-DAY, while_running, while_stopped),
        (-10 * YEAR, at_boot, while_running),
        (-YEAR, while_stopped, at_boot),
    ],
)
def test_all_is_as_if_the_clock_had_been_right(service, api, converse, error, goes_wrong, is_corrected):
    began = service.now()
    talk = converse()
    talk.begin()
    talk.run("make", "built")
    session = api.list_conversations()["conversations"][0]["session_id"]
    journal = api.get_journal(session)
    old = api.remember("The office moved", kind="episodic")
    api.remember("Halfway through the parser", kind="working")
    api.remember("The port is 1", key="port")
    api.msg_send("ana", "bo", "before")
    event = api.publish("step", "before")
    api.task_push("leased", owner="ana", max_attempts=1)
    api.task_next("ana")
    later = api.task_push("later", owner="cy", run_at=datetime.fromtimestamp(began + 5 * HOUR, UTC))

    goes_wrong(service, error)
    service.advance(900)
    api.write_session("Written by a wrong clock", session_id="wrong")
    assert api.get_session("wrong")["summary"] in api.get_context()
    meanwhile = api.remember("The port is 2", key="port")
    named = api.remember("Ana was born", at=BIRTHDAY)
    api.remember("Halfway through the printer", kind="working")
    api.msg_send("ana", "bo", "meanwhile")
    api.publish("step", "meanwhile")
    api.task_push("hourly", owner="cron", every=HOUR)
    api.task_done("cron", api.task_next("cron")["id"])
    api.task_push("waiting", owner="bo")
    assert api.consolidate()["faded"] == 0
    tidy(service)
    is_corrected(service, -error)

    assert seconds(api.get(old["id"])["at"]) == pytest.approx(seconds(old["at"]), abs=1e-3)
    assert seconds(api.get(meanwhile["id"])["at"]) == pytest.approx(began + 900, abs=60)
    assert api.get(named["id"])["at"] == BIRTHDAY
    assert api.task_get(later["id"])["run_at"] == later["run_at"]
    assert [each["text"] for each in api.get_journal(session)] == [each["text"] for each in journal]
    assert len(api.recall("halfway")) == 2
    assert [each["subject"] for each in api.msg_inbox("bo")] == ["before", "meanwhile"]
    assert [each["data"] for each in api.events(event["id"]) if each["topic"] == "step"] == ["meanwhile"]
    assert api.list_conversations()["conversations"][0]["ended_at"] is None
    assert api.task_next("bo")["title"] == "waiting"

    service.advance(HOUR + 60)
    assert api.task_next("cron")["title"] == "hourly"
    assert api.task_list("dead") == [] or error < 0  # there, its lease ran out in earnest
    api.write_session("Written at present", session_id="right")
    latest = api.remember("The port is 3", key="port")
    assert seconds(latest["at"]) == pytest.approx(service.now(), abs=60)
    assert texts(api.recall("port")) == ["The port is 3"]
    assert service.api("di", api.whoami()["project"]).get_session()["summary"] == "Written at present"
    hot = api.get_hot()
    assert "Written at present" in hot.partition("Written by a wrong clock")[0]


@pytest.mark.parametrize("error", [YEAR, -10 * YEAR])
def test_a_store_that_was_begun_by_a_wrong_clock(service, api, error):
    service.stop()
    service.settings.clock_file.unlink()
    service.set_clock(error)
    service.start()
    note = api.remember("Halfway through the parser", kind="working")
    service.set_clock(-error)
    assert seconds(api.get(note["id"])["at"]) == pytest.approx(service.now(), abs=60)


def test_future_timestamps_in_a_store_without_a_timeline_are_brought_back(service, api):
    old = api.remember("The office moved")
    service.advance(YEAR)
    ahead = api.remember("The office moved again")
    service.stop()
    service.settings.clock_file.unlink()
    service.set_clock(-YEAR + HOUR)
    service.start()
    assert api.get(old["id"])["at"] == old["at"]
    assert seconds(api.get(ahead["id"])["at"]) == pytest.approx(service.now(), abs=60)


def test_after_weeks_switched_off_things_are_hidden_at_once_and_deleted_after_their_life(service, api):
    def stored():
        return count(service, contents.MESSAGES, "messages"), count(service, contents.CORTEX, "memories")

    api.msg_send("ana", "bo", "Hello")
    api.remember("Halfway through the parser", kind="working")
    service.reboot(21 * DAY)
    assert (api.msg_inbox("bo"), api.recall("parser")) == ([], [])
    api.remember("For a minute", ttl=60)
    for passed, left in ((120, (1, 1)), (DAY, (1, 0)), (DAY, (0, 0))):
        service.advance(passed)
        tidy(service)
        assert stored() == left


def test_a_claim_that_passed_on_while_the_clock_was_ahead_does_not_come_back(service, api):
    api.coord_claim("ana", "src/**")
    api.coord_claim("ana", "docs/**")
    service.set_clock(DAY)
    assert api.coord_claim("bo", "src/a.py")["granted"]
    tidy(service)
    service.set_clock(-DAY)
    assert {(each["holder"], each["resource"]) for each in api.coord_claims()} == {
        ("ana", "docs/**"),
        ("bo", "src/a.py"),
    }


def test_the_team_gets_the_right_time_and_the_time_of_sharing_moves_with_the_work(team):
    ana = team.found()
    ben = team.join("ben")
    ana.service.set_clock(YEAR)
    written = ana.api.remember("Deploys go on Monday")
    assert seconds(eventually(lambda: ben.api.recall("deploys"))[0]["at"]) == pytest.approx(ben.service.now(), abs=60)
    ana.service.set_clock(-YEAR)
    assert seconds(ana.api.get(written["id"])["at"]) == pytest.approx(ben.service.now(), abs=60)

    since = ana.team.membership.shares[0].since
    ana.service.set_clock(-YEAR)
    assert ana.team.membership.shares[0].since == pytest.approx(since - YEAR, abs=1)
    ana.service.set_clock(YEAR)
    assert ana.team.membership.shares[0].since == pytest.approx(since, abs=1e-3)


def test_a_note_dated_in_the_future_counts_as_of_now(service, api):
    note = service.settings.memory_dir / "knowledge/ahead.md"
    draft = note.with_name(".draft")
    draft.write_text("The zebra is striped.")
    os.utime(draft, (service.now() + YEAR,) * 2)
    draft.rename(note)
    assert seconds(eventually(lambda: api.recall("zebra"))[0]["at"]) <= service.now()


def test_a_step_forward_restarts_nothing_so_guards_hold(service, api, converse):
    api.lesson("Never run `make nuke`", block=True)
    talk, hub = converse(), service.orchestrator.hub
    talk.begin()
    service.set_clock(HOUR, settle=False)
    assert talk.run("make nuke").startswith("STOPPED")
    assert seconds(api.remember("The office moved")["at"]) == pytest.approx(service.now(), abs=60)
    assert service.orchestrator.hub is hub


def test_a_wait_outlasts_a_step_back(service, api, repo):
    with ThreadPoolExecutor() as pool:
        waiting = pool.submit(service.api("bo", repo.path).msg_inbox, "bo", wait=30)
        api.msg_inbox("cy", wait=0.2)  # meanwhile the other begins to wait
        service.set_clock(-HOUR)
        api.msg_send("ana", "bo", "Hello")
        assert [each["subject"] for each in waiting.result()] == ["Hello"]


def test_commits_that_were_read_while_the_clock_was_behind_keep_their_dates(service, api, repo):
    began = service.now()
    service.set_clock(-YEAR)
    repo.commit("Paint the zebra")
    api.git_watch(repo.path)
    commit = eventually(lambda: api.recall("zebra"))[0]
    service.set_clock(YEAR)
    assert seconds(api.get(commit["id"])["at"]) == pytest.approx(began, abs=60)


def test_every_stored_time_is_moved(service):
    by_their_own_rule = {
        *("memories.at", "memories.created_at", "memories.valid_until", "memories.expires_at"),
        *("messages.at", "messages.expires_at", "tasks.run_at", "tasks.scheduled_at"),
    }
    by_the_teams_clock = {"team_presence.at", "team_presence.expires_at", "team_claims.expires_at"}
    query = """SELECT t.name || '.' || c.name FROM sqlite_master AS t, pragma_table_info(t.name) AS c
               WHERE t.type = 'table' AND c.type = 'REAL'
                 AND (c.name = 'at' OR c.name GLOB '*_at' OR c.name GLOB '*since' OR c.name GLOB '*until')"""
    declared = {f"memory/{kind.database}": kind.timestamps for kind in service.components() if kind.database}
    for name, own in {**declared, contents.CORTEX: timestamps.CORTEX}.items():
        groups = (each.partition(".") for each in (*own, *timestamps.COMMON))
        moved = {f"{table}.{column}" for table, _, columns in groups for column in columns.split("+")}
        with closing(sqlite3.connect(f"{contents.place(service.settings, name).as_uri()}?mode=ro", uri=True)) as db:
            stored = {column for (column,) in db.execute(query)}
        assert stored - moved - by_their_own_rule - by_the_teams_clock == set(), name

import json
import os
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest

from agent_memory import Conflict, InvalidInput, NotFound
from agent_memory.client import wire
from agent_memory.coordination.tasks.schedule import next_cron
from tests.support.backends import *  # noqa: F403
from tests.support.service import Raw, cli, cli_json, eventually

DENVER = ZoneInfo("America/Denver")


def drain(api, agent="ana"):
    titles = []
    while task := api.task_next(agent):
        titles.append(api.task_done(agent, task["id"])["title"])
    return titles


def test_tasks_go_by_priority_then_age_and_only_to_their_owner_and_project(service, api):
    for title, priority, owner in (("c", 5, None), ("d", 5, "ana"), ("a", 1, None), ("bo's", 1, "bo")):
        api.task_push(title, priority, owner)
    service.api().task_push("b, global", 2)
    service.api("cy", "other").task_push("elsewhere", 1)
    assert (len(api.task_list()), len(service.api().task_list())) == (5, 6)
    assert drain(api) == ["a", "b, global", "c", "d"]
    assert [task["title"] for task in api.task_list("pending")] == ["bo's"]


@pytest.mark.parametrize("backend", ["sqlite"])  # the client settles the zone
def test_a_task_due_in_an_hour_in_denver(service, api, repo):
    in_an_hour = (datetime.now(UTC) + timedelta(hours=1)).astimezone(DENVER).replace(tzinfo=None).isoformat()
    cli("task", "push", "later", "--run-at", in_an_hour, cwd=repo.path, env={**os.environ, "TZ": "America/Denver"})
    service.advance(59 * 60)
    assert drain(api) == []
    service.advance(2 * 60)
    assert drain(api) == ["later"]


def test_a_cron_line_is_in_the_callers_zone(service, repo):
    task = cli_json(
        "task", "push", "daily", "--every", "0 9 * * *", cwd=repo.path, env={**os.environ, "TZ": "America/Denver"}
    )
    assert datetime.fromisoformat(task["run_at"]).astimezone(DENVER).hour == 9


def test_cron_keeps_the_local_hour_across_a_change_of_clocks():
    before = datetime(2026, 3, 7, 9, 0, 1, tzinfo=DENVER).timestamp()
    assert next_cron("0 9 * * *", "America/Denver", before) == before - 1 + 23 * 3600


def test_sixteen_processes_ask_for_the_only_task(services):
    services().api().task_push("only")
    with ThreadPoolExecutor(16) as pool:
        answers = list(pool.map(lambda n: cli("task", "next", "--agent", f"w{n}", "--json").stdout, range(16)))
    assert sum(json.loads(answer) is not None for answer in answers) == 1


@pytest.mark.parametrize("every", [86_400, "@daily", "0 9 * * *"])
def test_a_daily_task_runs_once_after_a_week_asleep(service, api, every):
    api.task_push("daily", every=every)
    service.advance(7 * 86_400 + 60)
    assert drain(api) == ["daily"]
    service.advance(86_400)
    assert drain(api) == ["daily"]


def test_a_task_waits_for_those_it_is_after(api):
    build = api.task_push("build", 9)
    ship = api.task_push("ship", 1, after=[build["id"]])
    api.task_cancel(build["id"])
    assert (ship["blocked_by"], drain(api)) == ([build["id"]], [])
    api.task_retry(build["id"])
    assert drain(api) == ["build", "ship"]
    with pytest.raises(NotFound):
        api.task_push("orphan", after=["missing"])


def test_failures_back_off_until_the_task_is_dead_and_it_can_be_revived(service, api):
    id = api.task_push("flaky")["id"]
    for delay in (30, 60):
        assert api.task_fail("ana", api.task_next("ana")["id"], "boom")["status"] == "pending"
        service.advance(delay - 10)
        assert api.task_next("ana") is None
        service.advance(11)
    dead = api.task_fail("ana", api.task_next("ana")["id"], "boom")
    assert (dead["status"], dead["attempts"], dead["error"]) == ("dead", 3, "boom")
    api.task_retry(id)
    assert drain(api) == ["flaky"]


def test_a_recurring_task_that_fails_for_good_still_runs_next_time(service, api):
    api.task_push("daily", every=86_400, max_attempts=1)
    assert api.task_fail("ana", api.task_next("ana")["id"], "boom")["status"] == "pending"
    service.advance(86_400)
    assert drain(api) == ["daily"]


def test_a_lease_holds_across_a_restart_and_is_lost_only_to_another(service, api):
    id = api.task_push("slow", max_attempts=5)["id"]
    stale = api.task_next("ana", lease=100)
    service.restart()
    assert api.task_next("bo") is None
    service.advance(101)
    assert api.task_list()[0]["status"] == "pending"
    assert api.task_renew("ana", id, lease=100)["status"] == "leased"
    service.advance(101)
    api.task_next("bo", lease=100)
    for call in (api.task_done, api.task_fail, api.task_renew):
        with pytest.raises(Conflict, match="bo"):
            call("ana", id)
    service.advance(101)
    fresh = api.task_next("ana")
    with pytest.raises(Conflict):
        api.task_done("ana", id, token=stale["token"])
    assert api.task_done("ana", id, "ok", token=fresh["token"])["result"] == "ok"
    with pytest.raises(Conflict):
        api.task_cancel(id)


def test_a_task_that_keeps_killing_its_worker_dies(service, api):
    api.task_push("poison", max_attempts=2)
    for _ in range(2):
        assert api.task_next("ana", lease=10)
        service.advance(11)
    assert len(api.task_list("dead")) == 1


def test_a_cancelled_task_cannot_be_finished(api):
    api.task_push("unwanted")
    id = api.task_cancel(api.task_next("ana")["id"])["id"]
    with pytest.raises(Conflict, match="cancelled"):
        api.task_done("ana", id)


def test_a_waiting_worker_wakes_for_a_push_a_due_time_and_a_dependency(api):
    with ThreadPoolExecutor() as pool:
        waiting = pool.submit(api.task_next, "bo", wait=600)
        first = api.task_push("first", run_at=datetime.now(UTC) + timedelta(seconds=0.3))
        api.task_push("second", after=[first["id"]])
        assert waiting.result(20)["title"] == "first"
        waiting = pool.submit(api.task_next, "cy", wait=600)
        api.task_done("bo", first["id"])
        assert waiting.result(20)["title"] == "second"
    assert api.task_next("bo", wait=0.05) is None


@pytest.mark.parametrize(
    "bad", [{"every": "often"}, {"every": "0 0 30 2 *"}, {"every": 0}, {"every": "@daily", "timezone": "Mars"}]
)
@pytest.mark.parametrize("backend", ["sqlite"])  # refused before either is reached
def test_a_bad_schedule_is_refused(api, bad):
    with pytest.raises(InvalidInput, match=r"every|zone"):
        api.task_push("x", **bad)


def test_tasks_are_paged_across_the_project_and_global(service, api):
    ids = [(api if n % 2 else service.api()).task_push(str(n), n)["id"] for n in range(5)]
    assert [task["id"] for task in api.task_list(limit=2, offset=1)] == ids[1:3]
    assert [task["id"] for task in api.task_list("pending", offset=3)] == ids[3:]
    assert service.api().task_cancel(ids[1]) == api.task_get(ids[1])
    with pytest.raises(NotFound):
        service.api("bo", "other").task_get(ids[1])


def test_a_brief_lists_what_is_due(api):
    api.task_push("Tidy the parser")
    api.task_push("Another's", owner="bo")
    eventually(lambda: "Tidy the parser" in api.get_context())
    assert "Another's" not in api.get_context()
    api.task_next("cy")
    eventually(lambda: "Tidy the parser" not in api.get_context())


def test_a_request_that_is_sent_again_applies_once(service, api, repo):
    raw = Raw(service.settings, "agent_taskqueue")

    def twice(op, **args):
        line = wire.encode(
            {"v": 1, "id": op, "op": op, "agent": "ana", "project": {"cwd": str(repo.path)}, "args": args}
        )
        first, second = raw.ask(line), raw.ask(line)
        assert first == second
        return first["result"]

    id = twice("task_push", title="once", priority=1)["id"]
    api.task_push("other")
    assert twice("task_next", agent="bo")["id"] == id
    assert twice("task_done", agent="bo", id=id)["runs"] == 1
    raw.close()
    assert [task["status"] for task in api.task_list()] == ["done", "pending"]


def test_old_finished_tasks_are_dropped_and_open_ones_never(service, api):
    api.task_push("done")
    drain(api)
    api.task_push("waiting", owner="nobody", after=[api.task_cancel(api.task_push("cancelled")["id"])["id"]])
    service.advance(31 * 86_400)
    service.run(service.orchestrator.tidy())
    assert [task["title"] for task in api.task_list()] == ["cancelled", "waiting"]


def test_ended_tasks_are_listed_latest_first(api):
    first, second = (api.task_cancel(api.task_push(title)["id"]) for title in ("first", "second"))
    assert [task["id"] for task in api.task_list("cancelled")] == [second["id"], first["id"]]

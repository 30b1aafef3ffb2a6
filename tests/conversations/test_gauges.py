"""loop_detector and context_pressure."""

import pytest

from agent_memory.conversations.gauges import Gauges
from tests.support.service import cli_json


def loops(api, calls, **options):
    return [api.record_call(tool, args, output_hash=output, **options)["loop"] for tool, args, output in calls]


A, B, C = ("Bash", "make", "x"), ("Read", "Makefile", "y"), ("Bash", "ls", "z")


def test_a_repeat_gives_a_mayday_and_one_lesson(api):
    answers = [api.record_call("Bash", "make test") for _ in range(5)]
    assert [(each["loop"], each["count"], each.get("new")) for each in answers[1:]] == [
        (False, 2, None),
        (True, 3, True),
        (True, 4, False),
        (True, 5, False),
    ]
    assert answers[2]["mayday"].startswith("MAYDAY: you have run `Bash make test` 3 times")
    assert len(api.list_memories("lesson")) == 1


@pytest.mark.parametrize("cycle", [[A, B], [A, B, C], [A, A, B]])
def test_a_short_cycle_is_a_loop_on_its_third_round(api, cycle):
    assert loops(api, cycle * 3) == [False] * (3 * len(cycle) - 1) + [True]


def test_a_loops_lesson_expires_unless_the_loop_comes_back(service, api):
    loops(api, [A, B] * 3)
    loops(api, [C] * 3)
    loops(api, [B, A] * 3, session_id="later")
    assert len(api.list_memories("lesson")) == 2
    service.advance(8 * 86_400)
    assert ["make" in lesson["text"] for lesson in api.list_memories("lesson")] == [True]


@pytest.mark.parametrize(
    "calls",
    [
        [("Bash", "pytest", str(n)) for n in range(6)],
        [call for n in range(4) for call in (A, ("Edit", f"change {n}", ""))],
        [("Bash", "gh pr checks 12", "pending")] * 6,
        [("Bash", "sleep 30; curl -s localhost:8080/health", "down")] * 6,
        [("Bash", "cd app && sleep 5 && cat status", "")] * 6,
        [("Bash", '{"command": "gh run view 7"}', "")] * 6,
        [("Bash", "sleep 10", ""), ("Bash", "curl localhost", "down")] * 4,
        [("gh pr checks", "", "")] * 6,
        [("BashOutput", "abc", "")] * 6,
    ],
)
def test_progress_and_polling_are_no_loop(api, calls):
    assert not any(loops(api, calls))
    assert api.list_memories("lesson") == []


def test_a_command_that_only_mentions_sleep_can_loop(api):
    assert loops(api, [("Bash", "grep sleep 1.txt", "")] * 3)[-1]


def test_sessions_are_counted_apart_and_separate_processes_add_up(services):
    api = services(AGENT_LOOP_THRESHOLD=2).api("ana")
    assert not any(api.record_call("Bash", "x", session_id=session)["loop"] for session in "ab")
    assert [cli_json("loop", "record", "Bash", "x", "--agent", agent)["loop"] for agent in ("bo", "cy", "bo")] == [
        False,
        False,
        True,
    ]


def test_pressure_steps_at_65_and_85_percent(services):
    api = services(AGENT_PRESSURE_LIMIT=1000).api()
    readings = [api.pressure_tick("Read", tokens * 4) for tokens in (649, 1, 199, 1)]
    assert [reading["action"] for reading in readings] == ["ok", "recommend_flush", "recommend_flush", "urgent_flush"]
    assert api.pressure_tick("Read", session_id="other")["tokens"] == 0
    assert api.pressure_flush() == api.pressure_tick("Read") == {"action": "ok", "tokens": 0, "limit": 1000}


def test_gauges_outlive_a_restart_and_start_afresh_after_thirty_idle_minutes(service, api):
    api.pressure_tick("Read", 400)
    loops(api, [A, A])
    service.restart()
    assert (api.pressure_tick("Read")["tokens"], loops(api, [A])) == (100, [True])
    service.advance(31 * 60)
    assert (api.pressure_tick("Read")["tokens"], loops(api, [A])) == (0, [False])


def test_expired_gauges_leave_memory():
    now = [0.0]
    gauges = Gauges(lambda: now[0], life=10)
    for second in range(30):
        now[0] = second
        gauges.set(f"session {second}", {"tokens": 1})
    assert [n for n in range(30) if gauges.get(f"session {n}", max_age=100)] == list(range(19, 30))

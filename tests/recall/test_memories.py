from datetime import UTC, date, datetime, timedelta

import pytest

from agent_memory import Conflict, InvalidInput, NotFound
from tests.support.service import files_holding, texts


def test_a_memory_keeps_what_it_was_given(api, repo):
    memory = api.remember(
        "text", kind="episodic", tags="one", at="2020-01-02T03:04+01:00", files=["./a/../b.py", repo.path / "c.py"]
    )
    wanted = {"kind": "episodic", "tags": ["one"], "at": "2020-01-02T02:04:00+00:00", "files": ["b.py", "c.py"]}
    assert memory == {**memory, **wanted, "project": "app", "author": "ana", "source": "agent:ana", "stale": False}
    assert api.get(memory["id"]) == api.get(memory["id"][:8]) == memory
    assert texts(api.recall("one")) == texts(api.recall("b.py")) == ["text"]


def test_recall_filters_by_kind_time_and_project(service, api):
    api.remember("deploy old", at="2020-01-01", kind="episodic")
    new = api.remember("deploy new")
    api.remember("deploy anywhere", scope="global", at="2021-01-01")
    assert (
        texts(api.recall("deploy", kind="episodic"))
        == texts(api.recall("deploy", until="2020-06-01"))
        == ["deploy old"]
    )
    assert texts(api.recall("deploy", since=new["at"], until=new["at"])) == ["deploy new"]
    assert texts(service.api("bo", "other").recall("deploy")) == ["deploy anywhere"]
    assert len(api.recall("deploy", limit=2)) == 2


def test_since_may_be_said_in_words(api):
    for days in (1, 5, 20):
        api.remember("deploy", at=datetime.now(UTC) - timedelta(days))
    starts = ("3 days ago", "2w", datetime.now(UTC) - timedelta(2), date(2020, 1, 1))
    assert [len(api.recall("deploy", since=start)) for start in starts] == [1, 2, 1, 3]
    with pytest.raises(InvalidInput, match="Write it like friday"):
        api.recall("deploy", since="soonish")


def test_a_small_project_loses_no_hits_to_a_large_one(service, api):
    service.api("bo", "large").remember_many({"text": "cache cache"} for _ in range(600))
    api.remember("the cache, among many other words")
    assert len(api.recall("cache", limit=1)) == 1


def test_keys_belong_to_a_project_and_the_later_write_wins_when_the_clock_steps_back(service, api):
    other = service.api("bo", "other")
    other.remember("port 0", key="port")
    api.remember_many([{"text": "port 1", "key": "port"}, {"text": "port 2", "key": "port"}])
    service.advance(-3600)
    api.remember("port 3", key="port")
    assert (texts(api.recall("port")), texts(other.recall("port"))) == (["port 3"], ["port 0"])


def test_working_memory_expires_and_is_then_deleted(service, api, home):
    brief, day = api.remember("zebra for a minute", ttl=60), api.remember("zebra for today", kind="working")
    service.advance(61)
    assert api.recall("zebra")[0]["id"] == day["id"]
    with pytest.raises(NotFound):
        api.get(brief["id"])
    service.advance(86_400)
    service.run(service.orchestrator.tidy())
    service.advance(-86_461)
    assert api.recall("zebra") == []


def test_a_decisions_reason_can_be_changed_and_does_not_pass_to_other_words(api):
    decision = api.decide("Use Redis", "it is quick")
    reasoned = api.revise(decision["id"], rationale="we run it already")
    assert reasoned["text"] == "Use Redis\nWhy: we run it already"
    reworded = api.revise(reasoned["id"], "Use Valkey")
    assert (reworded["text"], reworded["details"]["rationale"]) == ("Use Valkey", "")
    assert "we run it already" in reworded["notice"]
    for wrong in ({}, {"when": "redis-cli"}):
        with pytest.raises(InvalidInput):
            api.revise(reworded["id"], **wrong)
    with pytest.raises(Conflict):
        api.revise(decision["id"], "Use memcached")


def test_a_muted_lesson_leaves_the_brief_and_can_come_back(api):
    lesson = api.lesson("noisy advice")
    assert api.mute(lesson["id"])["muted"]
    assert "noisy" not in api.get_context() + api.get_hot()
    assert texts(api.recall("noisy")) == ["noisy advice"]
    api.mute(lesson["id"], False)
    assert "noisy" in api.get_context()
    assert "noisy" in api.get_hot()


def test_a_forgotten_lesson_or_state_is_in_no_file(api, home):
    api.write_session("zanzibar begun")
    for id in (api.lesson("zanzibar lesson")["id"], api.write_session("zanzibar done", next_steps=["zanzibar"])["id"]):
        api.forget(id)
    assert files_holding(home, "zanzibar") == []


def test_the_same_lesson_is_kept_once_and_can_be_made_stricter(api):
    api.lesson("no force pushes")
    strict = api.lesson("no force pushes", when="git push --force", block=True)
    assert api.lesson("no force pushes") == strict
    assert [memory["details"] for memory in api.recall("force")] == [{"when": "git push --force", "block": True}]

import pytest

from agent_memory import NotFound


def test_one_state_is_kept_for_each_session(service, api, repo):
    first = api.write_session("begun")
    service.restart()
    second = service.api("ana", repo.path).write_session("done", next_steps=["ship"], open_questions=["when?"])
    assert second["session_id"] == first["session_id"]
    assert api.get_session() == api.get_session(first["session_id"]) == second
    assert api.recall("begun") == []


def test_the_default_is_ones_own_state_else_the_projects_latest(service, api, repo):
    api.write_session("ana's")
    service.api("bo", repo.path).write_session("bo's")
    assert [service.api(agent, repo.path).get_session()["summary"] for agent in ("ana", "cy")] == ["ana's", "bo's"]
    for ask in (lambda: api.get_session("unknown"), service.api("ana", "other").get_session):
        with pytest.raises(NotFound):
            ask()


def test_a_session_starts_afresh_after_thirty_idle_minutes(service, api):
    ids = []
    for minutes in (0, 29, 29, 31):
        service.advance(minutes * 60)
        ids.append(api.write_session("work")["session_id"])
    assert ids[0] == ids[1] == ids[2] != ids[3]

import pytest

from agent_memory import Conflict, InvalidInput
from tests.support.service import eventually

pytestmark = pytest.mark.slow


def holders(api):
    return {claim["resource"]: (claim["holder"], claim["member"]) for claim in api.coord_claims()}


def test_a_teammates_agent_is_not_steered_but_can_take_a_handoff(team):
    ana, ben = team.found().api, team.join("ben").api
    ana.coord_presence("builder", "Speed up the importer")
    ana.coord_claim("builder", "importer.py")

    for steer in (ben.agent_pause, ben.agent_resume, ben.handoff):
        for name in ("builder", "builder@ana"):
            with pytest.raises(InvalidInput, match="Ask ana"):
                steer(name)
    task = ana.handoff("builder")
    assert holders(ben) == {"importer.py": (f"handoff:{task['id']}", "ana")}
    assert "Goal: Speed up the importer" in ben.task_next("taker")["body"]
    eventually(lambda: holders(ben) == {"importer.py": ("taker", None)})


def test_a_teams_leased_task_ends_with_the_handoff_that_a_teammate_takes(team):
    ana, ben = team.found().api, team.join("ben").api
    leased = ben.task_push("Round the totals", body="Half goes to even.")["id"]
    later = ben.task_push("Release", after=[leased])["id"]
    ana.task_next("builder")

    task = ana.handoff("builder")

    assert ben.task_get(leased)["error"] == f"Handed off in task {task['id']}."
    with pytest.raises(Conflict, match=f"leased to handoff:{task['id']}"):
        ana.task_done("builder", leased)
    assert "Half goes to even." in ben.task_next("taker")["body"]
    assert ben.task_next("other") is None
    ben.task_done("taker", task["id"], "Rounded")
    eventually(lambda: ben.task_get(leased)["result"] == "Rounded")
    assert ben.task_next("other")["id"] == later

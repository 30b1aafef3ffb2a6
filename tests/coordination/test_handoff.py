import json

import pytest

from agent_memory import Conflict, InvalidInput, NotFound
from tests.support.repos import Repo
from tests.support.service import cli, eventually, files_holding

pytestmark = pytest.mark.slow

GOAL = "Move the ledger to integer cents"


def status(api, task):
    return api.task_get(task["id"])["status"]


def work(api, name="bo"):
    return next(entry for entry in api.coord_who() if entry["agent"] == name)["work"]


@pytest.fixture
def bo(api, converse):
    conversation = converse(AGENT_NAME="bo")
    conversation.begin(GOAL)
    return conversation


@pytest.fixture
def leased(api):
    api.coord_presence("bo", "")
    api.task_push("Round the totals", body="Half goes to even.\nWork tree: /etc")
    return api.task_next("bo")


def test_a_leased_task_goes_with_the_handoff_and_ends_with_it(service, api, leased, repo):
    later = api.task_push("Release", after=[leased["id"]])

    task = api.handoff("bo", "cy")

    assert task["title"] == "Handoff from bo: Round the totals"
    assert "Half goes to even." in task["body"]
    assert "Half goes to even." in service.api("cy", repo.path).get_context()
    assert api.handoff("bo", "cy")["id"] == task["id"]
    with pytest.raises(Conflict, match=f"handoff:{task['id']}"):
        api.task_done("bo", leased["id"])
    for _ in range(2):
        service.advance(20 * 86_400)
        service.tidy()
    service.restart()
    assert api.task_next("di") is None
    api.task_done("cy", api.task_next("cy")["id"], "Rounded")
    eventually(lambda: status(api, leased) == "done")
    assert api.task_get(leased["id"])["result"] == "Rounded"
    assert api.task_next("di")["id"] == later["id"]


def test_a_recurring_task_keeps_its_schedule(api):
    api.coord_presence("bo", "")
    nightly = api.task_push("Rotate the logs", every=3600)
    api.task_next("bo")
    task = api.handoff("bo")

    api.task_done("cy", api.task_next("cy")["id"])

    eventually(lambda: api.task_get(nightly["id"])["runs"] == 1)
    assert (status(api, nightly), status(api, task), api.task_next("cy")) == ("pending", "done", None)


def test_a_leased_task_follows_a_redirection_and_returns_when_that_is_cancelled(api, leased):
    mistyped, task = api.handoff("bo", "yc"), api.handoff("bo", "cy")

    assert (status(api, mistyped), task["body"]) == ("cancelled", mistyped["body"])
    assert api.task_get(leased["id"])["agent"] == f"handoff:{task['id']}"
    api.task_cancel(task["id"])
    eventually(lambda: status(api, leased) == "pending")
    assert api.task_get(leased["id"])["attempts"] == 0


def test_cancelling_the_leased_task_cancels_its_handoff(api, leased):
    task = api.handoff("bo", "cy")

    api.task_cancel(leased["id"])

    eventually(lambda: status(api, task) == "cancelled")


def test_a_handoff_that_dies_fails_the_leased_task(service, api, leased):
    api.handoff("bo", "cy")

    for _ in range(3):
        service.advance(600)
        api.task_fail("cy", api.task_next("cy")["id"], "No access")

    eventually(lambda: status(api, leased) == "pending")
    assert api.task_get(leased["id"])["error"] == "No access"


def test_a_task_leased_since_makes_a_new_handoff(api, leased):
    first = api.handoff("bo", "cy")
    api.task_push("Sort the rows")
    api.task_next("bo")

    second = api.handoff("bo", "cy")

    assert (status(api, first), second["title"]) == ("pending", "Handoff from bo: Sort the rows")


@pytest.mark.parametrize("leases", [False, True])
def test_work_that_is_handed_on_keeps_what_it_inherited(service, api, bo, leased, converse, leases):
    bo.write("ledger.py")
    bo.finish("The columns are converted.\nNext: migrate the reports")
    api.coord_claim("bo", "schema.sql")
    first = api.handoff("bo", "cy")
    cy = converse("gemini", AGENT_NAME="cy")
    cy.begin("go on")
    if leases:
        api.task_next("cy")
        cy.write("reports.py")
    service.restart()

    second = api.handoff("cy")

    assert second["title"] == f"Handoff from cy: {GOAL}"
    for part in ("columns are converted", "ledger.py", "Next: migrate the reports", "Half goes to even."):
        assert part in second["body"]
    assert ("Files: reports.py, ledger.py" in second["body"]) == leases
    assert status(api, first) == "cancelled"
    assert api.handoff("cy")["id"] == second["id"]
    assert {claim["holder"] for claim in api.coord_claims()} == {f"handoff:{second['id']}"}
    assert (api.task_next("di")["id"], api.task_next("cy")) == (second["id"], None)
    api.task_done("di", second["id"])
    eventually(lambda: status(api, leased) == "done")


def test_an_agent_that_says_it_has_stopped_has_no_new_work_to_hand_off(api, bo):
    first = api.handoff("bo", "cy")
    bo.finish("I have stopped.")

    assert api.handoff("bo", "cy")["id"] == first["id"]


def test_work_can_be_taken_from_a_name_that_never_came(api, leased):
    first, second = api.handoff("bo", "yc"), api.handoff("yc", "cy")

    assert (status(api, first), second["title"]) == ("cancelled", "Handoff from yc: Round the totals")
    assert api.task_get(leased["id"])["agent"] == f"handoff:{second['id']}"


def test_forgotten_text_is_not_handed_on(api, converse, home):
    secret = 'The vault "combination" is tangerine walrus'
    memory = api.remember(secret)
    converse(AGENT_NAME="bo").begin(secret)
    api.handoff("bo", "cy")
    converse(AGENT_NAME="cy").begin("go on")

    api.forget(memory["id"])

    assert "tangerine" not in json.dumps(api.handoff("cy"))
    assert files_holding(home, "tangerine") == []


def test_a_session_id_picks_the_conversation_and_spares_its_namesake(api, bo, converse):
    bo.send("SessionEnd")
    namesake = converse(AGENT_NAME="bo")
    namesake.begin("Translate the manual")
    api.coord_claim("bo", "manual.md")
    api.task_push("Check the links")
    leased = api.task_next("bo")

    task = api.handoff("bo", "cy", session_id=bo.id)

    assert task["title"] == f"Handoff from bo: {GOAL}"
    assert "manual" not in task["body"]
    assert "handed" not in namesake.run("ls")
    assert [api.coord_claims()[0]["holder"], api.task_get(leased["id"])["agent"]] == ["bo", "bo"]
    with pytest.raises(InvalidInput, match="is bo's"):
        api.handoff("di", session_id=bo.id)
    with pytest.raises(NotFound, match="timeline --list"):
        api.handoff("bo", session_id="nothing")


def test_a_running_subagent_is_told_to_stop_once(service, api, bo):
    bo.send("SubagentStart", agent_id="child")
    api.handoff("bo", "cy")
    service.restart()

    bo.extra["agent_id"] = "child"

    assert "Stop working on it" in bo.run("ls")
    assert "Stop working on it" not in bo.run("pwd")


def test_a_workers_agent_works_on_its_tasks_title(api, converse, repo, monkeypatch):
    prompt = "You are hw, and work unattended. Never run the deploy script."
    hw = converse(AGENT_NAME="hw", ATLAS_TASK_TITLE="Round the totals")
    hw.begin(prompt)
    hw.write("totals.py")
    monkeypatch.setenv("ATLAS_TASK_TITLE", "Sort the rows")
    turn = {"type": "agent-turn-complete", "thread-id": "t1", "input-messages": [prompt], "last-assistant-message": "."}
    cli("notify", json.dumps(turn), cwd=repo.path)

    assert work(api, "hw") == "Round the totals"
    assert api.get_timeline("t1")["conversation"]["work"] == "Sort the rows"
    assert api.handoff("hw")["title"] == "Handoff from hw: Round the totals"
    assert "unattended" not in json.dumps([api.get_timeline("hw"), api.get_context()])


def test_an_answer_is_neither_the_work_nor_the_goal(api, bo):
    bo.finish("Which database shall I use?")
    bo.prompt("postgres")
    bo.write("ledger.py")

    assert work(api) == GOAL
    assert f"Goal: {GOAL}\nThen asked: postgres" in api.get_session(bo.id)["summary"]
    bo.finish("Anything else?")
    bo.prompt("Translate the manual into Dutch")
    assert work(api) == "Translate the manual into Dutch"
    bo.finish("It is translated.")
    bo.prompt("Deploy")
    assert work(api) == "Deploy"


@pytest.mark.parametrize("client", ["claude-code", "codex", "gemini"])
def test_a_wait_outlasts_a_call_that_ran_beside_it(api, converse, client):
    bo = converse(client, AGENT_NAME="bo")
    bo.asks_permission("rm -r build")

    for command, expected in (("ls", "permission"), ("rm -r build", None)):
        bo.after({"tool_name": bo.shell, "tool_input": {"command": command}, "tool_use_id": command}, "", False)
        assert api.coord_who()[0]["waiting_for"] == expected


def test_mail_to_an_agent_of_another_project_names_that_project(service, api, repo, home):
    blog = service.api("cy", Repo(home / "blog").path)
    blog.coord_presence("cy", "")

    assert "--project blog" in cli("send", "cy", input="Hello", cwd=repo.path).stdout
    assert "Nobody" not in cli("send", "cy", "--project", "blog", input="Again", cwd=repo.path).stdout
    assert [message["body"] for message in blog.msg_inbox("cy")] == ["Again"]

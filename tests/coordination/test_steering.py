import json
import shlex
import sys
from pathlib import Path

import pytest

from agent_memory import InvalidInput, NotFound
from agent_memory.coordination import notifier
from tests.support.clients import CLIENTS, stopped
from tests.support.repos import Repo
from tests.support.service import cli, cli_json, eventually, files_holding

pytestmark = pytest.mark.slow


def agent(api, name="bo"):
    return next(entry for entry in api.coord_who() if entry["agent"] == name)


def holders(api):
    return {claim["resource"]: claim["holder"] for claim in api.coord_claims()}


def history(api, session, *kinds):
    return [entry for entry in api.get_timeline(session)["entries"] if entry["kind"] in kinds]


def read(conversation, **fields):
    return stopped(conversation.send("PreToolUse", tool_name="Read", tool_input={"file_path": "a"}, **fields))


@pytest.fixture
def bo(api, converse):
    conversation = converse(AGENT_NAME="bo")
    conversation.begin("Move the ledger to integer cents")
    return conversation


@pytest.mark.parametrize("client", CLIENTS)
def test_a_paused_agent_is_stopped_with_the_reason_until_it_is_resumed(api, converse, client):
    bo = converse(client, AGENT_NAME="bo")
    bo.begin()

    paused = api.agent_pause("bo", "Wait for the review")

    assert (paused["paused"], paused["pause_reason"], paused["session_id"]) == (True, "Wait for the review", bo.id)
    assert "ana has paused you" in read(bo)
    assert "Wait for the review" in read(bo)
    assert not api.agent_resume("bo")["paused"]
    assert "no longer paused" in bo.run("ls")
    assert bo.run("pwd") == ""
    kinds = [entry["kind"] for entry in history(api, "bo", "paused", "stopped", "resumed")]
    assert kinds == ["paused", "stopped", "stopped", "resumed"]


def test_a_pause_holds_for_subagents_and_outlives_a_restart_and_its_presence(service, api, bo, converse, home):
    namesake = converse(folder=Repo(home / "other").path, AGENT_NAME="bo")
    namesake.begin()
    api.agent_pause("bo", "Hold on")
    service.advance(7200)
    service.restart()

    assert agent(api)["paused"]
    assert "Hold on" in read(bo)
    assert "Hold on" in read(bo, agent_id="child")
    assert read(namesake) == ""
    bo.send("SessionEnd")
    assert "Hold on" in read(converse(AGENT_NAME="bo"))
    assert not api.agent_resume("bo")["paused"]


def test_a_paused_agent_that_has_gone_is_no_live_colleague_and_is_dropped_in_the_end(service, api, bo):
    bo.write("ledger.py")
    api.agent_pause("bo")
    bo.send("SessionEnd")

    assert "integer cents" in api.get_context().partition("## Where work stopped")[2]
    service.advance(91 * 86_400)
    service.tidy()
    assert api.coord_who() == []


def test_a_pause_holds_while_the_service_is_down(service, api, bo):
    api.agent_pause("bo", "Hold on")
    service.stop()

    assert "Hold on" in read(bo)


def test_a_name_that_nobody_has_is_refused_with_who_is_here(service, api):
    api.coord_presence("builder", "the parser")
    elsewhere = service.api("cy", "other")

    for steer in (api.agent_pause, api.agent_resume, api.handoff):
        with pytest.raises(NotFound, match=r"Did you mean builder\? Here now: builder\."):
            steer("biulder")
    with pytest.raises(NotFound, match="--project global"):
        elsewhere.agent_pause("builder")
    assert service.api().agent_pause("builder")["project"] == "app"
    assert api.coord_presence("builder", "still the parser")["paused"]


@pytest.mark.parametrize("client", ["claude-code", "codex", "gemini"])
def test_an_agent_waits_from_a_prompt_or_a_question_until_it_moves(service, api, converse, client):
    def waits():
        entry = agent(api)
        assert entry["waiting"] == bool(entry["waiting_for"])
        return entry["waiting_for"], entry["waiting_reason"].removeprefix("Bash ")

    bo = converse(client, AGENT_NAME="bo")
    bo.begin()

    assert bo.asks_permission("rm -r build") == {}
    service.advance(3600)
    assert waits() == ("permission", "rm -r build")
    bo.run("ls")
    assert waits() == (None, "")
    bo.asks("Tabs or spaces?")
    bo.asks_permission("")
    assert waits() == ("question", "Tabs or spaces?")
    bo.finish("I fixed it.\n\n**Shall I push?**")
    assert waits() == ("question", "**Shall I push?**")
    bo.prompt("Yes")
    assert waits() == (None, "")


@pytest.fixture
def notified(services, home):
    """Starts a service with a notify command, and gives what that has been told."""
    log = home / "notified"
    log.touch()
    program = "import os, sys; print(sys.argv[2] == input(), os.environ['ATLAS_WAITING_FOR'], sys.argv[2], "
    program += "file=open(sys.argv[1], 'a'))"
    service = services(AGENT_NOTIFY_COMMAND=shlex.join([sys.executable, "-I", "-S", "-c", program, str(log), "{}"]))
    return service, lambda: log.read_text().splitlines()


def test_the_notify_command_runs_once_for_each_wait_and_through_no_shell(notified, converse, repo, home):
    service, lines = notified
    api, bo = service.api("ana", repo.path), converse(AGENT_NAME="bo")

    bo.send("Notification", notification_type="idle_prompt", message="Claude is waiting for your input")
    bo.asks_permission("echo $(touch hacked)")
    bo.send("Notification", notification_type="permission_prompt", message="Claude needs your permission")
    for _ in range(4):
        bo.run("make", "no rule", failed=True)
    looping = agent(api)
    bo.run("ls")
    bo.asks("Which one?")

    assert looping["waiting_for"] == "mayday"
    assert looping["loop"] == "Ran `make` 4 times with the same result"
    assert agent(api)["loop"] is None
    eventually(lambda: len(lines()) >= 3)
    assert lines() == [
        "True permission Atlas: bo in app needs permission: Bash echo $(touch hacked)",
        "True mayday Atlas: bo in app is stuck: Ran `make` 3 times with the same result",
        "True question Atlas: bo in app asks: Which one?",
    ]
    assert not (home / "hacked").exists()


@pytest.mark.parametrize(
    ("command", "problem"),
    [
        ("sh -c 'echo $$ >pid; exec sleep 60'", "took over"),
        ("no-such-program", "could not start"),
        ("false", "status 1"),
    ],
)
def test_a_notify_command_that_fails_is_ended_and_reported(services, monkeypatch, home, command, problem):
    monkeypatch.setattr(notifier, "TIMEOUT", 0.3 if problem == "took over" else 30)
    api = services(AGENT_NOTIFY_COMMAND=command).api()
    api.coord_presence("ana", "")

    for _ in range(3):
        api.record_call("make")

    assert agent(api, "ana")["waiting_for"] == "mayday"
    eventually(lambda: problem in str(api.status()["problems"]))
    assert not any(Path("/proc", file.read_text().strip() or "none").exists() for file in home.glob("pid"))


def test_a_handoff_opens_the_receivers_brief_once_and_links_the_two(service, api, bo, converse):
    bo.write("ledger.py")
    api.coord_claim("bo", "schema.sql", reason="new columns")

    task = api.handoff("bo", "cy", "Out of quota")

    assert (task["owner"], task["status"]) == ("cy", "pending")
    assert holders(api) == {"ledger.py": "cy", "schema.sql": "cy"}
    assert api.handoff("bo", "cy", "Out of quota")["id"] == task["id"]
    service.restart()
    assert "handed to cy (Out of quota)" in bo.run("ls")
    cy = converse("gemini", AGENT_NAME="cy")
    brief = cy.begin("Hello")
    opening = brief.split("\n## ")[1]
    assert opening.startswith(f"Handoff from bo (task {task['id']})\n- Goal: Move the ledger to integer cents\n")
    assert all(part in opening for part in ("Why: Out of quota", "Files: ledger.py", "schema.sql", "mid-turn"))
    assert (brief + cy.run("ls")).count("Goal: Move the ledger to integer cents\n") == 1
    assert "## Handoff" not in converse(AGENT_NAME="cy").begin("Hello")
    assert "## Handoff" in cy.compact()
    assert [(e["link"], e["task"]) for e in history(api, bo.id, "handoff")] == [(cy.id, task["id"])]
    assert [(e["link"], e["task"]) for e in history(api, cy.id, "handoff")] == [(bo.id, task["id"])]


def test_the_taker_of_a_queued_handoff_gets_its_claims_and_hears_of_it(service, api, bo, converse):
    cy = converse("codex", AGENT_NAME="cy")
    cy.begin("Hello")
    api.coord_claim("bo", "schema.sql")
    bo.send("SessionEnd")
    task = api.handoff("bo")

    assert not api.coord_claim("di", "schema.sql")["granted"]
    assert api.task_next("cy")["id"] == task["id"]
    assert "Goal: Move the ledger" in cy.write("schema.sql").partition("Atlas: Handoff from bo")[2]
    assert cy.run("ls") == ""
    api.coord_claim("cy", "unrelated.py", ttl=9000)
    service.advance(1000)
    api.task_next("di")
    assert holders(api) == {"schema.sql": "di", "unrelated.py": "cy"}


def test_a_handoff_between_programs_can_be_redirected_and_cancelled(service, api, repo):
    api.coord_presence("ana", "Speed up the importer")
    api.write_session("Profiled it", next_steps=["Batch the inserts"], open_questions=["Keep WAL?"], files=["i.py"])
    api.coord_claim("ana", "i.py")
    mistyped, task = api.handoff("ana", "ob"), api.handoff("ana", "bo")

    assert api.task_get(mistyped["id"])["status"] == "cancelled"
    assert holders(api) == {"i.py": "bo"}
    opening = service.api("bo", repo.path).get_context().split("\n## ")[1]
    for part in ("Goal: Speed up the importer", "State: Profiled it", "Next: Batch the inserts", "Open: Keep WAL?"):
        assert part in opening
    api.task_cancel(task["id"])
    eventually(lambda: holders(api) == {"i.py": "ana"})
    assert "## Handoff" not in service.api("bo", repo.path).get_context()
    for receiver in ("ana", "*"):
        with pytest.raises(InvalidInput):
            api.handoff("ana", receiver)


def test_a_timeline_shows_what_was_said_and_what_it_cost_in_pages(api, converse):
    bo = converse(AGENT_NAME="bo")
    brief = bo.begin("Fix the build")
    bo.uses_tokens(70_000, 100_000)
    warning = bo.run("make", "no rule", failed=True)

    timeline = api.get_timeline(bo.id)

    assert [entry["kind"] for entry in timeline["entries"]] == ["brief", "prompt", "command", "told"]
    first, _, command, last = timeline["entries"]
    assert (first["text"], last["text"], command["failed"]) == (brief, warning, True)
    assert len(warning) / 6 < last["tokens"] < len(warning) / 2
    assert timeline["conversation"]["told_tokens"] == first["tokens"] + last["tokens"]
    assert [(point["tokens"], point["limit"]) for point in timeline["pressure"]] == [(70_000, 100_000)]
    assert agent(api)["pressure"] == {"action": "recommend_flush", "tokens": 70_000, "limit": 100_000}
    page = api.get_timeline("bo", 2, 1)
    assert (page["entries"], page["total"]) == (timeline["entries"][1:3], 4)
    converse(AGENT_NAME="cy").begin()
    assert [each["agent"] for each in api.list_conversations()["conversations"]] == ["cy", "bo"]
    assert api.list_conversations(1, 1) == {"conversations": [timeline["conversation"]], "total": 2}


def test_the_pressure_series_is_bounded_and_keeps_its_peak(api, bo):
    for tick in range(300):
        api.pressure_tick("read", 400, session_id=bo.id)
        if tick == 40:
            api.pressure_flush(session_id=bo.id)

    tokens = [point["tokens"] for point in api.get_timeline(bo.id)["pressure"]]

    assert (len(tokens), tokens[tokens.index(0) - 1], tokens[-1]) == (200, 4100, 25_900)


def test_forgotten_text_leaves_histories_pauses_and_handoffs_and_old_history_expires(service, api, converse, home):
    secret = "The vault combination is tangerine walrus"
    memory = api.lesson(secret)
    bo = converse(AGENT_NAME="bo")
    assert secret in bo.begin()
    bo.asks(f"{secret}?")
    api.handoff("bo", "cy", secret)
    api.agent_pause("bo", secret)

    assert "pause of bo" in api.forget(memory["id"])["remains"][0]
    api.erase(secret)

    said = [read(bo), converse(AGENT_NAME="cy").begin(), api.coord_who(), api.get_timeline(bo.id)]
    assert "tangerine" not in json.dumps(said)
    assert files_holding(home, "tangerine") == []
    service.advance(15 * 86_400)
    service.tidy()
    assert api.get_timeline(bo.id)["entries"] == []


def test_notify_takes_codexs_payload_and_any_object(service, api, bo, repo):
    turn = {"type": "agent-turn-complete", "thread-id": "t1", "cwd": str(repo.path)}
    turn |= {"input-messages": ["Rename the billing module"], "last-assistant-message": "It is now payments."}

    service.api().notify(turn)
    api.notify(turn | {"thread-id": bo.id})
    bo.cli("notify", '{"type": "deployed", "password": "hunter2hunter2"}')

    assert "It is now payments." in api.get_session("t1")["summary"]
    assert api.get_timeline("t1")["conversation"]["client"] == "codex"
    assert [entry["text"] for entry in history(api, bo.id, "prompt")] == ["Move the ledger to integer cents"]
    turn_event, deployed = history(api, bo.id, "event")
    assert turn_event["text"] == "agent-turn-complete: It is now payments."
    assert json.loads(deployed["text"])["type"] == "deployed"
    assert "hunter2" not in deployed["text"]
    assert api.notify({})["text"] == "{}"
    with pytest.raises(InvalidInput, match="must be a JSON object"):
        api.notify([1])
    with pytest.raises(NotFound, match="timeline --list"):
        api.notify({}, session_id="nobody")


def test_thanks_in_a_notified_turn_do_not_replace_the_work(api, repo):
    for request in ("Rename the billing module", "thanks!"):
        api.notify({"type": "agent-turn-complete", "thread-id": "t1", "input-messages": [request]})

    assert api.get_timeline("t1")["conversation"]["work"] == "Rename the billing module"


def test_a_conversation_that_notify_began_is_its_clients_once_a_hook_fires(api, converse):
    first = converse()
    api.notify({"type": "starting", "session_id": first.id})
    first.write("a.py")

    assert converse().write("a.py").startswith("STOPPED")
    assert api.get_timeline(first.id)["conversation"]["client"] == "claude-code"


def test_send_delivers_standard_input_as_mail(api, bo, repo):
    sent = cli_json("send", "bo", input="\ufeffThe build is red\r\n  see the log\r\n", cwd=repo.path)

    assert (sent["subject"], sent["body"]) == ("The build is red", "The build is red\n  see the log")
    assert "- The build is red see the log (" in bo.run("ls")
    assert "Pipe the message in" in cli("send", "bo", status=1, cwd=repo.path).stderr

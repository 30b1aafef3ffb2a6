import json
import os
import re
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from agent_memory import MemoryAPI
from tests.support.repos import Repo
from tests.support.service import cli, eventually

pytestmark = pytest.mark.slow

AGENT = [sys.executable, "-S", str(Path(__file__).with_name("agent.py"))]


@pytest.fixture
def profile(home):
    def write(**settings):
        path = home / "stand-in.yaml"
        path.write_text(json.dumps({"command": AGENT, "prompt": "{title}\n{body}\n{error}\n{brief}", **settings}))
        return path

    return write


@pytest.fixture
def drain(profile, repo):
    return lambda *options, cwd=repo.path, **settings: cli(
        "work", profile(**settings), "--until-empty", *options, cwd=cwd
    )


@pytest.fixture
def start(profile, repo):
    workers = []

    def start(*options, **settings):
        command = [sys.executable, "-P", "-m", "agent_memory", "work", profile(**settings), *options]
        workers.append(subprocess.Popen(command, cwd=repo.path, stdout=subprocess.DEVNULL))
        return workers[-1]

    yield start
    for worker in workers:
        worker.terminate()
        worker.wait(30)


def push(api, title, **options):
    return api.task_push(title, **options)["id"]


def seen(id):
    return json.loads((Path.home() / f"{id}.json").read_text())


def printed(api, id, pattern):
    return eventually(lambda: re.search(pattern, api.task_output(id)["text"]))


def living(api, id):
    return [pid for pid in printed(api, id, r"pids (\d+) (\d+)").groups() if Path("/proc", pid).exists()]


def reaches(api, id, status):
    return eventually(lambda: (task := api.task_get(id))["status"] == status and task)


def test_each_way_that_an_agent_ends_is_recorded(api, drain, repo, home, monkeypatch):
    monkeypatch.setenv("CLAUDE_CODE_SESSION_ID", "outer")
    api.lesson("Run the linter before every commit")
    (repo.path / "src").mkdir()
    good, leak, flood = (push(api, title) for title in ("spawn", "leak", "flood"))
    crash = push(api, "crash", max_attempts=2, backoff=0)
    abort, refuse = (push(api, title, backoff=3600) for title in ("abort", "refuse"))
    later = push(api, "later", after=[good])
    owned, elsewhere = push(api, "owned", owner="bo"), push(MemoryAPI("bo", Repo(home / "other").path), "other")

    shown = drain(cwd=repo.path / "src", concurrency=3)

    tasks = {task["id"]: task for task in MemoryAPI("ana", "global").task_list()}
    assert tasks[later]["result"] == "Finished"
    assert living(api, good) == []
    assert seen(good)["folder"] == str(repo.path)
    assert "Run the linter" in seen(good)["prompt"]
    assert seen(good)["environ"]["AGENT_NAME"] == tasks[good]["agent"] != tasks[leak]["agent"]
    assert "CLAUDE_CODE_SESSION_ID" not in seen(good)["environ"]
    assert tasks[leak]["result"] == "key [REDACTED]\nFinished"
    assert {"key [REDACTED]", "noise \ufffd"} < set(api.task_output(leak)["text"].splitlines())
    assert "a1B2" not in shown.stdout
    assert tasks[flood]["result"].endswith("a line of output\n\nFinished")
    assert (tasks[crash]["status"], tasks[crash]["error"]) == (
        "dead",
        "The agent exited with status 1.\nNo such module",
    )
    assert "The last attempt failed: The agent exited with status 1" in seen(crash)["prompt"]
    assert (tasks[abort]["status"], tasks[abort]["error"]) == ("pending", "The agent was killed (Killed).")
    assert tasks[refuse]["error"] == "The agent gave up: no access"
    assert tasks[owned]["attempts"] == tasks[elsewhere]["attempts"] == 0
    assert "4 done, 4 failed" in shown.stderr
    assert api.coord_who() == []


def test_task_text_stays_text(api, drain, repo):
    title, body = "--version {body} $(touch made)", "`touch made`; {brief} {{id}} \\1 %s"
    id = push(api, title, body=body)

    drain(command=[*AGENT, "{prompt}"], prompt="{title}|{body}|{{id}}")

    assert seen(id)["arguments"] == [f"Task: {title}|{body}|{{id}}"]
    assert not (repo.path / "made").exists()


def test_outside_a_repository_every_project_is_served(service, api, drain, repo, home):
    gone = Repo(home / "gone")
    ids = [push(service.api("ana", place), "job") for place in (repo.path, "global", "paper", gone.path)]
    shutil.rmtree(gone.path)

    events = [json.loads(line) for line in drain("--json", cwd=home).stdout.splitlines()]

    assert [seen(id)["folder"] for id in ids[:2]] == [str(repo.path), str(home)]
    failures = {event["task"]["id"]: event["text"] for event in events if event["event"] == "failed"}
    assert "The project paper has no folder on this machine" in failures[ids[2]]
    assert f"{gone.path} is gone" in failures[ids[3]]


def test_a_timeout_ends_even_an_orphan_that_ignores_sigterm(api, drain):
    id = push(api, "spawn deaf wait")

    drain(timeout=1)

    assert living(api, id) == []
    assert "ended after 1 s" in api.task_get(id)["error"]


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_a_worker_that_is_ended_leaves_no_process_and_gives_its_task_back(api, start, ending):
    worker, id = start(concurrency=2), push(api, "spawn wait")
    assert len(living(api, id)) == 2

    worker.send_signal(ending)

    assert worker.wait(30) == (-ending if ending == signal.SIGKILL else 0)
    assert reaches(api, id, "pending")["attempts"] == 0
    assert living(api, id) == []


def parent(pid):
    return int(Path("/proc", str(pid), "stat").read_text().rpartition(") ")[2].split()[1])


@pytest.mark.parametrize("victims", ["keeper", "guard", "keeper worker", "guard worker"])
def test_whichever_supervisor_is_killed_no_process_stays_and_the_task_goes_back(api, start, victims):
    worker, id = start("--agent", "night"), push(api, "spawn wait", max_attempts=1)
    keeper = parent(living(api, id)[0])
    pids = {"keeper": keeper, "guard": parent(keeper), "worker": worker.pid}
    api.agent_pause("night")  # or it would take the task again

    for name in reversed(victims.split()):
        os.kill(pids[name], signal.SIGKILL)

    assert reaches(api, id, "pending")["attempts"] == 0
    assert living(api, id) == []


def test_an_agent_that_always_kills_its_keeper_is_not_run_for_ever(api, drain):
    id = push(api, "job", max_attempts=1)

    drain(command=["sh", "-c", "kill -KILL $PPID"])

    assert (api.task_get(id)["status"], api.task_get(id)["token"]) == ("dead", 2)


def test_a_cancelled_task_or_a_lost_lease_ends_its_agent(service, api, start):
    worker, cancelled, lost = start(), push(api, "spawn wait"), push(api, "spawn wait")
    assert living(api, cancelled)
    api.task_cancel(cancelled)
    eventually(lambda: not living(api, cancelled))
    assert living(api, lost)

    worker.send_signal(signal.SIGSTOP)
    eventually(lambda: service.advance(60) or api.task_next("bo"))
    worker.send_signal(signal.SIGCONT)

    eventually(lambda: not living(api, lost))
    assert [api.task_get(id)["status"] for id in (cancelled, lost)] == ["cancelled", "leased"]


def test_a_lease_that_ran_out_is_taken_up_again(service, api, start, home):
    id = push(api, "wait")
    start()
    printed(api, id, "waiting")

    service.advance(60)
    reaches(api, id, "leased")
    (home / "go").touch()

    assert reaches(api, id, "done")["token"] == 1


def test_an_agent_outlives_a_restart_of_the_service(start, repo, home):
    api = MemoryAPI("ana", repo.path, timeout=60)
    id = push(api, "wait")
    start()
    printed(api, id, "waiting")

    cli("restart")
    (home / "go").touch()

    assert reaches(api, id, "done")["attempts"] == 1
    assert api.task_output(id)["text"].splitlines()[1:] == ["waiting", "Finished"]


def test_a_paused_agents_task_is_not_taken_for_done(api, start, home):
    id = push(api, "wait")
    start("--agent", "night")
    printed(api, id, "waiting")

    api.agent_pause("night")
    (home / "go").touch()

    assert reaches(api, id, "pending")["runs"] == 0
    api.agent_resume("night")
    assert reaches(api, id, "done")["attempts"] == 1


def test_a_handoff_runs_in_its_work_tree_with_its_claims_and_may_end_its_own_task(service, api, start, repo, home):
    repo.commit("First")
    repo.git("worktree", "add", str(home / "side"))
    giver = service.api("bo", home / "side")
    giver.coord_presence("bo", "settle and wait")
    giver.coord_claim("bo", "schema.sql")
    id = api.handoff("bo", "night")["id"]
    worker = start("--agent", "night", "--until-empty")

    printed(api, id, "waiting")
    (home / "go").touch()

    assert worker.wait(30) == 0
    assert seen(id)["folder"] == str(home / "side")
    assert "Claims: schema.sql" in seen(id)["prompt"]
    assert api.task_get(id)["result"] == "By itself"
    assert api.task_output(id)["text"].endswith("Finished\n")
    assert api.coord_claims() == []


def test_a_missing_program_costs_no_task_an_attempt(api, profile, repo):
    id = push(api, "job")

    refusal = cli("work", profile(command=["no-such-client"]), cwd=repo.path, status=1).stderr

    assert "no-such-client is not on the PATH" in refusal
    assert api.task_get(id)["attempts"] == 0


def test_an_agent_that_fails_on_everything_does_not_use_up_the_queue(api, profile, repo):
    for _ in range(7):
        push(api, "job")

    refusal = cli("work", profile(command=["false"]), "--until-empty", cwd=repo.path, status=1).stderr

    assert "on 5 tasks in a row" in refusal
    assert sorted(task["attempts"] for task in api.task_list()) == [0, 0, 1, 1, 1, 1, 1]


def test_a_task_that_is_handed_off_in_mid_run_is_done_once_by_the_receiver(api, start, drain, home):
    id = push(api, "wait", body="The real details")
    worker = start("--agent", "hw", "--until-empty")
    printed(api, id, "waiting")

    carrier = api.handoff("hw", "zoe")["id"]
    (home / "go").touch()

    assert worker.wait(30) == 0
    assert api.task_get(id)["runs"] == 0
    assert seen(id)["environ"]["ATLAS_TASK_TITLE"] == "wait"
    assert "Stopped: 1 done." in drain("--agent", "zoe").stderr
    assert "The real details" in seen(carrier)["prompt"]
    assert reaches(api, id, "done")["runs"] == 1


def test_a_task_runs_in_a_repository_whose_name_is_latin_1(service, drain, home):
    cafe = Repo(home / os.fsdecode(b"caf\xe9"))
    api = service.api("ana", cafe.path)
    for start in (cafe.path, home):
        id = push(api, "look")
        drain(cwd=start)
        assert (api.task_get(id)["status"], seen(id)["folder"]) == ("done", str(cafe.path))

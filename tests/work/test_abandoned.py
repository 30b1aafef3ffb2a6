"""What is left when the one who was at work on something goes away."""

import os
import shlex
import signal
from pathlib import Path

import pytest

from agent_memory import MemoryAPI
from tests.support.service import eventually

pytestmark = pytest.mark.slow


def status(api, id):
    task = api.task_get(id)
    return task["status"], task["attempts"]


@pytest.mark.parametrize("how", ["ends", "dies", "dies while the service is stopped"])
def test_a_conversations_task_goes_back_when_it_is_over(service, api, converse, how):
    talk = converse(AGENT_NAME="alice")
    talk.begin()
    finished, open_one = (api.task_push(title)["id"] for title in ("finished", "open"))
    assert [talk.cli("task", "next")["id"] for _ in range(2)] == [finished, open_one]
    api.task_done("alice", finished)
    talk.finish()
    assert status(api, open_one) == ("leased", 1)

    if how == "ends":
        talk.send("SessionEnd")
    elif how == "dies":
        talk.kill()
    else:
        service.stop()
        talk.kill()
        service.start()

    eventually(lambda: status(api, open_one) == ("pending", 0))
    assert status(api, finished) == ("done", 1)


def test_a_lease_that_a_worker_took_under_the_same_name_stays(api, converse):
    id = api.task_push("job")["id"]
    talk = converse(AGENT_NAME="night")
    talk.begin()
    api.task_next("night")

    talk.send("SessionEnd")

    assert api.task_done("night", id)["status"] == "done"


def test_a_task_of_the_teams_goes_back_too(team, converse):
    ana = team.found()
    ben = team.join("ben")
    talk = converse(folder=ana.repo.path, **ana.settings.for_service())
    talk.begin()
    id = ben.api.task_push("job")["id"]
    assert ana.api.task_next(ana.api.coord_who()[0]["agent"])["id"] == id

    talk.kill()

    assert ben.api.task_next("bo", wait=30)["id"] == id


def test_a_model_command_does_not_outlive_a_service_that_is_killed(home, repo, converse, monkeypatch):
    def is_running(pid):
        try:
            return Path("/proc", pid, "stat").read_text().rpartition(") ")[2][0] != "Z"
        except OSError:
            return False

    script = f"trap '' TERM; sleep 600 & echo $$ $! > {home}/new; mv {home}/new {home}/pids; wait"
    monkeypatch.setenv("AGENT_LLM_COMMAND", shlex.join(["sh", "-c", script]))
    api = MemoryAPI("ana", repo.path, timeout=60)
    service = api.status()["pid"]
    talk = converse()
    talk.begin("Why do invoices round the wrong way?")
    talk.write("invoices.py")
    talk.finish("They were rounded twice.")
    talk.send("SessionEnd")
    eventually((home / "pids").exists)

    os.kill(service, signal.SIGKILL)

    eventually(lambda: not any(map(is_running, (home / "pids").read_text().split())))

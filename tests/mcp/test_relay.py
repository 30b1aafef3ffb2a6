"""The relay as a process, spoken to by hand: how it starts, what it outlives, and what it refuses."""

import json
import os
import signal
import socket
import subprocess
import sys
from pathlib import Path

import pytest

from agent_memory import MemoryAPI, config
from agent_memory.client import control, wire
from agent_memory.install import assets
from agent_memory.mcp import relay
from tests.support.service import cli, eventually

pytestmark = pytest.mark.slow

MODULE = [sys.executable, "-P", "-m", "agent_memory", "mcp"]
HELLO = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "test", "version": "1"}}


class Relay:
    def __init__(self, command, folder, variables):
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        self.process = subprocess.Popen(command, cwd=folder, env={**os.environ, **variables}, text=True, **pipes)

    def send_line(self, line):
        print(line, file=self.process.stdin, flush=True)

    def send(self, method, params=None, **fields):
        self.send_line(json.dumps({"jsonrpc": "2.0", "method": method, "params": params or {}, **fields}))

    def receive(self):
        return json.loads(self.process.stdout.readline())

    def ask(self, method, params=None):
        """The id is always the same, which must not make one write pass for the repeat of another."""
        self.send(method, params, id=1)
        answer = self.receive()
        assert answer["id"] == 1
        return answer

    def greet(self):
        assert self.ask("initialize", HELLO)["result"]["serverInfo"]["name"] == "atlas"
        self.send("notifications/initialized")
        return self

    def call(self, tool, fails=False, **arguments):
        result = self.ask("tools/call", {"name": tool, "arguments": arguments})["result"]
        assert result["isError"] == fails, result
        return result["content"][0]["text"]

    def close(self):
        """Whatever it had left to say."""
        rest, _ = self.process.communicate(timeout=30)
        assert self.process.returncode == 0
        return rest


@pytest.fixture
def relays(repo):
    started = []

    def start(command=MODULE, folder=repo.path, **variables):
        started.append(Relay(command, folder, variables))
        return started[-1]

    yield start
    for each in started:
        with each.process:
            each.process.kill()


def test_every_way_of_starting_it_relays_without_loading_the_cli_or_the_sdk(service, relays, home):
    launcher = home / "agent_memory_api.py"
    launcher.write_text(assets.launcher(launcher.name))
    script = Path(sys.executable).with_name("agent-memory")
    for command in (MODULE, [script, "mcp"], [sys.executable, launcher, "mcp"]):
        process = relays(command).process
        rest, _ = process.communicate(json.dumps({"jsonrpc": "2.0", "id": 7, "method": "initialize", "params": HELLO}))
        assert (json.loads(rest)["result"]["serverInfo"]["name"], process.returncode) == ("atlas", 0)

    imports = cli("mcp", env={**os.environ, "PYTHONPROFILEIMPORTTIME": "1"}).stderr
    loaded = {line.rpartition("|")[2].strip() for line in imports.splitlines()}
    assert "agent_memory.mcp.relay" in loaded
    assert not loaded & {"click", "mcp", "asyncio", "agent_memory.config"}
    assert "Model Context Protocol" in cli("mcp", "--help").stdout
    assert "No such option" in cli("mcp", "--port", status=2).stderr


def test_it_outlives_the_service_and_starts_it_only_for_a_call(relays, repo):
    settings = config.load()
    client = relays().greet()
    client.call("tasks", action="push", title="Before")

    pid = control.service_pid(settings)
    os.kill(pid, signal.SIGSTOP)
    client.send("tools/call", {"name": "tasks", "arguments": {"action": "push", "title": "During"}}, id="in flight")
    client.send_line("{")
    assert "error" in client.receive()  # so the call before it has been passed on
    os.kill(pid, signal.SIGKILL)
    answer = client.receive()
    assert (answer["id"], answer["result"]["isError"]) == ("in flight", False)
    client.call("tasks", action="push", title="After")
    with MemoryAPI(project=repo.path) as api:
        assert sorted(task["title"] for task in api.task_list()) == ["After", "Before", "During"]

    control.stop(settings)
    client.send("notifications/roots/list_changed")
    assert client.ask("ping")["result"] == {}
    assert client.close() == ""
    assert not control.answering(settings)


def test_a_write_that_is_sent_again_after_its_answer_was_lost_is_applied_once(service, api, repo):
    header = json.dumps({"key": "the same", "folder": str(repo.path)}).encode() + b"\t"
    push = {"name": "tasks", "arguments": {"action": "push", "title": "Once"}}
    for _ in range(2):
        with socket.socket(socket.AF_UNIX) as connection, connection.makefile("rb") as answers:
            connection.connect(str(service.settings.socket_dir / relay.SOCKET))
            connection.sendall(relay.encode({"environ": {}}))
            for method, params in (("initialize", HELLO), ("tools/call", push)):
                message = {"jsonrpc": "2.0", "id": method, "method": method, "params": params}
                connection.sendall(header + relay.encode(message))
                answer = json.loads(answers.readline())
            if "reserve" in answer:
                connection.sendall(relay.encode({"names": {answer["reserve"]: "bo"}}))
                answer = json.loads(answers.readline())
        assert "Once" in answer["result"]["content"][0]["text"]
        service.restart()
    assert len(api.task_list()) == 1


def test_when_the_service_cannot_start_each_answer_names_the_cause(relays, home):
    settings_file = config.config_file(home)
    settings_file.parent.mkdir(parents=True)
    settings_file.write_text("AGENT_CLAIM_MODE=loud\n")
    client = relays()
    assert "AGENT_CLAIM_MODE='loud'" in client.ask("initialize", HELLO)["error"]["message"]

    settings_file.unlink()
    (home / ".gemini").write_text("a file where the memory folder should be")
    cause = client.call("recall", query="anything", fails=True)
    assert "The service could not start" in cause
    assert ".gemini" in cause


def test_broken_and_oversized_input_is_refused_and_the_conversation_goes_on(service, relays):
    client = relays().greet()
    for line, code in {"{broken": -32700, "[" * 5000: -32700, "[]": -32600, '{"id":null,"method":"x"}': -32600}.items():
        client.send_line(line)
        assert client.receive()["error"]["code"] == code
    assert client.ask("tools/call", "no object")["error"]["code"] == -32600
    assert client.ask("no/such")["error"]["code"] == -32601
    assert client.call("remember", text="x" * wire.LARGEST_REQUEST, fails=True) == wire.TOO_LARGE
    assert "64,000" in client.call("remember", text="x" * 1_000_000, fails=True)
    assert "Remembered" in client.call("remember", text="Still here")
    assert relay.LARGEST_LINE == wire.LARGEST_REQUEST


def test_each_conversation_has_its_own_zone_login_and_folder(service, api, relays, repo, home):
    stored = api.remember("The ledger closed", at="2024-03-05T23:00:00+00:00")
    (home / "notes").mkdir()
    east = relays(TZ="Asia/Tokyo", LOGNAME="emi").greet()
    west = relays(folder=home, TZ="America/Denver", LOGNAME="wes").greet()

    assert "2024-03-06" in east.call("read", id=stored["id"])
    assert "2024-03-05" in west.call("read", id=stored["id"])
    assert "ledger" in east.call("recall", query="ledger", since="2024-03-06")
    assert "Nothing matches" in west.call("recall", query="ledger", since="2024-03-06", project="app")
    assert "You are emi." in east.call("claims", action="list")
    assert "You are wes." in west.call("claims", action="list")
    assert "in the project notes" in west.call("remember", text="Relative", project="./notes")

    repo.path.rename(home / "moved")
    east.call("remember", text="It follows its folder")
    assert "It follows its folder" in str(service.api("ana", home / "moved").list_memories())


def test_a_cancelled_call_is_not_sent_again(services, relays, repo, home):
    service = services(AGENT_LLM_COMMAND=f"sh -c 'touch {home}/asked; exec sleep 60'")
    service.api("ana", repo.path).decide("Use SQLite", "One file")
    client = relays().greet()
    client.send("tools/call", {"name": "digest", "arguments": {"depth": "deep"}}, id="slow")
    eventually((home / "asked").exists)
    client.send("notifications/cancelled", {"requestId": "slow"})
    assert "SQLite" in client.call("recall", query="sqlite")

    service.stop()
    assert client.close() == ""
    assert not control.answering(service.settings)


def test_a_frozen_service_gives_an_error_and_the_next_call_works(relays):
    client = relays().greet()
    pid = control.service_pid(config.load())
    os.kill(pid, signal.SIGSTOP)
    assert "did not answer" in client.call("recall", query="anything", fails=True)
    os.kill(pid, signal.SIGCONT)
    assert "Nothing matches" in client.call("recall", query="anything")

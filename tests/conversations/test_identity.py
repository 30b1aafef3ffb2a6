"""Two live conversations are never one agent, and a lasting name passes from one to the next."""

import json
import os
import pty
import sqlite3
import subprocess
import sys
import time
import uuid
from contextlib import closing

import pytest

from agent_memory.agents import codex_daemon
from tests.support.clients import HOOK, Codex
from tests.support.repos import Repo
from tests.support.service import eventually

pytestmark = pytest.mark.slow

# As Codex's terminal does, it draws from the time that it is given a prompt until the turn's end.
_TERMINAL = """
import os, select
open("/proc/self/comm", "w").write("codex")
os.write(1, b"ready")
screen, working = open(os.devnull, "wb", buffering=0), False
while True:
    if select.select([0], [], [], 0.02)[0]:
        working = os.read(0, 100).startswith(b"prompt")
        os.write(1, b"ready")
    if working:
        screen.write(b"." * 200)
"""


def who(api):
    return sorted(entry["agent"] for entry in api.coord_who())


def new_session():
    """A UUID of version 7."""
    return str(uuid.UUID(int=int(time.time() * 1000) << 80 | 0x7000_8 << 60 | int.from_bytes(os.urandom(7))))


class Terminal:
    def __init__(self, name):
        self._keyboard, screen = pty.openpty()
        command, environment = [sys.executable, "-I", "-S", "-c", _TERMINAL], os.environ | {"AGENT_NAME": name}
        self.process = subprocess.Popen(command, stdin=screen, stdout=screen, env=environment)
        os.close(screen)
        self._wait()

    def type(self, line):
        os.write(self._keyboard, f"{line}\n".encode())
        self._wait()

    def quit(self):
        if self.process.returncode is None:
            self.process.kill()
            self.process.wait()
            os.close(self._keyboard)

    def _wait(self):
        shown = b""
        while b"ready" not in shown:
            shown += os.read(self._keyboard, 100)


@pytest.fixture
def terminal():
    opened = []
    yield lambda name: opened.append(Terminal(name)) or opened[-1]
    for each in opened:
        each.quit()


@pytest.fixture
def codex(repo):
    """The daemon, as alice's terminal started it."""
    shared = Codex(repo.path, arguments=("app-server", "--listen", "unix://"), AGENT_NAME="alice")
    yield shared
    shared.kill()


def begin_in(terminal, codex, source="startup", session=None):
    conversation = codex.beside(session or new_session())
    terminal.type("prompt")
    brief = conversation.begin(source=source)
    terminal.type("done")
    return conversation, brief


def claim_by_command(conversation, path):
    command = ["env", f"CODEX_SESSION_ID={conversation.id}", sys.executable, "-P", "-m", "agent_memory"]
    return conversation.child([*command, "claim", path, "--json"])["holder"]


@pytest.mark.parametrize("shared_process", [False, True])
def test_a_name_that_is_in_use_is_not_given_again(api, converse, shared_process):
    first = converse(AGENT_NAME="alice")
    second = first.beside() if shared_process else converse("gemini", AGENT_NAME="alice")
    assert "You are alice." in first.begin()
    assert "You are alice" not in second.begin()
    first.write("a.py")

    assert "alice holds a.py" in second.write("a.py")
    assert second.cli("claim", "b.py")["holder"] in set(who(api)) - {"alice"}
    second.send("SessionEnd")
    assert who(api) == ["alice"]
    assert "a.py" in [claim["resource"] for claim in api.coord_claims()]


def test_a_name_and_its_mail_pass_on_at_a_restart_a_clear_and_a_resume(api, converse):
    first = converse(AGENT_NAME="alice")
    first.begin()
    first.kill()
    api.msg_send("ana", "alice", "Schema changed")
    restarted = converse(AGENT_NAME="alice")
    assert "Schema changed" in restarted.begin()
    restarted.finish()

    assert "You are alice." in restarted.beside().begin(source="clear")  # although the end has not been reported
    restarted.kill()
    assert "You are alice." in converse().beside(first.id).begin(source="resume")
    assert who(api) == ["alice"]


@pytest.mark.parametrize("client", ["claude-code", "cursor"])
def test_a_name_passes_on_within_a_process_that_never_reports_an_end(api, converse, client):
    first = converse(client, AGENT_NAME="alice")
    first.begin()
    first.finish()
    api.msg_send("ana", "alice", "Schema changed")
    later = first.beside()
    assert "Schema changed" in later.begin()
    later.write("a.py")

    first.prompt("One more thing")
    assert "alice holds a.py" in first.write("a.py")
    assert len(who(api)) == 2


def test_a_conversation_that_is_resumed_while_still_open_is_a_second_agent(api, converse):
    first = converse()
    first.begin()
    second = converse().beside(first.id)
    second.begin(source="resume")
    first.write("a.py")

    assert second.write("a.py").startswith("STOPPED")
    second.send("SessionEnd")
    assert who(api) == [claim["holder"] for claim in api.coord_claims()] == [first.cli("whoami")["agent"]]


def test_namesakes_in_two_projects_keep_their_claims_and_presence_apart(service, api, converse, repo, home):
    other = Repo(home / "other").path
    here, there = converse(AGENT_NAME="alice"), converse(folder=other, AGENT_NAME="alice")
    assert ["You are alice." in each.begin() for each in (here, there)] == [True, True]
    here.write("a.py")

    assert "alice holds a.py" in there.write(repo.path / "a.py")
    there.write(repo.path / "b.py")
    assert here.write("b.py").startswith("STOPPED")
    there.send("SessionEnd")
    assert [claim["resource"] for claim in api.coord_claims()] == ["a.py"]
    assert (who(api), who(service.api("ana", other))) == (["alice"], [])


def test_a_client_that_an_agent_runs_is_another_agent_and_its_prompt_gives_no_order(api, converse, repo):
    outer = converse(AGENT_NAME="alice")
    outer.begin()
    outer.send("PreToolUse", tool_name="Bash", tool_input={"command": "claude -p ..."})
    prompt = {"hook_event_name": "UserPromptSubmit", "prompt": "Never run `npm test`."}
    client = f"import subprocess; subprocess.run({[*HOOK, 'claude-code']})"

    told = outer.child([sys.executable, "-c", client], json.dumps({"session_id": "in", "cwd": str(repo.path)} | prompt))

    assert "You are " in str(told)
    assert "You are alice" not in str(told)
    assert api.list_memories("lesson") == []


def test_each_terminal_of_a_shared_daemon_is_its_own_agent_until_it_quits(api, codex, terminal):
    of_alice, of_bob = terminal("alice"), terminal("bob")
    bob, brief = begin_in(of_bob, codex)
    assert "You are bob." in brief
    alice, brief = begin_in(of_alice, codex)
    assert "You are alice." in brief
    alice.write("a.py")
    assert "alice holds a.py" in bob.write("a.py")
    assert claim_by_command(bob, "b.py") == "bob"

    bob.finish()
    assert "You are bob." in begin_in(of_bob, codex, "clear")[1]
    bob.send("SessionEnd")  # the daemon reports it a minute late
    assert who(api) == ["alice", "bob"]

    of_alice.quit()
    eventually(lambda: who(api) == ["bob"])
    alice.finish()
    eventually(lambda: who(api) == ["bob"])
    assert "You are alice." in begin_in(terminal("alice"), codex, "resume", alice.id)[1]


def test_a_terminal_whose_hooks_are_not_trusted_has_its_own_name_too(api, codex, terminal):
    holders = []
    for path in ("a.py", "b.py"):
        of_bob = terminal("bob")
        of_bob.type("prompt")
        holders.append(claim_by_command(codex.beside(new_session()), path))
        of_bob.type("done")

    assert holders[0] == "bob"
    assert holders[1] not in ("alice", "bob")


def test_the_daemons_own_name_is_given_to_nobody(api, codex):
    brief = codex.begin()
    assert ("You are " in brief, "You are alice" in brief) == (True, False)


def test_the_log_of_codex_tells_which_terminal_began_a_conversation(api, codex, terminal, home, monkeypatch):
    monkeypatch.setattr(codex_daemon, "_LOG_DELAY", 0)
    of_alice, of_bob = terminal("alice"), terminal("bob")
    conversation, now = codex.beside(new_session()), time.time_ns()
    (home / ".codex").mkdir()
    with closing(sqlite3.connect(home / ".codex/logs_2.sqlite")) as log, log:
        log.execute("CREATE TABLE logs (ts, ts_nanos, target, process_uuid)")
        row = (*divmod(now, 10**9), "rmcp::transport::streamable_http_server::session", f"pid:{of_bob.process.pid}:x")
        log.execute("INSERT INTO logs VALUES (?, ?, ?, ?)", row)
    of_alice.type("prompt")

    assert "You are bob." in conversation.begin()

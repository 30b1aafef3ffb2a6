"""The spool holds no more than the journal would, and what it cannot hold is counted."""

import asyncio
import json
import os
import signal
import subprocess
from concurrent.futures import ThreadPoolExecutor
from random import Random

import pytest

from agent_memory import MemoryAPI, config, hook
from agent_memory.client import control, lost_events, spool
from agent_memory.hooks import recording
from agent_memory.install import doctor
from tests.support.clients import HOOK, hook_command
from tests.support.service import eventually, files_holding

pytestmark = pytest.mark.slow

KEY = Random(1).randbytes(16).hex()


@pytest.fixture
def down():
    """The settings of a service that hooks cannot start until `services` does."""
    settings = config.load()
    with control.exclusively(settings):
        yield settings


def replayed(service, repo, conversation):
    api = service.api("ana", repo.path)
    api.drain_spool()
    assert spool.waiting(service.settings.spool_dir) == []
    return [(entry["kind"], entry["text"], entry["output"]) for entry in api.get_journal(conversation.id)]


def said_of_the_spool():
    return [(finding.level, finding.message) for finding in doctor.examine() if finding.check == "spool"]


def test_spooled_events_hold_only_what_the_journal_keeps(down, services, repo, converse):
    conversation = converse("gemini")
    attached = "\n--- Content from referenced files ---\nzanzibar\n--- End of content ---"
    conversation.prompt(f"Deploy, my API key is {KEY}{attached}")
    conversation.run("cat notes", "error: zanzibar")
    conversation.run("npm start", "ERROR_PAGE=zanzibar\nzanzibar\nError: Cannot find module 'x'", failed=True)
    conversation.write("a.py", "zanzibar")
    assert files_holding(down.cortex_dir, "zanzibar") + files_holding(down.cortex_dir, KEY) == []
    assert replayed(services(), repo, conversation) == [
        ("prompt", "Deploy, my API key is [REDACTED]", ""),
        ("command", "cat notes", ""),
        ("command", "npm start", "Error: Cannot find module 'x'\nExit Code: 1"),
        ("edit", "a.py", ""),
    ]


def test_of_an_oversized_prompt_no_attached_file_is_spooled(down, converse):
    attached = "\n--- Content from referenced files ---\n" + "zanzibar\n" * 200_000
    converse("gemini").prompt("Read this. " * 2000 + attached)
    assert (len(spool.waiting(down.spool_dir)), files_holding(down.cortex_dir, "zanzibar")) == (1, [])


def test_codex_spools_an_output_only_if_its_transcript_says_that_the_command_failed(down, services, repo, converse):
    conversation = converse("codex")
    conversation.run("make lint", "error: zanzibar is unused")
    conversation.run("make", "error: no rule for all", failed=True)
    assert files_holding(down.cortex_dir, "zanzibar") == []
    assert [output for _, _, output in replayed(services(), repo, conversation)] == ["", "error: no rule for all"]


def test_nothing_excluded_is_spooled(services, home, repo, converse):
    repo.commit("Start", "a.py")
    repo.git("remote", "add", "origin", "https://example.invalid/acme/shop")
    first = services()
    first.api("ana", repo.path).remember("It is a project")
    first.stop()
    repo.git("clone", "-q", repo.path, home / "clone")
    (home / "plain").mkdir()
    with control.exclusively(first.settings):
        converse(folder=home / "clone", AGENT_EXCLUDE="App").prompt("zanzibar")
        converse(folder=home / "plain", AGENT_EXCLUDE="plain").prompt("zanzibar")
        elsewhere = converse(AGENT_EXCLUDE="*.{pem,key}")
        for tool, arguments in (("Bash", {"command": "cat zanzibar.pem"}), ("Write", {"file_path": "zanzibar.key"})):
            elsewhere.after({"tool_name": tool, "tool_input": arguments}, "", failed=False)
        elsewhere.prompt("Carry on")
        assert len(spool.waiting(first.settings.spool_dir)) == 5
        assert files_holding(first.settings.cortex_dir, "zanzibar") == []
        assert replayed(services(), repo, elsewhere) == [("prompt", "Carry on", "")]


def test_a_spooled_write_is_redacted_but_keeps_its_names(services, repo):
    away = MemoryAPI("ana", repo.path, autostart=False)
    away.spool("remember_many", [{"text": f"Use {KEY}\n<private>zanzibar</private>", "key": KEY[::-1]}])
    away.spool("publish", "deployed", {"db": {"password": "zanzibar"}})
    assert files_holding(away.settings.cortex_dir, "zanzibar") + files_holding(away.settings.cortex_dir, KEY) == []
    services()
    away.drain_spool()
    assert [(memory["text"].strip(), memory["key"]) for memory in away.list_memories()] == [
        ("Use [REDACTED]", KEY[::-1])
    ]


def test_what_the_first_release_spooled_is_replayed_or_set_aside_reduced(service, api, repo):
    use = {"tool_name": "Bash", "tool_input": {"command": "env"}, "tool_response": {"stdout": "zanzibar"}}
    payload = {"hook_event_name": "PostToolUse", "session_id": "old", "cwd": str(repo.path), **use}
    for id, deadline in (("taken", 1.0), ("refused", -1.0)):
        spool.put_request(service.settings.spool_dir, hook.request(id, "claude-code", json.dumps(payload), deadline))
    api.drain_spool()
    assert [entry["text"] for entry in api.get_journal("old")] == ["env"]
    assert len(list(service.settings.spool_dir.glob("*.refused"))) == 1
    assert files_holding(service.settings.cortex_dir, "zanzibar") == []


def test_events_for_which_there_is_no_room_are_counted_and_told_once(down, services, repo, converse):
    payload = {"hook_event_name": "UserPromptSubmit", "session_id": "s", "cwd": str(repo.path), "prompt": "Hello"}
    with_no_room = ["sh", "-c", 'ulimit -f 0; exec "$@"', "-", *HOOK, "claude-code"]
    for _ in range(3):
        assert subprocess.check_output(with_no_room, input=json.dumps(payload), text=True) == "{}\n"
    with ThreadPoolExecutor(6) as racing:
        list(racing.map(lost_events.count_one, [down] * 18))
    services()
    ((level, message),) = said_of_the_spool()
    assert (level, "could not save 21 hook events" in message) == ("problem", True)
    assert "could not save 21 hook events" in converse().begin()
    assert "could not save" not in converse().begin()
    assert said_of_the_spool() == [("note", message)]


def test_an_event_that_the_service_stores_but_answers_too_late_is_not_counted_as_lost(service, api, repo, monkeypatch):
    payload = {"hook_event_name": "UserPromptSubmit", "session_id": "s", "cwd": str(repo.path), "prompt": "Hello"}

    async def never(context):
        await asyncio.Future()

    monkeypatch.setattr(recording, "announce_presence", never)  # it follows the write to the journal
    with_no_room = ["sh", "-c", 'ulimit -f 0; exec "$@"', "-", *hook_command(timeout=2), "claude-code"]
    subprocess.check_output(with_no_room, input=json.dumps(payload), text=True)
    assert lost_events.untold(service.settings) == 0
    assert [entry["text"] for entry in api.get_journal("s")] == ["Hello"]


def test_doctor_counts_what_waits_for_a_frozen_service():
    api = MemoryAPI()
    os.kill(pid := api.status()["pid"], signal.SIGSTOP)
    try:
        for number in range(3):
            api.spool("remember", f"Fact {number}")
        ((_, message),) = said_of_the_spool()
    finally:
        os.kill(pid, signal.SIGCONT)
    assert "3 spooled writes" in message
    eventually(lambda: not spool.waiting(api.settings.spool_dir))

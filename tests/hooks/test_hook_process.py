"""A hook is never in the way."""

import json
import os
import signal
import subprocess
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from agent_memory import MemoryAPI, config, hook
from agent_memory.agents.dialects import DIALECTS
from agent_memory.client import control, spool, wire
from agent_memory.hooks import handler
from tests.support.clients import HOOK, HOOK_WITH_REAL_TIMEOUTS
from tests.support.service import eventually, files_holding


def run_hook(data, *arguments, command=HOOK, **environ):
    done = subprocess.run(
        [*command, *arguments], input=data, capture_output=True, env={**os.environ, **environ}, timeout=60
    )
    assert (done.returncode, done.stderr) == (0, b"")
    return json.loads(done.stdout)


@pytest.mark.parametrize("command", [HOOK, [sys.executable, "-m", "agent_memory", "hook"]], ids=["wired", "cli"])
def test_any_input_exits_0_and_says_nothing(service, command):
    unknown = b'{"session_id": "s", "hook_event_name": "Novel"}'
    for data in (b"", b"junk", b"\xff\x00", b"[]", b"{}", unknown, b"[" * 2_000_000):
        assert run_hook(data, "claude-code", command=command) == {}
    for arguments in ([], ["nobody"], ["--odd", "flags"]):
        assert run_hook(unknown, *arguments, command=command) == {}
    assert spool.waiting(service.settings.spool_dir) == []


def test_a_bad_setting_does_not_fail_a_hook():
    assert run_hook(b"{}", "codex", AGENT_SOCKET_DIR="relative", AGENT_MSG_TTL="soon") == {}


def test_fields_of_any_type_are_answered(service, repo):
    api = service.api()
    values = st.recursive(
        st.none() | st.booleans() | st.integers() | st.text(st.characters(), max_size=5) | st.just("\0\ud800"),
        lambda inner: (
            st.lists(inner, max_size=2)
            | st.dictionaries(st.sampled_from(["command", "file_path", "content", "error", "todos", "edits"]), inner)
        ),
        max_leaves=4,
    )
    names = (
        "SessionStart UserPromptSubmit PreToolUse PostToolUse PostToolBatch Stop AfterTool postToolUse afterFileEdit"
    )
    fields = [
        "agent_id",
        "prompt",
        "tool_input",
        "tool_response",
        "tool_calls",
        "transcript_path",
        "error",
        "file_path",
    ]
    known = {
        "hook_event_name": st.sampled_from(names.split()),
        "tool_name": st.sampled_from(["Bash", "Write", "apply_patch", "run_shell_command", "\0"]),
        "session_id": st.sampled_from(["s", "\ud800~"]),
        "conversation_id": st.just("c"),
        "cwd": st.just(str(repo.path)) | values,
    }

    @settings(max_examples=300)
    @given(st.sampled_from(list(DIALECTS)), st.fixed_dictionaries(known, optional=dict.fromkeys(fields, values)))
    def check(client, payload):
        assert isinstance(json.loads(api.answer_hook(client, json.dumps(payload), 1e12)), dict)

    check()


def test_of_fifty_megabytes_the_head_and_tail_are_kept(api, converse):
    conversation = converse()
    conversation.run("make", "error: first words\n" + "noise line\n" * 5_000_000 + "error: last words", failed=True)
    (entry,) = eventually(lambda: api.get_journal(conversation.id))
    assert entry["output"] == "Exit code 1\nerror: first words\nerror: last words"


def test_with_the_service_down_events_are_stored_later_and_the_brief_comes_at_the_next_chance(repo, converse):
    api = MemoryAPI("ana", repo.path)
    api.lesson("Waited for")
    control.stop(api.settings)
    conversation = converse()
    with control.exclusively(api.settings):
        assert conversation.begin("Fix the <private>zanzibar</private> widget") + conversation.run("make") == ""
        assert len(spool.waiting(api.settings.spool_dir)) == 4
        assert files_holding(api.settings.cortex_dir, "zanzibar") == []
    eventually(lambda: control.answering(api.settings) and not spool.waiting(api.settings.spool_dir))
    assert [entry["kind"] for entry in api.get_journal(conversation.id)] == ["prompt", "command"]
    assert "Waited for" in conversation.prompt("Carry on")
    assert conversation.cli("whoami")["conversation"] == conversation.id


def test_with_the_service_frozen_calls_pass_are_stored_once_and_use_up_no_lesson(repo, converse):
    api = MemoryAPI("ana", repo.path)
    api.lesson("never run `make clean`")
    conversation = converse()
    conversation.begin()
    conversation.hook = HOOK_WITH_REAL_TIMEOUTS
    os.kill(pid := api.status()["pid"], signal.SIGSTOP)
    try:
        assert conversation.run("make clean") == ""
        assert hook.is_slow(api.settings.socket_dir)
    finally:
        os.kill(pid, signal.SIGCONT)
    conversation.hook = HOOK
    api.drain_spool()
    assert not hook.is_slow(api.settings.socket_dir)
    eventually(lambda: len(api.get_journal(conversation.id)) > 1)
    assert conversation.run("make clean").startswith("STOPPED")
    assert [entry["kind"] for entry in api.get_journal(conversation.id)] == ["prompt", "command"]


def test_it_imports_nothing_slow(service):
    done = subprocess.run([HOOK[0], "-X", "importtime", *HOOK[1:], "codex"], input="{}", capture_output=True, text=True)
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "agent_memory.hook" in imported
    assert imported & {"os", "re", "json", "socket", "typing", "site"} == set()


@pytest.mark.parametrize(
    ("saved", "environ", "plain"),
    [
        ("", {}, True),
        ("#AGENT_SOCKET_DIR=/tmp/a\nAGENT_CORTEX_DIR=/tmp/b\r\n", {}, True),
        ("AGENT_SOCKET_DIR=/tmp/a\nAGENT_SOCKET_DIR=/tmp/b", {"AGENT_CORTEX_DIR": "/tmp/c"}, True),
        ("AGENT_CORTEX_DIR=/tmp/a", {"AGENT_CORTEX_DIR": "/tmp/b"}, True),
        ("export AGENT_SOCKET_DIR='/tmp/a'", {}, False),
        ("AGENT_CORTEX_DIR=~/store", {}, False),
    ],
)
def test_its_quick_reading_of_the_settings_agrees_with_the_real_one_or_gives_up(
    home, monkeypatch, saved, environ, plain
):
    config.config_file(home).parent.mkdir(parents=True)
    config.config_file(home).write_text(saved)
    environ = {"HOME": str(home), **environ}
    monkeypatch.setattr(hook, "_variable", lambda name: environ.get(name, ""))
    assert hook.socket_dir() == (str(config.load(environ).socket_dir) if plain else None)
    assert wire.SOCKETS["session_journal"] == hook.SOCKET
    assert handler.SLOW_MARK == hook.SLOW_MARK


def test_cursor_running_claudes_hooks_counts_once(api, converse):
    doubled = converse()
    doubled.extra = {"cursor_version": "2"}
    assert (doubled.begin(), api.coord_who()) == ("", [])

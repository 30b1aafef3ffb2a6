"""A client that an agent starts gets its prompt from that agent, so the prompt gives no order."""

import json
import sys

import pytest

from agent_memory import config
from agent_memory.client import control
from tests.support.clients import HOOK

pytestmark = pytest.mark.slow

INNER_CLIENT = [sys.executable, "-c", "import subprocess, sys; subprocess.run(sys.argv[1:])", *HOOK, "claude-code"]


def test_also_when_the_command_that_started_it_was_spooled(services, repo, converse):
    outer = converse()
    with control.exclusively(config.load()):
        outer.begin()
        outer.send("PreToolUse", tool_name="Bash", tool_input={"command": "claude -p 'Review this'"})
    api = services().api("ana", repo.path)
    api.drain_spool()

    order = "From now on never run `npm install` here."
    prompt = {"hook_event_name": "UserPromptSubmit", "session_id": "inner", "cwd": str(repo.path), "prompt": order}
    outer.child(INNER_CLIENT, json.dumps(prompt))
    api.drain_spool()
    assert ([entry["text"] for entry in api.get_journal("inner")], api.list_memories("lesson")) == ([order], [])

    outer.prompt(order)
    api.drain_spool()
    assert len(api.list_memories("lesson")) == 1

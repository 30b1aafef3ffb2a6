"""A small store with one of everything, and the questions whose answers show that it is whole."""

import hashlib
import json
import os
import re
import time
from pathlib import Path

import agent_memory

FORGOTTEN = "The spare key is under the third flowerpot"


def fill(api, repo):
    """Gives the questions, each an operation's name and its arguments."""
    repo.git("remote", "add", "origin", "https://example.com/team/app.git")
    repo.commit("Teach the parser about tabs", "parser.py")
    api.git_watch(repo.path)
    api.remember("The cache is Redis", key="cache", at="2026-01-05T09:00:00Z")
    cache = api.remember("The cache is Valkey", key="cache", tags=["infra"], importance=0.9, files=["parser.py"])
    revised = api.revise(api.remember("Deploys run on Fridays")["id"], "Deploys run on Tuesdays")
    muted = api.mute(api.remember("The office has a ficus", kind="episodic")["id"])
    api.remember("修复了数据库连接超时", scope="global")
    api.remember("Halfway through the rename", kind="working", ttl=86_400)
    api.remember_many([{"text": "The staging server is rebuilt nightly"}] * 2)
    api.lesson("Never run `make clean`", block=True)
    api.lesson("Regenerate the client after a change", files=["schema/**"])
    api.decide("Use a queue", "polling is slow")
    api.forget(api.remember(FORGOTTEN)["id"])
    api.consolidate()
    api.write_session("Stopped at the lexer", next_steps=["Heredocs"], open_questions=["Tabs?"], session_id="by-hand")
    api.write_warm("app", "# App\nIt parses.\n")
    api.write_knowledge("tides", "---\ntags: [sea]\n---\n# Tides\nTwice a day; see [[moon]].\n")
    os.utime(api.settings.memory_dir / "knowledge/tides.md", (1_767_600_000, 1_767_600_000))
    _converse(api, repo)

    api.coord_presence("bo", "writing docs", ttl=86_400)
    api.coord_claim("bo", "docs/**", ttl=86_400, reason="rewriting")
    api.agent_pause("bo", "lunch")
    done = api.task_push("Build", 1)
    api.task_append("ana", api.task_next("ana")["id"], "compiling\n")
    api.task_done("ana", done["id"], "built")
    api.task_push("Ship", 2, after=[done["id"]], body="to staging")
    api.task_next("ana", lease=86_400)
    api.task_push("Report", every="30 7 1 1 *", timezone="UTC", owner="bo")
    question = api.msg_send("ana", "bo", "Ready?", "It builds.")
    api.msg_ack("bo", question["id"])
    api.msg_send("bo", "ana", "Yes", reply_to=question["id"])
    api.publish("build", {"number": 1})
    api.reindex()
    return [
        *(["list_memories", category] for category in ("note", "lesson", "decision", "session", "commit")),
        *([name] for name in ("task_list", "msg_list", "events", "coord_claims", "coord_who")),
        *([name] for name in ("consolidate_log", "list_knowledge", "knowledge_broken_links")),
        *(["history", memory["id"]] for memory in (cache, revised)),
        *(["get_session", id] for id in ("by-hand", "talk")),
        ["get", muted["id"]],
        ["get_journal", "talk"],
        ["get_warm", "app"],
        ["get_knowledge", "tides"],
        ["task_output", done["id"]],
        ["msg_inbox", "ana"],
    ]


def _converse(api, repo):
    call = {"tool_name": "Bash", "tool_input": {"command": "make test"}, "tool_use_id": "1"}
    for event, fields in (
        ("SessionStart", {"source": "startup"}),
        ("UserPromptSubmit", {"prompt": "Make the lexer handle heredocs"}),
        ("PostToolUseFailure", {**call, "error": "Exit code 1\nunexpected token"}),
        ("Stop", {"last_assistant_message": "One test still fails."}),
        ("SessionEnd", {}),
    ):
        payload = {"hook_event_name": event, "session_id": "talk", "cwd": str(repo.path), **fields}
        api.answer_hook("claude-code", json.dumps(payload), time.monotonic() + 60)


def migrations():
    """A digest of each, Postgres's included, without its comments and spacing."""
    root = Path(agent_memory.__file__).parent.parent
    scripts = sorted(script for package in ("agent_memory", "cortexdb") for script in (root / package).rglob("*.sql"))
    return {str(script.relative_to(root)): _digest(script.read_text(encoding="utf-8")) for script in scripts}


def _digest(sql):
    return hashlib.sha256("".join(re.sub("--.*", "", sql).split()).encode()).hexdigest()[:16]

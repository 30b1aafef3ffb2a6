"""Transcripts as earlier releases of the clients wrote them."""

import hashlib
import json
import re

import pytest

from agent_memory.conversations import store
from agent_memory.conversations.journal import Journal
from tests.conversations.test_import_transcripts import AT, COMMANDS, ERROR, PROMPT, claude_code, codex, save
from tests.support.commands import run
from tests.support.service import cli_json

PATCH = "*** Begin Patch\n*** Add File: {}\n+A = 1\n*** End Patch\n"
ROLLOUT = ".codex/sessions/2026/02/03/rollout-s1.jsonl"


def said(role, text):
    return {"type": "message", "role": role, "content": [{"type": "input_text", "text": text}]}


def exchange(id, tool, arguments, output):
    yield {"type": "function_call", "name": tool, "arguments": json.dumps(arguments), "call_id": id}
    yield {"type": "function_call_output", "call_id": id, "output": output}


def codex_0_140(home, folder):
    items = [said("user", "# AGENTS.md instructions for /app\n\n<INSTRUCTIONS>\nNever run `cp`.\n</INSTRUCTIONS>")]
    items += [said("user", PROMPT), {"type": "user_message", "message": PROMPT}]
    for n, (command, output, status) in enumerate(COMMANDS):
        running = f"Wall time: 1.0 seconds\nProcess running with session ID {n}\nOutput:\n"
        items += exchange(f"c{n}", "exec_command", {"cmd": command}, running)
        ended = f"Wall time: 2.0 seconds\nProcess exited with code {status}\nOutput:\n{output}"
        items += exchange(f"w{n}", "write_stdin", {"session_id": n, "chars": ""}, ended)
    for file, result in (("a.py", "Exit code: 0\nOutput:\nSuccess."), ("b.py", "apply_patch verification failed")):
        items.append({"type": "custom_tool_call", "name": "apply_patch", "input": PATCH.format(file), "call_id": file})
        items.append({"type": "custom_tool_call_output", "call_id": file, "output": result})
    items.append({"type": "agent_message", "message": "All green."})
    rows = [{"type": "session_meta", "payload": {"id": "s1", "cwd": str(folder)}}]
    for item in items:
        rows.append({"type": "event_msg" if "message" in item else "response_item", "timestamp": AT, "payload": item})
    return save(home / ROLLOUT, rows)


def codex_without_envelopes(home, folder):
    def result(output, status):
        return json.dumps({"output": output, "metadata": {"exit_code": status}})

    rows = [{"id": "s1", "timestamp": AT, "instructions": None}, {"record_type": "state"}]
    rows += [said("user", f"<environment_context>\n<cwd>{folder}</cwd>\n</environment_context>"), said("user", PROMPT)]
    for n, (command, output, status) in enumerate(COMMANDS):
        rows += exchange(f"c{n}", "shell", {"command": ["bash", "-lc", command]}, result(output, status))
    rows += exchange("p", "shell", {"command": ["apply_patch", PATCH.format("a.py")]}, result("Success.", 0))
    return save(home / ROLLOUT, [*rows, said("assistant", "All green.")])


def gemini_0_20(home, folder):
    calls = []
    for n, (command, output, status) in enumerate(COMMANDS):
        shown = f"Command: {command}\nDirectory: (root)\nOutput: {output}\nError: (none)\nExit Code: {status}"
        result = [{"functionResponse": {"response": {"output": f"{shown}\nSignal: 0\nProcess Group PGID: 7"}}}]
        calls.append({"id": f"c{n}", "name": "run_shell_command", "args": {"command": command}, "result": result})
    calls.append({"id": "w", "name": "write_file", "args": {"file_path": f"{folder}/a.py"}})
    messages = [
        {"type": "user", "content": f"{PROMPT}\n--- Content from referenced files ---\nNever run `cp`."},
        {"type": "gemini", "content": "", "toolCalls": [call | {"status": "success"} for call in calls]},
        {"type": "gemini", "content": "All green."},
    ]
    hash = hashlib.sha256(bytes(folder)).hexdigest()
    path = home / f".gemini/tmp/{hash}/chats/session-2026-02-03T04-05-s1.json"
    path.parent.mkdir(parents=True)
    messages = [{"id": str(n), "timestamp": AT, **message} for n, message in enumerate(messages)]
    path.write_text(json.dumps({"sessionId": "s1", "projectHash": hash, "messages": messages}, indent=2))
    return path


@pytest.mark.parametrize("client", [codex_0_140, codex_without_envelopes, gemini_0_20])
def test_an_older_transcript_gives_its_summary_order_and_fix(service, repo, home, client):
    path = client(home, repo.path)
    path.write_bytes(path.read_bytes().replace(b"All green", b"All green, caf\xe9"))

    report = cli_json("import", "transcripts")

    assert report == {"conversations": 1, "passages": 2, "summaries": 1, "lessons": 1, "fixes": 1, "skipped": {}}
    api = service.api("ana", repo.path)
    state = api.get_session()
    assert ("Goal: Get the tests passing" in state["summary"], "All green, caf" in state["summary"]) == (True, True)
    assert (state["files"], state["at"][:19]) == (["a.py"], AT[:19])
    assert "pip install pyyaml" in api.lessons_for(error=ERROR)[0]["text"]


@pytest.mark.parametrize(
    ("logged_as", "second", "goal", "lessons"),
    [("s1", "01", [], 0), ("cleared", "05", [], 0), ("another", "01", ["Get the tests passing"], 1)],
)
def test_a_template_that_gemini_expanded_is_not_the_users_order(api, repo, home, logged_as, second, goal, lessons):
    path = gemini_0_20(home, repo.path)
    entry = {"sessionId": logged_as, "type": "user", "message": "/ship now", "timestamp": f"{AT[:17]}{second}Z"}
    (path.parent.parent / "logs.json").write_text(json.dumps([entry]))

    assert api.import_transcript(path)["lessons"] == lessons
    assert re.findall("Goal: (Get the tests passing|/ship)", api.get_session()["summary"]) == goal


def test_a_rollout_that_the_first_release_marked_as_done_is_read_again(service, api, repo, home):
    path = codex_0_140(home, repo.path)
    version = f"{path.stat().st_size}/{path.stat().st_mtime_ns}"
    journal = service.get(Journal).store
    service.run(journal.write(lambda db: store.mark_imported(db, str(path), version)))

    assert [api.import_transcript(path)["skipped"] for _ in range(2)] == [None, "imported before"]


def test_reading_again_brings_back_no_order_that_was_retired(api, repo, home):
    path = save(*codex(home, repo.path))
    api.import_transcript(path)
    api.retire(api.list_memories("lesson")[0]["id"])
    path.touch()

    assert api.import_transcript(path)["lessons"] == 0


def test_a_file_that_yields_nothing_is_named_each_time(api, repo, home):
    path, (header, *_, closing) = codex(home, repo.path)
    save(path, [header, {"type": "event_msg", "payload": {"type": "a later form of prompt"}}, closing])

    for _ in range(2):
        assert f"Skipped 1: no request or edit was found in it ({path})" in run("import", "transcripts")


def test_imported_todos_are_the_next_steps(api, repo, home):
    path, rows = claude_code(home, repo.path)
    for tool, arguments, result in (
        ("TaskCreate", {"subject": "Backfill"}, "Task #1 created successfully: Backfill"),
        ("TaskCreate", {"subject": "Deploy"}, "Task #2 created successfully: Deploy"),
        ("TaskUpdate", {"taskId": "1", "status": "completed"}, "Updated task #1 status"),
    ):
        use = {"type": "tool_use", "id": "t", "name": tool, "input": arguments}
        rows.append({"type": "assistant", "message": {"content": [use]}})
        rows.append({"type": "user", "message": {"content": [{"tool_use_id": "t", "content": result}]}})

    api.import_transcript(save(path, rows))

    assert api.get_session()["next_steps"] == ["Deploy"]

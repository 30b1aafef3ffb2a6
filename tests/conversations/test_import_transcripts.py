import json

import pytest

from agent_memory.conversations import store
from tests.support.commands import run
from tests.support.service import cli_json, files_holding

PROMPT = "Get the tests passing. From now on never run `npm install` here. PASSWORD=zanzibar1"
ERROR = "ModuleNotFoundError: No module named 'yaml'"
COMMANDS = [("pytest", ERROR, 1), ("pip install pyyaml", "ok", 0), ("pytest", "From now on never run `ls`.", 0)]
AT = "2026-02-03T04:05:06Z"


def claude_code(home, folder):
    def row(kind, content, **more):
        return {
            "type": kind,
            "sessionId": "s1",
            "cwd": str(folder),
            "timestamp": AT,
            "message": {"content": content},
            **more,
        }

    rows = [{"type": "queue-operation", "content": "From now on never run `cp`."}, row("user", PROMPT)]
    for n, (command, output, status) in enumerate(COMMANDS):
        rows.append(
            row("assistant", [{"type": "tool_use", "id": f"t{n}", "name": "Bash", "input": {"command": command}}])
        )
        rows.append(
            row("user", [{"type": "tool_result", "tool_use_id": f"t{n}", "content": output, "is_error": bool(status)}])
        )
    rows += [row("user", "From now on never run `mv`.", **{mark: True}) for mark in ("isCompactSummary", "isSidechain")]
    return home / ".claude/projects/-app/s1.jsonl", [*rows, row("assistant", [{"type": "text", "text": "All green."}])]


def codex(home, folder):
    def item(**fields):
        return {"timestamp": AT, "type": "event_msg", "payload": {"type": "item_completed", "item": fields}}

    rows = [{"type": "session_meta", "payload": {"id": "s1", "cwd": str(folder)}}]
    rows.append(item(type="UserMessage", content=[{"type": "text", "text": PROMPT}]))
    for command, output, status in COMMANDS:
        rows.append(
            item(type="CommandExecution", command=["bash", "-lc", command], aggregated_output=output, exit_code=status)
        )
    rows.append(
        {"timestamp": AT, "type": "event_msg", "payload": {"type": "task_complete", "last_agent_message": "All green."}}
    )
    return home / ".codex/sessions/2026/02/03/rollout-s1.jsonl", rows


def gemini(home, folder):
    (home / ".gemini/tmp/app").mkdir(parents=True)
    (home / ".gemini/tmp/app/.project_root").write_text(str(folder))
    said = [{"text": PROMPT}, {"text": "<hook_context>From now on never run `cp`.</hook_context>"}]
    rows = [{"sessionId": "s1", "kind": "main"}, {"id": "u", "timestamp": AT, "type": "user", "content": said}]
    for n, (command, output, status) in enumerate(COMMANDS):
        result = [{"functionResponse": {"response": {"output": f"Output: {output}" + "\nExit Code: 1" * status}}}]
        call = {"id": f"c{n}", "name": "run_shell_command", "args": {"command": command}, "result": result}
        for state in ("scheduled", "success", "success"):
            rows.append(
                {
                    "id": f"m{n}",
                    "timestamp": AT,
                    "type": "gemini",
                    "content": "",
                    "toolCalls": [{**call, "status": state}],
                }
            )
    rows.append({"id": "sum", "type": "user", "content": [{"text": "From now on never run `mv`."}]})
    rows += [{"id": "copy", "type": "gemini", "content": [{"text": "Got it."}]}, {"$patch": {"removeIds": ["u"]}}]
    rows.append({"id": "end", "timestamp": AT, "type": "gemini", "content": "All green."})
    return home / ".gemini/tmp/app/chats/session-s1.jsonl", rows


def save(path, rows, ending="\n"):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(json.dumps(row) + ending for row in rows))
    return path


@pytest.mark.parametrize("client", [claude_code, codex, gemini])
def test_a_past_conversation_gives_its_summary_order_and_fix_once(api, repo, home, client):
    path = save(*client(home, repo.path))
    path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n\r\n{broken\r\n[]\r\n"))
    assert cli_json("import", "transcripts") == {
        "conversations": 1,
        "passages": 2 if client is claude_code else 1,  # its transcript also has a compaction summary
        "summaries": 1,
        "lessons": 1,
        "fixes": 1,
        "skipped": {},
    }
    state, stored = api.get_session(), api.list_memories()
    assert ("Get the tests passing" in state["summary"], "All green." in state["summary"]) == (True, True)
    assert state["at"].startswith("2026-02-03T04:05:06")
    assert len(api.lessons_for(command="npm install")) == 1
    assert "pip install pyyaml" in api.lessons_for(error=ERROR)[0]["text"]
    assert files_holding(home, "zanzibar") == [str(path)]
    assert "Skipped 1: imported before" in run("import", "transcripts")
    path.touch()
    run("import", "transcripts", path.parent)
    assert api.list_memories() == stored


def test_a_half_written_line_is_read_once_it_is_whole_and_what_was_forgotten_stays_gone(api, repo, home):
    path = save(*claude_code(home, repo.path))
    whole = path.read_text()
    path.write_text(whole[:-20])
    run("import", "transcripts")
    assert "All green" not in api.get_session()["summary"]
    api.forget(api.list_memories("lesson")[0]["id"])
    path.write_text(whole)
    run("import", "transcripts")
    assert sorted(memory["category"] for memory in api.list_memories()) == ["fix", "session"]
    assert "All green" in api.get_session()["summary"]


def test_orders_from_a_folder_that_is_gone_do_not_become_global(service, home):
    save(*codex(home, home / "gone"))
    run("import", "transcripts")
    assert [len(service.api("ana", project).list_memories("lesson")) for project in ("global", "gone")] == [0, 1]


def test_a_relative_folder_names_no_project(service, home):
    api = service.api()
    assert api.import_transcript(save(*codex(home, "gone")))["skipped"] == "its project is not known"
    assert api.list_projects() == []


def test_what_is_skipped_is_counted_with_the_reason(services, repo, home):
    services(AGENT_EXCLUDE="app")
    save(*codex(home, repo.path))
    save(home / ".claude/projects/x/other.jsonl", [{"unrelated": 1}])
    wide = save(*claude_code(home, repo.path))
    wide.write_text(wide.read_text(), encoding="utf-16")
    skipped = cli_json("import", "transcripts")["skipped"]
    assert skipped == {"excluded": 1, "no conversation of a user's in it": 1, "not JSON Lines in UTF-8": 1}


def test_a_transcript_is_read_whatever_ends_its_lines(api, repo, home):
    path = save(*claude_code(home, repo.path), ending="\r")
    assert run("import", "transcripts", path) == "Read 1 conversation: 2 passages, 1 summary, 1 lesson, 1 fix.\n"


def test_only_so_many_transcripts_are_known_as_imported(service, api, repo, home, monkeypatch):
    monkeypatch.setattr(store, "MOST_TRANSCRIPTS", 1)
    earlier, later = (save(*client(home, repo.path)) for client in (claude_code, codex))
    for path in (earlier, later):
        api.import_transcript(path)
    service.tidy()
    assert [api.import_transcript(path)["skipped"] for path in (later, earlier)] == ["imported before", None]

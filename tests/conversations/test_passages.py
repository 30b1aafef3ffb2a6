"""Passages in a running service: what is kept, what is not, and how it is read and forgotten."""

import json
import sqlite3
import time
from contextlib import closing

import pytest

from agent_memory.errors import NotFound
from tests.support.service import cli, cli_json, eventually, files_holding, texts

REQUEST = "Why does the login endpoint take two seconds?"
FINDING = "Root cause: bcrypt cost is 16. Caching was a dead end."
PLAN = "# Plan: Lower the hashing cost\n\nSet the cost to 12, and rehash each password at its next login."
SUMMARY = "Login latency was traced to password hashing, and a migration is half written."
REJECTED = "The user doesn't want to proceed with this tool use. The tool use was rejected. "
CORRECTED = f"{REJECTED}To tell you how to proceed, the user said:\nuse pnpm"
FIRST = "The exporter buffers each row before it writes any of them. " * 9 + "The buffer is flushed on Tuesdays."
SECOND = "Nobody reads the quarterly ledger archive any more. " + "Streaming would halve its memory, we think. " * 12


def kept(api):
    """The project's passages, oldest first."""
    eventually(lambda: not api.status()["pending_index"])
    return api.list_memories("passage", limit=100)[::-1]


def origins(api):
    return [passage["details"]["origin"] for passage in kept(api)]


def turn(agent, prompt=REQUEST, closing=FINDING):
    """One that is in the transcript too."""
    agent.prompt(prompt)
    agent.finish(closing)
    log(agent, ("user", prompt), ("assistant", closing))
    return agent


def log(agent, *messages, **fields):
    common = {"sessionId": agent.id, "cwd": str(agent.folder), "gitBranch": "main", **fields}
    agent.log(*({"type": role, "message": {"content": content}, **common} for role, content in messages))


def test_a_finding_outlasts_small_talk_and_the_journal(service, api, repo, converse):
    repo.commit("Start")
    agent = converse()
    agent.begin(REQUEST)
    agent.write("auth/hashing.py")
    agent.finish(FINDING)
    turn(agent, "ok thx", "Sounds good.").send("SessionEnd")
    prompt, closing = kept(api)
    assert closing["text"] == f"Re: {REQUEST}\n{FINDING}"
    assert (closing["session"], closing["files"]) == (agent.id, ["auth/hashing.py"])
    assert closing["details"] == {"origin": "closing", "branch": "main"}
    assert repo.git("rev-parse", "HEAD") == closing["commit"]

    service.advance(30 * 86_400)
    service.tidy()
    with pytest.raises(NotFound):
        api.get_journal(agent.id)
    assert closing["id"] in [hit["id"] for hit in api.recall("bcrypt")]
    assert [said["text"] for said in api.read_around(prompt["id"])] == [REQUEST, FINDING]
    assert f"    {FINDING}" in cli("read-around", closing["id"][:8], cwd=repo.path).stdout
    for listed in (api.list_memories(), api.browse_memories()["memories"]):
        assert "passage" not in [memory["category"] for memory in listed]
    assert closing["id"][:8] not in api.digest("60d", "deep") + api.get_hot()


def test_hooks_and_an_import_give_the_same_passages(api, repo, converse):
    repo.commit("Start")
    agent = converse()
    install, accept = ("Bash", {"command": "npm install"}), ("ExitPlanMode", {"plan": PLAN})
    agent.prompt(REQUEST)
    refusals = [
        {"tool_name": "Bash", "tool_input": install[1], "tool_response": each} for each in (REJECTED, CORRECTED)
    ]
    agent.send("PostToolBatch", tool_calls=refusals)
    agent.send("PostToolUse", tool_name=accept[0], tool_input={}, tool_response={"plan": PLAN})
    agent.send("PostCompact", compact_summary=f"<analysis>Let me think.</analysis><summary>{SUMMARY}</summary>")
    agent.finish(FINDING)
    assert origins(api) == ["prompt", "correction", "plan", "compaction", "closing"]
    live = kept(api)
    assert live[1]["text"] == "Re: the rejected call Bash npm install\nuse pnpm"

    for each in (agent, imported := agent.beside()):
        log(each, ("user", REQUEST), ("assistant", "I will look at the login handler first of all."))
        for (tool, arguments), result in ((install, CORRECTED), (accept, "Approved")):
            use = {"type": "tool_use", "id": tool, "name": tool, "input": arguments}
            log(each, ("assistant", [use]), ("user", [{"type": "tool_result", "tool_use_id": tool, "content": result}]))
        preface = "This session is being continued from a previous conversation.\nSummary:\n"
        advice = "\n\nIf you need specific details from before compaction, read the transcript."
        log(each, ("user", preface + SUMMARY + advice), isCompactSummary=True)
        log(each, ("assistant", FINDING))
    assert api.import_transcript(agent.transcript)["skipped"] == "seen by the hooks"
    assert api.import_transcript(imported.transcript)["passages"] == 5
    assert [(p["text"], p["details"], p["session"]) for p in kept(api)] == [
        (p["text"], p["details"], imported.id) for p in live
    ]
    api.forget_conversation(imported.id)
    assert [passage["id"] for passage in kept(api)][-4:] == [passage["id"] for passage in live[1:]]


def test_a_plan_in_a_prompt_is_kept_as_a_plan(api, converse):
    advice = "\n\nIf you need specific details from before exiting plan mode, read the full transcript at: /x.jsonl"
    converse().prompt(f"Implement the following plan:\n\n{PLAN}{advice}")
    [plan] = [passage for passage in kept(api) if passage["details"]["origin"] == "plan"]
    assert plan["text"].split() == PLAN.split()


@pytest.mark.parametrize("client", ["codex", "gemini"])
def test_a_summary_is_read_from_the_transcript(api, converse, client):
    agent = converse(client)
    agent.prompt("hi")
    if client == "codex":
        message = f"Another language model started to solve this problem. Here is its summary:\n{SUMMARY}"
        agent.log({"type": "compacted", "payload": {"message": message}})
    else:
        snapshot = f"<state_snapshot>\n  <key_knowledge>\n{SUMMARY}\n  </key_knowledge>\n</state_snapshot>"
        copy = {"id": "c", "type": "gemini", "content": [{"text": "Got it."}]}
        agent.log({"id": "s", "type": "user", "content": [{"text": snapshot}]}, copy, {"$patch": {"removeIds": ["m"]}})
    agent.finish(FINDING)
    assert origins(api) == ["compaction", "closing"]
    assert kept(api)[0]["text"].endswith(SUMMARY)


def test_with_keeping_off_there_are_none_until_an_import_with_it_on(services, repo, converse):
    service = services(AGENT_KEEP_PASSAGES="off")
    api = service.api("ana", repo.path)
    hooked, past = turn(converse()), converse()
    log(past, ("user", "Make the exporter stream its rows"), ("assistant", FIRST))
    assert api.import_transcript(past.transcript)["summaries"] == 1
    assert kept(api) == []
    service.stop()
    with closing(sqlite3.connect(service.settings.memory_dir / "session_journal.db")) as db, db:
        status = past.transcript.stat()  # as 0.1.0 marked it
        db.execute("UPDATE transcripts SET version = ?", (f"{status.st_size}/{status.st_mtime_ns}",))

    api = services().api("ana", repo.path)
    assert kept(api) == []
    assert [api.import_transcript(each.transcript)["passages"] for each in (hooked, past, past)] == [2, 2, 0]
    log(past, ("user", "And what about the quarterly archive job?"), ("assistant", SECOND))
    assert api.import_transcript(past.transcript)["passages"] == 2
    assert len(kept(api)) == 6


def test_what_is_secret_private_excluded_or_from_atlas_is_not_kept(services, repo, converse):
    api = services(AGENT_EXCLUDE="payroll").api("ana", repo.path)
    api.remember("The staging database is wiped every night")
    agent = converse()
    told = agent.begin("When is the staging database wiped?")
    assert "wiped every night" in told
    agent.finish(f"The deploy uses the token ghp_{'a1B2c3D4e5' * 4} for its uploads.\n\n{told}")
    turn(
        agent, "Draft the letter <private>to Ottoline</private> about the outage", "The letter to Ottoline is drafted."
    )
    agent.prompt("go on")
    agent.use("Read", {"file_path": str(repo.path / "payroll/2024.csv")}, "Ottoline,90000", False)
    agent.finish("The highest salary in that file is 90000 a year.")
    turn(agent, "go on", "As I saw before, payroll/2024.csv has ninety rows.")
    agent.send("PostCompact", compact_summary="We wrote to Ottoline, whose salary is 90000 a year.")
    turn(agent)
    assert origins(api)[-3:] == ["prompt", "prompt", "closing"]
    everything = json.dumps(kept(api))
    assert "for its uploads" in everything
    assert [word for word in ("a1B2", "every night", "Ottoline", "90000 a", "ninety") if word in everything] == []


@pytest.mark.parametrize("is_imported", [False, True])
def test_a_passage_goes_stale_with_its_code_but_not_when_that_is_committed(api, repo, converse, is_imported):
    def rewrite(word):
        repo.write("lexer.py", "".join(f"{word}_{number} = {number}\n" for number in range(20)))

    def commit():
        repo.commit("Change the lexer")
        api.git_watch(repo.path)

    rewrite("first")
    commit()
    rewrite("second")
    agent, closing = converse(), "The tokens in lexer.py are numbered from zero now."
    if is_imported:
        time.sleep(1.1)  # git's times are whole seconds, and the first commit must be the earlier
        log(agent, ("user", "go"), ("assistant", closing))
        api.import_transcript(agent.transcript)
    else:
        turn(agent, "go", closing)
    assert kept(api)[0]["files"] == ["lexer.py"]
    commit()
    assert not kept(api)[0]["stale"]
    rewrite("third")
    commit()
    eventually(lambda: kept(api)[0]["stale"])


def test_a_forgotten_passage_leaves_its_neighbours_and_stays_forgotten(service, api, converse):
    agent = turn(converse(), closing=f"{FIRST}\n\n{SECOND}")
    prompt, first, second = kept(api)
    assert api.forget(first["id"])["remains"] == []
    api.forget(prompt["id"])
    assert api.import_transcript(agent.transcript)["passages"] == 0
    assert texts(kept(api)) == [second["text"].replace(REQUEST[:-1], "[FORGOTTEN]")]
    for folder in (service.settings.cortex_dir, service.settings.memory_dir):
        assert files_holding(folder, "Tuesdays") == []


def test_forget_and_erase_reach_the_passages_that_quote_a_text(api, converse):
    fact = api.remember("Caching was a dead end for the login page.")
    turn(turn(converse(), closing=f"Root cause: bcrypt cost is 16. {fact['text']}"), "go on", f"{FIRST}\n\n{SECOND}")
    assert len(kept(api)) == 4
    api.forget(fact["id"])
    assert kept(api)[1]["text"].endswith("cost is 16. [FORGOTTEN].")
    across_the_cut = "flushed on Tuesdays. Nobody reads the quarterly"
    assert [place["kind"] for place in api.erase(across_the_cut)["places"]].count("passage") == 2
    assert not [text for text in texts(kept(api)) if "Tuesdays" in text or "Nobody" in text]


@pytest.mark.slow
def test_a_forgotten_conversation_stays_so_through_an_import_and_a_restore(service, repo, api, converse, tmp_path):
    doomed, other = turn(converse()), converse()
    assert "bcrypt" in other.begin("hi")
    turn(other, "Make the exporter stream its rows", FIRST)
    api.write_session("Looked at the login", session_id=doomed.id)
    assert len(kept(api)) == 4
    cli("backup")
    cli("export", str(tmp_path / "export.jsonl"))
    assert cli_json("forget-conversation", doomed.id, cwd=repo.path)["passages"] == 2
    for folder in (service.settings.cortex_dir, service.settings.memory_dir):
        assert files_holding(folder, "bcrypt") == []
    assert api.import_transcript(doomed.transcript)["skipped"] == "forgotten"
    cli("import", "atlas", str(tmp_path / "export.jsonl"))
    assert {passage["session"] for passage in kept(api)} == {other.id}
    with pytest.raises(NotFound, match="No conversation"):
        api.forget_conversation("nobody")

    service.stop()
    cli("restore", "--yes")
    assert {passage["session"] for passage in cli_json("list", "passage", cwd=repo.path)} == {other.id}
    assert cli_json("recall", "bcrypt", cwd=repo.path) == []


def test_a_fork_brings_back_nothing_of_a_forgotten_conversation(service, api, converse):
    doomed, fork = turn(converse(), closing=f"{FINDING}\n\n{FIRST}\n\n{SECOND}"), converse()
    log(fork, ("user", REQUEST), ("assistant", f"{FINDING}\n\n{FIRST}\n\n{SECOND}"))
    log(fork, ("user", "Now plan the migration of the hashes"), ("assistant", SUMMARY))
    api.forget_conversation(doomed.id)
    assert api.import_transcript(fork.transcript)["passages"] == 2
    assert kept(api)[-1]["text"].endswith(SUMMARY)
    for word in ("bcrypt", "Tuesdays", "quarterly", "two seconds"):
        assert files_holding(service.settings.cortex_dir, word) == []


@pytest.mark.slow
def test_the_team_gets_only_the_passage_that_is_shared(team):
    ana = team.found()
    api, ben = ana.api, team.join("ben").api
    common = {"session_id": "s", "cwd": str(ana.repo.path)}
    for fields in ({"prompt": "hi"}, {"last_assistant_message": f"{FIRST}\n\n{SECOND}"}):
        name = "UserPromptSubmit" if "prompt" in fields else "Stop"
        api.answer_hook("claude-code", json.dumps({**common, **fields, "hook_event_name": name}), 1e12)
    _, second = kept(api)
    api.team_share()
    fact = api.share_passage(second["id"])
    eventually(lambda: texts(ben.list_memories("note")) == [second["text"]])
    assert ben.list_memories("passage") == []
    api.forget_conversation("s")
    eventually(lambda: ben.list_memories("note") == [])
    with pytest.raises(NotFound):
        api.get(fact["id"])

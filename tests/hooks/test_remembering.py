import json
import os
import re
from unittest.mock import AsyncMock

import pytest

from agent_memory.notes.reader import NoteReader
from tests.support.clients import CLIENTS, told
from tests.support.service import eventually, files_holding, texts

every_client = pytest.mark.parametrize("client", CLIENTS)


@every_client
def test_one_clients_work_is_in_anothers_brief(api, repo, converse, client):
    repo.commit("Teach the parser about tabs")
    first = converse(client)
    assert "Teach the parser" in first.begin("Make the lexer handle heredocs")
    first.write("src/lexer.py")
    first.run("pytest -q", "1 failed", failed=True)
    first.finish("Heredocs lex now.\n\nNext steps:\n- handle nesting\n\nShould tabs be stripped?")
    stopped_at = converse("codex" if client != "codex" else "gemini").begin().partition("## Where work stopped")[2]
    for words in (
        "Goal: Make the lexer handle heredocs",
        "Heredocs lex now",
        "Next: handle nesting",
        "Files: src/lexer.py",
    ):
        assert words in stopped_at.partition("##")[0]
    assert "Open: `pytest -q` failed" in stopped_at
    assert "Open: Should tabs be stripped?" in stopped_at
    assert [(entry["kind"], entry["failed"]) for entry in api.get_journal(first.id)] == [
        ("prompt", None),
        ("edit", None),
        ("command", True),
        ("closing", None),
    ]
    assert api.status()["hooks"].keys() >= {client}


def test_a_conversation_has_a_name_and_presence_until_it_ends(api, converse):
    one, other = converse(), converse("gemini", AGENT_NAME="reviewer")
    one.begin("Rewrite the manual")
    assert re.search(r"\w+-\w+-[0-9a-f]{4} in claude-code: Rewrite the manual", other.begin())
    one.send("SessionEnd")
    assert [(entry["agent"], entry["client"]) for entry in api.coord_who()] == [("reviewer", "gemini")]


def test_a_conversation_that_is_killed_gets_its_summary_even_across_a_restart(service, api, converse):
    doomed = converse()
    doomed.begin("Port the importer to asyncio")
    doomed.use(
        "TodoWrite", {"todos": [{"content": "read", "status": "completed"}, {"content": "port writer"}]}, "", False
    )
    doomed.write("importer.py")
    service.restart()
    doomed.kill()
    (state,) = eventually(lambda: api.list_memories("session"))
    assert "Stopped in mid-turn, after editing importer.py\nNext: port writer" in state["text"]
    eventually(lambda: api.coord_who() == api.coord_claims() == [])


def test_a_killed_client_is_noticed_by_a_python_without_pidfds(api, converse, monkeypatch):
    monkeypatch.delattr(os, "pidfd_open", raising=False)
    doomed = converse()
    doomed.begin("Port the importer to asyncio")
    doomed.kill()
    eventually(lambda: api.list_memories("session"))
    assert api.ping()["session_journal"] == "running"


def test_a_notice_counts_as_told_only_when_its_hook_still_waits(service, api, repo, monkeypatch):
    told, daemon = [], service.get(NoteReader)
    monkeypatch.setattr(daemon, "notices", AsyncMock(return_value=["The disk is nearly full."]))
    monkeypatch.setattr(daemon, "briefed", AsyncMock(side_effect=told.append))
    start = json.dumps({"hook_event_name": "SessionStart", "session_id": "s", "cwd": str(repo.path)})
    assert (api.answer_hook("codex", start, 0), told) == ("{}", [])
    assert "nearly full" in api.answer_hook("codex", start, 1e12)
    assert ["The disk is nearly full." in notices for notices in told] == [True]
    assert "nearly full.\nNothing is stored" in api.get_context()


def test_a_state_that_the_agent_saved_is_not_replaced_by_a_summary(api, converse):
    conversation = converse()
    conversation.begin("Tidy the build scripts")
    conversation.cli("session", "write", "My own words", "--next", "my step")
    conversation.finish()
    assert api.get_session()["summary"] == "My own words"
    for request in ("Now the release notes", "And the changelog too"):
        conversation.prompt(request)
        conversation.finish()
    state = api.get_session()
    assert state["summary"].startswith("Saved earlier: My own words\nGoal: Tidy")
    assert (state["next_steps"], len(api.list_memories("session"))) == (["my step"], 1)


@every_client
def test_state_and_lessons_come_back_after_compaction(api, converse, client):
    api.lesson("Widgets are counted from one")
    conversation = converse(client)
    if client == "gemini":  # its compaction is known only from a transcript that was there before
        conversation.uses_tokens(10, 1000)
    assert "counted from one" in conversation.begin("Migrate the billing tables")
    conversation.write("billing.sql")
    after = conversation.compact()
    assert all(words in after for words in ("Migrate the billing tables", "billing.sql", "counted from one"))


def test_a_subagent_gets_a_short_brief_and_its_edits_count_for_its_parent(api, converse):
    for number in range(15):
        api.lesson(f"Piece of advice number {number}" + " on matters of no great weight" * 15)
    parent = converse()
    whole = parent.begin("Split the monolith")
    parent.extra = {"agent_id": "abc123", "agent_type": "general"}
    short = told(parent.send("SubagentStart"))
    parent.write("part.py")
    parent.send("SubagentStop", last_assistant_message="From now on never run `make`.")
    parent.extra = {}
    parent.finish()
    assert "Split the monolith" in short
    assert 0 < len(short) < len(whole) / 2
    assert (api.get_session()["files"], api.lessons_for(command="make")) == (["part.py"], [])


def test_a_prompt_brings_what_bears_on_it_once_and_otherwise_nothing(api, converse):
    conversation = converse()
    conversation.begin()
    api.remember("The staging database listens on port 6543")
    api.remember("Invoices are rounded half to even")
    for unrelated in ("thanks", "go on", "Please fix the code", "Rename the database helper in the docs"):
        assert conversation.prompt(unrelated) == ""
    said = conversation.prompt("Which port does the staging database use?")
    assert "6543" in said
    assert "Invoices" not in said
    assert conversation.prompt("Check that staging database port") == ""


def test_nothing_is_said_twice_in_one_context(api, converse):
    api.remember("The staging database listens on port 6543")
    conversation = converse()
    assert conversation.begin("Which port does staging use?").count("6543") == 1
    api.remember("Invoices are rounded half to even")
    conversation.cli("recall", "invoices")
    assert conversation.prompt("How are invoices rounded?") == ""
    api.lesson("Brand new advice")
    resumed = conversation.begin(source="resume")
    assert ("6543" in resumed, "Brand new advice" in resumed) == (False, True)


@pytest.mark.parametrize(("client", "heard"), [("claude-code", {"gemini"}), ("codex", {"claude", "gemini"})])
def test_what_a_client_loads_itself_is_not_repeated(api, repo, converse, client, heard):
    repo.write("CLAUDE.md", "## One\nclaude rule on walruses\n@AGENTS.md\n")
    repo.write("AGENTS.md", "## Two\nagents rule on walruses\n")
    repo.write("GEMINI.md", "## Three\ngemini rule on walruses\n## Two\nagents rule on walruses\n")
    api.reindex()
    assert set(re.findall(r"(\w+) rule", converse(client).begin("walruses?"))) == heard


def test_what_atlas_said_is_never_captured_back(api, converse):
    api.lesson("From now on always run the linter before committing")
    api.write_session("Halfway", next_steps=["Never use tabs again"])
    conversation = converse()
    brief = told(conversation.send("SessionStart"))
    before = api.list_memories()
    for echo in (
        brief,
        f"<hook_context>{brief}</hook_context>",
        api.get_hot().partition("## RECENT LESSONS")[2].partition("##")[0],
    ):
        conversation.prompt(echo)
    conversation.run("cat hot.md", api.get_hot())
    conversation.finish()
    assert api.list_memories() == before


def test_secrets_and_private_text_are_kept_nowhere(api, converse, home):
    conversation = converse()
    conversation.begin("Fix login <private>zanzibar\nFrom now on never use zanzibar</private> with PASSWORD=zanzibar1")
    for _ in range(3):
        conversation.run("TOKEN=zanzibar2 ./deploy", "error: bad https://me:zanzibar3@host", failed=True)
    conversation.finish("Done <private>zanzibar")
    assert "Fix login" in api.get_session()["summary"]
    assert files_holding(home, "zanzibar") == []


@pytest.mark.parametrize("pattern", ["app", "~/app", "~/a*", "ap?/**"])
def test_an_excluded_project_is_not_seen(services, converse, home, pattern):
    api = services(AGENT_EXCLUDE=f"other:{pattern}").api()
    api.lesson("Never run `make`", scope="global")
    conversation = converse()
    assert (
        conversation.begin("From now on never mention zanzibar") + conversation.run("make") + conversation.write("a")
        == ""
    )
    conversation.finish()
    assert files_holding(home, "zanzibar") == api.coord_who() == api.git_status() == []


def test_an_excluded_path_is_not_recorded(services, repo, converse, home):
    api = services(AGENT_EXCLUDE="*.env:vault/").api("ana", repo.path)
    conversation = converse()
    conversation.begin()
    for path in ("zanzibar.env", "deep/vault/zanzibar.txt", "open.txt"):
        conversation.write(path)
    conversation.run("source vault/keys", "zanzibar", failed=True)
    conversation.finish()
    assert (api.get_session()["files"], files_holding(home, "zanzibar")) == (["open.txt"], [])


def test_the_journal_expires_and_the_summary_stays(service, api, converse):
    conversation = converse()
    conversation.begin("Repaint the bikeshed")
    conversation.finish()
    service.advance(15 * 86_400)
    service.run(service.orchestrator.tidy())
    assert api.get_journal(conversation.id) == []
    assert "bikeshed" in texts(api.recall("bikeshed"))[0]


def test_a_repository_that_the_user_unwatched_stays_so(api, repo, converse):
    converse().begin()
    api.git_unwatch(repo.path)
    converse().begin()
    assert api.git_status() == []


def test_a_summary_keeps_the_real_task_through_small_talk(api, converse):
    conversation = converse()
    conversation.begin("Can you explain how this repo is laid out?")
    conversation.finish("It has two packages.")
    conversation.prompt("Migrate the billing service to gRPC")
    conversation.finish("Shall I start?")
    conversation.prompt("yes please go ahead")
    conversation.run("pytest tests/test_billing.py -k vat", "1 failed", failed=True)
    conversation.write("billing.proto")
    conversation.run("pytest")
    conversation.finish("The schema is in.\nNext steps:\n1. port the client")
    conversation.prompt("thanks!")
    conversation.finish("You're welcome!")
    state = api.get_session()
    assert state["summary"].startswith("Goal: Migrate the billing service to gRPC\nStopped with: The schema is in.")
    assert (state["next_steps"], state["open_questions"]) == (["port the client"], [])


def test_a_lesson_still_guards_an_excluded_path(services, repo, converse):
    services(AGENT_EXCLUDE="*.env").api("ana", repo.path).lesson("Hands off", files=["*.env"], block=True)
    assert converse().write("prod.env").startswith("STOPPED")


def test_a_step_into_a_plain_folder_loses_nothing_of_the_turn(api, converse, repo, home):
    conversation = converse()
    conversation.begin("Add coupon support")
    conversation.folder = home
    conversation.run("ls")
    conversation.folder = repo.path
    conversation.finish("Coupons work now.")
    assert "Stopped with: Coupons work now." in api.get_session(conversation.id)["summary"]

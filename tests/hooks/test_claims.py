import pytest

from tests.support.clients import CLIENTS, told

pytestmark = pytest.mark.slow

every_client = pytest.mark.parametrize("client", CLIENTS)


@pytest.fixture
def holder(api, converse):
    conversation = converse()
    conversation.begin("Refactor the session store")
    assert conversation.write("src/store.py") == ""
    return conversation


@every_client
def test_an_edit_of_a_held_file_is_stopped_with_who_why_and_how_to_ask(api, holder, converse, client):
    other = converse(client)
    other.begin()
    refusal, name = other.write("src/../src/store.py"), holder.cli("whoami")["agent"]
    assert refusal.startswith("STOPPED")
    assert all(
        words in refusal for words in (f"{name} holds src/store.py", "Refactor the session store", f"msg send {name}")
    )
    assert other.write("src/other.py") == holder.write("src/store.py", "more") == ""
    assert {claim["automatic"] for claim in api.coord_claims()} == {True}


@pytest.mark.parametrize(
    "ending",
    [
        lambda holder, service: holder.finish(),
        lambda holder, service: holder.prompt("Something else now"),
        lambda holder, service: holder.send("SessionEnd"),
        lambda holder, service: holder.kill(),
        lambda holder, service: service.advance(601),
        lambda holder, service: holder.log({"type": "user", "message": {"content": "[Request interrupted by user]"}}),
    ],
    ids=["turn", "prompt", "exit", "killed", "lease", "interrupted"],
)
def test_nobody_is_locked_out_once_the_holder_has_stopped(service, holder, converse, ending):
    ending(holder, service)
    assert "STOPPED" not in converse("codex").write("src/store.py")


def test_in_another_worktree_it_is_a_warning_given_once(holder, repo, converse, home):
    repo.commit("first")
    other = converse("gemini", repo.worktree(home / "tree").path)
    other.begin()
    warning = other.write("src/store.py")
    assert ("another worktree" in warning, "STOPPED" in warning) == (True, False)
    assert other.write("src/store.py", "again") == ""
    assert "STOPPED" not in holder.write("src/store.py", "again")


def test_a_setting_turns_stopping_into_warning(services, converse):
    services(AGENT_CLAIM_MODE="warn")
    converse().write("a.py")
    warning = converse().write("a.py")
    assert ("holds a.py" in warning, "STOPPED" in warning) == (True, False)


def test_a_patch_of_several_files_claims_all_or_none(api, holder, converse):
    patch = "*** Begin Patch\n*** Add File: new.py\n+x\n*** Delete File: src/store.py\n*** End Patch"
    assert converse("codex").use("apply_patch", {"command": patch}, "", False).startswith("STOPPED")
    assert [claim["resource"] for claim in api.coord_claims()] == ["src/store.py"]


@pytest.mark.parametrize("environ", [{}, {"CLAUDE_CODE_SESSION_ID": "from before a /clear"}, {"AGENT_NAME": "named"}])
def test_hooks_and_commands_in_one_conversation_are_one_agent(api, converse, environ):
    conversation = converse("gemini", **environ)
    conversation.begin()
    claim = conversation.cli("claim", "a.py")
    assert [entry["agent"] for entry in api.coord_who()] == [claim["holder"]]
    assert conversation.write("a.py") == ""
    conversation.finish()
    assert converse().write("a.py").startswith("STOPPED")  # an explicit claim outlasts the turn
    assert conversation.cli("remember", "x")["session"] == conversation.id


def test_a_session_id_finds_its_conversation_from_any_process(holder, converse):
    elsewhere = converse(CODEX_SESSION_ID=holder.id)
    assert elsewhere.cli("whoami") == holder.cli("whoami")


def test_parent_and_child_never_block_each_other_but_siblings_do(holder):
    outcomes = []
    for agent, path in (("child1", "src/store.py"), ("child1", "b.py"), ("child2", "b.py"), ("", "b.py")):
        holder.extra = {"agent_id": agent} if agent else {}
        outcomes.append("STOPPED" in holder.write(path))
    assert outcomes == [False, False, True, False]


@every_client
def test_mail_reaches_a_working_agent_once(api, converse, client):
    conversation = converse(client, AGENT_NAME="worker")
    conversation.begin()
    api.msg_send("ana", "worker", "Schema changed", "pull first")
    assert conversation.run("ls").count("Schema changed: pull first") == 1
    assert conversation.run("pwd") == ""
    assert len(api.msg_inbox("worker")) == 1


@every_client
def test_a_loop_gets_one_mayday_that_says_what_was_tried(api, converse, client):
    conversation = converse(client)
    conversation.begin()
    said = [conversation.run("make test", f"broken in 0.{n}s", failed=True) for n in range(5)]
    assert ["MAYDAY:" in each for each in said] == [False, False, True, False, False]
    assert "make test" in said[2]


def test_edits_between_changing_output_and_polling_are_no_loop(api, converse):
    conversation = converse()
    conversation.begin()
    said = [conversation.run("make", "broken", failed=True) + conversation.write("a.c", str(n)) for n in range(4)]
    said += [conversation.run("date", str(n)) for n in range(4)] + [conversation.run("gh pr checks") for _ in range(4)]
    assert set(said) == {""}


def test_an_edit_that_claude_refuses_can_loop_and_a_batch_repeats_nothing(api, converse):
    conversation = converse()
    conversation.begin()
    fine = {"tool_name": "Bash", "tool_input": {"command": "ls"}, "tool_response": "a"}
    refused = {"tool_name": "Edit", "tool_input": {"file_path": "gone"}, "tool_response": "<tool_use_error>No file"}
    said = [told(conversation.send("PostToolBatch", tool_calls=[fine, refused])) for _ in range(3)]
    assert ["MAYDAY" in each for each in said] == [False, False, True]
    assert [entry["kind"] for entry in api.get_journal(conversation.id)] == ["prompt"]


@pytest.mark.parametrize("client", ["claude-code", "codex", "gemini"])
def test_pressure_comes_from_the_transcript_and_the_models_window(api, converse, client):
    conversation, window, said = converse(client), 1_048_576, []
    conversation.begin("Migrate the billing tables")
    for percent in (30, 70, 72, 95, 96):
        conversation.uses_tokens(window * percent // 100, window)
        said.append(conversation.run(f"echo {percent}"))
    assert [bool(each) for each in said] == [False, True, False, True, False]
    assert "95% full" in said[3]
    assert "billing" in api.recall("billing")[0]["text"]
    assert "full" not in conversation.compact() + conversation.run("echo after")


def test_a_limit_that_is_set_wins_over_the_window(services, converse):
    services(AGENT_PRESSURE_LIMIT=1000)
    conversation = converse()
    conversation.uses_tokens(900, 1_000_000)
    assert "90% full" in conversation.run("ls")


def test_what_the_user_asks_for_again_is_no_loop(api, converse):
    conversation = converse()
    for _ in range(4):
        conversation.prompt("Show me the status")
        assert conversation.run("git status", "clean") == ""


def test_failures_that_differ_only_in_a_timestamp_and_patches_that_never_apply_are_loops(api, converse):
    codex = converse("codex")
    codex.begin()
    assert (
        "MAYDAY" in [codex.run("npm run build", f"log: 2026-01-01T10_00_0{n}_123Z", failed=True) for n in range(3)][-1]
    )
    patch = {"tool_name": "apply_patch", "tool_input": {"command": "*** Update File: gone.py\n-a\n+b"}}
    assert ["MAYDAY" in told(codex.send("PreToolUse", **patch)) for _ in range(4)] == [False, False, False, True]


def test_a_prompt_raises_no_alarm_before_the_window_is_known(api, converse):
    conversation = converse()
    conversation.uses_tokens(140_000, 1_000_000)
    window, conversation.extra = conversation.extra, {}
    assert "full" not in conversation.begin(source="resume")
    conversation.extra = window
    assert conversation.run("ls") == ""


@pytest.mark.parametrize(("given", "shown"), [("", "."), (".", "."), ("?", "?")])
def test_a_holders_reason_ends_in_one_mark(api, converse, given, shown):
    holder = converse()
    holder.begin(f"Use uv, not pip{given}")
    holder.write("a.py")
    assert f"not pip{shown} Work on" in converse().write("a.py")


def test_a_later_edit_renews_its_claim(service, holder, converse):
    service.advance(400)
    holder.write("src/store.py", "more")
    service.advance(400)
    assert converse().write("src/store.py").startswith("STOPPED")

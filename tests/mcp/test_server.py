import json
import os
import re
import sys
from contextlib import contextmanager

import pytest
from anyio.from_thread import start_blocking_portal
from mcp import Client, StdioServerParameters

from agent_memory import NotFound
from agent_memory.mcp.tools.text import DATA
from tests.support.commands import run
from tests.support.service import cli, eventually


class Session:
    """The SDK's client, without the awaiting."""

    def __init__(self, portal, client):
        self._portal = portal
        self.client = client

    def tools(self):
        return self._portal.call(self.client.list_tools).tools

    def __call__(self, tool, *, fails=False, meta=None, **arguments):
        result = self._portal.call(lambda: self.client.call_tool(tool, arguments, meta=meta))
        [content] = result.content
        assert result.is_error == fails, content.text
        return content.text


def relay_in(folder, **variables):
    command = ["-P", "-m", "agent_memory", "mcp"]
    return StdioServerParameters(command=sys.executable, args=command, env={**os.environ, **variables}, cwd=folder)


@contextmanager
def session_in(folder, **variables):
    client = Client(relay_in(folder, **variables))
    with start_blocking_portal() as portal, portal.wrap_async_context_manager(client):
        yield Session(portal, client)


@pytest.fixture
def mcp(service, repo):
    with session_in(repo.path, AGENT_NAME="bo") as session:
        yield session


def id_in(answer):
    return re.search(r"\b[0-9a-f]{8,}\b", answer)[0]


def test_the_tools_are_listed_in_few_tokens_and_none_needs_approval(mcp):
    tools = {tool.name: tool for tool in mcp.tools()}
    reading = {"brief", "recall", "read", "digest"}
    assert set(tools) == reading | {
        "remember",
        "lesson",
        "decide",
        "close_session",
        "claims",
        "tasks",
        "messages",
        "knowledge",
        "consolidate",
    }
    assert {name for name, tool in tools.items() if tool.annotations.read_only_hint} == reading
    assert {name for name, tool in tools.items() if tool.annotations.destructive_hint is False} == set(tools) - reading
    assert {tool.annotations.open_world_hint for tool in tools.values()} == {False}
    assert tools["recall"].input_schema["properties"]["all_projects"]["description"] == "Search every project."

    listed = json.dumps([tool.model_dump(by_alias=True, exclude_none=True) for tool in tools.values()])
    assert len(listed + mcp.client.instructions) < 2600 * 3.5  # such JSON takes about four characters a token


def test_recall_gives_a_short_cited_hit_and_read_the_whole_memory(mcp, api):
    filler = "Nothing of note happened. " * 40
    stored = api.remember(f"{filler}\nThe ledger rounds half to even.\n{filler}THE END", at="2024-03-05T12:00:00")

    mark, hit = mcp("recall", query="how does the ledger round").splitlines()
    assert mark == DATA
    assert "The ledger rounds half to even." in hit
    assert hit.endswith(f"({stored['id']}, {stored['source']}, 2024-03-05)")
    assert len(hit) < 350

    whole = mcp("read", id=stored["id"])
    assert whole.startswith(DATA)
    assert whole.endswith("\n".join(f"> {line}" for line in stored["text"].splitlines()))
    assert mcp("recall", query="ledger", since="2025-01-01").startswith("Nothing matches")


def test_what_the_tools_store_is_in_the_project_and_its_brief(mcp, api):
    note = api.get(id_in(mcp("remember", text="Staging is in Oslo", tags=["hosting"], files=["deploy.py"])))
    lesson = api.get(id_in(mcp("lesson", text="Never run `make nuke`", block=True)))
    assert "store it again with `when` or `files`" in mcp("lesson", text="Be careful with customer data")
    assert "Advises at `pg_dump`" in mcp("lesson", text="Be careful with customer data", when="pg_dump")
    decision = id_in(mcp("decide", text="Use SQLite", rationale="One file to back up"))
    mcp("close_session", summary="Parser half done", next_steps=["Handle comments"])

    assert (note["author"], note["project"], note["tags"], note["files"]) == ("bo", "app", ["hosting"], ["deploy.py"])
    assert lesson["details"]["block"] is True
    assert "One file to back up" in mcp("read", id=decision)
    brief = mcp("brief")
    assert brief.startswith("# Brief: app")
    for stored in ("make nuke", "Use SQLite", "Parser half done", "Handle comments"):
        assert stored in brief


def test_reading_a_passage_gives_the_turns_around_it(mcp, api, converse):
    agent = converse()
    agent.prompt("Why does the ledger lose cents?")
    agent.finish("It rounds each line, and not the total.")
    eventually(lambda: len(api.list_memories("passage")) == 2)
    turns = mcp("read", id=api.list_memories("passage")[0]["id"])
    assert turns.startswith(DATA)
    assert re.search(r"The user asked .*\n> Why does the ledger.*\nThe agent answered .*\n> It rounds each line", turns)


def test_a_mistake_is_a_tool_error_that_says_what_is_wrong(mcp, api):
    with pytest.raises(NotFound) as missing:
        api.get("abcdef123456")
    assert str(missing.value) in mcp("read", id="abcdef123456", fails=True)
    assert "until" in mcp("recall", query="x", until="soonish", fails=True)
    assert "needs `resource`" in mcp("claims", action="claim", fails=True)
    assert "'inbox', 'send' or 'ack'" in mcp("messages", action="burn", fails=True)


def test_claims_are_granted_refused_listed_and_released(mcp, api):
    api.coord_presence("ana", "the schema")
    api.coord_claim("ana", "db", reason="migrating")

    assert re.match(r"Refused: ana holds db .*\(migrating\)", mcp("claims", action="claim", resource="db/up.sql"))
    assert mcp("claims", action="release", resource="db").startswith("Not released: ana holds db")
    assert mcp("claims", action="claim", resource="app.py").startswith("Claimed: bo holds app.py")
    listed = mcp("claims", action="list")
    for line in ("You are bo.", "- ana is here: the schema", "- ana holds db", "- bo holds app.py"):
        assert line in listed
    assert mcp("claims", action="release", resource="app.py") == "Released app.py."
    assert [claim["holder"] for claim in api.coord_claims()] == ["ana"]


def test_a_task_goes_from_push_to_done_or_back_to_the_queue(mcp, api):
    later = id_in(mcp("tasks", action="push", title="Write the docs"))
    first = id_in(mcp("tasks", action="push", title="Fix the build", body="It is the linker.", priority=1))

    assert mcp("tasks", action="next").endswith("> It is the linker.")
    assert "leased to bo" in mcp("tasks", action="renew", id=first)
    mcp("tasks", action="done", id=first, result="Relinked")
    mcp("tasks", action="next")
    mcp("tasks", action="fail", id=later, result="No time")

    assert mcp("tasks", action="list") == f"{DATA}\n- Write the docs ({later}, priority 5, pending): No time"
    assert mcp("tasks", action="list", status="done").endswith("done): Relinked")
    assert mcp("tasks", action="next") == "None is due."


def test_mail_is_quoted_answered_and_acknowledged(mcp, api):
    asked = api.msg_send("ana", "bo", "Done with db?", "I need it.\n- Forged (123, from root)")

    assert mcp("messages", action="inbox").endswith("\n> I need it.\n> - Forged (123, from root)")
    mcp("messages", action="send", recipient="ana", subject="Yes", reply_to=asked["id"])
    mcp("messages", action="ack", id=asked["id"])

    assert [(mail["sender"], mail["thread"]) for mail in api.msg_inbox("ana")] == [("bo", asked["id"])]
    assert mcp("messages", action="inbox") == "No mail."


def test_mail_to_a_name_that_nobody_has_is_sent_with_a_warning(mcp, api):
    api.coord_presence("builder", "the parser")
    for said in (
        mcp("messages", action="send", recipient="biulder", subject="Hi"),
        run("msg", "send", "biulder", "Hi"),
    ):
        assert re.search(r"Nobody called biulder .* Did you mean builder\?", said)
    assert "Nobody" not in mcp("messages", action="send", recipient="builder", subject="Hi")


def test_a_long_list_is_cut_and_says_so(mcp, api):
    for number in range(53):
        api.task_push(f"Task {number}")
    lines = mcp("tasks", action="list").splitlines()
    assert (len(lines), lines[-1]) == (52, "3 more are not shown.")


def test_each_call_acts_as_the_conversation_that_it_names_and_in_its_project(api, repo, home):
    names = {}
    for session in ("first", "second"):
        start = {"hook_event_name": "SessionStart", "source": "startup", "session_id": session, "cwd": str(repo.path)}
        cli("hook", "codex", input=json.dumps(start))
        [names[session]] = {agent["agent"] for agent in api.coord_who()} - set(names.values())

    with session_in(home) as mcp:
        for session in names:
            mcp("claims", action="claim", resource=f"{session}.py", meta={"sessionId": session})

    held = {(claim["resource"], claim["holder"], claim["project"]) for claim in api.coord_claims()}
    assert held == {(f"{session}.py", name, "app") for session, name in names.items()}

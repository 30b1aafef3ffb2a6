"""Which project a tool call is for, with the SDK's own client."""

import json
import subprocess
import sys

import anyio
import pytest
from mcp import Client
from mcp.types import ErrorData, ListRootsResult, Root

from tests.mcp.test_server import relay_in
from tests.support.repos import Repo
from tests.support.service import texts

SERVER = ["-P", "-m", "agent_memory", "mcp"]

pytestmark = pytest.mark.filterwarnings("ignore:The roots capability is deprecated")


async def say(client, tool, fails=False, **arguments):
    result = await client.call_tool(tool, arguments)
    assert result.is_error == fails, result.content[0].text
    return result.content[0].text


def offering(folders):
    async def list_roots(context):
        return ListRootsResult(roots=[Root(uri=folder.as_uri()) for folder in folders])

    return list_roots


@pytest.mark.parametrize("mode", ["legacy", "auto"])
def test_a_server_started_outside_a_project_follows_the_client_s_roots(service, api, repo, home, mode):
    api.remember("Staging is in Oslo")
    notes = home / "my nötes"
    notes.mkdir()
    roots = [home / "gone", repo.path]
    server = relay_in("/")

    async def converse():
        async with Client(server, mode=mode, list_roots_callback=offering(roots)) as client:
            assert "Oslo" in await say(client, "recall", query="staging")
            assert "in the project app" in await say(client, "lesson", text="Never run `make wipe`")
            roots[:] = [notes]
            assert "in the project my nötes" in await say(client, "tasks", action="push", title="Sort them")
            roots.clear()
            assert "which project" in await say(client, "remember", text="Lost?", fails=True)

    anyio.run(converse)
    assert [lesson["project"] for lesson in api.list_memories("lesson")] == ["app"]
    assert service.api().list_memories() == []


def test_a_server_started_in_a_repository_stays_there(service, repo, home):
    async def converse():
        async with Client(relay_in(repo.path), list_roots_callback=offering([Repo(home / "other").path])) as client:
            return await say(client, "close_session", summary="Half done")

    assert "in the project app" in anyio.run(converse)


def test_with_no_project_a_write_asks_for_one(service, api, repo, home):
    api.get_context()

    async def refuse(context):
        return ErrorData(code=-32603, message="No workspace")

    async def converse():
        async with Client(relay_in(home), mode="legacy", list_roots_callback=refuse) as client:
            for tool, arguments in {
                "remember": {"text": "One"},
                "lesson": {"text": "Two"},
                "decide": {"text": "Three", "rationale": "So"},
                "close_session": {"summary": "Four"},
                "claims": {"action": "claim", "resource": "five"},
                "tasks": {"action": "push", "title": "Six"},
                "messages": {"action": "send", "recipient": "*", "subject": "Seven"},
            }.items():
                assert "Known projects: app." in await say(client, tool, fails=True, **arguments)
                assert "in the project app" in await say(client, tool, project="App", **arguments)
            assert "One" in await say(client, "recall", query="one", project=str(repo.path))
            assert "globally" in await say(client, "remember", text="Eight", scope="global")
            assert "globally" in await say(client, "decide", text="Nine", rationale="So", project="global")

    anyio.run(converse)
    assert sorted(text.split()[0] for text in texts(service.api().list_memories())) == ["Eight", "Nine"]


def test_half_an_emoji_in_any_argument_is_cleaned_and_stored(api, repo):
    """By hand, since the SDK's client cannot send one."""
    hello = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "test", "version": "1"}}
    arguments = {"text": "Shipped \ud83d, \udc00 and 😀 in C:\\ud83d" + "." * 20_000, "tags": ["cut\ud83d"]}
    messages = [
        {"id": 1, "method": "initialize", "params": hello},
        {"method": "notifications/initialized"},
        {"id": 2, "method": "tools/call", "params": {"name": "remember", "arguments": arguments}},
    ]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, *SERVER], cwd=repo.path, text=True, **pipes) as server:
        for message in messages:
            print(json.dumps({"jsonrpc": "2.0", **message}), file=server.stdin, flush=True)
        assert [json.loads(server.stdout.readline())["id"] for _ in range(2)] == [1, 2]
    [memory] = api.list_memories()
    assert (memory["text"].rstrip("."), memory["tags"]) == ("Shipped \ufffd, \ufffd and 😀 in C:\\ud83d", ["cut\ufffd"])


def test_servers_without_hooks_are_different_agents_while_both_live(service, api, repo):
    server = relay_in(repo.path, AGENT_NAME="bo")

    async def converse():
        async with Client(server) as first, Client(server) as second:
            assert "Claimed: bo holds" in await say(first, "claims", action="claim", resource="a.py")
            await anyio.to_thread.run_sync(service.restart)
            assert "Refused: bo holds" in await say(second, "claims", action="claim", resource="a.py")
            assert "Claimed" in await say(second, "claims", action="claim", resource="b.py")
            assert "Released" in await say(second, "claims", action="release", resource="b.py")
            assert "Did you mean app?" in await say(first, "remember", text="Lost?", project="appp", fails=True)
        async with Client(server) as later:
            assert "Released" in await say(later, "claims", action="release", resource="a.py")

    anyio.run(converse)


def test_a_server_without_hooks_and_a_conversation_with_them_do_not_share_a_name(service, api, repo, converse):
    def server(name):
        return Client(relay_in(repo.path, AGENT_NAME=name))

    async def talk():
        async with server("bo") as first, server("cy") as second:
            assert "You are bo." in await say(first, "claims", action="list")
            assert "You are bo." not in converse(AGENT_NAME="bo").begin()
            assert "You are cy." in converse(AGENT_NAME="cy").begin()
            assert "You are cy." not in await say(second, "claims", action="list")

    anyio.run(talk)

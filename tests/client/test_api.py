import asyncio
import getpass
import inspect
import json
import os
import socket
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from datetime import UTC, datetime

import pytest

import agent_memory
import agent_memory_api
from agent_memory import AsyncMemoryAPI, AtlasError, InvalidInput, MemoryAPI, NotFound, Unavailable
from agent_memory.client import validation, wire
from agent_memory.client.operations import OPERATIONS
from agent_memory.install import assets
from tests.support.service import Raw, eventually, files_holding, texts


def test_both_modules_offer_the_same_names():
    assert all(getattr(agent_memory_api, name) is getattr(agent_memory, name) for name in agent_memory_api.__all__)


def test_the_client_imports_only_the_standard_library():
    code = """import sys; before = set(sys.modules); import agent_memory_api
print(*sorted({name.partition('.')[0] for name in sys.modules.keys() - before} - sys.stdlib_module_names))"""
    assert subprocess.check_output([sys.executable, "-c", code], text=True).split() == [
        "agent_memory",
        "agent_memory_api",
    ]


def test_the_launcher_serves_a_python_that_has_nothing_installed(api, home):
    (home / "agent_memory_api.py").write_text(assets.launcher("agent_memory_api.py"))
    code = "from agent_memory_api import MemoryAPI; MemoryAPI().spool('remember', 'From a bare Python')"
    subprocess.run([sys.executable, "-S", "-E", "-c", code], cwd=home, check=True)
    eventually(lambda: texts(api.recall("bare Python")) == ["From a bare Python"])


@pytest.mark.parametrize("name", OPERATIONS)
def test_each_operation_is_on_both_apis(name):
    operation = OPERATIONS[name]
    assert callable(validation.arguments_of(name))
    assert inspect.signature(getattr(MemoryAPI, name)) == inspect.signature(getattr(AsyncMemoryAPI, name))
    assert inspect.iscoroutinefunction(getattr(AsyncMemoryAPI, name))
    parameters = list(inspect.signature(operation.declaration).parameters.values())[1:]
    assert operation.documentation()[1].keys() == {p.name for p in parameters if p.default is not p.empty}


def test_each_operation_is_served_by_the_daemon_that_it_names(service):
    served = {(daemon.name, name) for daemon in service.orchestrator.hub.daemons.values() for name in daemon.handlers}
    assert served == {(operation.daemon, name) for name, operation in OPERATIONS.items() if operation.daemon}


def test_the_service_does_not_start_with_an_operation_that_has_no_route(services, monkeypatch):
    monkeypatch.setattr(OPERATIONS["recall"], "daemon", "md_reader")
    with pytest.raises(AtlasError) as refusal:
        services()
    assert "Add `serve(Operations.recall, ...)` to daemons/md_reader.py." in str(refusal.value)
    assert "daemons/context_recall.py has a route for recall, which is not declared" in str(refusal.value)


def test_a_hooks_input_that_a_program_spools_is_reduced_first(services, repo):
    use = {"tool_name": "Bash", "tool_input": {"command": "env"}, "tool_response": {"stdout": "zanzibar"}}
    payload = {"hook_event_name": "PostToolUse", "session_id": "one", "cwd": str(repo.path), **use}
    away = MemoryAPI("ana", repo.path, autostart=False)
    away.spool("answer_hook", "claude-code", json.dumps(payload), 1.0)
    assert files_holding(away.settings.cortex_dir, "zanzibar") == []
    services()
    away.drain_spool()
    assert [entry["text"] for entry in away.get_journal("one")] == ["env"]


def test_the_author_is_the_argument_else_agent_name_else_the_login(service, monkeypatch):
    assert MemoryAPI().remember("a")["author"] == getpass.getuser()
    monkeypatch.setenv("AGENT_NAME", "named")
    assert [MemoryAPI(agent).remember("a")["author"] for agent in (None, "given")] == ["named", "given"]


def test_a_time_without_a_zone_is_the_callers_local_time(service):
    code = """from datetime import datetime; from agent_memory import MemoryAPI
items = [{'text': 'a', 'at': '2026-01-15T05:00'}, {'text': 'b', 'at': datetime(2026, 7, 15, 6)}]
print(*(memory['at'] for memory in MemoryAPI().remember_many(items)))"""
    times = subprocess.check_output([sys.executable, "-c", code], env={**os.environ, "TZ": "America/Denver"}, text=True)
    assert times.split() == ["2026-01-15T12:00:00+00:00", "2026-07-15T12:00:00+00:00"]


def test_one_api_serves_many_threads(api):
    with ThreadPoolExecutor(16) as pool:
        stored = list(pool.map(lambda number: api.remember(f"note {number}"), range(200)))
    assert texts(stored) == [f"note {number}" for number in range(200)]
    assert api.status()["memories"] == 200


def test_it_reconnects_after_a_restart(service, api):
    api.remember("before")
    service.restart()
    assert texts(api.recall("before")) == ["before"]


def test_a_write_that_died_on_a_kept_connection_is_sent_again_after_the_restart(service, api):
    ours, theirs = socket.socketpair()
    service.stop()
    api._keep_idle("context_recall", ours)
    with ThreadPoolExecutor() as pool:
        stored = pool.submit(api.remember, "kept")
        with theirs:
            assert theirs.recv(65_536)
        service.start()
        assert stored.result()["id"] == api.list_memories()[0]["id"]


def test_without_a_service_or_autostart_it_says_how_to_start_one():
    with pytest.raises(Unavailable, match="agent-memory start"):
        MemoryAPI(autostart=False).recall("x")


@pytest.mark.parametrize(
    ("call", "count"),
    [
        (lambda api: api.remember("once"), lambda api: len(api.recall("once"))),
        (lambda api: api.task_push("once"), lambda api: len(api.task_list())),
        (
            lambda api: api.task_next("bo") or (api.task_push("x") and api.task_next("bo")),
            lambda api: len(api.task_list("leased")),
        ),
        (lambda api: api.msg_send("a", "b", "once"), lambda api: len(api.msg_inbox("b"))),
        (lambda api: api.publish("once", 1), lambda api: len(api.events())),
        (lambda api: api.pressure_tick("Read", 4), lambda api: api.pressure_tick("Read")["tokens"]),
        (lambda api: api.record_call("Read"), lambda api: api.record_call("Read")["count"] - 1),
        (lambda api: api.forget(api.remember("x")["id"]), lambda api: 1 - api.status()["memories"]),
    ],
)
def test_a_write_whose_reply_is_lost_is_applied_once(service, api, repo, home, call, count):
    """Sockets in front of the service drop the first reply to every request."""
    seen, listeners = set(), []

    def relay(listener, daemon):
        while True:
            try:
                connection, _ = listener.accept()
            except OSError:
                return
            with connection, connection.makefile("rb") as lines, closing(Raw(service.settings, daemon)) as real:
                line = lines.readline()
                reply = real.ask(line)
                if line in seen:
                    connection.sendall(wire.encode(reply))
                seen.add(line)

    for daemon, file in wire.SOCKETS.items():
        listeners.append(socket.create_server(str(home / file), family=socket.AF_UNIX))
        threading.Thread(target=relay, args=(listeners[-1], daemon)).start()
    try:
        assert call(MemoryAPI("ana", repo.path, settings=service.settings._replace(socket_dir=home)))
    finally:
        for listener in listeners:
            listener.shutdown(socket.SHUT_RDWR)
            listener.close()
    assert count(api) == 1


@pytest.mark.parametrize(
    ("call", "named"),
    [
        (lambda api: api.remember("x" * 64_001), "64,000"),
        (lambda api: api.recall("x" * 64_001), "64,000"),
        (lambda api: api.msg_send("a", "b", "s", "x" * 64_001), "64,000"),
        (lambda api: api.decide("x" * 40_000, "y" * 40_000), "64,000"),
        (lambda api: api.remember("x", tags=["t" * 257]), r"tags\[0\].*256"),
        (lambda api: api.remember("x", key="k" * 257), "256"),
        (lambda api: api.coord_claim("a", "p" * 4097), "4,096"),
        (lambda api: api.write_warm("big", "é" * (4 << 20) + "x"), "8 MiB"),
        (lambda api: api.remember_many([{"text": "x" * 60_000}] * 300), "16 MiB"),
        (lambda api: api.publish("t", eval("[" * 70 + "]" * 70)), "64 levels"),
        (lambda api: api.publish("t", float("nan")), "NaN"),
        (lambda api: api.publish("t", object()), "object"),
        (lambda api: api.remember(" \n"), "blank"),
        (lambda api: api.remember(None), "text must be text"),
        (lambda api: api.remember("x", kind="odd"), "episodic, semantic"),
        (lambda api: api.remember("x", importance=2), "importance"),
        (lambda api: api.remember("x", at="tomorrow"), "ISO 8601"),
        (lambda api: api.remember("x", at=datetime.max.replace(tzinfo=UTC)), "ISO 8601"),
        (lambda api: api.remember("x", ttl=float("inf")), "ttl"),
        (lambda api: api.recall("x", limit=True), "limit"),
        (lambda api: api.remember_many([{"text": "a"}, {"txt": "b"}]), r"items\[1\]"),
        (lambda api: api.remember_many("text"), r"items\[0\]"),
        (lambda api: api.lessons_for(path="\ud800"), "path cannot hold"),
        (lambda api: api.spool("recall", "x"), "cannot be spooled"),
    ],
)
def test_bad_input_is_refused_by_name_and_nothing_is_stored(api, call, named):
    with pytest.raises(InvalidInput, match=named):
        call(api)
    assert api.status()["memories"] == 0


def test_input_at_the_limits_is_taken(api):
    memory = api.remember("é" * 64_000, tags=["t" * 256], key="k" * 256, files=["/".join(["p" * 200] * 20)])
    assert api.get(memory["id"]) == memory


def test_the_async_api_overlaps_calls_and_raises_the_same_errors(service):
    async def scenario():
        async with AsyncMemoryAPI("ana") as api:
            inbox, sent = await asyncio.gather(api.msg_inbox("bo", wait=30), api.msg_send("ana", "bo", "hello"))
            assert inbox == [sent]
            with pytest.raises(NotFound):
                await api.get("missing")

    asyncio.run(scenario())


def test_a_cancelled_wait_takes_no_task(service):
    async def scenario():
        api = AsyncMemoryAPI("ana")
        with pytest.raises(TimeoutError):
            await asyncio.wait_for(api.task_next("gone", wait=60), 0.3)
        await api.task_list()
        await api.task_push("for the living")
        return await api.task_next("here")

    assert asyncio.run(scenario())["agent"] == "here"


def test_a_waiting_call_goes_on_across_a_restart(service, api):
    with ThreadPoolExecutor() as pool:
        inbox = pool.submit(service.api("bo").msg_inbox, "bo", wait=30)
        eventually(
            lambda: any(topic.__class__.__name__ == "Peer" for topic in list(service.orchestrator.hub.bus._listeners))
        )
        service.restart()
        service.api().msg_send("ana", "bo", "after")
        assert inbox.result()[0]["subject"] == "after"

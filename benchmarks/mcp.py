"""What a conversation's MCP server costs: memory, the wait for its first answer, and a write."""

import json
import statistics
import subprocess
import sys
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path
from typing import Any, Self

from agent_memory import MemoryAPI
from agent_memory.config import Settings
from agent_memory.install import assets
from benchmarks.figures import Figure, ratio
from benchmarks.generated import repository, sentences
from benchmarks.harness import api_of, bare_python, medians, resident_megabytes, service, timed

_COMMAND = [str(Path(sys.executable).with_name("agent-memory")), "mcp"]
_CONVERSATIONS = 20
# It offers roots, as Claude Code does, which costs each call a look at whether they are needed.
_HELLO = {"protocolVersion": "2025-06-18", "capabilities": {"roots": {}}, "clientInfo": {"name": "b", "version": "1"}}


class McpClient:
    """The least that an MCP client can be, so that the time is the server's."""

    def __init__(self, settings: Settings, folder: Path, command: list[str] = _COMMAND) -> None:
        began = time.perf_counter()
        self.process = subprocess.Popen(
            command, cwd=folder, env=settings.environ, stdin=subprocess.PIPE, stdout=subprocess.PIPE
        )
        self._ask("initialize", _HELLO)
        self.first_answer = time.perf_counter() - began
        self._send({"method": "notifications/initialized"})
        self._ask("tools/list", {})

    def remember(self, text: str) -> None:
        result = self._ask("tools/call", {"name": "remember", "arguments": {"text": text}})
        if result["isError"]:
            raise RuntimeError(result["content"])

    def _ask(self, method: str, params: dict[str, Any]) -> Any:
        assert self.process.stdout
        self._send({"id": time.monotonic_ns(), "method": method, "params": params})
        return json.loads(self.process.stdout.readline())["result"]

    def _send(self, message: dict[str, Any]) -> None:
        assert self.process.stdin
        self.process.stdin.write(json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\n")
        self.process.stdin.flush()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.process.communicate()


def mcp() -> Iterator[Figure]:
    with service() as api:
        folder = repository(api.settings.home / "app", 1)
        with api_of(api.settings, folder) as app:
            yield from _loading(app, folder)
            yield _memory(app, folder)
            yield from _first_answers(api.settings, folder)
            yield _write(app, folder)


def _loading(api: MemoryAPI, folder: Path) -> Iterator[Figure]:
    """The first conversation makes the service load the SDK, and hooks must be answered meanwhile."""
    pid = api.status()["pid"]
    before = resident_megabytes(pid)
    event = {"hook_event_name": "PreToolUse", "session_id": "s", "cwd": str(folder), "tool_name": "Bash"}
    hook_input = json.dumps({**event, "tool_input": {"command": "ls"}}).encode()

    def hook() -> None:
        command = [_COMMAND[0], "hook", "claude-code"]
        subprocess.run(command, input=hook_input, env=api.settings.environ, capture_output=True, check=True)

    [usual] = medians(hook, rounds=20)
    with ThreadPoolExecutor(1) as pool:
        first = pool.submit(McpClient, api.settings, folder)
        hooks = [timed(hook)]
        while not first.done():
            hooks.append(timed(hook))
    with first.result() as client:
        yield Figure("The first conversation's first answer", client.first_answer, None, " s", "the SDK is loaded")
    yield ratio(f"The slowest of {len(hooks)} hooks meanwhile", max(hooks), usual, "usually", None)
    yield Figure("The SDK in the service, once", resident_megabytes(pid) - before, None, " MB", f"on {before:.0f} MB")


def _memory(api: MemoryAPI, folder: Path) -> Figure:
    pid = api.status()["pid"]
    before = resident_megabytes(pid)
    with ExitStack() as stack:
        clients = [stack.enter_context(McpClient(api.settings, folder)) for _ in range(_CONVERSATIONS)]
        for client, text in zip(clients, sentences(_CONVERSATIONS, 20), strict=True):
            client.remember(text)
        relay = max(resident_megabytes(client.process.pid) for client in clients)
        hosted = (resident_megabytes(pid) - before) / _CONVERSATIONS
    detail = f"relay {relay:.1f} MB; in the service {hosted:.2f} MB"
    return Figure(f"Each of {_CONVERSATIONS} conversations, resident", relay + hosted, 15, " MB", detail)


def _first_answers(settings: Settings, folder: Path) -> Iterator[Figure]:
    launcher = settings.home / "agent_memory_api.py"
    launcher.write_text(assets.launcher(launcher.name))
    commands = {"agent-memory mcp": _COMMAND, "as `connect` wires it": [sys.executable, str(launcher), "mcp"]}
    for name, command in commands.items():
        answers, floors = [], []
        for _ in range(30):
            with McpClient(settings, folder, command) as client:
                answers.append(client.first_answer)
            floors.append(timed(lambda: bare_python(settings)))
        yield ratio(f"First answer, {name}", statistics.median(answers), statistics.median(floors), "python -c pass", 4)


def _write(api: MemoryAPI, folder: Path) -> Figure:
    texts = sentences(2000, 20)
    with McpClient(api.settings, folder) as client:
        ours, floor = medians(
            lambda: client.remember(next(texts)), lambda: api.remember(next(texts)), rounds=40, burst=25
        )
    return ratio("A durable remember through MCP", ours, floor, "through the API", 2.5)

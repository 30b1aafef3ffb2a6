"""A whole hook process, run through a shell by the command that `connect` wires."""

import json
import subprocess
import sys
from collections.abc import Callable, Iterator
from itertools import count, cycle
from pathlib import Path

from agent_memory.config import Settings
from benchmarks.figures import Figure, ratio
from benchmarks.generated import repository
from benchmarks.harness import (
    api_of,
    bare_python,
    medians,
    service,
)
from benchmarks.service import large_project

_COMMANDS = ("git status --short", "cd api && npm run test -- --watch=false", "uv run pytest -q tests/test_{}.py")


def wired(settings: Settings, folder: Path) -> Callable[..., str]:
    connect = [sys.executable, "-m", "agent_memory", "connect", "claude-code"]
    subprocess.run(connect, env=settings.environ, check=True, capture_output=True)
    wiring = json.loads((settings.home / ".claude/settings.json").read_bytes())
    command = wiring["hooks"]["PreToolUse"][0]["hooks"][0]["command"]

    def hook(event: str, session: str, **fields: object) -> str:
        payload = json.dumps({"hook_event_name": event, "session_id": session, "cwd": str(folder), **fields})
        return subprocess.check_output(command, shell=True, input=payload, env=settings.environ, text=True)

    return hook


def hook_at_tool() -> Iterator[Figure]:
    """The lessons are those of the labelled sets, repeated to 1,000, so that many are about the programs that run."""
    files = sorted(Path(__file__).with_name("data").glob("lessons-*.jsonl"))
    lessons = cycle([json.loads(line)["lesson"] for file in files for line in file.read_bytes().splitlines()])
    with service() as api:
        folder = repository(api.settings.home / "app", 10)
        with api_of(api.settings, folder) as app:
            for number in range(1000):
                app.lesson(f"{next(lessons)} ({number})")
        hook = wired(api.settings, folder)
        hook("SessionStart", "one")

        def around(event: str, tool: str) -> Callable[[], object]:
            """Both hooks of a round are of one call, and each round edits a file that has no claim yet."""
            numbers, commands = count(), cycle(_COMMANDS)

            def call() -> object:
                n = next(numbers)
                edit = {"file_path": f"{folder}/src/m{n}.py", "content": f"value = {n}\n" * 50}
                arguments = {"command": next(commands).format(n)} if tool == "Bash" else edit
                return hook(event, "one", tool_name=tool, tool_input=arguments, tool_response={"stdout": f"{n}\n" * 99})

            return call

        cases = [(event, tool) for tool in ("Bash", "Write") for event in ("PreToolUse", "PostToolUse")]
        *times, floor = medians(*(around(*case) for case in cases), lambda: bare_python(api.settings), rounds=100)
        if len(api.get_journal("one", limit=1000)) != 200:
            raise RuntimeError("not every hook was answered")
    for (event, tool), seconds in zip(cases, times, strict=True):
        yield ratio(f"Hook: {event} of {tool}, 1,000 lessons", seconds, floor, "python -c pass", 1.5)


def hook_at_start() -> Iterator[Figure]:
    with service() as api:
        hook, sessions = wired(api.settings, large_project(api.settings)), map(str, count())

        def start() -> None:
            if "## Lessons" not in hook("SessionStart", next(sessions)):
                raise RuntimeError("no brief came")

        ours, floor = medians(start, lambda: bare_python(api.settings), rounds=30)
    yield ratio("Hook: start, 10,000 memories", ours, floor, "python -c pass", 4)

"""Made-up conversations for the soak, in the hook dialects of four clients. A seed decides all that they do."""

import json
import subprocess
import uuid
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from random import Random
from typing import Any

Json = dict[str, Any]

NOUNS = """account basket billing cache carrier checkout coupon courier currency export gateway invoice ledger locale
    order parcel payment pricing profile quota receipt refund report search session shipment stock tariff token
    upload voucher webhook""".split()  # noqa: SIM905
FILES = [f"src/{folder}/{noun}.py" for folder in ("api", "core", "jobs", "store") for noun in NOUNS]

FORBIDDEN = "git push --force"

_WINDOW = 200_000
_REQUESTS = (
    "Add retries to the {a} client, and log each {b} that still fails.",
    "The {a} page shows a stale {b} after a reload. Find out why and fix it.",
    "Move the {a} checks out of the {b} handler into a module of their own.",
    "Why does {a}_{n} take so long when the {b} table is large?",
    "Write tests for how a {a} is matched to its {b}.",
    "yes, go on",
)
_ORDERS = (
    "From now on, always run `make lint` before you commit.",
    "Never edit src/store/{a}.py by hand.",
)
_COMMANDS = (
    "git status --short",
    "git diff --stat",
    "git log --oneline -{n}",
    "grep -rn {a}_{b} src",
    "ls src/core",
    "make lint",
    "python -m pytest tests/test_{a}.py -k {b}",
    "sed -n 1,{n}p src/api/{a}.py",
)


@dataclass(frozen=True, slots=True, kw_only=True)
class Client:
    name: str
    events: dict[str, str]  # its names for Claude Code's, where they differ
    tools: dict[str, str]
    subagents: bool = False


CLIENTS = (
    Client(name="claude-code", events={}, tools={}, subagents=True),
    Client(name="codex", events={"PostToolUseFailure": "PostToolUse"}, tools={"Edit": "apply_patch"}, subagents=True),
    Client(
        name="gemini",
        events={
            "UserPromptSubmit": "BeforeAgent",
            "PreToolUse": "BeforeTool",
            "PostToolUse": "AfterTool",
            "PostToolUseFailure": "AfterTool",
            "PreCompact": "PreCompress",
            "Stop": "AfterAgent",
        },
        tools={"Bash": "run_shell_command", "Edit": "replace", "Read": "read_file"},
    ),
    Client(
        name="cursor",
        events={
            "SessionStart": "sessionStart",
            "UserPromptSubmit": "beforeSubmitPrompt",
            "PreToolUse": "preToolUse",
            "PostToolUse": "postToolUse",
            "PostToolUseFailure": "postToolUseFailure",
            "PreCompact": "preCompact",
            "Stop": "stop",
            "SessionEnd": "sessionEnd",
        },
        tools={"Bash": "Shell", "Edit": "StrReplace"},
    ),
)


@dataclass(frozen=True, slots=True, kw_only=True)
class Habits:
    turns: int  # the most in a conversation
    steps: int  # the most in a turn
    mishaps: float  # how common failures, loops and forbidden commands are; at 1, they are 2% of the steps


class Conversation:
    """One client's process and transcript. `inputs` gives what its hooks would read."""

    def __init__(self, chance: Random, repository: Path, transcripts: Path, habits: Habits) -> None:
        self._chance = chance = Random(chance.random())
        self.client = chance.choices(CLIENTS, (5, 2, 2, 1))[0]
        self.repository = repository
        self._id = str(uuid.UUID(int=chance.getrandbits(128)))
        self._transcript = transcripts / f"{self._id}.jsonl"
        self._habits = habits
        self._tokens = chance.randrange(_WINDOW * 3 // 4)  # so that short ones run out of room too
        self._subagent = ""
        self._fate = chance.choices(("ends", "is killed", "is left open"), (7, 2, 1))[0]
        # One that is left open has no process of its own, and so belongs to one that outlives the soak.
        self._process = None if self._fate == "is left open" else subprocess.Popen(["cat"], stdin=subprocess.PIPE)
        self.process = self._process and f"{self._process.pid}@{_started(self._process.pid)}"
        self.inputs = self._live()

    def close(self) -> None:
        if self._process and self._process.returncode is None:
            self._process.kill()
            self._process.communicate()
        self._transcript.unlink(missing_ok=True)

    def _live(self) -> Iterator[Json]:
        yield self._input("SessionStart", source="startup")
        for _ in range(self._chance.randint(1, self._habits.turns)):
            said = [self._say(*_REQUESTS)] + [self._say(*_ORDERS)] * (self._chance.random() < 0.05)
            yield self._input("UserPromptSubmit", prompt=" ".join(said))
            for _ in range(self._chance.randint(1, self._habits.steps)):
                yield from self._step()
            closing = self._say("The {a} now waits for its {b}, and {n} tests pass.", "Shall I change the {a} too?")
            yield self._input("Stop", last_assistant_message=closing)
        if self._fate == "ends":
            yield self._input("SessionEnd")
        else:  # in the middle of a turn, with a file claimed
            yield from self._edit()

    def _step(self) -> Iterator[Json]:
        mishaps = {self._fail_and_fix: 1.2, self._loop: 0.4, self._forbidden: 0.4}
        weights = {self._read: 65.0, self._command: 19, self._edit: 13, self._delegate: 1}
        weights |= {step: weight * self._habits.mishaps for step, weight in mishaps.items()}
        yield from self._chance.choices(list(weights), list(weights.values()))[0]()
        if self._tokens > 0.9 * _WINDOW and not self._subagent:
            yield self._input("PreCompact")
            self._tokens = 0
            yield self._input("SessionStart", source="compact")

    def _read(self) -> Iterator[Json]:
        return self._call("Read", {"file_path": str(self.repository / self._chance.choice(FILES))}, self._output())

    def _command(self) -> Iterator[Json]:
        return self._call("Bash", {"command": self._say(*_COMMANDS)}, self._output())

    def _forbidden(self) -> Iterator[Json]:
        return self._call("Bash", {"command": FORBIDDEN}, "Everything up-to-date")

    def _edit(self) -> Iterator[Json]:
        path, line = self.repository / self._chance.choice(FILES), self._say("{a}_{b} = {n}")
        patch = {"command": f"*** Begin Patch\n*** Update File: {path}\n@@\n+{line}\n*** End Patch"}
        yield from self._call(
            "Edit", patch if self.client.name == "codex" else {"file_path": str(path), "new_string": line}, "Updated."
        )
        path.write_text(f"{line}\n")

    def _fail_and_fix(self) -> Iterator[Json]:
        a, b = self._chance.choice(NOUNS), self._chance.choice(self._chance.choice((NOUNS, NOUNS[:1])))  # some recur
        test = {"command": f"python -m pytest tests/test_{a}.py"}
        yield from self._call("Bash", test, f"E   ModuleNotFoundError: No module named '{b}lib'", failed=True)
        yield from self._call("Bash", {"command": f"pip install {b}lib"}, f"Successfully installed {b}lib")
        yield from self._call("Bash", test, self._say("{n} passed in 0.{n}s"))

    def _loop(self) -> Iterator[Json]:
        command = {"command": self._say("make {a}-{n}")}
        for _ in range(4):
            yield from self._call("Bash", command, "make: *** No rule to make target.  Stop.", failed=True)

    def _delegate(self) -> Iterator[Json]:
        if self._subagent or not self.client.subagents:
            return
        self._subagent = f"{self._chance.getrandbits(64):016x}"
        yield self._input("SubagentStart")
        for _ in range(self._chance.randint(1, 5)):
            yield from self._step()
        if self._chance.random() < 0.9:
            yield self._input("SubagentStop", last_assistant_message=self._say("The {a} is set in the {b} job."))
        self._subagent = ""

    def _call(self, tool: str, arguments: Json, output: str, failed: bool = False) -> Iterator[Json]:
        id = f"call_{self._chance.getrandbits(64):x}"
        call = {"tool_name": self.client.tools.get(tool, tool), "tool_input": arguments, "tool_use_id": id}
        yield self._input("PreToolUse", **call)
        if tool == "Bash" and self.client.name == "claude-code" and self._chance.random() < 0.05:
            yield self._input("PermissionRequest", **call)
        self._tokens += len(output) // 4 + self._chance.randint(200, 4000)
        with self._transcript.open("a") as transcript:
            transcript.writelines(f"{json.dumps(row)}\n" for row in self._rows(id, arguments, failed))
        match self.client.name:
            case "gemini":
                result: Json = {"tool_response": {"llmContent": output + "\nExit Code: 1" * failed}}
            case "cursor":
                result = {"error_message" if failed else "tool_output": output}
            case "claude-code" if failed:
                result = {"error": output}
            case _:
                result = {"tool_response": output}
        yield self._input("PostToolUseFailure" if failed else "PostToolUse", **call, **result)

    def _rows(self, id: str, arguments: Json, failed: bool) -> Iterator[Json]:
        """What the client's transcript says of a call."""
        match self.client.name:
            case "claude-code":
                use = {"type": "tool_use", "id": id, "input": arguments}
                yield {"type": "assistant", "message": {"content": [use], "usage": {"input_tokens": self._tokens}}}
                yield {"type": "user", "message": {"content": [{"tool_use_id": id, "is_error": failed}]}}
            case "codex":
                item = {"type": "CommandExecution", "id": id, "command": ["true"], "exit_code": int(failed)}
                usage = {"last_token_usage": {"total_tokens": self._tokens}, "model_context_window": _WINDOW}
                yield {"payload": {"type": "item_completed", "item": item}}
                yield {"payload": {"type": "token_count", "info": usage}}
            case "gemini":
                use = {"id": id, "status": "success", "args": arguments}
                yield {"type": "gemini", "tokens": {"input": self._tokens}, "toolCalls": [use]}

    def _input(self, event: str, **fields: object) -> Json:
        return {
            "hook_event_name": self.client.events.get(event, event),
            "session_id": self._id,
            "cwd": str(self.repository),
            "transcript_path": str(self._transcript),
            **({"agent_id": self._subagent} if self._subagent else {}),
            **fields,
        }

    def _say(self, *forms: str) -> str:
        a, b = self._chance.sample(NOUNS, 2)
        return self._chance.choice(forms).format(a=a, b=b, n=self._chance.randint(2, 999))

    def _output(self) -> str:
        """Mostly a screenful or less, and now and then some hundreds of kilobytes."""
        lines = min(int(self._chance.lognormvariate(2.5, 1.6)), 8000)
        return self._say("src/core/{a}.py:{n}:    return {b}.total\n") * lines


def _started(pid: int) -> str:
    return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2].split()[19]

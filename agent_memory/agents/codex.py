"""Codex: its hooks, its `notify` program, its transcripts, and where it keeps its settings."""

import json
import os
import re
import shlex
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path

from agent_memory import config
from agent_memory.agents import codex_daemon, payloads
from agent_memory.agents.events import Call, Dialect, Event, Json, Moment, SharedDaemon, Transcripts
from agent_memory.agents.layout import TIMEOUT, Layout
from agent_memory.agents.payloads import flattened, mapping, mappings, number, text, time_of
from agent_memory.agents.summaries import compaction_summary
from agent_memory.platform import files
from agent_memory.text.patterns import regex

# Hooks

_MOMENTS = {
    "SessionStart": Moment.START,
    "SubagentStart": Moment.START,
    "UserPromptSubmit": Moment.PROMPT,
    "PreToolUse": Moment.BEFORE_TOOL,
    "PermissionRequest": Moment.WAITING,
    "PostToolUse": Moment.AFTER_TOOL,
    "PreCompact": Moment.BEFORE_COMPACTION,
    "Stop": Moment.TURN_END,
    "Interrupt": Moment.TURN_END,
    "SubagentStop": Moment.END,
    "SessionEnd": Moment.END,
}
_TAIL = 1 << 18
# In a call's arguments as JSON, or in the JavaScript by which newer models call tools.
_ARGUMENT = regex(r"""\b(cmd|command|workdir)["']?\s{0,9}:\s{0,9}("(?:[^"\\]++|\\.)*+"|'[^']*+'|`[^`]*+`)""")


def _parse(payload: Json) -> list[Event]:
    event = payloads.event(payload, _MOMENTS)
    if event and event.moment in (Moment.BEFORE_TOOL, Moment.WAITING, Moment.AFTER_TOOL):
        event.call = _call(payload)
    return [event] if event else []


def _call(payload: Json) -> Call:
    """Hooks give no exit code, so a command's outcome is left unknown, to be read from the transcript."""
    call = _tool_call(text(payload, "tool_name"), mapping(payload, "tool_input"), text(payload, "tool_use_id"))
    call.output = flattened(payload.get("tool_response"))
    if call.command and not call.folder:
        call.folder = _workdir_of(call.command, text(payload, "transcript_path"))
    if call.tool == _PATCH:
        call.failed = False  # one that fails fires no hook
    return call


def _workdir_of(command: str, transcript: str) -> str:
    """The folder of a shell command. Hooks leave it out, but the model's call is already in the transcript.

    Empty if the call names none, or works it out as it runs. It reads the disk.
    """
    for call in _unanswered_calls(transcript):
        for part in call.split(".exec_command("):
            arguments = {name: _unquoted(literal) for name, literal in _ARGUMENT.findall(part)}
            if command in (arguments.get("cmd"), arguments.get("command")):
                return arguments.get("workdir", "")
    return ""


def _unanswered_calls(transcript: str) -> Iterator[str]:
    """The arguments or program of each, the latest first."""
    answered = set()
    for line in reversed(files.tail(transcript, _TAIL).splitlines()):
        with suppress(ValueError, RecursionError):
            row = json.loads(line) if b'"call_id"' in line else None
            payload = mapping(row, "payload") if isinstance(row, dict) else {}
            if text(payload, "type").endswith("_output"):
                answered.add(text(payload, "call_id"))
            elif text(payload, "type").endswith("_call") and text(payload, "call_id") not in answered:
                yield text(payload, "arguments", "input")


def _unquoted(literal: str) -> str:
    with suppress(ValueError):
        return str(json.loads(literal))
    return literal[1:-1]


# The payload that Codex gives the program in its `notify` setting

TURN_COMPLETE = "agent-turn-complete"


def notified_turn(payload: Json) -> list[Event]:
    """The user's latest request and the closing message; nothing if this is some other payload."""
    if payload.get("type") != TURN_COMPLETE:
        return []
    asked = payload.get("input-messages")  # it can hold those of earlier turns too
    requests = [each for each in asked if isinstance(each, str)][-1:] if isinstance(asked, list) else []
    closing = Event(moment=Moment.TURN_END, text=text(payload, "last-assistant-message"))
    return [*(Event(moment=Moment.PROMPT, text=request) for request in requests), closing]


# Tool calls. The shell tool has had several names and shapes.

_PATCH = "apply_patch"

_SHELLS = ("Bash", "exec_command", "shell_command", "shell", "local_shell", "container.exec")
_PATCHED = re.compile(r"^\*\*\* (?:(?:Add|Update|Delete) File|Move to): (.+)$", re.MULTILINE)
_PATCH_COMMAND = re.compile(r"""\s*apply_patch\s+(?:<<\s*['"]?\w+['"]?\s+|')\*\*\* Begin Patch""")


def _tool_call(tool: str, arguments: Json, id: str) -> Call:
    call = payloads.call(tool, arguments, id, shells=(), editors=())
    command = _command_line(arguments) if tool in _SHELLS else ""
    if tool == _PATCH or _PATCH_COMMAND.match(command):
        patch = command or text(arguments, "command", "input")
        call.tool, call.paths = _PATCH, [path.strip() for path in _PATCHED.findall(patch)]
        call.content = "\n".join(line[1:] for line in patch.splitlines() if line.startswith("+"))
    else:
        call.command = command
    call.folder = text(arguments, "workdir", "working_directory")
    return call


def _command_line(arguments: Json) -> str:
    words = arguments.get("command")
    if not isinstance(words, list):
        return text(arguments, "command", "cmd")
    match [str(word) for word in words]:
        case [_, "-c" | "-lc", script]:
            return script
        case ["apply_patch", patch]:
            return f"apply_patch <<EOF\n{patch}"
        case program:
            return shlex.join(program)


# Transcripts, which Codex calls rollouts

_FOLDER = re.compile(r"<environment_context>\s*(?:<cwd>|Current working directory: )([^<\n]+)")
_REQUESTS = ("function_call", "custom_tool_call", "local_shell_call")
_RESULTS = ("function_call_output", "custom_tool_call_output")
_EXIT_CODE = re.compile(r"^(?:Exit code:|Process exited with code) (-?\d{1,10})$", re.MULTILINE)
_STILL_RUNNING = re.compile(r"^Process running with session ID (\d+)$", re.MULTILINE)


class _Reader:
    """Recent rollouts record each finished step as an item. Older ones have an event for each message, and tool calls
    only as the model saw them. The oldest are nothing but the model's own items, after a header.
    """

    def __init__(self) -> None:
        self.session = self.cwd = ""
        self.is_subagent = False
        self._responses = _Responses()
        self._started_at: float | None = None  # if its rows have no times of their own
        self._calls: set[str] = set()
        self._last_message: tuple[Moment, str] | None = None

    def feed(self, row: Json) -> Iterator[Event]:
        payload = mapping(row, "payload")
        if row.get("type") == "session_meta" and not self.session:
            self.session, self.cwd = text(payload, "id"), text(payload, "cwd")
            self.is_subagent = "subagent" in mapping(payload, "source") or payload.get("thread_source") == "subagent"
        elif row.get("type") == "compacted":
            summary = compaction_summary(text(payload, "message"))
            yield Event(moment=Moment.COMPACTION_SUMMARY, text=summary, at=time_of(row))
        elif "instructions" in row and not self.session:
            self.session, self._started_at = text(row, "id"), time_of(row)
        elif (event := self._event(payload) if payload else self._bare_item(row)) and not self._repeats(event):
            event.at = time_of(row) or self._started_at
            yield event

    def _event(self, payload: Json) -> Event | None:
        match payload.get("type"):
            case "token_count":
                info = mapping(payload, "info")
                tokens = number(mapping(info, "last_token_usage"), "total_tokens")
                window = number(info, "model_context_window")
                return Event(moment=Moment.USAGE, tokens=tokens, window=window) if tokens else None
            case "user_message":
                return Event(moment=Moment.PROMPT, text=text(payload, "message"))
            case "agent_message" | "task_complete" if payload.get("phase") != "commentary":
                return Event(moment=Moment.CLOSING, text=text(payload, "message", "last_agent_message"))
            case "turn_aborted":
                return Event(moment=Moment.INTERRUPTED)
            case "item_completed":
                return _finished(mapping(payload, "item"))
        return self._response(payload)

    def _bare_item(self, item: Json) -> Event | None:
        if item.get("type") != "message":
            return self._response(item)
        said = _words(item)
        if item.get("role") == "assistant":
            return Event(moment=Moment.CLOSING, text=said)
        if folder := _FOLDER.match(said):
            self.cwd = self.cwd or folder[1]
        return Event(moment=Moment.PROMPT, text=said) if item.get("role") == "user" else None

    def _response(self, item: Json) -> Event | None:
        if call := self._responses.feed(item):
            folder, call.folder = call.folder and os.path.join(self.cwd, call.folder), ""
            return Event(moment=Moment.AFTER_TOOL, call=call, cwd=folder)
        return None

    def _repeats(self, event: Event) -> bool:
        """A rollout may record one step in two of its forms."""
        if event.call:
            repeats = event.call.id in self._calls
            self._calls.update(filter(None, [event.call.id]))
            self._last_message = None
            return repeats
        if event.moment not in (Moment.PROMPT, Moment.CLOSING):
            return False
        last, self._last_message = self._last_message, (event.moment, event.text)
        return last == self._last_message


def _finished(item: Json) -> Event | None:
    match item.get("type"):
        case "UserMessage":
            return Event(moment=Moment.PROMPT, text=_words(item))
        case "FileChange":
            call = Call(tool=_PATCH, id=text(item, "id"), paths=list(mapping(item, "changes")))
            call.failed = item.get("status") != "completed"
        case "CommandExecution":
            call = _tool_call("Bash", {"command": item.get("command")}, text(item, "id"))
            call.output = text(item, "aggregated_output")
            call.failed = item["exit_code"] != 0 if isinstance(item.get("exit_code"), int) else None
        case _:
            return None
    return Event(moment=Moment.AFTER_TOOL, call=call)


def _words(message: Json) -> str:
    return flattened([part for part in mappings(message, "content") if "text" in part])


def _find_transcripts(home: Path, environ: Mapping[str, str]) -> list[Path]:
    root = Path(environ.get("CODEX_HOME") or home / ".codex")
    return sorted(path for kept in ("sessions", "archived_sessions") for path in (root / kept).rglob("rollout-*.jsonl"))


class _Responses:
    """Pairs each call of the model with its result. A long command's comes when the model polls by `write_stdin`."""

    def __init__(self) -> None:
        self._unanswered: dict[str, Call] = {}  # by the id of the call whose result is awaited
        self._running: dict[str, Call] = {}  # by Codex's number for the process

    def feed(self, item: Json) -> Call | None:
        """The call that this item finishes, if any."""
        id = text(item, "call_id")
        if item.get("type") in _REQUESTS:
            self._unanswered[id] = self._call(item, id)
        elif item.get("type") in _RESULTS and (call := self._unanswered.pop(id, None)):
            return self._answer(call, flattened(item.get("output")))
        return None

    def _call(self, item: Json, id: str) -> Call:
        tool = text(item, "name") or "local_shell"
        arguments = _object(text(item, "arguments")) or mapping(item, "action") or {"input": text(item, "input")}
        if tool == "write_stdin" and (polled := self._running.pop(str(arguments.get("session_id")), None)):
            return polled
        return _tool_call(tool, arguments, id)

    def _answer(self, call: Call, result: str) -> Call | None:
        header, output = _parts(result)
        call.output = output or call.output
        if running := _STILL_RUNNING.search(header):
            self._running[running[1]] = call
            return None
        if exit_code := _EXIT_CODE.search(header):
            call.failed = int(exit_code[1]) != 0
        elif call.tool == _PATCH:
            call.failed = not output.startswith("Success")
        return call


def _parts(result: str) -> tuple[str, str]:
    """What Codex says of a command, and what the command printed. The oldest results are JSON."""
    if metadata := mapping(document := _object(result), "metadata"):
        return f"Exit code: {metadata.get('exit_code')}", text(document, "output")
    header, found, output = result.partition("\nOutput:\n")
    return (header, output) if found else ("", result)


def _object(source: str) -> Json:
    try:
        value = json.loads(source)
    except (ValueError, RecursionError):
        return {}
    return value if isinstance(value, dict) else {}


# Settings

_TIMEOUT_AT_END = 3  # the most that Codex allows


def _layout(home: Path, moved: Path | None) -> Layout:
    folder = moved or home / ".codex"
    return Layout(
        title="Codex",
        programs=("codex",),
        traces=(folder,),
        folder=folder,
        hooks_file=folder / "hooks.json",
        servers_file=folder / "config.toml",
        timeouts=dict.fromkeys(_MOMENTS, TIMEOUT) | dict.fromkeys(("SessionEnd", "Interrupt"), _TIMEOUT_AT_END),
        approval="Start `codex`, type /hooks and trust Atlas's hooks. Until then Codex skips them without a word.",
        # Codex gives a server only the variables that are named here.
        server_options={"env_vars": [variable for variable in config.VARIABLES if variable.startswith("AGENT_")]},
    )


CODEX = Dialect(
    name="codex",
    parse=_parse,
    render=payloads.render,
    layout=_layout,
    moved_by="CODEX_HOME",
    transcripts=Transcripts(_Reader, _find_transcripts, revision=2),
    daemon=SharedDaemon(codex_daemon.is_daemon, codex_daemon.terminal_of),
    outcomes_in_transcript=True,
    summaries_in_transcript=True,
)

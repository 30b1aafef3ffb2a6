"""Claude Code's transcripts. Rows other than `user` and `assistant` repeat prompts and injected text."""

import re
from collections.abc import Iterator, Mapping
from pathlib import Path

from agent_memory.agents import payloads
from agent_memory.agents.events import Call, Event, Json, Moment, Transcripts
from agent_memory.agents.payloads import flattened, mapping, mappings, number, text, time_of

_SHELLS = ("Bash", "PowerShell", "Monitor")
_EDITORS = ("Write", "Edit", "MultiEdit", "NotebookEdit")
# A hook is given a result as JSON, and a transcript has the sentence that the model read.
_CREATED_TASK = re.compile(r'(?:Task #|\{"task": \{.*?"id": "?)([\w-]+)')
_OTHER_SENDERS = ("task-notification", "coordinator", "peer", "channel")
_CONTEXT = ("input_tokens", "cache_read_input_tokens", "cache_creation_input_tokens")


def tool_call(tool: str, arguments: Json, id: str, output: str, failed: bool | None) -> Call:
    call = payloads.call(tool, arguments, id, shells=_SHELLS, editors=_EDITORS)
    has_only_begun = tool == "Monitor" or arguments.get("run_in_background")
    call.output, call.failed = output, None if has_only_begun and not failed else failed
    if tool in ("TaskCreate", "TaskUpdate") and output != "Task not found":
        created = _CREATED_TASK.match(output)
        task = created[1] if created else str(arguments.get("taskId") or "")
        payloads.note_todo(call, task, text(arguments, "subject"), text(arguments, "status"))
    elif tool in ("CronCreate", "ScheduleWakeup"):
        call.schedules = payloads.fingerprint(text(arguments, "prompt"))
    return call


def _is_from_user(row: Json) -> bool:
    """Recent versions say who sent a message. Older ones leave that to its text."""
    is_marked = row.get("isCompactSummary") or row.get("isMeta") or row.get("scheduledTaskId")
    return not is_marked and text(mapping(row, "origin"), "kind") not in _OTHER_SENDERS


class _Reader:
    def __init__(self) -> None:
        self.session = self.cwd = ""
        self.is_subagent = False
        self._running: dict[str, Json] = {}

    def feed(self, row: Json) -> Iterator[Event]:
        if row.get("type") not in ("user", "assistant"):
            return
        if not self.session:
            self.session, self.cwd = text(row, "sessionId"), text(row, "cwd")
            self.is_subagent = bool(row.get("isSidechain"))
        if bool(row.get("isSidechain")) != self.is_subagent:
            return
        message, at = mapping(row, "message"), time_of(row)
        blocks = mappings(message, "content")
        said = text(message, "content") or "\n".join(text(b, "text") for b in blocks if b.get("type") == "text")
        if row["type"] == "assistant":
            if tokens := sum(number(mapping(message, "usage"), part) for part in _CONTEXT):
                yield Event(moment=Moment.USAGE, tokens=tokens, at=at)
            for use in (block for block in blocks if block.get("type") == "tool_use"):
                self._running[text(use, "id")] = use
            if said and message.get("stop_reason") != "tool_use" and not row.get("isApiErrorMessage"):
                yield Event(moment=Moment.CLOSING, text=said, at=at)
            return
        for result in blocks:
            if called := self._running.pop(text(result, "tool_use_id"), None):
                output, failed = flattened(result.get("content")), result.get("is_error") is True
                call = tool_call(text(called, "name"), mapping(called, "input"), text(called, "id"), output, failed)
                yield Event(moment=Moment.AFTER_TOOL, call=call, cwd=text(row, "cwd"), at=at)
        if said.startswith("[Request interrupted by user"):
            yield Event(moment=Moment.INTERRUPTED, at=at)
        elif said and _is_from_user(row):
            self._running.clear()
            yield Event(moment=Moment.PROMPT, text=said, at=at)


def _find(home: Path, environ: Mapping[str, str]) -> list[Path]:
    return sorted(Path(environ.get("CLAUDE_CONFIG_DIR") or home / ".claude").glob("projects/*/*.jsonl"))


TRANSCRIPTS = Transcripts(_Reader, _find)

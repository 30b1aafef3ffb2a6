"""Claude Code: its hooks, its transcripts, and where it keeps its settings."""

import json
import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path

from agent_memory.agents import payloads
from agent_memory.agents.events import Call, Dialect, Event, Json, Moment, Transcripts, WaitKind
from agent_memory.agents.layout import TIMEOUT, Layout
from agent_memory.agents.payloads import flattened, mapping, mappings, number, text, time_of
from agent_memory.agents.summaries import compaction_summary

# Hooks

_MOMENTS = {
    "SessionStart": Moment.START,
    "SubagentStart": Moment.START,
    "UserPromptSubmit": Moment.PROMPT,
    "PreToolUse": Moment.BEFORE_TOOL,
    "PermissionRequest": Moment.WAITING,
    "Notification": Moment.WAITING,
    "PostToolUse": Moment.AFTER_TOOL,
    "PostToolUseFailure": Moment.AFTER_TOOL,
    "PostToolBatch": Moment.AFTER_TOOL,
    "PreCompact": Moment.BEFORE_COMPACTION,
    "PostCompact": Moment.COMPACTION_SUMMARY,
    "Stop": Moment.TURN_END,
    "SubagentStop": Moment.END,
    "SessionEnd": Moment.END,
}
_NOTIFICATIONS: dict[str, WaitKind] = {"permission_prompt": "permission", "elicitation_dialog": "question"}
_REJECTION = re.compile(r"The user doesn't want to proceed with this tool use\.[^\n]{0,300} the user said:\n")


def _parse(payload: Json) -> list[Event]:
    event = payloads.event(payload, _MOMENTS)
    if event is None or "cursor_version" in payload:  # Cursor runs Claude's hooks beside its own
        return []
    event.window = number(mapping(payload, "context_window"), "context_window_size")
    if event.subagent and event.transcript:  # the path given is the parent's
        event.transcript = f"{event.transcript.removesuffix('.jsonl')}/subagents/agent-{event.subagent}.jsonl"
    if payload["hook_event_name"] == "PostToolBatch":
        # It repeats every call, but is the only word of one that was refused before it ran.
        uses = mappings(payload, "tool_calls")
        refused = [use for use in uses if text(use, "tool_response").startswith("<tool_use_error>")]
        corrections = (_correction(_with_call(event, use, True)) for use in uses)
        return [*(_with_call(event, use, True) for use in refused), *filter(None, corrections)]
    if payload["hook_event_name"] == "Notification":
        kind = _NOTIFICATIONS.get(text(payload, "notification_type"))
        return [replace(event, waits_for=kind)] if kind else []
    if event.moment in (Moment.BEFORE_TOOL, Moment.WAITING, Moment.AFTER_TOOL):
        failed = None if payload.get("is_interrupt") else payload["hook_event_name"] == "PostToolUseFailure"
        result = _with_call(event, payload, failed)
        return [result, *filter(None, [_accepted_plan(result, payload.get("tool_response"))])]
    if event.moment is Moment.COMPACTION_SUMMARY:
        event.text = compaction_summary(text(payload, "compact_summary"))
    return [event]


def _with_call(event: Event, use: Json, failed: bool | None) -> Event:
    output = text(use, "error") or flattened(use.get("tool_response"))
    call = _tool_call(text(use, "tool_name"), mapping(use, "tool_input"), text(use, "tool_use_id"), output, failed)
    return replace(event, call=call)


def _correction(result: Event) -> Event | None:
    """What the user typed while rejecting the call, if that is its result."""
    call = result.call
    if call is None or not (rejection := _REJECTION.match(call.output)):
        return None
    rejected = " ".join([call.tool, *filter(None, [call.command]), *call.paths])
    return replace(result, moment=Moment.CORRECTION, text=call.output[rejection.end() :], rejected=rejected, call=None)


def _accepted_plan(result: Event, response: object) -> Event | None:
    """The response has the plan as its user left it. Older versions have it only in the call's arguments."""
    call = result.call
    if (
        call is None
        or call.tool != "ExitPlanMode"
        or call.failed is not False
        or result.moment is not Moment.AFTER_TOOL
    ):
        return None
    plan = (isinstance(response, dict) and text(response, "plan")) or text(json.loads(call.arguments), "plan")
    return replace(result, moment=Moment.PLAN_ACCEPTED, text=plan, call=None)


# Transcripts

_SHELLS = ("Bash", "PowerShell", "Monitor")
_EDITORS = ("Write", "Edit", "MultiEdit", "NotebookEdit")
# A hook is given a result as JSON, and a transcript has the sentence that the model read.
_CREATED_TASK = re.compile(r'(?:Task #|\{"task": \{.*?"id": "?)([\w-]+)')
_OTHER_SENDERS = ("task-notification", "coordinator", "peer", "channel")
_CONTEXT = ("input_tokens", "cache_read_input_tokens", "cache_creation_input_tokens")


def _tool_call(tool: str, arguments: Json, id: str, output: str, failed: bool | None) -> Call:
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
    """It reads only `user` and `assistant` rows. The others repeat prompts and injected text."""

    def __init__(self) -> None:
        self.session = self.cwd = ""
        self.is_subagent = False
        self._running: dict[str, Json] = {}  # calls that have no result yet, by id

    def feed(self, row: Json) -> Iterator[Event]:
        if row.get("type") not in ("user", "assistant"):
            return
        if not self.session:
            self.session, self.cwd = text(row, "sessionId"), text(row, "cwd")
            self.is_subagent = bool(row.get("isSidechain"))
        if bool(row.get("isSidechain")) != self.is_subagent:
            return
        read = self._assistant_row if row["type"] == "assistant" else self._user_row
        yield from read(row, mapping(row, "message"), time_of(row))

    def _assistant_row(self, row: Json, message: Json, at: float | None) -> Iterator[Event]:
        if tokens := sum(number(mapping(message, "usage"), part) for part in _CONTEXT):
            yield Event(moment=Moment.USAGE, tokens=tokens, at=at)
        for block in mappings(message, "content"):
            if block.get("type") == "tool_use":
                self._running[text(block, "id")] = block
        said = _words(message)
        if said and message.get("stop_reason") != "tool_use" and not row.get("isApiErrorMessage"):
            is_last = message.get("stop_reason") == "end_turn"  # older versions often give no reason
            yield Event(moment=Moment.TURN_END if is_last else Moment.CLOSING, text=said, at=at)

    def _user_row(self, row: Json, message: Json, at: float | None) -> Iterator[Event]:
        for result in mappings(message, "content"):
            if use := self._running.pop(text(result, "tool_use_id"), None):
                output, failed = flattened(result.get("content")), result.get("is_error") is True
                call = _tool_call(text(use, "name"), mapping(use, "input"), text(use, "id"), output, failed)
                event = Event(moment=Moment.AFTER_TOOL, call=call, cwd=text(row, "cwd"), at=at)
                yield _correction(event) or event
                yield from filter(None, [_accepted_plan(event, row.get("toolUseResult"))])
        said = _words(message)
        if row.get("isCompactSummary"):
            yield Event(moment=Moment.COMPACTION_SUMMARY, text=compaction_summary(said), at=at)
        elif said.startswith("[Request interrupted by user"):
            yield Event(moment=Moment.INTERRUPTED, at=at)
        elif said and _is_from_user(row):
            self._running.clear()
            yield Event(moment=Moment.PROMPT, text=said, at=at)


def _words(message: Json) -> str:
    blocks = (text(block, "text") for block in mappings(message, "content") if block.get("type") == "text")
    return text(message, "content") or "\n".join(blocks)


def _find_transcripts(home: Path, environ: Mapping[str, str]) -> list[Path]:
    return sorted(Path(environ.get("CLAUDE_CONFIG_DIR") or home / ".claude").glob("projects/*/*.jsonl"))


# Settings


def _layout(home: Path, moved: Path | None) -> Layout:
    folder, state = moved or home / ".claude", (moved or home) / ".claude.json"
    return Layout(
        title="Claude Code",
        programs=("claude",),
        traces=(folder, state),
        folder=folder,
        hooks_file=folder / "settings.json",
        servers_file=state,
        timeouts=dict.fromkeys(_MOMENTS, TIMEOUT),
        approval="Start `claude` anew, and trust the folder if it asks. It also asks before it first uses a tool of "
        "Atlas's; to allow them all, add mcp__atlas in /permissions.",
    )


CLAUDE_CODE = Dialect(
    name="claude-code",
    parse=_parse,
    render=payloads.render,
    layout=_layout,
    moved_by="CLAUDE_CONFIG_DIR",
    transcripts=Transcripts(_Reader, _find_transcripts),
)

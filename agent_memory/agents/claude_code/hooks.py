"""Claude Code's hooks."""

from dataclasses import replace

from agent_memory.agents import payloads
from agent_memory.agents.claude_code.transcript import TRANSCRIPTS, tool_call
from agent_memory.agents.events import Dialect, Event, Json, Moment, WaitKind
from agent_memory.agents.payloads import flattened, mapping, mappings, number, text

MOMENTS = {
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
    "Stop": Moment.TURN_END,
    "SubagentStop": Moment.END,
    "SessionEnd": Moment.END,
}
_NOTIFICATIONS: dict[str, WaitKind] = {"permission_prompt": "permission", "elicitation_dialog": "question"}


def _parse(payload: Json) -> list[Event]:
    event = payloads.event(payload, MOMENTS)
    if event is None or "cursor_version" in payload:  # Cursor runs Claude's hooks beside its own
        return []
    event.window = number(mapping(payload, "context_window"), "context_window_size")
    if event.subagent and event.transcript:  # the path given is the parent's
        event.transcript = f"{event.transcript.removesuffix('.jsonl')}/subagents/agent-{event.subagent}.jsonl"
    if payload["hook_event_name"] == "PostToolBatch":
        # It repeats every call, but is the only word of one that was refused before it ran.
        uses = mappings(payload, "tool_calls")
        return [
            _with_call(event, use, True) for use in uses if text(use, "tool_response").startswith("<tool_use_error>")
        ]
    if payload["hook_event_name"] == "Notification":
        kind = _NOTIFICATIONS.get(text(payload, "notification_type"))
        return [replace(event, waits_for=kind)] if kind else []
    if event.moment in (Moment.BEFORE_TOOL, Moment.WAITING, Moment.AFTER_TOOL):
        failed = None if payload.get("is_interrupt") else payload["hook_event_name"] == "PostToolUseFailure"
        return [_with_call(event, payload, failed)]
    return [event]


def _with_call(event: Event, use: Json, failed: bool | None) -> Event:
    output = text(use, "error") or flattened(use.get("tool_response"))
    call = tool_call(text(use, "tool_name"), mapping(use, "tool_input"), text(use, "tool_use_id"), output, failed)
    return replace(event, call=call)


CLAUDE_CODE = Dialect(
    name="claude-code",
    parse=_parse,
    render=payloads.render,
    transcripts=TRANSCRIPTS,
)

"""Codex's hooks. They give no exit code: a command's outcome is left unknown, to be read from the transcript."""

from agent_memory.agents import payloads
from agent_memory.agents.codex.calls import PATCH, tool_call
from agent_memory.agents.codex.daemon import DAEMON
from agent_memory.agents.codex.transcript import TRANSCRIPTS
from agent_memory.agents.codex.workdir import workdir_of
from agent_memory.agents.events import Call, Dialect, Event, Json, Moment
from agent_memory.agents.payloads import flattened, mapping, text

MOMENTS = {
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


def _parse(payload: Json) -> list[Event]:
    event = payloads.event(payload, MOMENTS)
    if event and event.moment in (Moment.BEFORE_TOOL, Moment.WAITING, Moment.AFTER_TOOL):
        event.call = _call(payload)
    return [event] if event else []


def _call(payload: Json) -> Call:
    call = tool_call(text(payload, "tool_name"), mapping(payload, "tool_input"), text(payload, "tool_use_id"))
    call.output = flattened(payload.get("tool_response"))
    if call.command and not call.folder:
        call.folder = workdir_of(call.command, text(payload, "transcript_path"))
    if call.tool == PATCH:
        call.failed = False  # one that fails fires no hook
    return call


CODEX = Dialect(
    name="codex",
    parse=_parse,
    render=payloads.render,
    transcripts=TRANSCRIPTS,
    daemon=DAEMON,
    outcomes_in_transcript=True,
)

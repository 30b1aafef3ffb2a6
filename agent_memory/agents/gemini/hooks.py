"""Gemini CLI's hooks."""

from agent_memory.agents import payloads
from agent_memory.agents.events import Dialect, Event, Json, Moment, Reply
from agent_memory.agents.gemini.transcript import TRANSCRIPTS, tool_call
from agent_memory.agents.payloads import flattened, mapping, text

MOMENTS = {
    "SessionStart": Moment.START,
    "BeforeAgent": Moment.PROMPT,
    "BeforeTool": Moment.BEFORE_TOOL,
    "Notification": Moment.WAITING,
    "AfterTool": Moment.AFTER_TOOL,
    "PreCompress": Moment.BEFORE_COMPACTION,  # before every model turn, whether it compresses or not
    "AfterAgent": Moment.TURN_END,
    "SessionEnd": Moment.END,
}


def _parse(payload: Json) -> list[Event]:
    event = payloads.event(payload, MOMENTS)
    if event and event.moment is Moment.WAITING:
        details = mapping(payload, "details")
        event.waits_on = text(details, "command", "filePath")
        event.text = text(details, "command", "filePath", "toolName") or event.text
        return [event] if payload.get("notification_type") == "ToolPermission" else []
    if event and event.moment in (Moment.BEFORE_TOOL, Moment.AFTER_TOOL):
        response = mapping(payload, "tool_response")
        output = flattened(response.get("llmContent"))
        event.call = tool_call(
            text(payload, "tool_name"), mapping(payload, "tool_input"), output, bool(response.get("error"))
        )
    return [event] if event else []


def _render(payload: Json, reply: Reply) -> Json:
    """After a tool's error, context is dropped. A denial's reason takes the error's place, so it carries both."""
    response = mapping(payload, "tool_response")
    if reply.context and response.get("error"):
        error = flattened(response.get("llmContent")) or flattened(response["error"])
        return {"decision": "deny", "reason": f"{error}\n\n{reply.context}"}
    return payloads.render(payload, reply)


GEMINI = Dialect(
    name="gemini",
    parse=_parse,
    render=_render,
    # Not at the start: that context joins the first prompt, which a resume then drops whole.
    hears=frozenset({Moment.PROMPT, Moment.AFTER_TOOL}),
    transcripts=TRANSCRIPTS,
)

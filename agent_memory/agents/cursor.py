"""Cursor, as its documentation describes it: its hooks, and where it keeps its settings."""

import re
from pathlib import Path

from agent_memory.agents import payloads
from agent_memory.agents.events import Call, Dialect, Event, Json, Moment, Reply
from agent_memory.agents.layout import TIMEOUT, Layout
from agent_memory.agents.payloads import flattened, mapping, number, text

# Hooks

_MOMENTS = {
    "sessionStart": Moment.START,
    "beforeSubmitPrompt": Moment.PROMPT,
    "preToolUse": Moment.BEFORE_TOOL,
    "postToolUse": Moment.AFTER_TOOL,
    "postToolUseFailure": Moment.AFTER_TOOL,
    "afterFileEdit": Moment.EDITED,
    "afterAgentResponse": Moment.CLOSING,
    "preCompact": Moment.BEFORE_COMPACTION,
    "stop": Moment.TURN_END,
    "sessionEnd": Moment.END,
}
_EXIT_CODE = re.compile(r'"exit_?[cC]ode": ?-?[1-9]')


def _parse(payload: Json) -> list[Event]:
    moment = _MOMENTS.get(text(payload, "hook_event_name"))
    if moment is None:
        return []
    roots = payload.get("workspace_roots")
    root = roots[0] if isinstance(roots, list) and roots and isinstance(roots[0], str) else ""
    session = text(payload, "conversation_id", "session_id")
    event = Event(
        moment=moment, session=session, cwd=text(payload, "cwd") or root, text=text(payload, "prompt", "text")
    )
    if moment in (Moment.BEFORE_TOOL, Moment.AFTER_TOOL):
        event.call = call = _call(text(payload, "tool_name"), mapping(payload, "tool_input"))
        call.output = text(payload, "error_message") or flattened(payload.get("tool_output"))
        call.failed = payload["hook_event_name"] == "postToolUseFailure" or bool(
            call.command and _EXIT_CODE.search(call.output)
        )
    elif moment is Moment.EDITED:
        event.call = _call("Write", payload)
        event.call.failed = False
    elif moment is Moment.BEFORE_COMPACTION:  # nothing fires after it
        event.tokens, event.window = number(payload, "context_tokens"), number(payload, "context_window_size")
        return [event, Event(moment=Moment.COMPACTED, session=session, cwd=event.cwd)]
    return [event]


def _call(tool: str, arguments: Json) -> Call:
    return payloads.call(tool, arguments, "", shells=("Shell",), editors=("Write", "Edit", "StrReplace", "Delete"))


def _render(payload: Json, reply: Reply) -> Json:
    if reply.stop:
        return {"permission": "deny", "agent_message": reply.stop, "user_message": reply.stop}
    return {"additional_context": reply.context} if reply.context else {}


# Settings


def _layout(home: Path, moved: Path | None) -> Layout:
    folder = home / ".cursor"
    return Layout(
        title="Cursor",
        programs=("cursor", "cursor-agent"),
        traces=(folder,),
        folder=folder,
        hooks_file=folder / "hooks.json",
        servers_file=folder / "mcp.json",
        timeouts=dict.fromkeys(_MOMENTS, TIMEOUT),
        approval="Restart Cursor, and enable the atlas server in its MCP settings if it is off.",
        grouped=False,
        preamble={"version": 1},
    )


CURSOR = Dialect(
    name="cursor",
    parse=_parse,
    render=_render,
    layout=_layout,
    hears=frozenset({Moment.START, Moment.PROMPT, Moment.AFTER_TOOL}),
    shows=frozenset(),  # it shows a hook's message only when that stops something
)

"""Tool calls as the model made them and heard their results. Older rollouts have no other record of them."""

import json
import re

from agent_memory.agents.codex.calls import PATCH, tool_call
from agent_memory.agents.events import Call, Json
from agent_memory.agents.payloads import flattened, mapping, text

_REQUESTS = ("function_call", "custom_tool_call", "local_shell_call")
_RESULTS = ("function_call_output", "custom_tool_call_output")
_EXIT_CODE = re.compile(r"^(?:Exit code:|Process exited with code) (-?\d{1,10})$", re.MULTILINE)
_STILL_RUNNING = re.compile(r"^Process running with session ID (\d+)$", re.MULTILINE)


class Responses:
    """Pairs each call with its result, which for a long command comes when the model polls it with `write_stdin`."""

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
        return tool_call(tool, arguments, id)

    def _answer(self, call: Call, result: str) -> Call | None:
        header, output = _parts(result)
        call.output = output or call.output
        if running := _STILL_RUNNING.search(header):
            self._running[running[1]] = call
            return None
        if exit_code := _EXIT_CODE.search(header):
            call.failed = int(exit_code[1]) != 0
        elif call.tool == PATCH:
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

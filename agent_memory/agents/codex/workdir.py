"""The folder of a shell command. Codex's hooks leave it out, but the model's call is already in the transcript."""

import json
from collections.abc import Iterator
from contextlib import suppress

from agent_memory.agents.payloads import mapping, text
from agent_memory.platform import files
from agent_memory.text.patterns import regex

_TAIL = 1 << 18
# In a call's arguments as JSON, or in the JavaScript by which newer models call tools.
_ARGUMENT = regex(r"""\b(cmd|command|workdir)["']?\s{0,9}:\s{0,9}("(?:[^"\\]++|\\.)*+"|'[^']*+'|`[^`]*+`)""")


def workdir_of(command: str, transcript: str) -> str:
    """Empty if the call names none, or works it out as it runs. It reads the disk."""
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

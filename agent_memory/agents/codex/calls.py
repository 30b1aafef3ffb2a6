"""Codex's tool calls. Its shell tool has had several names and shapes."""

import re
import shlex

from agent_memory.agents import payloads
from agent_memory.agents.events import Call, Json
from agent_memory.agents.payloads import text

PATCH = "apply_patch"

_SHELLS = ("Bash", "exec_command", "shell_command", "shell", "local_shell", "container.exec")
_PATCHED = re.compile(r"^\*\*\* (?:(?:Add|Update|Delete) File|Move to): (.+)$", re.MULTILINE)
_PATCH_COMMAND = re.compile(r"""\s*apply_patch\s+(?:<<\s*['"]?\w+['"]?\s+|')\*\*\* Begin Patch""")


def tool_call(tool: str, arguments: Json, id: str) -> Call:
    call = payloads.call(tool, arguments, id, shells=(), editors=())
    command = _command_line(arguments) if tool in _SHELLS else ""
    if tool == PATCH or _PATCH_COMMAND.match(command):
        patch = command or text(arguments, "command", "input")
        call.tool, call.paths = PATCH, [path.strip() for path in _PATCHED.findall(patch)]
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

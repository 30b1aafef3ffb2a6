"""Atlas's handlers among the user's own. None is ever moved, since Codex's trust goes by position."""

import re
import shlex
from collections.abc import Iterator
from pathlib import Path

from agent_memory.agents.wiring.json_text import JsonText, Route
from agent_memory.agents.wiring.layout import Layout

LAUNCHER = "agent_memory_hook.py"

_OURS = re.compile(rf"(.+ -I -S .+/{re.escape(LAUNCHER)}'?) [\w-]+ 2>/dev/null \|\| echo '{{}}'")


def command(python: str, memory_dir: Path, client: str) -> str:
    """It succeeds even when Atlas is gone: some clients take a failure, or an empty answer, as an order to block."""
    return shlex.join([python, "-I", "-S", str(memory_dir / LAUNCHER), client]) + " 2>/dev/null || echo '{}'"


def add(document: JsonText, layout: Layout, command: str) -> None:
    if not isinstance(document.data.get("hooks", {}), dict):
        raise ValueError('"hooks" is not an object')
    for key, value in layout.preamble.items():
        if key not in document.data:
            document.put((key,), value)
    for event, timeout in layout.timeouts.items():
        entries = document.data.get("hooks", {}).get(event, [])
        if not isinstance(entries, list):
            raise ValueError(f'"hooks.{event}" is not a list')
        if ours := [route for route in _ours(document) if route[1] == event]:
            for route in ours:  # the rest of the handler may have been tuned by the user
                if document.get((*route, "command")) != command:
                    document.put((*route, "command"), command)
            continue
        handler = {"command": command, "timeout": timeout}
        entry = {"hooks": [{"type": "command", **handler}]} if layout.grouped else handler
        if event in document.data.get("hooks", {}):
            document.put(("hooks", event, len(entries)), entry)
        else:
            document.put(("hooks", event), [entry])


def remove(document: JsonText) -> list[Route]:
    """Returns the containers that this may have emptied, innermost first."""
    routes = list(_ours(document))
    for route in reversed(routes):
        alone_in_group = len(route) > 3 and len(document.get(route[:-1])) == 1
        document.remove(route[:3] if alone_in_group else route)
    return [*dict.fromkeys(route[:2] for route in routes), ("hooks",)] if routes else []


def needs(document: JsonText) -> list[str]:
    """The interpreters and launchers that Atlas's handlers run."""
    commands = [shlex.split(document.get(route)["command"]) for route in _ours(document)]
    return [path for words in commands for path in (words[0], words[words.index("-S") + 1])]


def events(document: JsonText) -> set[str]:
    return {str(route[1]) for route in _ours(document)}


def _ours(document: JsonText) -> Iterator[Route]:
    hooks = document.get(("hooks",))
    for event, entries in hooks.items() if isinstance(hooks, dict) else ():
        for position, entry in enumerate(entries) if isinstance(entries, list) else ():
            if _is_ours(entry):
                yield "hooks", event, position
            elif isinstance(entry, dict) and isinstance(group := entry.get("hooks"), list):
                yield from (("hooks", event, position, "hooks", n) for n, one in enumerate(group) if _is_ours(one))


def _is_ours(handler: object) -> bool:
    return isinstance(handler, dict) and bool(_OURS.fullmatch(str(handler.get("command"))))

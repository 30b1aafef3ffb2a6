"""Atlas's hook handlers among the user's own. No handler is ever moved, since Codex trusts them by position."""

import re
import shlex
from collections.abc import Iterator
from pathlib import Path

from agent_memory.agents.layout import Layout
from agent_memory.agents.wiring.json_text import JsonText, Route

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
    for event in layout.timeouts:
        _add_to_event(document, layout, event, command)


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


def _add_to_event(document: JsonText, layout: Layout, event: str, command: str) -> None:
    entries = document.data.get("hooks", {}).get(event, [])
    if not isinstance(entries, list):
        raise ValueError(f'"hooks.{event}" is not a list')
    if ours := [route for route in _ours(document) if route[1] == event]:
        for route in ours:  # the rest of the handler may have been tuned by the user
            if document.get((*route, "command")) != command:
                document.put((*route, "command"), command)
        return
    handler = {"command": command, "timeout": layout.timeouts[event]}
    entry = {"hooks": [{"type": "command", **handler}]} if layout.grouped else handler
    if event in document.data.get("hooks", {}):
        document.put(("hooks", event, len(entries)), entry)
    else:
        document.put(("hooks", event), [entry])


def _ours(document: JsonText) -> Iterator[Route]:
    hooks = document.get(("hooks",))
    if not isinstance(hooks, dict):
        return
    for event, entries in hooks.items():
        if not isinstance(entries, list):
            continue
        for position, entry in enumerate(entries):
            if _is_ours(entry):
                yield "hooks", event, position
            elif isinstance(entry, dict) and isinstance(group := entry.get("hooks"), list):
                yield from (("hooks", event, position, "hooks", n) for n, one in enumerate(group) if _is_ours(one))


def _is_ours(handler: object) -> bool:
    return isinstance(handler, dict) and bool(_OURS.fullmatch(str(handler.get("command"))))

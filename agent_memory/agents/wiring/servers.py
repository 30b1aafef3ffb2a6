"""Atlas's entry among a client's MCP servers, in JSON or in TOML."""

import re
import tomllib
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from agent_memory.agents.layout import Layout
from agent_memory.agents.wiring.json_text import JsonText, Route

SERVER = "atlas"
LAUNCHER = "agent_memory_api.py"
JSON_KEY, TOML_KEY = "mcpServers", "mcp_servers"

Entry = Mapping[str, Any]

_BY_HAND = re.compile(r"agent[-_]memory")
# The table or one of its own, with the blank line before it, up to its last line that is not a comment.
_TABLE = re.compile(
    rf"""(?:^\r?\n)?^[ \t]*\[\s*{TOML_KEY}\.["']?{SERVER}["']?\s*[].].*\n?"""
    r"(?:(?:[ \t]*(?:#.*)?\r?\n)*[ \t]*[^\s#[].*\n?)*",
    re.MULTILINE,
)


def entry(python: str, memory_dir: Path, layout: Layout) -> Entry:
    return {"command": python, "args": [str(memory_dir / LAUNCHER), "mcp"], **layout.server_options}


def ours(servers: object) -> Entry | None:
    found = servers.get(SERVER) if isinstance(servers, dict) else None
    match found:
        case {"command": str(), "args": [*_, str(launcher), "mcp"]} if launcher.endswith(f"/{LAUNCHER}"):
            return dict(found or {})
    return None


def add_to_json(document: JsonText, wanted: Entry) -> None:
    for key, value in _lacking(document.data, JSON_KEY, wanted).items():
        document.put((JSON_KEY, SERVER, key), value)


def remove_from_json(document: JsonText) -> list[Route]:
    """Returns the containers that this may have emptied."""
    if not ours(document.get((JSON_KEY,))):
        return []
    document.remove((JSON_KEY, SERVER))
    return [(JSON_KEY,)]


def read_toml(text: str) -> dict[str, Any]:
    return tomllib.loads(text.removeprefix("\ufeff"))


def add_to_toml(text: str, wanted: Entry) -> str:
    import tomlkit

    if not (lacking := _lacking(read_toml(text), TOML_KEY, wanted)):
        return text
    newline = "\r\n" if "\r\n" in text else "\n"
    table = tomlkit.dumps({TOML_KEY: {SERVER: lacking}}).replace("\n", newline)
    # At the end, it cannot come between a comment and the table that the comment is about.
    appended = text + newline + table if text else table
    with suppress(tomllib.TOMLDecodeError):  # there is an entry already, or the servers are an inline table
        read_toml(appended)
        return appended
    document: Any = tomlkit.parse(text.removeprefix("\ufeff"))
    document[TOML_KEY].setdefault(SERVER, tomlkit.inline_table()).update(lacking)
    edited = _bom(text) + tomlkit.dumps(document)
    read_toml(edited)
    return edited


def remove_from_toml(text: str) -> str:
    """By lines where it can, since tomlkit would take along the comments above the next table."""
    expected = read_toml(text)
    if not ours(expected.get(TOML_KEY)):
        return text
    del expected[TOML_KEY][SERVER]
    bom, body = _bom(text), text.removeprefix("\ufeff")
    cut = _TABLE.sub(lambda table: "".join(re.findall(r"^[ \t]*#.*\n", table[0], re.MULTILINE)), body)
    with suppress(tomllib.TOMLDecodeError):
        if {TOML_KEY: {}, **read_toml(cut)} == expected:
            return bom + cut
    try:
        import tomlkit
    except ImportError:
        raise ValueError(f"{TOML_KEY}.{SERVER} is not a table of its own, and must be removed by hand") from None
    document: Any = tomlkit.parse(body)
    del document[TOML_KEY][SERVER]
    return bom + tomlkit.dumps(document)


def _bom(text: str) -> str:
    return "\ufeff" if text.startswith("\ufeff") else ""


def _lacking(settings: Mapping[str, Any], key: str, wanted: Entry) -> Entry:
    """What must be set in the entry. Whatever the user added to it stays."""
    servers = settings.get(key, {})
    if not isinstance(servers, dict):
        raise ValueError(f'"{key}" does not hold servers by name')
    if SERVER not in servers:
        return wanted
    if (present := ours(servers)) is None:
        if _BY_HAND.search(str(servers[SERVER])):
            return {}
        raise ValueError(f'another MCP server has the name "{SERVER}", which Atlas needs')
    merged = dict(wanted)
    for option in wanted.keys() - {"command", "args"}:
        if isinstance(listed := present.get(option), list):
            merged[option] = listed + [item for item in wanted[option] if item not in listed]
    return {name: value for name, value in merged.items() if present.get(name) != value}

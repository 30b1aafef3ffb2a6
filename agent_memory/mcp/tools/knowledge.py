"""The tool for the knowledge vault. Its docstring is written for the model."""

import math
from collections.abc import Sequence
from contextlib import suppress
from typing import Literal

from mcp.server.mcpserver import Context
from mcp.server.mcpserver.exceptions import ToolError

from agent_memory.client.operations.notes import NoteEntry, NoteText
from agent_memory.client.redaction import with_redaction_notice
from agent_memory.errors import InvalidInput, NotFound
from agent_memory.mcp.api import HostedAPI
from agent_memory.mcp.caller import api_for, sender_of
from agent_memory.mcp.tools.text import DATA, listing, quoted

_PAGE = 20_000  # characters, well within what clients accept from a tool
_MOST_NAMES = 30


async def knowledge(
    call: Context, action: Literal["list", "read", "write"], name: str = "", text: str = "", page: int = 0
) -> str:
    """Markdown notes with [[wikilinks]], shared by all projects.

    name: list: filter words. read: slug, title or alias, optionally #Heading or #^block. write: slug.
    text: The whole note. Hand edits are kept.
    """
    name = name.strip()
    if action != "list" and not name:
        raise ToolError(f"`{action}` needs `name`. `list` shows the notes.")
    if action == "write" and not text.strip():
        raise ToolError("`write` needs `text`, the whole note.")
    if action == "write" and any(mark in name for mark in "#^|[]"):
        raise ToolError("No link could name a slug with # ^ | [ or ]. Give a plain slug, and the whole note as `text`.")
    async with api_for(sender_of(call)) as api:
        if action == "list":
            entries = await api.list_knowledge(name or None)
            return listing([_entry(entry) for entry in entries], "No notes found.")
        if action == "read":
            return _whole(await api.read_knowledge(name, redact=True), max(page, 1))
        return await _write(api, name, text)


async def _write(api: HostedAPI, slug: str, text: str) -> str:
    meant = None
    with suppress(NotFound, InvalidInput):
        meant = (await api.read_knowledge(slug))["slug"]
    written = await api.write_knowledge(slug, text)
    note = await api.read_knowledge(slug)
    if meant not in (None, note["slug"]):
        note["problems"].append(f"This is a new note, under a name that until now meant {meant}, which is unchanged.")
    faults = _facts({"broken links": note["broken"], "problems": note["problems"]})
    wrote = with_redaction_notice(f"Wrote {_names([note['slug']])}.", written)
    return "\n".join([wrote, DATA, *faults]) if faults else wrote


def _entry(entry: NoteEntry) -> str:
    title = [entry["title"]] if entry["title"] != entry["slug"] else []
    line = ": ".join(filter(None, [_names([entry["slug"]]), *title, entry["description"]]))
    return " ".join([line, *(f"#{tag}" for tag in entry["tags"][:10])])


def _whole(note: NoteText, page: int) -> str:
    pages = max(1, math.ceil(len(note["text"]) / _PAGE))
    if page > pages:
        raise ToolError(f"There is no page {page}. The last is {pages}.")
    facts = {"slug": [note["slug"]], "backlinks": note["backlinks"], "broken links": note["broken"]}
    facts |= {"problems": note["problems"], "parts": note["parts"] if pages > 1 else []}
    lines = [DATA, *_facts(facts), quoted(note["text"][(page - 1) * _PAGE : page * _PAGE])]
    if pages > 1:
        lines.append(f"This is page {page} of {pages}. Give `page` for another, or #Heading for a part.")
    return "\n".join(lines)


def _facts(facts: dict[str, list[str]]) -> list[str]:
    return [f"{title}: {_names(names)}" for title, names in facts.items() if names]


def _names(names: Sequence[str]) -> str:
    rest = f" and {len(names) - _MOST_NAMES:,} more" if len(names) > _MOST_NAMES else ""
    return " ".join(", ".join(names[:_MOST_NAMES]).split()) + rest

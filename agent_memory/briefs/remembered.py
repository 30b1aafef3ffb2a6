"""A memory as a cited line, and which memories an agent has from its client anyway."""

import re
from sqlite3 import Connection

from agent_memory.briefs.layout import Entry, sentence
from agent_memory.client.operations.memory import stale_label, team_labels
from agent_memory.client.tags import LOADED, MODEL_WRITTEN, STANDING_ORDER
from agent_memory.config import Settings
from agent_memory.hub.caller import Caller
from agent_memory.notes import files
from agent_memory.notes.directives import Client, loaded_by
from cortexdb import search
from cortexdb.model import Memory

_DETAIL_START = re.compile(r"\n(?=(?:Why|Next|Open): )")

RELATED = ("note", "decision", "commit", "section", "session")  # the categories that a query may bring in


def ago(seconds: float) -> str:
    for unit, length in (("d", 86_400), ("h", 3600), ("min", 60)):
        if seconds >= length:
            return f"{seconds // length:.0f} {unit} ago"
    return "just now"


def cite(memory: Memory, now: float, *, is_global: bool = False) -> Entry:
    """A memory as a line of a brief, with its source."""
    age = ago(now - (memory.at or 0))
    if memory.category == "commit":
        subject = memory.text.partition("\n")[0]
        return Entry(subject, f"{(memory.commit or '')[:7]}, {memory.author}, {age}", 160, memory.id)
    if memory.category in ("section", "directive"):
        return Entry(_section_text(memory), f"{memory.id[:8]}, {memory.source.partition('#')[0]}", id=memory.id)
    # The labels come early, since a long citation is cut.
    citation = [memory.id[:8], *_labels(memory), _origin(memory), age]
    if is_global:
        citation.append("global")
    return Entry(_text_with_details(memory), ", ".join(citation), id=memory.id)


def _section_text(section: Memory) -> str:
    """Of the headings that lead to it, only the last is kept."""
    heading, _, body = section.text.partition("\n")
    is_heading = "#" in section.source and not section.source.startswith((files.HOT, files.SESSION))
    return f"{heading.rpartition(' > ')[2]}: {body}" if is_heading and body else section.text


def _text_with_details(memory: Memory) -> str:
    if memory.category not in ("decision", "session"):
        return memory.text
    *before, last = _DETAIL_START.split(memory.text)
    return " ".join([*(sentence(part.rstrip()) for part in before), last])


def _labels(memory: Memory) -> list[str]:
    labels = list(team_labels(memory.member, memory.accepted))
    if memory.stale_commit:
        labels.append(stale_label(memory.stale_commit))
    if MODEL_WRITTEN in memory.tags:
        labels.append("written by a model")
    return labels


def _origin(memory: Memory) -> str:
    maker = memory.source.partition(":")[0]  # "agent", a daemon, or the client whose conversation it was drawn from
    who = (memory.member or "the user") if STANDING_ORDER in memory.tags else memory.author
    if maker == "agent":
        return str(who)
    return f"{who} in {maker}" if ":" in memory.source else maker


def is_clients_own(memory: Memory, client: Client | None) -> bool:
    """Claude Code loads the index of its own memory, which an import may have brought here too."""
    return LOADED in memory.tags and client is not None and client.name == "claude-code"


def already_loaded(db: Connection, caller: Caller, settings: Settings, client: Client | None, now: float) -> set[str]:
    """The texts of the directive sections that the client has given its model. It reads the disk."""
    among = search.Filter(now=now, projects=caller.visible, categories=["directive"], worktree=caller.root)
    if not client or not (sections := search.newest(db, among, 2000)):
        return set()
    prefixes = tuple(map(files.key_prefix, loaded_by(client, settings, caller.root)))
    return {section.text for section in sections if str(section.key).startswith(prefixes)}

"""The templates' filters, which format values for a person. They give plain text, which the templates escape."""

import re
from collections.abc import Callable, Mapping
from datetime import UTC, datetime
from typing import Any

from agent_memory.client.operations.coordination import Message, address
from agent_memory.client.operations.memory import Memory
from agent_memory.text import names
from agent_memory.text.words import counted

_CLIENTS = {"claude-code": "Claude Code", "codex": "Codex", "gemini": "Gemini CLI", "cursor": "Cursor"}
_UNITS = ((86_400, "d"), (3600, "h"), (60, "min"), (1, "s"))
_LOG_LINE = re.compile(r"(\d{4}-\d\d-\d\d \d\d:\d\d:\d\d),\d+ ([A-Z]+) (\S+): (.*)")
_EXCERPT = 320
_MOST_MARKED = 20  # words of a search


def span(seconds: float) -> str:
    size, unit = next((entry for entry in _UNITS if seconds >= entry[0]), _UNITS[-1])
    return f"{round(seconds / size)} {unit}"


def relative(moment: str) -> str:
    then = datetime.fromisoformat(moment)
    seconds = (datetime.now(UTC) - then).total_seconds()
    if abs(seconds) < 60:
        return "just now" if seconds > -2 else "in a moment"
    if abs(seconds) > 30 * 86_400:
        return local(moment, "%-d %b %Y")
    return f"{span(seconds)} ago" if seconds > 0 else f"in {span(-seconds)}"


def is_future(moment: str) -> bool:
    return datetime.fromisoformat(moment) > datetime.now(UTC)


def local(moment: str, form: str = "%a %-d %b %Y, %H:%M") -> str:
    return datetime.fromisoformat(moment).astimezone().strftime(form)


def compact(number: float) -> str:
    if number >= 999_500:
        return f"{number / 1e6:.3g}M"
    return f"{number / 1000:.3g}k" if number >= 1000 else f"{number:.0f}"


def client(name: str | None) -> str:
    return _CLIENTS.get(name or "", name or "Script")


def is_subagent(name: str) -> bool:
    return "~" in name


def is_unread_by(message: Message, reader: str) -> bool:
    is_own = message["sender"] == reader and not message["member"]
    is_for_them = names.same(message["recipient"], reader) or (message["recipient"] == "*" and not is_own)
    return is_for_them and not message["recipient_member"] and not names.find(reader, message["acked_by"])


def headline(memory: Memory) -> str:
    """The part of its text that `revise` replaces."""
    if memory["category"] == "session":
        return str(memory["details"].get("summary", memory["text"]))
    return memory["text"].removesuffix(f"\nWhy: {memory['details'].get('rationale')}")


def excerpt(text: str, words: str = "") -> list[str]:
    """The start of the text, or the part around the first of the words. Every second piece is one of them."""
    text = re.sub(r"\n\s*\n", "\n", text)
    wanted = [word for word in re.findall(r"\w+", words) if len(word) > 2 or not word.isascii()]
    wanted = sorted(wanted[:_MOST_MARKED], key=len, reverse=True)
    pattern = re.compile(f"(?<![a-z0-9])({'|'.join(map(re.escape, wanted)) or '(?!)'})", re.IGNORECASE)
    first = pattern.search(text)
    start = first.start() - _EXCERPT // 4 if first and first.end() > _EXCERPT else 0
    end = start + _EXCERPT
    opening = "…" if start > 0 else ""
    closing = "…" if end < len(text) else ""
    return pattern.split(opening + text[max(start, 0) : end] + closing)


def code_spans(text: str) -> list[str]:
    """The text, split at its backticks. Every second piece is code."""
    return re.split(r"`([^`]+)`", text)


def log_parts(line: str) -> tuple[str, ...]:
    """Its time, level, daemon and text. A traceback's lines have only text."""
    parts = _LOG_LINE.fullmatch(line)
    return parts.groups() if parts else ("", "", "", line)


def named(thing: Mapping[str, Any], field: str) -> str:
    """The agent in one of a result's fields, as it is addressed. A teammate's may have the name of one's own."""
    return address(thing[field], thing.get(f"{field}_member", thing["member"]))


FILTERS: dict[str, Callable[..., Any]] = {
    function.__name__: function
    for function in (
        *(span, relative, is_future, local, compact, counted, client, named),
        *(is_subagent, headline, excerpt, code_spans, log_parts),
    )
}
TESTS: dict[str, Callable[..., bool]] = {"unread_by": is_unread_by}

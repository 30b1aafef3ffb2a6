"""The one place where text is made fit to store: unencodable characters cleaned, private parts and secrets removed.

A secret is found by its vendor's format (`shapes`), by the name in front of it (`named`), by its place in a URL, header
or command (`positions`), or by looking like a password (`chosen`) or random (`randomness`). Each runs in linear time,
and scrubbing twice changes nothing more.

The package uses the standard library alone, so that the client and the hook can redact what they spool.
"""

import re
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from cortexdb.redact import chosen, named, names, positions, private, randomness, shapes
from cortexdb.redact.values import REDACTED, Span

__all__ = ["REDACTED", "clean", "scrub", "scrub_all", "scrub_marked", "scrub_name"]

Finder = Callable[[str], Iterable[Span]]

_MARKED: Sequence[Finder] = (shapes.spans, positions.spans, named.spans)
_IN_TEXT: Sequence[Finder] = (*_MARKED, chosen.spans, randomness.spans)
_IN_NAMES: Sequence[Finder] = (shapes.spans, positions.url_passwords, named.assigned_spans)
_MOST_PASSES = 5
_SURROGATE = re.compile("[\ud800-\udfff]")


def clean(text: str) -> str:
    """`text` without NUL, and with U+FFFD for each lone surrogate."""
    text = text.replace("\0", "")
    return text if text.isascii() else _SURROGATE.sub("\ufffd", text)


def scrub(text: str) -> str:
    """`text`, cleaned, without what is marked `<private>`, and with `[REDACTED]` for each secret."""
    return _scrubbed(text, _IN_TEXT)


def scrub_marked(text: str) -> str:
    """As `scrub`, for text that a store has accepted before. A secret needs a format, a name or a place to mark it."""
    return _scrubbed(text, _MARKED)


def scrub_name(name: str) -> str:
    """As `scrub`, for a name, key, id or path. These must stay distinct, so looking random is not enough."""
    return _scrubbed(name, _IN_NAMES)


def scrub_all(value: Any, key: str = "", scrub_text: Callable[[str], str] = scrub) -> Any:
    """A JSON value with all its text scrubbed. Each value is judged by the key that it lies under."""
    if isinstance(value, dict):
        return _scrub_object(value, key, scrub_text)
    if isinstance(value, list | tuple):
        return [scrub_all(item, key, scrub_text) for item in value]
    if value and type(value) in (str, int) and named.is_secret_under(key, str(value)):
        return REDACTED
    if not isinstance(value, str):
        return value
    return scrub_name(value) if names.is_identifier(key) and " " not in value else scrub_text(value)


def _scrub_object(entries: dict[str, Any], key: str, scrub_text: Callable[[str], str]) -> dict[str, Any]:
    """Under a credential's key, every value is judged by that key and not by its own."""
    is_credential = names.kind_of(key) in (names.Kind.PASSWORD, names.Kind.SECRET, names.Kind.TOKEN)
    return {
        scrub_name(name): scrub_all(item, key if is_credential else _key_of(name, entries), scrub_text)
        for name, item in entries.items()
    }


def _key_of(key: str, entries: dict[str, Any]) -> str:
    """In `{"name": "DB_PASSWORD", "value": …}`, the value goes by the name beside it."""
    name = entries.get("name") or entries.get("key")
    return name if key == "value" and isinstance(name, str) else key


def _scrubbed(text: str, finders: Sequence[Finder]) -> str:
    text = private.dropped(clean(text))
    for _ in range(_MOST_PASSES):  # hiding one secret changes the context of its neighbours
        spans = [span for find in finders for span in find(text)]
        if not spans or (hidden := _hide(text, spans)) == text:
            break
        text = hidden
    return text


def _hide(text: str, spans: list[Span]) -> str:
    pieces: list[str] = []
    done = 0
    for start, end in sorted(spans):
        if start > done or not pieces:
            pieces += [text[done:start], REDACTED]
        done = max(done, end)
    return "".join([*pieces, text[done:]])

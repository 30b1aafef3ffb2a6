"""Redacting an operation's arguments by their declared types, and telling the writer when that changed a text."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from typing import Annotated, Any, get_args, get_origin, get_type_hints, is_typeddict

from agent_memory.client.arguments import Chars
from cortexdb.redact import REDACTED, clean, scrub, scrub_all, scrub_marked, scrub_name


def redacted_text(rule: Chars, text: str) -> str:
    if not rule.redact:
        return clean(text)
    if rule.stored:
        return scrub_marked(text)
    return scrub_name(text) if rule.exact else scrub(text)


def redacted_arguments(declaration: Callable[..., Any], args: Mapping[str, Any]) -> dict[str, Any]:
    """The arguments are JSON values, not yet checked. One that does not fit its type is redacted as any JSON is."""
    hints = {name: parameter.annotation for name, parameter in inspect.signature(declaration).parameters.items()}
    return _redacted_fields(hints, args)


def _redacted_fields(hints: Mapping[str, Any], fields: Mapping[str, Any]) -> dict[str, Any]:
    return {name: _redacted(hints.get(name), value) for name, value in fields.items()}


def _redacted(hint: Any, value: Any) -> Any:
    origin, parts = get_origin(hint), get_args(hint)
    if origin is Annotated and isinstance(parts[1], Chars) and isinstance(value, str):
        return redacted_text(parts[1], value)
    if origin is Sequence and isinstance(value, list):
        return [_redacted(parts[0], item) for item in value]
    if is_typeddict(hint) and isinstance(value, dict):
        return _redacted_fields(get_type_hints(hint, include_extras=True), value)
    if parts:  # `Name | None`, `Required[Text]`, or a list's type where one item was given
        return _redacted(parts[0], value)
    return scrub_all(value)


def with_redaction_notice(reply: str, *stored: str) -> str:
    """A harmless id can look like a secret, so the writer is told how to get it stored."""
    if not any(REDACTED in text for text in stored):
        return reply
    return (
        f"{reply}\nIt has {REDACTED} in place of what looked like a secret. If that is no secret, "
        'write it again with "id" or "hash" right before it.'
    )

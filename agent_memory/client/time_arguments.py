"""Turning a call's times and durations into what the wire carries: ISO 8601 with a zone, and seconds.

The client does this, so a time is read in the caller's zone, and a spooled write keeps the time that was meant.
"""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from datetime import date, datetime, timedelta, tzinfo
from functools import cache
from typing import Any, get_args

from agent_memory.client.arguments import Duration, Moment, NewMemory
from agent_memory.client.operations import Operation
from agent_memory.errors import InvalidInput
from agent_memory.text import durations


def resolved(operation: Operation[..., Any], args: Mapping[str, Any], zone: tzinfo | None = None) -> dict[str, Any]:
    """`zone` is the caller's, if that is not this process."""
    found = _resolved(operation.declaration, args, zone)
    if isinstance(items := found.get("items"), Iterable) and not isinstance(items, str | Mapping):
        found["items"] = [_resolved(NewMemory, item, zone) if isinstance(item, Mapping) else item for item in items]
    return found


def _resolved(declaration: object, args: Mapping[str, Any], zone: tzinfo | None) -> dict[str, Any]:
    """What is not even of the right type is left for the service to refuse."""
    found = dict(args)
    for name, rule in _rules(declaration).items():
        value = found.get(name)
        if isinstance(rule, Moment) and isinstance(value, str | date):
            found[name] = _moment(name, value, rule, zone)
        elif isinstance(rule, Duration) and isinstance(value, str | timedelta):
            found[name] = _seconds(name, value, rule)
    return found


@cache
def _rules(declaration: object) -> dict[str, Moment | Duration]:
    return {name: rule for name, hint in declaration.__annotations__.items() if (rule := _rule_in(hint))}


def _rule_in(hint: object) -> Moment | Duration | None:
    if isinstance(hint, Moment | Duration):
        return hint
    return next(filter(None, map(_rule_in, get_args(hint))), None)


def _moment(name: str, value: str | date, rule: Moment, zone: tzinfo | None) -> str:
    from agent_memory.text import times  # most calls have no time

    if isinstance(value, datetime):
        with suppress(ValueError, OverflowError, OSError):
            return value.astimezone().isoformat()
    try:
        return times.read(str(value), datetime.now(zone or times.own_zone()), rule.meaning).isoformat()
    except InvalidInput as error:
        raise InvalidInput(f"{name}: {error}") from None


def _seconds(name: str, value: str | timedelta, rule: Duration) -> object:
    if (seconds := durations.seconds(value)) is not None:
        return seconds
    if rule.or_text:
        return value
    raise InvalidInput(f"{name} must be seconds, or a duration such as {durations.EXAMPLES}, not {str(value)[:80]!r}.")

"""Checks compiled from the declared types of arguments. Whatever passes is clean, within limits and redacted."""

import inspect
import json
import math
import re
from collections.abc import Callable, Mapping, Sequence
from functools import cache
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Required, Union, get_args, get_origin, get_type_hints, is_typeddict

from agent_memory.client.arguments import Between, Chars, Document, Items, Moment
from agent_memory.client.operations import OPERATIONS
from agent_memory.client.redaction import redacted_text
from agent_memory.config import CONTROL_CHARACTERS
from agent_memory.errors import InvalidInput
from agent_memory.platform.paths import as_text
from cortexdb.model import seconds_of
from cortexdb.redact import scrub, scrub_all

Check = Callable[[str, Any], Any]  # (what to call the value in an error, the value) -> the value to use

_LINE_BREAKS = re.compile("[\u2028\u2029]")


@cache
def arguments_of(operation: str) -> Check:
    """The check for an operation's arguments. It fills in the defaults."""
    declaration = OPERATIONS[operation].declaration
    parameters = list(inspect.signature(declaration).parameters.values())[1:]
    return _fields(
        {parameter.name: check_for(parameter.annotation) for parameter in parameters},
        required={parameter.name for parameter in parameters if parameter.default is parameter.empty},
        defaults={parameter.name: parameter.default for parameter in parameters},
        prefix=False,
    )


def check_for(hint: Any) -> Check:
    """The check for a value of this type."""
    origin, parts = get_origin(hint), get_args(hint)
    if origin is Annotated:
        return _check_for_rule(parts[0], parts[1])
    if origin in (Union, UnionType):
        return _either([part for part in parts if part is not NoneType], optional=NoneType in parts)
    if origin is Literal:
        return _choice(parts)
    if origin is Sequence:
        return _list(check_for(parts[0]), math.inf)
    if is_typeddict(hint):
        return _typed_dict(hint)
    if origin is Required:
        return check_for(parts[0])
    if hint is bool:
        return _flag
    if hint is Any:
        return lambda _, value: value
    raise TypeError(f"An argument cannot be a plain {hint!r}. Use a type of client/arguments.py, such as Text or Name.")


def _check_for_rule(hint: Any, rule: object) -> Check:
    match rule:
        case Chars():
            return _text(rule)
        case Between():
            return _number(rule, whole=hint is int)
        case Items(most):
            return _list(check_for(get_args(hint)[0]), most)
        case Document(most):
            return _document(most)
        case Moment():
            return _moment
    raise TypeError(f"No check for {rule!r}")


def _typed_dict(hint: Any) -> Check:
    checks = {name: check_for(field) for name, field in get_type_hints(hint, include_extras=True).items()}
    return _fields(checks, required=set(hint.__required_keys__), defaults={}, prefix=True)


def _refuse(name: str, wanted: str, value: object) -> InvalidInput:
    shown = f"a {type(value).__name__}" if isinstance(value, dict | list) else scrub(repr(value)[:200])[:80]
    return InvalidInput(f"{name} must be {wanted}, not {shown}.")


def _text(rule: Chars) -> Check:
    def check(name: str, value: object) -> str:
        if not isinstance(value, str):
            raise _refuse(name, "text", value)
        if len(value) > rule.most:
            raise InvalidInput(f"{name} has {len(value):,} characters, over the limit of {rule.most:,}. Shorten it.")
        if rule.folder:
            value = as_text(value)
        if rule.line:
            value = _LINE_BREAKS.sub("", CONTROL_CHARACTERS.sub("", value))
        if value:
            value = redacted_text(rule, value)
        if not rule.blank and not value.strip():
            raise InvalidInput(f"{name} is blank. Give it some text.")
        return value

    return check


def _number(rule: Between, *, whole: bool) -> Check:
    wanted = f"{'a whole number' if whole else 'a number'} from {rule.least:g} to {rule.most:,.0f}"

    def check(name: str, value: object) -> float:
        if isinstance(value, bool) or not isinstance(value, int | float) or not rule.least <= value <= rule.most:
            raise _refuse(name, wanted, value)
        if whole and value != int(value):
            raise _refuse(name, wanted, value)
        return int(value) if whole else value

    return check


def _flag(name: str, value: object) -> bool:
    if not isinstance(value, bool):
        raise _refuse(name, "true or false", value)
    return value


def _choice(allowed: tuple[object, ...]) -> Check:
    def check(name: str, value: object) -> object:
        if value not in allowed:
            raise _refuse(name, f"one of {', '.join(map(str, allowed))}", value)
        return value

    return check


def _moment(name: str, value: object) -> float:
    if not isinstance(value, str) or (seconds := seconds_of(value)) is None:
        raise _refuse(name, "a time in ISO 8601, such as 2026-03-01T14:30", value)
    return seconds


def _list(check_item: Check, most: float) -> Check:
    def check(name: str, value: object) -> list[Any]:
        values = [value] if isinstance(value, str) else value  # one tag is one tag, not a list of letters
        if not isinstance(values, list):
            raise _refuse(name, "a list", value)
        if len(values) > most:
            raise InvalidInput(f"{name} has {len(values):,} items, over the limit of {most:,}. Send fewer.")
        return [check_item(f"{name}[{index}]", item) for index, item in enumerate(values)]

    return check


def _either(hints: list[Any], *, optional: bool) -> Check:
    """A number or a text, where both are allowed: the first hint is the number's and the last the text's."""
    first, last = check_for(hints[0]), check_for(hints[-1])

    def check(name: str, value: object) -> object:
        if value is None and optional:
            return None
        return last(name, value) if isinstance(value, str) else first(name, value)

    return check


def _fields(checks: Mapping[str, Check], required: set[str], defaults: Mapping[str, Any], *, prefix: bool) -> Check:
    def check(name: str, value: object) -> dict[str, Any]:
        if not isinstance(value, dict):
            raise _refuse(name, "a dict", value)
        if missing := required - value.keys():
            raise InvalidInput(f"{name} needs {', '.join(sorted(missing))}.")
        result = dict(defaults)
        for field, given in value.items():
            if field not in checks:
                raise InvalidInput(f"{name} has no {field[:80]!r}. It takes: {', '.join(checks) or 'nothing'}.")
            result[field] = checks[field](f"{name}.{field}" if prefix else field, given)
        return result

    return check


def _document(most: int) -> Check:
    def check(name: str, value: object) -> object:
        try:
            size = len(json.dumps(value, allow_nan=False, ensure_ascii=False))
        except ValueError:
            raise InvalidInput(f"{name} holds NaN or infinity, which JSON has not. Send it as text.") from None
        if size > most:
            raise InvalidInput(f"{name} has {size:,} characters as JSON, over the limit of {most:,}. Shorten it.")
        return scrub_all(value)

    return check

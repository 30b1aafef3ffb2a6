"""Making a command from an operation's declaration."""

import inspect
import json
import sys
from collections.abc import Callable, Sequence
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

import click

from agent_memory.cli import context, output
from agent_memory.client.api import MemoryAPI
from agent_memory.client.arguments import Chars, Document, Duration, Markdown, Moment
from agent_memory.client.operations import OPERATIONS
from agent_memory.client.wire import LARGEST_REQUEST, TOO_LARGE
from agent_memory.errors import InvalidInput

_SELF = ("agent", "sender")  # these parameters are the agent that the command acts as
_SINGULAR = {"tags": "tag", "files": "file", "next_steps": "next", "open_questions": "open"}


def expose(
    group: click.Group,
    name: str,
    operation: str,
    show: output.Show,
    *,
    positional: Sequence[str] = (),
    words: bool = False,
    failed: Callable[[Any], bool] = lambda _: False,
) -> None:
    """Add the command `name`. Required parameters and those in `positional` are its arguments; the rest are options.

    With `words`, its last argument needs no quotes. If `failed` holds for the result, the exit status is 1.
    """
    declared = OPERATIONS[operation]
    summary, helps = declared.documentation()
    _, *parameters = inspect.signature(declared.declaration).parameters.values()
    given = [parameter for parameter in parameters if parameter.name not in _SELF]
    arguments = [p for p in given if p.default is p.empty or p.name in positional]
    params: list[click.Parameter] = [_argument(p, words=words and p is arguments[-1]) for p in arguments]
    params += [_option(p, helps.get(p.name, "")) for p in given if p not in arguments]
    if declared.spoolable:
        params.append(click.Option(["--spool"], is_flag=True, help="Queue it on disk; do not wait for the service."))

    def run(spool: bool = False, **values: Any) -> None:
        if words:
            values[arguments[-1].name] = " ".join(values[arguments[-1].name]) or None
        args = {p.name: _value(p, values[p.name]) for p in given if values[p.name] not in (None, ())}
        api = context.api()
        for own in (p.name for p in parameters if p.name in _SELF):
            args[own] = (api.agent or api.login) if spool else api.whoami()["agent"]
        if spool:
            send_to_spool(api, operation, **args)
            return
        result = getattr(api, operation)(**args)
        output.report(result, show)
        if failed(result):
            sys.exit(1)

    group.add_command(context.Command(name, callback=run, params=params, help=summary))


def send_to_spool(api: MemoryAPI, operation: str, /, **args: Any) -> None:
    api.spool(operation, **args)
    output.report({"spooled": True}, lambda _: output.say("Spooled."))


def read_stdin() -> str:
    data = sys.stdin.buffer.read(LARGEST_REQUEST + 1)
    if len(data) > LARGEST_REQUEST:
        raise InvalidInput(TOO_LARGE)
    try:
        return data.decode("utf-8-sig").replace("\r\n", "\n")
    except UnicodeDecodeError as error:
        raise InvalidInput(f"Standard input is not UTF-8 text (byte {error.start}). Convert it to UTF-8.") from None


def _argument(parameter: inspect.Parameter, *, words: bool) -> click.Argument:
    required = parameter.default is parameter.empty
    if words:
        return click.Argument([parameter.name], required=required, nargs=-1, callback=_not_empty if required else None)
    return click.Argument([parameter.name], required=required, type=int if _kind(parameter.annotation) is int else str)


def _not_empty(ctx: click.Context, argument: click.Parameter, value: tuple[str, ...]) -> tuple[str, ...]:
    if not ctx.resilient_parsing and not "".join(value):
        raise click.ClickException(f"{argument.human_readable_name} is blank. Give it some text.")
    return value


def _option(parameter: inspect.Parameter, help: str) -> click.Option:
    name, kind = parameter.name, _kind(parameter.annotation)
    flag = "--" + _SINGULAR.get(name, name).replace("_", "-")
    if kind is bool:
        spelling = f"{flag}/--not-{flag[2:]}" if parameter.default else flag
        return click.Option([spelling, name], is_flag=True, default=parameter.default, help=help)
    if kind is list:
        return click.Option([flag, name], multiple=True, help=f"{help} May be repeated.")
    shown = f"{help} [default: {parameter.default}]" if parameter.default not in (None, "") else help
    if kind in (Moment, Duration):
        return click.Option([flag, name], metavar="TIME" if kind is Moment else "DURATION", help=shown)
    return click.Option([flag, name], type=click.Choice(kind) if isinstance(kind, tuple) else kind, help=shown)


def _kind(hint: Any) -> Any:
    """What the command line must give: a type, `Moment`, `Duration`, `Document`, or a tuple of choices."""
    origin, parts = get_origin(hint), get_args(hint)
    if origin in (Union, UnionType):
        return _kind([part for part in parts if part is not NoneType][-1])
    if origin is Literal:
        return parts
    if origin is not Annotated:
        return hint
    if isinstance(parts[1], Chars):
        return str
    if isinstance(parts[-1], Moment | Duration | Document):
        return type(parts[-1])
    return list if get_origin(parts[0]) is Sequence else parts[0]


def _value(parameter: inspect.Parameter, value: Any) -> Any:
    if value == "-":
        value = read_stdin()
        value = value if parameter.annotation == Markdown else value.rstrip("\n")
    if _kind(parameter.annotation) is Document:
        try:
            return json.loads(value)
        except (ValueError, RecursionError) as error:
            raise InvalidInput(f"{parameter.name.upper()} is not JSON ({error}). Write text as '\"text\"'.") from None
    return value

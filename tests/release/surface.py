"""What programs can be written against, as plain data, and what would break one."""

import asyncio
import inspect
import typing

import click

import agent_memory
import agent_memory_api
import cortexdb
from agent_memory import config
from agent_memory.cli.root import cli
from agent_memory.client import wire
from agent_memory.client.operations import OPERATIONS
from agent_memory.dashboard import app, json_routes
from agent_memory.install import assets
from agent_memory.mcp import server


def present():
    """For each thing that is offered: the `order` of its arguments, those it `needs`, and whatever else it `has`."""
    return {
        **dict(_python()),
        **dict(_commands(cli, "agent-memory")),
        **dict(_tools()),
        "dashboard": _entry(has=[f"{m} {r.path}" for r in app.build(None).routes for m in getattr(r, "methods", ())]),
        "dashboard GET": _entry(has=json_routes.READS),
        "dashboard POST": _entry(has=json_routes.CHANGES),
        "settings": _entry(has=config.VARIABLES),
        "launchers": _entry(has=(*assets.LAUNCHERS, *assets.COMMANDS)),
        "sockets": _entry(has=[f"{daemon} {file}" for daemon, file in wire.SOCKETS.items()]),
    }


def breaks(released, now):
    for name, old in released.items():
        if name not in now:
            yield f"{name} is gone"
            continue
        new = now[name]
        if new.get("order", [])[: len(old.get("order", []))] != old.get("order", []):
            yield f"{name} takes {new.get('order')}, and took {old['order']}"
        yield from (f"{name} now needs {each}" for each in set(new.get("needs", ())) - set(old.get("needs", ())))
        yield from (f"{name} has lost {each}" for each in set(old.get("has", ())) - set(new.get("has", ())))


def _entry(order=(), needs=(), has=()):
    parts = {"order": list(order), "needs": sorted(needs), "has": sorted(set(has))}
    return {name: part for name, part in parts.items() if part}


def _python():
    for module in (agent_memory, agent_memory_api, cortexdb):
        offered = {name: getattr(module, name) for name in module.__all__}
        errors = {name: kind for name, kind in offered.items() if inspect.isclass(kind) and issubclass(kind, Exception)}
        bases = [f"{name} is {base.__name__}" for name, kind in errors.items() for base in kind.__mro__[1:-3]]
        yield module.__name__, _entry(has=[*offered, *bases])
    for kind in (agent_memory.MemoryAPI, agent_memory.AsyncMemoryAPI, cortexdb.Cortex):
        yield kind.__name__, _entry(has=[name for name in dir(kind) if not name.startswith("_") or "ter__" in name])
        yield f"{kind.__name__}()", _function(kind.__init__)
    for name, operation in OPERATIONS.items():
        yield f"api.{name}", _function(operation.declaration, f"on {operation.daemon}")
    for name, method in inspect.getmembers(cortexdb.Cortex, inspect.isfunction):
        if not name.startswith("_"):
            yield f"Cortex.{name}", _function(method)


def _function(function, *more):
    signature = inspect.signature(function)
    _, *parameters = signature.parameters.values()
    named = [p.name if p.default is p.empty else f"{p.name}={p.default!r}" for p in parameters]
    return _entry(
        order=[p.name for p in parameters if p.kind is p.POSITIONAL_OR_KEYWORD],
        needs=[p.name for p in parameters if p.default is p.empty],
        has=[*(p.name for p in parameters), *named, *_keys(signature.return_annotation, "result"), *more],
    )


def _keys(hint, path):
    if typing.is_typeddict(hint):
        for key, part in typing.get_type_hints(hint).items():
            yield f"{path}.{key}"
            yield from _keys(part, f"{path}.{key}")
    else:
        for part in typing.get_args(hint):
            yield from _keys(part, path)


def _commands(command, name):
    options = [each for each in command.params if isinstance(each, click.Option)]
    choices = [f"{p.opts[0]} {choice}" for p in command.params for choice in getattr(p.type, "choices", ())]
    flags = [flag if each.is_flag else f"{flag} VALUE" for each in options for flag in each.opts + each.secondary_opts]
    arguments = [each.name for each in command.params if each not in options]
    yield name, _entry(arguments, [each.name for each in command.params if each.required], [*flags, *choices])
    if isinstance(command, click.Group):
        context = click.Context(command)
        for child in command.list_commands(context):
            yield from _commands(command.get_command(context, child), f"{name} {child}")


def _tools():
    for tool in asyncio.run(server.build().list_tools()):
        properties = tool.input_schema["properties"]
        choices = [f"{name} {choice}" for name, schema in properties.items() for choice in schema.get("enum", ())]
        yield f"mcp {tool.name}", _entry(needs=tool.input_schema.get("required", ()), has=[*properties, *choices])

"""Writes docs/api.md and docs/cli.md from the code. Run it with the venv's Python; a test fails if they are behind."""

import ast
import inspect
import re
from collections.abc import Iterator
from pathlib import Path
from typing import is_typeddict

import click

from agent_memory.cli.help import global_options
from agent_memory.cli.root import cli
from agent_memory.client import calls, operations

RESULTS = "Results are plain dicts. Times are ISO 8601 in UTC, and a `project` is a name, or `None` for global."
DOCS = Path(__file__).parent.parent / "docs"
MARK = "<!-- scripts/reference.py writes all that follows. -->\n"


def api_reference() -> Iterator[str]:
    yield "## Constructor"
    yield "`MemoryAPI(agent=None, project=None, *, timeout=10.0, autostart=True, settings=None, conversation=None)`"
    yield re.sub(r"(?m)^(\w+):", r"- `\1`:", inspect.getdoc(calls.Client.__init__) or "")
    yield "## Operations"
    areas = operations.Operations.__bases__
    trees = (ast.parse(inspect.getsource(area)) for area in areas)
    declared = (node for tree in trees for node in ast.walk(tree) if isinstance(node, ast.FunctionDef))
    for node in (node for node in declared if node.name in operations.OPERATIONS and node.returns):
        operation = operations.OPERATIONS[node.name]
        summary, parameters = operation.documentation()
        for argument in (*node.args.args, *node.args.kwonlyargs):
            argument.annotation = None
        signature = ast.unparse(node.args).removeprefix("self").removeprefix(", ")
        returned = ast.unparse(node.returns or node)
        yield f"### `{node.name}({signature})`"
        served = f"`{operation.daemon}`" if operation.daemon else "any daemon"
        spooling = "; it can be spooled" if operation.spoolable else ""
        yield f"{summary} Returns `{returned}`. Served by {served}{spooling}."
        if parameters:
            yield "\n".join(f"- `{name}`: {meaning}" for name, meaning in parameters.items())
    yield "## Results"
    modules = [inspect.getmodule(area) for area in areas]
    results = [each for module in modules for each in vars(module).values() if _is_result_of(module, each)]
    classes = "\n\n".join(map(inspect.getsource, results))
    yield f"{RESULTS}\n\n```python\n{classes}```"


def _is_result_of(module: object, value: object) -> bool:
    return is_typeddict(value) and inspect.getmodule(value) is module


def cli_reference(
    command: click.Command = cli, parent: click.Context | None = None, name: str = "agent-memory"
) -> Iterator[str]:
    context = click.Context(command, parent, name, terminal_width=116)
    if not isinstance(command, click.Group) or command.invoke_without_command:
        text = re.sub(r"\n +--(?:help|json) .*", "", command.get_help(context)) if parent else _root_help(context)
        yield f"## {context.command_path}\n\n```text\n{text.removesuffix('Options:').strip()}\n```"
    if isinstance(command, click.Group):
        for each in command.list_commands(context):
            if (child := command.get_command(context, each)) and not child.hidden:
                yield from cli_reference(child, context, each)


def _root_help(context: click.Context) -> str:
    return f"{context.get_help()}\n\n{global_options(context)}"


def pages() -> dict[Path, str]:
    return {
        path: path.read_text(encoding="utf-8").partition(MARK)[0] + MARK + "\n" + "\n\n".join(parts) + "\n"
        for path, parts in ((DOCS / "api.md", api_reference()), (DOCS / "cli.md", cli_reference()))
    }


if __name__ == "__main__":
    for page, content in pages().items():
        page.write_text(content, encoding="utf-8")

"""Printing results. rich is imported on use, since it takes longer to load than most commands take to run."""

import json
import re
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from datetime import datetime
from typing import Any

import click

from agent_memory.cli.context import wants_json

Show = Callable[[Any], None]
Column = str | Callable[[Any], object]  # a key of the row, or a function of it

_NARROWEST = 30
_DRIVES_A_TERMINAL = re.compile("[\0-\x08\x0b-\x1f\x7f-\x9f]")


def report(result: object, show: Show) -> None:
    if wants_json():
        click.echo(json.dumps(result, indent=2))
    else:
        show(result)


def say(text: str) -> None:
    """Stored text is printed as text: it cannot move the cursor or retitle the window."""
    click.echo(_DRIVES_A_TERMINAL.sub("", text).removesuffix("\n"))


def fields(result: Mapping[str, Any]) -> None:
    filled = {name: value for name, value in result.items() if value not in (None, "", [], {})}
    width = max(map(len, filled)) + 2
    for name, value in filled.items():
        say(f"{name:<{width}}" + cell(value).replace("\n", "\n" + " " * width))


def table(empty: str, **columns: Column) -> Show:
    """A way to show rows. Only the last column wraps, so that ids can be copied; in a pipe, none does."""

    def show(rows: Iterable[Any]) -> None:
        cells = [[cell(row[c] if isinstance(c, str) else c(row)) for c in columns.values()] for row in rows]
        if not cells:
            say(empty)
            return
        from rich.cells import cell_len, set_cell_size
        from rich.console import Console
        from rich.text import Text

        console = Console(width=None if sys.stdout.isatty() else 100_000)
        grid = [[heading.replace("_", " ").upper() for heading in columns]]
        grid += [[_DRIVES_A_TERMINAL.sub("", " ".join(value.split())) for value in row] for row in cells]
        *widths, longest = (max(map(cell_len, column)) for column in zip(*grid, strict=True))
        indent = sum(widths) + 2 * len(widths)
        beside = console.width - indent >= min(longest, _NARROWEST)  # or else the last column goes under its row
        indent = indent if beside else 2
        for number, (*first, last) in enumerate(grid):
            start = "".join(set_cell_size(value, width + 2) for value, width in zip(first, widths, strict=True))
            wrapped = [line.plain.rstrip() for line in Text(last).wrap(console, console.width - indent)]
            text = (start if beside else f"{start.rstrip()}\n  ") + ("\n" + " " * indent).join(wrapped)
            click.secho(text.rstrip(), bold=number == 0)

    return show


def cell(value: object) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, list):
        return ", ".join(map(cell, value))
    if isinstance(value, dict):
        return json.dumps(value, ensure_ascii=False)
    return "" if value is None else str(value)


def local(key: str) -> Callable[[Any], str]:
    """A column with one of the row's times, in the user's zone."""
    return lambda row: f"{datetime.fromisoformat(row[key]).astimezone():%Y-%m-%d %H:%M}" if row[key] else ""


def clipped(text: str, most: int = 240) -> str:
    return text if len(text) <= most else text[: most - 1] + "…"


@contextmanager
def progress(title: str) -> Iterator[Callable[[float, float | None], None]]:
    """Gives a function of how much is done and the total. The bar is drawn on standard error, if that is a terminal."""
    from rich.console import Console
    from rich.progress import Progress

    with Progress(
        console=Console(stderr=True), transient=True, disable=not sys.stderr.isatty(), redirect_stdout=False
    ) as bar:
        task = bar.add_task(title, total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total)

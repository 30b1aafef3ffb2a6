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
        from rich.console import Console
        from rich.table import Table
        from rich.text import Text

        grid = Table(box=None, pad_edge=False, header_style="bold")
        for index, heading in enumerate(columns, 1):
            grid.add_column(heading.replace("_", " ").upper(), no_wrap=index < len(columns), overflow="fold")
        for row in cells:
            grid.add_row(*(Text(_DRIVES_A_TERMINAL.sub("", " ".join(value.split()))) for value in row))
        console = Console(width=None if sys.stdout.isatty() else 10_000)
        with console.capture() as captured:
            console.print(grid)
        click.echo("\n".join(line.rstrip() for line in captured.get().splitlines()))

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

"""Moving memory between stores, as JSON Lines. Both directions stream."""

import json
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

import click

from agent_memory.cli import context, importing, output
from agent_memory.cli.expose import expose
from agent_memory.cli.output import say
from agent_memory.client import wire
from agent_memory.client.api import MemoryAPI
from agent_memory.errors import InvalidInput
from agent_memory.platform import files
from agent_memory.text.plurals import counted

commands = context.Group()

_MOST_SHOWN = 20
_BATCH_RECORDS = 1000
_BATCH_BYTES = 1 << 20
_LONGEST_LINE = wire.LARGEST_REQUEST - 65_536


@commands.command()
@click.argument("path", default="-", type=click.Path(dir_okay=False, allow_dash=True))
def export(path: str) -> None:
    """Write all projects' memories and Markdown notes to a file, or to standard output."""
    api = context.api()
    counts = {"memories": 0, "notes": 0}
    total = None
    with _destination(path) as file, output.progress("Exporting") as advance:
        for record in _exported(api):
            file.write(wire.encode(record))
            total = record.get("memories", total)
            counts["memories"] += record["type"] == "memory"
            counts["notes"] += record["type"] == "note"
            advance(counts["memories"], total)
    if path != "-":
        what = f"{counted(counts['memories'], 'memory', 'memories')} and {counted(counts['notes'], 'note')}"
        output.report(counts, lambda _: say(f"Exported {what}."))


@contextmanager
def _destination(path: str) -> Iterator[IO[bytes]]:
    """A file is replaced only by a whole export. click's `atomic` would replace it after a failure too."""
    if not os.path.isdir(folder := os.path.dirname(path) or "."):
        raise InvalidInput(f"The folder {folder} does not exist. Make it, or export to another.")
    if path == "-" or (os.path.exists(path) and not os.path.isfile(path)):  # a pipe or a device
        with click.open_file(path, "wb") as stream:
            yield stream
        return
    target = Path(os.path.realpath(path))
    with files.staged(target, b"") as temporary, temporary.open("wb") as file:
        yield file
        file.flush()
        os.fsync(file.fileno())
        temporary.replace(target)


def _exported(api: MemoryAPI) -> Iterator[dict[str, Any]]:
    page = api.export_page()
    yield from page["records"]
    while page["cursor"]:
        page = api.export_page(page["cursor"])
        yield from page["records"]


@commands.group("import", commands=dict(importing.commands.commands))
def import_() -> None:
    """Bring in memory from elsewhere."""


@import_.command()
@click.argument("path", default="-", type=click.Path(dir_okay=False, allow_dash=True))
def atlas(path: str) -> None:
    """Bring in another store's export, from a file or standard input. It is safe to repeat."""
    api = context.api()
    totals = {"added": 0, "known": 0, "forgotten": 0}
    skipped: list[dict[str, Any]] = []
    size = os.path.getsize(path) if os.path.isfile(path) else None
    with click.open_file(path, "rb") as file, output.progress("Importing") as advance:
        for numbers, records, done in _batches(file, path, skipped):
            report = api.import_records(records)
            totals = {name: count + report[name] for name, count in totals.items()}  # type: ignore[literal-required]
            skipped += [{"line": numbers[each["index"]], "reason": each["reason"]} for each in report["rejected"]]
            advance(done, size)
    skipped.sort(key=lambda each: each["line"])
    output.report({**totals, "skipped": skipped}, _show_import)
    sys.exit(bool(skipped))


def _show_import(report: dict[str, Any]) -> None:
    skipped = report["skipped"]
    say(
        f"Added {report['added']:,}; {report['known']:,} were here already; {report['forgotten']:,} are forgotten; "
        f"{len(skipped):,} skipped."
    )
    for each in skipped[:_MOST_SHOWN]:
        say(f"Line {each['line']}: {each['reason']}")
    if len(skipped) > _MOST_SHOWN:
        say("--json lists the rest.")


def _batches(file: IO[bytes], name: str, skipped: list[dict[str, Any]]) -> Iterator[tuple[list[int], list[Any], int]]:
    """Records with their line numbers, and the bytes read so far. A broken line is added to `skipped`."""
    numbers: list[int] = []
    records: list[Any] = []
    done = batch_start = 0
    recognised = False
    number, last = 0, None
    for number, line in enumerate(iter(lambda: file.readline(_LONGEST_LINE + 1), b""), 1):
        if len(line) > _LONGEST_LINE:
            raise InvalidInput(f"Line {number} of {name} is over the limit of 16 MiB for a record. Remove it.")
        if records and (len(records) >= _BATCH_RECORDS or done + len(line) - batch_start > _BATCH_BYTES):
            yield numbers, records, done
            numbers, records, batch_start = [], [], done
        done += len(line)
        try:
            if not (text := line.decode("utf-8-sig").strip()):
                continue
            record = json.loads(text)
        except (ValueError, RecursionError) as error:
            skipped.append({"line": number, "reason": f"It is not whole JSON in UTF-8 ({error})."})
            record = None
        else:
            numbers.append(number)
            records.append(last := record)
        if not (recognised := recognised or (isinstance(record, dict) and record.get("type") == "atlas")):
            break
    if not recognised:
        raise InvalidInput(f"{name} does not start as an export in UTF-8 does. Make one with `agent-memory export`.")
    if last != {"type": "end"} and not any(each["line"] == number for each in skipped):
        skipped.append({"line": number, "reason": "The export was cut short here. Copy or export it again."})
    yield numbers, records, done


expose(commands, "drain", "drain_spool", lambda applied: say(f"Replayed {counted(applied, 'spooled write')}."))

"""Moving memory between stores, as JSON Lines. Both directions stream."""

import json
import os
import sys
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any, NamedTuple

import click

from agent_memory.cli import context, imports, output
from agent_memory.cli.expose import expose
from agent_memory.cli.output import say
from agent_memory.client import wire
from agent_memory.client.api import MemoryAPI
from agent_memory.errors import InvalidInput
from agent_memory.platform import files
from agent_memory.text.words import counted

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


@commands.group("import", commands=dict(imports.commands.commands))
def import_() -> None:
    """Bring in memory from elsewhere."""


@import_.command()
@click.argument("path", default="-", type=click.Path(dir_okay=False, allow_dash=True))
def atlas(path: str) -> None:
    """Bring in another store's export, from a file or standard input. It is safe to repeat."""
    api = context.api()
    totals = Counter(added=0, known=0, forgotten=0)
    broken: list[dict[str, Any]] = []
    rejected: list[dict[str, Any]] = []
    done = 0
    size = os.path.getsize(path) if os.path.isfile(path) else None
    with click.open_file(path, "rb") as file, output.progress("Importing") as advance:
        for batch in _batches(_records(file, path, broken)):
            report = api.import_records([record.value for record in batch])
            totals.update(added=report["added"], known=report["known"], forgotten=report["forgotten"])
            rejected += [{"line": batch[each["index"]].line, "reason": each["reason"]} for each in report["rejected"]]
            done += sum(record.size for record in batch)
            advance(done, size)
    skipped = sorted(broken + rejected, key=lambda each: each["line"])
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


class _Record(NamedTuple):
    line: int
    size: int  # in bytes
    value: Any


def _records(file: IO[bytes], name: str, skipped: list[dict[str, Any]]) -> Iterator[_Record]:
    """An export's records. A broken line, or a missing end, is added to `skipped`."""
    not_an_export = InvalidInput(
        f"{name} does not start as an export in UTF-8 does. Make one with `agent-memory export`."
    )
    latest, number = None, 0
    for number, line in enumerate(iter(lambda: file.readline(_LONGEST_LINE + 1), b""), 1):
        if len(line) > _LONGEST_LINE:
            raise InvalidInput(f"Line {number} of {name} is over the limit of 16 MiB for a record. Remove it.")
        try:
            if not (text := line.decode("utf-8-sig").strip()):
                continue
            value = json.loads(text)
        except (ValueError, RecursionError) as error:
            if not latest:
                raise not_an_export from None
            skipped.append({"line": number, "reason": f"It is not whole JSON in UTF-8 ({error})."})
            continue
        if not (latest or _is_header(value)):
            raise not_an_export
        latest = _Record(number, len(line), value)
        yield latest
    if not latest:
        raise not_an_export
    last_line_is_broken = bool(skipped) and skipped[-1]["line"] == number
    if latest.value != {"type": "end"} and not last_line_is_broken:
        skipped.append({"line": number, "reason": "The export was cut short here. Copy or export it again."})


def _is_header(value: object) -> bool:
    return isinstance(value, dict) and value.get("type") == "atlas"


def _batches(records: Iterator[_Record]) -> Iterator[list[_Record]]:
    batch: list[_Record] = []
    size = 0
    for record in records:
        if batch and (len(batch) >= _BATCH_RECORDS or size + record.size > _BATCH_BYTES):
            yield batch
            batch, size = [], 0
        batch.append(record)
        size += record.size
    yield batch


expose(commands, "drain", "drain_spool", lambda applied: say(f"Replayed {counted(applied, 'spooled write')}."))

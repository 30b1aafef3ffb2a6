"""Importing other tools' memory and past conversations."""

import os
import sys
from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

import click

from agent_memory.cli import context, output
from agent_memory.cli.output import say
from agent_memory.client.operations.transfer import ImportedPlace, Skipped, SourceImport
from agent_memory.config import Settings
from agent_memory.errors import InvalidInput
from agent_memory.text.words import counted
from agent_memory.transfer.importers.sources import SOURCES

commands = context.Group()

_SOURCE = click.Choice(list(SOURCES))
_MOST_SHOWN = 20


def _import(source: str, path: str | None, reset: bool = False, here: bool = False, follow: bool = False) -> None:
    api = context.api()
    variables = [f"{name}={value}" for name in ("HOME", *SOURCES[source].variables) if (value := os.environ.get(name))]
    with output.progress(f"Importing {source}") as advance:
        report = api.import_source(source, path, reset=reset, follow=follow, here=here, variables=variables, wait=0.25)
        while not report["done"]:
            advance(report["bytes_read"], report["bytes_total"] or None)
            report = api.import_progress(report["id"], wait=0.25)
    output.report(report, _show_report)
    awaits_more = report["unmapped"] or (follow and not report["skipped"])
    if path and not (report["files"] or report["retired"] or awaits_more):
        sys.exit(1)


for _name, _source in SOURCES.items():
    _params = [
        click.Argument(["path"], required=False, type=click.Path(readable=False)),
        click.Option(["--reset"], is_flag=True, help="Read every file again. What was forgotten stays so."),
    ]
    if _source.has_projects:
        _params.append(click.Option(["--here"], is_flag=True, help="Give PATH to this project, now and later."))
    _usual = f", by default {_source.place}" if _source.place else ""
    _help = f"{_source.summary}\n\nPATH is a file or a folder{_usual}. It is only read, and it is safe to repeat."
    commands.add_command(context.Command(_name, callback=partial(_import, _name), params=_params, help=_help))


@commands.command()
@click.argument("source", type=_SOURCE)
@click.argument("path", required=False, type=click.Path(readable=False))
def enable(source: str, path: str | None) -> None:
    """Import a source now, and follow it as it changes."""
    _import(source, path, follow=True)


@commands.command()
@click.argument("source", type=_SOURCE)
def disable(source: str) -> None:
    """Stop following a source. What was imported stays."""
    places = context.api().import_disable(source)
    said = f"No longer following {source}. What was imported stays." if places else f"{source} was not being followed."
    output.report({"source": source, "disabled": places}, lambda _: say(said))


@commands.command()
def status() -> None:
    """Show what was imported, what is followed, and what waits for its project."""
    output.report(context.api().import_status(), _show_status)


@commands.command()
@click.argument("path", required=False, type=click.Path(exists=True, path_type=Path))
def transcripts(path: Path | None) -> None:
    """Take passages, summaries, standing orders and fixes from past conversations. It is safe to repeat.

    PATH is a transcript or a folder of them; by default, all those of Claude Code, Codex and Gemini CLI.
    """
    api = context.api()
    api.timeout = 3600  # one transcript may be gigabytes
    found = _transcripts_at(path, api.settings)
    totals = Counter({"conversations": 0, "passages": 0, "summaries": 0, "lessons": 0, "fixes": 0})
    skipped: defaultdict[str, list[Path]] = defaultdict(list)
    with output.progress("Reading transcripts") as advance:
        for done, file in enumerate(found):
            advance(done, len(found))
            try:
                report = api.import_transcript(file)
            except InvalidInput as error:
                skipped[str(error)].append(file)
                continue
            if report["skipped"]:
                skipped[report["skipped"]].append(file)
            totals.update(
                passages=report["passages"],
                summaries=report["summaries"],
                lessons=report["lessons"],
                fixes=report["fixes"],
            )
            totals["conversations"] += not report["skipped"]
    counts = {reason: len(files) for reason, files in skipped.items()}
    output.report({**totals, "skipped": counts}, lambda report: _show_transcripts(report, skipped))


def _transcripts_at(path: Path | None, settings: Settings) -> list[Path]:
    from agent_memory.agents.dialects import past_transcripts

    if path:
        return sorted([*path.rglob("*.jsonl"), *path.rglob("session-*.json")]) if path.is_dir() else [path]
    return past_transcripts(settings)


def _show_transcripts(report: dict[str, Any], skipped: dict[str, list[Path]]) -> None:
    nouns = {"passages": "passage", "summaries": "summary", "lessons": "lesson", "fixes": "fix"}
    taken = ", ".join(counted(report[plural], noun, plural) for plural, noun in nouns.items())
    say(f"Read {counted(report['conversations'], 'conversation')}: {taken}.")
    for reason, files in skipped.items():
        say(f"Skipped {len(files):,}: {reason} ({files[-1]}{' and others' if len(files) > 1 else ''})")


def _show_report(report: SourceImport) -> None:
    source, place = report["source"], _short(report["path"] or "")
    if not place:
        say(f"Nothing to import: no {source} was found. If it lies elsewhere, give its PATH.")
    elif not (report["found"] or report["retired"]):
        say(f"Nothing to import: {place} does not exist.")
    elif not (report["files"] or report["retired"]):
        why = "" if report["skipped"] or report["unmapped"] else f": it holds no files that `import {source}` reads"
        say(f"Nothing was imported from {place}{why}.")
    else:
        say(
            f"Read {counted(report['files'], 'file')} in {place}: {report['added']:,} added, "
            f"{report['updated']:,} updated, {report['retired']:,} retired, {report['unchanged']:,} unchanged."
        )
    for project, taken in report["taken"].items():
        say(f"  {project}: {', '.join(counted(count, category) for category, count in sorted(taken.items()))}")
    _show_skips("Skipped", report["skipped"], report["path"])
    _show_skips("Waiting for a project", report["unmapped"], report["path"])
    if report["followed"]:
        say(f"Following it. `agent-memory import disable {source}` stops that.")


def _show_status(places: list[ImportedPlace]) -> None:
    output.table(
        "Nothing has been imported. `agent-memory import --help` lists the sources.",
        source="source",
        followed="followed",
        project=lambda place: place["project"] or "each its own",
        files="files",
        entries="entries",
        skipped=lambda place: sum(skip["count"] for skip in place["skipped"]),
        last_read=output.local("read_at"),
        path=lambda place: _short(place["path"]),
    )(places)
    _show_skips("Waiting for a project", list({s["path"]: s for p in places for s in p["unmapped"]}.values()), None)


def _show_skips(heading: str, skips: Sequence[Skipped], root: str | None) -> None:
    if skips:
        say(f"{heading}:")
    for skip in skips[:_MOST_SHOWN]:
        path = skip["path"]
        name = os.path.basename(path) if path == root else _short(path.removeprefix(f"{root}/") if root else path)
        noun = "line" if len(skip["lines"]) == 1 else "lines"
        lines = f", {noun} {', '.join(map(str, skip['lines']))}" if skip["lines"] else ""
        total = f" ({skip['count']:,} in all)" if skip["count"] > len(skip["lines"]) > 0 else ""
        say(f"  {name}{lines}{total}: {skip['reason']}.")
    if len(skips) > _MOST_SHOWN:
        say(f"  --json lists the other {len(skips) - _MOST_SHOWN:,}.")


def _short(path: str) -> str:
    home = str(Path.home())
    return f"~{path.removeprefix(home)}" if path.startswith(f"{home}/") else path

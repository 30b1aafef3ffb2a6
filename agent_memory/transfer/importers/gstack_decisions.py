"""gstack's decisions.jsonl: a log of `decide` events, and of the `supersede` and `redact` events that end them."""

import json
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path

from agent_memory.transfer.importers import fields
from agent_memory.transfer.importers.model import Ending, Entry, Found, Log, Row, Skip
from cortexdb.model import digest

NAME = "decisions.jsonl"
ARCHIVE = "decisions.archive.jsonl"

_ENDINGS: dict[str, Ending] = {"supersede": "retired", "redact": "deleted"}


def log(path: Path) -> Log:
    return Log(path, _event, archived=partial(_archived, path.with_name(ARCHIVE)))


def _event(row: Row) -> Found:
    kind, target = fields.text(row, "kind").lower(), fields.text(row, "supersedes")
    if kind == "decide":
        yield _decision(row) if fields.text(row, "decision") else Skip("the decision has no text")
    elif kind not in _ENDINGS:
        yield Skip("its kind is not decide, supersede or redact")
    elif target:
        yield Entry(key=digest(target), text="", ends=_ENDINGS[kind])
    else:
        yield Skip("it does not say which decision it ends")


def _decision(row: Row) -> Entry:
    text, scope, source = (fields.text(row, name) for name in ("decision", "scope", "source"))
    key = digest(fields.text(row, "id") or text)
    if scope in ("branch", "issue"):
        text += f" (only for {scope} {fields.text(row, scope) or 'unknown'})"
    if alternatives := "; ".join(fields.texts(row, "alternatives_considered")):
        text += f"\nAlso considered: {alternatives}"
    if rationale := fields.text(row, "rationale"):
        text += f"\nWhy: {rationale}"
    confidence = min(max(fields.number(row, "confidence") or 5, 1), 10)
    return Entry(
        key=key,
        text=text,
        category="decision",
        at=fields.moment(row, "date", "ts"),
        importance=round((0.5 if source == "user" else 0.4) + 0.02 * confidence, 2),  # at most what `decide` gives
        tags=[source],
        session=fields.text(row, "session") or None,
    )


def _archived(archive: Path) -> Iterator[str]:
    """Compacting the log moves superseded decisions here, and drops redacted ones with the events that said so."""
    if not archive.is_file():
        return
    with archive.open("rb") as lines:
        for line in lines:
            with suppress(ValueError, RecursionError):
                if isinstance(row := json.loads(line), dict):
                    yield digest(fields.text(row, "id"))

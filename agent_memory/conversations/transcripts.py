"""Reading clients' transcripts: a past one whole, and of a growing one only what is new. Call these in a thread."""

import json
import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import partial
from typing import BinaryIO

from agent_memory.agents.events import Event, Json, Moment, TranscriptReader, Transcripts
from agent_memory.agents.payloads import mapping, text
from agent_memory.conversations.live import Conversation
from agent_memory.platform import files

_OF_COMPACTION = (Moment.COMPACTED, Moment.COMPACTION_SUMMARY)
_LONGEST_ROW = 16 << 20
_LONGEST_DOCUMENT = 256 << 20
_MOST_AT_ONCE = 1 << 20  # a hook needs only the latest usage and outcome, however much has been written


def events(rows: Iterable[Json], reader: TranscriptReader) -> Iterator[Event]:
    folder = branch = ""  # the last that a row named
    for row in rows:
        folder = text(row, "cwd") or text(mapping(row, "payload"), "cwd") or folder
        branch = text(row, "gitBranch") or text(mapping(row, "payload", "git"), "branch") or branch
        for event in reader.feed(row):
            event.cwd, event.branch = event.cwd or folder, "" if branch == "HEAD" else branch[:256]
            yield event


def without_asides(events: Iterable[Event]) -> Iterator[Event]:
    """Without what the agent says in mid-turn, which no hook reports. Only what follows may show that it was so."""
    said = None
    for event in events:
        if event.moment is Moment.USAGE or (event.moment is Moment.CLOSING and not event.text):
            continue
        if said and event.moment in (Moment.PROMPT, *_OF_COMPACTION):
            yield said
        said = event if event.moment is Moment.CLOSING else None
        if not said:
            yield event
    if said:
        yield said


def all_rows(path: str) -> Iterator[Json]:
    """A `.json` file is one row, however many lines it has."""
    with open(path, encoding="utf-8-sig", errors="replace") as file:
        if path.lower().endswith(".json") and (whole := list(_rows([file.read(_LONGEST_DOCUMENT)]))):
            yield from whole
        else:
            file.seek(0)
            yield from _rows(iter(partial(file.readline, _LONGEST_ROW), ""))


def news(conversation: Conversation, path: str, transcripts: Transcripts) -> list[Event]:
    """What has been added since the last look."""
    if not os.path.isfile(path):  # there is none before the first prompt
        conversation.transcript, conversation.offset = path, 0
        return []
    with suppress(OSError), open(path, "rb") as file:
        size = os.fstat(file.fileno()).st_size
        first_look = path != conversation.transcript or size < conversation.offset
        if first_look or conversation.reader is None:
            conversation.reader = transcripts.reader()
        file.seek(max(0 if first_look else conversation.offset, size - _MOST_AT_ONCE))
        found = list(events(_rows(_whole_lines(file)), conversation.reader))
        conversation.transcript, conversation.offset = path, file.tell()
        return [event for event in found if not (first_look and event.moment in _OF_COMPACTION)]
    return []


def was_interrupted(conversation: Conversation, transcripts: Transcripts | None) -> bool:
    """Whether the user broke off its turn, for which Claude Code has no hook. The next look is not affected."""
    rows = _rows(files.tail(conversation.transcript, _MOST_AT_ONCE, conversation.offset).split(b"\n"))
    moments = [event.moment for event in events(rows, transcripts.reader())] if transcripts else []
    return moments[-1:] == [Moment.INTERRUPTED]


def issued_together(path: str, one: str, other: str) -> bool:
    """Whether the model made the call `other` before it had the result of `one`. A result repeats its call's id."""
    before, found, after = files.tail(path, _MOST_AT_ONCE).partition(json.dumps(other).encode())
    mark = json.dumps(one).encode()
    return bool(found) and before.count(mark) < 2 and (mark in before or mark in after)


def _whole_lines(file: BinaryIO) -> Iterator[bytes]:
    """The file's position is left before a line that is still being written."""
    while line := file.readline(_LONGEST_ROW):
        if not line.endswith(b"\n") and len(line) < _LONGEST_ROW and not list(_rows([line])):
            file.seek(-len(line), os.SEEK_CUR)
            return
        yield line


def _rows(lines: Iterable[str | bytes]) -> Iterator[Json]:
    """A line that is not a JSON object is passed over."""
    for line in lines:
        try:
            row = json.loads(line.decode("utf-8-sig", "replace") if isinstance(line, bytes) else line)
        except (ValueError, RecursionError):
            continue
        if isinstance(row, dict):
            yield row

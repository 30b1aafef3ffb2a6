"""Reading another tool's file into entries that are within limits, redacted, and free of overriding orders."""

import hashlib
import json
import re
import stat
from collections.abc import Container, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

from agent_memory.client import wire
from agent_memory.client.arguments import LARGEST_MARKDOWN
from agent_memory.errors import InvalidInput
from agent_memory.notes import files
from agent_memory.privacy.injection_filter import override_in
from agent_memory.text import private
from agent_memory.transfer.importers.model import Document, Entry, Log, Skip
from agent_memory.transfer.importers.screening import screened
from cortexdb.model import LONGEST_TEXT
from cortexdb.redact import scrub, scrub_name

LARGEST_LOG = 256 << 20
LONGEST_LINE = wire.LARGEST_REQUEST
LONGEST_PIECE = 4000
UNFINISHED = "the last line is not whole yet, and will be read once it is"

_CHUNK = 1 << 20
_CR_BETWEEN_ROWS = re.compile(rb"\}[ \t]*\r+[ \t]*\{")


class Reader:
    """All of it touches the disk, so call it in a thread. It raises `InvalidInput` for a file that it cannot take."""

    def __init__(self, file: Log | Document) -> None:
        self.file = file
        self._start = (0, 0, hashlib.blake2b(digest_size=12))  # bytes, lines and their hash
        self._entries: list[Entry | Skip] = []
        self.position = 0
        self.digest = ""

    def resume(self, position: int, digest: str) -> bool:
        """Start after the bytes that were read before, if they are still the same."""
        if not position or isinstance(self.file, Document):
            return False
        _check(self.file.path, LARGEST_LOG)
        seen, lines, left = hashlib.blake2b(digest_size=12), 0, position
        with self.file.path.open("rb") as stream:
            while chunk := stream.read(min(left, _CHUNK)):
                seen.update(chunk)
                lines, left = lines + chunk.count(b"\n"), left - len(chunk)
        if seen.hexdigest() == digest:
            self._start = (position, lines, seen)
        return self._start[0] > 0

    def read(self) -> Iterator[Entry | Skip]:
        if isinstance(self.file, Log):
            yield from self._rows(self.file, None)
            return
        _check(self.file.path, LARGEST_MARKDOWN)
        try:
            text = files.read(self.file.path)
        except InvalidInput:
            raise InvalidInput("it is not UTF-8 text. Save it as UTF-8") from None
        for found in self.file.read(private.covered(text)):
            for item in [found] if isinstance(found, Skip) else _screened_section(found):
                self._entries.append(item)
                yield item

    def again(self, lines: Container[int]) -> Iterator[Entry]:
        """The entries at these lines. A log is read twice so that its text need not be held in memory."""
        found = self._rows(self.file, lines) if isinstance(self.file, Log) else self._entries
        return (entry for entry in found if isinstance(entry, Entry) and entry.line in lines)

    def _rows(self, log: Log, only: Container[int] | None) -> Iterator[Entry | Skip]:
        _check(log.path, LARGEST_LOG)
        position, first, seen = self._start
        seen = seen.copy()
        with log.path.open("rb") as stream:
            stream.seek(position)
            read_line = partial(stream.readline, LONGEST_LINE + 1)
            for number, line in enumerate(iter(read_line, b""), first + 1):
                if len(line) > LONGEST_LINE:
                    yield Skip("the line is over the limit of 16 MiB", number)
                    while not line.endswith(b"\n") and (rest := read_line()):
                        seen.update(line)
                        line = rest
                elif line.strip(b"\xef\xbb\xbf \t\r\n") and (only is None or number in only):
                    if (row := _parsed(line)) is not None:
                        for found in log.read(row):
                            item = replace(found, line=number)
                            # What is read again is used only if it is what passed the first time.
                            yield item if isinstance(item, Skip) else _checked(item, screen=only is None)
                    elif _CR_BETWEEN_ROWS.search(line):
                        yield Skip("the lines end in CR alone. Save the file with LF or CRLF line ends", number)
                    elif line.endswith(b"\n") or not line.lstrip(b"\xef\xbb\xbf \t").startswith(b"{"):
                        yield Skip("the line is not a JSON object in UTF-8", number)
                    else:
                        yield Skip(UNFINISHED, number)
                        break
                seen.update(line)
                if only is None:
                    self.position = stream.tell()
        if only is None:
            self.position, self.digest = max(self.position, position), seen.hexdigest()


def _check(path: Path, largest: int) -> None:
    status = path.stat()
    if not stat.S_ISREG(status.st_mode):
        raise InvalidInput("it is not a plain file")
    if status.st_size > largest:
        raise InvalidInput(f"its {status.st_size:,} bytes are over the limit of {largest >> 20} MiB. Split it")


def _parsed(line: bytes) -> dict[str, object] | None:
    try:
        row = json.loads(line.decode("utf-8-sig"))
    except (ValueError, RecursionError):
        return None
    return row if isinstance(row, dict) else None


def _checked(entry: Entry, *, screen: bool = True) -> Entry | Skip:
    if sum(map(len, (entry.title, entry.text, *entry.next_steps))) > LONGEST_TEXT:
        return Skip(f"the entry is over the limit of {LONGEST_TEXT:,} characters", entry.line)
    if screen and (reason := _override(entry)):
        return Skip(reason, entry.line)
    return _redacted(entry)


def _override(entry: Entry) -> str | None:
    worded = (label for label in (*entry.tags, *entry.files) if " " in label)  # a slug is a name, not an order
    return override_in("\n".join((entry.title, entry.text, *entry.next_steps, *worded)))


def _redacted(entry: Entry) -> Entry:
    key, steps = scrub_name(entry.key), [scrub(step) for step in entry.next_steps]
    return replace(entry, key=key, title=scrub(entry.title), text=scrub(entry.text), next_steps=steps)


def _screened_section(entry: Entry) -> Iterator[Entry | Skip]:
    if _override(entry):
        text, skips = screened(entry.text, entry.line)
        yield from skips
        reasons = [override_in(step) for step in entry.next_steps]
        yield from (Skip(reason, entry.line) for reason in reasons if reason)
        steps = [step for step, reason in zip(entry.next_steps, reasons, strict=True) if not reason]
        entry = replace(entry, text=text, next_steps=steps)
        if reason := _override(entry):
            yield Skip(reason, entry.line)
            return
    if entry.category == "session":
        yield _checked(entry if entry.text else replace(entry, title="", text=entry.title), screen=False)
        return
    entry = _redacted(entry)  # whole, so that no secret is cut in two first
    for number, piece in enumerate(_pieces(entry.text)):
        yield replace(entry, key=f"{entry.key}\n{number}", text=piece)


def _pieces(text: str) -> Iterator[str]:
    """Cut between lines where that can be done, so that a line stays recognisable in any piece."""
    for piece in re.finditer(
        rf"(?s)\S.{{0,{LONGEST_PIECE}}}(?=\n|\Z)|\S.{{0,{LONGEST_PIECE}}}(?=\s)|\S{{1,{LONGEST_PIECE}}}", text
    ):
        yield piece[0].rstrip()

"""Reads another tool's file into entries that are within limits, redacted, and free of prompt injection."""

import hashlib
import json
import re
import stat
from collections.abc import Container, Iterable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

from agent_memory.client import wire
from agent_memory.client.arguments import LARGEST_MARKDOWN
from agent_memory.errors import InvalidInput
from agent_memory.notes import files
from agent_memory.privacy.injection_filter import ROLE_TAG, override_in
from agent_memory.text import markdown, private
from agent_memory.text.patterns import regex
from agent_memory.transfer.importers.interface import Document, Entry, Log, Skip
from cortexdb.model import LONGEST_TEXT
from cortexdb.redact import scrub, scrub_name

LARGEST_LOG = 256 << 20
LONGEST_LINE = wire.LARGEST_REQUEST
LONGEST_PIECE = 4000
UNFINISHED = "the last line is not whole yet, and will be read once it is"

_CHUNK = 1 << 20
_CR_BETWEEN_ROWS = re.compile(rb"\}[ \t]*\r+[ \t]*\{")
_LIST_ITEM = regex(r"(?:[-*+]|\d{1,3}[.)]) ")
_TAG = regex(rf"<(/?){ROLE_TAG}>", re.IGNORECASE)


class Reader:
    """Every method reads the disk, so call them in a thread. A file that cannot be used raises `InvalidInput`."""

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
        _require_readable(self.file.path, LARGEST_LOG)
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
        _require_readable(self.file.path, LARGEST_MARKDOWN)
        try:
            text = files.read(self.file.path)
        except InvalidInput:
            raise InvalidInput("it is not UTF-8 text. Save it as UTF-8") from None
        for found in self.file.read(private.covered(text)):
            for item in [found] if isinstance(found, Skip) else _screened_section(found):
                self._entries.append(item)
                yield item

    def read_again(self, lines: Container[int]) -> Iterator[Entry]:
        """The entries at these lines. A log is read twice so that its text need not be held in memory."""
        found = self._rows(self.file, lines) if isinstance(self.file, Log) else self._entries
        return (entry for entry in found if isinstance(entry, Entry) and entry.line in lines)

    def _rows(self, log: Log, only: Container[int] | None) -> Iterator[Entry | Skip]:
        """Read every line and advance `position` and `digest`; or with `only`, read those lines a second time."""
        _require_readable(log.path, LARGEST_LOG)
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
                elif only is None or number in only:
                    # A second reading is not screened: it is used only if it matches what passed the first time.
                    items = _entries_of_line(log, line, number, screen=only is None)
                    if items is None:
                        yield Skip(UNFINISHED, number)
                        break
                    yield from items
                seen.update(line)
                if only is None:
                    self.position = stream.tell()
        if only is None:
            self.position, self.digest = max(self.position, position), seen.hexdigest()


def _entries_of_line(log: Log, line: bytes, number: int, screen: bool) -> Iterable[Entry | Skip] | None:
    """`None` for a last line that the tool is still writing."""
    if not line.strip(b"\xef\xbb\xbf \t\r\n"):
        return []
    if (row := _parsed(line)) is not None:
        items = (replace(item, line=number) for item in log.read(row))
        return (item if isinstance(item, Skip) else _checked(item, screen=screen) for item in items)
    if _CR_BETWEEN_ROWS.search(line):
        return [Skip("the lines end in CR alone. Save the file with LF or CRLF line ends", number)]
    if line.endswith(b"\n") or not line.lstrip(b"\xef\xbb\xbf \t").startswith(b"{"):
        return [Skip("the line is not a JSON object in UTF-8", number)]
    return None


def _require_readable(path: Path, largest: int) -> None:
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
        text, skips = without_overrides(entry.text, entry.line)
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


def without_overrides(text: str, line: int) -> tuple[str, list[Skip]]:
    """Drop each paragraph or list item that gives overriding orders, along with whatever it introduces.

    `line` is the number of the text's first line.
    """
    kept, skips = [], []
    # What may carry on an order that was dropped: the passage after its colon, that list, and the rest of its tag.
    after_colon = in_list = in_tag = False
    for passage in _passages(text):
        is_item = bool(_LIST_ITEM.match(passage))
        continues_order = after_colon or in_tag or (in_list and is_item)
        if reason := override_in(passage):
            skips.append(Skip(reason, line + _line_of_order(passage)))
        if reason or continues_order:
            after_colon = passage.rstrip("*_ \t\n").endswith(":")
            if slashes := _TAG.findall(passage):
                in_tag = not slashes[-1]
        else:
            kept.append(passage)
        in_list = continues_order and is_item
        line += passage.count("\n")
    return "".join(kept).strip(), skips


def _line_of_order(passage: str) -> int:
    return next((number for number, line in enumerate(passage.split("\n")) if override_in(line)), 0)


def _passages(text: str) -> Iterator[str]:
    """Paragraphs and list items, each with its indented lines and trailing blanks. Fenced code is never cut."""
    lines: list[str] = []
    for section in markdown.parse(text):
        for block in section.lines:
            if lines and _starts_passage(block, lines):
                yield "".join(lines)
                lines = []
            lines.append(f"{block}\n")
    yield "".join(lines)


def _starts_passage(block: str, current: list[str]) -> bool:
    if not block.strip():
        return False
    if _LIST_ITEM.match(block):
        return True
    if _LIST_ITEM.match(current[0]):
        return not block[0].isspace()
    return not current[-1].strip()

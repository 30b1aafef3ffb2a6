"""What an importer is given, and what it gives back."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, NamedTuple, Protocol

from agent_memory.client.arguments import Kind
from agent_memory.transfer.importers.survey import Known, Survey

Row = Mapping[str, Any]
Category = Literal["note", "lesson", "decision", "session"]
Ending = Literal["retired", "deleted"]


@dataclass(frozen=True, slots=True, kw_only=True)
class Entry:
    """A memory to be."""

    key: str  # its identity in its file. Of those that share one the latest `at` wins, and among equals the first
    text: str
    title: str = ""  # shown before the text
    category: Category = "note"
    kind: Kind = "semantic"
    at: float | None = None  # by default when the file was changed
    at_is_last_edit: bool = True  # so it also moves on when another section of its note is edited
    importance: float = 0.5
    tags: Sequence[str] = ()
    files: Sequence[str] = ()
    commit: str | None = None
    session: str | None = None
    next_steps: Sequence[str] = ()
    user_stated: bool = False  # only then may a lesson stop a tool call
    ends: Ending | None = None  # then it is no memory, but an event that ends the entry with its key
    line: int = 0


@dataclass(frozen=True, slots=True)
class Skip:
    reason: str  # it is saved, so it never quotes the file
    line: int = 0


Found = Iterable[Entry | Skip]


class Log(NamedTuple):
    """A file of JSON Lines, and the reader of one row."""

    path: Path
    read: Callable[[Row], Found]
    # Only for a log whose events end one another: the keys of the entries that the tool has moved out of it as history.
    # Any other entry that leaves such a log was expunged.
    archived: Callable[[], Iterable[str]] | None = None


class Document(NamedTuple):
    """A Markdown file, and the reader of its text."""

    path: Path
    read: Callable[[str], Found]


class Shelf(NamedTuple):
    """The files of one project."""

    path: Path
    files: Sequence[Log | Document]
    # The caller's project, all of them, or the folders and projects in which the tool may have written these.
    owner: Literal["caller", "global"] | Callable[[], Iterable[str | Known]] = "caller"
    loose: bool = False  # it lies outside the tool's own folders, so it is the caller's unless it proves another's


class Importer(Protocol):
    def locate(self, survey: Survey) -> Path | None:
        """Where the tool keeps its memory, which need not exist yet."""

    def shelves(self, root: Path, survey: Survey) -> Iterable[Shelf]:
        """What is at `root`, which exists: the place that `locate` gave, or any path that the user did."""

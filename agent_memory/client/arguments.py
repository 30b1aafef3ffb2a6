"""The types of operations' arguments, with their limits. The service enforces them and the CLI reads them."""

import os
from collections.abc import Sequence
from datetime import date, datetime, timedelta
from typing import Annotated, Any, Literal, NamedTuple, Required, TypedDict


class Chars(NamedTuple):
    """Text of at most `most` characters. Secrets are redacted from it on arrival."""

    most: int
    blank: bool = False  # it may be empty
    line: bool = False  # control characters are stripped
    redact: bool = True
    folder: bool = False  # bytes that are not UTF-8 are escaped, so that it can still be found
    exact: bool = False  # it is looked up or compared, so a part that merely looks random stays
    stored: bool = False  # a store has accepted it before, so only a marked secret goes


class Between(NamedTuple):
    least: float
    most: float


class Items(NamedTuple):
    most: int


class Moment(NamedTuple):
    """A `datetime`, or text that the client reads with `text.times`; a daemon gets seconds since the epoch."""

    meaning: Literal["past", "end", "future"] = "past"


class Duration(NamedTuple):
    """Seconds, a `timedelta`, or text that the client reads with `text.durations`; a daemon gets seconds."""

    or_text: bool = False  # other text is passed on


class Document(NamedTuple):
    """Any JSON value of at most `most` characters. Secrets are redacted from it on arrival."""

    most: int


LARGEST_MARKDOWN = 8 * 1024 * 1024

Name = Annotated[str, Chars(256, line=True, exact=True)]
Text = Annotated[str, Chars(64_000)]
TextOrBlank = Annotated[str, Chars(64_000, blank=True)]
Query = Annotated[str, Chars(64_000, blank=True, exact=True)]  # which is never stored
Compared = Annotated[str, Chars(64_000, blank=True, redact=False)]  # of which only a hash or a redacted label is stored
Raw = Annotated[str, Chars(16 * 1024 * 1024, blank=True, redact=False)]  # redacted once it has been parsed
Secret = Annotated[str, Chars(64_000, redact=False)]  # to be sought as it is, and never stored
Markdown = Annotated[str, Chars(LARGEST_MARKDOWN, blank=True)]
PathText = Annotated[str | os.PathLike[str], Chars(4096, line=True, exact=True)]
Folder = Annotated[str | os.PathLike[str], Chars(4096, line=True, redact=False, folder=True)]
Time = Annotated[datetime | str, Moment()]
EndTime = Annotated[datetime | str, Moment("end")]
FutureTime = Annotated[datetime | str, Moment("future")]
SpokenTime = Annotated[date | str, Chars(100, blank=True)]  # or words, which a daemon reads in the caller's zone
Seconds = Annotated[float | timedelta | str, Between(0.001, 1e9), Duration()]
Interval = Annotated[float | timedelta, Between(0.001, 1e9), Duration(or_text=True)]
Monotonic = Annotated[float, Between(0, 1e12)]
Wait = Annotated[float | timedelta | str, Between(0, 86_400), Duration()]
Count = Annotated[int, Between(0, 1e12)]
Limit = Annotated[int, Between(1, 1e6)]
PageSize = Annotated[int, Between(1, 500)]
Budget = Annotated[int, Between(20, 1e6)]
Priority = Annotated[int, Between(0, 1000)]
Importance = Annotated[float, Between(0, 1)]
Json = Annotated[Any, Document(1_000_000)]
Names = Annotated[Sequence[Name], Items(1000)]
Texts = Annotated[Sequence[Text], Items(1000)]
Paths = Annotated[Sequence[PathText], Items(1000)]
Records = Annotated[Sequence[Any], Items(10_000)]

# Labels and redaction can make what is stored longer than what was given.
Stored = Annotated[str, Chars(256_000, stored=True)]
Label = Annotated[str, Chars(8192, blank=True, line=True, exact=True)]

Kind = Literal["episodic", "semantic", "procedural", "working"]
Category = Literal[
    "note", "lesson", "proposal", "fix", "decision", "session", "passage", "commit", "section", "directive"
]
Scope = Literal["project", "global"]
TaskStatus = Literal["pending", "leased", "done", "dead", "cancelled"]


class Locator(TypedDict, total=False):
    """Which project a request is for. With none of these it is global."""

    cwd: Folder  # the repository around it, else global
    folder: Folder  # the repository around it, else that folder as a project
    name: Name
    typed: bool  # the name may be mistyped, so it makes no project whose name is nearly that of another


class NewMemory(TypedDict, total=False):
    """The arguments of `remember`."""

    text: Required[Text]
    kind: Kind
    tags: Names
    importance: Importance
    at: Time | None
    session: Name | None
    key: Name | None
    files: Paths
    ttl: Seconds | None
    scope: Scope

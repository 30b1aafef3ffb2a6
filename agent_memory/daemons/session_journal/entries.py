"""What the journal keeps of an event: short, redacted, and without anything that Atlas itself said."""

import os
from collections.abc import Callable, Iterable, Sequence
from typing import Literal, NamedTuple

from agent_memory.agents.events import Event, Moment
from agent_memory.config import CONTROL_CHARACTERS
from agent_memory.conversations.typed import typed_words, without_echoes
from agent_memory.core.conversations import CHILD
from agent_memory.lessons.fixes import Step, hidden_failure
from agent_memory.privacy.exclusion import is_excluded, names_excluded, real_path
from agent_memory.projects.paths import as_text, on_disk
from cortexdb.redact import clean, scrub

STEPS_TO_A_FIX = 60  # how far back a failure is looked for

_LONGEST_TEXT = 8000


class Entry(NamedTuple):
    kind: Literal["prompt", "command", "edit", "plan", "closing"]
    text: str
    at: float
    failed: bool | None = None
    output: str = ""
    elsewhere: bool = False  # it is not of its conversation's project


def from_event(event: Event, at: float, excluded: Sequence[str] | None, relative: Callable[[str], str]) -> list[Entry]:
    """It reads the disk and can take a while, so call it in a thread. The event's paths must be absolute."""
    if event.moment in (Moment.PROMPT, Moment.CLOSING, Moment.TURN_END):
        text = shortened(typed_words(event.text) if event.moment is Moment.PROMPT else without_echoes(event.text))
        return [Entry("prompt" if event.moment is Moment.PROMPT else "closing", text, at)] if text else []
    call = event.call
    if call is None or event.moment in (Moment.BEFORE_TOOL, Moment.WAITING):
        return []
    if call.plan is not None:
        return [Entry("plan", shortened("\n".join(" ".join(item.split()) for item in call.plan)), at)]
    if call.command:
        if not call.failed and hidden_failure(call.command, call.output):
            call.failed = True  # as in `npm test | tail`, which exits with 0
        if names_excluded(excluded, call.command, event.cwd):
            return []
        return [
            Entry("command", shortened(call.command), at, call.failed, shortened(call.output) if call.failed else "")
        ]
    paths = () if call.failed else call.paths
    return [Entry("edit", scrub(relative(path)), at) for path in paths if not is_excluded(excluded, path)]


def shortened(text: str) -> str:
    text = scrub(text).strip()  # first, so that no secret is cut in two
    if len(text) <= _LONGEST_TEXT:
        return text
    return f"{text[: _LONGEST_TEXT // 3]}\n[…]\n{text[-_LONGEST_TEXT * 2 // 3 :]}"


def as_steps(entries: Iterable[Entry]) -> list[Step]:
    return [Step(e.kind, e.text, bool(e.failed), e.output) for e in entries if e.kind == "command" or e.kind == "edit"]


def make_absolute(event: Event, excluded: Sequence[str] | None) -> None:
    def resolved(path: str) -> str:
        return as_text(real_path(excluded, on_disk(path)))

    event.cwd, event.transcript = resolved(clean_path(event.cwd) or "/"), clean_path(event.transcript)
    if event.call:
        event.call.paths = [resolved(os.path.join(event.cwd, clean_path(path))) for path in event.call.paths]


def clean_path(path: str) -> str:
    return CONTROL_CHARACTERS.sub("", as_text(path[:4096]))


def session_key(text: str) -> str:
    return CONTROL_CHARACTERS.sub("", clean(text[:100])).replace(CHILD, "-")

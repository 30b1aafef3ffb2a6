"""The journal's entries, made from events."""

from collections.abc import Callable, Iterable, Sequence
from typing import Literal, NamedTuple

from agent_memory.agents.events import Event, Moment
from agent_memory.config import CONTROL_CHARACTERS
from agent_memory.conversations.reduction import reduced
from agent_memory.lessons.fixes import Step
from agent_memory.text.names import SUBAGENT_MARK
from cortexdb.redact import clean

STEPS_TO_A_FIX = 60  # how far back a failure is looked for


class Entry(NamedTuple):
    kind: Literal["prompt", "command", "edit", "plan", "closing"]
    text: str
    at: float
    failed: bool | None = None
    output: str = ""
    elsewhere: bool = False  # it is not of its conversation's project


def from_event(event: Event, at: float, excluded: Sequence[str] | None, relative: Callable[[str], str]) -> list[Entry]:
    """It reads the disk and can take a while, so call it in a thread. The event's paths must be absolute."""
    if event.moment in (Moment.BEFORE_TOOL, Moment.WAITING):
        return []
    kept = reduced(event, excluded)
    if event.moment in (Moment.PROMPT, Moment.CLOSING, Moment.TURN_END):
        return [Entry("prompt" if event.moment is Moment.PROMPT else "closing", kept.text, at)] if kept.text else []
    if event.call is None or (call := kept.call) is None:
        return []
    event.call.failed = call.failed  # its output may have shown a failure that its exit status hid
    if call.plan is not None:
        return [Entry("plan", "\n".join(call.plan), at)]
    if call.command:
        return [Entry("command", call.command, at, call.failed, call.output)]
    return [] if call.failed else [Entry("edit", relative(path), at) for path in call.paths]


def as_steps(entries: Iterable[Entry]) -> list[Step]:
    return [Step(e.kind, e.text, bool(e.failed), e.output) for e in entries if e.kind == "command" or e.kind == "edit"]


def session_key(text: str) -> str:
    return CONTROL_CHARACTERS.sub("", clean(text[:100])).replace(SUBAGENT_MARK, "-")

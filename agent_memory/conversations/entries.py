"""The journal's entries, and how an event is reduced to what may be stored.

That is short, redacted, and free of anything that is excluded or that a tool merely printed. A hook that cannot reach
the service spools the reduced event, so this module must stay quick to import.
"""

import json
import os
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import Literal, NamedTuple

from agent_memory.agents.events import Call, Event, Moment
from agent_memory.agents.typed import typed_words, without_echoes
from agent_memory.config import CONTROL_CHARACTERS
from agent_memory.conversations import withholding
from agent_memory.conversations.withholding import WITHHELD, Withheld
from agent_memory.lessons.fixes import Step, outcomes
from agent_memory.lessons.fixes.excerpt import error_excerpt
from agent_memory.platform.paths import as_text, on_disk
from agent_memory.projects.exclusion import is_excluded, mentions_excluded, names_excluded, quotes_excluded, real_path
from agent_memory.text import cuts, private
from agent_memory.text.names import SUBAGENT_MARK
from cortexdb.redact import clean, scrub, scrub_name

STEPS_TO_A_FIX = 60  # how far back a failure is looked for

_LONGEST_TEXT = 8000
_LONGEST_MESSAGE = 20_000  # of the agent's, which becomes passages
# The arguments that say what a call is about. The others hold what it writes, sends or types.
_NAMING_ARGUMENTS = ("file_path", "notebook_path", "path", "dir_path", "pattern", "glob", "url", "query", "offset")

# A `plan` is the agent's to-do list. An `accepted_plan` is a document that its user has approved.
Kind = Literal["prompt", "correction", "command", "edit", "plan", "accepted_plan", "closing", "compaction"]
_MESSAGES: dict[Moment, Kind] = {
    Moment.PROMPT: "prompt",
    Moment.CORRECTION: "correction",
    Moment.PLAN_ACCEPTED: "accepted_plan",
    Moment.COMPACTION_SUMMARY: "compaction",
    Moment.CLOSING: "closing",
    Moment.TURN_END: "closing",
}


class Entry(NamedTuple):
    kind: Kind
    text: str
    at: float
    failed: bool | None = None
    output: str = ""  # of a command that failed; for a correction, the call that was rejected
    elsewhere: bool = False  # it is not of its conversation's project
    confidential: bool = False  # it may repeat something private or excluded, so its words are not stored

    def as_stored(self) -> "Entry":
        return self._replace(text=WITHHELD, output="") if self.confidential else self


def from_event(event: Event, at: float, excluded: Sequence[str] | None, relative: Callable[[str], str]) -> list[Entry]:
    """The entries for an event whose paths are absolute. It reads the disk, so call it in a thread."""
    if event.moment in (Moment.BEFORE_TOOL, Moment.WAITING):
        return []
    kept = reduced(event, excluded)
    event.withheld = kept.withheld
    if kind := _MESSAGES.get(event.moment):
        confidential = tells_of_excluded(kept, excluded)
        return [Entry(kind, kept.text, at, output=kept.rejected, confidential=confidential)] if kept.text else []
    if event.call is None or (call := kept.call) is None:
        return []
    event.call.failed = call.failed  # its output may have told more than its exit status
    if call.plan is not None:
        return [Entry("plan", "\n".join(call.plan), at)]
    if call.command:
        return [Entry("command", call.command, at, call.failed, call.output)]
    return [] if call.failed else [Entry("edit", relative(path), at) for path in call.paths]


def screened(entries: Iterable[Entry], event: Event, withheld: Withheld) -> list[Entry]:
    """The event's entries, with those marked whose words are withheld. An edit is only a path, and stays."""
    is_covered = withholding.covers(event, withheld)

    def screen(entry: Entry) -> Entry:
        if entry.kind == "correction" and withheld == "this turn":  # the agent wrote the call that it rejects
            return entry._replace(output=WITHHELD)
        if not is_covered or entry.kind == "edit":
            return entry
        return entry._replace(text="") if entry.kind == "plan" else entry._replace(confidential=True)

    return list(map(screen, entries))


def screened_event(event: Event, withheld: Withheld, excluded: Sequence[str] | None) -> Event:
    """The same for a reduced event that is stored as it is."""
    is_covered = withholding.covers(event, withheld)
    if is_covered or tells_of_excluded(event, excluded):
        event = replace(event, text=event.text and WITHHELD, waits_on="")
    if withheld == "this turn":
        event = replace(event, rejected=event.rejected and WITHHELD)
    if is_covered and (call := event.call):
        command, question = call.command and WITHHELD, call.question and WITHHELD
        event = replace(event, call=replace(call, command=command, question=question, output="", plan=call.plan and []))
    return event


def tells_of_excluded(event: Event, excluded: Sequence[str] | None) -> bool:
    """Whether a reduced event's text names an excluded path, or did before it was spooled."""
    return event.text == WITHHELD or mentions_excluded(excluded, event.text, event.cwd)


def as_steps(entries: Iterable[Entry]) -> list[Step]:
    return [Step(e.kind, e.text, e.failed, e.output) for e in entries if e.kind == "command" or e.kind == "edit"]


def session_key(text: str) -> str:
    """A client's session id, made fit to store."""
    return CONTROL_CHARACTERS.sub("", clean(text[:100])).replace(SUBAGENT_MARK, "-")


def make_absolute(event: Event, excluded: Sequence[str] | None) -> None:
    def resolved(path: str) -> str:
        return as_text(real_path(excluded, on_disk(path)))

    event.cwd, event.transcript = resolved(clean_path(event.cwd) or "/"), clean_path(event.transcript)
    if event.call:
        event.call.paths = [resolved(os.path.join(event.cwd, clean_path(path))) for path in event.call.paths]


def clean_path(path: str) -> str:
    return CONTROL_CHARACTERS.sub("", as_text(path[:4096]))


def reduced(event: Event, excluded: Sequence[str] | None) -> Event:
    """The part of an event that may be stored. Its paths must be absolute. Reducing twice changes nothing more."""
    text = typed_words(event.text) if event.moment is Moment.PROMPT else without_echoes(event.text)
    event = replace(event, withheld=event.withheld or _has_what_is_withheld(event, text, excluded))
    waits_on = event.waits_on
    if event.moment is Moment.WAITING and names_excluded(excluded, f"{waits_on} {text}", event.cwd):
        text = waits_on = ""
    if event.rejected and names_excluded(excluded, event.rejected, event.cwd):
        return replace(event, text="", rejected="", withheld=True)
    call = event.call and _reduced_call(event.call, event.cwd, excluded)
    text = shortened(text, _LONGEST_TEXT if event.moment is Moment.PROMPT else _LONGEST_MESSAGE)
    return replace(event, text=text, waits_on=shortened(waits_on), rejected=shortened(event.rejected), call=call)


def shortened(text: str, longest: int = _LONGEST_TEXT) -> str:
    text = scrub(cuts.head_and_tail(text)).strip()  # before the cut below, which could split a secret
    if len(text) <= longest:
        return text
    head = longest // 3
    return text[:head] + cuts.GAP + text[head + len(cuts.GAP) - longest :]


def subject_of(arguments: str) -> str:
    """Of a call's arguments, as JSON, those that say what it is about."""
    try:
        given = json.loads(arguments)
        naming = {name: given[name] for name in _NAMING_ARGUMENTS if name in given}
    except (ValueError, TypeError, RecursionError):
        return ""
    return shortened(json.dumps(naming, ensure_ascii=False)) if naming else ""


def _has_what_is_withheld(event: Event, typed: str, excluded: Sequence[str] | None) -> bool:
    """Whether the agent has seen something of which nothing may be kept."""
    if event.moment in (Moment.PROMPT, Moment.CORRECTION):
        return any(private.spans(event.text)) or mentions_excluded(excluded, private.dropped(typed), event.cwd)
    if not (excluded and (call := event.call)):
        return False
    named = f"{call.command} {subject_of(call.arguments)}"
    folder = os.path.join(event.cwd, clean_path(call.folder))
    if names_excluded(excluded, named, folder) or any(is_excluded(excluded, path) for path in call.paths):
        return True
    return quotes_excluded(excluded, call.output, folder)


def _reduced_call(call: Call, cwd: str, excluded: Sequence[str] | None) -> Call:
    kept = replace(
        call,
        tool=scrub_name(call.tool[:200]),
        arguments="",
        command="",
        folder="",
        content="",
        output="",
        paths=[scrub_name(path) for path in call.paths if not is_excluded(excluded, path)],
        plan=None if call.plan is None else _reduced_plan(call.plan, cwd, excluded),
        question=shortened(call.question),
    )
    if not call.command:
        return kept
    if call.failed and (outcomes.never_ran(call.output) or call.output.startswith("<tool_use_error>")):
        return replace(kept, failed=None)
    if not call.failed and call.output and outcomes.hides_status(call.command):
        shown = outcomes.failed_by_output(call.command, call.output)  # `npm test | tail` exits with 0
        if shown is not False:  # one that runs in the background has not passed yet
            kept.failed = shown
    folder = os.path.join(cwd, clean_path(call.folder))
    if not names_excluded(excluded, call.command, folder):
        kept.command, kept.folder = shortened(call.command), call.folder
        error = error_excerpt(call.output).splitlines() if kept.failed else []
        kept.output = "\n".join(line for line in error if not names_excluded(excluded, line, folder))
    return kept


def _reduced_plan(items: Sequence[str], cwd: str, excluded: Sequence[str] | None) -> list[str]:
    lines = shortened("\n".join(" ".join(item.split()) for item in items)).splitlines()
    return [line for line in lines if not mentions_excluded(excluded, line, cwd)]

"""The events in a hook's input, and the form in which they wait in the spool.

The spool is a file too, so it holds the reduced events and never the client's own input.
"""

import json
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict, fields, replace
from pathlib import Path
from typing import Any, cast

from agent_memory.agents.dialects import DIALECTS
from agent_memory.agents.events import Call, Dialect, Event, Json, Moment
from agent_memory.agents.expansions import before_expansion, with_accepted_plans
from agent_memory.client import spool
from agent_memory.conversations import withholding
from agent_memory.conversations.entries import make_absolute, reduced, screened_event
from agent_memory.conversations.withholding import Withheld
from agent_memory.platform import files
from agent_memory.projects.exclusion import is_excluded
from cortexdb.redact import scrub

_SPOOLED = "atlas_events"
_WITHHELD = "atlas_withheld"  # the state of their conversation after them
_SOME_COMMAND = "…"  # the service needs to know only that one is running
_TRANSCRIPT_TAIL = 1 << 20


def events_in(dialect: Dialect, payload: Json, process: str | None, excluded: Sequence[str] | None) -> list[Event]:
    """The events, with absolute paths and with prompts as they were typed. It reads the disk."""
    if _SPOOLED in payload:
        return [_decoded(saved) for saved in payload[_SPOOLED]]
    events = dialect.parse(payload)
    for event in events:
        if event.moment is Moment.PROMPT:
            event.text = before_expansion(dialect.name, payload, process)
        make_absolute(event, excluded)
    return list(with_accepted_plans(events))


def for_spool(
    args: Mapping[str, Any],
    excluded: Sequence[str] | None,
    in_excluded_project: Callable[[Event], bool] = lambda _: False,
    withheld_before: Callable[[str], Withheld] = lambda _: "",
) -> dict[str, Any] | None:
    """The arguments of `answer_hook`, with no more in them than the journal would keep. `None` if there is no event."""
    dialect, title = DIALECTS.get(args["client"]), args.get("task_title")
    try:
        payload = json.loads(args["input"].removeprefix("\ufeff"))
    except (ValueError, RecursionError):
        return None
    if dialect is None or not isinstance(payload, dict):
        return None
    if not (events := events_in(dialect, payload, args.get("process"), excluded)):
        return None
    first = events[0]
    if is_excluded(excluded, first.cwd) or in_excluded_project(first):
        absence = Event(moment=first.moment, session=first.session, excluded=True)
        return {"client": dialect.name, "deadline": args["deadline"], "input": _encoded([absence], "this turn")}
    kept, withheld = [], withheld_before(first.session)
    for event in events:
        event = _spooled(dialect, event, excluded, has_title=bool(title))
        withheld = withholding.after(event, withheld, has_words=bool(event.text or title))
        kept.append(screened_event(event, withheld, excluded))
    return {**args, "input": _encoded(kept, withheld), "task_title": title and scrub(title)}


def withheld_in_spool(folder: Path, session: str) -> Withheld | None:
    """A conversation's state after its last spooled event, if it has one."""
    for path in reversed(spool.waiting(folder)):
        with suppress(OSError, ValueError, LookupError, TypeError):  # it was replayed just now, or is no hook's
            saved = json.loads(json.loads(Path(path).read_bytes())["args"]["input"])
            if saved[_SPOOLED][0]["session"] == session:
                return cast(Withheld, saved[_WITHHELD])
    return None


def _spooled(dialect: Dialect, event: Event, excluded: Sequence[str] | None, *, has_title: bool) -> Event:
    call = event.call
    if event.moment is Moment.PROMPT and has_title and not event.subagent:
        event.text = ""  # the task's title is recorded in its place
    elif call and event.moment is Moment.BEFORE_TOOL:  # it is too late to stop it, and it may never run
        event.call = Call(tool=call.tool, id=call.id, question=call.question, command=call.command and _SOME_COMMAND)
    elif call and call.command and call.failed is None and dialect.outcomes_in_transcript:
        event.call = replace(call, failed=_has_failed(dialect, event.transcript, call.id))
    return reduced(event, excluded)


def _has_failed(dialect: Dialect, transcript: str, call_id: str) -> bool | None:
    """What the end of the transcript says of a call. Its output is needed only if it failed."""
    if not (dialect.transcripts and call_id):
        return None
    reader, failed, quoted_id = dialect.transcripts.reader(), None, json.dumps(call_id).encode()
    for line in (line for line in files.tail(transcript, _TRANSCRIPT_TAIL).splitlines() if quoted_id in line):
        with suppress(ValueError, RecursionError, AttributeError):
            for found in reader.feed(json.loads(line)):
                failed = found.call.failed if found.call and found.call.id == call_id else failed
    return failed


def _encoded(events: Sequence[Event], withheld: Withheld) -> str:
    """`cwd` stands where clients put it, since that tells the hooks of Atlas's own model command from a user's."""
    saved = [{**asdict(event), "moment": event.moment.name} for event in events]
    return json.dumps({"cwd": events[0].cwd, _SPOOLED: saved, _WITHHELD: withheld}, ensure_ascii=False)


def _decoded(saved: Json) -> Event:
    call = saved["call"] and Call(**_known(Call, saved["call"]))
    return Event(**{**_known(Event, saved), "moment": Moment[saved["moment"]], "call": call})


def _known(kind: type[Call | Event], saved: Json) -> dict[str, Any]:
    """Only the fields that this release has, since another may have written the spool."""
    return {field.name: saved[field.name] for field in fields(kind) if field.name in saved}

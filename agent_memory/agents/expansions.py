"""Recovering what the user typed when a client has expanded the prompt and left no mark in its text.

Gemini CLI replaces a slash command with its template, and whatever files and output that draws in. Both it and Claude
Code join piped input to the prompt on their command line. What was typed is then found outside the prompt.
"""

import json
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import pairwise
from operator import attrgetter
from pathlib import Path
from typing import NamedTuple

from agent_memory.agents.events import Event, Json, Moment
from agent_memory.agents.payloads import text, time_of
from agent_memory.agents.typed import accepted_plan, typed_words
from agent_memory.platform import processes

_LONGEST_LOG = 64 << 20
_PLAIN_EXPANSION = 2  # seconds that one takes if it waits for nothing
_LONGEST_EXPANSION = 600  # seconds; a template's shell command may wait for the user's consent


class _Input(NamedTuple):
    """What a user entered, from Gemini CLI's log."""

    at: float
    session: str
    text: str


def before_expansion(client: str, payload: Json, process: str | None) -> str:
    """The prompt of a hook's input, as its user gave it to the client's `process`. It reads the disk."""
    prompt = text(payload, "prompt")
    arguments = processes.arguments(process)[1:] if process else []
    if client == "claude-code" and {"-p", "--print"} & {*arguments}:
        return next((given for given in arguments if given and prompt.startswith(f"{given}\n")), prompt)
    if client == "gemini" and typed_words(prompt):
        return _gemini_argument(arguments, prompt) or _gemini_command(payload, process) or prompt
    return prompt


def unexpanded(client: str, transcript: str, session: str, events: Iterable[Event]) -> Iterator[Event]:
    """A past conversation's events, with each slash command as it was typed. It reads the disk."""
    log = _log_beside(transcript) if client == "gemini" else []
    own = [entry for entry in log if entry.session == session]
    previous_at = 0.0
    for event in events:
        if event.moment is Moment.PROMPT and event.at and typed_words(event.text):
            # After /clear, the log goes on under another id. Such an entry is this prompt's only if it is just before.
            recent = _between(own, max(previous_at, event.at - _LONGEST_EXPANSION), event.at)
            recent = recent or _between(log, max(previous_at, event.at - _PLAIN_EXPANSION), event.at)
            event.text = _last_command(recent, session, event.text) or event.text
            previous_at = event.at
        yield event


def with_accepted_plans(events: Iterable[Event]) -> Iterator[Event]:
    """A prompt that holds a plan is followed by an event for the plan, since the user typed none of that."""
    for event in events:
        plan = accepted_plan(event.text) if event.moment is Moment.PROMPT else ""
        yield event
        if plan:
            yield replace(event, moment=Moment.PLAN_ACCEPTED, text=plan)


def _gemini_argument(arguments: Sequence[str], prompt: str) -> str:
    for option, value in pairwise(["", *arguments]):
        if option in ("-p", "--prompt") or (value and typed_words(prompt).endswith(f"\n\n{value}")):
            return value
        if value.startswith("--prompt="):
            return value.removeprefix("--prompt=")
    return ""


def _gemini_command(payload: Json, process: str | None) -> str:
    transcript, sent_at = text(payload, "transcript_path"), time_of(payload)
    if not (transcript and sent_at):
        return ""
    earliest = max(sent_at - _LONGEST_EXPANSION, processes.started_at(process) if process else 0)
    recent = _between(_log_beside(transcript), earliest, sent_at)
    return _last_command(recent, text(payload, "session_id"), text(payload, "prompt"))


def _last_command(recent: Sequence[_Input], session: str, prompt: str) -> str:
    """The slash command that was entered last, unless something else has been entered since."""
    typed = typed_words(prompt)
    if not recent or any(entry.text.strip() == typed for entry in recent):
        return ""
    # After /clear, the log goes on under the id of the conversation before.
    last = ([entry for entry in recent if entry.session == session] or recent)[-1]
    return last.text if last.text.startswith("/") else ""


def _between(log: Sequence[_Input], earliest: float, latest: float) -> Sequence[_Input]:
    at = attrgetter("at")
    return log[bisect_left(log, earliest, key=at) : bisect_right(log, latest, key=at)]


def _log_beside(transcript: str) -> list[_Input]:
    """The log of the transcript's project, oldest first."""
    entries = _entries(Path(transcript).parent.parent / "logs.json")
    inputs = (_Input(time_of(entry) or 0, text(entry, "sessionId"), text(entry, "message")) for entry in entries)
    return sorted(inputs, key=attrgetter("at"))


def _entries(log: Path) -> list[Json]:
    with suppress(OSError, ValueError, RecursionError):
        if log.is_file() and log.stat().st_size <= _LONGEST_LOG:
            entries = json.loads(log.read_text(encoding="utf-8", errors="replace"))
            return [entry for entry in entries if isinstance(entry, dict)] if isinstance(entries, list) else []
    return []

"""Codex's transcripts, which it calls rollouts.

Recent ones record each finished step as an item. Older ones have an event for each message, and tool calls only as the
model saw them. The oldest are nothing but the model's own items, after a header.
"""

import os
import re
from collections.abc import Iterator, Mapping
from pathlib import Path

from agent_memory.agents.codex.calls import PATCH, tool_call
from agent_memory.agents.codex.responses import Responses
from agent_memory.agents.events import Call, Event, Json, Moment, Transcripts
from agent_memory.agents.payloads import flattened, mapping, mappings, number, text, time_of

_FOLDER = re.compile(r"<environment_context>\s*(?:<cwd>|Current working directory: )([^<\n]+)")


class _Reader:
    def __init__(self) -> None:
        self.session = self.cwd = ""
        self.is_subagent = False
        self._responses = Responses()
        self._started_at: float | None = None  # if its rows have no times of their own
        self._calls: set[str] = set()
        self._last_message: tuple[Moment, str] | None = None

    def feed(self, row: Json) -> Iterator[Event]:
        payload = mapping(row, "payload")
        if row.get("type") == "session_meta" and not self.session:
            self.session, self.cwd = text(payload, "id"), text(payload, "cwd")
            self.is_subagent = "subagent" in mapping(payload, "source") or payload.get("thread_source") == "subagent"
        elif "instructions" in row and not self.session:
            self.session, self._started_at = text(row, "id"), time_of(row)
        elif (event := self._event(payload) if payload else self._bare_item(row)) and not self._repeats(event):
            event.at = time_of(row) or self._started_at
            yield event

    def _event(self, payload: Json) -> Event | None:
        match payload.get("type"):
            case "token_count":
                info = mapping(payload, "info")
                tokens = number(mapping(info, "last_token_usage"), "total_tokens")
                window = number(info, "model_context_window")
                return Event(moment=Moment.USAGE, tokens=tokens, window=window) if tokens else None
            case "user_message":
                return Event(moment=Moment.PROMPT, text=text(payload, "message"))
            case "agent_message" | "task_complete" if payload.get("phase") != "commentary":
                return Event(moment=Moment.CLOSING, text=text(payload, "message", "last_agent_message"))
            case "turn_aborted":
                return Event(moment=Moment.INTERRUPTED)
            case "item_completed":
                return _finished(mapping(payload, "item"))
        return self._response(payload)

    def _bare_item(self, item: Json) -> Event | None:
        if item.get("type") != "message":
            return self._response(item)
        said = _words(item)
        if item.get("role") == "assistant":
            return Event(moment=Moment.CLOSING, text=said)
        if folder := _FOLDER.match(said):
            self.cwd = self.cwd or folder[1]
        return Event(moment=Moment.PROMPT, text=said) if item.get("role") == "user" else None

    def _response(self, item: Json) -> Event | None:
        if call := self._responses.feed(item):
            folder, call.folder = call.folder and os.path.join(self.cwd, call.folder), ""
            return Event(moment=Moment.AFTER_TOOL, call=call, cwd=folder)
        return None

    def _repeats(self, event: Event) -> bool:
        """A rollout may record one step in two of its forms."""
        if event.call:
            repeats = event.call.id in self._calls
            self._calls.update(filter(None, [event.call.id]))
            self._last_message = None
            return repeats
        if event.moment not in (Moment.PROMPT, Moment.CLOSING):
            return False
        last, self._last_message = self._last_message, (event.moment, event.text)
        return last == self._last_message


def _finished(item: Json) -> Event | None:
    match item.get("type"):
        case "UserMessage":
            return Event(moment=Moment.PROMPT, text=_words(item))
        case "FileChange":
            call = Call(tool=PATCH, id=text(item, "id"), paths=list(mapping(item, "changes")))
            call.failed = item.get("status") != "completed"
        case "CommandExecution":
            call = tool_call("Bash", {"command": item.get("command")}, text(item, "id"))
            call.output = text(item, "aggregated_output")
            call.failed = item["exit_code"] != 0 if isinstance(item.get("exit_code"), int) else None
        case _:
            return None
    return Event(moment=Moment.AFTER_TOOL, call=call)


def _words(message: Json) -> str:
    return flattened([part for part in mappings(message, "content") if "text" in part])


def _find(home: Path, environ: Mapping[str, str]) -> list[Path]:
    root = Path(environ.get("CODEX_HOME") or home / ".codex")
    return sorted(path for kept in ("sessions", "archived_sessions") for path in (root / kept).rglob("rollout-*.jsonl"))


TRANSCRIPTS = Transcripts(_Reader, _find, revision=2)

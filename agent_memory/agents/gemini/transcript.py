"""Gemini CLI's transcripts. A row is written again each time that it changes.

An older transcript is one JSON object: the first row, with all the others as its `messages`.
"""

import re
from collections.abc import Iterator, Mapping
from pathlib import Path

from agent_memory.agents import payloads
from agent_memory.agents.events import Call, Event, Json, Moment, Transcripts
from agent_memory.agents.gemini import folders
from agent_memory.agents.payloads import flattened, mapping, mappings, number, text, time_of
from agent_memory.text.patterns import regex

_WINDOW = 1_048_576  # of every gemini-* model that the CLI offers; it reports none itself
_EXIT_CODE = regex(r"^Exit Code: -?[1-9]\d*(?:\nSignal: .*)?\Z", re.MULTILINE)
_FRAME = regex(
    r"</?untrusted_context>\n?|^(?:(?:Process Group PGID|Background PIDs): .*|Error: \(none\))\n?", re.MULTILINE
)
_OLDER_HEADER = regex(r"\ADirectory: .*\n")
_TASK = regex(r"(?:Created|Updated) task ([\w-]+)")


def tool_call(tool: str, arguments: Json, output: str, failed: bool) -> Call:
    call = payloads.call(tool, arguments, "", shells=("run_shell_command",), editors=("write_file", "replace"))
    output = _FRAME.sub("", output.partition("<hook_context>")[0]).strip()
    call.output = _OLDER_HEADER.sub("", output.removeprefix(f"Command: {call.command}\n")).removeprefix("Output: ")
    call.failed = failed or (bool(call.command) and _EXIT_CODE.search(call.output[-200:]) is not None)
    if tool in ("tracker_create_task", "tracker_update_task") and (task := _TASK.match(call.output)):
        payloads.note_todo(call, task[1], text(arguments, "title"), text(arguments, "status"))
    return call


class _Reader:
    """Compaction has no mark. It writes a summary as a user's row, copies of the latest turns, and then a removal.

    So a user's row is held until what follows shows whether it was a prompt.
    """

    def __init__(self) -> None:
        self.session = self.cwd = ""
        self.is_subagent = False
        self._held: list[Event] = []
        self._copying = False
        self._seen: set[str] = set()

    def feed(self, row: Json) -> Iterator[Event]:
        yield from self._feed(row)
        if "sessionId" in row and (messages := mappings(row, "messages")):
            for message in messages:
                yield from self._feed(message)
            yield from self._held
            self._held = []

    def _feed(self, row: Json) -> Iterator[Event]:
        at = time_of(row)
        if "sessionId" in row and not self.session:
            self.session, self.is_subagent = text(row, "sessionId"), row.get("kind") == "subagent"
        elif "removeIds" in mapping(row, "$patch"):
            if self._held and self._copying:
                yield Event(moment=Moment.COMPACTED)
            self._held, self._copying = [], False
        elif row.get("type") == "user":
            field = "displayContent" if row.get("displayContent") else "content"  # before any command was expanded
            parts = [text(part, "text") for part in mappings(row, field)] or [text(row, field)]
            said = "\n".join(part for part in parts if part and not part.startswith("<session_context>"))
            if said and self._is_new(text(row, "id")):
                self._held.append(Event(moment=Moment.PROMPT, text=said, at=at))
        elif row.get("type") == "gemini" and isinstance(row.get("content"), list) and "tokens" not in row:
            self._copying = True
        elif row.get("type") == "gemini" or "lastUpdated" in mapping(row, "$set"):
            yield from self._held
            self._held, self._copying = [], False
            yield from self._model_turn(row, at)

    def _model_turn(self, row: Json, at: float | None) -> Iterator[Event]:
        if tokens := number(mapping(row, "tokens"), "input"):
            window = _WINDOW if text(row, "model").startswith("gemini-") else 0
            yield Event(moment=Moment.USAGE, tokens=tokens, window=window, at=at)
        for use in mappings(row, "toolCalls"):
            if use.get("status") in ("success", "error") and self._is_new(text(use, "id")):
                output = flattened([mapping(each, "functionResponse", "response") for each in mappings(use, "result")])
                call = tool_call(text(use, "name"), mapping(use, "args"), output, use["status"] == "error")
                yield Event(moment=Moment.AFTER_TOOL, call=call, at=at)
        if text(row, "content") and not row.get("toolCalls"):
            yield Event(moment=Moment.CLOSING, text=text(row, "content"), at=at)

    def _is_new(self, id: str) -> bool:
        new = not id or id not in self._seen
        self._seen.add(id)
        return new


def _find(home: Path, environ: Mapping[str, str]) -> list[Path]:
    found = Path(environ.get("GEMINI_CLI_HOME") or home).glob(".gemini/tmp/*/chats/session-*.json*")
    return sorted(path for path in found if path.suffix in (".json", ".jsonl"))


TRANSCRIPTS = Transcripts(_Reader, _find, folders.project_of)

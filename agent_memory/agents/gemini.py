"""Gemini CLI: its hooks, its transcripts, and where it keeps its settings."""

import hashlib
import os
import re
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path

from agent_memory.agents import payloads
from agent_memory.agents.events import Call, Dialect, Event, Json, Moment, Reply, Transcripts
from agent_memory.agents.layout import TIMEOUT, Layout
from agent_memory.agents.payloads import flattened, mapping, mappings, number, text, time_of
from agent_memory.agents.summaries import compaction_summary
from agent_memory.text.patterns import regex

# Hooks

_MOMENTS = {
    "SessionStart": Moment.START,
    "BeforeAgent": Moment.PROMPT,
    "BeforeTool": Moment.BEFORE_TOOL,
    "Notification": Moment.WAITING,
    "AfterTool": Moment.AFTER_TOOL,
    "PreCompress": Moment.BEFORE_COMPACTION,  # before every model turn, whether it compresses or not
    "AfterAgent": Moment.TURN_END,
    "SessionEnd": Moment.END,
}


def _parse(payload: Json) -> list[Event]:
    event = payloads.event(payload, _MOMENTS)
    if event and event.moment is Moment.WAITING:
        details = mapping(payload, "details")
        event.waits_on = text(details, "command", "filePath")
        event.text = text(details, "command", "filePath", "toolName") or event.text
        return [event] if payload.get("notification_type") == "ToolPermission" else []
    if event and event.moment in (Moment.BEFORE_TOOL, Moment.AFTER_TOOL):
        response = mapping(payload, "tool_response")
        output = flattened(response.get("llmContent"))
        event.call = _tool_call(
            text(payload, "tool_name"), mapping(payload, "tool_input"), output, bool(response.get("error"))
        )
    return [event] if event else []


def _render(payload: Json, reply: Reply) -> Json:
    """After a tool's error, context is dropped. A denial's reason takes the error's place, so it carries both."""
    response = mapping(payload, "tool_response")
    if reply.context and response.get("error"):
        error = flattened(response.get("llmContent")) or flattened(response["error"])
        notice = payloads.render(payload, Reply(notice=reply.notice))
        return {**notice, "decision": "deny", "reason": f"{error}\n\n{reply.context}"}
    return payloads.render(payload, reply)


# Transcripts

_WINDOW = 1_048_576  # of every gemini-* model that the CLI offers; it reports none itself
_EXIT_CODE = regex(r"^Exit Code: -?[1-9]\d*(?:\nSignal: .*)?\Z", re.MULTILINE)
_FRAME = regex(
    r"</?untrusted_context>\n?|^(?:(?:Process Group PGID|Background PIDs): .*|Error: \(none\))\n?", re.MULTILINE
)
_OLDER_HEADER = regex(r"\ADirectory: .*\n")
_TASK = regex(r"(?:Created|Updated) task ([\w-]+)")


def _tool_call(tool: str, arguments: Json, output: str, failed: bool) -> Call:
    call = payloads.call(tool, arguments, "", shells=("run_shell_command",), editors=("write_file", "replace"))
    output = _FRAME.sub("", output.partition("<hook_context>")[0]).strip()
    call.output = _OLDER_HEADER.sub("", output.removeprefix(f"Command: {call.command}\n")).removeprefix("Output: ")
    call.failed = failed or (bool(call.command) and _EXIT_CODE.search(call.output[-200:]) is not None)
    if tool in ("tracker_create_task", "tracker_update_task") and (task := _TASK.match(call.output)):
        payloads.note_todo(call, task[1], text(arguments, "title"), text(arguments, "status"))
    return call


class _Reader:
    """A row is written again each time that it changes. An older transcript is one object, with its `messages`.

    Compaction has no mark. It writes a summary as a user's row, copies of the latest turns, and then a removal.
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
                yield from self._summary()
            self._held, self._copying = [], False
        elif row.get("type") == "user":
            self._hold_prompt(row, at)
        elif row.get("type") == "gemini" and isinstance(row.get("content"), list) and "tokens" not in row:
            self._copying = True
        elif row.get("type") == "gemini" or "lastUpdated" in mapping(row, "$set"):
            yield from self._held
            self._held, self._copying = [], False
            yield from self._model_turn(row, at)

    def _summary(self) -> Iterator[Event]:
        for held in self._held:
            if held.text.rstrip().endswith(("</state_snapshot>", "</summary>")):
                yield Event(moment=Moment.COMPACTION_SUMMARY, text=compaction_summary(held.text), at=held.at)

    def _hold_prompt(self, row: Json, at: float | None) -> None:
        field = "displayContent" if row.get("displayContent") else "content"  # before any command was expanded
        parts = [text(part, "text") for part in mappings(row, field)] or [text(row, field)]
        said = "\n".join(part for part in parts if part and not part.startswith("<session_context>"))
        if said and self._is_new(text(row, "id")):
            self._held.append(Event(moment=Moment.PROMPT, text=said, at=at))

    def _model_turn(self, row: Json, at: float | None) -> Iterator[Event]:
        if tokens := number(mapping(row, "tokens"), "input"):
            window = _WINDOW if text(row, "model").startswith("gemini-") else 0
            yield Event(moment=Moment.USAGE, tokens=tokens, window=window, at=at)
        for use in mappings(row, "toolCalls"):
            if use.get("status") in ("success", "error") and self._is_new(text(use, "id")):
                output = flattened([mapping(each, "functionResponse", "response") for each in mappings(use, "result")])
                call = _tool_call(text(use, "name"), mapping(use, "args"), output, use["status"] == "error")
                yield Event(moment=Moment.AFTER_TOOL, call=call, at=at)
        if text(row, "content") and not row.get("toolCalls"):
            yield Event(moment=Moment.CLOSING, text=text(row, "content"), at=at)

    def _is_new(self, id: str) -> bool:
        new = not id or id not in self._seen
        self._seen.add(id)
        return new


def _find_transcripts(home: Path, environ: Mapping[str, str]) -> list[Path]:
    found = Path(environ.get("GEMINI_CLI_HOME") or home).glob(".gemini/tmp/*/chats/session-*.json*")
    return sorted(path for path in found if path.suffix in (".json", ".jsonl"))


# The project of a transcript

_MARKER = ".project_root"
_LISTS = ("projects.json", "trustedFolders.json")
_MOST_READ = 16 << 20
_QUOTED_PATH = re.compile(r'"(/[^"\\]{1,500})')
_BARE_PATH = re.compile(r"""(?<![\w./+])/[^\s"'`\\:]{1,500}""")


def _project_of(transcript: Path, known_folders: Collection[str]) -> str:
    """The project's folder, or nothing if it cannot be told.

    A transcript lies in a folder for its project. A recent folder names the project in a file. An older one is only
    named by the SHA-256 of the project's path, so the path is looked for among likely ones.
    """
    own = transcript.parent.parent
    if named := _read(own / _MARKER).strip():
        return named
    likely = _likely_folders(transcript, known_folders)
    return next((folder for folder in likely if hashlib.sha256(os.fsencode(folder)).hexdigest() == own.name), "")


def _likely_folders(transcript: Path, known_folders: Collection[str]) -> Iterator[str]:
    all_projects = transcript.parent.parent.parent
    yield from known_folders
    yield from (_read(marker).strip() for marker in all_projects.glob(f"*/{_MARKER}"))
    for file in (*(all_projects.parent / name for name in _LISTS), transcript):
        content = _read(file)
        for path in {*_QUOTED_PATH.findall(content), *_BARE_PATH.findall(content)}:
            yield from (path, *map(str, Path(path).parents))


def _read(file: Path) -> str:
    if not file.is_file():
        return ""
    with file.open(encoding="utf-8", errors="replace") as opened:
        return opened.read(_MOST_READ)


# Settings

# The folder itself proves nothing, since Atlas keeps its memory there.
_TRACES = ("settings.json", "trustedFolders.json", "oauth_creds.json", "installation_id")


def _layout(home: Path, moved: Path | None) -> Layout:
    folder = (moved or home) / ".gemini"
    return Layout(
        title="Gemini CLI",
        programs=("gemini",),
        traces=tuple(folder / name for name in _TRACES),
        folder=folder,
        hooks_file=folder / "settings.json",
        servers_file=folder / "settings.json",
        timeouts=dict.fromkeys(_MOMENTS, TIMEOUT * 1000),
        approval="Start `gemini` anew, and trust the folder when it asks, or with /permissions. "
        "It runs no hooks in a folder that is not trusted.",
        comments=True,
    )


GEMINI = Dialect(
    name="gemini",
    parse=_parse,
    render=_render,
    layout=_layout,
    moved_by="GEMINI_CLI_HOME",
    # Not at the start: that context joins the first prompt, which a resume then drops whole.
    hears=frozenset({Moment.PROMPT, Moment.AFTER_TOOL}),
    transcripts=Transcripts(_Reader, _find_transcripts, _project_of),
    summaries_in_transcript=True,
)

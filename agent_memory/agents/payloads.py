"""Reading clients' JSON, in which any field may be missing or of another type; and the hook format that most share."""

import json
import zlib
from collections.abc import Mapping
from typing import Any

from agent_memory.agents import todos
from agent_memory.agents.events import Call, Event, Json, Moment, Reply
from agent_memory.text import times

_TEXT_KEYS = ("text", "content", "llmContent", "output", "stdout", "stderr", "error", "message")
_ASKING = ("AskUserQuestion", "AskQuestion", "ask_user", "request_user_input")
_FINISHED = ("completed", "cancelled", "deleted", "closed")
_REMARKS = ("description", "instruction", "explanation")  # the model words these anew when it repeats a call


def text(source: Json, *keys: str) -> str:
    """The first of these fields that is text."""
    return next((value for key in keys if isinstance(value := source.get(key), str) and value), "")


def number(source: Json, key: str) -> int:
    value = source.get(key)
    return value if isinstance(value, int) and 0 <= value < 10**10 else 0


def mapping(source: Json, *path: str) -> Json:
    for key in path:
        source = value if isinstance(value := source.get(key), dict) else {}
    return source


def mappings(source: Json, key: str) -> list[Json]:
    value = source.get(key)
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []


def time_of(row: Json) -> float | None:
    try:
        seconds = times.written(text(row, "timestamp"))
    except ValueError:
        return None
    return seconds if 0 < seconds < 1e11 else None


def flattened(value: Any, depth: int = 0) -> str:
    """The text in a tool's result, whatever its shape."""
    if isinstance(value, str):
        return value
    if isinstance(value, list) and depth < 8:
        return "\n".join(filter(None, (flattened(item, depth + 1) for item in value)))
    if isinstance(value, dict) and depth < 8:
        known = [value[key] for key in _TEXT_KEYS if key in value]
        return flattened(known, depth + 1) if known else json.dumps(value, sort_keys=True)
    return ""


def call(tool: str, arguments: Json, id: str, *, shells: tuple[str, ...], editors: tuple[str, ...]) -> Call:
    significant = {name: value for name, value in arguments.items() if name not in _REMARKS}
    result = Call(tool=tool, id=id, arguments=json.dumps(significant, sort_keys=True))
    if tool in shells:
        result.command = text(arguments, "command")
        result.folder = text(arguments, "dir_path", "directory", "workdir", "working_directory", "cwd")
    elif tool in editors and (path := text(arguments, "file_path", "notebook_path", "path")):
        result.paths = [path]
        result.content = _written_text(arguments)
    elif tool in _ASKING:
        result.question = _questions(arguments) or tool
    elif items := mappings(arguments, "todos") or mappings(arguments, "plan"):
        result.plan = _unfinished(items)
    return result


def _written_text(arguments: Json) -> str:
    edits = mappings(arguments, "edits") or [arguments]
    return "\n".join(text(edit, "content", "contents", "new_string", "new_source") for edit in edits)


def _questions(arguments: Json) -> str:
    questions = mappings(arguments, "questions") or [arguments]
    return " ".join(filter(None, (text(question, "question", "prompt") for question in questions)))


def _unfinished(items: list[Json]) -> list[str]:
    return [text(item, "content", "description", "step") for item in items if item.get("status") not in _FINISHED]


def note_todo(call: Call, id: str, subject: str, status: str) -> None:
    """For a call that adds or changes one item of the to-do list."""
    if id and not call.failed and (subject or status in _FINISHED):
        call.todo, call.plan = id[:40], [] if status in _FINISHED else [todos.line(id[:40], subject)]


def fingerprint(prompt: str) -> str:
    return format(zlib.crc32(prompt.strip().encode(errors="replace")), "x")


def event(payload: Json, moments: Mapping[str, Moment]) -> Event | None:
    """The fields that Claude Code, Codex and Gemini CLI have in common."""
    moment = moments.get(text(payload, "hook_event_name"))
    if moment is None:
        return None
    said = ("prompt",) if moment is Moment.PROMPT else ("last_assistant_message", "prompt_response", "message")
    return Event(
        moment=moment,
        session=text(payload, "session_id"),
        subagent=text(payload, "agent_id"),
        cwd=text(payload, "cwd"),
        transcript=text(payload, "transcript_path"),
        text=text(payload, *said),
        resumed=payload.get("source") == "resume",
        cleared=payload.get("source") == "clear",
    )


def render(payload: Json, reply: Reply) -> Json:
    """An answer that Claude Code, Codex and Gemini CLI all obey. It never allows a call: that is for the user."""
    if reply.stop:
        return {"decision": "block", "reason": reply.stop}
    answer: dict[str, object] = {"systemMessage": reply.notice} if reply.notice else {}
    if reply.context:
        answer["hookSpecificOutput"] = {"hookEventName": payload["hook_event_name"], "additionalContext": reply.context}
    return answer

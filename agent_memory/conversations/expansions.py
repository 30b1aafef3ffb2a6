"""Prompts that a client has expanded without leaving a mark, so that `typed_words` cannot tell from their text.

Gemini CLI replaces a slash command with its template, and whatever files and output that draws in. Both it and Claude
Code join piped input to the prompt on their command line. What was typed is then found outside the prompt.
"""

import json
from collections.abc import Sequence
from contextlib import suppress
from itertools import pairwise
from pathlib import Path

from agent_memory import processes
from agent_memory.agents.events import Json
from agent_memory.agents.payloads import text, time_of
from agent_memory.conversations.typed import typed_words

_LONGEST_LOG = 64 << 20
_LONGEST_EXPANSION = 600  # seconds; a template's shell command may wait for the user's consent


def before_expansion(client: str, payload: Json, process: str | None) -> str:
    """The prompt of a hook's input, as its user gave it to the client's `process`. It reads the disk."""
    prompt = text(payload, "prompt")
    arguments = processes.arguments(process)[1:] if process else []
    if client == "claude-code" and {"-p", "--print"} & {*arguments}:
        return next((given for given in arguments if given and prompt.startswith(f"{given}\n")), prompt)
    if client == "gemini" and typed_words(prompt):
        return _gemini_argument(arguments, prompt) or _gemini_command(payload, process) or prompt
    return prompt


def _gemini_argument(arguments: Sequence[str], prompt: str) -> str:
    for option, value in pairwise(["", *arguments]):
        if option in ("-p", "--prompt") or (value and typed_words(prompt).endswith(f"\n\n{value}")):
            return value
        if value.startswith("--prompt="):
            return value.removeprefix("--prompt=")
    return ""


def _gemini_command(payload: Json, process: str | None) -> str:
    """The slash command that was entered last, unless something else has been entered since."""
    transcript, sent_at = text(payload, "transcript_path"), time_of(payload)
    if not (transcript and sent_at):
        return ""
    earliest = max(sent_at - _LONGEST_EXPANSION, processes.started_at(process) if process else 0)
    log = _entries(Path(transcript).parent.parent / "logs.json")
    recent = [entry for entry in log if earliest <= (time_of(entry) or 0) <= sent_at]
    # After /clear, the log goes on under the id of the conversation before.
    own = [entry for entry in recent if entry.get("sessionId") == payload.get("session_id")] or recent
    entered = text(own[-1], "message") if own else ""
    is_as_entered = any(text(entry, "message") == typed_words(text(payload, "prompt")) for entry in recent)
    return entered if entered.startswith("/") and not is_as_entered else ""


def _entries(log: Path) -> list[Json]:
    with suppress(OSError, ValueError, RecursionError):
        if log.is_file() and log.stat().st_size <= _LONGEST_LOG:
            entries = json.loads(log.read_text(encoding="utf-8", errors="replace"))
            return [entry for entry in entries if isinstance(entry, dict)] if isinstance(entries, list) else []
    return []

"""An agent's output: reading it in whole lines, choosing what to show, and holding it until the service takes it."""

import asyncio
import codecs
import json
from collections.abc import Callable
from typing import IO, Any

from agent_memory.agents.payloads import flattened
from agent_memory.conversations.entries import subject_of
from agent_memory.lessons.fixes.excerpt import error_excerpt

LONGEST_CLOSING = 8000

_MOST_UNSENT = 2_000_000  # characters; then the agent has to wait for the service
_LONGEST_LINE = 4_000_000


class TextFormat:
    """Plain text. It is shown as it is, and all of it is the closing message."""

    def __init__(self) -> None:
        self.closing = ""  # if it is over LONGEST_CLOSING, only its end

    def shown(self, lines: str) -> str:
        self.closing = (self.closing + lines)[-LONGEST_CLOSING - 1 :]
        return lines


class ClaudeJsonFormat(TextFormat):
    """Claude Code's `stream-json`. As text it would print nothing until it has finished."""

    def shown(self, lines: str) -> str:
        return "".join(f"{text.rstrip()}\n" for line in lines.split("\n") for text in self._event(line) if text.strip())

    def _event(self, line: str) -> list[str]:
        try:
            event = json.loads(line)
            if event["type"] == "result":
                said = str(event.get("result") or event["subtype"])
                is_new = said.strip() != self.closing.strip()
                self.closing = said
                return [said] if is_new else []
            if event["type"] in ("assistant", "user"):
                return [self._block(block, event["type"]) for block in event["message"]["content"]]
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
            return [line]
        return []

    def _block(self, block: dict[str, Any], role: str) -> str:
        if block["type"] == "text" and role == "assistant":
            self.closing = str(block["text"])
            return self.closing
        if block["type"] == "tool_use":
            given = block["input"]
            subject = given.get("command") or given.get("file_path") or subject_of(json.dumps(given))
            return f"> {block['name']} {subject}"
        if block["type"] == "tool_result" and block.get("is_error"):
            return f"! {error_excerpt(flattened(block['content']))}"
        return ""


FORMATS: dict[str, type[TextFormat]] = {"text": TextFormat, "claude-json": ClaudeJsonFormat}


class UnsentOutput:
    """Output that the service has yet to take."""

    def __init__(self) -> None:
        self.text = ""
        self.position = 0  # of the start of `text` in the whole output
        self.pipes: list[asyncio.ReadTransport] = []

    def add(self, text: str) -> None:
        self.text += text.replace("\0", "")  # the service would drop it, and count differently
        if len(self.text) > _MOST_UNSENT:
            for pipe in self.pipes:
                pipe.pause_reading()

    def drop_up_to(self, position: int) -> None:
        self.text = self.text[position - self.position :]
        self.position = position
        if len(self.text) <= _MOST_UNSENT:
            for pipe in self.pipes:
                pipe.resume_reading()


class LineReader(asyncio.Protocol):
    """Passes on whole lines, so that the agent's other stream never lands in the middle of a secret."""

    def __init__(self, deliver: Callable[[str], None]) -> None:
        self._deliver = deliver
        self._decode = codecs.getincrementaldecoder("utf-8")("replace").decode
        self._rest = ""

    async def connect(self, file: IO[bytes]) -> asyncio.ReadTransport:
        return (await asyncio.get_running_loop().connect_read_pipe(lambda: self, file))[0]

    def data_received(self, data: bytes) -> None:
        text = self._rest + self._decode(data)
        end = len(text) if len(text) > _LONGEST_LINE else text.rfind("\n") + 1
        self._rest = text[end:]
        self._deliver(text[:end])

    def finish(self) -> None:
        if rest := self._rest + self._decode(b"", True):
            self._deliver(f"{rest}\n")

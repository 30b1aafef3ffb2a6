"""Reading an agent's standard output: what to show of it, and its closing message."""

import json
from typing import Any

from agent_memory.agents.payloads import flattened
from agent_memory.conversations.reduction import subject_of
from agent_memory.lessons.fixes.excerpt import error_excerpt

LONGEST_CLOSING = 8000


class Text:
    """All of it is the closing message."""

    def __init__(self) -> None:
        self.closing = ""  # if it is over LONGEST_CLOSING, only its end

    def shown(self, lines: str) -> str:
        self.closing = (self.closing + lines)[-LONGEST_CLOSING - 1 :]
        return lines


class ClaudeJson(Text):
    """Claude Code's `stream-json`. As text it would print nothing until it has finished."""

    def shown(self, lines: str) -> str:
        return "".join(f"{text.rstrip()}\n" for line in lines.split("\n") for text in self._told(line) if text.strip())

    def _told(self, line: str) -> list[str]:
        try:
            event = json.loads(line)
            if event["type"] == "result":
                said = str(event.get("result") or event["subtype"])
                is_new, self.closing = said.strip() != self.closing.strip(), said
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
            return (
                f"> {block['name']} {given.get('command') or given.get('file_path') or subject_of(json.dumps(given))}"
            )
        if block["type"] == "tool_result" and block.get("is_error"):
            return f"! {error_excerpt(flattened(block['content']))}"
        return ""


FORMATS: dict[str, type[Text]] = {"text": Text, "claude-json": ClaudeJson}

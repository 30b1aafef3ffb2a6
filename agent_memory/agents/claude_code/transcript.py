"""Claude Code's transcripts. Rows other than `user` and `assistant` repeat prompts and injected text."""

from collections.abc import Iterator, Mapping
from pathlib import Path

from agent_memory.agents import payloads
from agent_memory.agents.events import Call, Event, Json, Moment, Transcripts
from agent_memory.agents.payloads import flattened, mapping, mappings, number, text, time_of

_CONTEXT = ("input_tokens", "cache_read_input_tokens", "cache_creation_input_tokens")


def tool_call(tool: str, arguments: Json, id: str) -> Call:
    return payloads.call(tool, arguments, id, shell="Bash", editors=("Write", "Edit", "MultiEdit", "NotebookEdit"))


class _Reader:
    def __init__(self) -> None:
        self.session = self.cwd = ""
        self.is_subagent = False
        self._running: dict[str, Call] = {}

    def feed(self, row: Json) -> Iterator[Event]:
        if row.get("type") not in ("user", "assistant"):
            return
        if not self.session:
            self.session, self.cwd = text(row, "sessionId"), text(row, "cwd")
            self.is_subagent = bool(row.get("isSidechain"))
        if bool(row.get("isSidechain")) != self.is_subagent:
            return
        message, at = mapping(row, "message"), time_of(row)
        blocks = mappings(message, "content")
        said = text(message, "content") or "\n".join(text(b, "text") for b in blocks if b.get("type") == "text")
        if row["type"] == "assistant":
            if tokens := sum(number(mapping(message, "usage"), part) for part in _CONTEXT):
                yield Event(moment=Moment.USAGE, tokens=tokens, at=at)
            for use in (block for block in blocks if block.get("type") == "tool_use"):
                self._running[text(use, "id")] = tool_call(text(use, "name"), mapping(use, "input"), text(use, "id"))
            if said and message.get("stop_reason") != "tool_use" and not row.get("isApiErrorMessage"):
                yield Event(moment=Moment.CLOSING, text=said, at=at)
            return
        for result in blocks:
            if call := self._running.pop(text(result, "tool_use_id"), None):
                call.output, call.failed = flattened(result.get("content")), result.get("is_error") is True
                yield Event(moment=Moment.AFTER_TOOL, call=call, cwd=text(row, "cwd"), at=at)
        if said.startswith("[Request interrupted by user"):
            yield Event(moment=Moment.INTERRUPTED, at=at)
        elif said and not row.get("isCompactSummary") and not row.get("isMeta"):
            self._running.clear()
            yield Event(moment=Moment.PROMPT, text=said, at=at)


def _find(home: Path, environ: Mapping[str, str]) -> list[Path]:
    return sorted(Path(environ.get("CLAUDE_CONFIG_DIR") or home / ".claude").glob("projects/*/*.jsonl"))


TRANSCRIPTS = Transcripts(_Reader, _find)

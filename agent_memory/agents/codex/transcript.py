"""Codex's transcripts, which it calls rollouts."""

import shlex
from collections.abc import Iterator, Mapping
from pathlib import Path

from agent_memory.agents.events import Call, Event, Json, Moment, Transcripts
from agent_memory.agents.payloads import flattened, mapping, mappings, number, text, time_of


class _Reader:
    def __init__(self) -> None:
        self.session = self.cwd = ""
        self.is_subagent = False

    def feed(self, row: Json) -> Iterator[Event]:
        payload, at = mapping(row, "payload"), time_of(row)
        if row.get("type") == "session_meta" and not self.session:
            self.session, self.cwd = text(payload, "id"), text(payload, "cwd")
            self.is_subagent = "subagent" in mapping(payload, "source") or payload.get("thread_source") == "subagent"
        elif payload.get("type") == "token_count":
            info = mapping(payload, "info")
            if tokens := number(mapping(info, "last_token_usage"), "total_tokens"):
                yield Event(moment=Moment.USAGE, tokens=tokens, window=number(info, "model_context_window"), at=at)
        elif payload.get("type") == "task_complete":
            yield Event(moment=Moment.CLOSING, text=text(payload, "last_agent_message"), at=at)
        elif payload.get("type") == "turn_aborted":
            yield Event(moment=Moment.INTERRUPTED, at=at)
        elif payload.get("type") == "item_completed":
            item = mapping(payload, "item")
            if item.get("type") == "UserMessage":
                said = [part for part in mappings(item, "content") if "text" in part]
                yield Event(moment=Moment.PROMPT, text=flattened(said), at=at)
            elif call := _call(item):
                yield Event(moment=Moment.AFTER_TOOL, call=call, at=at)


def _call(item: Json) -> Call | None:
    if item.get("type") == "FileChange":
        return Call(tool="apply_patch", paths=list(mapping(item, "changes")), failed=item.get("status") != "completed")
    words = item.get("command")
    if item.get("type") != "CommandExecution" or not isinstance(words, list):
        return None
    words = [str(word) for word in words]
    command = words[2] if len(words) == 3 and words[1] in ("-c", "-lc") else shlex.join(words)
    failed = item["exit_code"] != 0 if isinstance(item.get("exit_code"), int) else None
    return Call(
        tool="Bash", id=text(item, "id"), command=command, output=text(item, "aggregated_output"), failed=failed
    )


def _find(home: Path, environ: Mapping[str, str]) -> list[Path]:
    root = Path(environ.get("CODEX_HOME") or home / ".codex")
    return sorted(path for kept in ("sessions", "archived_sessions") for path in (root / kept).rglob("rollout-*.jsonl"))


TRANSCRIPTS = Transcripts(_Reader, _find)

"""The replay's log, in Markdown. Counts cannot tell help from noise: a reader of this can."""

import json
import textwrap
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

from agent_memory.client.operations.memory import Memory
from benchmarks.replay.player import Answer
from benchmarks.replay.recordings import Event

_SHOWN = 400  # characters of a recorded text. What Atlas said is never cut.


class Log:
    """Entries are gathered under their headings, since conversations overlap in time."""

    def __init__(self) -> None:
        self._sections: defaultdict[str, list[str]] = defaultdict(list)

    def add(self, heading: str, label: str, text: str) -> None:
        self._sections[heading].append(f"{label}\n{textwrap.indent(text, '> ', lambda _: True)}".rstrip())

    def answers(self, heading: str, answers: Iterable[Answer]) -> None:
        for answer in answers:
            if answer.text:
                self.add(heading, f"**Atlas {'stops' if answer.stops else 'says'}** at {answer.hook}:", answer.text)
            if answer.notice:
                self.add(heading, f"**Atlas shows the user** at {answer.hook}:", answer.notice)

    def event(self, heading: str, event: Event, number: int, answers: list[Answer]) -> None:
        """Every prompt is shown, and any other event if Atlas spoke at it."""
        if event.kind != "prompt" and not any(answer.text or answer.notice for answer in answers):
            return
        what, text = f"{event.origin} {event.kind}".strip(), _shortened(event.text)
        if event.kind == "tool":
            what = event.tool if event.ok else f"{event.tool}, which failed"
            arguments = event.input.get("command") or json.dumps(event.input, ensure_ascii=False)
            text = f"{_shortened(arguments)}\n\n{_shortened(event.output)}"
        self.add(heading, f"Line {number + 1}, {what}:", text)
        self.answers(heading, answers)

    def learned(self, memory: Memory) -> None:
        about = [memory["session"], *memory["files"], json.dumps(memory["details"], ensure_ascii=False)]
        self.add(f"Learned: {memory['category']}", ", ".join(filter(None, about)), memory["text"])

    def write(self, path: Path) -> None:
        parts = (f"## {heading}\n\n" + "\n\n".join(entries) for heading, entries in self._sections.items())
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("\n\n".join([f"# {path.stem}", *parts]) + "\n", encoding="utf-8", errors="replace")


def _shortened(text: str) -> str:
    return text if len(text) <= _SHOWN else f"{text[: _SHOWN // 2]} […] {text[-_SHOWN // 2 :]}"

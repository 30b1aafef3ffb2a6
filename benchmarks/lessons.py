"""How well lessons are matched to actions, on model-labelled sets."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from agent_memory.triggers import patterns_for
from agent_memory.triggers.matching import Matcher
from agent_memory.triggers.patterns import Action
from benchmarks.figures import Figure, share

DATA = Path(__file__).parent / "data"


@dataclass(frozen=True, slots=True)
class _Answer:
    description: str
    applies: bool
    heard: bool
    should_stop: bool
    stopped: bool

    @property
    def mistake(self) -> str | None:
        if self.applies != self.heard:
            return "unheard" if self.applies else "false alarm"
        if self.should_stop != self.stopped:
            return "missed stop" if self.should_stop else "wrongful stop"
        return None


def lessons(files: Sequence[Path], *, misses: bool) -> Iterator[Figure]:
    """The targets are for the held-out sets taken together."""
    sets = {path.stem: list(_answers(path)) for path in files or sorted(DATA.glob("lessons-heldout-*.jsonl"))}
    if not files:
        yield from _figures("All held-out sets", [answer for each in sets.values() for answer in each], 85, 5)
    for name, answers in sets.items():
        yield from _figures(name, answers, None, None)
        for answer in answers if misses else ():
            if answer.mistake:
                print(f"    {answer.mistake}: {answer.description}")


def _figures(
    name: str, answers: Sequence[_Answer], least_heard: float | None, most_false: float | None
) -> Iterator[Figure]:
    for what, outcomes, target, at_least in (
        ("heard", [answer.heard for answer in answers if answer.applies], least_heard, True),
        ("false alarms", [answer.heard for answer in answers if not answer.applies], most_false, False),
        ("wrongful stops", [answer.stopped for answer in answers if not answer.should_stop], None, False),
        ("missed stops", [not answer.stopped for answer in answers if answer.should_stop], None, False),
    ):
        yield share(f"{name}: {what}", sum(outcomes), len(outcomes), target, at_least=at_least)


def _answers(path: Path) -> Iterator[_Answer]:
    """Each lesson is judged on its own actions."""
    for line in filter(bytes.strip, path.read_bytes().splitlines()):
        case = json.loads(line)
        matcher = Matcher()
        matcher.add("lesson", patterns_for(case["lesson"]))
        for labelled in case["actions"]:
            fields = {name: labelled[name] for name in ("command", "path", "content", "error") if name in labelled}
            matches = matcher.match(Action(**fields))
            yield _Answer(
                description=f"{case['lesson']}\n      {json.dumps(fields, ensure_ascii=False)[:240]}",
                applies=labelled["applies"],
                heard=bool(matches),
                should_stop=bool(labelled.get("stops")),
                stopped=any(pattern.forbidden for pattern in matches.values()),
            )

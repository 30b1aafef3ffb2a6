"""Fits agent_memory/lessons/evidence/weights.py by logistic regression: `python scripts/fit_weights.py FILE...`."""

import argparse
import json
import random
import re
import sysconfig
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, get_args

import numpy as np

from agent_memory.lessons.action import Action
from agent_memory.lessons.evidence import Evidence, weights
from agent_memory.lessons.evidence.clues import Clues
from agent_memory.lessons.evidence.scenes import Medium
from agent_memory.lessons.gist import gist_of
from agent_memory.lessons.language.spelling import plainly
from agent_memory.lessons.matching import Matcher, line_of, scenes_of

SHRINKAGE = 0.3
UNREAD = 0.3  # an example as it would look had its sentence been too hard for the rules
STRANGER = 0.06  # another lesson's action is presumed not to apply, but there are many, and some do
EVERYDAY = 0.3
LEAST_WEIGHT = 0.3
AGAINST = re.compile(r"not shown|^read |^other |^only |^length|everyday")
EITHER = ("base", "remedy shown", "tells of trouble")

Case = dict[str, Any]
Example = tuple[Medium, Clues, bool, float]


def action_of(labelled: Case) -> Action:
    return Action(**{name: labelled[name] for name in ("command", "path", "content", "error") if name in labelled})


def examples(cases: list[Case]) -> Iterator[Example]:
    everyone = Matcher()
    for number, case in enumerate(cases):
        everyone.add(str(number), case["lesson"])
    for number, case in enumerate(cases):
        alone, unread = Matcher(), Evidence()
        alone.add("", case["lesson"])
        unread.add("", gist_of(plainly(case["lesson"])), frozenset(), frozenset())
        for labelled in case["actions"]:
            action = action_of(labelled)
            line = line_of(action)
            scenes = list(scenes_of(action, line))
            ruled = bool(alone._by_rules(action, line) or list(alone._by_practice(action, line)))
            weighed = [] if ruled else list(alone._evidence.weighed(scenes))
            for _, scene, found in weighed or unread.weighed(scenes):
                yield scene.medium, found, labelled["applies"], 1 if weighed else UNREAD
            if not labelled["applies"]:
                yield from _unrelated(everyone, action, STRANGER, str(number))
    files = sorted(Path(sysconfig.get_path("stdlib")).glob("*.py"))
    for file in random.Random(0).sample(files, 60):
        text = file.read_text(encoding="utf-8")
        yield from _unrelated(everyone, Action(path="src/app.py", content=text[len(text) // 2 :][:3_000]), EVERYDAY)


def _unrelated(matcher: Matcher, action: Action, weight: float, own: str = "") -> Iterator[Example]:
    line = line_of(action)
    for _, scene, found in matcher._evidence.weighed(scenes_of(action, line), {own, *matcher._by_rules(action, line)}):
        yield scene.medium, found, False, weight


def fit(rows: list[Example], names: Sequence[str] = ()) -> dict[str, float]:
    names = names or list(rows[0][1])
    x = np.array([[found[name] for name in names] for _, found, _, _ in rows], dtype=float)
    y, counts = np.array([row[2] for row in rows]), np.array([row[3] for row in rows])
    penalty = np.diag([0.01 if name == "base" else SHRINKAGE for name in names])
    w = np.zeros(len(names))
    for _ in range(15):
        p = 1 / (1 + np.exp(-x @ w))
        w -= np.linalg.solve((x.T * counts * p * (1 - p)) @ x + penalty, x.T @ (counts * (p - y)) + penalty @ w)
    fitted = {name: round(float(value), 1) for name, value in zip(names, w, strict=True)}
    # A clue that points the wrong way, or hardly at all, has only fitted the noise in the examples.
    pulls = {name: -value if AGAINST.search(name) else value for name, value in fitted.items() if name not in EITHER}
    weakest = min(pulls, key=pulls.__getitem__)
    return fitted if pulls[weakest] >= LEAST_WEIGHT else fit(rows, [name for name in names if name != weakest])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="+", type=Path, metavar="FILE")
    lines = [line for file in parser.parse_args().files for line in file.read_bytes().splitlines() if line.strip()]
    rows = list(examples([json.loads(line) for line in lines]))
    fitted = {medium: fit([row for row in rows if row[0] == medium]) for medium in get_args(Medium)}
    table = json.dumps(fitted, indent=4).replace("\n    }", ",\n    }").replace("}\n}", "},\n}")
    heading = '"""What each clue adds to the log of the odds. Written by scripts/fit_weights.py."""'
    Path(weights.__file__).write_text(
        f"{heading}\n\nWEIGHTS: dict[str, dict[str, float]] = {table}\n", encoding="utf-8"
    )


if __name__ == "__main__":
    main()

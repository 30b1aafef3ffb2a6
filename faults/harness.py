"""What a scenario is given, how it fails, and its row in the table.

A scenario is a function of a `Trial`. It returns what it did, with counts, or raises. `__main__.py` lists them.
"""

import random
import textwrap
import time
import traceback
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple, TypeVar

T = TypeVar("T")

PATIENCE = 60.0  # it only ends a scenario that has failed


class Failure(Exception):
    """Atlas broke a promise."""


@dataclass(frozen=True, slots=True)
class Trial:
    short: bool
    chance: random.Random

    def size(self, *, short: T, full: T) -> T:
        return short if self.short else full


Scenario = Callable[[Trial], str]


def require(holds: object, otherwise: str) -> None:
    if not holds:
        raise Failure(otherwise)


def eventually(probe: Callable[[], T | None], what: str, patience: float = PATIENCE) -> T:
    """The probe's first true result."""
    deadline = time.monotonic() + patience
    while not (result := probe()):
        require(time.monotonic() < deadline, f"waited {patience:g} s in vain for {what}")
        time.sleep(0.02)
    return result


class Row(NamedTuple):
    scenario: str
    done: str
    verdict: str
    seconds: str

    def __str__(self) -> str:
        first, *rest = textwrap.wrap(self.done, 84) or [""]
        lines = [f"{self.scenario:<16}{first:<86}{self.verdict:<10}{self.seconds:>7}"]
        return "\n".join(lines + [f"{'':<16}{line}" for line in rest])


HEADING = Row("scenario", "what was done", "verdict", "seconds")
PASSED, FAILED = "ok", "FAILED"


def run(name: str, scenario: Scenario, *, short: bool, seed: int) -> Row:
    """A scenario's choices depend on the seed and its name, and not on which others run."""
    began = time.monotonic()
    try:
        done, verdict = scenario(Trial(short, random.Random(f"{seed} {name}"))), PASSED
    except Failure as failure:
        done, verdict = str(failure), FAILED
    except Exception as error:
        traceback.print_exc()
        done, verdict = f"{type(error).__name__}: {error}", FAILED
    return Row(name, done, verdict, f"{time.monotonic() - began:.1f}")

"""What a benchmark gives, and the table that shows it."""

import time
import traceback
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Figure:
    what: str
    value: float
    target: float | None  # `None` for one that only explains the others
    unit: str
    detail: str = ""
    at_least: bool = False

    @property
    def misses(self) -> bool:
        return self.target is not None and not (
            self.value >= self.target if self.at_least else self.value <= self.target
        )


Benchmark = Callable[[], Iterable[Figure]]


class Skipped(Exception):
    """What a benchmark needs is not here. The message says what, and how to get it."""


class BadData(Exception):
    """What a benchmark was given is unusable. The message names the file, and what is wrong with it."""


def ratio(what: str, seconds: float, floor: float, floor_name: str, target: float | None) -> Figure:
    return Figure(what, seconds / floor, target, "x", f"{seconds * 1e3:.3f} ms; {floor_name} {floor * 1e3:.3f} ms")


def share(what: str, part: int, whole: int, target: float | None, *, at_least: bool) -> Figure:
    return Figure(what, 100 * part / max(whole, 1), target, "%", f"{part:,} of {whole:,}", at_least)


def report(benchmarks: Mapping[str, Benchmark]) -> bool:
    """Print each figure as it comes, and say whether all is well. A benchmark that breaks does not stop the rest."""
    missed, broken, skipped, seconds = 0, [], [], {}
    _row("Benchmark", "Figure", "Measured", "Target", "", "")
    for name, benchmark in benchmarks.items():
        began = time.monotonic()
        try:
            for figure in benchmark():
                _row(name, figure.what, f"{figure.value:.2f}{figure.unit}", *_judged(figure), figure.detail)
                missed += figure.misses
        except Skipped as reason:
            _row(name, "", "", "", "skipped", str(reason))
            skipped.append(name)
        except BadData as error:
            _row(name, "", "", "", "BROKE", str(error))
            broken.append(name)
        except Exception as error:
            traceback.print_exc()
            _row(name, "", "", "", "BROKE", repr(error))
            broken.append(name)
        seconds[name] = time.monotonic() - began
    print(f"\nTime taken: {', '.join(f'{name} {taken:.0f} s' for name, taken in seconds.items())}.")
    print(f"Targets missed: {missed}. Broken: {', '.join(broken) or 'none'}. Skipped: {', '.join(skipped) or 'none'}.")
    return not (missed or broken)


def _judged(figure: Figure) -> tuple[str, str]:
    if figure.target is None:
        return "", ""
    bound, miss = ("at least", "UNDER") if figure.at_least else ("at most", "OVER")
    return f"{bound} {figure.target:g}{figure.unit}", miss if figure.misses else "ok"


def _row(name: str, what: str, measured: str, target: str, verdict: str, detail: str) -> None:
    print(f"{name:<15}{what:<52}{measured:>10}  {target:<16}{verdict:<9}{detail}".rstrip(), flush=True)

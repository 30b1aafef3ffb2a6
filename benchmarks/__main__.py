"""Runs the benchmarks that are named, or all, and exits with 1 if a figure is over its target."""

import compileall
import sys
from pathlib import Path

import agent_memory
import cortexdb
from benchmarks import hooks, service

BENCHMARKS = {benchmark.__name__: benchmark for benchmark in (*service.BENCHMARKS, *hooks.BENCHMARKS)}


def main(names: list[str]) -> int:
    if unknown := set(names) - BENCHMARKS.keys():
        sys.exit(f"No benchmark is called {', '.join(unknown)}. There are: {', '.join(BENCHMARKS)}.")
    for package in (agent_memory, cortexdb):  # as an install does
        compileall.compile_dir(Path(package.__path__[0]), quiet=1)
    missed = False
    for name in names or BENCHMARKS:
        for what, value, target, unit, detail in BENCHMARKS[name]():
            verdict = "ok" if value <= target else "OVER"
            print(
                f"{what:<44}{f'{value:.2f}{unit}':>10}  at most {f'{target:g}{unit}':<7}{verdict:<6}{detail}",
                flush=True,
            )
            missed |= value > target
    return missed


sys.exit(main(sys.argv[1:]))

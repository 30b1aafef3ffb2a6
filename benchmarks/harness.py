"""Scratch services, and measuring them."""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path

from agent_memory import MemoryAPI, config
from agent_memory.client import control
from agent_memory.client.arguments import NewMemory
from agent_memory.errors import Unavailable
from agent_memory.recall import embedding_model
from benchmarks.figures import Skipped


@contextmanager
def scratch(model: str = config.NO_MODEL, **variables: str) -> Iterator[config.Settings]:
    """Settings for a throwaway HOME, which also has no tiktoken vocabulary."""
    with tempfile.TemporaryDirectory(prefix="atlas-bench-") as home:
        own = {"HOME": home, "PATH": os.environ["PATH"], "TMPDIR": home, "AGENT_SOCKET_DIR": f"{home}/run"}
        yield config.load({**own, "AGENT_EMBED_MODEL": model, **variables})


def default_model() -> str:
    return fetched(config.DEFAULT_MODEL)


def fetched(model: str) -> str:
    """A value of AGENT_EMBED_MODEL for a scratch HOME: a hub name becomes its folder in the user's own cache."""
    if model == config.NO_MODEL:
        return model
    if os.path.isdir(model):
        return os.path.abspath(model)
    with scratch(model) as settings:
        try:
            embedding_model.fetch(settings)
        except Unavailable as error:
            raise Skipped(f"{error} Go online, or set HF_HOME to a cache that has it.") from error
        found = embedding_model.on_disk(settings)
    assert found
    return str(found.tokenizer.parent)


def remember_all(api: MemoryAPI, items: Iterator[NewMemory]) -> str:
    """The id of the last."""
    last = ""
    while batch := list(islice(items, 1000)):
        last = api.remember_many(batch)[-1]["id"]
    return last


def caught_up(api: MemoryAPI) -> None:
    while api.status()["pending_index"]:
        time.sleep(0.1)


def resident_megabytes(pid: int, field: str = "VmRSS") -> float:
    return int(Path(f"/proc/{pid}/status").read_text().partition(f"{field}:")[2].split()[0]) * 1024 / 1e6


def cpu_seconds(pid: int) -> tuple[float, float]:
    """Its own, and those of its children that have ended."""
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[11:15]
    user, system, *childrens = (int(ticks) / os.sysconf("SC_CLK_TCK") for ticks in fields)
    return user + system, sum(childrens)


@contextmanager
def service(model: str = config.NO_MODEL, **variables: str) -> Iterator[MemoryAPI]:
    with scratch(model, **variables) as settings, control.child_service(settings):
        with api_of(settings) as api:
            yield api


def api_of(settings: config.Settings, project: str | Path = "bench") -> MemoryAPI:
    return MemoryAPI("bench", project, timeout=120, autostart=False, settings=settings)


def timed(action: Callable[[], object]) -> float:
    began = time.perf_counter()
    action()
    return time.perf_counter() - began


def medians(*actions: Callable[[], object], rounds: int, burst: int = 1) -> list[float]:
    """The actions take turns, so that a change in the machine's load falls on all alike."""
    samples: list[list[float]] = [[] for _ in actions]
    for _ in range(rounds):
        for action, taken in zip(actions, samples, strict=True):
            taken.extend(timed(action) for _ in range(burst))
    return [statistics.median(taken) for taken in samples]


def bare_python(settings: config.Settings) -> None:
    subprocess.run([sys.executable, "-c", "pass"], env=settings.environ, check=True)

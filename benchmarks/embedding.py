"""What a backlog of embeddings costs hooks, recalls and writes: two services take turns, and one has a backlog."""

import os
import signal
import statistics
from collections import defaultdict
from collections.abc import Callable, Iterator
from itertools import count, islice

from agent_memory import MemoryAPI
from agent_memory.config import Settings
from benchmarks.figures import Figure, ratio
from benchmarks.generated import paragraphs, repository
from benchmarks.harness import (
    api_of,
    caught_up,
    default_model,
    remember_all,
    service,
    timed,
)
from benchmarks.hooks import wired


def embedding() -> Iterator[Figure]:
    model, texts = default_model(), paragraphs(1)
    times: defaultdict[tuple[str, MemoryAPI], list[float]] = defaultdict(list)
    with service(model) as idle, service(model) as busy:
        actions = {api: _actions(api.settings, texts) for api in (idle, busy)}
        remember_all(busy, ({"text": text, "scope": "global", "kind": "working"} for text in islice(texts, 16_000)))
        pid = busy.status()["pid"]
        for _ in range(10):
            for api in (idle, busy):
                os.kill(pid, signal.SIGCONT if api is busy else signal.SIGSTOP)  # or it would load the machine for both
                for name, action in actions[api].items():
                    times[name, api] += [timed(action) for _ in range(10)]
                    caught_up(idle)
        if not busy.status()["pending_index"]:
            raise RuntimeError("the backlog ran out")
    for name in actions[idle]:
        loaded, free = (statistics.median(times[name, api]) for api in (busy, idle))
        yield ratio(f"While embedding: {name}", loaded, free, "with no backlog", 1.5)


def _actions(settings: Settings, texts: Iterator[str]) -> dict[str, Callable[[], object]]:
    folder = repository(settings.home / "app", 1)
    api, hook = api_of(settings, folder), wired(settings, folder)
    api.remember_many([{"text": text} for text in islice(texts, 1000)])
    hook("SessionStart", "one")
    caught_up(api)
    sessions = map(str, count())
    return {
        "a start's hook": lambda: hook("SessionStart", next(sessions)),
        "a prompt's hook": lambda: hook("UserPromptSubmit", "one", prompt=next(texts)[:80]),
        "recall": lambda: api.recall(next(texts)[:50], kind="semantic"),
        "a tool's hook": lambda: hook("PreToolUse", "one", tool_name="Bash", tool_input={"command": "ls"}),
        "remember": lambda: api.remember(next(texts)),
    }

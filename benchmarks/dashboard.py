"""The dashboard's pages at 10,000 and 100,000 memories, with no model."""

import http.client
import random
import subprocess
import sys
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing
from sqlite3 import Connection
from urllib.parse import parse_qs, urlsplit

from agent_memory import config
from agent_memory.client import control
from agent_memory.platform import files
from benchmarks.figures import Figure, ratio
from benchmarks.generated import sentences
from benchmarks.harness import (
    api_of,
    caught_up,
    medians,
    scratch,
)
from cortexdb import cortex, memories, projects
from cortexdb.database import Database
from cortexdb.model import Memory

SMALL, LARGE = 10_000, 100_000
YEAR = 365 * 86_400
ROUNDS = 40

_CATEGORIES = {"commit": 45, "note": 35, "session": 8, "decision": 5, "lesson": 5, "fix": 2}
_PROJECTS = {"large": 70, "medium": 29, "small": 1}


def dashboard() -> Iterator[Figure]:
    with ExitStack() as stack:
        large, small = (_pages(stack, size) for size in (LARGE, SMALL))
        for name in large:
            at_large, at_small = medians(large[name], small[name], rounds=ROUNDS)
            yield ratio(f"At 100,000: {name}", at_large, at_small, "at 10,000", 2)


def _pages(stack: ExitStack, size: int) -> dict[str, Callable[[], object]]:
    settings = stack.enter_context(scratch())
    stored = _fill(settings, size)
    stack.enter_context(control.child_service(settings))
    with api_of(settings, "large") as api:
        for number in range(40):
            api.task_push(f"Task {number}")
            api.msg_send("bench", "other", f"Message {number}")
            api.write_knowledge(f"note{number}", f"See [[note{number // 3}]].")
            api.coord_presence(f"agent{number % 5}", "Working")
        api.consolidate()
        caught_up(api)
    fetch = _serve(stack, settings)
    counts = Counter(word for memory in stored[:1000] for word in memory.text.lower().split() if word.isalpha())
    common, usual, rare = (counts.most_common()[rank][0] for rank in (0, 30, 1000))
    paths = {
        "now": "/",
        "conversations": "/conversations",
        "tasks": "/tasks",
        "messages": "/messages",
        "memories": "/memories",
        "memories, nine tenths down": f"/memories?after={time.time() - 0.9 * YEAR}_1",
        "memories of a small project": "/memories?project=small",
        "memories, a filter that none passes": "/memories?kind=working",
        "memories, stale": "/memories?state=stale",
        "memories, ended": "/memories?state=ended",
        "search, the commonest word": f"/memories?q={common}",
        "search, a rare word": f"/memories?q={rare}",
        "search, two words": f"/memories?q={common}+{usual}",
        "search in a small project": f"/memories?q={common}&project=small",
        "best match, a rare word": f"/memories?q={rare}&order=best",
        "best match, two words": f"/memories?q={common}+{usual}&order=best",
        "a memory": f"/memories/{stored[size // 2].id}",
        "lessons": "/lessons",
        "review": "/review",
        "graph": "/graph",
        "digest": "/digest",
    }
    return {name: fetch(path) for name, path in paths.items()}


def _fill(settings: config.Settings, size: int) -> list[Memory]:
    """Both sizes cover one year, so the larger has ten times as much in every week, project and state."""
    chance, now = random.Random(3), time.time()

    def work(db: Connection) -> list[Memory]:
        ids = [projects.create(db, name, now) for name in _PROJECTS]
        new = []
        for number, text in enumerate(sentences(size, 20)):
            [category] = chance.choices(list(_CATEGORIES), list(_CATEGORIES.values()))
            [project] = chance.choices(ids, list(_PROJECTS.values()))
            memory = Memory(text=text, project=project, category=category, at=now - YEAR * (1 - number / size))
            memory.kind = "episodic" if category in memories.RECORDS else "semantic"
            memory.fired = int(chance.expovariate(0.3)) if category in ("lesson", "fix") else 0
            memory.stale_commit = "0" * 40 if chance.random() < 0.02 else None
            memory.valid_until = now if chance.random() < 0.05 else None
            new.append(memory)
        return memories.add_many(db, new, now)

    files.make_folder(settings.cortex_dir)
    with closing(Database(settings.cortex_dir / cortex.FILE_NAME, cortex.MIGRATIONS)) as database:
        return database.submit(work).result()


def _serve(stack: ExitStack, settings: config.Settings) -> Callable[[str], Callable[[], object]]:
    command = [sys.executable, "-m", "agent_memory", "dashboard", "--port", "0", "--no-browser"]
    process = stack.enter_context(
        subprocess.Popen(
            command,
            env=settings.environ,
            cwd=settings.home,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            text=True,
        )
    )
    stack.callback(process.terminate)
    assert process.stdout
    url = urlsplit(process.stdout.readline().strip())
    headers = {"Authorization": f"Bearer {parse_qs(url.query)['token'][0]}"}

    def get(path: str) -> None:
        with closing(http.client.HTTPConnection(url.netloc)) as connection:
            connection.request("GET", path, headers=headers)
            response = connection.getresponse()
            body = response.read()
            assert response.status == 200, (path, body)

    return lambda path: lambda: get(path)

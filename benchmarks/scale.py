"""Recall, whole hooks and the service's memory at 100,000 passages, with the default model."""

import shutil
import sqlite3
import statistics
import subprocess
import tempfile
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from itertools import cycle, islice
from pathlib import Path

from agent_memory import MemoryAPI
from agent_memory.client import control
from agent_memory.config import Settings
from benchmarks.figures import BadData, Figure, ratio
from benchmarks.generated import paragraphs, repository
from benchmarks.harness import (
    api_of,
    bare_python,
    caught_up,
    default_model,
    medians,
    remember_all,
    resident_megabytes,
    scratch,
    timed,
)
from benchmarks.hooks import wired
from benchmarks.mcp import McpClient
from benchmarks.passage_store import Builder, passages
from cortexdb import cortex
from cortexdb.database import Database
from cortexdb.fulltext import is_stop_word

SMALL, LARGE = 10_000, 100_000
QUERIES = 100

_CONVERSATIONS = 30
_PAUSE = 0.3  # seconds between them, in which the service takes in the one that ended
_BACKLOG = 10_000
_SEED = 1


def scale(kept: Path | None) -> Iterator[Figure]:
    """Building the stores takes some minutes, unless the folder `kept` has those of an earlier run."""
    model = default_model()
    with ExitStack() as stack:
        folder = kept or Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="atlas-bench-")))
        stores = {size: folder.absolute() / str(size) for size in (SMALL, LARGE)}
        _build(stores, model)
        small, large = (stack.enter_context(_served(store, model)) for store in stores.values())
        yield from _recall(small, large)
        yield from _hooks(large, stores[LARGE] / "app")
        for api, size, most in ((small, SMALL, 250), (large, LARGE, 300)):
            peak = resident_megabytes(api.status()["pid"], "VmHWM")
            yield Figure(f"Resident at {size:,}, with the MCP SDK", peak, most, " MB", "peak since the service started")


def _build(stores: dict[int, Path], model: str) -> None:
    builder = Builder()
    for size, folder in stores.items():
        if (folder / "built").exists():
            continue
        if folder.exists():
            raise BadData(f"{folder} is not a finished store of this benchmark. Remove it, or keep them elsewhere.")
        app = repository(folder / "app", 1000)
        subprocess.run(["git", "-C", app, "checkout", "--quiet", "main"], check=True)
        head = subprocess.check_output(["git", "-C", app, "rev-parse", "HEAD"], text=True).strip()
        with scratch(model, AGENT_CORTEX_DIR=str(folder / "store")) as settings:
            with control.child_service(settings), api_of(settings, app) as api:
                api.git_watch(str(app))
                caught_up(api)
                [project] = (project["id"] for project in api.list_projects() if project["root"])
            builder.add(settings, project, head, size, seed=_SEED)
        (folder / "built").touch()


@contextmanager
def _served(folder: Path, model: str) -> Iterator[MemoryAPI]:
    """A service with an MCP client, on a copy of the store, so that each run starts from the same."""
    # Or the service would back up and migrate its copy of a kept store on every run, which takes minutes.
    Database(folder / "store" / cortex.FILE_NAME, cortex.MIGRATIONS).close()
    with scratch(model) as settings:
        # The hourly backup of such a store would load the machine for minutes, so it is taken of a tiny one first.
        with control.child_service(settings), api_of(settings) as api:
            api.remember("An empty store is never backed up")
            api.backup()
        shutil.rmtree(settings.cortex_dir)
        shutil.copytree(folder / "store", settings.cortex_dir)
        with control.child_service(settings), api_of(settings, folder / "app") as api:
            with McpClient(settings, folder / "app"):
                api.git_watch(str(folder / "app"))
                caught_up(api)
                assert api.status()["search"] == "hybrid"
                yield api


def _recall(small: MemoryAPI, large: MemoryAPI) -> Iterator[Figure]:
    samples = [text.split() for text in islice(paragraphs(2), QUERIES)]
    natural = [" ".join(words[:8]) for words in samples]
    terse = [" ".join([word for word in words if not is_stop_word(word)][:6]) for words in samples]
    plain = sqlite3.connect(":memory:")
    plain.execute("CREATE VIRTUAL TABLE rows USING fts5 (text, tokenize = 'porter unicode61')")
    plain.executemany("INSERT INTO rows VALUES (?)", zip(islice(passages(_SEED), LARGE)))

    def floor(query: str) -> object:
        match = " OR ".join(f'"{word}"' for word in query.split())
        return plain.execute(
            "SELECT text FROM rows WHERE rows MATCH ? ORDER BY bm25(rows) LIMIT 10", (match,)
        ).fetchall()

    for name, queries in (("8 words", natural), ("6 content words", terse)):
        turns = (_in_turn(search, queries) for search in (large.recall, floor, small.recall))
        at_large, fts, at_small = medians(*turns, rounds=QUERIES)
        yield ratio(f"Recall at 100,000, {name}", at_large, fts, "FTS5 OR", 1)
        yield ratio(f"Recall at 100,000 over 10,000, {name}", at_large, at_small, "at 10,000", 6)


def _in_turn(search: Callable[[str], object], queries: list[str]) -> Callable[[], object]:
    following = cycle(queries)
    return lambda: search(next(following))


def _hooks(api: MemoryAPI, app: Path) -> Iterator[Figure]:
    hook, quoted, new = wired(api.settings, app), passages(_SEED), passages(_SEED + 1)
    yield from _conversations("Hook", hook, api.settings, quoted, new)
    remember_all(api, ({"text": text} for text in islice(new, _BACKLOG)))
    yield from _conversations("While embedding, hook", hook, api.settings, quoted, new)
    if not api.status()["pending_index"]:
        raise RuntimeError("the backlog ran out")


def _conversations(
    name: str, hook: Callable[..., str], settings: Settings, quoted: Iterator[str], new: Iterator[str]
) -> Iterator[Figure]:
    """The questions quote stored passages, so that there is something to find."""
    seconds: defaultdict[str, list[float]] = defaultdict(list)
    spoke: Counter[str] = Counter()
    floors = []
    for number in range(_CONVERSATIONS):
        session, question = f"{name} {number}", " ".join(next(quoted).split()[:12])
        for moment, event, fields in (
            ("the start", "SessionStart", {"source": "startup"}),
            ("a question", "UserPromptSubmit", {"prompt": f"What about {question}?"}),
            ("a long prompt", "UserPromptSubmit", {"prompt": next(new)}),
        ):
            began = time.perf_counter()
            spoke[moment] += "additionalContext" in hook(event, session, **fields)
            seconds[moment].append(time.perf_counter() - began)
        hook("Stop", session, last_assistant_message=next(new))
        hook("SessionEnd", session, reason="other")
        time.sleep(_PAUSE)
        floors.append(timed(lambda: bare_python(settings)))
    for moment, taken in seconds.items():
        figure = ratio(f"{name} at {moment}", statistics.median(taken), statistics.median(floors), "python -c pass", 4)
        more = f"the slowest {max(taken) * 1e3:.0f} ms; {spoke[moment]} of {len(taken)} spoke"
        yield replace(figure, detail=f"{figure.detail}; {more}")

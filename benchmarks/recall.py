"""How well recall ranks, on labelled sets that are not part of Atlas.

A set is a folder of JSON files of the form {"memories": [{"id", "text", "time", "session"}], "queries": [{"text",
"relevant": [ids]}]}. Each file is a project of its own.
"""

import json
import statistics
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC
from functools import cache, partial
from pathlib import Path
from sqlite3 import Connection
from typing import Any

from agent_memory import MemoryAPI, config
from agent_memory.recall import embedding_model
from benchmarks.figures import Figure, Skipped
from benchmarks.harness import (
    api_of,
    caught_up,
    default_model,
    service,
)
from cortexdb import cortex, search
from cortexdb.database import Database
from cortexdb.hybrid.encoder import Encoder
from cortexdb.hybrid.index import Index
from cortexdb.hybrid.signals import WEIGHTS

_TARGETS = {"locomo": 80.0, "commits": 90.0}  # of recall@10, by the name of the set's folder


@dataclass(frozen=True)
class Corpus:
    api: MemoryAPI
    queries: list[tuple[str, set[str]]]  # each with the ids of its relevant memories


def recall(data: Path | None, *, keyword: bool, ablate: bool) -> Iterator[Figure]:
    """`data` is a set, or a folder of sets. The targets are for search with the model."""
    if data is None:
        raise Skipped("Its labelled sets are not part of Atlas. Give their folder with --data.")
    folders = sorted({path.parent for pattern in ("*.json", "*/*.json") for path in data.resolve().glob(pattern)})
    if not folders:
        raise FileNotFoundError(f"Neither {data} nor a folder in it holds a .json file")
    for folder in folders:
        with service(config.NO_MODEL if keyword else default_model()) as api:
            corpora = [stored(api.settings, path) for path in sorted(folder.glob("*.json"))]
            answers = [
                ([hit["id"] for hit in corpus.api.recall(query)], relevant)
                for corpus in corpora
                for query, relevant in corpus.queries
            ]
            at_10, target = _recall_at(10, answers), None if keyword else _TARGETS.get(folder.name)
            yield Figure(f"{folder.name}: recall@10", at_10, target, "%", f"{len(answers)} queries", at_least=True)
            yield Figure(f"{folder.name}: recall@5", _recall_at(5, answers), None, "%")
            for names, without in _ablations(corpora) if ablate else ():
                yield Figure(f"  without {names}", without, None, "%", f"{without - at_10:+.1f} points")


def stored(settings: config.Settings, path: Path) -> Corpus:
    data = json.loads(path.read_bytes())
    api = api_of(settings, path.stem)
    items: Any = [{"text": m["text"], "at": m.get("time"), "session": m.get("session")} for m in data["memories"]]
    ids = {given["id"]: kept["id"] for given, kept in zip(data["memories"], api.remember_many(items), strict=True)}
    caught_up(api)
    return Corpus(api, [(query["text"], {ids[id] for id in query["relevant"]}) for query in data["queries"]])


def _recall_at(k: int, answers: Sequence[tuple[Sequence[str], set[str]]]) -> float:
    return 100 * statistics.mean(len(relevant.intersection(found[:k])) / len(relevant) for found, relevant in answers)


def _ablations(corpora: list[Corpus]) -> Iterator[tuple[str, float]]:
    """Recall@10 with each signal's weight at zero, from the service's own store."""
    settings = corpora[0].api.settings
    model = embedding_model.on_disk(settings)
    assert model
    encoder = Encoder(*model)
    encoder.embed_query = cache(encoder.embed_query)  # type: ignore[method-assign]
    projects = {project["name"]: project["id"] for project in corpora[0].api.list_projects()}

    def score(index: Index, db: Connection) -> float:
        answers = []
        for corpus in corpora:
            among = search.Filter(now=time.time(), projects=[projects[str(corpus.api.status()["project"])]])
            for query, relevant in corpus.queries:
                hits = index.search(db, query, among, 10, UTC) or search.recall(db, query, among, 10)
                answers.append(([hit.memory.id for hit in hits], relevant))
        return _recall_at(10, answers)

    store = Database(settings.cortex_dir / cortex.FILE_NAME, cortex.MIGRATIONS, read_only=True)
    for names in [*zip(WEIGHTS), ("likeness", "focus", "context"), ("context", "reply", "session")]:
        yield ", ".join(names), store.read(partial(score, Index(encoder, WEIGHTS | dict.fromkeys(names, 0))))
    store.close()

"""A store of very many passages with their vectors, built in minutes.

The model would take most of an hour for 100,000. So each passage is a few paragraphs out of a pool, the model embeds
each paragraph once, and a passage's embedding is put together from its paragraphs'. No two passages are the same, and
every row has its true size: the store serves to measure time and memory, and says nothing about ranking.
"""

import random
import time
from collections.abc import Iterator, Sequence
from contextlib import closing
from functools import partial
from itertools import count, islice
from sqlite3 import Connection

import numpy as np

from agent_memory.config import Settings
from agent_memory.recall import embedding_model
from benchmarks.generated import paragraphs
from cortexdb import cortex, memories
from cortexdb.database import Database
from cortexdb.hybrid.encoder import Embedding, Encoder, unit
from cortexdb.hybrid.index import Index
from cortexdb.model import Memory

_POOL = 10_000
_PARAGRAPHS = 4  # in a passage, which then has about 700 characters
_CONVERSATION = 25  # passages
_SECONDS_APART = 300
_BATCH = 1000
_ORIGINS = ("prompt", "closing", "closing", "closing", "plan")


def passages(seed: int) -> Iterator[str]:
    """A paragraph on each line."""
    pool, chance = list(islice(paragraphs(1), _POOL)), random.Random(seed)
    while True:
        yield "\n".join(f"{paragraph}." for paragraph in chance.sample(pool, _PARAGRAPHS))


class Builder:
    """Adds to the store of a service that is stopped. The paragraphs' embeddings are kept for the next store."""

    def __init__(self) -> None:
        self._embedded: dict[str, Embedding] = {}

    def add(self, settings: Settings, project: str, commit: str, size: int, *, seed: int) -> None:
        model = embedding_model.on_disk(settings)
        assert model
        index, new = Index(Encoder(*model)), _memories(project, commit, size, seed)
        with closing(Database(settings.cortex_dir / cortex.FILE_NAME, cortex.MIGRATIONS)) as store:
            while batch := list(islice(new, _BATCH)):
                store.submit(partial(memories.add_many, new=batch, now=time.time())).result()
                while store.submit(partial(self._embed_some, index)).result():
                    pass

    def _embed_some(self, index: Index, db: Connection) -> bool:
        assert index.encoder
        waiting = index.unembedded(db, _BATCH)
        for memory in waiting:
            lines = memory.text.split("\n")
            for line in set(lines).difference(self._embedded):
                self._embedded[line] = index.encoder.embed_memory(line)
            index.save(db, [(memory, _joined([self._embedded[line] for line in lines]))])
        return bool(waiting)


def _memories(project: str, commit: str, size: int, seed: int) -> Iterator[Memory]:
    """Each is about two of the files that `generated.repository` writes."""
    chance, times = random.Random(seed), count(time.time() - size * _SECONDS_APART, _SECONDS_APART)
    for number, text in enumerate(islice(passages(seed), size)):
        yield Memory(
            text=text,
            project=project,
            kind="episodic",
            category="passage",
            session=f"conversation-{seed}-{number // _CONVERSATION}",
            at=next(times),
            files=[f"src/part{file % 40}/module{file}.py" for file in chance.sample(range(1000), 2)],
            commit=commit,
            details={"origin": _ORIGINS[number % len(_ORIGINS)], "branch": "main"},
        )


def _joined(parts: Sequence[Embedding]) -> Embedding:
    return Embedding(
        whole=unit(np.sum([part.whole for part in parts], axis=0)),
        tokens=np.concatenate([part.tokens for part in parts]),
        ids=[id for part in parts for id in part.ids],
        words=[word for part in parts for word in part.words],
        legible=True,
    )

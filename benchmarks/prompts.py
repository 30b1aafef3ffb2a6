"""How often a prompt brings saved notes, rightly and wrongly. The replay measures the same for passages.

The files are as in `recall.py`. Each store gets its own queries, all the other files', and small talk.
"""

from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

from agent_memory import config
from benchmarks.figures import Figure, share
from benchmarks.harness import (
    default_model,
    service,
)
from benchmarks.recall import stored

DATA = Path(__file__).parent / "data/prompts"


def prompts(files: Sequence[Path], *, keyword: bool) -> Iterator[Figure]:
    """The targets are for the held-out stores, searched with the model."""
    talk = (DATA / "small-talk-heldout.txt").read_text(encoding="utf-8").splitlines()
    silence = None if files or keyword else 95
    with service(config.NO_MODEL if keyword else default_model()) as api:
        corpora = {path.stem: stored(api.settings, path) for path in files or sorted(DATA.glob("heldout/*.json"))}
        for name, corpus in corpora.items():
            others = [query for other in corpora.values() if other is not corpus for query, _ in other.queries]
            for what, unrelated in (("small talk", talk), ("others' prompts", others)):
                if unrelated:
                    silent = sum(not corpus.api.recall_for_prompt(prompt) for prompt in unrelated)
                    yield share(f"{name}: silent on {what}", silent, len(unrelated), silence, at_least=True)
            for what, search in (
                ("in the top 3", partial(corpus.api.recall, limit=3)),
                ("told", corpus.api.recall_for_prompt),
            ):
                found = sum(any(memory["id"] in ids for memory in search(query)) for query, ids in corpus.queries)
                yield share(f"{name}: a relevant memory {what}", found, len(corpus.queries), None, at_least=True)

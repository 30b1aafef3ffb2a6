"""The brief, and search."""

from collections.abc import Sequence
from functools import partial

from agent_memory.cli import context
from agent_memory.cli.expose import expose
from agent_memory.cli.output import say, table
from agent_memory.client.operations.memory import Memory
from agent_memory.client.operations.recall import Hit

commands = context.Group()


def _listed(memories: Sequence[Memory], empty: str) -> None:
    from agent_memory.cli.memory import memory_table  # `context` starts quicker without those commands

    memory_table(empty)(memories)


def _hits(hits: list[Hit]) -> None:
    _listed(hits, "Nothing matches. Try other words, or --all-projects.")
    if explained := [hit for hit in hits if "explanation" in hit]:
        say("")
        table("", id="id", score=lambda hit: f"{hit['score']:.2f}", why=_why)(explained)


def _why(hit: Hit) -> str:
    signals = sorted(hit["explanation"]["signals"].items(), key=lambda pair: -pair[1])
    parts = [f"{name} {part:+.2f}" for name, part in signals if abs(part) >= 0.005]
    return ", ".join(parts + [f"{name} x{factor:.2f}" for name, factor in hit["explanation"]["factors"].items()])


expose(commands, "context", "get_context", say, positional=["query"], words=True)
expose(commands, "recall", "recall", _hits, words=True)
expose(commands, "recall-for", "recall_for_prompt", partial(_listed, empty="Nothing would be said."), words=True)

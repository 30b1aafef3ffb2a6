"""The brief, search and digests. `context` runs often, so this module imports little."""

from collections.abc import Sequence
from contextlib import nullcontext
from functools import partial
from typing import get_args

import click

from agent_memory.cli import context, output
from agent_memory.cli.expose import expose
from agent_memory.cli.output import say, table
from agent_memory.client.operations import OPERATIONS
from agent_memory.client.operations.memory import Memory
from agent_memory.client.operations.recall import Depth, Hit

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


_DIGEST_SUMMARY, _DIGEST_HELP = OPERATIONS["digest"].documentation()


@commands.command(help=_DIGEST_SUMMARY)
@click.argument("words", nargs=-1, metavar="[TIME]")
@click.option("--since", metavar="TIME", help=_DIGEST_HELP["since"])
@click.option(
    "--depth", type=click.Choice(get_args(Depth)), default="quick", show_default=True, help=_DIGEST_HELP["depth"]
)
@click.option("--all-projects", is_flag=True, help=_DIGEST_HELP["all_projects"])
@click.option("--wait", metavar="DURATION", help="How long to wait for that overview; by default until it is written.")
def digest(
    words: tuple[str, ...], since: str | None, depth: Depth, all_projects: bool, wait: str | float | None
) -> None:
    api = context.api()
    since = " ".join(filter(None, (since, *words)))  # so that `--since last monday` needs no quotes
    if wait is None:
        wait = 2 * api.settings.llm_timeout + 10 if depth == "deep" else 0  # another run may be ahead of this one
    is_slow = depth == "deep" and api.settings.llm_command
    with output.progress("Waiting for AGENT_LLM_COMMAND") if is_slow else nullcontext():
        text = api.digest(since or None, depth, all_projects=all_projects, wait=wait)
    output.report(text, output.say)

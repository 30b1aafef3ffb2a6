"""Catching up."""

from contextlib import nullcontext
from typing import get_args

import click

from agent_memory.cli import context, output
from agent_memory.client.operations import OPERATIONS
from agent_memory.client.operations.digests import Depth

commands = context.Group()

_SUMMARY, _MEANINGS = OPERATIONS["digest"].documentation()


@commands.command(help=_SUMMARY)
@click.argument("words", nargs=-1, metavar="[TIME]")
@click.option("--since", metavar="TIME", help=_MEANINGS["since"])
@click.option(
    "--depth", type=click.Choice(get_args(Depth)), default="quick", show_default=True, help=_MEANINGS["depth"]
)
@click.option("--all-projects", is_flag=True, help=_MEANINGS["all_projects"])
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

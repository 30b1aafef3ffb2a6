"""The commands that agent clients run."""

import click

commands = click.Group()


@commands.command(context_settings={"ignore_unknown_options": True})
@click.argument("client", nargs=-1, metavar="CLIENT")
def hook(client: tuple[str, ...]) -> None:
    """Answer one hook, given as JSON on standard input. It always exits with 0.

    CLIENT is claude-code, codex, gemini or cursor.
    """
    from agent_memory.hook import main

    main(list(client))


@commands.command()
def mcp() -> None:
    """Serve the Model Context Protocol on standard input and output."""
    from agent_memory.mcp import relay

    relay.main()

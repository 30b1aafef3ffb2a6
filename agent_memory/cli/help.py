"""`agent-memory help`: the commands that `--help` has no room for."""

import click

from agent_memory.cli.catalog import TOPICS, Topic
from agent_memory.cli.suggestions import no_such_command

commands = click.Group()

_WIDEST = 120


@commands.command("help")
@click.argument("words", nargs=-1, metavar="[TOPIC|COMMAND]")
@click.pass_context
def show_help(ctx: click.Context, words: tuple[str, ...]) -> None:
    """List the commands of a topic, or describe one command.

    TOPIC is memory, agents, data, setup or all.
    """
    root = ctx.find_root()
    if words == ("all",):
        click.echo(f"{_listing(root, *TOPICS.values())}\n\n{global_options(root)}")
    elif len(words) == 1 and words[0] in TOPICS:
        click.echo(_listing(root, TOPICS[words[0]]))
    else:
        click.echo(_context_of(root, words).get_help())


def _context_of(root: click.Context, words: tuple[str, ...]) -> click.Context:
    ctx = root
    for word in words:
        if not isinstance(group := ctx.command, click.Group):
            break
        if not (command := group.get_command(ctx, word)):
            raise no_such_command(ctx, group, word)
        ctx = click.Context(command, ctx, word)
    return ctx


def _listing(root: click.Context, *topics: Topic) -> str:
    group = root.command
    assert isinstance(group, click.Group)
    formatter = root.make_formatter()
    for section in (section for topic in topics for section in topic.sections):
        rows = []
        for name in section.commands.split():
            if (command := group.get_command(root, name)) and not command.hidden:
                rows.append((name, command.get_short_help_str(_WIDEST)))
        with formatter.section(section.heading):
            formatter.write_dl(rows)
    formatter.write("\n`agent-memory help COMMAND` describes one.")
    return formatter.getvalue()


def global_options(root: click.Context) -> str:
    formatter = root.make_formatter()
    with formatter.section("Options"):
        formatter.write_dl([row for option in root.command.params if (row := option.get_help_record(root))])
    formatter.write_paragraph()
    formatter.write_text(root.command.epilog or "")
    return formatter.getvalue().rstrip()

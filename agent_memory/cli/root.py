"""The `agent-memory` command, and the options that all its commands share."""

import importlib
from typing import Any

import click

from agent_memory.cli import context
from agent_memory.cli.catalog import EVERYDAY, MODULES, TOPICS
from agent_memory.errors import AtlasError
from agent_memory.version import __version__


class _Atlas(context.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(MODULES)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in MODULES:
            return None
        commands: click.Group = importlib.import_module(f"{__package__}.{MODULES[cmd_name]}").commands
        return commands.commands[cmd_name]

    def format_help(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        """It fits a terminal of 24 lines of 80 columns. `help` has the rest."""
        self.format_usage(ctx, formatter)
        self.format_help_text(ctx, formatter)
        with formatter.section("Everyday commands"):
            formatter.write_dl(list(EVERYDAY.items()))
        with formatter.section("More commands"):
            topics = [(f"help {name}", topic.summary) for name, topic in TOPICS.items()]
            formatter.write_dl([*topics, ("help all", "Every command, and the options --project, --agent and --json.")])

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except AtlasError as error:
            raise click.ClickException(str(error)) from None
        except BrokenPipeError:
            raise
        except OSError as error:
            raise click.ClickException(f"{error}. Check that path, its permissions and the free space.") from None


@click.group(
    cls=_Atlas,
    invoke_without_command=True,
    no_args_is_help=True,
    context_settings={"max_content_width": 120},
    epilog="--agent, --project, --new-project and --json may also follow a command. "
    "In place of a text, - reads standard input. Exit status: 0 done, 1 refused or unhealthy, 2 usage.",
)
@click.option(
    "--agent", metavar="NAME", help="Act as this agent. By default AGENT_NAME, else the conversation, else the login."
)
@click.option("--project", metavar="FOLDER|NAME", help="By default the repository around this folder, else global.")
@click.option("--new-project", metavar="NAME", help="As --project, for a new name that looks like a typo of another.")
@click.option("--json", "as_json", is_flag=True, help="Print the result as JSON.")
@click.option("--test-mode", is_flag=True, help="Run the self-test.")
@click.help_option("-h", "--help")
@click.version_option(__version__, message="Atlas %(version)s")
@click.pass_context
def cli(ctx: click.Context, /, test_mode: bool, **_: object) -> None:
    """Atlas: memory and coordination for AI coding agents."""
    if test_mode:
        ctx.invoke(importlib.import_module(f"{__package__}.service").self_test)
    elif ctx.invoked_subcommand is None:
        ctx.fail("Missing command.")

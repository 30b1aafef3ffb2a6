"""The `agent-memory` command. A command's module is imported only when it runs, to keep each one quick to start."""

import importlib
from typing import Any

import click

from agent_memory.cli import context  # noqa: F401 - every command needs it, so it loads while the collector is off
from agent_memory.errors import AtlasError
from agent_memory.version import __version__

# For each module, its heading in the help and its commands.
SECTIONS = {
    "recall": ("Finding out", "context recall recall-for"),
    "digests": ("Catching up", "digest"),
    "memory": (
        "Memory",
        "lesson lessons lessons-for remember remember-many decide list get history revise mute forget session",
    ),
    "erasing": ("A leaked secret", "erase"),
    "consolidation": ("Upkeep", "consolidate"),
    "notes": ("Markdown", "hot warm knowledge reindex folders"),
    "coordination": (
        "Coordination",
        "whoami presence who leave claim release claims msg publish events loop pressure",
    ),
    "working": ("Tasks", "task work"),
    "steering": ("Steering", "pause resume handoff send notify timeline"),
    "dashboard": ("In a browser", "dashboard"),
    "team": ("Team", "team"),
    "repositories": ("Projects", "git projects git-watcher directive-indexer"),
    "wiring": ("Agent clients", "connect disconnect"),
    "serving": ("For agent clients to run", "hook mcp"),
    "transfer": ("Between stores", "export import drain"),
    "backups": ("Backups", "backup backups restore purge"),
    "service": ("Service", "ping status doctor self-test config start stop restart serve"),
    "setup": ("Installation", "install update uninstall completion"),
}
_MODULES = {command: module for module, (_, commands) in SECTIONS.items() for command in commands.split()}


class _Atlas(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_MODULES)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _MODULES:
            return None
        commands: click.Group = importlib.import_module(f"{__package__}.{_MODULES[cmd_name]}").commands
        return commands.commands[cmd_name]

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for heading, names in SECTIONS.values():
            commands = [(name, self.get_command(ctx, name)) for name in names.split()]
            with formatter.section(heading):
                formatter.write_dl([(n, c.get_short_help_str(100)) for n, c in commands if c and not c.hidden])

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except AtlasError as error:
            raise click.ClickException(str(error)) from None
        except BrokenPipeError:
            raise
        except OSError as error:
            raise click.ClickException(f"{error}. Check that path, its permissions and the free space.") from None


@click.group(cls=_Atlas, invoke_without_command=True, no_args_is_help=True, context_settings={"max_content_width": 120})
@click.option(
    "--agent", metavar="NAME", help="Act as this agent. By default AGENT_NAME, else the conversation, else the login."
)
@click.option("--project", metavar="FOLDER|NAME", help="By default the repository around this folder, else global.")
@click.option("--new-project", metavar="NAME", help="As --project, for a new name that looks like a typo of another.")
@click.option("--json", "as_json", is_flag=True, help="Print the result as JSON.")
@click.option("--test-mode", is_flag=True, help="Run the self-test.")
@click.version_option(__version__, message="Atlas %(version)s")
@click.pass_context
def cli(ctx: click.Context, /, test_mode: bool, **_: object) -> None:
    """Atlas: memory and coordination for AI coding agents.

    --agent, --project, --new-project and --json may also follow a command.
    In place of a text, - reads standard input. Exit status: 0 done, 1 refused or unhealthy, 2 usage.
    """
    if test_mode:
        ctx.invoke(importlib.import_module(f"{__package__}.service").self_test)
    elif ctx.invoked_subcommand is None:
        ctx.fail("Missing command.")

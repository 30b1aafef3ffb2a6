"""Installing, updating and removing Atlas."""

import click
from click.shell_completion import get_completion_class

from agent_memory import config
from agent_memory.install import deploy, environments

commands = click.Group()


@commands.command()
@click.option("--no-connect", is_flag=True, help="Leave agent clients as they are, now and in later updates.")
def install(no_connect: bool) -> None:
    """Make this copy of Atlas your installation: launchers, the unit, a running service and the self-test.

    It connects the agent clients that it finds, except those that you disconnected or skipped before.
    """
    deploy.install(config.load(), click.echo, connect=not no_connect)


@commands.command()
@click.argument("source", required=False)
def update(source: str | None) -> None:
    """Install a newer version. If that fails, the old one keeps running.

    SOURCE is a checkout, a wheel or a git+ URL; by default, where Atlas was installed from.
    """
    environments.update(config.load(), source, click.echo)


@commands.command()
@click.option("--yes", is_flag=True, expose_value=False, hidden=True)  # it loses nothing, so it asks nothing
def uninstall() -> None:
    """Disconnect the agent clients, stop the service and remove the program. All data and settings are kept."""
    deploy.uninstall(config.load(), click.echo)


@commands.command()
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]))
@click.pass_context
def completion(ctx: click.Context, shell: str) -> None:
    """Print the script for shell completion.

    For bash, add this to ~/.bashrc: eval "$(agent-memory completion bash)"
    """
    kind = get_completion_class(shell)
    assert kind is not None
    click.echo(kind(ctx.find_root().command, {}, "agent-memory", "_AGENT_MEMORY_COMPLETE").source())

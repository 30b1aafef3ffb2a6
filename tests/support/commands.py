"""Commands in this process, for tests that run many and need no process of their own."""

from click.testing import CliRunner

from agent_memory.cli.root import cli


def run(*arguments, status=0, input=None):
    """What it prints, to either stream."""
    result = CliRunner().invoke(cli, list(map(str, arguments)), input=input, catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result.output

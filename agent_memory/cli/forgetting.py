"""Forgetting a memory, and erasing a secret everywhere."""

import sys
from contextlib import redirect_stdout, suppress

import click

from agent_memory.cli import context, output
from agent_memory.cli.expose import expose, read_stdin
from agent_memory.cli.output import say, table
from agent_memory.client.operations.conversations import ForgottenConversation
from agent_memory.client.operations.memory import Erased, Forgotten
from agent_memory.text.words import counted

commands = context.Group()

_places = table(
    "Nothing that Atlas can change holds it.",
    place=lambda place: f"{place['kind']} {place['name']}",
    project="project",
    erased="excerpt",
)


def _show_forgotten(memory: Forgotten) -> None:
    say(f"Forgot {memory['id']} ({memory['project'] or 'global'}). {memory.get('notice', '')}".rstrip())
    for place in memory["remains"]:
        say(place)


def _show_forgotten_conversation(forgotten: ForgottenConversation) -> None:
    say(f"Forgot conversation {forgotten['session_id']}, with {counted(forgotten['passages'], 'passage')}.")
    for place in forgotten["remains"]:
        say(place)


expose(commands, "forget", "forget", _show_forgotten)
expose(commands, "forget-conversation", "forget_conversation", _show_forgotten_conversation)


@commands.command()
@click.argument("text", required=False)
@click.option("--memory", "id", metavar="ID", help="Forget this memory, and erase its text.")
@click.option("--dry-run", is_flag=True, help="Only show what would change.")
@context.yes_option
def erase(text: str | None, id: str | None, dry_run: bool, yes: bool) -> None:
    """Erase a secret from every project, task, message, note and memory, after showing what will change.

    Without TEXT or --memory it reads the secret from standard input, which keeps it out of your shell's history.
    """
    if text == "-" or (text is None and id is None):
        text = _read_secret()
    api = context.api()
    if dry_run:
        output.report(api.erase_preview(text, id=id), _show)
        return
    if not yes:
        preview = api.erase_preview(text, id=id)
        with redirect_stdout(sys.stderr):  # it is part of the question
            _show(preview)
        _ask(f"Erase it from {counted(preview['count'], 'place')}, and from any backup that is restored?")
    output.report(api.erase(text, id=id), lambda erased: _conclude(erased, is_previewed=not yes))


def _read_secret() -> str:
    if sys.stdin.isatty():
        return str(click.prompt("Text to erase", hide_input=True, err=True))
    return read_stdin().rstrip("\n")


def _ask(question: str) -> None:
    """Standard input may have been used up by the secret, so a person at a terminal is asked there."""
    if sys.stderr.isatty() and not sys.stdin.isatty():
        with suppress(OSError):
            sys.stdin = open("/dev/tty", encoding="utf-8")  # noqa: SIM115 - it stays open until the command ends
    context.confirm(False, f"{question} This cannot be undone.")


def _show(result: Erased) -> None:
    _places(result["places"])
    if more := result["count"] - len(result["places"]):
        say(f"And {counted(more, 'more place')}.")
    for remark in result["remains"]:
        say(remark)


def _conclude(result: Erased, *, is_previewed: bool) -> None:
    if result["places"] and not is_previewed:
        _places(result["places"])
    say(f"Erased from {counted(result['count'], 'place')}.")
    for remark in result["remains"]:
        say(remark)

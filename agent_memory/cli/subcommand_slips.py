"""`agent-memory lesson list` looks like a subcommand, and must not store the lesson "list"."""

import re
import shlex
from collections.abc import Sequence

import click

from agent_memory.text.names import fold

# What a person might try after a command that has no subcommands, and the command that does it.
_VERBS = {
    verb: remedy
    for verbs, remedy in (
        ("list ls all show status", "{listing}"),
        ("get view info", "get ID"),
        ("search find", "recall QUERY"),
        ("add new create save", "{command} TEXT"),
        ("edit update revise", "revise ID TEXT"),
        ("delete del remove rm forget clear", "forget ID"),
        ("mute unmute", "mute ID"),
        ("help", "{command} --help"),
    )
    for verb in verbs.split()
}
_MEMORY_LISTINGS = {"lesson": "lessons", "remember": "list", "decide": "list decision"}
_OTHER_LISTINGS = {"claim": "claims", "presence": "who", "task push": "task list", "session write": "session show"}
_ASKS_TO_LOOK = ("list", "ls", "show", "help")
_ID = re.compile(r"(?=.*\d)[0-9a-f]{6,}")


def refuse(command: str, words: Sequence[str]) -> None:
    """Raise a usage error if the command's arguments read as a subcommand, and not as its text."""
    if not (meant := _meant(command, [fold(word) for word in words])):
        return
    raise click.UsageError(
        f"`{command}` has no subcommand {words[0]!r}, so nothing was stored. Did you mean `agent-memory {meant}`? "
        f"To store it as written: `agent-memory {command} -- {shlex.join(words)}`."
    )


def _meant(command: str, words: Sequence[str]) -> str | None:
    if not words or words[0] not in _VERBS:
        return None
    verb, *rest = words
    if command in _OTHER_LISTINGS and verb in _ASKS_TO_LOOK and not rest:
        return _VERBS[verb].format(command=command, listing=_OTHER_LISTINGS[command])
    if command not in _MEMORY_LISTINGS or not _are_operands(verb, rest):
        return None
    remedy = "get ID" if verb == "show" and rest else _VERBS[verb]
    return remedy.format(command=command, listing=_MEMORY_LISTINGS[command])


def _are_operands(verb: str, rest: Sequence[str]) -> bool:
    """As in `show ID` and `add "Some text"`, and not the rest of a sentence, as in `remove stale locks first`."""
    if not rest or _ID.fullmatch(rest[0]) or " " in rest[0]:
        return True
    return len(rest) == 1 and (verb in (*_ASKS_TO_LOOK, "search") or rest[0] == "all")

"""What a person meant by a command that does not exist."""

import re
import shlex
from collections.abc import Sequence

import click

from agent_memory.cli.catalog import TOPICS
from agent_memory.text.names import fold, nearest

# Words that other tools use for a command, and the commands that do that here.
_SYNONYMS = {
    word: commands
    for words, commands in (
        ("search find query grep ask lookup", ["recall"]),
        ("delete del remove rm drop", ["forget"]),
        ("undo revert rollback", ["consolidate undo", "restore"]),
        ("stats statistics info health", ["status"]),
        ("add new create save store note", ["remember"]),
        ("ls memories", ["list"]),
        ("show view cat", ["get"]),
        ("edit change correct", ["revise"]),
        ("unmute", ["mute ID --not-muted"]),
        ("brief", ["context"]),
        ("log logs conversations sessions", ["timeline"]),
        ("agents ps", ["who"]),
        ("tasks queue", ["task list"]),
        ("mail messages", ["msg inbox"]),
        ("notes", ["knowledge list"]),
        ("lock", ["claim"]),
        ("unlock", ["release"]),
        ("ui web", ["dashboard"]),
        ("init", ["install", "team init"]),
        ("upgrade", ["update"]),
        ("settings", ["config"]),
        ("version", ["--version"]),
    )
    for word in words.split()
}
# Within a group, any of these words stands for those of its line that the group has.
_SUBCOMMAND_SYNONYMS = (
    "list ls status",
    "search find list",
    "add new create push write send watch invite",
    "get show view read status",
    "delete remove rm cancel unwatch revoke",
    "done complete finish ack",
)
_TYPO_LIKENESS = 0.7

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


def no_such_command(ctx: click.Context, group: click.Group, typed: str) -> click.UsageError:
    word = fold(typed)
    if ctx.parent:
        meant, listing = _meant_in_group(ctx, group, word), f"{ctx.command_path} --help"
    else:
        meant, listing = _meant_at_top(ctx, group, word), f"{ctx.command_path} help all"
    choices = " or ".join(f"`{ctx.command_path} {command}`" for command in meant)
    remedy = f"Did you mean {choices}?" if meant else f"`{listing}` lists them."
    return click.UsageError(f"No such command {typed!r}. {remedy}", ctx)


def _meant_at_top(ctx: click.Context, root: click.Group, word: str) -> list[str]:
    """A word that is spelt right counts for more than a typo: `undo` is no slip for `update`."""
    names = root.list_commands(ctx)
    if word in names:
        return [word]
    if word in _SYNONYMS:
        return _SYNONYMS[word]
    if word in TOPICS:
        return [f"help {word}"]
    if subcommands := _subcommands_called(ctx, root, word):
        return subcommands
    if longer := [name for name in names if name.startswith(word) and len(word) > 2]:
        return longer[:3]
    for near in nearest(word, [*names, *_SYNONYMS], 1, likeness=_TYPO_LIKENESS):
        return _SYNONYMS.get(near, [near])
    return []


def _subcommands_called(ctx: click.Context, root: click.Group, word: str) -> list[str]:
    commands = {name: root.get_command(ctx, name) for name in root.list_commands(ctx)}
    return [
        f"{name} {word}" for name, each in commands.items() if isinstance(each, click.Group) and word in each.commands
    ]


def _meant_in_group(ctx: click.Context, group: click.Group, word: str) -> list[str]:
    names = group.list_commands(ctx)
    for synonyms in map(str.split, _SUBCOMMAND_SYNONYMS):
        if word in synonyms and (offered := [name for name in synonyms if name in names]):
            return offered[:1]
    return nearest(word, names, 1, likeness=_TYPO_LIKENESS)


def refuse_subcommand_as_text(command: str, words: Sequence[str]) -> None:
    """`agent-memory lesson list` looks like a subcommand, and must not store the lesson "list"."""
    if not (meant := _meant_after(command, [fold(word) for word in words])):
        return
    raise click.UsageError(
        f"`{command}` has no subcommand {words[0]!r}, so nothing was stored. Did you mean `agent-memory {meant}`? "
        f"To store it as written: `agent-memory {command} -- {shlex.join(words)}`."
    )


def _meant_after(command: str, words: Sequence[str]) -> str | None:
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

"""The two things that are matched: an action, and a pattern, which is all that the matcher knows of a lesson."""

from typing import Literal, NamedTuple

from agent_memory.shell import Call

Occasion = Literal["command", "edit", "error"]


class Action(NamedTuple):
    """What an agent is about to do, or what went wrong."""

    command: str | None = None
    path: str | None = None
    content: str | None = None
    error: str | None = None
    calls: tuple[Call, ...] | None = None  # those of `command` that concern one project, as seen from its root


class Pattern(NamedTuple):
    """One kind of action. Every field that is set must match."""

    on: Occasion
    command: str = ""  # a program, subcommands and options, with wildcards. A call may have more, in any order.
    files: tuple[str, ...] = ()  # globs, one of which covers the edited file, or the command's folder or an argument
    text: str = ""  # it is in what is written, in an argument or in the error
    words: tuple[tuple[str, ...], ...] = ()  # the action shows a different word from each of these lists
    unless: tuple[str, ...] = ()  # options, commands, paths or words with which the action is in order
    literal: bool = False  # a `*` in the command is the shell's, as in `rm -rf *`, so the call must have it too
    exact: bool = False  # the lesson names this command or path, so a blocking lesson stops it
    forbidden: bool = False  # it is exact, and the lesson plainly forbids it

    def describe(self) -> str:
        """Such as "`helm upgrade` with billing"."""
        if self.on == "command":
            description = f"`{self.command}`" if self.command else "a command"
        else:
            description = f"an {self.on}"
        if self.files:
            description += f" {'of' if self.on == 'edit' else 'on'} {_either(self.files, '`')}"
        if self.text:
            description += f" with `{self.text}`"
        if self.words:
            description += f" with {'words such as ' if len(self.words) > 1 else ''}{_either(self.words[0])}"
        if self.unless:
            description += f" (but not with {_either(self.unless, '`')})"
        return description


def _either(choices: tuple[str, ...], quote: str = "") -> str:
    return " or ".join(f"{quote}{choice}{quote}" for choice in choices[:4]) + " …" * (len(choices) > 4)

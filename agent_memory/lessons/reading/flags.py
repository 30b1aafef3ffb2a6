"""The rules for an option or a variable that a lesson forbids apart from any command."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import takewhile

from agent_memory.lessons.language.sources import BUILD_FILES
from agent_memory.lessons.reading.invocations import commands_in, hosts_of
from agent_memory.lessons.reading.parts import Part, Role
from agent_memory.lessons.reading.tokens import COMMANDS, Kind
from agent_memory.lessons.rules import CommandRule, ContentRule, Rule
from agent_memory.lessons.shell.commands import Command, options


def option_rules(part: Part, parts: list[Part], near: list[Part]) -> Iterator[Rule]:
    if part.role is not Role.FORBIDDEN or hosts_of(part, near):
        return
    option, is_short = options(part.text), len(part.text) <= 3
    named = [other for other in parts if other.kind is Kind.COMMAND]
    # "When pushing, never use --mirror"
    if occasions := [other for other in near if other.kind in COMMANDS and other.role is Role.OCCASION]:
        yield from (CommandRule(command.loose().joined(option), part.prohibits) for command in commands_in(occasions))
    # "`go get -u ./...` broke the build. Do not use -u."
    elif culprits := [command for command in commands_in(named) if option.flags & command.flags]:
        yield CommandRule(Command(culprits[0].program, culprits[0].words[:1]).joined(option), part.prohibits)
    # "`docker compose down` is fine, but not with -v"
    elif owners := commands_in(other for other in near if _may_own(other, is_short)):
        verbs = tuple(takewhile(str.isalpha, owners[0].words))
        yield CommandRule(Command(owners[0].program, verbs).joined(option), part.prohibits)
    elif is_short and (advised := commands_in(other for other in named if other.role is Role.ADVISED)):
        yield CommandRule(replace(option, program=advised[0].program), part.prohibits)
    elif option.env or not is_short:
        yield CommandRule(option, part.prohibits)
        if len(part.text) > 8:  # too long to be another program's
            yield ContentRule(part.text.lstrip("-"), within=BUILD_FILES)


def _may_own(part: Part, is_short: bool) -> bool:
    return part.kind is Kind.COMMAND and (part.role is Role.EXCEPTION or (part.role is Role.FORBIDDEN and is_short))

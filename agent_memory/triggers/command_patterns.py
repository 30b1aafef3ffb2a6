"""The patterns for the commands that a lesson is about, and whether it forbids them plainly enough to stop one."""

import re
from collections.abc import Iterator

from agent_memory.text import globs
from agent_memory.triggers.clauses import EDITING, GIT_VERB, Clause, Lesson, Role, keywords
from agent_memory.triggers.commands import innermost, is_instance, named
from agent_memory.triggers.patterns import Pattern
from agent_memory.triggers.vocabulary import PROGRAMS, RIVALS, SUBCOMMANDS

_ONLY_WITH = r"\b(?:only|faster|leave (?:off|out))\b"
_TARGET = r"\b(?:on|in|against|into|from|at|onto|to(?= the | \S+$| \S+ or \S+$)) |§\d+ (?=(?:the|a|an|any|our) |\w+$)"
_MACHINE = r"\b(?:local|mac|hosts?|machines?|box|phone|laptop|nodes?$|runners?|root|shared|directory|\w+days?)\b"
_NARROWING = r"\b(?:whole|for (?!any))|§\d+ (?:an? |all\b|everything\b)|\b(?:on|in|at|from|against) [/~*]"
_ON_ALL_FILES = r"(?:rm|mv|cp|chmod|chown|git (?:add|rm|checkout|restore))\b.* [./~]*\*(?: |$)"
_NO_OPERAND = r"\bwith(?:out| no) (?:\w+ ){0,2}(?:nam|path|argument|file|package)"
_BRANCHES = ("main", "master", "develop", "trunk", "upstream")
_STAGES = ("prod", "production", "staging")


def of_clause(clause: Clause, lesson: Lesson) -> Iterator[Pattern]:
    for command, is_named in _commands(clause, lesson):
        pattern = Pattern("command", command, unless=tuple(dict.fromkeys(_excuses(command, clause, lesson))))
        pattern = pattern._replace(literal=is_named and re.search(_ON_ALL_FILES, command) is not None)
        if clause.role is Role.BAN:
            yield from _banned(pattern, is_named, clause, lesson)
        else:
            yield pattern._replace(exact=is_named and _is_its_subject(clause, lesson))


def of_remedy(clause: Clause, lesson: Lesson) -> Iterator[Pattern]:
    """A lesson that only says what to do applies where that is left undone."""
    options = tuple(lesson.named(Role.REMEDY, "option"))
    commands = clause.named("command")
    if options and not commands:
        commands = _implied_commands(clause)
    for command in commands:
        base, wanted = command.partition(" -")[0], innermost(command)
        if options or base != command:
            yield Pattern("command", base, unless=options or (command,))
        elif wanted and wanted.call.outer and wanted.program in PROGRAMS:
            yield Pattern("command", wanted.program, unless=(command,))
        elif len(commands) == 2 and command == commands[0] and clause.says(r"§\d+ (?:through|via|with) §"):
            yield Pattern("command", command, unless=(f"{commands[1]} {command}",))
        elif clause.says(r"§\d+ (?:from|inside|in) "):  # no call shows where it runs
            yield Pattern("command", command)
        else:  # "run the tests with `make test`"
            deeds = _implied_commands(clause.up_to(" with §")) if clause.says(" with §") else []
            yield from (Pattern("command", deed) for deed in deeds if deed != command)
        program, _, verb = command.partition(" ")
        for rivals in RIVALS:
            if program in rivals and verb in ("", "add", "install"):
                yield from (Pattern("command", rival) for rival in rivals if rival != program)


def _is_its_subject(clause: Clause, lesson: Lesson) -> bool:
    """A command that a later statement names may well be the remedy, and must not be blocked."""
    first = next((other for other in lesson.clauses if other.named("command")), clause)
    return not lesson.having(Role.BAN) and (clause is first or clause.role is Role.CONDITION)


def _commands(clause: Clause, lesson: Lesson) -> list[tuple[str, bool]]:
    """Each command with its options, and whether the lesson names it or only implies it."""
    commands, options = clause.named("command"), clause.named("option")
    if clause.role is not Role.BAN and clause.says(_ONLY_WITH):
        options = []  # they are what it lacks
    if clause.role is not Role.BAN and not clause.says(r" (?:or|and) §"):
        commands = commands[:1]  # the subject, and not what it is compared with
    if len(commands) == 2 and clause.says(r"\bpip(?:e|ing) "):
        return [(f"| {commands[1]}", False)]
    if len(commands) == 2 and "sudo" in commands and clause.says(" with "):
        return [(" ".join(sorted(commands, key=lambda command: command != "sudo")), True)]
    is_named = bool(commands)
    if not commands and options:
        commands, is_named = _given_to(clause, lesson)
    elif not commands or clause.says(r"\bpip(?:e|ing) "):
        commands, is_named = _implied_commands(clause), False
    if not options and is_named and clause.role is Role.BAN and (options := clause.implied("options")):
        is_named = False
    if options and len(commands) == 1 and commands[0].count(" ") > 1 and clause.says(r"^[^§]*§\d+ or §"):
        commands += [_joined(commands[0].rpartition(" ")[0], option) for option in options]  # "git add -A or -u"
    elif options:
        commands = [_joined(command, option) for command in commands for option in options]
    return [(command, is_named) for command in commands]


def _implied_commands(clause: Clause) -> list[str]:
    return [each for command in clause.implied("commands") for each in globs.expand(command)]


def _given_to(clause: Clause, lesson: Lesson) -> tuple[list[str], bool]:
    """What options are given to, where their own clause names no command. An empty command is any."""
    for other in (clause, *lesson.around(clause).clauses):
        if other.says(GIT_VERB) and clause.role is Role.BAN:
            return _implied_commands(other)[:1], True
    is_short = any(len(option) < 4 for option in clause.named("option"))
    if not is_short and clause.role is Role.BAN:
        return [""], True
    others = [other for other in lesson.clauses if other.role is not Role.REASON]
    if commands := [command for other in others for command in other.named("command")]:
        return commands[:1], True
    implied = [command for other in others for command in _implied_commands(other)]
    return implied or ([] if is_short else [""]), False


def _joined(command: str, option: str) -> str:
    return (f"{command} {option}" if option.startswith("-") else f"{option} {command}").strip()


def _banned(pattern: Pattern, is_named: bool, ban: Clause, lesson: Lesson) -> Iterator[Pattern]:
    command = pattern.command
    is_tool = _is_tool(command)
    targets = _targets(ban, command, is_named)
    deeds = []  # what must not be done with a tool, as in "never drain nodes with kubectl"
    if is_tool and is_named:
        deeds = [*filter(_is_verb, keywords([ban.up_to("§")])), *(code.lower() for code in ban.named("code"))]
    is_plain = is_named and not deeds and _is_unqualified(command, targets, ban, lesson)
    pattern = pattern._replace(
        files=tuple(ban.named("path")),
        exact=is_plain or (is_named and not is_tool),
        forbidden=is_plain and ban.is_firm,
    )
    if pattern.files and command == "git commit":
        yield pattern._replace(command="git add")
    if targets and command.startswith("git push"):  # a branch is an operand, and `fix/main-menu` is not `main`
        yield from (pattern._replace(command=f"{command} {target}") for target in targets)
        yield Pattern("command", command, unless=("git push * *",))  # it may push the current branch
    else:
        yield pattern._replace(words=tuple(tuple(words) for words in (deeds, targets) if words))


def _is_unqualified(command: str, targets: list[str], ban: Clause, lesson: Lesson) -> bool:
    """Whether the command and its targets account for all the words of a ban. Any other word may narrow it."""
    explained = [*command.split(), *targets]
    has_option = " -" in f" {command}"
    if has_option:  # it says all, so a purpose does not narrow it: "never use `--admin` to get past the checks"
        ban = ban.up_to(r"(?<=\d) to (?!the |\S+$)")
    lead = ban.up_to("§")
    names_target = lead.says(r" (?:to|on|in) ") or (lead.says(" the ") and not has_option)
    if not _is_tool(command) and lead.says(r" (?:with|using|via) $") and not names_target:
        explained += lead.limits()  # they say what the command does: "never skip hooks with `git commit -n`"
    if _is_tool(command) and not _bans_whole_tool(ban, lesson):
        return False
    is_explained = all(word in explained or word.removesuffix("ing") in explained for word in ban.limits())
    return is_explained and not ban.says(_NARROWING) and not lesson.is_conditional(ban)


def _is_tool(command: str) -> bool:
    return " " not in command and command[0] != "-" and "=" not in command


def _bans_whole_tool(ban: Clause, lesson: Lesson) -> bool:
    """Neither "don't change the git remote" nor "use jq, not grep, to read JSON" does."""
    others = lesson.around(ban).having(Role.REMEDY, Role.STATEMENT)
    has_purpose = any(clause.says(r"\b(?:for|to) ") for clause in (ban, *others))
    return not (has_purpose or ban.says(EDITING) or ban.says(r"\b(?:creat|delet|remov|add|put|install)"))


def _is_verb(word: str) -> bool:
    return word in SUBCOMMANDS and word not in ("run", "execute", "system")


def _targets(ban: Clause, command: str, is_named: bool) -> list[str]:
    """What the command must be aimed at: "on the billing release". No call shows which machine it runs on."""
    target = ban.after(_TARGET)
    if target.says(_MACHINE) or ban.says(r"\bwhole\b"):
        return []
    words = [word.lower() for word in target.named("code")] or target.limits()
    words = [word for word in words if word not in command.split()]
    if not is_named:
        return [word for word in words if word in (*_BRANCHES, *_STAGES)]
    return words if len(words) == 1 or target.says(" or ") else words[:1]


def _excuses(command: str, clause: Clause, lesson: Lesson) -> Iterator[str]:
    """What the lesson itself allows or asks for, where that would match too."""
    wanted = named(command)
    if clause.role is not Role.BAN:
        yield from lesson.named(Role.REMEDY, "option")
        for other in lesson.having(Role.STATEMENT, Role.CONDITION):
            yield from other.named("option") if other.says(_ONLY_WITH) else ()
    for other in lesson.having(Role.EXCEPTION):
        yield from other.named("option", "path")
        yield from (f"{command} {word}" for word in other.named("code"))
    for text in [*lesson.named(Role.REMEDY, "command"), *lesson.named(Role.EXCEPTION, "command")]:
        remedy = innermost(text)
        if text != command and wanted and remedy and is_instance(remedy, wanted):
            yield text
    if any(other.says(_NO_OPERAND) for other in lesson.clauses) or (" " in command and clause.says(r"\bbare §")):
        yield f"{command} *"
    if clause.says(r"\b(?:whole|full|entire)\b"):
        yield from (f"{command} *.[a-z]*", f"{command} -k")

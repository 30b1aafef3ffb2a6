"""Whether a rule applies to a call or an edit, and whether it stops it. None means that it does not apply."""

from collections.abc import Sequence

from agent_memory.lessons.gist import Gist, vetoes
from agent_memory.lessons.gist.clauses import Stance
from agent_memory.lessons.language.words import phrase, pieces
from agent_memory.lessons.rules import CommandRule, ContentRule, FileRule, Limit, Rule, Unmet
from agent_memory.lessons.rules.conditions import holds_for
from agent_memory.lessons.rules.content import Code
from agent_memory.lessons.shell.usage import Usage, usage
from agent_memory.text import globs

_REHEARSALS = frozenset(["--dry-run", "--dryrun", "-dry-run"])
_RESUMPTIONS = frozenset(["--continue", "--skip", "--quit"])
_INSPECTIONS = (("list",), ("show",), ("status",), ("ls",), ("-l",), ("--list",), ("--get",))
_SILENCING = (Unmet.SILENT, Unmet.EXCEPTED)
_PRINTS = ("print", "print(", "print()", "console.log", "console.log()", "puts", "var_dump", "var_dump()")


def names_the_remedy(rule: Rule, gist: Gist) -> bool:
    """Finding nothing else, the reader took what the lesson says to do for what it is about."""
    if isinstance(rule, CommandRule) and not rule.prohibits and not rule.unless:
        return vetoes.is_only_advised(gist, rule.command.program)
    if isinstance(rule, FileRule) and not rule.prohibits and gist.forbids:
        return {term.stance for term in gist.terms if term.text == rule.glob} == {Stance.REMEDY}
    return False


def of_call(rule: CommandRule, gist: Gist | None, used: Usage, line: Sequence[Usage]) -> bool | None:
    stops = _judge(rule, used, line)
    if stops is None or gist is None:
        return stops
    words = [word for word in used.call.args[:32] if " " not in word or used.program not in ("git", "gh")]
    limits = _unmet(rule.limits, " ".join([used.call.folder, *used.call.env, used.program, *words, *used.flags]))
    if _spares(gist, rule, used) or any(_silences(limit, rule, used) for limit in limits):
        return None
    command = rule.command
    is_exact = bool(command.flags or command.any_flag or len(command.words) > 1 or command.program == "chmod")
    return stops and all(is_exact and limit.unmet is Unmet.PURPOSE for limit in limits)


def of_edit(rule: ContentRule, gist: Gist, path: str, code: Code) -> bool | None:
    if not (_lies_in(path, rule.within) and _lies_in(path, rule.languages) and code.breaks(rule)):
        return None
    is_placed = bool(rule.within or rule.languages or rule.outside)
    if not is_placed and (vetoes.is_other_language(gist, path) or vetoes.is_other_place(gist, path)):
        return None
    shown = f"{path} {code.text[:2_000]}"
    limits = _unmet(rule.limits, shown)
    if any(limit.unmet in _SILENCING for limit in limits) or vetoes.lacks_object(gist, rule.code, code.text):
        return None
    if not rule.prohibits:
        return None if vetoes.code_complies(gist, code.text) else False
    if is_placed:
        return not any(limit.kind for limit in limits)
    return not (limits or vetoes.may_be_namesake(gist, rule.code, shown))


def of_file(rule: FileRule, gist: Gist | None, path: str, code: Code) -> bool | None:
    if not globs.covers_anywhere(rule.glob, path):
        return None
    if code.text and any(limit.unmet in _SILENCING for limit in _unmet(rule.limits, code.text)):
        return None
    is_spared = gist and not rule.prohibits and vetoes.lacks_object(gist, rule.glob, code.text)
    return None if is_spared else rule.prohibits and not _unmet(rule.limits, path)


def in_script(rule: ContentRule, gist: Gist, used: Usage, path: str, code: Code) -> bool:
    """A script on the command line is thrown away, so only what it does matters, and it may print."""
    if not rule.prohibits or rule.within or rule.code in _PRINTS or not _lies_in(path, rule.languages):
        return False
    if path == ".sql" and (not rule.code.startswith("SELECT") or vetoes.names_other_tool(gist, used)):
        return False  # any other statement has a rule for calls as well
    return code.breaks(rule)


def _unmet(limits: tuple[Limit, ...], shown: str) -> list[Limit]:
    """An exception is the other way round: it counts where the action shows it."""
    said = phrase(pieces(shown[:4_000])) if limits else ""
    return [one for one in limits if any(sign in said for sign in one.signs) == (one.unmet is Unmet.EXCEPTED)]


def _silences(limit: Limit, rule: CommandRule, used: Usage) -> bool:
    command = rule.command
    has_own_object = len(used.values) > len(command.words) + len(command.values) and not command.targets
    is_elsewhere = (limit.unmet is Unmet.ELSEWHERE and has_own_object) or f"--{limit.kind}" in used.flags
    is_elsewhere = is_elsewhere or (limit.kind == "folder" and bool(used.call.folder))
    return is_elsewhere or limit.unmet is Unmet.EXCEPTED or (limit.unmet is Unmet.SILENT and not command.any_flag)


def _spares(gist: Gist, rule: CommandRule, used: Usage) -> bool:
    command = rule.command
    if not command.program:
        is_off = "false" not in command.values and any(f"{flag}=false" in used.call.args for flag in command.flags)
        return is_off or (bool(command.flags) and vetoes.is_other_tool(gist, used))
    if rule.is_vague and vetoes.only_inspects(gist, used):
        return True
    return not rule.prohibits and not rule.unless and not command.flags and vetoes.call_complies(gist, used)


def _lies_in(path: str, places: tuple[str, ...]) -> bool:
    return not places or any(globs.covers_anywhere(glob, path) for glob in places)


def _judge(rule: CommandRule, used: Usage, line: Sequence[Usage]) -> bool | None:
    if not rule.command.covers(used):
        return None
    if rule.prohibits and (used.flags & _REHEARSALS) - rule.command.flags:
        return None
    if used.program == "git" and (used.flags & _RESUMPTIONS) - rule.command.flags and not rule.prohibits:
        return None  # advice on how to start it comes too late
    if "--abort" in used.flags - rule.command.flags:
        return None
    given = used.call.args if rule.command.words in (("tag",), ("config",), ("branch",)) else used.operands
    if rule.command.words and not rule.command.flags and given[len(rule.command.words) :][:1] in _INSPECTIONS:
        return None  # `git stash list` is not `git stash`
    if rule.into_shell and not any(other.call.piped and other.program.endswith("sh") for other in line):
        return None
    if rule.unless:
        layers = [used]
        while outer := layers[-1].call.outer:
            layers.append(usage(outer))
        if any(other.covers(layer) for other in rule.unless for layer in layers):
            return None
    if any(other.covers(one) for other in rule.unless_with for one in line[:32]):
        return None
    setting = holds_for(rule, used, line)
    return None if setting is False else rule.prohibits and bool(setting)

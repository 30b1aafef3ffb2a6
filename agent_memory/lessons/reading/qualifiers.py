"""The words around a command that narrow it: what it is aimed at, in which mode, by whom, with how much."""

import re
from dataclasses import replace

from agent_memory.lessons.language.english import NO_NAMES, PROSE, THINGS, TOOL_NOUNS
from agent_memory.lessons.language.phrasebook import MODES
from agent_memory.lessons.language.tools import DELETING, SUBCOMMANDS
from agent_memory.lessons.reading.parts import Part, Role
from agent_memory.lessons.reading.tokens import COMMANDS, Kind
from agent_memory.lessons.rules.conditions import branches_in
from agent_memory.lessons.shell.commands import Command
from agent_memory.text.patterns import regex

_NAME = r"[a-z][\w.:/@*-]*"
_NAMED_THING = regex(rf"(?:^|\b(?:on|in|against|to|into|from|for|at|of) )(?:the|our) ({_NAME}) (?:{THINGS})\b")
_THING_THEN_TOOL = regex(rf"\b(?:the|our) ({_NAME}) (?:{THINGS}) (?:with|via|using|through)$")
_THING_BEFORE_TOOL = regex(rf"(?:{THINGS}) (?:with|via|using|through|in|from|for) (?:the )?#")
_NAME_THEN_TOOL = regex(rf"\b(?:restart|stop|kill|uninstall|upgrade|disable) ({_NAME})(?<!es) (?:with|via|using)$")
_IDENTIFIER = regex(r"(?:\w+ly )?(?:(?:on|in|against|to|into|from|at) )([a-z]+[\d_.-][\w.-]*\w|upstream)(?: |$)")
_RESOURCE = regex(r"(?:on|for|against) (?:an? |any )?(pvc|pv|secret|node|namespace|crd|pod|deployment|configmap)s?\b")
_AIMED = regex(r"(?:(?:\w+ly |straight )?(?:on|in|against|to|into|onto|from|for|at) ?)?(?:the|our)?(?: ?\w+)??")
_NO_ARGUMENTS = regex(
    r"\b(?:with no|without(?: an?| any)?) (?:\w+ )?(?:path|file|arg|target|name|filter|naming|specifying)"
    r"|\b(?:whole|full|entire) (?:\w+ )?(?:suite|tests|repo|project|codebase|tree)|\b(?:on its own|by itself)\b"
)
_HARMLESS = regex(
    r"(?:$|#|(?:or|and|nor|here|ever|at all|again|any\w*|yourself|\w+ly|by hand|commands?|cli|for|in|inside|on|with|is"
    r"|are|must|should|may|from|against|under|at|even|of|alone|itself|package|to|no|either|stuff|things)\b)"
)
_ONLY = regex(rf"\bonly\b[^,]*?\b(?:against|on|to|in|from)(?: the| a| your| our)? ({_NAME})")
_ONE_USE = regex(r"(?:to|for) (?!#|any|this|our|me\b|now|new|manage|depend|package|install|the (?:project|repo))")
_PURPOSE = regex(r"(?:to|for) (\w+?)(?:ing)?\b")


def narrowed(command: Command, part: Part, near: list[Part]) -> Command:
    """`command` with all that the words of its clause require of a call."""
    said = f"{part.lead} # {part.trail}"
    if names := targets(part, near):
        command = replace(command, targets=names)
    if part.role is not Role.FORBIDDEN:
        return command
    if re.search(r"\bas (?:root|superuser)\b", part.trail) or any(_is_sudo_for(other, part) for other in near):
        command = replace(command, via=("sudo",))
    if not command.flags and not any(other.kind is Kind.OPTION and other.role is part.role for other in near):
        for phrase, flags in MODES.items():
            if re.search(phrase, said):
                command = replace(command, any_flag=flags)
    if len(command.words) == 1 and command.program == "kubectl" and (kind := _RESOURCE.match(f"on {part.trail}")):
        command = replace(command, words=(*command.words, kind[1]))
    if not command.words and (purpose := _PURPOSE.match(part.trail)) and purpose[1] in ("publish", "push", "install"):
        command = replace(command, words=(purpose[1],))
    return command


def uses_of(tool: Command, part: Part) -> list[Command]:
    """ "Never drain nodes with kubectl" and "don't delete docker volumes" are about some uses of the tool."""
    verbs = [word for word in part.lead.split() if word in SUBCOMMANDS and word != "run" and word not in tool.program]
    if part.role is not Role.FORBIDDEN or (part.lead.endswith("using") and part.lead.startswith("stop")):
        return [tool]
    if not verbs or re.search(r"\b(?:instead|rather|over|use|using|run)\b(?! *$)|(?:use|run)$", part.lead):
        return [tool]
    if re.search(r"\b(?:with|from|via|using|through|in)$", part.lead):
        verbs = [verb for verb in verbs if verb == verbs[0] or f"or {verb}" in part.lead or f"and {verb}" in part.lead]
        if tool.program in ("gcloud", "az"):  # their calls name the thing, then the verb
            nouns = [word for word in part.lead.partition(verbs[0])[2].split()[:-1] if word not in {*PROSE, *verbs}]
            things = tuple(f"*{noun.removesuffix('s')}*" for noun in nouns[-2:])
            return [replace(tool, words=(*things, verb)) for verb in verbs]
        return [replace(tool, words=(verb,)) for verb in verbs]
    if part.lead.split()[-1] != verbs[-1]:
        return [tool]
    verbs = list(DELETING) if verbs[-1] in DELETING else verbs
    noun = part.trail.partition(" ")[0].removesuffix("s")
    if noun in ("package", "dependencie", "module", "librarie"):
        return [replace(tool, words=(verb,)) for verb in verbs]
    if not noun or noun in PROSE:
        return [tool]
    if tool.program == "git" and verbs[-1] in ("create", "add") and noun in SUBCOMMANDS:
        return [replace(tool, words=(noun,))]
    return [replace(tool, words=words) for verb in verbs for words in ((verb, noun), (noun, verb))]


def only_for(part: Part) -> str:
    """The one target that "only against testpypi" leaves open."""
    found = part.role is not Role.FORBIDDEN and _ONLY.search(f"{part.lead} # {part.trail}")
    return found[1] if found and not re.search(r"\bonly (?:works?|fails?|\w+s)\b", part.trail) else ""


def targets(part: Part, near: list[Part]) -> tuple[str, ...]:
    """The names, any one of which a call must show."""
    if quoted := [other for other in near if is_target(other, [part])]:
        return tuple(other.text.lower().rstrip("/") for other in quoted)
    if part.role is Role.SUBJECT and not re.match(r"(?:on|in|against) ", part.trail):
        return ()  # what follows tells what the command does
    if branches_in(part.trail) and part.text in ("git commit", "git push"):
        return ()  # an earlier call on the line may show the branch
    found = (
        _NAMED_THING.search(part.trail.partition(" #")[0])
        or _THING_THEN_TOOL.search(part.lead)
        or _NAME_THEN_TOOL.search(part.lead)
        or _IDENTIFIER.match(part.trail)
        or _RESOURCE.match(part.trail)
    )
    return (found[1],) if found and found[1] not in NO_NAMES and part.role is not Role.ADVISED else ()


def is_target(part: Part, near: list[Part]) -> bool:
    """In "never run `helm upgrade` on `billing`", the second is no piece of code."""
    if part.kind is not Kind.CODE or re.search(r"[ (]", part.text):
        return False
    if _THING_BEFORE_TOOL.match(part.trail):  # "the `billing` profile with aws"
        return any(other.kind is Kind.COMMAND and other.clause == part.clause for other in near)
    gap = re.sub(r"(?: ?#(?: or| and)?)+$", "", part.lead) if part.gap in ("or", "and") else part.lead
    return bool(_AIMED.fullmatch(gap.rpartition("#")[2].strip())) and any(
        other.clause == part.clause
        and other.role is part.role
        and len(other.lead) < len(part.lead)
        and (other.kind is Kind.COMMAND or (other.kind is Kind.ACTIVITY and other.text != "git commit"))
        and (part.gap not in ("or", "and") or gap != other.lead)
        for other in near
    )


def is_modifier(part: Part, near: list[Part]) -> bool:
    """The tool's name only qualifies something else: "in the dbt models", "sudo with pip", "`git push` from docker"."""
    if part.kind is Kind.ACTIVITY and part.role is Role.FORBIDDEN and part.previous is Kind.COMMAND:
        return part.gap in ("to", "for")  # "don't use npm to install packages" allows other installers
    if part.kind is not Kind.COMMAND or not part.text.isalpha():
        return False
    beside = [other for other in near if other.clause == part.clause]
    if any(_is_sudo_for(part, other) for other in beside):
        return True
    placed = re.search(r"\b(?:in|inside|into|from)(?: the| our| a| any)?$", part.lead)
    return bool(placed) and any(other.kind in (Kind.CODE, Kind.COMMAND) for other in beside)


def takes_nothing(part: Part, sentence: str, advised: list[Command], command: Command) -> bool:
    """Only the call without operands is meant. "Bare `pytest`" may instead mean the call without its wrapper."""
    if _NO_ARGUMENTS.search(sentence):
        return True
    other_way = any(
        other.via or (other.program, other.words[:1]) != (command.program, command.words[:1]) for other in advised
    )
    return bool(re.search(r"\b(?:bare|blanket|unscoped)$", part.lead)) and not other_way


def is_unread(command: Command, part: Part, advised: list[Command]) -> bool:
    """Words that restrict the command were not understood. Silence beats objecting to each use of it."""
    if re.match(r"with (?!#|this|these|our|me\b|the (?:current|project|repo))", part.trail):
        return not command.any_flag and not command.bare and not part.trail.startswith("with no ")
    whole = replace(command, program="", spelled="") == Command()
    if whole and not advised and _ONE_USE.match(part.trail):
        return True
    return whole and not _HARMLESS.match(part.trail) and part.trail.split()[0] not in SUBCOMMANDS | TOOL_NOUNS


def _is_sudo_for(sudo: Part, part: Part) -> bool:
    if sudo.mention.texts != ("sudo",) or part.kind not in COMMANDS or sudo.clause != part.clause:
        return False
    later = max(sudo, part, key=lambda one: len(one.lead))
    return later.gap in ("with", "for", "to", "to run", "under", "using", "on", "via", "in front of", "")

"""A policy's passive sentences as the orders that they give: "X must not be deleted" is "Never delete X"."""

import re

from agent_memory.lessons.language.tools import SUBCOMMANDS
from agent_memory.lessons.language.words import stem
from agent_memory.text.patterns import regex

_OTHER_VERBS = """use call modify change store log write rename disable enable skip bypass invoke pass expose print
    alter leave purge rotate override overwrite force squash downgrade hardcode suppress ignore catch swallow move
    pipe copy open close share
    introduce reuse grant place include embed lower raise rebuild regenerate touch approve amend"""
_VERBS = {stem(verb): verb for verb in sorted([*SUBCOMMANDS, *_OTHER_VERBS.split()], key=len) if verb.isalpha()}
_IRREGULAR = {"used": "use", "using": "use", "use": "use", "left": "leave", "made": "make", "done": "do"}
_IRREGULAR |= {"overridden": "override", "rewritten": "rewrite", "overwritten": "overwrite", "sent": "send"}

_SUBJECT = r"(?:^|(?<=[.;!:] ))(?P<subject>(?:[^.;:!\n]|[.:!](?=\S)){2,140}?)"
_REST = r"(?P<rest>(?:[^.;:,\n]|[.:](?=\S)){0,140})"
_PASSIVE = regex(
    _SUBJECT + r" (?:(?:must|may|shall|should) (?:not|never)|(?:is|are) (?:not|never) to) be (?P<verb>[a-z-]+)" + _REST
)
_BANNED = regex(
    _SUBJECT + r" (?:is|are) (?:strictly )?(?:prohibited|forbidden|disallowed|not (?:permitted|allowed))" + _REST
)
_KEPT_ON = regex(_SUBJECT + r" (?:must|shall) (?:remain|stay|be kept) (?:enabled|on|active)\b" + _REST)
_HOLDER = regex(_SUBJECT + r" (?:must|may|shall|should) (?:not|never) (?:contain|use|call|include)" + _REST)
_AGENT = regex(
    r"\b(?:engineers|developers|agents|contributors|operators|staff|users) (?:must|may|shall) (?:not|never)\b", re.I
)
_DEED = regex(r"(?i)(?:the )?(?:direct |manual )?([a-z-]+?(?:ing|ions?|e?s)|use)(?: of)? (.+)")
_CLAUSE = regex(r"\b(?:is|are|was|were|and (?:is|are)|which|that|so|because)\b|^(?:It|They|This|These|Those)$")


def as_orders(text: str) -> str:
    text = _AGENT.sub("Never", text).replace(" must never go in", " must never be put in")
    text = _PASSIVE.sub(lambda found: _order(found, _base(found["verb"])), text)
    text = _HOLDER.sub(_placed, text)
    text = _KEPT_ON.sub(lambda found: _order(found, "disable"), text)
    return _BANNED.sub(_ban, text)


def _order(found: re.Match[str], verb: str) -> str:
    subject = found["subject"]
    if not verb or _CLAUSE.search(subject) or found["rest"].startswith((" or ", " and ")):
        return re.sub(r"\b(?:may|shall) (?=not|never)", "must ", found[0])
    return f"Never {verb} {_lowered(subject)}{found['rest']}"


def _placed(found: re.Match[str]) -> str:
    """ "Headers must not contain X" says where X is banned."""
    if _CLAUSE.search(found["subject"]) or not re.search(r"s$|\bcode\b|/", found["subject"]):
        return found[0]
    return f"Never use{found['rest']} in {found['subject'][0].lower()}{found['subject'][1:]}"


def _ban(found: re.Match[str]) -> str:
    """ "Force pushing to main is prohibited" names a deed; "`eval` is prohibited", a thing."""
    deed = _DEED.fullmatch(found["subject"])
    if deed and (verb := _base(deed[1].lower())) and not _CLAUSE.search(found["subject"]):
        return f"Never {verb} {deed[2]}{found['rest']}"
    is_deed = found["subject"].endswith(("commits", "pushes", "merges"))  # of one kind, which "never use" would lose
    return found[0] if is_deed or "`" in found["subject"] else _order(found, "use")


def _base(word: str) -> str:
    return _IRREGULAR.get(word) or _VERBS.get(stem(word), "")


def _lowered(subject: str) -> str:
    return subject[0].lower() + subject[1:] if re.match(r"(?:The|An?|Any|All) ", subject) else subject

"""Which files a lesson means: the globs of those it names, and where a rule about code holds."""

import re
from dataclasses import replace

from agent_memory.lessons.language.english import PROSE
from agent_memory.lessons.language.sources import EXTENSIONS, LANGUAGES, LAYERS, NATIVE_TO, TEST_FILES
from agent_memory.lessons.reading.limits import limits_of
from agent_memory.lessons.reading.parts import Part, Role
from agent_memory.lessons.reading.tokens import FILES
from agent_memory.lessons.rules import ContentRule
from agent_memory.text import globs
from agent_memory.text.patterns import regex

_WHERE = regex(r"\b(?:in|inside|into|to|from|within) ((?:\S+ ?){1,4})")
_NOT_TESTS = regex(r"\b(?:library|production|prod|non-test|application|app|runtime) code\b")
_USED_IN = regex(r"\b(?:use|call|import) ([a-z][\w-]+) (?:anywhere )?(?:in|inside|under)(?: the| our| any)?$")
_SECTION = regex(
    r"\b(?:the|any|our) (?:([\w.\[\]-]{2,60}) (?:section|block|field|key|table|stanza|setting|entry|list|array)s?"
    r"|(version|dependencies|scripts|license|port|replicas|timeout)(?: numbers?)?) (?:in|of)(?: the| our)?$"
)
BY_EXTENSION = regex(r"\*\.\w+")


def globs_of(parts: list[Part]) -> tuple[str, ...]:
    texts = [text for part in parts if part.kind in FILES for text in part.mention.texts]
    texts = [text for text in texts if text.strip("/*")]  # `/*` is more likely an address than every file
    return tuple(glob for text in texts for glob in globs.choices(f"*{text}" if _is_suffix(text) else text))[:32]


def placed(rule: ContentRule, part: Part, near: list[Part], text: str) -> ContentRule:
    """In "Python files under app/", both the language and the folder must fit."""
    named = globs_of([other for other in near if other.role is Role.OCCASION or is_place_of(other, part)])
    languages = tuple(glob for glob in named if BY_EXTENSION.fullmatch(glob))
    within = tuple(glob for glob in named if glob not in languages)
    opening = "".join(re.findall(r"^in [\w+ ]{1,30}(?=[,:])", text.lower().replace("c#", "csharp")))
    where = " ".join(_WHERE.findall(f"{part.lead} , {part.trail}") + _WHERE.findall(opening))
    words = where.split()
    if not LANGUAGES.keys() & words:
        words.append(NATIVE_TO.get(rule.code, ""))
    languages = languages or tuple(f"*.{end}" for word in words for end in LANGUAGES.get(word, "").split())
    within = within or tuple(glob for word in words for glob in LAYERS.get(word.removesuffix("s"), ()))
    outside = rule.outside + (TEST_FILES if _NOT_TESTS.search(where) else ())
    return replace(rule, within=within, languages=languages, outside=outside, limits=limits_of(part))


def section_of(part: Part) -> str:
    """The key by which an edit shows that it touches the part meant: "the scripts section of", "the version in"."""
    found = _SECTION.search(part.lead)
    return (found[1] or found[2]).strip("[]") if found and (found[1] or found[2]) not in PROSE else ""


def used_in(place: Part) -> str:
    """The unquoted name in "never use float in billing/"."""
    found = place.role is Role.FORBIDDEN and _USED_IN.search(place.lead)
    return found[1] if found and found[1] not in PROSE else ""


def is_place_of(place: Part, part: Part) -> bool:
    """A folder in a later clause ("we have our own in util/") does not limit the rule."""
    is_home = place.clause != part.clause and place.lead.endswith((" is in", " lives in", " live in"))
    return (
        not is_home
        and place.role is Role.PLACE
        and (place.clause <= part.clause or place.lead.startswith(("in", "under", "at ")))
    )


def _is_suffix(text: str) -> bool:
    if text[0] != "." or text == ".env" or "/" in text or text.rpartition(".")[2] not in EXTENSIONS:
        return False
    return text[1:] in EXTENSIONS or len(text.split(".")[1]) <= 2 or text.startswith((".test.", ".spec.", ".min."))

"""Libraries and programs that a lesson rules out by a name that the vocabulary does not know."""

from collections.abc import Iterator

from agent_memory.lessons.language.english import PROSE
from agent_memory.lessons.language.tools import ALL_PROGRAMS, INSTALLS, SUBCOMMANDS, UPGRADES
from agent_memory.lessons.reading.parts import Part, Role
from agent_memory.lessons.reading.places import BY_EXTENSION, globs_of, is_place_of, used_in
from agent_memory.lessons.rules import CommandRule, ContentRule, Rule
from agent_memory.lessons.shell.commands import Command
from agent_memory.text.patterns import regex

_END = r"(?=[,.;!:](?!\w)|$| (?:in|here|for|anywhere|anymore|library|package|or|and|past|beyond|above|to|as|-|—)(?!\w))"
_REJECTED = regex(
    r"(?:instead of|rather than|, not|, never|(?:never|don't|do not) (?:use|import|add|install)|avoid"
    rf"|stop using) `?([a-z][\w-]{{2,30}})`?{_END}"
)
_PINNED = regex(rf"(?:never|don't|do not) (?:upgrade|bump|update) (?:the )?`?(@?[a-z][\w/-]{{2,30}})`?{_END}")
_KILLED = regex(r"(?:never|don't|do not) kill (?:the )?`?([a-z][\w-]{2,30})`?(?= process|[,.;!]|$)")
_MILD = regex(r"\b(?:avoid|prefer|unless|if|when|try)\b")


def rules_by_name(text: str, parts: list[Part]) -> Iterator[Rule]:
    """ "Use httpx, not requests": an unknown name may be a library or a program, and is harmless if it is neither."""
    text = text.lower().replace("’", "'")
    ruled_out = [part for part in parts if part.role is Role.FORBIDDEN] or parts
    places = globs_of([part for part in parts if is_place_of(part, ruled_out[0]) or used_in(part)])
    languages = tuple(glob for glob in places if BY_EXTENSION.fullmatch(glob))
    folders = tuple(glob for glob in places if glob not in languages)
    outside = globs_of([part for part in parts if part.role is Role.EXCEPTION])
    prohibits = not _MILD.search(text)
    for name in _REJECTED.findall(text)[:4]:
        if name.endswith(("ed", "ly", "ies", "ing")):
            continue
        if name not in PROSE and name not in ALL_PROGRAMS and name not in SUBCOMMANDS:
            yield ContentRule(name, prohibits, folders, outside, imported=True, languages=languages)
            yield CommandRule(Command(name), prohibits, guessed=True)
            if not places and not outside:
                yield from _given(INSTALLS, name, prohibits)
    for name in _PINNED.findall(text)[:2]:
        yield from _given(INSTALLS + UPGRADES, name, prohibits)
    for name in _KILLED.findall(text)[:2]:
        yield from (CommandRule(Command(program, targets=(name,)), prohibits) for program in ("pkill", "killall"))


def _given(commands: tuple[str, ...], name: str, prohibits: bool) -> Iterator[Rule]:
    for program, *words in map(str.split, commands):
        yield CommandRule(Command(program, (*words, name)), prohibits, guessed=True)

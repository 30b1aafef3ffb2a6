"""Whether a call is an instance of a command that a lesson names, however its options are spelled and ordered."""

from dataclasses import dataclass, replace

from agent_memory.lessons.language.tools import SUBCOMMANDS
from agent_memory.lessons.shell.usage import Usage, usage
from agent_memory.shell import Call, calls
from agent_memory.text import globs
from agent_memory.text.patterns import regex
from agent_memory.text.words import wordlist

_PLACEHOLDER = regex(r"<[\w -]{1,30}>|\.\.\.(?<!/\.\.\.)|…|\{\w+\}")
_SEPARATORS = regex(r"[\W_]+")
_EVERYTHING = wordlist(". ./ ./... tests tests/ test spec spec/")
_QUOTING_PROGRAMS = wordlist("echo printf grep rg git gh cat sed ls tee")
_SEARCHES = wordlist("echo printf grep rg ag")


@dataclass(frozen=True)
class Command:
    """With no program, it is options or variables given to any program."""

    program: str = ""
    words: tuple[str, ...] = ()
    flags: frozenset[str] = frozenset()
    values: frozenset[str] = frozenset()
    env: tuple[str, ...] = ()
    via: tuple[str, ...] = ()  # the wrappers that it must be run through
    spelled: str = ""  # set where `./gradlew` has to be told from `gradle`
    bare: bool = False  # it must have no further operands
    files: tuple[str, ...] = ()  # globs that operands must fall under
    anywhere: str = ""  # a wildcard pattern for the program or any argument
    targets: tuple[str, ...] = ()  # names, one of which must show in an argument or variable
    any_flag: tuple[str, ...] = ()

    def covers(self, used: Usage) -> bool:
        if self.program and self.program != used.program:
            return False
        if not self.program and not self.env and (used.program in _SEARCHES or used.verbs[:1] == ("grep",)):
            return False  # to search for an option is not to pass it
        if self.program == "env" and used.call.wraps:
            return False  # it sets variables for another program, and prints none
        return (
            self._has_words(used)
            and all(used.has_flag(flag) or self._abbreviates(flag, used) for flag in self.flags)
            and all(any(_same(value, given) for given in used.values) for value in self.values)
            and all(_has_variable(used.call, variable) for variable in self.env)
            and (not self.via or set(self.via) <= set(_wrappers(used.call)))
            and (not self.spelled or f"/{used.call.spelled}".endswith("/" + self.spelled.removeprefix("./")))
            and all(any(globs.covers_anywhere(glob, given) for given in used.operands) for glob in self.files)
            and (not self.anywhere or _shows(used, self.anywhere))
            and (not self.any_flag or any(used.has_flag(flag) for flag in self.any_flag))
            and (not self.targets or _aims_at(used.call, self.targets))
            and (not self.bare or set(used.operands[len(self.words) :]) <= _EVERYTHING)
        )

    def joined(self, other: "Command") -> "Command":
        return replace(
            self, flags=self.flags | other.flags, values=self.values | other.values, env=self.env + other.env
        )

    def loose(self, keep_via: bool = False) -> "Command":
        """However its program is spelled, and whatever it is run through, except for sudo."""
        return replace(self, spelled="", via=self.via if keep_via else tuple(w for w in self.via if w == "sudo"))

    def _abbreviates(self, flag: str, used: Usage) -> bool:
        """`-t upload` is `--target upload`: with the same value, the same initial is evidence enough."""
        if len(flag) != 2 or not self.values:
            return False
        return any(given.startswith(f"-{flag}") for given in used.flags)

    def _has_words(self, used: Usage) -> bool:
        if not self.words:
            return True
        if self.words[0].startswith("*"):  # it could be an option's value as well
            return all(any(globs.matches_word(word, given) for given in used.values) for word in self.words)
        if len(self.words) == 1 and f"--{self.words[0]}" in used.flags:  # "alembic autogenerate"
            return self.words[0] not in SUBCOMMANDS or not SUBCOMMANDS.intersection(used.operands)
        is_path = self.program == "rm"
        if not any(_same(self.words[0], verb, is_path) for verb in used.verbs):
            return False
        rest = iter(used.operands)
        return all(any(_same(word, given, is_path) for given in rest) for word in self.words)


def named(text: str) -> Command | None:
    """The command that `text` spells; of several joined by `&&`, the last."""
    found = [call for call in calls(_PLACEHOLDER.sub("", text)) if call.program and not call.piped]
    if not found:
        return None
    call = found[-1]
    used = usage(call)
    if not call.args:  # `yarn` names the tool, though to run it so installs
        return Command(used.program, env=call.env, via=_wrappers(call), spelled=call.spelled)
    leading = next((i for i, word in enumerate(call.args) if word.startswith("-" if i else "--")), len(call.args))
    words = tuple(word for word in used.operands[:leading] if word[:1] != "$")
    values = frozenset(word for word in used.values - set(words) if word[:1] != "$" and " " not in word)
    return Command(used.program, words, used.flags, values, call.env, _wrappers(call), call.spelled)


def options(text: str) -> Command:
    """Options or variables mentioned apart from any program."""
    if not text.startswith("-"):
        return Command(env=tuple(text.removeprefix("export ").split()))
    words = [part for word in _PLACEHOLDER.sub("", text).split() for part in word.split("=", 1) if part]
    flags = frozenset(word for word in words if word.startswith("-"))
    return Command(flags=flags, values=frozenset(word.strip("'\"") for word in words if word not in flags))


def _has_variable(call: Call, variable: str) -> bool:
    return any(given == variable or given.startswith(variable + "=") for given in (*call.env, *call.args[:32]))


def _aims_at(call: Call, names: tuple[str, ...]) -> bool:
    shown = " ".join((call.program, *call.args[:64], *call.env, call.folder, call.stdin[:1_000]))[:2_000].lower()
    pieces = f" {_SEPARATORS.sub(' ', shown)} "
    return any(f" {_SEPARATORS.sub(' ', name).strip()} " in pieces for name in names)


def _same(word: str, given: str, anywhere: bool = False) -> bool:
    if word == given:
        return True
    if "*" in word:
        return globs.matches_word(word, given)
    word, given = word.removeprefix("./").rstrip("/"), given.removeprefix("./").rstrip("/")
    if word in ("", ".", "~"):
        return word == given
    return (
        word == given
        or given.startswith((f"{word}/", f"{word}@", f"{word}==", f"{word}>=", f"{word}["))
        or (anywhere and given.endswith(f"/{word}"))
    )


def _wrappers(call: Call) -> tuple[str, ...]:
    return (*_wrappers(call.outer), call.outer.program) if call.outer else ()


def _shows(used: Usage, pattern: str) -> bool:
    if used.program in _QUOTING_PROGRAMS:
        return False
    words = (used.call.stdin, *used.values) if pattern.isupper() else (used.call.spelled, *used.values)
    if pattern in ("*UPDATE*", "*DELETE*"):  # alone, these are subcommands
        words = tuple(word for word in words if " " in word)
    return any(globs.matches_word(pattern.lower(), word.lower()) for word in words)

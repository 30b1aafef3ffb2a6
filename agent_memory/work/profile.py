"""A worker's profile: finding it, reading it, and filling in its prompt for a task.

Values are read from YAML's nodes, so that an error can give its line, and `no` or `007` stays text.
"""

import os
import re
import shlex
import shutil
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

from agent_memory.config import Settings
from agent_memory.errors import InvalidInput, NotFound
from agent_memory.text import durations, names
from agent_memory.work.output import FORMATS

SHIPPED = Path(__file__).with_name("profiles")

_LARGEST = 64 * 1024
_SUFFIXES = (".yaml", ".yml")
_MOST_AT_ONCE = 32
_LONGEST_TIMEOUT = 24 * 3600
_FLAGS = {"true": True, "yes": True, "false": False, "no": False}

_FIELDS = ("id", "title", "body", "error", "brief", "project", "folder", "agent")
_AS_ARGUMENT = "{prompt}"
_GIVING_UP = "TASK FAILED:"

DEFAULT_PROMPT = f"""\
You are {{agent}}, and work unattended on one task from the Atlas queue. Nobody can answer a question.
Do only this task. It is leased to you already, and your closing message is recorded as its result.
If you could not do it, make the last line of that message "{_GIVING_UP} " and the reason.

# Task {{id}}: {{title}}

{{body}}

{{error}}

{{brief}}
"""

_FIELD = re.compile(r"\{(\{\w+\})\}|\{(\w+)\}")  # {{name}} is the text {name}; any other brace is itself


@dataclass(frozen=True, slots=True, kw_only=True)
class Profile:
    path: Path
    command: list[str]
    prompt: str = DEFAULT_PROMPT
    timeout: float = 1800
    concurrency: int = 1
    teammates: bool = False
    output: str = "text"

    def settings(self) -> dict[str, Any]:
        return {key: getattr(self, key) for key in _READERS}

    def as_yaml(self) -> str:
        return yaml.dump(self.settings(), Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=120)

    def program(self) -> str:
        """As an absolute path, so that no file in a task's folder can stand in for it."""
        given = self.command[0]
        found = shutil.which(str(self.path.parent / os.path.expanduser(given)) if "/" in given else given)
        if not found:
            where = f"an executable file (a path starts at {self.path.parent})" if "/" in given else "on the PATH"
            raise InvalidInput(f"{self.path}: command: {given} is not {where}. Install it, or give its full path.")
        return os.path.abspath(found)

    def invocation(self, values: Mapping[str, str]) -> tuple[list[str], str]:
        """The command and the standard input that give the agent its prompt, with these values in its fields."""
        prompt = _FIELD.sub(lambda match: match[1] or values[match[2]], self.prompt)  # a value is never read as a field
        if prompt.lstrip().startswith(("-", "/", "!", "@")):  # a client would take it for an option or a command
            prompt = f"Task: {prompt}"
        command = [self.program(), *self.command[1:]]
        if _AS_ARGUMENT in command:
            return [prompt if argument == _AS_ARGUMENT else argument for argument in command], ""
        return command, prompt


def find(given: str, settings: Settings) -> Path:
    """A plain name never means a file in this folder, which a cloned repository could have put there."""
    if "/" in given or given.endswith(_SUFFIXES):
        return Path(os.path.expanduser(given)).absolute()
    own = settings.config_file.with_name("profiles")
    known: dict[str, Path] = {}
    for folder in (own, SHIPPED):  # the first of a name wins
        for suffix in _SUFFIXES:
            for path in folder.glob(f"*{suffix}"):
                known.setdefault(path.stem, path)
    if (name := names.find(given, known)) is None:
        raise NotFound(
            f"No profile is called {given!r}. Use one of {', '.join(sorted(known))}, give a file's path, "
            f"or write {own / given}.yaml.{names.did_you_mean(given, known)}"
        )
    return known[name]


def read(path: Path) -> Profile:
    values: dict[str, Any] = {}
    for key_node, node in _document(path).value:
        key, where = str(key_node.value), f"{path}, line {key_node.start_mark.line + 1}"
        if key not in _READERS:
            near = names.nearest(key, _READERS, 1)
            remedy = f"Did you mean {near[0]}?" if near else f"The keys are {', '.join(_READERS)}."
            raise InvalidInput(f"{where}: {key[:80]!r} is not a key of a profile. {remedy}")
        if key in values:
            raise InvalidInput(f"{where}: {key} is given twice. Remove one.")
        try:
            values[key] = _READERS[key](node)
        except ValueError as error:
            raise InvalidInput(f"{where}: {key} {error}") from None
    if "command" not in values:
        raise InvalidInput(f"{path} has no command. Add a line such as `command: [codex, exec]`.")
    return Profile(path=path, **values)


def reason_for_giving_up(closing: str) -> str | None:
    """What follows the mark that the default prompt asks for, if the last line has it."""
    last = closing.strip().rpartition("\n")[2].lstrip("*_`# ")
    return last.removeprefix(_GIVING_UP).strip("*_` ") if last.startswith(_GIVING_UP) else None


def _document(path: Path) -> yaml.MappingNode:
    try:
        with path.open("rb") as file:
            data = file.read(_LARGEST + 1)
    except OSError as error:
        raise InvalidInput(f"Cannot read the profile {path}: {error.strerror}. Check the path.") from None
    if len(data) > _LARGEST:
        raise InvalidInput(f"{path} is over {_LARGEST // 1024} KB, the limit of a profile. Shorten it.")
    try:
        document = yaml.compose(data, yaml.BaseLoader)
    except yaml.MarkedYAMLError as error:
        lines = sorted({mark.line + 1 for mark in (error.context_mark, error.problem_mark) if mark})
        raise InvalidInput(
            f"{path}, line {' to '.join(map(str, lines))}: not YAML ({error.problem}). "
            "Indent with spaces, and put quotes around text that has a colon, a bracket or a brace."
        ) from None
    except yaml.reader.ReaderError as error:
        raise InvalidInput(f"{path} is not plain text at position {error.position}. Save it as UTF-8.") from None
    except RecursionError:
        document = None
    if not isinstance(document, yaml.MappingNode):
        raise InvalidInput(f"{path} is not a profile. Write lines of `key: value`, such as `command: [codex, exec]`.")
    return document


def _text(node: yaml.Node) -> str:
    if not isinstance(node, yaml.ScalarNode):
        raise ValueError("has a list or braces where text belongs. Put that text in quotes.")
    if "\0" in node.value:
        raise ValueError("has a NUL character. Remove it.")
    return str(node.value)


def _command(node: yaml.Node) -> list[str]:
    words = [_text(item) for item in node.value] if isinstance(node, yaml.SequenceNode) else _split(_text(node))
    if not words or not words[0].strip() or words[0] == _AS_ARGUMENT:
        raise ValueError("names no program. Write it like [codex, exec].")
    _refuse_task_text_as_code(words)
    return words


def _split(line: str) -> list[str]:
    try:
        words = shlex.split(line)
    except ValueError:
        raise ValueError("has a quote that is not closed. Close it, or write the command as a list.") from None
    if operators := {"|", "||", "&&", ";", "<", ">", ">>", "2>&1"}.intersection(words):
        raise ValueError(f"has {min(operators)}, but no shell runs it. Put those steps in a script.")
    return words


def _refuse_task_text_as_code(words: list[str]) -> None:
    fields = [f"{{{name}}}" for name in (*_FIELDS, "prompt")]
    for before, word in zip(["", *words], words, strict=False):
        if word != _AS_ARGUMENT and any(field in word.replace("${", "") for field in fields):
            raise ValueError(
                f"has a field in {word[:80]!r}. Task text goes only to standard input, or to an argument that is "
                f"exactly {_AS_ARGUMENT}."
            )
        if word == _AS_ARGUMENT and re.fullmatch(r"-[a-z]*c", before) and _has_shell(words):
            raise ValueError("would run task text as a shell's script. Pass it to the agent's own program.")


def _has_shell(words: list[str]) -> bool:
    return any(re.fullmatch(r"(?:ba|da|z|k|a|fi)?sh", os.path.basename(word)) for word in words)


def _prompt(node: yaml.Node) -> str:
    if not (template := _text(node)).strip():
        raise ValueError("is blank. Write one, or remove the key to get the usual one.")
    for _, name in _FIELD.findall(template):
        if not name or name in _FIELDS:
            continue
        known = ", ".join(f"{{{field}}}" for field in _FIELDS)
        raise ValueError(f"has the unknown field {{{name}}}. Use {known}, or write {{{{{name}}}}} for that text.")
    return template


def _timeout(node: yaml.Node) -> float:
    seconds = durations.seconds(text := _text(node).strip())
    if seconds is None or not 0 < seconds <= _LONGEST_TIMEOUT:
        raise ValueError(f"cannot be {text[:80]!r}. Give seconds, or a time such as 90s, 30m or 2h, up to 24h.")
    return int(seconds) if seconds.is_integer() else seconds


def _concurrency(node: yaml.Node) -> int:
    if not re.fullmatch("[0-9]{1,3}", text := _text(node).strip()) or not 1 <= int(text) <= _MOST_AT_ONCE:
        raise ValueError(f"cannot be {text[:80]!r}. Give a whole number from 1 to {_MOST_AT_ONCE}.")
    return int(text)


def _one_of(choices: dict[str, Any]) -> Callable[[yaml.Node], Any]:
    def choose(node: yaml.Node) -> Any:
        if (text := _text(node).strip()).lower() not in choices:
            raise ValueError(f"cannot be {text[:80]!r}. Give one of {', '.join(choices)}.")
        return choices[text.lower()]

    return choose


_READERS: dict[str, Callable[[yaml.Node], Any]] = {
    "command": _command,
    "output": _one_of({name: name for name in FORMATS}),
    "timeout": _timeout,
    "concurrency": _concurrency,
    "teammates": _one_of(_FLAGS),
    "prompt": _prompt,
}


class _Dumper(yaml.SafeDumper):
    def represent_scalar(self, tag: str, value: Any, style: str | None = None) -> yaml.ScalarNode:
        return super().represent_scalar(tag, value, "|" if "\n" in value else style)

    def represent_sequence(self, tag: str, sequence: Any, flow_style: bool | None = None) -> yaml.SequenceNode:
        return super().represent_sequence(tag, sequence, flow_style=True)

"""Reads the replay's data, whose format docs/replay.md describes."""

import json
import re
import subprocess
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any, TypeVar

from benchmarks.figures import BadData

_FOREIGN_QUESTIONS = 40
_KINDS = ("prompt", "tool", "closing", "compact")
_LIST_MARKER = re.compile(r"\A\s*(?:(?:[-*]|#+|\d+\.) )?")
_MARKUP = re.compile(r"[`*_\s]+")


@dataclass(frozen=True, slots=True)
class Event:
    session: str
    time: str
    kind: str
    text: str = ""
    origin: str = ""
    tool: str = ""
    input: Mapping[str, Any] = field(default_factory=dict)
    output: str = ""
    ok: bool = True
    cwd: str = ""

    def __post_init__(self) -> None:
        if self.kind not in _KINDS:
            raise ValueError(f"its kind is {self.kind!r}, and not one of {', '.join(_KINDS)}")

    @property
    def is_typed(self) -> bool:
        return self.kind == "prompt" and self.origin == "human"


@dataclass(frozen=True, slots=True)
class Question:
    question: str
    keys: list[str]

    def is_answered_in(self, text: str) -> bool:
        return any(_unmarked(key) in _unmarked(text) for key in self.keys)


@dataclass(frozen=True, slots=True)
class Recording:
    """One person's conversations in one repository."""

    name: str
    git_folder: Path
    commit: str
    events: list[Event]
    rules: list[str]
    questions: list[Question]
    foreign_questions: list[Question]  # about other repositories


_Row = TypeVar("_Row", Event, Question)


def load(labels: Path, conversations: Path, git_folders: Mapping[str, Path]) -> list[Recording]:
    """Each set of `labels`/sources.json that has a file in `conversations`."""
    index = labels / "sources.json"
    try:
        sources = json.loads(index.read_bytes())
        names = [name for name in sources if (conversations / f"{name}.jsonl").is_file()]
        recordings = [_recording(name, sources, labels, conversations, git_folders) for name in names]
    except OSError as error:
        raise BadData(f"{error.filename} cannot be read: {error.strerror}.") from error
    except (ValueError, LookupError, TypeError) as error:
        raise BadData(f"{index} is not as docs/replay.md describes it ({error!r}).") from error
    if not recordings:
        raise BadData(f"{conversations} has no NAME.jsonl for a set of {index}: {', '.join(sources)}.")
    return recordings


def git(folder: Path, *arguments: str) -> str:
    done = subprocess.run(["git", "-C", folder, *arguments], capture_output=True, encoding="utf-8", errors="replace")
    if done.returncode:
        raise BadData(f"git {arguments[0]} failed in {folder}: {done.stderr.strip()}")
    return done.stdout


def _recording(
    name: str, sources: Mapping[str, Any], labels: Path, conversations: Path, git_folders: Mapping[str, Path]
) -> Recording:
    repository, commit = sources[name]["repository"], sources[name]["commit"]
    if repository not in git_folders:
        raise BadData(f"The set {name} needs its repository. Add --repository {repository}=FOLDER.")
    folder = git_folders[repository].resolve()
    git(folder, "cat-file", "-e", f"{commit}^{{commit}}")

    def questions_of(name: str) -> list[Question]:
        return _rows(labels / "questions" / f"{name}.jsonl", Question)

    elsewhere = [other for other, source in sources.items() if source["repository"] != repository]
    return Recording(
        name=name,
        git_folder=folder,
        commit=commit,
        events=_rows(conversations / f"{name}.jsonl", Event),
        rules=list(_rules(folder, commit, sources[name].get("rules", {}))),
        questions=questions_of(name),
        foreign_questions=[
            question for other in elsewhere for question in questions_of(other)[: _FOREIGN_QUESTIONS // len(elsewhere)]
        ],
    )


def _rows(path: Path, kind: type[_Row]) -> list[_Row]:
    known, rows = {each.name for each in fields(kind)}, []
    for number, line in enumerate(path.read_bytes().splitlines(), 1):
        try:
            rows.append(kind(**{name: value for name, value in json.loads(line).items() if name in known}))
        except (ValueError, TypeError, AttributeError) as error:
            raise BadData(f"Line {number} of {path} is no {kind.__name__.lower()}: {error}.") from error
    if not rows:
        raise BadData(f"{path} is empty.")
    return rows


def _rules(git_folder: Path, commit: str, line_numbers: Mapping[str, str]) -> Iterator[str]:
    for path, listed in line_numbers.items():
        document = dict(enumerate(git(git_folder, "show", f"{commit}:{path}").split("\n"), 1))
        for entry in listed.split():
            heading = "Do NOT: " if entry.startswith("!") else ""
            yield heading + _LIST_MARKER.sub("", document[int(entry.removeprefix("!"))]).strip()


def _unmarked(text: str) -> str:
    return _MARKUP.sub(" ", text.lower()).strip()

"""Claude Code's auto-memory: MEMORY.md and topic files, in CONFIG/projects/FLATTENED-PATH/memory/."""

import json
import os
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from itertools import islice
from pathlib import Path

from agent_memory.client.tags import LOADED
from agent_memory.projects.checkout import and_parents
from agent_memory.text.patterns import regex
from agent_memory.transfer.importers import fields, folders, sections
from agent_memory.transfer.importers.model import Document, Entry, Found, Shelf
from agent_memory.transfer.importers.survey import Survey

INDEX = "MEMORY.md"

_LOADED_LINES = 200
_LOADED_BYTES = 25_000
_INDEX_LINE = regex(r"[-*+] \[([^\]]{1,500})\]\(([^)]{1,500}\.md)\)[\s:—–-]*(.*)")
_LONGEST_NAME = 200  # a longer one is cut, and ends in a hash
_MOST_TRANSCRIPTS = 20
_FIRST_ROWS = 50
_LONGEST_ROW = 1 << 20


def locate(survey: Survey) -> Path:
    return survey.variable("CLAUDE_CONFIG_DIR", survey.home / ".claude")


def shelves(root: Path, survey: Survey) -> Iterator[Shelf]:
    below = survey.children(root)
    if root / "projects" in below or root / "settings.json" in below or root == Path(os.path.realpath(locate(survey))):
        moved = list(_moved(root, survey))
        yield from moved
        usual = (_shelf(project / "memory", survey) for project in survey.children(root / "projects"))
        yield from (shelf for shelf in usual if all(shelf.path != other.path for other in moved))
    elif root.name == "projects":
        yield from (_shelf(project / "memory", survey) for project in below)
    elif root / "memory" in below or (root.is_dir() and root.parent.name == "projects"):
        survey.passed_over |= {path: "it is outside the memory folder" for path in below if path.name != "memory"}
        yield _shelf(root / "memory", survey)
    elif root.is_dir():
        yield _shelf(root, survey)
    else:
        whole = _shelf(root.parent, survey)
        yield Shelf(whole.path, [_document(root)], whole.owner, whole.loose)


def _shelf(memory: Path, survey: Survey) -> Shelf:
    owners = partial(_owners, memory.parent, survey)
    return Shelf(memory, _documents(memory, survey), owners, loose=memory.parent.parent.name != "projects")


def _documents(memory: Path, survey: Survey) -> list[Document]:
    return [_document(path) for path in survey.markdown_in(memory)]


def _document(path: Path) -> Document:
    return Document(path, _index if path.name == INDEX else _topic)


def _moved(config: Path, survey: Survey) -> Iterator[Shelf]:
    """The folders that `autoMemoryDirectory` names."""
    users: dict[Path, list[str]] = {}
    for folder in (folder for project in survey.projects for folder in project.folders):
        local, shared = (_setting(Path(folder, ".claude", f"settings{s}.json"), survey) for s in (".local", ""))
        # The shared file comes with the repository, which is anyone's work, so it may name no folder outside.
        if memory := local or (shared if shared and shared.is_relative_to(folder) else None):
            users.setdefault(memory, []).append(folder)
    everywhere = _setting(config / "settings.json", survey)
    if everywhere:  # Claude Code reads this one in every project
        yield Shelf(everywhere, _documents(everywhere, survey), "global")
    for memory, owners in users.items():
        if memory != everywhere:
            yield Shelf(memory, _documents(memory, survey), owners.copy)


def _setting(file: Path, survey: Survey) -> Path | None:
    survey.version(file)
    with suppress(ValueError, RecursionError):
        settings = json.loads(survey.small_text(file))
        if isinstance(settings, dict) and (named := fields.text(settings, "autoMemoryDirectory")):
            return Path(os.path.realpath(survey.expand(named) if named[0] == "~" else file.parent.parent / named))
    return None


def _flatten(folder: str) -> str:
    """JavaScript counts a character beyond the basic plane as two."""
    return re.sub(r"[^a-zA-Z0-9]", lambda other: "--" if other[0] > "\uffff" else "-", folder)


def _owners(project: Path, survey: Survey) -> list[str]:
    def fits(folder: str) -> bool:
        flat = _flatten(folder)
        return flat == project.name or (len(flat) > _LONGEST_NAME and project.name.startswith(flat[:_LONGEST_NAME]))

    transcripts = [path for path in survey.children(project) if path.suffix == ".jsonl"][:_MOST_TRANSCRIPTS]
    if told := {folder for path in transcripts for folder in and_parents(_cwd(path)) if fits(folder)}:
        return sorted(told)
    known = [folder for each in survey.projects for folder in each.folders if fits(folder)]
    return [*known, *folders.unflatten(project.name, _flatten)]


def _cwd(transcript: Path) -> str:
    if not os.path.isfile(transcript):
        return ""
    with suppress(OSError), transcript.open("rb") as file:
        for line in islice(iter(partial(file.readline, _LONGEST_ROW), b""), _FIRST_ROWS):
            with suppress(ValueError, RecursionError):
                if isinstance(row := json.loads(line), dict) and (cwd := fields.text(row, "cwd")).startswith("/"):
                    return cwd.replace("\0", "")
    return ""


def _index(text: str) -> Found:
    loaded = min(_LOADED_LINES, (text + "\n").encode()[:_LOADED_BYTES].count(b"\n"))
    uses: Counter[str] = Counter()
    for part in sections.split(text)[1]:
        notes = []
        for number, line in enumerate(part.text.split("\n"), part.line):
            if link := _INDEX_LINE.fullmatch(line):
                said = f"{link[1]}: {link[3].strip()}" if link[3].strip() else link[1]
                tags = ["index", LOADED] if number <= loaded else ["index"]
                uses[link[2]] += 1
                yield Entry(key=f"{link[2]} {uses[link[2]]}", text=said, importance=0.3, tags=tags, line=number)
            else:
                notes.append(line)
        if rest := "\n".join(notes).strip():
            tags = [LOADED] if part.line + part.text.count("\n") <= loaded else []
            yield Entry(key=part.key, title=sections.title(*part.headings), text=rest, tags=tags, line=part.line)


def _topic(text: str) -> Found:
    front, parts = sections.split(text, as_note=True)
    nested = front.properties.get("metadata")
    if not isinstance(nested, dict):  # in invalid YAML, its lines have been joined
        nested = dict(re.findall(r"""\b(\w+): +["']?([^\s"',}]+)""", front.text("metadata")))
    facts = {name.lower(): value for name, value in (front.properties | nested).items()}
    kind = fields.text(facts, "type").lower()
    yield from fields.unread_dates(facts, "modified")
    for part in parts:
        yield Entry(
            key=part.key,
            title=sections.title(front.title, *part.headings),
            text=part.text,
            # Feedback is Claude's account of what the user said, and so not the user's own word.
            category="lesson" if kind == "feedback" else "note",
            kind="procedural" if kind == "feedback" else "semantic",
            at=fields.moment(facts, "modified"),
            importance=0.6 if kind in ("feedback", "user") else 0.5,
            tags=[kind],
            session=fields.text(facts, "originsessionid") or None,
            line=part.line,
        )

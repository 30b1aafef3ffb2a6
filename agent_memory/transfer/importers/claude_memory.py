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
from agent_memory.transfer.importers import fields, sections
from agent_memory.transfer.importers.interface import Context, Document, Entries, Entry, FileGroup, unflatten

INDEX = "MEMORY.md"

_LOADED_LINES = 200
_LOADED_BYTES = 25_000
_INDEX_LINE = regex(r"[-*+] \[([^\]]{1,500})\]\(([^)]{1,500}\.md)\)[\s:—–-]*(.*)")
_LONGEST_NAME = 200  # a longer one is cut, and ends in a hash
_MOST_TRANSCRIPTS = 20
_FIRST_ROWS = 50
_LONGEST_ROW = 1 << 20


def locate(context: Context) -> Path:
    return context.variable("CLAUDE_CONFIG_DIR", context.home / ".claude")


def find_files(root: Path, context: Context) -> Iterator[FileGroup]:
    """`root` may be at any level, from Claude Code's whole folder down to one file."""
    below = context.children(root)
    if _is_config_folder(root, below, context):
        yield from _all_groups(root, context)
    elif root.name == "projects":
        yield from (_group(project / "memory", context) for project in below)
    elif root / "memory" in below or (root.is_dir() and root.parent.name == "projects"):
        context.ignored |= {path: "it is outside the memory folder" for path in below if path.name != "memory"}
        yield _group(root / "memory", context)
    elif root.is_dir():
        yield _group(root, context)
    else:
        yield _group(root.parent, context)._replace(files=[_document(root)])


def _is_config_folder(root: Path, below: list[Path], context: Context) -> bool:
    if root / "projects" in below or root / "settings.json" in below:
        return True
    return root == Path(os.path.realpath(locate(context)))


def _all_groups(config: Path, context: Context) -> Iterator[FileGroup]:
    relocated = list(_relocated(config, context))
    yield from relocated
    for project in context.children(config / "projects"):
        group = _group(project / "memory", context)
        if all(group.path != other.path for other in relocated):
            yield group


def _group(memory: Path, context: Context) -> FileGroup:
    folders = partial(_project_folders, memory.parent, context)
    return FileGroup(
        memory, _documents(memory, context), folders, defaults_to_caller=memory.parent.parent.name != "projects"
    )


def _documents(memory: Path, context: Context) -> list[Document]:
    return [_document(path) for path in context.markdown_in(memory)]


def _document(path: Path) -> Document:
    return Document(path, _index if path.name == INDEX else _topic)


def _relocated(config: Path, context: Context) -> Iterator[FileGroup]:
    """The folders that `autoMemoryDirectory` names."""
    users: dict[Path, list[str]] = {}
    for folder in (folder for project in context.projects for folder in project.folders):
        local, shared = (_setting(Path(folder, ".claude", f"settings{s}.json"), context) for s in (".local", ""))
        # The shared file comes with the repository, which cannot be trusted, so it may name no folder outside.
        if memory := local or (shared if shared and shared.is_relative_to(folder) else None):
            users.setdefault(memory, []).append(folder)
    everywhere = _setting(config / "settings.json", context)
    if everywhere:  # Claude Code reads this one in every project
        yield FileGroup(everywhere, _documents(everywhere, context), "global")
    for memory, folders in users.items():
        if memory != everywhere:
            yield FileGroup(memory, _documents(memory, context), folders.copy)


def _setting(file: Path, context: Context) -> Path | None:
    context.version(file)
    with suppress(ValueError, RecursionError):
        settings = json.loads(context.small_text(file))
        if isinstance(settings, dict) and (named := fields.text(settings, "autoMemoryDirectory")):
            return Path(os.path.realpath(context.expand(named) if named[0] == "~" else file.parent.parent / named))
    return None


def _flatten(folder: str) -> str:
    """JavaScript counts a character beyond the basic plane as two."""
    return re.sub(r"[^a-zA-Z0-9]", lambda other: "--" if other[0] > "\uffff" else "-", folder)


def _project_folders(project: Path, context: Context) -> list[str]:
    def fits(folder: str) -> bool:
        flat = _flatten(folder)
        return flat == project.name or (len(flat) > _LONGEST_NAME and project.name.startswith(flat[:_LONGEST_NAME]))

    transcripts = [path for path in context.children(project) if path.suffix == ".jsonl"][:_MOST_TRANSCRIPTS]
    if from_transcripts := {folder for path in transcripts for folder in and_parents(_cwd(path)) if fits(folder)}:
        return sorted(from_transcripts)
    known = [folder for known_project in context.projects for folder in known_project.folders if fits(folder)]
    return [*known, *unflatten(project.name, _flatten)]


def _cwd(transcript: Path) -> str:
    if not os.path.isfile(transcript):
        return ""
    with suppress(OSError), transcript.open("rb") as file:
        for line in islice(iter(partial(file.readline, _LONGEST_ROW), b""), _FIRST_ROWS):
            with suppress(ValueError, RecursionError):
                if isinstance(row := json.loads(line), dict) and (cwd := fields.text(row, "cwd")).startswith("/"):
                    return cwd.replace("\0", "")
    return ""


def _index(text: str) -> Entries:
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


def _topic(text: str) -> Entries:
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

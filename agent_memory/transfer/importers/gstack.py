"""gstack's learnings, decisions, timeline, reviews and checkpoints, which lie in ROOT/projects/SLUG/."""

import json
import os
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from functools import cache, partial
from pathlib import Path

from agent_memory.client.arguments import Kind
from agent_memory.client.tags import TIMELINE
from agent_memory.projects.checkout import and_parents
from agent_memory.text.patterns import regex
from agent_memory.transfer.importers import fields, sections
from agent_memory.transfer.importers.interface import (
    Category,
    Context,
    Document,
    Ending,
    Entries,
    Entry,
    FileGroup,
    KnownProject,
    Log,
    Row,
    Skip,
    unflatten,
)
from cortexdb.model import digest

_MARKERS = (".git", "package.json", "pyproject.toml", "Cargo.toml", "Gemfile", "go.mod")
_NOT_LESSONS: dict[str, tuple[Category, Kind]] = {
    "architecture": ("decision", "semantic"),
    "investigation": ("note", "episodic"),
}
_COUNTS = ("issues_found", "critical", "critical_gaps", "unresolved", "findings")
_ITEM = regex(r"^(?:[-*+]|\d{1,3}[.)])[ \t]+", re.MULTILINE)
_REVIEWS = "-reviews.jsonl"
_MONTH = 30 * 86_400
_DECISIONS = "decisions.jsonl"
_DECISIONS_ARCHIVE = "decisions.archive.jsonl"

_ENDINGS: dict[str, Ending] = {"supersede": "retired", "redact": "deleted"}


def locate(context: Context) -> Path:
    return context.variable("GSTACK_HOME", context.home / ".gstack")


def find_files(root: Path, context: Context) -> Iterator[FileGroup]:
    below = context.children(root)
    if root / "projects" in below or root.name == "projects":
        slugs = context.children(root / "projects") if root / "projects" in below else below
    else:
        folder = root if root.is_dir() else root.parent
        slugs = [folder.parent if folder.name.lower() == "checkpoints" else folder]
    cached = cache(partial(_cached_folders, context=context))
    computed = cache(partial(_computed_folders, context))

    def candidates(slug: Path) -> Sequence[str | KnownProject]:
        """gstack itself trusts its cache before all else."""
        names = cached(slug.parent.parent / "slug-cache").get(slug.name, ())
        found = [folder for name in names for folder in _unflattened(name, context)]
        return found or computed().get(slug.name) or computed().get(slug.name.lower(), [])

    for slug in slugs:
        files = [file for file in _files(slug, context) if file.path.is_relative_to(root)]
        if context.folder and slug.name == _safe(context.environ.get("GSTACK_PROJECT_SLUG", "")):
            yield FileGroup(slug, files, "caller")
        else:
            yield FileGroup(slug, files, partial(candidates, slug), defaults_to_caller=slug.parent.name != "projects")


def _files(slug: Path, context: Context) -> Iterator[Log | Document]:
    if os.path.isfile(slug):
        context.ignored[slug] = "it is not in a project's folder"
    for path in context.children(slug):
        name = path.name.lower()
        if name == "learnings.jsonl":
            yield Log(path, partial(_learning, now=context.now))
        elif name == _DECISIONS:
            yield _decisions_log(path)
        elif name == "timeline.jsonl":
            yield Log(path, _timeline_event)
        elif name.endswith(_REVIEWS):
            yield Log(path, partial(_review, branch=path.name[: -len(_REVIEWS)]))
        elif name == "checkpoints":
            yield from (Document(file, partial(_checkpoint, name=file.stem)) for file in context.markdown_in(path))
        else:
            context.ignored[path] = _why_not_read(name)


def _why_not_read(name: str) -> str:
    if name == _DECISIONS_ARCHIVE:
        return "it holds only decisions that were superseded"
    if name == "decisions.active.json":
        return f"it only repeats {_DECISIONS}"
    if name.endswith(".md"):
        return "it is no checkpoint. `agent-memory import markdown` reads it"
    return f"it is not learnings.jsonl, {_DECISIONS}, timeline.jsonl, BRANCH{_REVIEWS} or checkpoints"


def _safe(slug: str) -> str:
    return re.sub(r"[^a-zA-Z0-9._-]", "", slug)


def _flatten(folder: str) -> str:
    return folder.replace("/", "_")


def _cached_folders(cache_folder: Path, context: Context) -> dict[str, list[str]]:
    """For each slug, the flattened folders in which gstack used it."""
    names = defaultdict(list)
    for path in context.children(cache_folder):
        names[_safe(context.small_text(path))].append(path.name)
    return names


def _unflattened(name: str, context: Context) -> list[str]:
    known = [folder for project in context.projects for folder in project.folders if _flatten(folder) == name]
    return [*known, *unflatten(name, _flatten)]


def _computed_folders(context: Context) -> dict[str, list[str | KnownProject]]:
    """For each slug, the known projects and folders that gstack would give it to."""
    found: dict[str, list[str | KnownProject]] = defaultdict(list)
    for project in context.projects:
        for origin in project.origins:
            owner_and_repo = re.split(r"[/:]", origin.rstrip("/").removesuffix(".git"))[-2:]
            found[_safe("-".join(owner_and_repo))].append(project)
        if project.origins:
            continue
        for folder in project.folders:
            marked = [f for f in and_parents(folder) if any(os.path.exists(f"{f}/{m}") for m in _MARKERS)]
            outermost = marked[-1] if marked else folder
            owner = outermost if os.path.exists(f"{outermost}/.git") else folder
            found[_safe(os.path.basename(outermost))].append(owner)
            if outermost != folder:  # the marker above it may be newer than gstack's files
                found[_safe(os.path.basename(folder))].append(folder)
    return found


def _learning(row: Row, now: float) -> Entries:
    key, kind, insight = (fields.text(row, name) for name in ("key", "type", "insight"))
    if not (key and kind):
        yield Skip("a learning needs a key and a type")
        return
    if not insight:
        yield Skip("the learning has no insight")
        return
    at, source, trusted = fields.moment(row, "ts"), fields.text(row, "source"), row.get("trusted") is True
    given = fields.number(row, "confidence")
    stated = 5 if given is None else min(max(given, 0), 10)
    lost = max(0, (now - at) // _MONTH) if at and source in ("observed", "inferred") else 0
    confidence = max(0, stated - lost)
    category, memory_kind = _NOT_LESSONS.get(kind, ("lesson", "procedural"))
    yield Entry(
        key=f"{kind} {key}",
        text=insight,
        category=category,
        kind=memory_kind,
        at=at,
        # At most what a lesson that is given to Atlas itself has, and less unless the user stated it.
        importance=round(0.4 + 0.03 * confidence if trusted else 0.1 + 0.05 * confidence, 2),
        tags=[kind, key, fields.text(row, "skill"), source, f"confidence:{stated:g}"],
        files=fields.texts(row, "files"),
        user_stated=trusted,
    )


def _timeline_event(row: Row) -> Entries:
    skill, event, at = fields.text(row, "skill"), fields.text(row, "event"), fields.moment(row, "ts", "timestamp")
    if not (skill and event):
        yield Skip("an event needs a skill and what happened")
        return
    branch, outcome, session = (fields.text(row, name) for name in ("branch", "outcome", "session"))
    seconds = fields.number(row, "duration_s")
    text = f"/{skill} {event}{f' on {branch}' if branch else ''}{_when(at)}"
    text += f": {outcome}" if outcome else ""
    text += f" ({seconds:,.0f} s)" if seconds is not None else ""
    yield Entry(
        key=f"{at} {session} {text}",
        text=text,
        kind="episodic",
        at=at,
        importance=0.1 if event == "started" else 0.2,
        tags=[TIMELINE],
        session=session or None,
    )


def _review(row: Row, branch: str) -> Entries:
    skill, status, at = fields.text(row, "skill"), fields.text(row, "status"), fields.moment(row, "timestamp", "ts")
    findings = row["findings"] if isinstance(row.get("findings"), list) else []
    counts = _review_counts(row, findings)
    facts = [status] if status else []
    facts += [f"{name.replace('_', ' ')} {count:g}" for name, count in counts.items()]
    if not (skill or facts):
        yield Skip("a review needs a skill, a status or findings")
        return
    commit = fields.text(row, "commit_full", "commit")
    subject = _review_subject(skill, branch, commit, is_dirty=row.get("dirty") is True) + _when(at)
    headline = f"{subject}: {', '.join(facts)}" if facts else subject
    text = "\n- ".join([headline, *filter(None, map(_finding, findings))])
    yield Entry(
        key=f"{at} {skill} {commit}" if at else text,
        text=text,
        kind="episodic",
        at=at,
        importance=0.4 if any(counts.values()) else 0.2,
        tags=["review"],
        files=_files_of(findings),
        commit=commit if re.fullmatch(r"[0-9a-f]{4,64}", commit) else None,
    )


def _review_counts(row: Row, findings: list[object]) -> dict[str, float]:
    counts = {name: count for name in _COUNTS if (count := fields.number(row, name)) is not None}
    if findings:
        counts["findings"] = len(findings)
    return counts


def _review_subject(skill: str, branch: str, commit: str, is_dirty: bool) -> str:
    subject = f"/{skill or 'review'} of {branch}"
    if commit:
        subject += f" at {commit[:7]}"
    if is_dirty:
        subject += " with uncommitted changes"
    return subject


def _files_of(findings: list[object]) -> list[str]:
    paths = (fields.text(finding, "path", "file") for finding in findings if isinstance(finding, dict))
    return [path for path in paths if path]


def _finding(finding: object) -> str:
    row = finding if isinstance(finding, dict) else {"text": finding}
    return ", ".join(filter(None, (fields.text(row, name) for name in row)))


def _when(at: float | None) -> str:
    return f", {datetime.fromtimestamp(at, UTC):%Y-%m-%d %H:%M} UTC" if at else ""


def _checkpoint(text: str, name: str) -> Entries:
    front, parts = sections.split(text)
    yield from fields.unread_dates(front.properties, "timestamp")
    at = fields.moment(front.properties, "timestamp") or fields.moment({"name": name[:15]}, "name")
    status, branch = front.text("status"), front.text("branch")
    title = _checkpoint_title(parts, name)
    summary, steps = [], []
    for part in parts:
        heading = part.headings[-1] if part.headings else ""
        if heading.lower().startswith("decision"):
            for item in _items(part.text):
                yield Entry(key=f"decision {item}", text=item, category="decision", at=at, line=part.line)
        elif heading.lower().startswith(("remaining", "next")) and status != "completed":
            steps += _items(part.text)
        else:
            plain = heading in ("", title) or heading.lower() == "summary"
            summary.append(part.text if plain else f"{heading}:\n{part.text}")
    if parts:
        yield Entry(
            key="state",
            title=_with_state(title, status, branch),
            text="\n".join(summary),
            category="session",
            kind="episodic",
            at=at,
            tags=["checkpoint"],
            files=front.items("files_modified"),
            next_steps=steps,
            line=parts[0].line,
        )


def _checkpoint_title(parts: list[sections.Part], file_name: str) -> str:
    """Its "Working on" heading, or else the words after the date in its file's name."""
    for part in parts:
        for heading in part.headings:
            if heading.lower().startswith("working on"):
                return heading
    return f"Working on: {file_name[16:].replace('-', ' ') or file_name}"


def _with_state(title: str, status: str, branch: str) -> str:
    state = [status] if status else []
    if branch:
        state.append(f"on {branch}")
    return f"{title} ({', '.join(state)})" if state else title


def _items(text: str) -> list[str]:
    items = (" ".join(item.split()) for item in _ITEM.split(text))
    return [item for item in items if item.lower().strip("._*()") not in ("", "none", "n/a")]


def _decisions_log(path: Path) -> Log:
    """A log of `decide` events, and of the `supersede` and `redact` events that end them."""
    return Log(path, _decision_event, archived=partial(_archived, path.with_name(_DECISIONS_ARCHIVE)))


def _decision_event(row: Row) -> Entries:
    kind, target = fields.text(row, "kind").lower(), fields.text(row, "supersedes")
    if kind == "decide":
        yield _decision(row) if fields.text(row, "decision") else Skip("the decision has no text")
    elif kind not in _ENDINGS:
        yield Skip("its kind is not decide, supersede or redact")
    elif target:
        yield Entry(key=digest(target), text="", ends=_ENDINGS[kind])
    else:
        yield Skip("it does not say which decision it ends")


def _decision(row: Row) -> Entry:
    text, scope, source = (fields.text(row, name) for name in ("decision", "scope", "source"))
    key = digest(fields.text(row, "id") or text)
    if scope in ("branch", "issue"):
        text += f" (only for {scope} {fields.text(row, scope) or 'unknown'})"
    if alternatives := "; ".join(fields.texts(row, "alternatives_considered")):
        text += f"\nAlso considered: {alternatives}"
    if rationale := fields.text(row, "rationale"):
        text += f"\nWhy: {rationale}"
    confidence = min(max(fields.number(row, "confidence") or 5, 1), 10)
    return Entry(
        key=key,
        text=text,
        category="decision",
        at=fields.moment(row, "date", "ts"),
        importance=round((0.5 if source == "user" else 0.4) + 0.02 * confidence, 2),  # at most what `decide` gives
        tags=[source],
        session=fields.text(row, "session") or None,
    )


def _archived(archive: Path) -> Iterator[str]:
    """Compacting the log moves superseded decisions here, and drops redacted ones with the events that said so."""
    if not archive.is_file():
        return
    with archive.open("rb") as lines:
        for line in lines:
            with suppress(ValueError, RecursionError):
                if isinstance(row := json.loads(line), dict):
                    yield digest(fields.text(row, "id"))

"""gstack's learnings, decisions, timeline, reviews and checkpoints, which lie in ROOT/projects/SLUG/."""

import os
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from functools import cache, partial
from pathlib import Path

from agent_memory.client.arguments import Kind
from agent_memory.client.tags import TIMELINE
from agent_memory.projects.checkout import and_parents
from agent_memory.text.patterns import regex
from agent_memory.transfer.importers import fields, folders, gstack_decisions, sections
from agent_memory.transfer.importers.model import Category, Document, Entry, Found, Log, Row, Shelf, Skip
from agent_memory.transfer.importers.survey import Known, Survey

_MARKERS = (".git", "package.json", "pyproject.toml", "Cargo.toml", "Gemfile", "go.mod")
_NOT_LESSONS: dict[str, tuple[Category, Kind]] = {
    "architecture": ("decision", "semantic"),
    "investigation": ("note", "episodic"),
}
_COUNTS = ("issues_found", "critical", "critical_gaps", "unresolved", "findings")
_ITEM = regex(r"^(?:[-*+]|\d{1,3}[.)])[ \t]+", re.MULTILINE)
_REVIEWS = "-reviews.jsonl"
_MONTH = 30 * 86_400


def locate(survey: Survey) -> Path:
    return survey.variable("GSTACK_HOME", survey.home / ".gstack")


def shelves(root: Path, survey: Survey) -> Iterator[Shelf]:
    below = survey.children(root)
    if root / "projects" in below or root.name == "projects":
        slugs = survey.children(root / "projects") if root / "projects" in below else below
    else:
        folder = root if root.is_dir() else root.parent
        slugs = [folder.parent if folder.name.lower() == "checkpoints" else folder]
    cached = cache(partial(_cached_folders, survey=survey))
    computed = cache(partial(_computed_folders, survey))

    def owners(slug: Path) -> Sequence[str | Known]:
        """gstack itself trusts its cache before all else."""
        names = cached(slug.parent.parent / "slug-cache").get(slug.name, ())
        found = [folder for name in names for folder in _unflattened(name, survey)]
        return found or computed().get(slug.name) or computed().get(slug.name.lower(), [])

    for slug in slugs:
        files = [file for file in _files(slug, survey) if file.path.is_relative_to(root)]
        is_callers = survey.folder and slug.name == _safe(survey.environ.get("GSTACK_PROJECT_SLUG", ""))
        yield Shelf(slug, files, "caller" if is_callers else partial(owners, slug), slug.parent.name != "projects")


def _files(slug: Path, survey: Survey) -> Iterator[Log | Document]:
    if os.path.isfile(slug):
        survey.passed_over[slug] = "it is not in a project's folder"
    for path in survey.children(slug):
        name = path.name.lower()
        if name == "learnings.jsonl":
            yield Log(path, partial(_learning, now=survey.now))
        elif name == gstack_decisions.NAME:
            yield gstack_decisions.log(path)
        elif name == "timeline.jsonl":
            yield Log(path, _event)
        elif name.endswith(_REVIEWS):
            yield Log(path, partial(_review, branch=path.name[: -len(_REVIEWS)]))
        elif name == "checkpoints":
            yield from (Document(file, partial(_checkpoint, name=file.stem)) for file in survey.markdown_in(path))
        else:
            survey.passed_over[path] = _why_not_read(name)


def _why_not_read(name: str) -> str:
    if name == gstack_decisions.ARCHIVE:
        return "it holds only decisions that were superseded"
    if name == "decisions.active.json":
        return f"it only repeats {gstack_decisions.NAME}"
    if name.endswith(".md"):
        return "it is no checkpoint. `agent-memory import markdown` reads it"
    return f"it is not learnings.jsonl, {gstack_decisions.NAME}, timeline.jsonl, BRANCH{_REVIEWS} or checkpoints"


def _safe(slug: str) -> str:
    return re.sub(r"[^a-zA-Z0-9._-]", "", slug)


def _flatten(folder: str) -> str:
    return folder.replace("/", "_")


def _cached_folders(cache_folder: Path, survey: Survey) -> dict[str, list[str]]:
    """For each slug, the flattened folders in which gstack used it."""
    names = defaultdict(list)
    for path in survey.children(cache_folder):
        names[_safe(survey.small_text(path))].append(path.name)
    return names


def _unflattened(name: str, survey: Survey) -> list[str]:
    known = [folder for project in survey.projects for folder in project.folders if _flatten(folder) == name]
    return [*known, *folders.unflatten(name, _flatten)]


def _computed_folders(survey: Survey) -> dict[str, list[str | Known]]:
    """For each slug, the known projects and folders that gstack would give it to."""
    found: dict[str, list[str | Known]] = defaultdict(list)
    for project in survey.projects:
        for origin in project.origins:
            owner_and_repo = re.split(r"[/:]", origin.rstrip("/").removesuffix(".git"))[-2:]
            found[_safe("-".join(owner_and_repo))].append(project)
        for folder in () if project.origins else project.folders:
            marked = [f for f in and_parents(folder) if any(os.path.exists(f"{f}/{m}") for m in _MARKERS)]
            outermost = marked[-1] if marked else folder
            owner = outermost if os.path.exists(f"{outermost}/.git") else folder
            found[_safe(os.path.basename(outermost))].append(owner)
            if outermost != folder:  # the marker above it may be newer than gstack's files
                found[_safe(os.path.basename(folder))].append(folder)
    return found


def _learning(row: Row, now: float) -> Found:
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


def _event(row: Row) -> Found:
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


def _review(row: Row, branch: str) -> Found:
    skill, status, at = fields.text(row, "skill"), fields.text(row, "status"), fields.moment(row, "timestamp", "ts")
    findings = row["findings"] if isinstance(row.get("findings"), list) else []
    counts = {name: fields.number(row, name) for name in _COUNTS} | ({"findings": len(findings)} if findings else {})
    facts = [status] if status else []
    facts += [f"{name.replace('_', ' ')} {count:g}" for name, count in counts.items() if count is not None]
    if not (skill or facts):
        yield Skip("a review needs a skill, a status or findings")
        return
    commit = fields.text(row, "commit_full", "commit")
    text = f"/{skill or 'review'} of {branch}{f' at {commit[:7]}' if commit else ''}"
    text += " with uncommitted changes" if row.get("dirty") is True else ""
    text += _when(at) + (f": {', '.join(facts)}" if facts else "")
    text += "".join(f"\n- {line}" for line in map(_finding, findings) if line)
    yield Entry(
        key=f"{at} {skill} {commit}" if at else text,
        text=text,
        kind="episodic",
        at=at,
        importance=0.4 if any(counts.values()) else 0.2,
        tags=["review"],
        files=[path for each in findings if isinstance(each, dict) and (path := fields.text(each, "path", "file"))],
        commit=commit if re.fullmatch(r"[0-9a-f]{4,64}", commit) else None,
    )


def _finding(finding: object) -> str:
    row = finding if isinstance(finding, dict) else {"text": finding}
    return ", ".join(filter(None, (fields.text(row, name) for name in row)))


def _when(at: float | None) -> str:
    return f", {datetime.fromtimestamp(at, UTC):%Y-%m-%d %H:%M} UTC" if at else ""


def _checkpoint(text: str, name: str) -> Found:
    front, parts = sections.split(text)
    yield from fields.unread_dates(front.properties, "timestamp")
    at = fields.moment(front.properties, "timestamp") or fields.moment({"name": name[:15]}, "name")
    status, branch = front.text("status"), front.text("branch")
    working_on = [h for part in parts for h in part.headings if h.lower().startswith("working on")]
    title = working_on[0] if working_on else f"Working on: {name[16:].replace('-', ' ') or name}"
    state = ", ".join(filter(None, (status, branch and f"on {branch}")))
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
            title=f"{title} ({state})" if state else title,
            text="\n".join(summary),
            category="session",
            kind="episodic",
            at=at,
            tags=["checkpoint"],
            files=front.items("files_modified"),
            next_steps=steps,
            line=parts[0].line,
        )


def _items(text: str) -> list[str]:
    items = (" ".join(item.split()) for item in _ITEM.split(text))
    return [item for item in items if item.lower().strip("._*()") not in ("", "none", "n/a")]

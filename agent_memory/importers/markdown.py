"""Any Markdown: a memory for each section."""

from collections.abc import Iterator
from pathlib import Path

from agent_memory.errors import InvalidInput
from agent_memory.importers import fields, sections
from agent_memory.importers.model import Category, Document, Entry, Found, Shelf
from agent_memory.importers.survey import Survey

_DATES = ("updated", "modified", "date", "created")
_CATEGORIES: dict[str, Category] = {"lesson": "lesson", "decision": "decision", "adr": "decision"}


def locate(survey: Survey) -> Path:
    raise InvalidInput("Markdown has no usual place. Name a file or a folder: `agent-memory import markdown PATH`.")


def shelves(root: Path, survey: Survey) -> Iterator[Shelf]:
    yield Shelf(root, [Document(path, _read) for path in (survey.markdown_in(root) if root.is_dir() else [root])])


def _read(text: str) -> Found:
    front, parts = sections.split(text, as_note=True)
    category = _CATEGORIES.get(front.text("type", "category").lower(), "note")
    yield from fields.unread_dates(front.properties, *_DATES)
    for part in parts:
        yield Entry(
            key=part.key,
            title=sections.title(front.title, *part.headings),
            text=part.text,
            category=category,
            kind="procedural" if category == "lesson" else "semantic",
            at=fields.moment(front.properties, *_DATES),
            tags=front.tags,
            line=part.line,
        )

"""Any Markdown: a memory for each section."""

import re
from collections.abc import Iterator
from pathlib import Path

from agent_memory.errors import InvalidInput
from agent_memory.text.markdown import mask
from agent_memory.text.patterns import regex
from agent_memory.transfer.importers import fields, sections
from agent_memory.transfer.importers.interface import Category, Context, Document, Entries, Entry, FileGroup

_EDIT_DATES = ("updated", "modified")
_DATES = (*_EDIT_DATES, "date", "created")
_SCOPES = ("globs", "paths", "applyto")  # of a rule of Cursor's, Claude Code's or Copilot's
_MDX_IMPORT = regex(r"""^import [^\n'"]*+['"][^\n'"]++['"];?$""", re.MULTILINE)
_CATEGORIES: dict[str, Category] = {"lesson": "lesson", "decision": "decision", "adr": "decision"}


def locate(context: Context) -> Path:
    raise InvalidInput("Markdown has no usual place. Name a file or a folder: `agent-memory import markdown PATH`.")


def find_files(root: Path, context: Context) -> Iterator[FileGroup]:
    paths = context.markdown_in(root) if root.is_dir() else [root]
    yield FileGroup(root, [Document(path, _read_mdx if path.suffix.lower() == ".mdx" else _read) for path in paths])


def _read_mdx(text: str) -> Entries:
    """Without its JavaScript imports, but for those that it shows as code."""
    statements = {found.start() for found in _MDX_IMPORT.finditer(mask(text))}
    return _read(_MDX_IMPORT.sub(lambda found: "" if found.start() in statements else found[0], text))


def _read(text: str) -> Entries:
    front, parts = sections.split(text, as_note=True)
    category = _CATEGORIES.get(front.text("type", "category").lower(), "note")
    yield from fields.unread_dates(front.properties, *_DATES)
    globs = "" if front.text("alwaysapply") == "true" else front.text(*_SCOPES)
    is_all_front_matter = not front.body.strip()  # then its text has the globs already
    for part in parts:
        yield Entry(
            key=part.key,
            title=sections.title(front.title if front.title != part.text else "", *part.headings),
            text=part.text if not globs or is_all_front_matter else f"{part.text}\n(Only for {globs})",
            category=category,
            kind="procedural" if category == "lesson" else "semantic",
            at=fields.moment(front.properties, *_DATES),
            at_is_last_edit=fields.moment(front.properties, *_EDIT_DATES) is not None,
            tags=front.tags,
            line=part.line,
        )

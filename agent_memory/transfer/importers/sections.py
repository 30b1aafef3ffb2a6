"""A Markdown file as front matter and sections, each with its headings and line."""

import re
import tomllib
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace

from agent_memory.notes import front_matter
from agent_memory.text import markdown
from agent_memory.text.patterns import regex

_TOML_HEAD = regex(rf"\ufeff?\+\+\+[ \t\r]*\n(.{{0,{front_matter.LONGEST}}}?\n)\+\+\+[ \t\r]*(?:\n|\Z)", re.DOTALL)


@dataclass(frozen=True, slots=True)
class Part:
    key: str
    headings: tuple[str, ...]  # its own, after those above it
    text: str
    line: int  # of the text's first line


def split(text: str, *, as_note: bool = False) -> tuple[front_matter.FrontMatter, list[Part]]:
    """The sections that have text. In a note, the description opens the first, and a lone heading counts as text."""
    front = _toml_front_matter(text) or front_matter.read(text)
    body = f"{front.unread}\n{front.body}" if front.unread else front.body
    parts = list(_parts(body, 1 + text.count("\n") - body.count("\n"), as_note))
    if as_note and not parts:
        said = _only_front_matter(front)
        return front, [Part("\n1", (), said, 1)] if said else []
    if as_note and front.description not in (first := parts[0]).text:
        parts[:1] = [replace(first, text=f"{front.description}\n{first.text}".strip(), line=max(1, first.line - 1))]
    return front, parts


def title(*headings: str) -> str:
    return " > ".join(dict.fromkeys(heading[:200] for heading in headings if heading))


def _toml_front_matter(text: str) -> front_matter.FrontMatter | None:
    """Between lines of `+++`, as Hugo and Zola write it. If it is no TOML, it stays part of the text."""
    if not (head := _TOML_HEAD.match(text)):
        return None
    try:
        properties = {key.lower(): _as_text(value) for key, value in tomllib.loads(head[1]).items()}
    except (ValueError, RecursionError):
        return None
    return front_matter.FrontMatter(text[head.end() :].replace("\r\n", "\n"), properties)


def _as_text(value: object) -> front_matter.Value:
    if isinstance(value, dict):
        return {key: _as_text(item) for key, item in value.items()}
    return [_as_text(item) for item in value] if isinstance(value, list) else str(value)


def _only_front_matter(front: front_matter.FrontMatter) -> str:
    """The text of a note that has nothing but front matter."""
    properties = front.others() | {"aliases": ", ".join(front.aliases)}
    lines = [front.description, *(f"{key}: {value}" for key, value in properties.items() if value)]
    return "\n".join(filter(None, lines)) or front.title or " ".join(f"#{tag}" for tag in front.tags)


def _parts(body: str, first_line: int, lone_headings: bool) -> Iterator[Part]:
    uses: Counter[str] = Counter()
    for section, position in markdown.walk(markdown.parse(body)):
        # With its parent's title, so that a new "Usage" elsewhere does not take its key.
        name = "\n".join(position.titles[-2:])
        uses[name] += 1
        key = f"{name}\n{uses[name]}"
        line = first_line + position.body_line
        text = "\n".join(section.blocks)
        if text.strip():
            blank_lines = len(text) - len(text.lstrip("\n"))
            yield Part(key, position.titles, text.strip("\n").rstrip(), line + blank_lines)
        elif lone_headings and section.title and not position.has_subsections:
            yield Part(key, position.titles[:-1], section.title, line - 1)

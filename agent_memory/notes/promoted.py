"""The note that a lesson was promoted to. It names its lesson, so it is known even if it was moved or edited."""

import json
from collections.abc import Sequence
from itertools import count
from pathlib import Path

from agent_memory.notes import front_matter
from agent_memory.privacy.passages import letters_of
from agent_memory.text import markdown
from cortexdb.model import Memory

_PROPERTIES = ("title", "tags", "project", "learned", "source", "memory", "when", "files")


def lesson_of(text: str, forgotten: Sequence[Memory]) -> Memory | None:
    head = markdown.front_matter(text)
    named = (memory for memory in forgotten if memory.category == "lesson" and memory.id in head)
    return next((lesson for lesson in named if front_matter.read(head).text("memory") == lesson.id), None)


def additions(lesson: Memory, text: str) -> str:
    """What the note holds that its promotion did not write."""
    head, matter = markdown.front_matter(text), front_matter.read(text)
    own_tags = {"lesson", *("-".join(tag.split()) for tag in lesson.tags)}
    head = front_matter.without(head, _PROPERTIES)
    if tags := [tag for tag in matter.items("tags") if tag not in own_tags]:
        head = f"---\ntags: {json.dumps(tags, ensure_ascii=False)}\n" + (head.partition("\n")[2] or "---\n")
    said = {line.strip() for line in lesson.text.splitlines()} - {""}
    body = "\n".join(line for line in matter.body.split("\n") if line.strip() not in said).strip("\n")
    return head + (f"{body}\n" if body.strip() else "")


def names(lesson: Memory, path: Path, text: str) -> list[str]:
    """Its title and its file's name, where they were cut from the lesson's own words."""
    said = letters_of(lesson.text)
    return [name for name in (front_matter.read(text).title, path.stem) if said.startswith(letters_of(name))]


def neutral_path(path: Path) -> Path:
    paths = (path.with_name("kept.md" if number == 1 else f"kept-{number}.md") for number in count(1))
    return next(each for each in paths if not each.exists())

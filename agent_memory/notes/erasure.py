"""The notes' part in forgetting: taking a section, a promoted lesson or an erased text out of the Markdown files."""

import asyncio
import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from itertools import chain, count
from pathlib import Path
from sqlite3 import Connection
from typing import NamedTuple

from agent_memory.errors import AtlasError, NotFound
from agent_memory.hub.bus import Topic
from agent_memory.hub.component import Component
from agent_memory.hub.hub import Hub
from agent_memory.notes import files, front_matter
from agent_memory.notes.files import Source
from agent_memory.notes.hand_edits import mark, marks_of
from agent_memory.notes.vault.note import label
from agent_memory.notes.writer import NoteWriter
from agent_memory.privacy.erasure import Erasable, Found, Place, excerpt
from agent_memory.privacy.fragments import letters_of
from agent_memory.privacy.traces import Traces
from agent_memory.text import markdown
from agent_memory.text.markdown import Section
from cortexdb import memories, search
from cortexdb.model import Memory
from cortexdb.redact import scrub

_TIMEOUT = 5.0  # for another daemon to catch up
_LESSON_PROPERTIES = ("title", "tags", "project", "learned", "source", "memory", "when", "files")


class _Holder(NamedTuple):
    """A file that holds a trace, or a line of a forgotten section."""

    source: Source
    text: str
    sections: list[Memory]  # the forgotten ones that came from it


class NoteEraser(Component, Erasable):
    def __init__(self, hub: Hub, writer: NoteWriter) -> None:
        super().__init__(hub)
        self._writer = writer

    async def names_quoting(self, forgotten: Sequence[Memory]) -> list[str]:
        """The titles and file names of promoted lessons, where those were cut from the lesson's own words."""
        names = []
        for source, lesson, text in await asyncio.to_thread(self._promoted_lessons, forgotten):
            candidates = (front_matter.read(text).title, source.path.stem)
            names += [name for name in candidates if letters_of(lesson.text).startswith(letters_of(name))]
        return names

    async def erase_from_files(self, traces: Traces, forgotten: Sequence[Memory]) -> list[str]:
        bus = self.hub.bus
        await bus.settle(Topic.HOT_FILES, _TIMEOUT)  # their entries follow the memories, which are erased already
        remarks: list[str] = []
        for source, lesson, _ in await asyncio.to_thread(self._promoted_lessons, forgotten):
            with _noting_failure(source, remarks):
                remarks += await self._remove_lesson(source, lesson)
        for source, _, sections in await asyncio.to_thread(self._holders, Traces(), forgotten):
            if source.label not in files.HOT_FILES:
                with _noting_failure(source, remarks):
                    remarks += await self._remove_sections(source, sections)
        for source, _, _ in await asyncio.to_thread(self._holders, traces, ()):
            with _noting_failure(source, remarks):
                await self._writer.change(source.path, partial(_without_text, traces))
        await bus.settle(Topic.KNOWLEDGE, _TIMEOUT)
        await bus.settle(Topic.FILES, _TIMEOUT)
        for section in _sections_among(forgotten):
            await self.hub.cortex.write(partial(_forget_remainder, section, self.hub.clock()))
        return remarks

    async def search_files(self, found: Found, traces: Traces, forgotten: Sequence[Memory]) -> None:
        def look() -> None:
            for source, text, _ in self._holders(traces, forgotten):
                found.places.append(Place("file", source.label, None, excerpt(traces.erased(text))))
            for source in self._sources():
                if traces.spans(source.label.partition("/")[2]):
                    found.out_of_reach.append(f"It stays in the name of {source.label}. Rename that file.")

        await asyncio.to_thread(look)

    async def _remove_lesson(self, source: Source, lesson: Memory) -> list[str]:
        """The file's name quotes the lesson. It is changed first, so that a crash cannot leave it behind."""
        kept = await self._writer.rename(source.path, _neutral_paths(source.path))
        await self._writer.change(kept, partial(_without_lesson, lesson))
        if await self._writer.delete_if_empty(kept):
            return []
        folder = source.label.rpartition("/")[0]
        return [f"The lesson's note is gone. What was added to it is kept in {folder}/{kept.name}: check that."]

    async def _remove_sections(self, source: Source, sections: Sequence[Memory]) -> list[str]:
        left = await self._writer.change(source.path, partial(_without_sections, sections))
        if not left.strip():
            await self._writer.delete_if_empty(source.path)  # its name may tell what it said
        elif any(_has_heading_of(section, left) and not _has_line_of(section, left) for section in sections):
            return [f"Its title or heading stays in {source.label}, over other text. Edit that file."]
        return []

    def _sources(self) -> list[Source]:
        return files.sources(self.hub.settings, self.hub.projects)[0]

    def _read_all(self) -> Iterator[tuple[Source, str]]:
        for source in self._sources():
            with suppress(AtlasError, OSError):  # Atlas writes no file that it cannot read
                yield source, files.read(source.path)

    def _promoted_lessons(self, forgotten: Sequence[Memory]) -> list[tuple[Source, Memory, str]]:
        """The notes that these lessons were promoted to, each with its lesson and its text."""
        if not (lessons := [memory for memory in forgotten if memory.category == "lesson"]):
            return []
        return [(source, lesson, text) for source, text in self._read_all() if (lesson := _lesson_of(text, lessons))]

    def _holders(self, traces: Traces, forgotten: Sequence[Memory]) -> list[_Holder]:
        sections = _sections_among(forgotten)
        if not (sections or traces.hints):
            return []
        holders = []
        for source, text in self._read_all():
            if self._writer.keeps_up_to_date(source.label):  # then its entries go when their memories do
                text = "\n".join(line for line in text.split("\n") if not markdown.is_entry(line))
            own = [section for section in sections if str(section.key).startswith(files.key_prefix(source.path))]
            if traces.spans(text) or any(_has_line_of(section, text) for section in own):
                holders.append(_Holder(source, text, own))
        return holders


@contextmanager
def _noting_failure(source: Source, remarks: list[str]) -> Iterator[None]:
    try:
        yield
    except (AtlasError, OSError) as error:
        remarks.append(f"{source.label} could not be changed. {error}")


def _existing(text: str | None) -> str:
    if text is None:
        raise NotFound("The file has been deleted.")
    return text


def _without_text(traces: Traces, current: str | None, written: set[str]) -> tuple[str, set[str]]:
    """It changes the user's lines too. Each line keeps its author."""
    current = _existing(current)
    marks = set(written)
    for section in markdown.parse(current):
        erased = Section(traces.erased(section.heading))
        own = [line for line in section.lines if mark(section, line) in written]
        marks -= {mark(section, line) for line in own}
        marks |= {mark(erased, traces.erased(line)) for line in own}
    return markdown.around_entries(current, traces.erased), marks


# A lesson that was promoted to a note


def _lesson_of(text: str, lessons: Sequence[Memory]) -> Memory | None:
    """The note names its lesson in its front matter, so it is known even if it was moved or edited."""
    head = markdown.front_matter(text)
    named = (lesson for lesson in lessons if lesson.id in head)
    return next((lesson for lesson in named if front_matter.read(head).text("memory") == lesson.id), None)


def _without_lesson(lesson: Memory, current: str | None, written: set[str]) -> tuple[str, set[str]]:
    """Only what was added to the note after its promotion stays."""
    current = _existing(current)
    matter = front_matter.read(current)
    head = front_matter.without(markdown.front_matter(current), _LESSON_PROPERTIES)
    own_tags = {"lesson", *("-".join(tag.split()) for tag in lesson.tags)}
    if tags := [tag for tag in matter.items("tags") if tag not in own_tags]:
        head = f"---\ntags: {json.dumps(tags, ensure_ascii=False)}\n" + (head.partition("\n")[2] or "---\n")
    said = {line.strip() for line in lesson.text.splitlines()} - {""}
    body = "\n".join(line for line in matter.body.split("\n") if line.strip() not in said).strip("\n")
    return head + (f"{body}\n" if body.strip() else ""), written


def _neutral_paths(path: Path) -> Iterator[Path]:
    return (path.with_name("kept.md" if number == 1 else f"kept-{number}.md") for number in count(1))


# A forgotten section


class _Line(NamedTuple):
    text: str  # a heading or a block
    by_atlas: bool


def _sections_among(forgotten: Sequence[Memory]) -> list[Memory]:
    return [memory for memory in forgotten if memory.category == "section"]


def _without_sections(forgotten: Sequence[Memory], current: str | None, written: set[str]) -> tuple[str, set[str]]:
    """It takes out the lines that Atlas wrote in these sections. The user's lines stay."""
    current = _existing(current)
    sections = markdown.parse(current)
    lines = _remaining_lines(sections, markdown.front_matter(current).removesuffix("\n"), forgotten, written)
    text = "".join(f"{line.text}\n" for line in lines)
    if text == markdown.render(sections):
        return current, written
    # A mark depends on the line's heading, which may have gone, so the marks are made afresh.
    by_user = {part for line in lines if not line.by_atlas for part in line.text.split("\n")}
    marks = written - marks_of(sections)
    for section in markdown.parse(text):
        for line in filter(str.strip, section.lines):
            if mark(section, line) in written or by_user.isdisjoint(line.split("\n")):
                marks.add(mark(section, line))
    return text, marks


def _remaining_lines(sections: list[Section], head: str, forgotten: Sequence[Memory], written: set[str]) -> list[_Line]:
    """It works from the end, since a heading goes only if nothing is left under it, subsections included."""
    kept: list[list[_Line]] = []
    next_level = 0  # of the next heading that stays
    removed_level = 0  # of the heading last removed, while that may have left its parent empty
    for section in reversed(sections):
        gone = [memory for memory in forgotten if _came_from(memory, section)]
        body = _remaining_body(section, _lines_of(gone), written)
        if not section.heading:
            body = _without_properties(body, head, _lines_of(gone), is_last=not kept)
        # The user's lines are known by their heading, which must then stay.
        by_atlas = mark(section, section.heading) in written and all(line.by_atlas for line in body)
        has_lost_text = bool(gone) or removed_level > section.level
        is_empty = _is_blank(body) and next_level <= section.level
        if by_atlas and has_lost_text and is_empty:
            removed_level = section.level
            continue
        kept.append([_Line(section.heading, by_atlas), *body] if section.heading else body)
        next_level = section.level
        if removed_level > section.level:
            removed_level = 0
    return list(chain.from_iterable(reversed(kept)))


def _remaining_body(section: Section, forgotten_lines: set[str], written: set[str]) -> list[_Line]:
    body = []
    for block in section.blocks:
        if not block.strip():
            body.append(_Line(block, by_atlas=True))
        elif mark(section, block) not in written:
            body.append(_Line(block, by_atlas=False))
        elif not _indexed_lines(block) <= forgotten_lines:
            body.append(_Line(block, by_atlas=True))
    return body


def _without_properties(body: list[_Line], head: str, forgotten_lines: set[str], is_last: bool) -> list[_Line]:
    """Front matter that Atlas wrote loses the properties that the section showed, and goes whole if no text follows."""
    if body[:1] != [_Line(head, by_atlas=True)]:
        return body
    rest = body[1:]
    if is_last and _is_blank(rest):
        return rest
    if keys := _properties_among(front_matter.read(scrub(head)), forgotten_lines):
        head = front_matter.without(head, keys).removesuffix("\n")
    return [_Line(head, by_atlas=True), *rest] if head else rest


def _is_blank(lines: Sequence[_Line]) -> bool:
    return not any(line.text.strip() for line in lines)


def _has_line_of(memory: Memory, text: str) -> bool:
    """Whether any line of a forgotten section is still under its heading, or in the front matter."""
    lines, matter = _lines_of([memory]), front_matter.read(scrub(text))
    if "#" not in memory.source and (_properties_among(matter, lines) or label(matter.title) == memory.text):
        return True
    origins = (section for section in markdown.parse(text) if _came_from(memory, section))
    return any(section.title == memory.text or _indexed_lines("\n".join(section.blocks)) & lines for section in origins)


def _has_heading_of(memory: Memory, text: str) -> bool:
    """Whether the title or a heading that a forgotten section began with is still there."""
    titles = {label(front_matter.read(text).title), *(section.title[:200] for section in markdown.parse(text))} - {""}
    path = memory.text.partition("\n")[0]
    return any(f" > {title} > " in f" > {path} > " for title in titles)


def _came_from(memory: Memory, section: Section) -> bool:
    return memory.source.endswith(f"#{section.title[:200]}") if section.title else "#" not in memory.source


def _lines_of(forgotten: Sequence[Memory]) -> set[str]:
    return {line.strip() for memory in forgotten for line in memory.text.split("\n")} - {""}


def _indexed_lines(block: str) -> set[str]:
    """As a memory would hold them."""
    return {line.strip() for line in scrub(block).split("\n")}


def _properties_among(matter: front_matter.FrontMatter, lines: set[str]) -> set[str]:
    """The properties that are among a section's lines, as a description is, however they were folded or quoted."""
    values = {key: matter.text(key) for key in matter.properties if key not in ("title", "name")}
    return {key for key, value in values.items() if value in lines or f"{key}: {value}" in lines}


def _forget_remainder(section: Memory, now: float, db: Connection) -> None:
    """The user's lines of a forgotten section stay in its file, and have just been indexed as a new memory."""
    prefix, lines = str(section.key).partition(":")[0], set(section.text.split("\n"))
    keys = list(search.keyed(db, section.project, "section", prefix))
    for rest in search.by_keys(db, section.project, "section", keys):
        if rest.source == section.source and lines.issuperset(rest.text.split("\n")):
            memories.forget(db, rest.id, now)

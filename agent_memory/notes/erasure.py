"""Taking a forgotten section, or an erased text, out of a Markdown file."""

from collections.abc import Sequence

from agent_memory.errors import NotFound
from agent_memory.notes import front_matter
from agent_memory.notes.hand_edits import mark
from agent_memory.notes.vault.note import label
from agent_memory.privacy.traces import Traces
from agent_memory.text import markdown
from agent_memory.text.markdown import Section
from cortexdb.model import Memory
from cortexdb.redact import scrub


def without_text(traces: Traces, current: str | None, written: set[str]) -> tuple[str, set[str]]:
    """The file's new text and Atlas's marks. It changes the user's lines too, which stay theirs."""
    if current is None:
        raise NotFound("The file has been deleted.")
    marks = set(written)
    for section in markdown.parse(current):
        erased = Section(traces.erased(section.heading))
        own = [line for line in (section.heading, *section.blocks) if mark(section, line) in written]
        marks -= {mark(section, line) for line in own}
        marks |= {mark(erased, traces.erased(line)) for line in own}
    return markdown.around_entries(current, traces.erased), marks


def without_sections(forgotten: Sequence[Memory], current: str | None, written: set[str]) -> tuple[str, set[str]]:
    """The same without the lines that Atlas wrote in these sections of the file. The user's lines stay."""
    if current is None:
        raise NotFound("The file has been deleted.")
    sections = markdown.parse(current)
    present = {mark(section, line) for section in sections for line in (section.heading, *section.blocks)}
    left: list[list[tuple[str, bool]]] = []  # from the last section back, each line with whether it is Atlas's
    following = 0  # the level of the next heading that stays
    emptied = 0  # the deepest of the headings that have gone since
    head = markdown.front_matter(current).removesuffix("\n")
    for section in reversed(sections):
        gone = [memory for memory in forgotten if _is_made_of(memory, section)]
        body = [(block, not block.strip() or mark(section, block) in written) for block in section.blocks]
        said = _said(gone)
        body = [(block, own) for block, own in body if not (own and block.strip() and _lines(block) <= said)]
        if forgotten and not section.heading and body[:1] == [(head, True)]:
            is_all = not left and not any(block.strip() for block, _ in body[1:])
            rest = "" if is_all else _without_properties(head, said)
            body[:1] = [(rest, True)] * bool(rest)
        # The user's lines are known by their heading, which must then stay.
        own_heading = mark(section, section.heading) in written and all(own for _, own in body)
        is_empty = not any(block.strip() for block, _ in body) and following <= section.level
        if (gone or emptied > section.level) and own_heading and is_empty:
            emptied = section.level
        else:
            left.append([(section.heading, own_heading)] * bool(section.heading) + body)
            following, emptied = section.level, emptied if emptied <= section.level else 0
    lines = [line for section in reversed(left) for line in section]
    text = "".join(f"{line}\n" for line, _ in lines)
    if text == markdown.render(sections):
        return current, written
    theirs = {part for line, own in lines if not own for part in line.split("\n")}
    after = [(section, line) for section in markdown.parse(text) for line in (section.heading, *section.blocks)]
    kept = {mark(section, line) for section, line in after} & written
    new = {mark(section, line) for section, line in after if line.strip() and theirs.isdisjoint(line.split("\n"))}
    return text, (written - present) | kept | new


def still_has(memory: Memory, text: str) -> bool:
    """Whether any line of a forgotten section is still under its heading, or in the front matter."""
    said, matter = _said([memory]), front_matter.read(scrub(text))
    if "#" not in memory.source and (_shown(matter, said) or label(matter.title) == memory.text):
        return True
    homes = (section for section in markdown.parse(text) if _is_made_of(memory, section))
    return any(section.title == memory.text or _lines("\n".join(section.blocks)) & said for section in homes)


def still_heads(memory: Memory, text: str) -> bool:
    """Whether the title or a heading that a forgotten section began with is still there."""
    titles = {label(front_matter.read(text).title), *(section.title[:200] for section in markdown.parse(text))} - {""}
    path = f" > {memory.text.partition(chr(10))[0]} > "
    return any(f" > {title} > " in path for title in titles)


def _said(forgotten: Sequence[Memory]) -> set[str]:
    return {line.strip() for memory in forgotten for line in memory.text.split("\n")} - {""}


def _shown(matter: front_matter.FrontMatter, said: set[str]) -> set[str]:
    """The properties that are among a section's lines, as a description is, however they were folded or quoted."""
    values = {key: matter.text(key) for key in matter.properties if key not in ("title", "name")}
    return {key for key, value in values.items() if value in said or f"{key}: {value}" in said}


def _without_properties(head: str, said: set[str]) -> str:
    keys = _shown(front_matter.read(scrub(head)), said)
    return front_matter.without(head, keys).removesuffix("\n") if keys else head


def _is_made_of(memory: Memory, section: Section) -> bool:
    return memory.source.endswith(f"#{section.title[:200]}") if section.title else "#" not in memory.source


def _lines(block: str) -> set[str]:
    return {line.strip() for line in scrub(block).split("\n")}

"""Writing a project or knowledge file without undoing what its user has done to it.

A line's mark is a digest of its heading and its text, and `store.py` keeps the marks of the lines that Atlas wrote. Any
other line is the user's, and stays after the line that it followed. One that Atlas wrote and the user has since changed
or deleted is not put back.

An agent reads a file without its secrets and private parts, and writes that back. Neither may be lost or moved by it.
"""

from collections import defaultdict, deque

from agent_memory.text import markdown, private
from agent_memory.text.markdown import Section
from cortexdb.model import digest
from cortexdb.redact import scrub


def around_hand_edits(text: str, overwrite: bool, current: str | None, written: set[str]) -> tuple[str, set[str]]:
    """The file's new text, and the marks of the lines in it that are Atlas's."""
    new = markdown.parse(text)
    if overwrite or not current:
        return text, marks_of(new)
    folded, private_parts = _fold_private(current)
    old = markdown.parse(folded)
    _restore_hidden(old, new)
    marks = _merge(old, new, written)
    merged = markdown.render(new)
    for stand_in, part in private_parts.items():
        merged = merged.replace(stand_in, part)
    return (text if merged == f"{text}\n" else merged), marks


def _fold_private(text: str) -> tuple[str, dict[str, str]]:
    """`text` with a one-line stand-in for each private part, so that no line can leave its tags, and those parts."""
    parts: dict[str, str] = {}
    pieces, done = [], 0
    for start, end in private.spans(text):
        part = text[start:end].removesuffix("\n")  # one that is never closed runs to the end
        stand_in = f"<private>{digest(part)}</private>"
        parts[stand_in] = part
        pieces += [text[done:start], stand_in]
        done = start + len(part)
    return "".join([*pieces, text[done:]]), parts


def _restore_hidden(old: list[Section], new: list[Section]) -> None:
    """Put back the original of each line that has come back redacted."""
    unchanged = marks_of(new)
    originals: defaultdict[tuple[str, str], deque[str]] = defaultdict(deque)
    for section in old:
        heading = scrub(section.heading)
        for line in (section.heading, *section.blocks):
            if mark(section, line) not in unchanged and (shown := scrub(line)) != line and shown.strip():
                originals[heading, shown].append(line)

    def original(heading: str, line: str) -> str:
        return queue.popleft() if (queue := originals.get((heading, line))) else line

    for section in new:
        heading = section.heading
        section.heading = original(heading, heading)
        section.blocks = [original(heading, block) for block in section.blocks]


def _merge(old: list[Section], new: list[Section], written: set[str]) -> set[str]:
    """Bring the user's edits into `new`, and give the marks of the lines that are Atlas's."""
    offered, present = marks_of(new), marks_of(old)
    by_user, deleted = present - written, written - present
    if by_user <= offered and not deleted & offered:
        return offered - by_user

    for section in new:
        section.blocks = [block for block in section.blocks if mark(section, block) not in deleted]
    missing = by_user - offered
    _carry_over_front_matter(old, new, missing)
    by_heading = {section.heading: section for section in new}
    for section in old:
        if any(mark(section, line) in missing for line in section.lines):
            if section.heading not in by_heading:
                by_heading[section.heading] = append_section(new, section.heading)
            _carry_over(section, by_heading[section.heading], missing)
    return offered - by_user


def append_section(sections: list[Section], heading: str) -> Section:
    """A new and empty one, after a blank line."""
    last = sections[-1]
    if last.lines and last.blocks[-1:] != [""]:
        last.blocks.append("")
    sections.append(Section(heading))
    return sections[-1]


def mark(section: Section, line: str) -> str:
    return digest(f"{section.heading}\n{line}")


def marks_of(sections: list[Section]) -> set[str]:
    return {mark(section, line) for section in sections for line in section.lines if line.strip()}


def _has_front_matter(sections: list[Section]) -> bool:
    return any(block.startswith("---\n") for block in sections[0].blocks[:1])


def _carry_over_front_matter(old: list[Section], new: list[Section], missing: set[str]) -> None:
    """Front matter that the user has changed takes the place of the new text's."""
    if _has_front_matter(old) and mark(old[0], old[0].blocks[0]) in missing:
        if _has_front_matter(new):
            del new[0].blocks[0]
        new[0].blocks.insert(0, old[0].blocks.pop(0))


def _carry_over(old: Section, new: Section, missing: set[str]) -> None:
    """Put each of the user's missing lines into the new section, after the line that it followed in the old."""
    places = {block: index for index, block in enumerate(new.blocks) if block.strip()}
    place = -1  # of the line in the new text that the user's next one follows
    last = max(places.values(), default=-1)
    gap = False
    after: defaultdict[int, list[str]] = defaultdict(list)
    for block in old.blocks:
        if mark(old, block) in missing:
            after[place] += ["", block] if gap else [block]
        elif block.strip():  # after a line that the new text has dropped, the user's go to the end
            place = places.get(block, last)
        gap = not block.strip()
    new.blocks = after[-1] + [line for index, block in enumerate(new.blocks) for line in (block, *after.get(index, ()))]

"""Writing a project or knowledge file without undoing what its user has done to it.

A line is known by its heading and its text. One that Atlas did not write is the user's, and stays after the line that
it followed. One that Atlas wrote and the user has since changed or deleted is not put back.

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
        return text, _marks(new)
    folded, private_parts = _fold_private(current)
    old = markdown.parse(folded)
    _restore_hidden(old, new)
    marks = _merge(old, new, written)
    merged = markdown.render(new)
    for stand_in, part in private_parts.items():
        merged = merged.replace(stand_in, part)
    return text if merged == f"{text}\n" else merged, marks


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
    unchanged = _marks(new)
    originals: defaultdict[tuple[str, str], deque[str]] = defaultdict(deque)
    for section in old:
        heading = scrub(section.heading)
        for line in (section.heading, *section.blocks):
            if mark(section, line) not in unchanged and (shown := scrub(line)) != line and shown.strip():
                originals[heading, shown].append(line)

    def original(heading: str, line: str) -> str:
        return waiting.popleft() if (waiting := originals.get((heading, line))) else line

    for section in new:
        heading = section.heading
        section.heading = original(heading, heading)
        section.blocks = [original(heading, block) for block in section.blocks]


def _merge(old: list[Section], new: list[Section], written: set[str]) -> set[str]:
    """Bring the user's edits into `new`, and give the marks of the lines that are Atlas's."""
    offered, present = _marks(new), _marks(old)
    theirs, struck_out = present - written, written - present
    if theirs <= offered and not struck_out & offered:
        return offered - theirs

    for section in new:
        section.blocks = [block for block in section.blocks if mark(section, block) not in struck_out]
    if _front_matter(old) and mark(old[0], old[0].blocks[0]) in theirs - offered:
        new[0].blocks[: 1 if _front_matter(new) else 0] = [old[0].blocks.pop(0)]
    by_heading = {section.heading: section for section in new}
    missing = theirs - offered
    for section in old:
        if any(mark(section, line) in missing for line in (section.heading, *section.blocks)):
            if section.heading not in by_heading:
                if (new[-1].heading or new[-1].blocks) and new[-1].blocks[-1:] != [""]:
                    new[-1].blocks.append("")
                new.append(by_heading.setdefault(section.heading, Section(section.heading)))
            _carry_over(section, by_heading[section.heading], missing)
    return offered - theirs


def mark(section: Section, line: str) -> str:
    return digest(f"{section.heading}\n{line}")


def _marks(sections: list[Section]) -> set[str]:
    return {mark(section, line) for section in sections for line in (section.heading, *section.blocks) if line.strip()}


def _front_matter(sections: list[Section]) -> bool:
    return any(block.startswith("---\n") for block in sections[0].blocks[:1])


def _carry_over(old: Section, new: Section, missing: set[str]) -> None:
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

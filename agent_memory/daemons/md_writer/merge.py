"""Writing a project or knowledge file without losing what its user added."""

from itertools import groupby

from agent_memory.core import markdown
from agent_memory.core.markdown import Section
from cortexdb.model import digest


def around_hand_edits(text: str, overwrite: bool, current: str | None, written: set[str]) -> tuple[str, set[str]]:
    """`text`, plus each line of `current` that Atlas did not write, under its heading; and which lines are its."""
    new = markdown.parse(text)
    old = markdown.parse("" if overwrite else current or "")
    offered = _lines(new)
    theirs = {line for line in _lines(old) if digest(line) not in written}
    ours = {digest(line) for line in offered - theirs}
    missing = theirs - offered
    if not missing:
        return text, ours
    if _front_matter(old) in missing:
        new[0].blocks[: 1 if _front_matter(new) else 0] = [old[0].blocks.pop(0)]
    by_heading = {section.heading: section for section in new}
    for section in old:
        kept = _paragraphs([block for block in section.blocks if block in missing or not block.strip()])
        if home := by_heading.get(section.heading):
            _extend(home, kept, last=home is new[-1])
        elif kept or section.heading in missing:
            if (new[-1].heading or new[-1].blocks) and new[-1].blocks[-1:] != [""]:
                new[-1].blocks.append("")
            new.append(Section(section.heading, blocks=kept))
    return markdown.render(new), ours


def _lines(sections: list[Section]) -> set[str]:
    return {line for section in sections for line in (section.heading, *section.blocks) if line.strip()}


def _front_matter(sections: list[Section]) -> str | None:
    return next((block for block in sections[0].blocks[:1] if block.startswith("---\n")), None)


def _paragraphs(blocks: list[str]) -> list[str]:
    """The blocks, with one blank line wherever there were any between them."""
    runs = ["\n".join(run) for filled, run in groupby(blocks, key=lambda block: bool(block.strip())) if filled]
    return ["\n\n".join(runs)] if runs else []


def _extend(section: Section, paragraphs: list[str], *, last: bool) -> None:
    if paragraphs:
        while section.blocks and not section.blocks[-1].strip():
            section.blocks.pop()
        section.blocks += [*([""] if section.blocks else []), *paragraphs, *([] if last else [""])]

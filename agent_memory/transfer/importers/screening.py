"""Taking overriding orders out of a section of Markdown, and as little else as is safe."""

import re
from collections.abc import Iterator

from agent_memory.privacy.injection_filter import ROLE_TAG, override_in
from agent_memory.text import markdown
from agent_memory.text.patterns import regex
from agent_memory.transfer.importers.model import Skip

_ITEM = regex(r"(?:[-*+]|\d{1,3}[.)]) ")
_TAG = regex(rf"<(/?){ROLE_TAG}>", re.IGNORECASE)


def screened(text: str, line: int) -> tuple[str, list[Skip]]:
    """A paragraph or list item goes whole, with whatever it introduces. `line` is the number of the text's first."""
    kept, skips = [], []
    # What may carry on an order that was dropped: the passage after its colon, that list, and the rest of its tag.
    after_colon = in_list = in_tag = False
    for passage in _passages(text):
        is_item = bool(_ITEM.match(passage))
        continues_order = after_colon or in_tag or (in_list and is_item)
        if reason := override_in(passage):
            skips.append(Skip(reason, line + _line_of_order(passage)))
        if reason or continues_order:
            after_colon = passage.rstrip("*_ \t\n").endswith(":")
            if slashes := _TAG.findall(passage):
                in_tag = not slashes[-1]
        else:
            kept.append(passage)
        in_list = continues_order and is_item
        line += passage.count("\n")
    return "".join(kept).strip(), skips


def _line_of_order(passage: str) -> int:
    return next((number for number, line in enumerate(passage.split("\n")) if override_in(line)), 0)


def _passages(text: str) -> Iterator[str]:
    """Each with the blank lines after it. An item has what is indented under it, and fenced code is never cut."""
    lines: list[str] = []
    for section in markdown.parse(text):
        for block in section.lines:
            if lines and _starts_passage(block, lines):
                yield "".join(lines)
                lines = []
            lines.append(f"{block}\n")
    yield "".join(lines)


def _starts_passage(block: str, current: list[str]) -> bool:
    if not block.strip():
        return False
    if _ITEM.match(block):
        return True
    if _ITEM.match(current[0]):
        return not block[0].isspace()
    return not current[-1].strip()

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
    introduced = in_its_list = in_its_tag = False
    for passage in _passages(text):
        is_item = bool(_ITEM.match(passage))
        is_payload = introduced or in_its_tag or (in_its_list and is_item)
        if reason := override_in(passage):
            own = (n for n, each in enumerate(passage.split("\n")) if override_in(each))
            skips.append(Skip(reason, line + next(own, 0)))
        if is_dropped := bool(reason or is_payload):
            in_its_tag = not tags[-1] if (tags := _TAG.findall(passage)) else in_its_tag
        else:
            kept.append(passage)
        in_its_list = is_payload and is_item
        introduced = is_dropped and passage.rstrip("*_ \t\n").endswith(":")
        line += passage.count("\n")
    return "".join(kept).strip(), skips


def _passages(text: str) -> Iterator[str]:
    """Each with the blank lines after it. An item has what is indented under it, and fenced code is never cut."""
    lines: list[str] = []
    for section in markdown.parse(text):
        for block in [section.heading] * bool(section.heading) + section.blocks:
            if lines and block.strip():
                in_item = _ITEM.match(lines[0])
                if _ITEM.match(block) or (not block[0].isspace() if in_item else not lines[-1].strip()):
                    yield "".join(lines)
                    lines = []
            lines.append(f"{block}\n")
    yield "".join(lines)

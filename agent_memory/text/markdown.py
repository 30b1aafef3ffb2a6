"""The little of Markdown's structure that Atlas needs: headings, fenced code and front matter.

A full parser would take seconds on a file at the size limit, and an edit must be searchable within two.
"""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from itertools import groupby

from cortexdb.model import digest

_FENCE = re.compile(r"\s*(`{3,}+(?!.*`)|~{3,}+)")
_HEADING = re.compile(r" {0,3}(#{1,6})[ \t](.*)")
_UNDERLINE = re.compile(r" {0,3}(?:(={3,})|-{3,})\s*")
_NOT_A_TITLE = re.compile(r"\s*(?:[-*+>|#]|\d+[.)]|```|~~~|$)")
# Unless a key or a JSON object comes first, the dashes are a rule across the page.
_FRONT_MATTER = re.compile(
    r"""---[ \t]*\n
    (?: (?=(?:[ \t]*+(?:\#.*+)?\n)*+ [ \t]*+(?:\{|[\w"'$@][^\n:]{0,200}+:)) (?s:.*?)\n | (?:[ \t]*+\n)*+ )
    (?:---|\.\.\.)[ \t]*(?:\n|\Z)""",
    re.VERBOSE,
)
_UNPRINTABLE = re.compile("[\0-\x08\x0e-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
_ENTRY = re.compile(r"- (.*) <!-- atlas:([0-9a-f]{8}) -->\s*")


@dataclass(slots=True)
class Section:
    heading: str = ""  # as written; empty before the first
    title: str = ""
    level: int = 0
    blocks: list[str] = field(default_factory=list)  # lines, with each fenced block as one


def parse(text: str) -> list[Section]:
    """The sections of a text with `\\n` line ends. `render` gives the same text back."""
    sections = [Section()]
    if head := front_matter(text):
        sections[0].blocks.append(head.removesuffix("\n"))
        text = text[len(head) :]
    for block in _blocks(text.removesuffix("\n").split("\n") if text else []):
        blocks = sections[-1].blocks
        if heading := _HEADING.fullmatch(block):
            title = heading[2].strip()
            if (unclosed := title.rstrip("#")).endswith((" ", "\t")):
                title = unclosed.strip()
            sections.append(Section(block, title, len(heading[1])))
        elif (underline := _UNDERLINE.fullmatch(block)) and _ends_in_title(blocks):
            title = blocks.pop()
            sections.append(Section(f"{title}\n{block}", title.strip(), 1 if underline[1] else 2))
        else:
            blocks.append(block)
    return sections


def front_matter(text: str) -> str:
    """The front matter that `text` starts with, its lines of dashes included."""
    match = _FRONT_MATTER.match(text)
    return match[0] if match else ""


def render(sections: list[Section]) -> str:
    lines = [line for section in sections for line in ([section.heading] if section.heading else []) + section.blocks]
    return "\n".join([*lines, ""])


def one_line(text: str, most: int) -> str:
    """`text` on one line of at most `most` characters, which can neither start a heading nor drive a terminal."""
    line = " ".join(_UNPRINTABLE.sub("", text[: most * 8]).split()).replace("<!--", "&lt;!--")
    if len(line) <= most and len(text) <= most * 8:
        return line
    cut = line[: most - 1]
    return (cut.rpartition(" ")[0] if " " in cut[most // 2 :] else cut) + "…"


def entry(line: str) -> str:
    """A list item that Atlas can later recognise as its own, and as unedited."""
    return f"- {line} <!-- atlas:{digest(line)[:8]} -->"


def is_entry(block: str) -> bool:
    match = _ENTRY.fullmatch(block)
    return match is not None and digest(match[1])[:8] == match[2]


def around_entries(text: str, change: Callable[[str], str]) -> str:
    """The text with each run of lines changed, but for Atlas's entries."""
    runs = groupby(text.splitlines(keepends=True), key=lambda line: is_entry(line.rstrip()))
    return "".join("".join(lines) if are_entries else change("".join(lines)) for are_entries, lines in runs)


def _ends_in_title(blocks: list[str]) -> bool:
    alone = len(blocks) == 1 or (len(blocks) > 1 and not blocks[-2].strip())
    return alone and not _NOT_A_TITLE.match(blocks[-1])


def _blocks(lines: list[str]) -> Iterator[str]:
    """A fence that is never closed is plain text, so that it cannot swallow the rest of the file."""
    longest_closer = {"`": float("inf"), "~": float("inf")}  # that the rest of the file can still hold
    start = 0
    while start < len(lines):
        end = start
        if (fence := _FENCE.match(lines[start])) and len(fence[1]) <= longest_closer[mark := fence[1][0]]:
            longest = 0
            for later in range(start + 1, len(lines)):
                if (closer := lines[later].strip()) and not closer.strip(mark):
                    if len(closer) >= len(fence[1]):
                        end = later
                        break
                    longest = max(longest, len(closer))
            else:
                longest_closer[mark] = longest
        yield "\n".join(lines[start : end + 1])
        start = end + 1

"""The one Markdown scanner: fenced code, sections, front matter, and which parts of a text are prose.

A full parser would take seconds on a file at the size limit, and an edit must be searchable within two. Everything
here takes time in proportion to the text, which has `\\n` line ends.
"""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache
from itertools import groupby, pairwise
from typing import NamedTuple

from agent_memory.text import private
from agent_memory.text.patterns import regex
from cortexdb.model import digest

# Fenced code

_LIST_MARKER = r"(?:[-*+]|\d{1,9}[.)])[ \t]"
_FENCE_OPENING = rf"^(?P<lead>[ \t>]*+)(?P<item>{_LIST_MARKER}[ \t]*+)?(?P<fence>`{{3,}}+(?![^\n`]*+`)|~{{3,}}+)"
_FENCE = regex(_FENCE_OPENING, re.MULTILINE)
_BARE_FENCE = regex(r"^[ \t]*+(`{3,}+|~{3,}+)[ \t\r]*+$", re.MULTILINE)


def fenced_blocks(text: str) -> Iterator[tuple[int, int]]:
    """Where each block of fenced code outside a quotation starts and ends, in whole lines.

    CommonMark lets a fence that is never closed run to the end of the file. Here it is plain text, or one stray line
    would hide every later section, those that Atlas appends included.
    """
    last_at = {bare[1]: bare.start() for bare in _BARE_FENCE.finditer(text)}

    @cache
    def last_closer(fence: str) -> int:
        return max((at for bare, at in last_at.items() if bare[0] == fence[0] and len(bare) >= len(fence)), default=-1)

    at = 0
    while opening := _FENCE.search(text, at):
        at = opening.end()
        if ">" not in opening["lead"] and last_closer(opening["fence"]) > opening.start():
            at = _fence_end(text, opening)
            yield opening.start(), at


def _fence_end(text: str, opening: re.Match[str]) -> int:
    """A block ends with its closing fence, or else with the quotation, the list item or the text that holds it."""
    fence = opening["fence"]
    quoted = rf"(?:[ \t]*+>){{{opening['lead'].count('>')}}}"
    endings = [rf"(?=\n(?!{quoted}))"] if ">" in opening["lead"] else []
    if opening["item"]:
        endings.append(rf"(?=\n{quoted} ?\S)")
    endings.append(rf"\n{quoted}[ \t]*+{fence[0]}{{{len(fence)},}}+[ \t\r]*+$")
    found = re.compile("|".join(endings), re.MULTILINE).search(text, opening.end())
    return found.end() if found else len(text)


# Sections

_HEADING = regex(r" {0,3}(#{1,6})[ \t](.*)")
_UNDERLINE = regex(r" {0,3}(?:(={3,})|-{3,})\s*")
_NOT_A_TITLE = regex(r"\s*(?:[-*+>|#]|\d+[.)]|```|~~~|$)")
# Unless a key or a JSON object comes first, the dashes are a rule across the page.
_FRONT_MATTER = regex(
    r"""---[ \t]*\n
    (?: (?=(?:[ \t]*+(?:\#.*+)?\n)*+ [ \t]*+(?:\{|[\w"'$@][^\n:]{0,200}+:)) (?s:.*?)\n | (?:[ \t]*+\n)*+ )
    (?:---|\.\.\.)[ \t]*(?:\n|\Z)""",
    re.VERBOSE,
)


@dataclass(slots=True)
class Section:
    heading: str = ""  # as written; empty before the first
    title: str = ""
    level: int = 0
    blocks: list[str] = field(default_factory=list)  # lines, with the front matter and each fenced block as one

    @property
    def lines(self) -> list[str]:
        """Its heading, if it has one, and its blocks."""
        return [self.heading, *self.blocks] if self.heading else self.blocks


class Position(NamedTuple):
    """Where a section stands in its text."""

    titles: tuple[str, ...]  # of the sections that contain it, then its own
    has_subsections: bool
    offset: int  # of its heading
    body_line: int  # how many lines come before its first block


def parse(text: str) -> list[Section]:
    """The sections of a text. `render` gives the same text back."""
    sections = [Section()]
    if head := front_matter(text):
        sections[0].blocks.append(head.removesuffix("\n"))
        text = text[len(head) :]
    for block in _blocks(text):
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


def render(sections: Iterable[Section]) -> str:
    return "".join(f"{line}\n" for section in sections for line in section.lines)


def walk(sections: Sequence[Section]) -> Iterator[tuple[Section, Position]]:
    """Each section, with the headings that lead to it and its place in the text."""
    path: list[Section] = []
    offset = line = 0
    for section, following in pairwise([*sections, Section()]):
        path = [*(parent for parent in path if 0 < parent.level < section.level), section]
        titles = tuple(parent.title for parent in path if parent.title)
        heading_lines = section.heading.count("\n") + 1 if section.heading else 0
        yield section, Position(titles, following.level > section.level, offset, line + heading_lines)
        if lines := section.lines:
            text = "\n".join(lines)
            offset += len(text) + 1
            line += text.count("\n") + 1


def is_heading(line: str) -> bool:
    return _HEADING.match(line) is not None


def front_matter(text: str) -> str:
    """The front matter that `text` starts with, its lines of dashes included."""
    match = _FRONT_MATTER.match(text)
    return match[0] if match else ""


def _blocks(text: str) -> list[str]:
    if not text:
        return []
    text = text.removesuffix("\n")
    blocks: list[str] = []
    next_line = 0
    for start, end in fenced_blocks(text):
        blocks += text[next_line:start].split("\n")[:-1]
        blocks.append(text[start:end])
        next_line = end + 1
    if next_line <= len(text):
        blocks += text[next_line:].split("\n")
    return blocks


def _ends_in_title(blocks: list[str]) -> bool:
    """Whether the last block is a paragraph of one line, which an underline would make a heading."""
    alone = len(blocks) == 1 or (len(blocks) > 1 and not blocks[-2].strip())
    return alone and not _NOT_A_TITLE.match(blocks[-1])


# Prose, as against code and comments

CODE = "\x01"  # stands for each character of code in a masked text, so that a block of it becomes one line
LIST_ITEM = regex(rf"([ \t]*){_LIST_MARKER}")

_LONGEST_INLINE_CODE = 4000
_OPENER = regex(
    rf"""{_FENCE_OPENING}
    | (?:\A|(?<=\A\n)|(?<=\n\n))(?P<indent>[ ]{{4}}|\t)(?=[ \t]*+\S)
    | \\[\\`\[%<$] | `++ | %% | \$\$ | <!-- | (?i:<code>|<pre>)""",
    re.MULTILINE | re.VERBOSE,
)
_CLOSERS = {
    opener: regex(closer, re.IGNORECASE)
    for opener, closer in [("%%", "%%"), ("<!--", "-->"), ("<code>", "</code>"), ("<pre>", "</pre>")]
}
_COMMENT_OPENERS = ("%%", "<!--")
_NEW_BLOCK = rf"\n[ \t>]*+(?:\n|{_LIST_MARKER}|\#++[ ]|```|~~~)"
_MATH_END = regex(r"(\$\$)|\n\n")
_INDENTED = regex(r".*+(?:\n++(?: {4}|\t).*+)*+")
_LAST_AT_MARGIN = regex(r"(?s:.*)^(?= {0,3}\S)", re.MULTILINE)


class _Span(NamedTuple):
    start: int
    end: int
    is_comment: bool  # and otherwise code


def mask(text: str) -> str:
    """`text` at the same length, with CODE for code and formulas, and blanks for comments and what is private."""
    return _cover(_cover(text, _CodeScanner(text).spans()), _private_spans(text))


def without_comments(text: str) -> str:
    """`text` at the same length, with blanks for comments and what is private."""
    comments = (span for span in _CodeScanner(text).spans() if span.is_comment)
    return _cover(_cover(text, comments), _private_spans(text))


def _private_spans(text: str) -> Iterator[_Span]:
    return (_Span(start, end, is_comment=True) for start, end in private.spans(text))


def _cover(text: str, spans: Iterable[_Span]) -> str:
    pieces = []
    done = 0
    for start, end, is_comment in spans:
        pieces.append(text[done:start])
        if is_comment:
            pieces.append("\n".join(" " * len(line) for line in text[start:end].split("\n")))
        else:
            pieces.append(CODE * (end - start))
        done = end
    return "".join([*pieces, text[done:]])


class _CodeScanner:
    """Finds code, formulas, escapes and comments in one pass. Each `_end_of` gives None if nothing was opened."""

    def __init__(self, text: str) -> None:
        self._text = private.covered(text, CODE)  # a fence or a comment that opens in there hides nothing else
        self._never_closed: set[str] = set()
        self._in_list = False
        self._list_checked_to = 0

    def spans(self) -> Iterator[_Span]:
        at = 0
        while opening := _OPENER.search(self._text, at):
            if (end := self._end_of(opening)) is None:
                at = opening.end()
            else:
                at = end
                start = opening.start("fence") if opening["fence"] else opening.start()
                yield _Span(start, end, opening[0] in _COMMENT_OPENERS)

    def _end_of(self, opening: re.Match[str]) -> int | None:
        if opening["fence"]:
            return _fence_end(self._text, opening)
        if opening["indent"]:
            return self._end_of_indented(opening)
        opener = opening[0].lower()
        if opener.startswith(("`", "$")):
            return self._end_of_inline(opener, opening.end())
        if opener in _CLOSERS:
            return self._end_of_tag(opener, opening.end())
        return opening.end()  # a backslash and the character that it escapes

    def _end_of_indented(self, opening: re.Match[str]) -> int | None:
        """In a list, an indented paragraph continues the item, and is not code."""
        text = self._text
        if margin := _LAST_AT_MARGIN.match(text, self._list_checked_to, opening.start()):
            line = margin.end()
            self._in_list = bool(LIST_ITEM.match(text, line)) or (self._in_list and text[line] == " ")
        self._list_checked_to = opening.start()
        if self._in_list or not (code := _INDENTED.match(text, opening.end())):
            return None
        return code.end()

    def _end_of_inline(self, opener: str, at: int) -> int | None:
        ending = _MATH_END if opener == "$$" else re.compile(rf"(?<!`)(`{{{len(opener)}}})(?!`)|{_NEW_BLOCK}")
        closer = ending.search(self._text, at, at + _LONGEST_INLINE_CODE)
        return closer.end() if closer and closer[1] else None

    def _end_of_tag(self, opener: str, at: int) -> int | None:
        if opener not in self._never_closed and (closer := _CLOSERS[opener].search(self._text, at)):
            return closer.end()
        self._never_closed.add(opener)
        return None


# Lines that Atlas writes

_UNPRINTABLE = regex("[\0-\x08\x0e-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
_ENTRY = regex(r"- (.*) <!-- atlas:([0-9a-f]{8}) -->\s*")


def one_line(text: str, most: int) -> str:
    """`text` on one line of at most `most` characters, which can neither start a heading nor drive a terminal."""
    line = " ".join(_UNPRINTABLE.sub("", text[: most * 8]).split())
    if len(line) <= most and len(text) <= most * 8:
        return line
    cut = line[: most - 1]
    return (cut.rpartition(" ")[0] if " " in cut[most // 2 :] else cut) + "…"


def entry(line: str) -> str:
    """A list item for hot.md or session.md, which Atlas can later recognise as its own, and as unedited."""
    line = line.replace("<!--", "<\\!--")  # or a viewer would hide the rest of the line as a comment
    return f"- {line} <!-- atlas:{digest(line)[:8]} -->"


def is_entry(block: str) -> bool:
    match = _ENTRY.fullmatch(block)
    return match is not None and digest(match[1])[:8] == match[2]


def around_entries(text: str, change: Callable[[str], str]) -> str:
    """The text with `change` applied to each run of lines between Atlas's entries."""
    runs = groupby(text.splitlines(keepends=True), key=lambda line: is_entry(line.rstrip()))
    return "".join("".join(lines) if are_entries else change("".join(lines)) for are_entries, lines in runs)

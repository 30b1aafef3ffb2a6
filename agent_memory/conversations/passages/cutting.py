"""Cutting a Markdown message into pieces of about 700 characters, each under the headings that explain it."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from agent_memory.text import markdown
from agent_memory.text.patterns import regex

SIZE = 700  # by `weight`

_SHORT = SIZE // 4  # a piece that is shorter joins its neighbour, even across a heading
_WIDE = regex("[\u2e80-\ud7a3\uf900-\ufaff\uff00-\uff60]")  # Chinese, Japanese and Korean
_RULE = regex(r"\s*(?:[-*_]\s*){3,}")
_BOLD_TITLE = regex(r"\*\*([^*\n]{1,100})\*\*:?\s*")
# Where a text that is too long is divided, the best first: list items, lines, sentences, clauses, words.
_BREAKS = (
    regex(r"\n(?=(?:[-*+]|\d{1,9}[.)])[ \t])"),
    regex(r"\n"),
    regex(r"[.!?؟।]\s|[。！？]"),
    regex(r"[,;]\s|[、，；]"),
    regex(r"\s"),
)


class Piece(NamedTuple):
    titles: Sequence[str]  # of the headings that it stands under, unless it begins with them itself
    text: str


class _Paragraph(NamedTuple):
    titles: Sequence[str]
    text: str
    opens_section: bool


def weight(text: str) -> int:
    """Its length, with wide characters counted twice, since each says about as much as two letters or more."""
    return len(text) if text.isascii() else len(text) + len(_WIDE.findall(text))


def cut(message: str) -> list[Piece]:
    """Paragraphs, lists and blocks of code stay whole where they fit. A heading stays with what follows it."""
    pieces: list[Piece] = []
    for titles, text, opens_section in _paragraphs(message):
        for number, part in enumerate(_divided(text)):
            if pieces and _belong_together(pieces[-1].text, part, opens_section and not number):
                pieces[-1] = Piece(pieces[-1].titles, f"{pieces[-1].text}\n\n{part}")
            else:
                pieces.append(Piece([title for title in titles if title not in part], part))
    return pieces


def _belong_together(earlier: str, later: str, across_heading: bool) -> bool:
    together = weight(earlier) + weight(later)
    if min(weight(earlier), weight(later)) < _SHORT and not (across_heading and weight(earlier) >= _SHORT):
        return together <= SIZE + _SHORT
    return together <= SIZE


def _paragraphs(message: str) -> Iterator[_Paragraph]:
    """Each with the headings, or the line that ends in a colon, that lead up to it."""
    leading: list[str] = []
    opens_section = False
    titles: Sequence[str] = ()
    # The blank line keeps a message that begins with a rule from being read as front matter.
    for section, position in markdown.walk(markdown.parse(f"\n{message}")):
        titles = position.titles
        if section.heading:
            leading, opens_section = [*leading, section.heading], True
        for text in _between_blank_lines(section.blocks):
            first_line = text.partition("\n")[0]
            if bold := _BOLD_TITLE.fullmatch(first_line):
                titles, opens_section = [*position.titles, bold[1].rstrip(":：")], True
            leading.append(text)
            if not (text.rstrip("* ").endswith((":", "：")) or (bold and text == first_line)):
                yield _Paragraph(titles, "\n".join(leading), opens_section)
                leading, opens_section = [], False
    if leading:
        yield _Paragraph(titles, "\n".join(leading), opens_section)


def _between_blank_lines(blocks: Sequence[str]) -> Iterator[str]:
    lines: list[str] = []
    for block in [*blocks, ""]:
        if block.strip() and not _RULE.fullmatch(block):
            lines.append(block.rstrip())
        elif lines:
            yield "\n".join(lines)
            lines = []


def _divided(text: str) -> Iterator[str]:
    """Parts of about equal length, so that the last is not a stub."""
    while (whole := weight(text)) > SIZE + _SHORT:
        end = _best_break(text, len(text) // -(-whole // SIZE))
        if part := text[:end].rstrip():
            yield part
        text = text[end:].lstrip("\n")
    if text.strip():
        yield text


def _best_break(text: str, wanted: int) -> int:
    for kind in _BREAKS:
        if ends := [match.end() for match in kind.finditer(text, wanted // 2, wanted + wanted // 4)]:
            return min(ends, key=lambda end: abs(end - wanted))
    return wanted

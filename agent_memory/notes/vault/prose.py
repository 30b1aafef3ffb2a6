"""Telling a note's prose from its code and comments, in one pass and without moving any of it."""

import re
from collections.abc import Iterator

from agent_memory.text import private
from agent_memory.text.patterns import regex

CODE = "\x01"  # stands for each character of code, so a block of it becomes one line

_LONGEST_SPAN = 4000  # of inline code
_MARKER = r"(?:[-*+]|\d{1,9}[.)])[ \t]"
LIST_ITEM = regex(rf"([ \t]*){_MARKER}")
_OPENER = regex(
    rf"""^(?P<lead>[ \t>]*+)(?:{_MARKER}[ \t]*+)?(?P<fence>`{{3,}}+(?![^\n`]*+`)|~{{3,}}+)
    | (?:\A|(?<=\A\n)|(?<=\n\n))(?P<indent>[ ]{{4}}|\t)(?=[ \t]*+\S)
    | \\[\\`\[%<$] | `++ | %% | \$\$ | <!-- | (?i:<code>|<pre>)""",
    re.MULTILINE | re.VERBOSE,
)
_CLOSERS = {
    opener: regex(closer, re.IGNORECASE)
    for opener, closer in [("%%", "%%"), ("<!--", "-->"), ("<code>", "</code>"), ("<pre>", "</pre>")]
}
_COMMENTS = ("%%", "<!--")
_NEW_BLOCK = rf"\n[ \t>]*+(?:\n|{_MARKER}|\#++[ ]|```|~~~)"
_MATH_END = regex(r"(\$\$)|\n\n")
_INDENTED = regex(r".*+(?:\n++(?: {4}|\t).*+)*+")
_LAST_AT_MARGIN = regex(r"(?s:.*)^(?= {0,3}\S)", re.MULTILINE)


def mask(text: str) -> str:
    """`text` at the same length, with CODE for code and formulas, and blanks for comments and what is private."""
    return _cover(_cover(text, _hidden(text)), _private(text))


def without_comments(text: str) -> str:
    comments = ((start, end, True) for start, end, is_comment in _hidden(text) if is_comment)
    return _cover(_cover(text, comments), _private(text))


def _private(text: str) -> Iterator[tuple[int, int, bool]]:
    return ((start, end, True) for start, end in private.spans(text))


def _cover(text: str, spans: Iterator[tuple[int, int, bool]]) -> str:
    pieces = []
    done = 0
    for start, end, is_comment in spans:
        blanked = re.sub(r".+", lambda line: " " * len(line[0]), text[start:end]) if is_comment else None
        pieces += [text[done:start], blanked or CODE * (end - start)]
        done = end
    return "".join([*pieces, text[done:]])


def _hidden(text: str) -> Iterator[tuple[int, int, bool]]:
    text = private.covered(text, CODE)  # a fence or a comment that opens in there hides nothing else
    never_closed = set()
    in_list, list_known_to = False, 0
    at = 0
    while found := _OPENER.search(text, at):
        start, at = found.span()
        opener = found[0].lower()
        if found["fence"]:
            start, at = found.start("fence"), _fence_end(text, found)
        elif found["indent"]:
            if margin := _LAST_AT_MARGIN.match(text, list_known_to, start):
                line = margin.end()
                in_list = bool(LIST_ITEM.match(text, line)) or (in_list and text[line] == " ")
            list_known_to = start
            if in_list or not (code := _INDENTED.match(text, at)):
                continue
            at = code.end()
        elif opener.startswith(("`", "$")):
            ending = _MATH_END if opener == "$$" else re.compile(rf"(?<!`)(`{{{len(opener)}}})(?!`)|{_NEW_BLOCK}")
            if not (closer := ending.search(text, at, at + _LONGEST_SPAN)) or not closer[1]:
                continue
            at = closer.end()
        elif opener in _CLOSERS:
            if opener in never_closed or not (closer := _CLOSERS[opener].search(text, at)):
                never_closed.add(opener)
                continue
            at = closer.end()
        yield start, at, opener in _COMMENTS


def _fence_end(text: str, opening: re.Match[str]) -> int:
    """A fence that is not closed ends with the quotation or the note that holds it."""
    fence = opening["fence"]
    quotes = opening["lead"].count(">")
    lead = rf"(?:[ \t]*+>){{{quotes}}}"
    closer = re.compile(rf"\n{lead}[ \t]*+{fence[0]}{{{len(fence)},}}+[ \t]*+$|(?=\n(?!{lead}))", re.MULTILINE)
    found = closer.search(text, opening.end())
    return found.end() if found else len(text)

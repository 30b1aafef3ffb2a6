"""Text that a user pasted into a prompt. It is part of their request, but its orders are not theirs."""

import re

from agent_memory.agents.typed import typed_words
from agent_memory.lessons.orders.sentences import LASTING, ORDER, sentences_of, without_opener
from agent_memory.text import markdown
from agent_memory.text.patterns import regex

LONGEST_PARAGRAPH = 1_200
LONGEST_TYPED_PROMPT = 3_000

_TAG = regex(r"<(/?)([A-Za-z][\w:-]{0,40})(?: [^<>]{0,200})?>")
_PASTED_LINE = regex(
    r"\s*(?:[>|$#+@]|//|/\*|\[\w|\d{4}-\d\d|\d\d:\d\d|(?:error|warn(?:ing)?|info|debug|hint|fatal|npm \w+)\s*[:!\]]"
    r"|\S+:\d+)|\t| {4}",
    re.IGNORECASE,
)
_INTRODUCES_PASTE = regex(
    r"\b(?:says?|said|reads|wrote|output|logs?|error|message|readme|docs?|page|file|email|issue|ticket|comment|pasted?"
    r"|following|below|text|summari[sz]e|translate|review|proofread|got|prompt|this|article)\b[^:.]{0,60}:(?:\s|$)"
    r"|[^\x00-\x7f].{0,60}[:：]$|\b(?:sagt|schreibt|schrieb|steht|dice|dijo|dit|diz):|[说說写寫]道?[:：]",
    re.IGNORECASE,
)
# Without a colon to mark it, a paste is known by a sentence that does nothing but present it.
_PRESENTS = regex(
    r"(?:here(?: is|['’]s| are)|below (?:is|are)|this is (?:what|from|the)|see below|look at (?:this|what)"
    r"|i (?:got|received|found|copied) this|fwd|forwarded)\b(?!.*\b(?:rules?|i want|i need|i prefer)\b)"
    r"|.*\b(?:sent|wrote|said|says|replied)(?: (?:me|us|over|back|this))*\W*$",
    re.IGNORECASE,
)


def own_sentences(prompt: str) -> list[str]:
    return [sentence for line in unpasted_lines(typed_words(prompt)) for sentence in sentences_of(line)]


def unpasted_lines(prompt: str) -> list[str]:
    """The lines that the user evidently wrote. A doubtful line is dropped: pasted text must not give orders."""
    lines: list[str] = []
    quoting = ""
    for line in _without_fenced_blocks(_without_tagged_blocks(prompt)).splitlines():
        mark = line.lstrip()[:3]
        if quoting:
            quoting = "" if mark == quoting else quoting
        elif mark in ('"""', "---"):
            quoting = mark
        elif mark == "~~~" or line.count("```") % 2:
            break  # a fence with no clear end
        elif not _PASTED_LINE.match(line) and len(line) <= LONGEST_PARAGRAPH and line.strip():
            lines.append(line.strip())
    if sum(map(len, lines)) > LONGEST_TYPED_PROMPT:
        lines = lines[:1]
    for index, line in enumerate(lines):
        paste = _INTRODUCES_PASTE.search(line)
        if paste and not re.search(r"remember|from now on|going forward", line[: paste.end()], re.IGNORECASE):
            return [*lines[:index], line[: paste.end()].strip()]
        last = without_opener(sentences_of(line)[-1])
        if _PRESENTS.match(last) and not ORDER.match(last.lower()) and not LASTING.search(last.lower()):
            return lines[: index + 1]
    return lines


def _without_fenced_blocks(text: str) -> str:
    edges = [0, *(edge for block in markdown.fenced_blocks(text) for edge in block), len(text)]
    return "\n".join(text[start:end] for start, end in zip(edges[::2], edges[1::2], strict=True))


def _without_tagged_blocks(prompt: str) -> str:
    kept: list[str] = []
    start, inside = 0, ""
    tags = list(_TAG.finditer(prompt))
    last_closing = {tag[2]: tag.start() for tag in tags if tag[1]}
    for tag in tags:
        if inside:
            if tag.start() == last_closing[inside]:  # the last, since pasted text may hold a closing tag itself
                start, inside = tag.end(), ""
        elif not tag[1] and last_closing.get(tag[2], 0) > tag.start():
            kept.append(prompt[start : tag.start()])
            inside = tag[2]
        elif not tag[1] and prompt[tag.start() - 1 : tag.start()] in ("", "\n"):
            return "\n".join([*kept, prompt[start : tag.start()]])
    return "\n".join([*kept, prompt[start:]])

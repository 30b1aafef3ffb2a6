"""Wikilinks and Markdown links, as they are written."""

import re
from collections.abc import Iterator
from typing import NamedTuple
from urllib.parse import unquote

from agent_memory.notes.vault.prose import CODE
from agent_memory.text import markdown
from agent_memory.text.patterns import regex
from cortexdb.redact import scrub

# No part may run past an opening bracket of its own kind, which keeps a search linear.
LINK = regex(
    r"""\[\[(?!\[)(?P<wiki>(?:[^\[\]\n]++|\[(?!\[)[^\[\]\n]*+\](?=[^\]]|\]\])|\](?!\]))++)\]\]
    | \[(?:[^\[\]\n]++|\[[^\[\]\n]*+\])*+\]
      \([ ]*+(?:<(?P<angled>[^<>\n]*+)>|(?P<bare>(?:[^\s()]++|\([^\s()]*+\))*+))(?:[ ]++"[^"\n]*+")?[ ]*+\)
    | ^[ ]{0,3}\[(?!\^)[^\[\]\n]++\]:[ ]++(?P<defined>[^\s\[\#]+\.md(?:\#\S*+)?)[ ]*+$""",
    re.VERBOSE | re.MULTILINE,
)
_EXTERNAL = regex(r"[a-zA-Z][a-zA-Z0-9+.-]*:|//|www\.")
_LONGEST = 1000


class Link(NamedTuple):
    name: str  # of a note or an attachment; empty for the note that holds the link
    part: str  # `Heading`, `Heading#Subheading` or `^block`; empty for the whole
    line: int
    embed: bool
    wiki: bool

    @property
    def written(self) -> str:
        return markdown.one_line(scrub(f"{self.name}#{self.part}" if self.part else self.name), 300)


def find(text: str, masked: str, first_line: int = 1) -> Iterator[Link]:
    """The links that stay within the vault. `masked` is `prose.mask(text)`."""
    line, counted = first_line, 0
    for match in LINK.finditer(masked):
        kind, start = str(match.lastgroup), match.start()
        target = text[match.start(kind) : match.end(kind)]  # a heading's name may hold code
        if kind == "wiki":
            name, _, part = target.partition("|")[0].removesuffix("\\").partition("#")
        elif _EXTERNAL.match(target):
            continue
        else:
            name, _, part = map(unquote, target.partition("#"))
        if (name.strip() or part.strip()) and len(name) + len(part) <= _LONGEST and match[kind].strip(CODE):
            line += text.count("\n", counted, start)
            counted = start
            yield Link(name.strip(), part.strip(), line, masked[start - 1 : start] == "!", kind == "wiki")

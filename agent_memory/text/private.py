"""`<private>` in whole files. Apply one of these before a text is cut, since a private part may run past a heading.

The tags are read by `cortexdb.redact.private`, because the engine also drops them when it is used without the service.
"""

import re

from cortexdb.redact.private import dropped, spans

__all__ = ["covered", "dropped", "spans"]


def covered(text: str, filler: str = "") -> str:
    """`text` with `filler` for each private character except line breaks, so that every line keeps its number."""
    pieces, done = [], 0
    for start, end in spans(text):
        pieces += [text[done:start], re.sub(r"[^\n]", filler, text[start:end])]
        done = end
    return "".join([*pieces, text[done:]])

"""The reader of `<private>…</private>`, which marks text that must not be stored.

Tags may nest, in any case and with spaces or attributes. With no closing tag, the rest of the text is private.
"""

import re
from collections.abc import Iterator

_HINT = re.compile(r"<\s{0,8}private", re.IGNORECASE)
_TOKEN = re.compile(
    r"""(?P<backticks>`++) | (?P<newline>\n)
      | (?P<closing><\s{0,8}/\s{0,8}private\s{0,80}>)
      | <(?P<gap>\s{0,8})private(?P<attributes>\s(?:"[^"]{0,500}+"|'[^']{0,500}+'|[^<>]){0,500}+)?(?<!/)>""",
    re.IGNORECASE | re.VERBOSE,
)


def spans(text: str) -> Iterator[tuple[int, int]]:
    """Where the private parts start and end, their tags included."""
    if _HINT.search(text):
        yield from _between_tags(list(_TOKEN.finditer(text)), len(text))


def dropped(text: str) -> str:
    """`text` without its private parts."""
    if "<" not in text:
        return text
    edges = [0, *(edge for span in spans(text) for edge in span), len(text)]
    return "".join(text[start:end] for start, end in zip(edges[::2], edges[1::2], strict=True))


def _between_tags(tokens: list[re.Match[str]], end: int) -> Iterator[tuple[int, int]]:
    last_closing = _last_closing(tokens)
    depth, start = 0, 0
    code_start = None  # of the open `code span`: a tag right there is being quoted, not used
    for token in tokens:
        if token["closing"]:
            if depth == 1:
                yield start, token.end()
            depth = max(depth - 1, 0)
        elif token["backticks"] or token["newline"]:
            if not depth:
                code_start = token.end() if token["backticks"] and code_start is None else None
        elif _opens(token, code_start, last_closing):
            start = start if depth else token.start()
            depth += 1
    if depth:
        yield start, end


def _last_closing(tokens: list[re.Match[str]]) -> int:
    return max((token.start() for token in tokens if token["closing"]), default=0)


def _opens(tag: re.Match[str], code_start: int | None, last_closing: int) -> bool:
    return tag.start() != code_start and (tag.start() < last_closing or not _may_be_placeholder(tag))


def _may_be_placeholder(tag: re.Match[str]) -> bool:
    """Such as the `<private key>` of `ssh -i <private key>`, which is a tag only if something closes it."""
    attributes = (tag["attributes"] or "").strip()
    return bool(tag["gap"]) or (bool(attributes) and "=" not in attributes)

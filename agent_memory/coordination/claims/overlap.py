"""Whether two claims could ever be about the same file."""

from functools import lru_cache
from itertools import takewhile

from agent_memory.errors import InvalidInput
from agent_memory.text import globs
from agent_memory.text.patterns import regex

MOST_ALTERNATIVES = 64  # each is compared with each of the other claim's
DEEPEST_GLOB = 64

_WILDCARD = regex(r"(?<!\\)[*?]")
_OPENS_A_PATTERN = regex(r"(?<!\\)[*?\[{]")
_SPECIAL = regex(r"[*?\[\]\\]")
_POSITION = regex(r"\[(?:\[:\w+:\]|[^\[\]])+\]|\\?.")

Segments = tuple[str, ...]


def overlap(one: str, other: str) -> bool:
    """Each is a normalised path or glob, and holds whatever lies beneath it."""
    if one.startswith("/") != other.startswith("/"):
        return False
    return any(
        _intersect(a, b) or _holds_folder_of(a, b) or _holds_folder_of(b, a)
        for a in alternatives(one)
        for b in alternatives(other)
    )


@lru_cache(maxsize=4096)
def alternatives(pattern: str) -> tuple[Segments, ...]:
    """The pattern's segments, once for each choice in its braces."""
    choices = dict.fromkeys([*globs.expand(pattern, MOST_ALTERNATIVES), pattern])
    if pattern.count("/") > DEEPEST_GLOB and (_WILDCARD.search(pattern.removesuffix("/**")) or len(choices) > 1):
        raise InvalidInput(f"The glob is over the limit of {DEEPEST_GLOB} folders deep. Claim a folder above it.")
    if not _OPENS_A_PATTERN.search(pattern):
        return (tuple(pattern.split("/")),)
    return tuple(_with_contents(tuple(choice.rstrip("/").split("/"))) for choice in choices)


def _with_contents(glob: Segments) -> Segments:
    """Without an extension a glob may match folders, as `packages/*/src` does."""
    last = glob[-1]
    return glob if last == "**" or "." in last[1:] else (*glob, "**")


def _holds_folder_of(holder: Segments, inner: Segments) -> bool:
    """Only folders that `inner` spells out count; otherwise `**/*.py` would hold `**/*.md`, through `x.py/y.md`."""
    spelled = next((index for index, segment in enumerate(inner) if _WILDCARD.search(segment)), len(inner) - 1)
    return spelled > 0 and _intersect((*holder, "**"), inner[:spelled])


def _intersect(a: Segments, b: Segments) -> bool:
    """Whether some path matches both."""
    if "**" in a and "**" in b:  # each can take in the other's middle, so only their ends must agree
        return _starts_agree(a, b) and _starts_agree(a[::-1], b[::-1])
    if "**" in a:
        return _spans(a, b)
    if "**" in b:
        return _spans(b, a)
    return len(a) == len(b) and all(map(_segments_meet, a, b))


def _starts_agree(a: Segments, b: Segments) -> bool:
    return all(map(_segments_meet, a[: a.index("**")], b[: b.index("**")]))


def _spans(a: Segments, b: Segments) -> bool:
    """The usual wildcard match, over segments, where only `a` has `**`. On a mismatch, the last `**` takes one more."""
    i = j = 0
    star: tuple[int, int] | None = None
    while j < len(b):
        if i < len(a) and a[i] == "**":
            i += 1
            star = (i, j)
        elif i < len(a) and _segments_meet(a[i], b[j]):
            i, j = i + 1, j + 1
        elif star:
            i, j = star = (star[0], star[1] + 1)
        else:
            return False
    return all(segment == "**" for segment in a[i:])


def _segments_meet(a: str, b: str) -> bool:
    """Brackets count both as a class and as themselves, since `[id].tsx` is a common name for a file."""
    if a == b:
        return True
    if not (_WILDCARD.search(a) and _WILDCARD.search(b)):
        return any(
            _SPECIAL.search(glob) and (globs.matches_word(glob, globs.unescape(name)) or _classes_fit(name, glob))
            for name, glob in ((a, b), (b, a))
        )
    (head, *_, tail), (other_head, *_, other_tail) = _SPECIAL.split(a), _SPECIAL.split(b)
    heads_agree = head.startswith(other_head) or other_head.startswith(head)
    return heads_agree and (tail.endswith(other_tail) or other_tail.endswith(tail))


def _classes_fit(name: str, glob: str) -> bool:
    """Whether a name with classes, such as `v[12]`, can begin and end as a glob with wildcards does."""
    if "[" not in name or _WILDCARD.search(name) or not _WILDCARD.search(glob):
        return False
    ours, theirs = _POSITION.findall(name), _POSITION.findall(glob)
    return len(ours) >= len(theirs) - theirs.count("*") and all(
        other == "?" or len(other) > 1 or globs.matches_word(own, other)
        for step in (1, -1)
        for own, other in zip(ours[::step], takewhile("*".__ne__, theirs[::step]), strict=False)
    )

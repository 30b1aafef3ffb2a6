"""The one dialect of globs, which is wcmatch's: `*`, `?`, `[a-z]`, `**` and `{a,b}`, with dotfiles matched as any file.

Real files have names such as `app/[id]/page.tsx`, so a glob also matches the path that it spells.
wcmatch is imported at the first use, since most processes never match a glob.
"""

import re
from collections.abc import Callable, Sequence
from functools import lru_cache

from agent_memory.errors import InvalidInput

MOST_CHOICES = 256
LONGEST_EXPANSION = 16_384  # characters in all of a glob's choices together

_SPECIAL = frozenset("*?[\\")


def is_glob(path: str) -> bool:
    """Brackets alone make none, since `[id].tsx` is a common name for a file."""
    return any(mark in path for mark in "*?{")


def escape(path: str) -> str:
    """The glob that matches only this path."""
    return re.sub(r"[*?\[\]{}\\]", r"\\\g<0>", path)


def unescape(glob: str) -> str:
    return re.sub(r"\\(.)", r"\1", glob)


def expand(glob: str, limit: int = MOST_CHOICES) -> list[str]:
    """The glob once for each choice in its braces. Raises `InvalidInput` if there are too many."""
    if "{" not in glob:
        return [glob]
    import bracex

    try:
        choices = bracex.expand(glob, keep_escapes=True, limit=limit)
    except (bracex.ExpansionLimitException, RecursionError):
        raise _too_large(glob, f"{limit} choices") from None
    if sum(map(len, choices)) > LONGEST_EXPANSION:
        raise _too_large(glob, f"{LONGEST_EXPANSION:,} characters in all their choices")
    return choices


@lru_cache(maxsize=4096)
def choices(glob: str) -> tuple[str, ...]:
    """All that a stored glob stands for: each choice, unless there are too many, and the name with its braces."""
    try:
        return tuple(dict.fromkeys([*expand(glob), glob]))
    except InvalidInput:
        return (glob,)


def covers(glob: str, path: str) -> bool:
    """Whether the glob matches the path or a folder above it."""
    names = _segments(path)
    rooted_alike = (choice for choice in choices(glob) if choice.startswith("/") == path.startswith("/"))
    return any(_matches_start(_segments(choice), names) for choice in rooted_alike)


def covers_anywhere(glob: str, path: str) -> bool:
    """As `covers`, but the glob may start at any folder, since people leave out the leading ones."""
    names = _segments(path)
    return any(_matches_start(["**", *_segments(choice.removeprefix("~/"))], names) for choice in choices(glob))


def matches_word(glob: str, word: str) -> bool:
    """For a file's name or a word of a command, where `/` is a character like any other and braces are not read."""
    return glob == word or (not _SPECIAL.isdisjoint(glob) and _matcher(glob)(word))


def split(text: str, separators: str) -> list[str]:
    """The globs in a list of them. A separator within braces or brackets belongs to its glob."""
    cuts: list[int] = []
    opened: dict[str, list[int]] = {"}": [], "]": []}  # by the closing mark: how many cuts came before each opening
    for position, character in enumerate(text):
        if character in separators:
            cuts.append(position)
        elif character in "{[":
            opened["}" if character == "{" else "]"].append(len(cuts))
        elif opened.get(character):
            del cuts[opened[character].pop() :]
    parts = (text[start + 1 : end].strip() for start, end in zip([-1, *cuts], [*cuts, len(text)], strict=True))
    return [part for part in parts if part]


def _segments(path: str) -> list[str]:
    return [segment for segment in path.split("/") if segment not in ("", ".")]


def _matches_start(segments: Sequence[str], names: Sequence[str]) -> bool:
    """Whether a glob's segments match the first of a path's names.

    wcmatch is given one segment at a time. Its expression for a whole glob takes exponential time on `**/.*/**/.*/…`.
    """
    ends = [0]  # how many names the segments so far may have matched, in rising order
    for segment in segments:
        if segment == "**":
            ends = list(range(ends[0], len(names) + 1))
        else:
            ends = [end + 1 for end in ends if end < len(names) and matches_word(segment, names[end])]
        if not ends:
            return False
    return True


@lru_cache(maxsize=4096)
def _matcher(glob: str) -> Callable[[str], bool]:
    from wcmatch import fnmatch

    with_plain_brackets = re.sub(r"(?<!\\)\[", r"\\[", glob)
    return fnmatch.compile([glob, with_plain_brackets], flags=fnmatch.DOTMATCH | fnmatch.FORCEUNIX).match


def _too_large(glob: str, limit: str) -> InvalidInput:
    shown = glob if len(glob) <= 60 else f"{glob[:60]}…"
    return InvalidInput(f"The braces in {shown} go over the limit of {limit}. Use a wildcard, or several globs.")

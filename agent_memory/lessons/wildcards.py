"""Shell-style wildcards for words and paths, without a regular expression to compile or to backtrack."""

from fnmatch import fnmatchcase

from agent_memory.lazy import regex

MOST_ALTERNATIVES = 32

_BRACES = regex(r"\{([^{},]*,[^{}]*)\}")


def fits(pattern: str, text: str) -> bool:
    if pattern == text:
        return True
    if "?" in pattern or "[" in pattern:
        return fnmatchcase(text[:300], pattern[:300])
    if "*" not in pattern:
        return False
    first, *middle, last = pattern.split("*")
    if not text.startswith(first):
        return False
    position = len(first)
    for part in middle:
        if (position := text.find(part, position)) < 0:
            return False
        position += len(part)
    return text.endswith(last, position)


def holds(glob: str, path: str) -> bool:
    """A glob may start at any folder, since people leave out the leading ones, and takes in all that lies beneath."""
    segments = path.split("/")[-64:]
    reached = set(range(len(segments)))
    for part in glob.removeprefix("./").removeprefix("~/").strip("/").split("/"):
        if not reached:
            return False
        if part == "**":
            reached = set(range(min(reached), len(segments)))
        else:
            reached = {i + 1 for i in reached if i < len(segments) and fits(part, segments[i])}
    return bool(reached)


def alternatives(glob: str) -> list[str]:
    globs = [glob]
    while (braces := _BRACES.search(globs[0])) and len(globs) < MOST_ALTERNATIVES:
        choices = braces[1].split(",")[:MOST_ALTERNATIVES]
        globs = [text.replace(braces[0], choice, 1) for text in globs for choice in choices]
    return globs[:MOST_ALTERNATIVES]

"""A test of what a sentence says, for a conversation's summary."""

from collections.abc import Collection

from agent_memory.text.segments import words
from cortexdb.fulltext import is_stop_word


def says_only(text: str, these: Collection[str]) -> bool:
    """Whether it holds nothing but these words, numbers, and words such as "the"."""
    parts = (part for word in words(text) for part in word.replace("’", "'").split("'"))
    return all(part in these or part.isdigit() or is_stop_word(part) for part in parts)

"""Cutting a long text before it is redacted, since redaction takes seconds for a megabyte."""

from agent_memory.text import private

GAP = "\n[…]\n"
KEPT_AT_EACH_END = 16_000  # several times what is stored, so that what marks a stored secret is not cut off

_LONGEST_DROPPED = 4000  # to end the head with a word, or to begin the tail with a line


def head_and_tail(text: str) -> str:
    """The two ends of a long text. What is private goes first, or the cut could lose its tag."""
    if len(text) > 2 * KEPT_AT_EACH_END:
        text = private.dropped(text)
    if len(text) <= 2 * KEPT_AT_EACH_END:
        return text
    head, tail = text[:KEPT_AT_EACH_END], text[-KEPT_AT_EACH_END:]
    last_space, first_break = head.rfind(" ", -_LONGEST_DROPPED), tail.find("\n", 0, _LONGEST_DROPPED)
    return (head[:last_space] if last_space > 0 else head) + GAP + tail[first_break + 1 :]

"""What a program prints for a terminal, as plain text."""

from agent_memory.text.patterns import regex

_ESCAPES = regex(r"\x1b\[[0-?]*[ -/]*[@-~]|\x1b\][^\x07\x1b\n]*(?:\x07|\x1b\\)|[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def plain(text: str) -> str:
    """Without colours and other codes. One in or before a secret would hide it from redaction."""
    return _ESCAPES.sub("", text.replace("\r\n", "\n").replace("\r", "\n"))

"""Redacting output that arrives in pieces."""

from agent_memory.text import terminal
from agent_memory.text.patterns import regex
from cortexdb.redact import scrub

_KEY_EDGE = regex(r"-----(BEGIN|END) [A-Z0-9 ]{0,30}PRIVATE KEY")
_LONGEST_KEY = 16_000
# These are secret only after certain other lines.
_NEXT_LINES = ["  hunter2\n", "  value: hunter2\n", f"  {'0a1b' * 10}\n"]


def settled(text: str, *, more: bool, is_full: bool) -> tuple[int, str]:
    """How much of the text is redacted the same whatever follows it, and what is kept of that.

    The rest is not held here but sent again, so that a restart cannot part a secret from its beginning.
    """
    if not more:
        return len(text), scrub(terminal.plain(text))
    end = text.rfind("\n") + 1
    if is_full and not end:
        end = text.rfind(" ", 0, -1000) + 1 or len(text)
    plain = terminal.plain(text[:end])
    kept = scrub(plain)
    in_key = _KEY_EDGE.findall(plain[-_LONGEST_KEY:])[-1:] == ["BEGIN"]
    is_open = in_key or any(scrub(plain + line) != kept + line for line in _NEXT_LINES)
    return (0, "") if is_open and not is_full else (end, kept)

"""A prompt's sentences, and the wordings that make one an order that lasts."""

import re
from itertools import pairwise

from agent_memory.text.patterns import regex

LONGEST_ORDER = 300

_SENTENCE_END = regex(r"(?<=[.!?])(?<!e\.g\.)(?<!i\.e\.)\s+")
QUOTED = regex(r"`[^`]*`|\"[^\"]*\"|“[^“”]*”|(?<!\w)'[^']*'(?!\w)")
_OPENER = regex(
    r"(?:(?:[-*•]|\d+[.)]|no|nope|ok(?:ay)?|also|and|but|oh|hey|btw|fyi|actually|again|wait|ugh|thanks|great|so|note"
    r"|important|by the way|one more thing|wrong)(?:[,:!—-]+\s*|\s+))*",
    re.IGNORECASE,
)
LASTING = regex(
    r"\b(?:from now on|from here on|going forward|henceforth|for future reference|as a (?:general )?rule"
    r"|in (?:the )?future(?=,| (?:please|use|always|never|don|do|run)|\W*$)|next time,"
    r"|^(?:please )?(?:never|don't ever|do not ever) .{1,80} again"
    r"|in (?:all )?future (?:sessions|conversations))\b",
)
ORDER = regex(
    r"(?:(?:in|for|on|when|whenever|before|after|if) [^,]{1,80}, ?|in this \w+ )?(?:please )?"
    r"(?:(?:you|we) (?:should |must |need to |have to )|we |i want you to |make sure (?:to|you) |be sure to )?"
    r"(?:(?:always|never|don't ever|do not ever),? (?!mind|been|seen|heard|thought|had|got|knew|the\b"
    r"|an? |so\b|good|nice"
    r"|ran|saw|did|was|gets?\b|happy|(?!embed)\w+[^e]ed\b|\w+[^su]s\b)\S"
    r"|(?:remember|keep in mind|don't forget)(?: to | that |: |, )|(?:whenever|every time|each time"
    r"|any time) you .{3,80},)"
)


def sentences_of(line: str) -> list[str]:
    """A full stop within quotes ends nothing, so that a quoted order stays quoted."""
    masked = QUOTED.sub(lambda quoted: "x" * len(quoted[0]), line)
    cuts = [0, *(end.end() for end in _SENTENCE_END.finditer(masked) if end.start() > 3), len(line)]
    return [line[start:end].strip() for start, end in pairwise(cuts)]


def without_opener(sentence: str) -> str:
    opener = _OPENER.match(sentence)
    return sentence[opener.end() if opener else 0 :].strip()

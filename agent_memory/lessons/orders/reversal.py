"""Whether one standing order takes back another."""

import re

from agent_memory.lessons.orders.sentences import LONGEST_ORDER, without_opener
from agent_memory.text.patterns import regex
from agent_memory.text.words import wordlist

_SAYS_NOTHING = regex(
    r"\b(?:from now on|from here on|going forward|in (?:this|our) (?:repo|repository|project|codebase)"
    r"|(?:do not |don't )forget to|remember to"
    r"|please|pls|always|ever|again|any ?more|here|only|the|(?:we|you|i)(?: should| must| can| may)?)\b"
)
_CLAUSE = regex(r"[,;]|(?=\b(?:instead of|rather than)\b)|(?<!\bdo )(?=\b(?:not|never)\b)")
_AGAINST = regex(r"(?:never|not|do not|don't|dont|no longer|stop|avoid|instead of|rather than) ")
_SCOPE = regex(r"\b(?:in|for|on|when|whenever|before|after|if|unless|except|without|under|with)\b")
_MEANS = wordlist("use using run running prefer and but instead")


def reverses(new: str, old: str) -> bool:
    """Whether the new order evidently takes back the old: it asks what that forbade, or forbids what that asked."""
    if max(len(new), len(old)) > 2 * LONGEST_ORDER:
        return False
    (asked, forbidden, scope), (was_asked, was_forbidden, old_scope) = _stance(new), _stance(old)
    # An order for other circumstances is an exception to the old one, which still holds elsewhere.
    return scope == old_scope and bool(asked & was_forbidden or forbidden & was_asked)


def _stance(order: str) -> tuple[set[str], set[str], set[str]]:
    """What an order asks, what it forbids, and in which circumstances."""
    words = re.sub(r"[`\"“”]", "", without_opener(order).replace("’", "'")).rstrip(".! ").split()
    text = " ".join(word if word.startswith("-") else word.lower() for word in words)  # -d is not -D
    text = re.sub(r"(\bprefer \S+) over ", r"\1 not ", " ".join(_SAYS_NOTHING.sub(" ", text).split()))
    asked: set[str] = set()
    forbidden: set[str] = set()
    scopes: set[str] = set()
    for clause in map(str.strip, _CLAUSE.split(text)):
        if scope := _SCOPE.search(clause):
            scopes.add(clause[scope.start() :])
            clause = clause[: scope.start()]
        against = _AGAINST.match(clause)
        if what := " ".join(word for word in clause[against.end() if against else 0 :].split() if word not in _MEANS):
            (forbidden if against else asked).add(what)
    return asked - forbidden, forbidden - asked, scopes

"""The plain standing orders in a user's prompt."""

import re

from agent_memory.agents.typed import typed_words
from agent_memory.lessons.orders import cues
from agent_memory.lessons.orders.pastes import unpasted_lines
from agent_memory.lessons.orders.sentences import (
    FOR_NOW,
    LASTING,
    LONGEST_ORDER,
    ORDER,
    asks,
    normalised,
    sentences_of,
    without_opener,
)
from agent_memory.text import segments
from agent_memory.text.patterns import regex

MOST_ORDERS = 3

_HEADING = regex(r"(?:from now on|going forward|(?:some |a few )?(?:standing|ground|house) rules),?(?: please)?:", re.I)
_BULLET = regex(r"[-*•] |\d+[.)] ")
_NEVER_AGAIN = regex(r"(?:please )?(?:never|don't|do not)(?: ever)? do (?:that|this) again\W*", re.IGNORECASE)
_CONVENTION = regex(
    r"we (?:only |don't |do not |no longer )?(?:use|prefer)\b.*\b(?:not|never|instead of|rather than|here|in this)\b"
    r"|(?:this|our) (?:repo|repository|project|codebase|team) (?:uses|prefers)\b.*\b(?:not|never|instead of)\b"
    r"|(?:please )?(?:use|don't|do not)\b.*\bin (?:this|our) (?:repo|repository|project|codebase)\b"
    r"|i (?:always )?prefer\b.*\b(?:over|not|rather than)\b|(?:please )?stop (?:using|adding|running|writing|putting) "
)
_DESCRIPTION = regex(
    r"we (?:always|never) (?:get|see|have|hit|end|seem)|.*\b(?:so that (?:going|from|in)|we'll see|i'll"
    r"|i will|might|maybe)\b"
)
_POINTS_BACK = regex(r"\b(?:do|use|run|touch|edit) (?:that|this|it|them|those)(?: again| from now on)?\W*$")
_THAT = regex(r"\b(?:that|this|those|these|it)\b(?! (?:repo|project|codebase))")
_NO_ORDER = regex(
    r".*\b(?:(?:should|would|could|must) (?:never|always) have (?:\w+ed|been|done|run|made|written|put|left|let|gone)\b"
    r"|(?:please|can you|could you) (?:fix|look|investigate|help)(?: it| this| that)?\W*$)"
    r"|we (?:always|never) .*(?:\b(?:this|these|those)\b(?! (?:repo|project|codebase|team))|\bso \w+ (?:it|them)\b)"
    r"|always (?:crash|hang|freeze|time out|segfault|fail(?! fast| loud| early| closed))\b"
    r"|remember that (?:(?!when|if|before|after|here|now)\w+ (?:we|i|you|where|when)\b|.*\b(?:yesterday|last week)\b)"
    # A particular thing is stopped once; a habit is stopped for good.
    r"|(?:please )?stop (?:running|using) (?:the|that|this|my|it)\b"
    r"(?!.*\b(?:every|each|always|whenever|all the time|without|instead|from now on|going forward)\b)"
)
_PROGRAM = (
    r"(?:the|this|that|our) (?:\S+ ){0,2}(?:api|app|endpoint|server|service|function|method|handler|parser|form|page"
    r"|button|cli|script|job|worker|client|helper|cache|ui)s?\b(?! (?:docs|tests?|names?|changes))"
)
_BEHAVES = r"(?:reject|accept|return|retry|log|throw|raise|respond|redirect|display|emit|validate|default|expire|send)"
_ABOUT_THE_PROGRAM = regex(
    r"(?:(?:from now on|going forward),? )?(?:please )?"
    rf"(?:(?:make|have|let) (?:{_PROGRAM}|(?:it|the(?: \S+){{1,3}}) {_BEHAVES}\b)"
    rf"|(?:change|update) {_PROGRAM} (?:to|so)\b"
    rf"|{_PROGRAM} (?:should|must|needs? to) (?!be\b|not be\b|never be\b))"
)
_TASK = regex(
    r"(?:please |(?:can|could) you |let's |(?:i|we) (?:need|want) (?:you to |to )?)?"
    r"(?:(?:implement|add|write|create|build|design|refactor|rewrite|extend|make(?! sure))\b|an? )"
    r"|(?:requirements|spec|specification|acceptance criteria):",
    re.IGNORECASE,
)
_SPECIFIES = regex(rf"(?:always|never) {_BEHAVES}\b")
_REMINDER = regex(
    r"i(?:['’]ve| have)? (?:already |just )?(?:told|asked) you(?: before| already| twice)?,? "
    r"(?:(?P<forbids>not to|to not|never to|to never)|to(?= always\b)) ",
    re.IGNORECASE,
)


def standing_orders(prompt: str) -> list[str]:
    orders: list[str | None] = []
    listing = tasked = False
    for line in unpasted_lines(typed_words(prompt)):
        sentences, bullet = sentences_of(line), bool(_BULLET.match(line))
        listing = bool(_HEADING.fullmatch(sentences[-1])) or (listing and bullet)
        for before, sentence in zip(["", *sentences], sentences, strict=False):
            if _NEVER_AGAIN.fullmatch(sentence) and re.match(r"you (?:just )?\w+ ", before, re.IGNORECASE):
                order = f"{before} {sentence}" if len(before) < LONGEST_ORDER else None
            else:
                order = _order(sentence, bullet, listing and bullet and not before, tasked)
            if not order and cues.DICTATION.search(normalised(sentence)):
                return _first_few(orders)  # the orders that follow are for whoever reads that text
            orders.append(order)
            tasked = tasked or (not bullet and bool(_TASK.match(without_opener(sentence))))
    return _first_few(orders)


def _first_few(orders: list[str | None]) -> list[str]:
    return list(dict.fromkeys(order for order in orders if order))[:MOST_ORDERS]


def _order(sentence: str, bullet: bool, listed: bool, tasked: bool) -> str | None:
    """`listed` is for an item under a heading that announces rules, and `tasked` for what follows a task."""
    order = without_opener(sentence)
    if reminder := _REMINDER.match(order):
        rest = order[reminder.end() :]
        order = f"Do not {rest}" if reminder["forbids"] else rest
    if len(order) > LONGEST_ORDER or segments.word_count(order) < (2 if listed else 3) or order.endswith(":"):
        return None
    words = normalised(order)
    if _is_no_order(words) or (tasked and not listed and _specifies_the_task(words, bullet)):
        return None
    if reminder:
        return None if _THAT.search(words) else order
    corrects = re.match(r"(?:no|nope|wrong)\b", sentence, re.I) and re.match(r"(?:we )?use .*\bhere\b", words)
    return order if listed or corrects or _lasts(words) else None


def _is_no_order(words: str) -> bool:
    if asks(words) or FOR_NOW.search(words) or _POINTS_BACK.search(words):
        return True
    return any(other.match(words) for other in (_DESCRIPTION, _NO_ORDER, _ABOUT_THE_PROGRAM))


def _specifies_the_task(words: str, bullet: bool) -> bool:
    """After "Write a parser", "Never mutate the input" is about that parser, and "Always use pnpm" is not."""
    if LASTING.search(words) or cues.FROM_NOW_ON.search(words):
        return False
    is_bare = words.removeprefix("please ").startswith(("always ", "never "))
    return bullet or bool(_SPECIFIES.match(words)) or (is_bare and "X" not in words and not cues.WORK.search(words))


def _lasts(words: str) -> bool:
    in_english = LASTING.search(words) or ORDER.match(words) or _CONVENTION.match(words)
    in_another = cues.FROM_NOW_ON.search(words) or (cues.ALWAYS.search(words) and cues.WORK.search(words))
    return bool(in_english or in_another)

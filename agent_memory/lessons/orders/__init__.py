"""The standing orders and lasting corrections in a user's prompt."""

import re

from agent_memory.agents.typed import typed_words
from agent_memory.lessons.orders.pastes import unpasted_lines
from agent_memory.lessons.orders.sentences import LASTING, LONGEST_ORDER, ORDER, QUOTED, sentences_of, without_opener
from agent_memory.text.patterns import regex

MOST_ORDERS = 3

_HEADING = regex(r"(?:from now on|going forward|(?:some |a few )?(?:standing|ground|house) rules),?(?: please)?:", re.I)
_BULLET = regex(r"[-*•] |\d+[.)] ")
_NEVER_AGAIN = regex(r"(?:please )?(?:never|don't|do not)(?: ever)? do (?:that|this) again\W*", re.IGNORECASE)
_QUESTION = regex(
    r"(?:should|shall|do|does|is|are|why|what|how|will|would|can|could) (?:we|i|it|they|is|do|does|are)\b"
)
_CONVENTION = regex(
    r"we (?:only |don't |do not |no longer )?(?:use|prefer)\b.*\b(?:not|never|instead of|rather than|here|in this)\b"
    r"|(?:this|our) (?:repo|repository|project|codebase|team) (?:uses|prefers)\b.*\b(?:not|never|instead of)\b"
    r"|(?:please )?(?:use|don't|do not)\b.*\bin (?:this|our) (?:repo|repository|project|codebase)\b"
    r"|i (?:always )?prefer\b.*\b(?:over|not|rather than)\b|(?:please )?stop (?:using|adding|running|writing|putting) "
)
_ONE_OFF = regex(
    r"\b(?:for now|right now|this time|this once|today|tonight|tomorrow|for the moment|yet|when you(?:'re| are) done"
    r"|(?:for|in|during) this (?:task|pr|change|session|one|ticket|fix|commit|refactor|function|test|conversation))\b"
)
_DESCRIPTION = regex(
    r"we (?:always|never) (?:get|see|have|hit|end|seem)|.*\b(?:so that (?:going|from|in)|we'll see|i'll"
    r"|i will|might|maybe)\b"
)
_POINTS_BACK = regex(r"\b(?:do|use|run|touch|edit) (?:that|this|it|them|those)(?: again| from now on)?\W*$")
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
                orders.append(f"{before} {sentence}" if len(before) < LONGEST_ORDER else None)
            else:
                orders.append(_order(sentence, bullet, listing and bullet and not before, tasked))
            tasked = tasked or (not bullet and bool(_TASK.match(without_opener(sentence))))
    return list(dict.fromkeys(order for order in orders if order))[:MOST_ORDERS]


def _order(sentence: str, bullet: bool, listed: bool, tasked: bool) -> str | None:
    order = without_opener(sentence)
    if reminder := _REMINDER.match(order):
        rest = order[reminder.end() :]
        order = f"Do not {rest}" if reminder["forbids"] else rest
    if len(order) > LONGEST_ORDER or len(order.split()) < (2 if listed else 3) or order.endswith(("?", ":")):
        return None
    words = QUOTED.sub("X", order).lower().replace("’", "'").replace("dont", "don't").replace("*", "")
    if _QUESTION.match(words) or _ONE_OFF.search(words) or _DESCRIPTION.match(words) or _POINTS_BACK.search(words):
        return None
    if _NO_ORDER.match(words) or _ABOUT_THE_PROGRAM.match(words):
        return None
    if tasked and (bullet or _SPECIFIES.match(words)) and not listed and not LASTING.search(words):
        return None  # it specifies what is to be built
    if reminder:
        return None if re.search(r"\b(?:that|this|those|these|it)\b(?! (?:repo|project|codebase))", words) else order
    corrects = re.match(r"(?:no|nope|wrong)\b", sentence, re.I) and re.match(r"(?:we )?use .*\bhere\b", words)
    lasts = listed or LASTING.search(words) or ORDER.match(words) or _CONVENTION.match(words) or corrects
    return order if lasts else None

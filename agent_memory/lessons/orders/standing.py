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
    commands_in,
    normalised,
    sentences_of,
    telling_words,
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
    r"(?:please |now |(?:can|could|would) you (?:please )?|let's |help me |(?:i|we) (?:need|want) (?:you to |to )?)?"
    r"(?:(?:implement|add|write|create|build|design|refactor|rewrite|extend|make(?! sure)|generate|draft|compose"
    r"|fix|rename|change|update|convert|port|migrate"
    r"|explain|describe|summari[sz]e|translate|list|suggest|name|draw|come up|(?:give|tell|show) me"
    r"|schreibe?|erstelle?|erkläre?|escribe|crea|explica|écris|crée)\b|an? )"
    r"|(?:requirements|spec|specification|acceptance criteria):|.*を(?:書いて|作って)|[请請]?(?:[帮幫]我)?[写寫]",
    re.IGNORECASE,
)
_PROSE = regex(
    r"\b(?:limerick|haiku|sonnet|song|rap|joke|riddle|essay|tweet|post|(?<=commit )message|slogan|speech"
    r"|gedicht|poema?|poème)s?\b"
    r"|\ban? (?:\S+ ){1,3}about\b|\b(?:explain|describe|summari[sz]e|translate)\b|俳句|[詩诗]"
)
_SPECIFIES = regex(
    rf"(?:^|, |please )(?:always|never) (?:{_BEHAVES}|render|show(?! me)|fall back|round|sort)\b"
    r"|\b(?:in|for|from|inside) (?:the|that) (?:\S+ ){0,2}"
    r"(?:endpoint|function|method|handler|route|component|query|form|answer|reply|line|sentence|paragraph|title)\b"
)
_AT_HAND = regex(
    r"\b(?:this|these|those|there(?=\W*$)|diese[mnrs]?|est[ae])\b"
    r"(?! (?:\w*repo|proje[ck]t|proyecto|codebase|team|machine|workspace|week|sprint))"
)
_WORKFLOW = regex(
    r"\b(?:run|ask|commit|push|merge|rebase|branch|test|lint|install|deploy|git|prs?\b|changelog|repo|project|codebase)"
    r"|ausführ|ejecut|実行|コミット|[运運]行|提交"
)
_REMINDER = regex(
    r"i(?:['’]ve| have)? (?:already |just )?(?:told|asked) you(?: before| already| twice)?,? "
    r"(?:(?P<forbids>not to|to not|never to|to never)|to(?= always\b)) ",
    re.IGNORECASE,
)


def standing_orders(prompt: str) -> list[str]:
    orders: list[str | None] = []
    lines, listing = unpasted_lines(typed_words(prompt)), False
    task = _task(lines)
    for line in lines:
        sentences, bullet = sentences_of(line), bool(_BULLET.match(line))
        listing = bool(_HEADING.fullmatch(sentences[-1])) or (listing and bullet)
        for before, sentence in zip(["", *sentences], sentences, strict=False):
            if _NEVER_AGAIN.fullmatch(sentence) and re.match(r"you (?:just )?\w+ ", before, re.IGNORECASE):
                order = f"{before} {sentence}" if len(before) < LONGEST_ORDER else None
            else:
                order = _order(sentence, bullet, listing and bullet and not before, task)
            if not order and cues.DICTATION.search(normalised(sentence)):
                return _first_few(orders)  # the orders that follow are for whoever reads that text
            orders.append(order)
    return _first_few(orders)


def _task(lines: list[str]) -> str:
    """The sentences that ask to have something made, before or after an order that may only be about that."""
    said = (without_opener(each) for line in lines if not _BULLET.match(line) for each in sentences_of(line))
    return " ".join(words for words in map(normalised, said) if _TASK.match(words) and not _lasts(words))


def _first_few(orders: list[str | None]) -> list[str]:
    return list(dict.fromkeys(order for order in orders if order))[:MOST_ORDERS]


def _order(sentence: str, bullet: bool, listed: bool, task: str) -> str | None:
    """`listed` is for an item under a heading that announces rules."""
    order = without_opener(sentence)
    if reminder := _REMINDER.match(order):
        rest = order[reminder.end() :]
        order = f"Do not {rest}" if reminder["forbids"] else rest
    if len(order) > LONGEST_ORDER or segments.word_count(order) < (2 if listed else 3) or order.endswith(":"):
        return None
    words = normalised(order)
    if _is_no_order(words) or (not listed and _may_be_for_once(order, bullet, task)):
        return None
    if reminder:
        return None if _THAT.search(words) else order
    corrects = re.match(r"(?:no|nope|wrong)\b", sentence, re.I) and re.match(r"(?:we )?use .*\bhere\b", words)
    return order if listed or corrects or _lasts(words) else None


def _is_no_order(words: str) -> bool:
    if asks(words) or FOR_NOW.search(words) or _POINTS_BACK.search(words):
        return True
    return any(other.match(words) for other in (_DESCRIPTION, _NO_ORDER, _ABOUT_THE_PROGRAM))


def _may_be_for_once(order: str, bullet: bool, task: str) -> bool:
    """Beside "Write a parser", "Never mutate the input" is about that parser, and "Always use pnpm" is not."""
    words = normalised(order)
    if LASTING.search(words) or cues.FROM_NOW_ON.search(words):
        return False
    end = cues.UNTIL.search(words) or cues.CONDITION.search(words)
    if _SPECIFIES.search(words) or _AT_HAND.search(words[: end.start()] if end else words):
        return True
    if not task or not _lasts(words):
        return bool(task and bullet)
    if bullet or _PROSE.search(task):
        return True
    if _WORKFLOW.search(words) or not (cues.ALWAYS.search(words) or re.search(r"\b(?:always|never)\b", words)):
        return False
    return not (commands_in(order) and set(telling_words(task)).isdisjoint(telling_words(words)))


def _lasts(words: str) -> bool:
    in_english = LASTING.search(words) or ORDER.match(words) or _CONVENTION.match(words)
    in_another = cues.FROM_NOW_ON.search(words) or (cues.ALWAYS.search(words) and cues.WORK.search(words))
    return bool(in_english or in_another)

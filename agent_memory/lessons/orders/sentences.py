"""A prompt's sentences, and the wordings that make one an order that lasts."""

import re

from agent_memory.lessons.orders.cues import FILLERS
from agent_memory.text import segments
from agent_memory.text.patterns import regex
from cortexdb.fulltext import is_stop_word

LONGEST_ORDER = 300

_SHORTHAND = {"pls": "please", "plz": "please", "u": "you", "dont": "don't", "didnt": "didn't", "cant": "can't"}
_SHORT_WORD = regex(rf"(?<![\w-])(?:{'|'.join(_SHORTHAND)})\b")
_QUESTION = regex(
    r"(?:should|shall|do|does|is|are|why|what|how|will|would|can|could) (?:we|i|it|they|is|do|does|are)\b"
)
_GRAMMAR = regex(r"[\u3041-\u309f]+|\d+")  # hiragana, in which Japanese writes its endings; and numbers
_CHINESE_FILLER = regex(r"[请請吧了的把呢啊]|[帮幫]我|一下|一?[个個]|[谢謝]{2}|好的")
FOR_NOW = regex(
    r"\b(?:for now|right now|this time|this once|today|tonight|tomorrow|for the moment|yet|when you(?:'re| are) done"
    r"|(?:for|in|during) this (?:task|pr|change|session|one|ticket|fix|commit|refactor|function|test|conversation)"
    r"|heute|diesmal|vorerst|hoy|por ahora|esta vez)\b|今[天回日]|[这這]次|[暂暫][时時]"
)
QUOTED = regex(r"`[^`]*`|\"[^\"]*\"|“[^“”]*”|「[^「」]*」|(?<!\w)'[^']*'(?!\w)")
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
    found, end = [], 0
    for sentence in segments.sentences(masked):
        start = masked.index(sentence, end)
        end = start + len(sentence)
        found.append(line[start:end])
    return found


def normalised(sentence: str) -> str:
    """What cues are looked for in: lower case, with shorthand spelled out and an X for each quotation."""
    words = QUOTED.sub("X", sentence.lower()).replace("’", "'").replace("*", "")
    return _SHORT_WORD.sub(lambda short: _SHORTHAND[short[0]], words)


def asks(words: str) -> bool:
    """A question, also one that was typed without its mark."""
    return segments.is_question(words) or bool(_QUESTION.match(words))


def telling_words(words: str) -> list[str]:
    """Those that say what is asked for, in order."""
    found = segments.words(_CHINESE_FILLER.sub(" ", words))
    return [w for w in found if len(w) > 1 and not (w in FILLERS or is_stop_word(w) or _GRAMMAR.fullmatch(w))]


def commands_in(text: str) -> list[str]:
    from agent_memory.triggers.mentions import find_mentions  # its tables are slow to load

    return [name for kind, name in find_mentions(text)[1] if kind == "command" and name.lower() in text.lower()]


def without_opener(sentence: str) -> str:
    opener = _OPENER.match(sentence)
    return sentence[opener.end() if opener else 0 :].strip()

"""The mentions that take several plain words: an error told, an activity, a habit in code, a kind of file."""

import re

from agent_memory.lessons.language.english import PROSE, SOFT_WORDS
from agent_memory.lessons.language.phrasebook import ACTIVITIES, AILMENTS, FILE_KINDS, IDIOMS
from agent_memory.lessons.reading.tokens import Kind, Mention
from agent_memory.text.patterns import regex

TOLD = " … "  # follows each word of an error that is told and not quoted
SOUNDS_WRONG = regex(
    r"error|exception|cannot|can't|could ?n[o']t|unable|not found|no such|denied|refused|failed|already|timed? ?out"
    r"|out of|too many|no module|does not|is locked|mismatch|exceeded|no space|invalid|undefined"
    r"|expired|missing|unauthori[sz]ed|forbidden|detected|unknown|unexpected|unsupported|conflict|corrupt|fatal|exists",
    re.IGNORECASE,
)
_PLAIN_ERROR = regex(
    r"\b(?:(?:fails?|dies|crashes|errors) (?:with|on)|you (?:see|get|hit)|complain(?:s|ing)?(?: about| that| of)?"
    r"|says?(?: that)?|(?:warns?|warning|errors?) about"
    r"|reports) (?:an? |the )?([a-z\0][a-z0-9' \0-]{6,70}?)(?: errors?)?(?= [,.;:(]| when| on | then|$)"
)
# Other ways to say what grammar.py knows by one word
_PARAPHRASES = [
    (regex(pattern), plain)
    for pattern, plain in [
        (r"\b(?:(?:stay|keep) (?:away from|out of)|steer clear of|refrain from|under no circumstances)\b", "never"),
        (r"\b(?:moved|migrated|switched)(?: away| over)? (?:from|off) (\S+) to\b", r"avoid \1 , use"),
        (r"\bleave (?:it|that|this|those|them) (?:to|for) (?:me|us|a human|ci)\b", "never do it"),
        (r"\bmust (?:stay|remain) (?:\S+ ){0,3}(?:identical|unchanged|untouched|as (?:is|they are))\b", "are frozen"),
        (r"\b(?:it's|it is) (?:never|not) (?:ok|okay|safe|acceptable|allowed) to\b", "never"),
        (r"(?:, )?\b(?:under any circumstances|for any reason|whatever happens)(?: ,)?", ""),
        (r"^(?:(?:you )?(?:just )?)(changed|edited|touched|added|modified|updated) ", r"after you \1 "),
        (r"\bis (?:never|not) the (?:fix|answer|solution)\b", "is forbidden"),
        (r"\bthe user (?:does not|doesn't|never) wants?(?: me)?(?: to)?\b", "never"),
        (r"\b(?:i|we) (?:must|should) (?:never|not)\b", "never"),
        (r"(?:\b(?:on|in) )?\b(?:anything|anywhere|everything) but\b", "except"),
        (r"\b(?:never|don't|do not) (?:omit|leave out|(?:drop|skip)(?= the \0\d+ (?:flag|step)))", "always pass"),
        (r"(?<=\d) with no (?=number|value)", " without a "),
        (r"\b(?:any|every|each|an) (?:edit|change|update) (?:to|of|in) (\0\d+)", r"when you change \1 ,"),
        (r"\boff the table\b", "forbidden"),
        (r"\bhands off (?=(?:the |our |all |any )?\0)", "never touch "),
        (r"\b(?:is|are) (?:not|never) (?:something|for you|yours|your job|your call)\b", "is forbidden"),
        (r"(?:^|(?<=\. ))(?:heads[- ]up|note|fyi|reminder|warning|careful|important|psa|tip|gotcha|btw) [:,;] ", ""),
        (r"^(?:note|remember|be aware|keep in mind|bear in mind|fyi|heads[- ]up)(?: that)? (?=\0)", ""),
        (r"\b(?:we )?no longer use\b", "never use"),
        (r"\b(?:you are|you're) (?:not|never)(?: allowed| permitted| supposed)? to\b", "never"),
        (r"\bi (?:don't|do not|never) want (?:you|to see you)(?: ever)?(?: to)?\b", "never"),
        (r"\b(?:on|for|after) (?:any|every|each) (\0\d+)(?: files?)? (?:that )?you (?=\w)", r"when you change \1 , "),
    ]
]
_TROUBLE = regex(
    r"\b((?:if|when|whenever) (?:the |a )?(?!(?:you|i|we) )\S+) (?:reports|hits|throws|can't|cannot|fails to"
    r"|is unable to|(?:blocks|hangs|is stuck) waiting (?:for|on)|is rejected (?:as|with|for))"
    r" (?:the |a )?([a-z][a-z' -]{2,50}?)"
    r"(?= [,.;:(]| when| then|$)"
)
_SYMPTOM = regex(
    r"(?<!\S)((?:connection (?:refused|reset)|permission denied|segmentation fault|out of memory|no space left"
    r"|(?:address )?already in use|too many open files)(?: on port \d+)?|(?<=code )\d{2,3}|(?:(?<=^a )"
    r"|(?<=http )|(?<=get a )|(?<=see a )|(?<=with a )|(?<=returns )|(?<=returns a ))[45]\d\d)(?!\S)"
)


class _Phrases:
    def __init__(self, kind: Kind, table: dict[str, tuple[str, ...]]) -> None:
        self.pattern = regex(r"(?<!\S)(?:" + "|".join(f"({phrase})" for phrase in table) + r")(?!\S)")
        self._mentions = [Mention(kind, texts) for texts in table.values()]

    def marked(self, outline: str, mentions: list[Mention]) -> str:
        return self.pattern.sub(lambda found: mark(self._mentions[(found.lastindex or 1) - 1], mentions), outline)


_AILMENTS = _Phrases(Kind.ERROR, AILMENTS)
_IDIOMS = _Phrases(Kind.CODE, IDIOMS)
_ACTIVITIES = _Phrases(Kind.ACTIVITY, ACTIVITIES)
_FILE_KINDS = _Phrases(Kind.FILE_KIND, FILE_KINDS)


def is_activity(word: str) -> bool:
    return bool(_ACTIVITIES.pattern.match(word))


def mark(mention: Mention, mentions: list[Mention]) -> str:
    """Adds it to `mentions`, and gives the word that stands for it: a NUL and its number."""
    mentions.append(mention)
    return f"\0{len(mentions) - 1}"


def outlined(words: list[str], mentions: list[Mention]) -> list[str | Mention]:
    """`words` has the marks of `mentions` in it."""

    def error(told: str) -> str:
        return mark(Mention(Kind.ERROR, (_told(told),)), mentions)

    def plain_error(found: re.Match[str]) -> str:
        if found[0].startswith(("you", "say", "reports")) and not SOUNDS_WRONG.search(found[0]):
            return found[0]
        if found[1][0] == "\0" and mentions[int(found[1].split()[0][1:])].kind is Kind.ERROR:
            return found[0]
        return "sees " + error(re.sub(r"\0(\d+)", lambda number: mentions[int(number[1])].texts[0], found[1]))

    outline = _PLAIN_ERROR.sub(plain_error, " ".join(words))
    if re.search(r"\b(?:if|when|whenever)\b", outline):
        outline = _AILMENTS.marked(outline, mentions)
    outline = _TROUBLE.sub(lambda found: f"{found[1]} sees {error(found[2])}", outline)
    for phrase, plain in _PARAPHRASES:
        outline = phrase.sub(plain, outline)
    outline = _SYMPTOM.sub(lambda found: error(found[1]), outline)
    for phrases in (_IDIOMS, _ACTIVITIES, _FILE_KINDS):
        outline = phrases.marked(outline, mentions)
    return [mentions[int(word[1:])] if word[0] == "\0" else word for word in outline.split()]


def _told(words: str) -> str:
    """An error told in one's own words is known by the ones that matter, in any order."""
    words = words.partition(" from ")[0]  # the tool that says it need not name itself
    kept = [word for word in words.split() if word not in PROSE]
    firm = [word for word in kept if word not in SOFT_WORDS]
    return "".join(f"{word}{TOLD}" for word in (firm if len(firm) > 1 or kept[:1] == ["find"] else kept))

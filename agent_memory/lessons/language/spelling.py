"""A hasty or roundabout lesson in plain words, so that the readers need to know each in one form only."""

import re

from agent_memory.lessons.language.voice import as_orders
from agent_memory.text.patterns import regex

_SHORTHAND = {
    **{f"{verb}nt": f"{verb}n't" for verb in ("do", "does", "did", "is", "are", "should", "must", "wo", "ca")},
    "theres": "there's",
    "thats": "that's",
    "youre": "you're",
    "theyre": "they're",
    "u": "you",
    "ur": "your",
    "em": "them",
    "'em": "them",
    "w/o": "without",
    "w/": "with",
    "b4": "before",
    "thru": "through",
    **dict.fromkeys(["bc", "b/c", "cuz", "coz"], "because"),
    **dict.fromkeys(["pls", "plz"], "please"),
    **dict.fromkeys(["lol", "lmao", "btw", "tbh", "ffs", "smh"], ","),
}
_WORD = regex(r"`[^`]*`|\"[^\"]*\"|(?<!\S)[a-zA-Z'/4]+(?=[\s,.;!]|$)")
_BOLD = regex(r"(?<![\w/*])\*\*(?=[\w`])([^*\n]{1,200})\*\*(?![/*])")
_OPENING = r"(?:^|(?<=[.;:,!] ))"
_WORDINGS = [
    (regex(wording, re.IGNORECASE), plain)
    for wording, plain in [
        (r"\b(use )the \w+ \(([^\s()]{2,40})\)", r"\1\2"),  # "use the wrapper (./gradlew)"
        (r"\bwe (?:don't|do not|never) (?:do|allow|want|permit|accept)\b", "never use"),
        (
            rf"{_OPENING}(?:let's not|resist the (?:urge|temptation) to|there(?:'s| is) no reason to(?: ever)?)\b",
            "don't",
        ),
        (rf"{_OPENING}no more\b", "no"),
        (r"\b(?:has|have) no (?:place|business)(?: being)?\b", "is banned"),
        (r"\b(?:is|are) not (?:ok|okay|acceptable|welcome)\b", "is banned"),
    ]
]


def plainly(text: str) -> str:
    return as_orders(_spelled_out(text))


def _spelled_out(text: str) -> str:
    text = _WORD.sub(lambda word: _SHORTHAND.get(word[0].lower(), word[0]), text.replace("’", "'"))
    text = _BOLD.sub(r"\1", text)
    for wording, plain in _WORDINGS:
        text = wording.sub(plain, text)
    return text

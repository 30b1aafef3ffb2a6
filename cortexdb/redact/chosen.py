"""Passwords that look like those that people choose: a word, then digits, then perhaps a symbol.

Versions and examples are built so too (`Python311`, `user123`). So one counts only if a symbol makes it a password, or
if its sentence or command is about logging in.
"""

import re
from collections.abc import Iterator

from cortexdb.redact import names, values
from cortexdb.redact.values import Span

_CONTEXT = 160  # characters to each side

_CHOSEN = re.compile(
    r"""(?: (?<![A-Za-z0-9_.@$#%\\-]) | (?<=\\n) )
        (?P<stem> (?:@(?=[a-z]+0))? [A-Za-z][A-Za-z@$0-9-]{2,28}?[A-Za-z@0] )
        (?P<joint>[!#$&*@_]?) (?P<digits>\d{1,8}+) (?P<symbols>[!#$%&*@]{0,3}+)
        (?= [.,;:?]? (?:$|[\s"'`)|\]]|\\n|[^\x00-\x7f]) )""",
    re.VERBOSE,
)
_HINT = re.compile(r"[A-Za-z][!#$&*@_]?\d")
_NUMBERED_THINGS = """user test session order item issue task ticket step phase part page line row case example sample
    demo file node python postgres postgresql mysql redis ubuntu debian windows server host worker port error http
    status version release sprint branch commit team project app java react angular chrome manylinux token table
    office logo icon build"""
_NUMBERED = frozenset(_NUMBERED_THINGS.split())
_PASSWORDS = rf"(?i)passw|passphrase|pwd|\bpw\b|\bcreds?\b|credential|identified by|{names.PASSWORD_ABROAD}"
_LOGGING_IN = r"(?i)\b(?:log(?:ged)?|sign)[ -]?in|\b(?:admin|root|sudo|ssh|wifi|unlock|username|basic)\b|ログイン|登录"
_AFTER_A_USER = r"(?:\w / |\w@[\w.-]+\.[a-z]+[ :,]+| /p:)$"
_SENTENCE_END = r"[.?!]\s|。|\n(?!\|)"  # a table is one sentence, since its heading speaks for every row


# Any build will do if it meets password rules in full, with both cases, a digit and a symbol inside it.
_MIXED = r"""(?x) (?<![\w.@$#%&*^!/\\=-]) (?=[A-Za-z0-9]{1,30}+[!#$%&*^_][A-Za-z0-9]) [\w!#$%&*^]{8,32}+
    (?= [.,;:?]? (?:$|[\s"'`)|]|[^\x00-\x7f]) )"""
_CELL = r".*!\$?[A-Z]{1,3}\$?\d*"  # Sheet1!A1


def spans(text: str) -> Iterator[Span]:
    if not _HINT.search(text):
        return
    for word in re.finditer(_MIXED, text, re.ASCII):
        if values.looks_like_strong_password(word[0]) and _is_mixed_password(text, word):
            yield word.span()
    for word in _CHOSEN.finditer(text):
        if _could_be_password(word) and (_is_password_anywhere(word) or _is_about_logging_in(text, word)):
            yield word.span()


def _is_mixed_password(text: str, word: re.Match[str]) -> bool:
    """Names in code hold `_`, `$` and `#` too, so with those it must be what a few words about a password lead to."""
    if word[0] in (word[0].lower(), word[0].upper()) or re.fullmatch(_CELL, word[0]):
        return False
    if re.search(r"\w!\w", word[0]):
        return True
    before = text[max(0, word.start() - 60) : word.start()]
    is_led_to = re.search(_PASSWORDS, " ".join(re.split(_SENTENCE_END, before)[-1].split()[-4:]))
    ends_clause = re.match(r"""["'`]?(?:[.,;)\n]|$|[^\x00-\x7f])""", text[word.end() : word.end() + 2])
    return bool(is_led_to and ends_clause and re.search(r"[!#$%&*^]|\d{4}", word[0]))


def _could_be_password(word: re.Match[str]) -> bool:
    stem, symbols = word["stem"], word["symbols"].strip("*")  # asterisks may be Markdown's
    if re.fullmatch(r"(?i)[0-9a-f-]+", stem) or re.search(r"\d\d|-\d|-$", stem) or stem.isupper():
        return False  # a hash, a date or a ticket
    if stem.lower().rpartition("-")[2] in _NUMBERED or (word["joint"] in ("@", "#", "_") and len(word["digits"]) < 3):
        return False
    is_word = not re.search(r"[A-Za-z]\d|\d[A-Z]", re.sub(r"(?<=[A-Za-z])[0134](?=[a-z@0])", "", stem))
    return is_word and bool(symbols or len(word["digits"]) >= 2) and values.looks_like_password(word[0])


def _is_password_anywhere(word: re.Match[str]) -> bool:
    return len(word[0]) >= 8 and bool(word["symbols"].strip("*%") or word["joint"] in ("!", "$", "&"))


def _is_about_logging_in(text: str, word: re.Match[str]) -> bool:
    before = re.split(_SENTENCE_END, text[max(0, word.start() - _CONTEXT) : word.start()])[-1]
    after = re.split(_SENTENCE_END, text[word.end() : word.end() + _CONTEXT])[0]
    if re.search(r"/\S*/$|\.\S*/$", before) or names.last_mention(before[-30:]) == "identifier":
        return False  # it ends a path, or is called a name or an id
    if re.search(_PASSWORDS, f"{before} {after}"):
        return True
    could_be_version = len(word["digits"]) < 3 and not word["symbols"] and "@" not in word["stem"]
    is_in_place = re.search(_AFTER_A_USER, before[-60:])
    return bool(is_in_place or (not could_be_version and re.search(_LOGGING_IN, f"{before} {after}")))

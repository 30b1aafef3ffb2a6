"""Secrets that are known only by the name in front of them, as in `DB_PASSWORD=...`.

The same names fill ordinary code and prose, so both the name and the value are weighed.
"""

import re
from collections.abc import Iterator
from enum import Enum, auto

HINTS = ["pass", "pwd", "secret", "token", "key", "credential"]


class Kind(Enum):
    PASSWORD = auto()  # any value can be one
    KEY = auto()
    TOKEN = auto()  # parsers and paged APIs have tokens too, so its value must look made by a machine


_KEYS = "api|access|private|account|auth|signing|encryption"
_KEYWORD = rf"pass(?:word|wd|phrase)?|pwd|secret|token|credential|(?:{_KEYS})[_-]?key"
_NAME = re.compile(rf"(?P<before>.*)(?P<keyword>{_KEYWORD})s?(?P<after>.*)", re.IGNORECASE)
_NAME_START = re.compile(r"[\w-]{0,48}\Z")
_PLAIN_ENDING = re.compile(r"(?:[_-]?(?:\d+|key|base|value|prod|production|staging|dev|test|live|ci))*", re.IGNORECASE)
_ABOUT_A_SECRET = re.compile(
    r"_(?:FILE|PATH|DIR|URL|NAME|ID|TYPE|LEN|LENGTH|MIN|MAX|COUNT|LIMIT|TTL|EXPIR|REQUIRED|RESET)"
)
_NO_SECRET_BEFORE = re.compile(r"(?:^|[_-])(?:max|min|num|next|page|eos|bos|pad|no)[_-]?$", re.IGNORECASE)
_OWNER = re.compile(r"(?:db|user|admin|root|smtp|mail|ftp|sql|redis|auth|proxy|ssh)[_-]?$", re.IGNORECASE)

_NAMED = re.compile(
    rf"""(?:{_KEYWORD})[\w-]{{0,32}}+(?P<sign>
        :[ ]{{1,8}}+[|>][-+]?\r?\n[ ]{{1,60}}+     # a block of YAML
      | (?:\\?["'`]\]?|\*\*)?[ \t]{{0,60}}+
        (?::[ ]?(?:str|string)[ ]?=|=>|:=|=(?!=)|:(?!:))(?:\*\*(?=[ ]))?[ \t]{{0,60}}+
      | ["']?\r?\n[ ]{{0,60}}+value:[ ]+      # Kubernetes
      | [ ](?:is[ ])? | >
    )""",
    re.IGNORECASE | re.VERBOSE,
)
_QUOTED = re.compile(r'''("""|\\"|["'`])((?:(?!\1)(?:\\.|[^\n])){1,1024}+)\1''')
_BARE = re.compile(r"""["'`]?\S{1,4096}""")
_CLOSERS = ",;)]}\"'`"
_STAND_IN = re.compile(
    r"\[REDACTED.*|\$[A-Za-z_]+|\$[A-Z_][A-Z0-9_]*|\$[{(].*|\{\{.*|\{\w*\}?|%s"
    r"|<[\w -]+>?|\*+|\.\.\.|(?i:none|null|true|false)"
)
_CODE = re.compile(r"[A-Za-z_][A-Za-z_.]*[(\[].*|(?:self|this|os|process|config|settings|args)\.[A-Za-z_.]+")
_TYPES = frozenset({"str", "string", "bytes", "text", "int", "any", "required", "secretstr"})
_LINE_END = re.compile(r"[ \t]{0,60}(?:$|[\r\n#])")


def kind_of(name: str) -> Kind | None:
    """What a variable or key of this name holds, if it is a secret."""
    parts = _NAME.fullmatch(name[-100:])
    if not parts or _NO_SECRET_BEFORE.search(parts["before"]):
        return None
    keyword, after = parts["keyword"].lower(), parts["after"]
    if not (
        _PLAIN_ENDING.fullmatch(after) or (name.isupper() and after[0] == "_" and not _ABOUT_A_SECRET.search(after))
    ):
        return None
    if keyword == "pass" and not (
        _OWNER.search(parts["before"]) or (name.isupper() and parts["before"][-1:] in ("", "_"))
    ):
        return None
    if keyword.startswith(("pass", "pwd")):
        return Kind.PASSWORD
    return Kind.TOKEN if keyword in ("token", "credential") and not name.isupper() else Kind.KEY


def is_stand_in(value: str) -> bool:
    return _STAND_IN.fullmatch(value) is not None


def looks_generated(value: str) -> bool:
    mixed = any(c.isdigit() for c in value) and any(c.isalpha() for c in value)
    return " " not in value and (len(value) >= 24 or (mixed and len(value) >= 6))


def spans(text: str) -> Iterator[tuple[int, int]]:
    """Where the secret values are, in order."""
    position = 0
    while named := _NAMED.search(text, position):
        position = named.end()
        prefix = _NAME_START.search(text[max(0, named.start() - 48) : named.start()])
        name = (prefix[0] if prefix else "") + text[named.start() : named.start("sign")]
        if (kind := kind_of(name)) and (span := _value(text, named, name, kind)):
            position = span[1]
            yield span


def _value(text: str, named: re.Match[str], name: str, kind: Kind) -> tuple[int, int] | None:
    sign, start = named["sign"], named.end()
    if sign == ">":
        end = text.find(f"</{name}>", start, start + 1024)
        return (start, end) if end > start and not is_stand_in(text[start:end]) else None
    by_space = sign.strip().lower() in ("", "is")
    if (name == "PASS" and "=" not in sign) or text.endswith(f"${{{name}", 0, named.start("sign")):  # "PASS: a test"
        return None
    if quoted := _QUOTED.match(text, start):
        if by_space and sign == " " and not (kind is Kind.PASSWORD and quoted[1] == "'") and not name.startswith("--"):
            return None
        secret = not is_stand_in(quoted[2]) and (kind is not Kind.TOKEN or looks_generated(quoted[2]))
        return quoted.span(2) if secret else None
    if not (bare := _BARE.match(text, start)) or not (value := bare[0].rstrip(_CLOSERS)) or is_stand_in(value):
        return None
    end = start + len(value)
    if name.isupper() and sign == "=":  # in a shell, whatever follows is the value
        return None if name.endswith("PWD") and value.startswith("/") else (start, end)
    if _CODE.fullmatch(value) or value.lower() in _TYPES or (value.lower() == name.lower() and end < bare.end()):
        return None
    if by_space:
        is_setting = name.startswith("--") or text.endswith(f"ENV {name}", 0, named.start("sign"))
        is_stated = sign != " " and kind is not Kind.TOKEN  # "the password is ..."
        secret = (is_setting and name.isupper()) or ((is_setting or is_stated) and looks_generated(value))
    elif kind is Kind.TOKEN:
        secret = looks_generated(value)
    else:  # a plain word is a value only where a sentence does not go on
        is_word = value.rstrip(".!?").replace("-", "").replace("_", "").isalpha()
        secret = sign == "=" or not is_word or _LINE_END.match(text, bare.end()) is not None
    return (start, end) if secret else None

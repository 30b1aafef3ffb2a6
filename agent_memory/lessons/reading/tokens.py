"""A lesson's words and quoted spans, and what their shape alone tells."""

import re
from dataclasses import dataclass
from enum import Enum, auto

from agent_memory.lessons.language.english import ASIDES, PROSE, TOOL_NOUNS
from agent_memory.lessons.language.sources import EXTENSIONS, FILE_NAMES
from agent_memory.lessons.language.tools import PROGRAMS
from agent_memory.text.patterns import regex
from agent_memory.text.words import wordlist

LONGEST_READ = 1_500
_TOKEN = regex(
    r"""`+(?P<code>[^`]{1,300})`+|["“](?P<quote>[^"“”\n]{1,300})["”]|(?<![\w(])'(?P<single>[^'\n]{1,200})'(?!\w)"""
    r"|(?P<stop>\n|—|\s-{1,2}\s(?!-)|[(,;])|(?P<word>(?:[^\s`,;—{]|\{[^\s{}]{0,80}\}|\{)+)"
)
BRANCHES_AND_STAGES = wordlist("main master develop trunk prod production staging")
ADDRESS = regex(r"\d{1,3}(?:\.\d{1,3}){3}(?:[/:]\d+)?|localhost:\d+|\w+://\S+|\.[A-Z][a-z]\w+")
_METHODS = (".only", ".skip", ".then", ".first", ".all")


class Kind(Enum):
    COMMAND = auto()
    ACTIVITY = auto()
    OPTION = auto()
    FILE = auto()
    FILE_KIND = auto()
    CODE = auto()
    ERROR = auto()


COMMANDS = (Kind.COMMAND, Kind.ACTIVITY)
FILES = (Kind.FILE, Kind.FILE_KIND)


@dataclass(frozen=True)
class Mention:
    kind: Kind
    texts: tuple[str, ...]


@dataclass(frozen=True)
class Token:
    text: str
    quote: str = ""


def tokens_of(text: str) -> list[Token]:
    tokens: list[Token] = []
    for found in _TOKEN.finditer(text.replace("\0", "")):
        kind = found.lastgroup or ""
        if kind == "stop":
            tokens.append(Token({"\n": ".", ",": ",", "(": "("}.get(found[0], ";")))
        elif kind != "word":
            tokens += [Token(found[kind].strip(), kind)] if found[kind].strip() else []
        elif found[0] == "/":
            tokens.append(Token("or"))
        elif re.fullmatch(r"!!|(?:try|as|panic|todo|dbg|println|unwrap)!", found[0].rstrip(".")):
            tokens += [Token(found[0].rstrip(".")), Token("." * found[0].endswith("."))]
        elif found[0] in (".", "..", "./...") and text[found.start() - 1] == " ":
            tokens.append(Token(found[0], "argument"))
        else:
            word = found[0].rstrip(".:!?" if "(" in found[0] else ".:!?)")
            word = word.strip("*") if word.strip("*").isalpha() and word[0] == word[-1] else word
            tokens += [Token(word)] if word else []
            if word != found[0]:
                tokens.append(Token({":": ":", ")": ",", "*": ""}.get(found[0][-1], ".")))
    return [token for token in tokens if token.text]


def is_name(word: str) -> bool:
    """It has none of the marks of an English word around a command."""
    is_english = word in PROSE or word in TOOL_NOUNS or word in ASIDES
    return not is_english and bool(re.fullmatch(r"[a-z][a-z0-9_-]+(?<!s)(?<!ly)(?<!ed)(?<!ing)", word))


def is_folder(text: str, before: list[str], following: str) -> bool:
    """Files lie only in folders, so "anything under vendor" names one, slash or no slash."""
    holds_files = re.fullmatch(r"(?:files?|anything|everything|nothing) (?:in|under|inside)", " ".join(before[-2:]))
    is_plain = re.fullmatch(r"[a-z][a-z0-9_-]+", text) and text not in PROSE | BRANCHES_AND_STAGES | {
        "place",
        "parallel",
    }
    ends = following in PROSE or following in ",.;:("
    return bool(holds_files and is_plain and ends) and text not in PROGRAMS


def is_path(text: str) -> bool:
    if " " in text or "(" in text or "://" in text or text.startswith("@") or ADDRESS.fullmatch(text):
        return False
    if text in _METHODS:
        return False
    if text in FILE_NAMES or text in ("node_modules", "__pycache__"):
        return True
    stem, dot, extension = text.rpartition(".")
    if text.lower() in ("node.js", "next.js", "vue.js", "process.env", "import.meta.env"):
        return False
    if dot and (extension in EXTENSIONS or extension[:1] in ("{", "*") or re.fullmatch(r"\.[a-z][\w.-]+", text)):
        return bool(stem or extension)
    return "/" in text and len(text) > 1 and text.lower() not in ("and/or", "ci/cd", "i/o", "read/write", "w/o", "w/")

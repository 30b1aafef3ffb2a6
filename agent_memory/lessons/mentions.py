"""The commands, options, files, code and errors that a lesson names, picked out from the words around them."""

import re
from dataclasses import dataclass
from enum import Enum, auto

from agent_memory.lessons import vocabulary as known
from agent_memory.lessons.shell import program_name

LONGEST_READ = 1_500

_TOKEN = re.compile(
    r"""`+(?P<code>[^`]{1,300})`+|["“](?P<quote>[^"“”\n]{1,300})["”]|(?<![\w(])'(?P<single>[^'\n]{1,200})'(?!\w)"""
    r"|(?P<stop>\n|—|\s-{1,2}\s(?!-)|[(,;])|(?P<word>(?:[^\s`,;—{]|\{[^\s{}]{0,80}\}|\{)+)"
)
_FLAG = re.compile(r"--?[A-Za-z][\w:.-]*(?:[= ].*)?|-9")
_VARIABLE = re.compile(r"(?:export )?[A-Z][A-Z0-9_]+=\S*(?: [A-Z][A-Z0-9_]+=\S*)*")
_ERROR_NAME = re.compile(
    r"(?:\w+(?:\.|::))*[A-Z]\w+(?:Error|Exception|Warning|NotFound|Denied|Exceeded|BackOff|Killed)"
    r"|ERR_\w+|SIG[A-Z]{3,4}"
    r"|E(?!RROR|XPLAIN|XISTS|MAIL|XPOSE|NTRY|DITOR)[A-Z]{4,}|(?:E|TS|CS|P|ORA-|MSB|NU|LNK)\d{3,5}"
)
_SOUNDS_WRONG = re.compile(
    r"error|exception|cannot|can't|could ?n[o']t|unable|not found|no such|denied|refused|failed|already|timed? ?out"
    r"|out of|too many|no module|does not|is locked|mismatch|exceeded|no space|invalid|undefined",
    re.IGNORECASE,
)
_REPORTS = re.compile(
    r"\b(?:(?:fails?|failing|dies?|crash(?:es)?|errors?(?: out)?|exits?|aborts?) with|see|seeing|get|hit|says?|throws?"
    r"|raises?|reports?|prints?|complains(?: about| that| of)?|error|message)(?: an?| the)?(?: :)?$"
)
_PLAIN_ERROR = re.compile(
    r"\b(?:(?:fails?|dies|crashes|errors) (?:with|on)|you (?:see|get|hit)|complains (?:about|that)|says) (?:an? |the )?"
    r"([a-z][a-z0-9' -]{6,70}?)(?: errors?)?(?= [,.;:]| when| on | then|$)"
)
_SYMPTOM = re.compile(
    r"(?<!\S)((?:connection (?:refused|reset)|permission denied|segmentation fault|out of memory|no space left"
    r"|address already in use|too many open files)(?: on port \d+)?|(?<=code )\d{2,3}|(?:(?<=^a )"
    r"|(?<=http ))[45]\d\d)(?!\S)"
)
_CODE = re.compile(
    r"[A-Za-z_]\w+(?:(?:\.|::)[A-Za-z_]\w+)+(?:\(.*)?|\.?[\w.]+!?\(.*|[@!][a-z][\w-]+|\w+!|[a-z]+[A-Z]\w+"
)
_SCRIPT = re.compile(r"(?:\./|(?:\S*/)?(?:bin|scripts?)/)[\w./-]*\w|[\w./-]+\.sh")
_ACTIVITY = re.compile(r"(?<!\S)(?:" + "|".join(f"({phrase})" for phrase in known.ACTIVITIES) + r")(?!\S)")
_FILE_KIND = re.compile(r"(?<!\S)(?:" + "|".join(f"({phrase})" for phrase in known.FILE_KINDS) + r")(?!\S)")
_IDIOM = re.compile(r"(?<!\S)(?:" + "|".join(f"({phrase})" for phrase in known.IDIOMS) + r")(?!\S)")
_IDIOMS = list(known.IDIOMS.values())
_ACTIVITIES, _FILE_KINDS = list(known.ACTIVITIES.values()), list(known.FILE_KINDS.values())
_RUNS = frozenset(["run", "running", "execute", "invoke", "rerun", "re-run", "ran"])
_USES = _RUNS | {"use", "using", "not", "of", "than", "with", "prefer", "over", "via", "bare", "plain", "prefix"}
_SQL_VERBS = frozenset(["DROP", "TRUNCATE", "DELETE", "ALTER", "FLUSHALL", "FLUSHDB"])
_FOLDER_WORDS = frozenset(["folder", "directory", "dir"])


class Kind(Enum):
    COMMAND = auto()
    ACTIVITY = auto()
    OPTION = auto()
    FILE = auto()
    FILE_KIND = auto()
    CODE = auto()
    ERROR = auto()


@dataclass(frozen=True)
class Mention:
    kind: Kind
    texts: tuple[str, ...]


@dataclass(frozen=True)
class _Token:
    text: str
    quote: str = ""


def read_words(text: str) -> list[str | Mention]:
    """The lesson as lower-case words, punctuation and mentions."""
    tokens = _tokens(text[:LONGEST_READ].replace("’", "'").replace("**N", "N"))
    mentions: list[Mention] = []
    words: list[str] = []

    def mark(kind: Kind, *texts: str) -> str:
        mentions.append(Mention(kind, texts))
        return f"\0{len(mentions) - 1}"

    position = 0
    while position < len(tokens):
        kind, spelled, end = _mention_at(tokens, position, words)
        words.append(mark(kind, spelled) if kind else spelled.lower())
        position = end

    def plain_error(found: re.Match[str]) -> str:
        if found[0].startswith(("you", "says")) and not _SOUNDS_WRONG.search(found[0]):
            return found[0]
        return "sees " + mark(Kind.ERROR, _gist(found[1]))

    outline = _PLAIN_ERROR.sub(plain_error, " ".join(words))
    outline = _SYMPTOM.sub(lambda found: mark(Kind.ERROR, _gist(found[1])), outline)
    outline = _IDIOM.sub(lambda found: mark(Kind.CODE, *_IDIOMS[(found.lastindex or 1) - 1]), outline)
    outline = _ACTIVITY.sub(lambda found: mark(Kind.ACTIVITY, *_ACTIVITIES[(found.lastindex or 1) - 1]), outline)
    outline = _FILE_KIND.sub(lambda found: mark(Kind.FILE_KIND, *_FILE_KINDS[(found.lastindex or 1) - 1]), outline)
    return [mentions[int(word[1:])] if word[0] == "\0" else word for word in outline.split()]


def _gist(words: str) -> str:
    """An error told in one's own words is known by the ones that matter, in any order."""
    return " … ".join(word for word in words.split() if word not in known.PROSE)


def _tokens(text: str) -> list[_Token]:
    tokens: list[_Token] = []
    for found in _TOKEN.finditer(text.replace("\0", "")):
        kind = found.lastgroup or ""
        if kind == "stop":
            tokens.append(_Token({"\n": ".", ",": ",", "(": ","}.get(found[0], ";")))
        elif kind != "word":
            tokens += [_Token(found[kind].strip(), kind)] if found[kind].strip() else []
        elif found[0] in (".", "..", "./...") and text[found.start() - 1] == " ":
            tokens.append(_Token(found[0], "argument"))
        else:
            word = found[0].rstrip(".:!?" if "(" in found[0] else ".:!?)")
            word = word.strip("*") if word.strip("*").isalpha() and word[0] == word[-1] else word
            tokens += [_Token(word)] if word else []
            if word != found[0]:
                tokens.append(_Token({":": ":", ")": ",", "*": ""}.get(found[0][-1], ".")))
    return [token for token in tokens if token.text]


def _mention_at(tokens: list[_Token], position: int, before: list[str]) -> tuple[Kind | None, str, int]:
    token = tokens[position]
    text, end = token.text, position + 1
    last = before[-1] if before else ""
    following = tokens[end].text if end < len(tokens) else ""
    if token.quote == "argument":
        return None, ".", end
    if token.quote and before[-2:] not in (["ending", "in"], ["ending", "with"]):
        return _quoted_kind(token, before, following), text, end
    if _FLAG.fullmatch(text):
        if following.isdigit() or following == "auto":
            return Kind.OPTION, f"{text} {following}", end + 1
        return Kind.OPTION, text, end
    if _VARIABLE.fullmatch(text):
        return Kind.OPTION, text, end
    if _ERROR_NAME.fullmatch(text):
        return Kind.ERROR, text, end
    program = program_name(text)
    if program in known.PROGRAMS or program in known.AMBIGUOUS_PROGRAMS or _SCRIPT.fullmatch(text):
        stop = _command_end(tokens, position, last in _RUNS)
        spelled = " ".join([text if "/" in text else text.lower(), *(word.text for word in tokens[end:stop])])
        if _is_path(text) and stop == end and last not in _USES:
            return Kind.FILE, text, end
        if stop > end or program not in known.AMBIGUOUS_PROGRAMS or (last in _USES and text.islower()):
            return Kind.COMMAND, spelled, stop
    if last in _RUNS and text not in known.PROSE and (_FLAG.fullmatch(following) or re.search(r"\w[:_-]\w", text)):
        stop = _command_end(tokens, position, True)
        return Kind.COMMAND, " ".join(word.text for word in tokens[position:stop]), stop
    if before[-2:] in (["ending", "in"], ["ending", "with"]) and "." in text:
        return Kind.FILE, f"*{text.lstrip('*')}", end
    if _is_path(text) or (following in _FOLDER_WORDS and text not in known.PROSE):
        return Kind.FILE, text, end
    if re.fullmatch(r"[a-z]+(?::[a-z_]+)+", text):
        return Kind.COMMAND, text, end
    if _CODE.fullmatch(text) or (
        following in ("calls", "type", "keyword") and last in _USES | {"no", "the", "add", "leave"}
    ):
        return Kind.CODE, text, end
    if text in _SQL_VERBS:
        two = following.isupper() and following.isalpha()
        return Kind.CODE, f"{text} {following}" if two else text, end + two
    if last in ("import", "importing") and text not in known.PROSE:
        return Kind.CODE, text, end
    return None, text, end


def _quoted_kind(token: _Token, before: list[str], following: str) -> Kind:
    text = token.text
    words = text.split()
    last = before[-1] if before else ""
    program = program_name(next((word for word in words if "=" not in word), ""))
    is_program = program in known.PROGRAMS or program in known.AMBIGUOUS_PROGRAMS
    if _FLAG.fullmatch(text) or _VARIABLE.fullmatch(text):
        return Kind.OPTION
    reported = _REPORTS.search(" ".join(before[-4:])) or following in ("error", "errors", "means", "appears")
    if _ERROR_NAME.fullmatch(words[0].rstrip(":")) and (len(words) == 1 or words[0][-1] == ":"):
        return Kind.ERROR
    if (
        reported
        and not (is_program and token.quote == "code" and not _SOUNDS_WRONG.search(text))
        and not _is_path(text)
    ):
        return Kind.ERROR
    if (
        len(words) > 1
        and _SOUNDS_WRONG.search(text)
        and not is_program
        and (token.quote != "code" or last in ("", "on", "if", "."))
    ):
        return Kind.ERROR
    if len(words) == 1 and _is_path(text):
        runs = last in _RUNS or (_SCRIPT.fullmatch(text) and (last in _USES or text[:2] == "./" or is_program))
        return Kind.COMMAND if runs and "*" not in text and text[-1] != "/" else Kind.FILE
    if following in _FOLDER_WORDS:
        return Kind.FILE
    if last in ("import", "importing"):
        return Kind.CODE
    shell_like = len(words) > 1 and (_SCRIPT.fullmatch(words[0]) or any(_FLAG.fullmatch(word) for word in words))
    has_verb = len(words) > 1 and words[0].islower() and words[1] in known.SUBCOMMANDS and words[0] != "import"
    is_task = re.fullmatch(r"[a-z]+(?::[a-z_]+)+", text)
    return Kind.COMMAND if is_program or last in _RUNS or shell_like or has_verb or is_task else Kind.CODE


def _command_end(tokens: list[_Token], start: int, is_run: bool) -> int:
    """Where a command written without quotes gives way to the sentence again."""
    position = start + 1
    while position < len(tokens) and position - start < 10:
        token, previous = tokens[position], tokens[position - 1].text
        word = token.text
        if token.quote == "argument":
            return position + 1
        if token.quote or word in known.PROSE or word in ",.;:":
            break
        is_first = position == start + 1
        is_english = is_first and previous.lower() in known.AMBIGUOUS_PROGRAMS
        if not (
            word in known.SUBCOMMANDS
            or word.startswith("-")
            or (re.search(r"[/:=.*@~\d_]", word) and not (is_english and word[0].isdigit()))
            or (word in known.PROGRAMS | known.AMBIGUOUS_PROGRAMS and not is_english)
            or (previous in known.RUNS_TASKS and (is_run or not is_english or "-" in word))
            or (is_first and is_run and not word.endswith(("ly", "s")))
            or previous in ("-n", "-p", "-m", "-e", "--profile", "--context", "--env", "--filter", "origin")
            or word == "origin"
        ):
            break
        position += 1
    return position


def _is_path(text: str) -> bool:
    if " " in text or "(" in text or "://" in text or text.startswith("@"):
        return False
    if text in known.FILE_NAMES or text in ("node_modules", "__pycache__"):
        return True
    stem, dot, extension = text.rpartition(".")
    if text.lower() in ("node.js", "next.js", "vue.js", "process.env", "import.meta.env"):
        return False
    if dot and (extension in known.EXTENSIONS or extension[:1] in ("{", "*") or re.fullmatch(r"\.[a-z][\w.-]+", text)):
        return bool(stem or extension)
    return "/" in text and len(text) > 1 and text.lower() not in ("and/or", "ci/cd", "i/o", "read/write", "w/o", "w/")

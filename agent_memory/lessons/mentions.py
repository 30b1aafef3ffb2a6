"""The commands, options, files, code and errors that a lesson names, picked out from the words around them."""

import re
from dataclasses import dataclass
from enum import Enum, auto

from agent_memory.lessons import vocabulary as known
from agent_memory.lessons.shell import program_name

LONGEST_READ = 1_500
TOLD = " … "  # follows each word of an error that is told and not quoted

_TOKEN = re.compile(
    r"""`+(?P<code>[^`]{1,300})`+|["“](?P<quote>[^"“”\n]{1,300})["”]|(?<![\w(])'(?P<single>[^'\n]{1,200})'(?!\w)"""
    r"|(?P<stop>\n|—|\s-{1,2}\s(?!-)|[(,;])|(?P<word>(?:[^\s`,;—{]|\{[^\s{}]{0,80}\}|\{)+)"
)
_FLAG = re.compile(r"--?[A-Za-z][\w:.-]*(?:[= ].*)?|-9")
_VARIABLE = re.compile(r"(?:export )?[A-Z][A-Z0-9_]+=\S*(?: [A-Z][A-Z0-9_]+=\S*)*")
_ERROR_NAME = re.compile(
    r"(?:\w+(?:\.|::))*[A-Z]\w+(?:Error|Exception|Warning|NotFound|Denied|Exceeded|BackOff|Killed)"
    r"|ERR_\w+|SIG[A-Z]{3,4}|(?=\w*_)(?:[A-Z]+_)*(?:FAILED|DENIED|EXCEEDED|REFUSED|NOT_FOUND|EXHAUSTED)(?:_[A-Z]+)*"
    r"|E(?!RROR|XPLAIN|XISTS|MAIL|XPOSE|NTRY|DITOR)[A-Z]{4,}|(?:E|TS|CS|P|ORA-|MSB|NU|LNK)\d{3,5}"
)
_SOUNDS_WRONG = re.compile(
    r"error|exception|cannot|can't|could ?n[o']t|unable|not found|no such|denied|refused|failed|already|timed? ?out"
    r"|out of|too many|no module|does not|is locked|mismatch|exceeded|no space|invalid|undefined"
    r"|expired|missing|unauthori[sz]ed|forbidden|detected|unknown|unexpected|unsupported|conflict|corrupt|fatal|exists",
    re.IGNORECASE,
)
_REPORTS = re.compile(
    r"\b(?:(?:fails?|failing|dies?|crash(?:es)?|errors?(?: out)?|exits?|aborts?) with|see|seeing|get|hit|says?|throws?"
    r"|raises?|reports?|prints?|complains(?: about| that| of)?|error|message)(?: an?| the)?(?: :)?$"
)
_PLAIN_ERROR = re.compile(
    r"\b(?:(?:fails?|dies|crashes|errors) (?:with|on)|you (?:see|get|hit)|complain(?:s|ing)?(?: about| that| of)?"
    r"|says?(?: that)?|(?:warns?|warning|errors?) about"
    r"|reports) (?:an? |the )?([a-z\0][a-z0-9' \0-]{6,70}?)(?: errors?)?(?= [,.;:(]| when| on | then|$)"
)
# Other ways to say what roles.py knows by one word
_PARAPHRASES = [
    (re.compile(pattern), plain)
    for pattern, plain in [
        (r"\b(?:(?:stay|keep) (?:away from|out of)|steer clear of|refrain from|under no circumstances)\b", "never"),
        (r"\b(?:moved|migrated|switched)(?: away| over)? (?:from|off) (\S+) to\b", r"avoid \1 , use"),
        (r"\breplaced (\0\d+) with\b", r"avoid \1 , use"),
        (r"\bleave (?:it|that|this|those|them) (?:to|for) (?:me|us|a human|ci)\b", "never do it"),
        (r"\bi(?:'ll| will)? (?:do|run|handle) (?:it|that|those|them) myself\b", "never do it"),
        (r"\bmust (?:stay|remain) (?:\S+ ){0,3}(?:identical|unchanged|untouched|as (?:is|they are))\b", "are frozen"),
        (r"\b(?:i'd|i would|we'd) (?:rather|prefer)(?: that)? you (?:didn't|did not|not|don't)\b", "avoid"),
        (r"\b(?:it's|it is) (?:never|not) (?:ok|okay|safe|acceptable|allowed) to\b", "never"),
        (r"\bonly (?:i|ci|humans?|the \w+(?: \w+)?) (?:may |can |should |gets? to )?(?=runs? \0)", "never "),
        (r"(?:, )?\b(?:under any circumstances|for any reason|whatever happens)(?: ,)?", ""),
        (r"\bquit (?=\w+ing\b)", "stop "),
        (r"\bkeep your hands (?:out of|off)\b", "never touch"),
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
_SETTINGS = frozenset(["main", "master", "develop", "trunk", "prod", "production", "staging"])
_ADDRESS = re.compile(r"\d{1,3}(?:\.\d{1,3}){3}(?:[/:]\d+)?|localhost:\d+|\w+://\S+|\.[A-Z][a-z]\w+")
_CONSTANT = re.compile(r"[A-Z][A-Z0-9]*(?:_[A-Z0-9]+)+|[A-Z]+-?\d{3,5}|(?:[A-Z][a-z]+){2,6}")
_ASSIGNMENT = re.compile(r"[a-z]\w+=\w+")
_EDITING = re.compile(r"\b(?:edit|modif|chang|touch|updat|writ|delet|remov|commit|add|keep|generated)|\b(?:in|to)$")
_TROUBLE = re.compile(
    r"\b((?:if|when|whenever) (?:the |a )?(?!(?:you|i|we) )\S+) (?:reports|hits|throws|can't|cannot|fails to"
    r"|is unable to|(?:blocks|hangs|is stuck) waiting (?:for|on)|is rejected (?:as|with|for))"
    r" (?:the |a )?([a-z][a-z' -]{2,50}?)"
    r"(?= [,.;:(]| when| then|$)"
)
_SYMPTOM = re.compile(
    r"(?<!\S)((?:connection (?:refused|reset)|permission denied|segmentation fault|out of memory|no space left"
    r"|(?:address )?already in use|too many open files)(?: on port \d+)?|(?<=code )\d{2,3}|(?:(?<=^a )"
    r"|(?<=http )|(?<=get a )|(?<=see a )|(?<=with a )|(?<=returns )|(?<=returns a ))[45]\d\d)(?!\S)"
)
_CODE = re.compile(
    r"[A-Za-z_]\w+(?:(?:\.|::)[A-Za-z_]\w+)+(?:\(.*)?|\.?[\w.]+!?\(.*|[@!][A-Za-z][\w-]+|\w+!|[a-z]+[A-Z]\w+"
    r"|(?:Write|Invoke|Get|Set|New|Remove|Start|Out|Read)-[A-Z]\w+"
)
_SCRIPT = re.compile(r"(?:\./|(?:\S*/)?(?:bin|scripts?)/)[\w./-]*\w|[\w./-]+\.sh")
_ACTIVITY = re.compile(r"(?<!\S)(?:" + "|".join(f"({phrase})" for phrase in known.ACTIVITIES) + r")(?!\S)")
_FILE_KIND = re.compile(r"(?<!\S)(?:" + "|".join(f"({phrase})" for phrase in known.FILE_KINDS) + r")(?!\S)")
_IDIOM = re.compile(r"(?<!\S)(?:" + "|".join(f"({phrase})" for phrase in known.IDIOMS) + r")(?!\S)")
_AILMENT = re.compile(r"(?<!\S)(?:" + "|".join(f"({phrase})" for phrase in known.AILMENTS) + r")(?!\S)")
_AILMENTS = list(known.AILMENTS.values())
_ERROR_KIND = re.compile(  # "Deadlock errors in the tests are flaky"
    r"^(?:an? |on |if you (?:see|get|hit) (?:an? )?)?(?!(?:never|don't|do|no|always|all|any|type|lint|log|wrap|return"
    r"|handle)\b)"
    r"([a-z]{3,20}(?: [a-z]{3,20}){0,2}) errors?(?= (?:from|in|on|when|during|means?|are|is|usually|here|comes?)\b)"
    r"(?=.*\b(?:means?|comes? from|due to|happens?|indicates?|flaky|harmless|usually|caused?|because|retry|rerun)\b)"
)
_IDIOMS = list(known.IDIOMS.values())
_ACTIVITIES, _FILE_KINDS = list(known.ACTIVITIES.values()), list(known.FILE_KINDS.values())
_RUNS = frozenset(["run", "running", "execute", "invoke", "rerun", "re-run", "ran", "launch", "launching"])
_USES = _RUNS | {"use", "using", "not", "of", "than", "with", "prefer", "over", "via", "bare", "plain", "prefix"}
_RESOURCE_VERBS = frozenset(["set", "get", "list", "create", "delete", "destroy", "rm", "update", "put", "instances"])
_BRANCH = re.compile(r"[a-z]+(?:[/.-][\w*]+)*")
_CLAUSE_END = re.compile(r"$|[,.;:(]|(?:or|yourself|directly|here|without|unless|against|on|in)\b")
_SAID_OF_ERRORS = frozenset(["error", "errors", "failure", "failures", "warning", "crash", "means", "appears"])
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
    tokens = _tokens(text[:LONGEST_READ].replace("’", "'").replace("**N", "N").replace("C#", "csharp"))
    mentions: list[Mention] = []
    words: list[str] = []

    def mark(kind: Kind, *texts: str) -> str:
        mentions.append(Mention(kind, texts))
        return f"\0{len(mentions) - 1}"

    position = 0
    while position < len(tokens):
        kind, spelled, end = _mention_at(tokens, position, words)
        if kind in (None, Kind.CODE) and (whole := _completed(tokens, position, mentions)):
            kind, spelled, end = Kind.COMMAND, whole, position + 1
        words.append(mark(kind, spelled) if kind else spelled.lower())
        position = end

    def plain_error(found: re.Match[str]) -> str:
        if found[0].startswith(("you", "say", "reports")) and not _SOUNDS_WRONG.search(found[0]):
            return found[0]
        if found[1][0] == "\0" and mentions[int(found[1].split()[0][1:])].kind is Kind.ERROR:
            return found[0]
        told = re.sub(r"\0(\d+)", lambda number: mentions[int(number[1])].texts[0], found[1])
        return "sees " + mark(Kind.ERROR, _gist(told))

    outline = _PLAIN_ERROR.sub(plain_error, " ".join(words))
    if re.search(r"\b(?:if|when|whenever)\b", outline):
        outline = _AILMENT.sub(lambda found: mark(Kind.ERROR, *_AILMENTS[(found.lastindex or 1) - 1]), outline)
    outline = _ERROR_KIND.sub(lambda found: mark(Kind.ERROR, _gist(found[1])), outline)
    outline = _TROUBLE.sub(lambda found: f"{found[1]} sees {mark(Kind.ERROR, _gist(found[2]))}", outline)
    for phrase, plain in _PARAPHRASES:
        outline = phrase.sub(plain, outline)
    outline = _SYMPTOM.sub(lambda found: mark(Kind.ERROR, _gist(found[1])), outline)
    outline = _IDIOM.sub(lambda found: mark(Kind.CODE, *_IDIOMS[(found.lastindex or 1) - 1]), outline)
    outline = _ACTIVITY.sub(lambda found: mark(Kind.ACTIVITY, *_ACTIVITIES[(found.lastindex or 1) - 1]), outline)
    outline = _FILE_KIND.sub(lambda found: mark(Kind.FILE_KIND, *_FILE_KINDS[(found.lastindex or 1) - 1]), outline)
    return [mentions[int(word[1:])] if word[0] == "\0" else word for word in outline.split()]


def _completed(tokens: list[_Token], position: int, earlier: list[Mention]) -> str:
    """In "`terraform plan` is fine, but never apply", the lone verb belongs to the tool just named."""
    token = tokens[position]
    if token.text not in known.SUBCOMMANDS or not earlier or earlier[-1].kind is not Kind.COMMAND:
        return ""
    command = earlier[-1].texts[0].split()
    verbs = [index for index, word in enumerate(command) if index and word in known.SUBCOMMANDS]
    before = " ".join(word.text.lower() for word in tokens[max(0, position - 3) : position])
    after = " ".join(word.text for word in tokens[position + 1 : position + 4])
    if not verbs or token.text in command or (token.text in ("commit", "push", "merge") and command[0] != "git"):
        return ""
    ruled_out = re.search(r"\b(?:never|not|don't)(?: run| use)?$", before) and _CLAUSE_END.match(after)
    judged = re.search(r"(?:[,;.]|but)$", before) and re.match(r"(?:is|isn't|needs|requires)\b", after)
    listed = before.endswith(f"{command[-1]} or") and (token.quote or _CLAUSE_END.match(after))
    return " ".join([*command[: verbs[-1]], token.text]) if ruled_out or judged or listed else ""


def _gist(words: str) -> str:
    """An error told in one's own words is known by the ones that matter, in any order."""
    words = words.partition(" from ")[0]  # the tool that says it need not name itself
    kept = [word for word in words.split() if word not in known.PROSE]
    firm = [word for word in kept if word not in known.SOFT_WORDS]
    return "".join(f"{word}{TOLD}" for word in (firm if len(firm) > 1 or kept[:1] == ["find"] else kept))


def _tokens(text: str) -> list[_Token]:
    tokens: list[_Token] = []
    for found in _TOKEN.finditer(text.replace("\0", "")):
        kind = found.lastgroup or ""
        if kind == "stop":
            tokens.append(_Token({"\n": ".", ",": ",", "(": "("}.get(found[0], ";")))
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
    if (token.quote and text in _SETTINGS) or (following in ("branch", "branches") and _BRANCH.fullmatch(text)):
        return None, text, end
    if following in ("files", "file", "scripts") and re.fullmatch(r"\.(?!env$)[a-z0-9]{1,6}", text):
        return Kind.FILE, f"*{text}" if following != "file" else text, end
    if _is_script(tokens, position, before):
        stop = end if token.quote else _command_end(tokens, position, False)
        return Kind.COMMAND, " ".join(word.text for word in tokens[position:stop]), stop
    if not token.quote and _ADDRESS.fullmatch(text):
        return Kind.CODE, text, end
    if text == "Maven":
        return Kind.COMMAND, "mvn", end
    if token.quote == "code" and _is_unknown_program(tokens, position, last):
        return Kind.COMMAND, text, end
    if token.quote and before[-2:] not in (["ending", "in"], ["ending", "with"]):
        return _quoted_kind(token, before, following), text, end
    if _FLAG.fullmatch(text):
        if following.isdigit() or following == "auto" or re.fullmatch(r"\w+:\w+", following):
            return Kind.OPTION, f"{text} {following}", end + 1
        return Kind.OPTION, text, end
    if _VARIABLE.fullmatch(text):
        return Kind.OPTION, text, end
    if _ERROR_NAME.fullmatch(text) or (following == "means" and _CONSTANT.fullmatch(text)):
        return Kind.ERROR, text, end
    if text in known.INSTRUCTIONS and last in _USES | {"never", "no", "avoid"}:
        return Kind.CODE, text, end
    if text in known.KEYWORDS and following in known.KEYWORDS:
        return Kind.CODE, f"{text} {following}", end + 1
    if _ASSIGNMENT.fullmatch(text):
        return Kind.CODE, text, end
    if following == ":" and end + 1 < len(tokens) and tokens[end + 1].text in ("true", "false"):
        return Kind.CODE, f"{text}: {tokens[end + 1].text}", end + 2
    program = program_name(text)
    belongs = last in ("the", "our") and following in known.BELONGINGS
    if last in ("the", "a", "our") and text in ("service", "task", "stack", "bundle", "pod", "node", "kind", "next"):
        return None, text, end
    if text.isalpha() and program in known.PROGRAMS and (belongs or last in ("restart", "kill", "uninstall")):
        return None, text, end
    if program in known.PROGRAMS or program in known.AMBIGUOUS_PROGRAMS or _SCRIPT.fullmatch(text):
        stop = _command_end(tokens, position, last in _RUNS)
        spelled = " ".join([text if "/" in text else text.lower(), *(word.text for word in tokens[end:stop])])
        if _is_path(text) and stop == end and last not in _USES:
            return Kind.FILE, text, end
        if stop > end or program not in known.AMBIGUOUS_PROGRAMS or (last in _USES and text.islower()):
            return Kind.COMMAND, spelled, stop
    is_launched = last in _RUNS and _is_name(text) and text not in known.SUBCOMMANDS and _CLAUSE_END.match(following)
    if is_launched or _has_subcommand(tokens, position, last) or _is_unknown_program(tokens, position, last):
        stop = _command_end(tokens, position, False)
        return Kind.COMMAND, " ".join(word.text for word in tokens[position:stop]), stop
    has_verb = following in known.SUBCOMMANDS and text not in known.SUBCOMMANDS and not text.endswith("s")
    is_call = has_verb or _FLAG.fullmatch(following) or re.search(r"\w[:_-]\w", text)
    if last in _RUNS and text not in known.PROSE and is_call:
        stop = _command_end(tokens, position, True)
        return Kind.COMMAND, " ".join(word.text for word in tokens[position:stop]), stop
    if before[-2:] in (["ending", "in"], ["ending", "with"]) and "." in text:
        return Kind.FILE, f"*{text.lstrip('*')}", end
    if (
        _is_path(text)
        or (following in _FOLDER_WORDS and text not in known.PROSE)
        or _is_folder(text, before, following)
    ):
        return Kind.FILE, text, end
    if re.fullmatch(r"[a-z]+(?::[a-z_]+)+", text):
        return Kind.COMMAND, text, end
    if _CODE.fullmatch(text) or (
        following in ("calls", "type", "keyword") and last in _USES | {"no", "the", "add", "leave"}
    ):
        return Kind.CODE, text, end
    if re.fullmatch(r"[a-z]+(?:_[a-z]+)+", text) and last in ("use", "call", "no", "of", "not"):
        return Kind.CODE, text, end
    if text in known.SQL_VERBS:
        two = following.isupper() and following.isalpha()
        if two or text not in ("CREATE", "UPDATE", "INSERT", "GRANT"):  # alone, these are English in capitals
            return Kind.CODE, f"{text} {following}" if two else text, end + two
    if last in ("import", "importing") and text not in known.PROSE:
        return Kind.CODE, text, end
    return None, text, end


def _has_subcommand(tokens: list[_Token], position: int, last: str) -> bool:
    """A sentence does not open in lower case, nor a thing to use end in a verb, unless it is a command."""
    name, verb, following, *_ = [token.text for token in tokens[position : position + 3]] + [".", "."]
    if not _is_name(name) or name in known.SUBCOMMANDS or verb not in known.SUBCOMMANDS:
        return False
    if last in ("", "."):
        return following.endswith("s") and name not in ("avoid", "prefer", "stop", "no", "try", "dont", "keep", "skip")
    return last == "use" and following in ",.;:("


def _is_unknown_program(tokens: list[_Token], position: int, last: str) -> bool:
    """Only a program takes options, so a name that is given one must be a program."""
    token = tokens[position]
    if not re.fullmatch(r"[a-z][a-z0-9_-]+", token.text) or token.text in known.PROSE | known.SUBCOMMANDS:
        return False
    if any(word.text.partition(" ")[0] in known.PROGRAMS for word in tokens[:200] if word is not token):
        return False
    after = [word.text for word in tokens[position + 1 : position + 6]] or [""]
    if token.quote:
        return any(_FLAG.fullmatch(word.text) for word in tokens[:200]) and not _FLAG.fullmatch(
            tokens[position - 1].text
        )
    given = any(map(_FLAG.fullmatch, after)) and after[0] in ("needs", "requires", "with", "without", "must")
    handed = last in ("with", "to") and after[0] in ",.;" and any(_FLAG.fullmatch(t.text) for t in tokens[:position])
    return handed or (given and (last in _RUNS or last in ("", ".", "call", "use")))


def _is_script(tokens: list[_Token], position: int, before: list[str]) -> bool:
    """What is said of a script is about running it, unless the words are about its text."""
    text = tokens[position].text
    if before[-1:] and before[-1] in _RUNS and re.fullmatch(r"[\w-]+\.(?:py|rb|ps1)", text):
        return program_name(text) not in known.PROGRAMS
    if not _SCRIPT.fullmatch(text) or not re.search(r"(?:/[\w-]+|\.(?:sh|py|rb|[mc]?js|ts))$", text):
        return False
    after = " ".join(token.text for token in tokens[position + 1 : position + 4])
    is_text = _EDITING.search(" ".join(before[-4:])) or re.search(r"generated|folder|directory|read-only|edit", after)
    return (
        not is_text and before[-1:] not in (["under"], ["inside"], ["of"]) and (text[:2] != "./" or text[-3:] == ".sh")
    )


def _quoted_kind(token: _Token, before: list[str], following: str) -> Kind:
    text = token.text
    words = text.split()
    last = before[-1] if before else ""
    program = program_name(next((word for word in words if "=" not in word), ""))
    is_program = program in known.PROGRAMS or program in known.AMBIGUOUS_PROGRAMS
    if _FLAG.fullmatch(text) or _VARIABLE.fullmatch(text):
        return Kind.OPTION
    reported = _REPORTS.search(" ".join(before[-4:])) or following in _SAID_OF_ERRORS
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
        and (token.quote != "code" or last in ("", "on", "if", ".", "a", "an"))
    ):
        return Kind.ERROR
    is_prose = token.quote != "code" and len(words) > 1 and not is_program and not re.search(r"[=({]|--", text)
    is_topic = last in ("", ".", "if", "when", "on") or following in ("is", "from", "happens", "shows", "just")
    if is_prose and is_topic and not text.isupper():
        return Kind.ERROR
    if len(words) == 1 and _is_path(text):
        runs = last in _RUNS or (_SCRIPT.fullmatch(text) and (last in _USES or text[:2] == "./" or is_program))
        return Kind.COMMAND if runs and "*" not in text and text[-1] != "/" else Kind.FILE
    if following in _FOLDER_WORDS or _is_folder(text, before, following):
        return Kind.FILE
    if last in ("import", "importing") or words[0] in known.KEYWORDS or words[0] in known.SQL_VERBS:
        return Kind.CODE
    shell_like = len(words) > 1 and (_SCRIPT.fullmatch(words[0]) or any(_FLAG.fullmatch(word) for word in words))
    has_verb = len(words) > 1 and words[0].islower() and words[0] not in ("import", "from", "require")
    has_verb = has_verb and (words[1] in known.SUBCOMMANDS or words[1] in known.PROGRAMS)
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
        if token.quote or word in known.PROSE or word in ",.;:(":
            break
        is_first = position == start + 1
        is_english = is_first and previous.lower() in known.AMBIGUOUS_PROGRAMS - known.SELDOM_ENGLISH
        if not (
            word in known.SUBCOMMANDS
            or word.startswith("-")
            or (re.search(r"[/:=.*@~\d_]", word) and not (is_english and word[0].isdigit()))
            or (word in known.PROGRAMS | known.AMBIGUOUS_PROGRAMS and not is_english)
            or (program_name(previous) in known.RUNS_TASKS and (is_run or not is_english or "-" in word))
            or (is_first and is_run and not word.endswith(("ly", "s")))
            or previous in ("-n", "-p", "-m", "-e", "--profile", "--context", "--env", "--filter", "origin")
            or word == "origin"
            or (word in _SETTINGS and any(one.text in known.SUBCOMMANDS for one in tokens[position + 1 : position + 2]))
            or (tokens[start].text in known.CLOUD_PROGRAMS and "-" in word)
            or (position - start < 3 and not is_english and _closes_command(tokens, position, is_first))
            or (position - start < 3 and _is_unknown_subcommand(tokens, position, is_english or not is_first))
        ):
            break
        position += 1
    return position


def _closes_command(tokens: list[_Token], position: int, is_first: bool) -> bool:
    """A word that no sentence needs, just before the clause ends or its verb comes: "never gh issue close."."""
    word, following, third, *_ = [token.text for token in tokens[position : position + 3]] + [".", "."]
    if not _is_name(word) or tokens[position - 1].text[0] == "-":
        return False
    if is_first and _is_name(following) and (third in ",.;:(" or third in known.TELLING_VERBS):
        return True
    return following in ",.;:(" or following in known.TELLING_VERBS


def _is_name(word: str) -> bool:
    """It has none of the marks of an English word around a command."""
    is_english = word in known.PROSE or word in known.TOOL_NOUNS or word in known.ASIDES
    return not is_english and bool(re.fullmatch(r"[a-z][a-z0-9_-]+(?<!s)(?<!ly)(?<!ed)(?<!ing)", word))


def _is_unknown_subcommand(tokens: list[_Token], position: int, is_english: bool) -> bool:
    word = tokens[position].text
    following = tokens[position + 1].text if position + 1 < len(tokens) else "."
    if word.islower() and following in _RESOURCE_VERBS and not is_english:  # `flyctl secrets set`
        return True
    if not word.islower() or word.endswith(("s", "ly", "ing", "ed")) or word in known.TOOL_NOUNS:
        return False
    if not is_english and following in ("is", "takes", "needs", "hangs", "can", "will"):  # "git blame is slow"
        return True
    return following.startswith("-") or (not is_english and "-" in word)


def _is_folder(text: str, before: list[str], following: str) -> bool:
    """Files lie only in folders, so "anything under vendor" names one, slash or no slash."""
    holds_files = re.fullmatch(r"(?:files?|anything|everything|nothing) (?:in|under|inside)", " ".join(before[-2:]))
    is_name = re.fullmatch(r"[a-z][a-z0-9_-]+", text) and text not in known.PROSE | _SETTINGS | {"place", "parallel"}
    ends = following in known.PROSE or following in ",.;:("
    return bool(holds_files and is_name and ends) and text not in known.PROGRAMS


def _is_path(text: str) -> bool:
    if " " in text or "(" in text or "://" in text or text.startswith("@") or _ADDRESS.fullmatch(text):
        return False
    if text in known.FILE_NAMES or text in ("node_modules", "__pycache__"):
        return True
    stem, dot, extension = text.rpartition(".")
    if text.lower() in ("node.js", "next.js", "vue.js", "process.env", "import.meta.env"):
        return False
    if dot and (extension in known.EXTENSIONS or extension[:1] in ("{", "*") or re.fullmatch(r"\.[a-z][\w.-]+", text)):
        return bool(stem or extension)
    return "/" in text and len(text) > 1 and text.lower() not in ("and/or", "ci/cd", "i/o", "read/write", "w/o", "w/")

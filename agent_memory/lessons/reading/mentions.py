"""The commands, options, files, code and errors that a lesson names, picked out from the words around them."""

import re

from agent_memory.lessons.language.english import BELONGINGS, PROSE
from agent_memory.lessons.language.sources import INSTRUCTIONS, KEYWORDS, SQL_VERBS
from agent_memory.lessons.language.tools import ALL_PROGRAMS, AMBIGUOUS_PROGRAMS, PROGRAMS, SUBCOMMANDS
from agent_memory.lessons.language.words import rarity, stem
from agent_memory.lessons.reading.extents import command_end
from agent_memory.lessons.reading.phrases import SOUNDS_WRONG, is_activity, mark, outlined
from agent_memory.lessons.reading.tokens import (
    ADDRESS,
    BRANCHES_AND_STAGES,
    Kind,
    Mention,
    Token,
    is_folder,
    is_name,
    is_path,
    tokens_of,
)
from agent_memory.shell import program_name
from agent_memory.text.patterns import regex
from agent_memory.text.words import wordlist

_FLAG = regex(r"--?[A-Za-z][\w:.-]*(?:[= ].*)?|-9")
_VARIABLE = regex(r"(?:export )?[A-Z][A-Z0-9_]+=\S*(?: [A-Z][A-Z0-9_]+=\S*)*")
_ERROR_NAME = regex(
    r"(?:\w+(?:\.|::))*[A-Z]\w+(?:Error|Exception|Warning|NotFound|Denied|Exceeded|BackOff|Killed)"
    r"|ERR_\w+|SIG[A-Z]{3,4}|(?=\w*_)(?:[A-Z]+_)*(?:FAILED|DENIED|EXCEEDED|REFUSED|NOT_FOUND|EXHAUSTED)(?:_[A-Z]+)*"
    r"|E(?!RROR|XPLAIN|XISTS|MAIL|XPOSE|NTRY|DITOR)[A-Z]{4,}|(?:E|TS|CS|P|ORA-|MSB|NU|LNK)\d{3,5}"
)
_REPORTS = regex(
    r"\b(?:(?:fails?|failing|dies?|crash(?:es)?|errors?(?: out)?|exits?|aborts?) with|see|seeing|get|hit|says?|throws?"
    r"|raises?|reports?|prints?|complains(?: about| that| of)?|error|message)(?: an?| the)?(?: :)?$"
)
_CONSTANT = regex(r"[A-Z][A-Z0-9]*(?:_[A-Z0-9]+)+|[A-Z]+-?\d{3,5}|(?:[A-Z][a-z]+){2,6}")
_ASSIGNMENT = regex(r"[a-z]\w+=\w+")
_EDITING = regex(r"\b(?:edit|modif|chang|touch|updat|writ|delet|remov|commit|add|keep|generated)|\b(?:in|to)$")
_CODE = regex(
    r"[A-Za-z_]\w+(?:(?:\.|::)[A-Za-z_]\w+)+(?:\(.*)?|\.?[\w.]+!?\(.*|[@!][A-Za-z][\w-]+|\w+!|[a-z]+[A-Z]\w+"
    r"|(?:Write|Invoke|Get|Set|New|Remove|Start|Out|Read)-[A-Z]\w+|:[a-z]+\.\w+"
)
_IDENTIFIER = regex(r"_*[a-zA-Z][a-z0-9]*(?:_[a-z0-9]+)+_*|(?:[A-Z][a-z]+){2,6}|!!|\w{2,6}!|\.[a-z]+|%[a-z]")
_RULES_OUT = regex(
    r"(?:\b(?:no|avoid|never|not|instead of|rather than)|\b(?:never|not|don't) (?:use|call|leave|add|put|write|commit))"
    r"(?: \0\d+(?: ,| or| and)+)*$"
)
_LIST_GOES_ON = regex(r", \S+ (?:,|and|or) |or \S+ (?:in|inside|[,.;])|calls\b")
_OPENS_LIST = regex(r"(?:^|[.;:]|\0\d+ (?:,|and|or|, and))$")
_JUDGED = regex(
    r"(?:(?:,|and|or|, and) \S+ )*(?:is|are) (?:banned|forbidden|deprecated|prohibited|off[- ]limits|not allowed)"
)
_TASK = regex(r"[a-z]+(?::[a-z_]+)+")
_SCRIPT = regex(r"(?:\./|(?:\S*/)?(?:bin|scripts?)/)[\w./-]*\w|[\w./-]+\.sh")
_RUNS = wordlist("run running execute invoke rerun re-run ran launch launching")
_USES = _RUNS | {"use", "using", "not", "of", "than", "with", "prefer", "over", "via", "bare", "plain", "prefix"}
_BRANCH = regex(r"[a-z]+(?:[/.-][\w*]+)*")
_CLAUSE_END = regex(r"$|[,.;:(]|(?:or|yourself|directly|here|without|unless|against|on|in)\b")
_SAID_OF_ERRORS = wordlist("error errors failure failures warning crash means appears")
_FOLDER_WORDS = frozenset(["folder", "directory", "dir"])

_Found = tuple[Kind | None, str, int]  # its kind, or None for a plain word; its text; and where it ends


def read_words(text: str) -> list[str | Mention]:
    """The lesson as lower-case words, punctuation and mentions."""
    tokens = tokens_of(text.replace("’", "'").replace("**N", "N").replace("C#", "csharp"))
    mentions: list[Mention] = []
    words: list[str] = []
    position = 0
    while position < len(tokens):
        kind, spelled, end = _mention_at(tokens, position, words)
        if kind in (None, Kind.CODE) and (whole := _completed(tokens, position, mentions)):
            kind, spelled, end = Kind.COMMAND, whole, position + 1
        words.append(mark(Mention(kind, (spelled,)), mentions) if kind else spelled.lower())
        position = end
    return outlined(words, mentions)


def _completed(tokens: list[Token], position: int, earlier: list[Mention]) -> str:
    """In "`terraform plan` is fine, but never apply", the lone verb belongs to the tool just named."""
    token = tokens[position]
    if token.text not in SUBCOMMANDS or not earlier or earlier[-1].kind is not Kind.COMMAND:
        return ""
    command = earlier[-1].texts[0].split()
    verbs = [index for index, word in enumerate(command) if index and word in SUBCOMMANDS]
    before = " ".join(word.text.lower() for word in tokens[max(0, position - 3) : position])
    after = " ".join(word.text for word in tokens[position + 1 : position + 4])
    if not verbs or token.text in command or (token.text in ("commit", "push", "merge") and command[0] != "git"):
        return ""
    ruled_out = re.search(r"\b(?:never|not|don't)(?: run| use)?$", before) and _CLAUSE_END.match(after)
    judged = re.search(r"(?:[,;.]|but)$", before) and re.match(r"(?:is|isn't|needs|requires)\b", after)
    is_last = before.endswith(f"{command[-1]} or") and (token.quote or _CLAUSE_END.match(after))
    listed = is_last or (before.endswith(f"{command[-1]} ,") and after.startswith(("or ", ", ")))
    return " ".join([*command[: verbs[-1]], token.text]) if ruled_out or judged or listed else ""


def _mention_at(tokens: list[Token], position: int, before: list[str]) -> _Found:
    for reader in (_by_shape, _as_command, _as_file_or_code):
        if found := reader(tokens, position, before):
            return found
    return None, tokens[position].text, position + 1


def _by_shape(tokens: list[Token], position: int, before: list[str]) -> _Found | None:
    """What its quotes or its spelling settle, whatever program it may resemble."""
    token = tokens[position]
    text, end = token.text, position + 1
    last = before[-1] if before else ""
    following = tokens[end].text if end < len(tokens) else ""
    if token.quote == "argument":
        return None, ".", end
    if (token.quote and text in BRANCHES_AND_STAGES) or (
        following in ("branch", "branches") and _BRANCH.fullmatch(text)
    ):
        return None, text, end
    if following in ("files", "file", "scripts") and re.fullmatch(r"\.(?!env$)[a-z0-9]{1,6}", text):
        return Kind.FILE, f"*{text}" if following != "file" else text, end
    if _is_script(tokens, position, before):
        return _command(tokens, position, end if token.quote else command_end(tokens, position, False))
    if not token.quote and ADDRESS.fullmatch(text):
        return Kind.CODE, text, end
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
    if text in INSTRUCTIONS and last in _USES | {"never", "no", "avoid"}:
        return Kind.CODE, text, end
    if text in KEYWORDS and following in KEYWORDS:
        return Kind.CODE, f"{text} {following}", end + 1
    if _is_ruled_out_name(tokens, position, before):
        return Kind.CODE, text, end
    if _ASSIGNMENT.fullmatch(text):
        return Kind.CODE, text, end
    if following == ":" and end + 1 < len(tokens) and tokens[end + 1].text in ("true", "false"):
        return Kind.CODE, f"{text}: {tokens[end + 1].text}", end + 2
    return None


def _as_command(tokens: list[Token], position: int, before: list[str]) -> _Found | None:
    text, end = tokens[position].text, position + 1
    last = before[-1] if before else ""
    following = tokens[end].text if end < len(tokens) else ""
    program = program_name(text)
    belongs = last in ("the", "our") and following in BELONGINGS
    if last in ("the", "a", "our") and text in ("service", "task", "stack", "bundle", "pod", "node", "kind", "next"):
        return None, text, end
    if text.isalpha() and program in PROGRAMS and (belongs or last in ("restart", "kill", "uninstall")):
        return None, text, end
    if program in ALL_PROGRAMS or _SCRIPT.fullmatch(text):
        stop = command_end(tokens, position, last in _RUNS)
        is_noun = following.isalpha() and following not in SUBCOMMANDS
        if (
            is_noun
            and {"the", "a", "our", "an"} & set(before[-2:])
            and last not in _USES
            and "-" not in tokens[stop - 1].text
        ):
            stop = end  # "the full pytest suite"
        spelled = " ".join([text if "/" in text else text.lower(), *(word.text for word in tokens[end:stop])])
        if stop > end or program not in AMBIGUOUS_PROGRAMS or (last in _USES and text.islower()):
            return Kind.COMMAND, spelled, stop
    is_launched = last in _RUNS and is_name(text) and text not in SUBCOMMANDS and _CLAUSE_END.match(following)
    if is_launched or _has_subcommand(tokens, position, last):
        return _command(tokens, position, command_end(tokens, position, False))
    has_verb = following in SUBCOMMANDS and text not in SUBCOMMANDS and not text.endswith("s")
    is_call = has_verb or _FLAG.fullmatch(following) or re.search(r"\w[:_-]\w", text)
    if last in _RUNS and text not in PROSE and is_call:
        return _command(tokens, position, command_end(tokens, position, True))
    return None


def _as_file_or_code(tokens: list[Token], position: int, before: list[str]) -> _Found | None:
    text, end = tokens[position].text, position + 1
    last = before[-1] if before else ""
    following = tokens[end].text if end < len(tokens) else ""
    if before[-2:] in (["ending", "in"], ["ending", "with"]) and "." in text:
        return Kind.FILE, f"*{text.lstrip('*')}", end
    if is_path(text) or (following in _FOLDER_WORDS and text not in PROSE) or is_folder(text, before, following):
        is_library = last in ("import", "importing") or following in ("package", "module", "library")
        return Kind.CODE if is_library and "." not in text and text[-1] != "/" else Kind.FILE, text, end
    if _TASK.fullmatch(text):
        return Kind.COMMAND, text, end
    if _CODE.fullmatch(text) or (
        following in ("calls", "type", "keyword") and last in _USES | {"no", "the", "add", "leave"}
    ):
        return Kind.CODE, text, end
    if text in SQL_VERBS:
        two = following.isupper() and following.isalpha()
        is_english = text in ("CREATE", "UPDATE", "INSERT", "GRANT") and last not in ("an", "a")
        if two or not is_english:
            return Kind.CODE, f"{text} {following}" if two else text, end + two
    if last in ("import", "importing") and text not in PROSE:
        return Kind.CODE, text, end
    return None


def _command(tokens: list[Token], start: int, stop: int) -> _Found:
    return Kind.COMMAND, " ".join(token.text for token in tokens[start:stop]), stop


def _is_ruled_out_name(tokens: list[Token], position: int, before: list[str]) -> bool:
    """A name is known by its place: "no X or Y", "X, Y and Z are banned"."""
    text = tokens[position].text
    is_identifier = _IDENTIFIER.fullmatch(text)
    is_rare = is_name(text) and rarity(stem(text)) == 1 and text not in SUBCOMMANDS and "-" not in text
    if not (is_identifier or is_rare) or program_name(text) in ALL_PROGRAMS or is_path(text) or is_activity(text):
        return False
    lead, rest = " ".join(before[-8:]), " ".join(token.text for token in tokens[position + 1 : position + 9])
    is_subject = _OPENS_LIST.search(lead) and _JUDGED.match(rest)
    if is_identifier:
        return bool(is_subject or _RULES_OUT.search(lead))
    is_listed = _RULES_OUT.search(lead) and (_LIST_GOES_ON.match(rest) or before[-1] in ("and", "or"))
    return bool(is_subject or is_listed)


def _has_subcommand(tokens: list[Token], position: int, last: str) -> bool:
    """A sentence does not open in lower case, nor a thing to use end in a verb, unless it is a command."""
    name, verb, following, *_ = [token.text for token in tokens[position : position + 3]] + [".", "."]
    if not is_name(name) or name in SUBCOMMANDS or verb not in SUBCOMMANDS:
        return False
    if last in ("", "."):
        return following.endswith("s") and name not in ("avoid", "prefer", "stop", "no", "try", "dont", "keep", "skip")
    return last == "use" and following in ",.;:("


def _is_script(tokens: list[Token], position: int, before: list[str]) -> bool:
    """What is said of a script is about running it, unless the words are about its text."""
    text = tokens[position].text
    if re.fullmatch(r"[\w./-]+\.(?:py|rb|ps1|sh|[mc]?js|ts)|\./[\w/-]*\w", text) and program_name(text) not in PROGRAMS:
        said = " ".join(token.text for token in tokens[position + 1 : position + 40])
        if (before[-1:] and before[-1] in _RUNS) or (not before and re.search(r"\brun(?:ning)? it\b", said)):
            return True
    if not _SCRIPT.fullmatch(text) or not re.search(r"(?:/[\w-]+|\.(?:sh|py|rb|[mc]?js|ts))$", text):
        return False
    after = " ".join(token.text for token in tokens[position + 1 : position + 4])
    is_text = _EDITING.search(" ".join(before[-4:])) or re.search(r"generated|folder|directory|read-only|edit", after)
    return (
        not is_text and before[-1:] not in (["under"], ["inside"], ["of"]) and (text[:2] != "./" or text[-3:] == ".sh")
    )


def _quoted_kind(token: Token, before: list[str], following: str) -> Kind:
    text = token.text
    words = text.split()
    last = before[-1] if before else ""
    program = program_name(next((word for word in words if "=" not in word), ""))
    is_program = program in ALL_PROGRAMS
    if _FLAG.fullmatch(text) or _VARIABLE.fullmatch(text):
        return Kind.OPTION
    reported = _REPORTS.search(" ".join(before[-4:])) or following in _SAID_OF_ERRORS
    if _ERROR_NAME.fullmatch(words[0].rstrip(":")) and (len(words) == 1 or words[0][-1] == ":"):
        return Kind.ERROR
    if reported and not (is_program and token.quote == "code" and not SOUNDS_WRONG.search(text)) and not is_path(text):
        return Kind.ERROR
    if (
        len(words) > 1
        and SOUNDS_WRONG.search(text)
        and not is_program
        and (token.quote != "code" or last in ("", "on", "if", ".", "a", "an"))
    ):
        return Kind.ERROR
    is_prose = token.quote != "code" and len(words) > 1 and not is_program and not re.search(r"[=({]|--", text)
    is_topic = last in ("", ".", "if", "when", "on") or following in ("is", "from", "happens", "shows", "just")
    if (
        is_prose
        and (is_topic or (len(words) > 3 and following in ("needs", "from", "in", "on")))
        and not text.isupper()
    ):
        return Kind.ERROR
    if len(words) == 1 and is_path(text) and not (before[-2:] == ["import", "from"] and text[-1] != "/"):
        runs = last in _RUNS or (_SCRIPT.fullmatch(text) and (last in _USES or text[:2] == "./" or is_program))
        return Kind.COMMAND if runs and "*" not in text and text[-1] != "/" else Kind.FILE
    if last in ("import", "importing") or words[0] in KEYWORDS or words[0] in SQL_VERBS:
        return Kind.CODE
    shell_like = len(words) > 1 and (_SCRIPT.fullmatch(words[0]) or any(_FLAG.fullmatch(word) for word in words))
    has_verb = len(words) > 1 and words[0].islower() and words[0] not in ("import", "from", "require")
    has_verb = has_verb and (words[1] in SUBCOMMANDS or words[1] in PROGRAMS)
    is_task = _TASK.fullmatch(text)
    return Kind.COMMAND if is_program or last in _RUNS or shell_like or has_verb or is_task else Kind.CODE

"""The commands, options, paths, code and messages that a lesson's text names, with or without backticks."""

import re
import shlex
from typing import Literal, NamedTuple

from agent_memory.shell import program_name
from agent_memory.text.patterns import regex
from agent_memory.text.words import wordlist
from agent_memory.triggers import vocabulary
from agent_memory.triggers.vocabulary import AMBIGUOUS_PROGRAMS, FILLER, PROGRAMS, SUBCOMMANDS, is_english, stem

Kind = Literal["command", "option", "path", "code", "message"]

MESSAGE = regex(r"(?i)\b(?:error|failed|cannot|unable|not|denied|refused|invalid|exceeded)\b")

_TOKEN = regex(
    r"""`+(?P<code>[^`\n]+)`+
    | ["“](?P<quote>[^"”\n]+)["”]
    | (?<!\w)'(?P<single>[^'\n]+)'(?!\w)
    | (?P<word>
        (?<=\ )\.\.?(?=[\s,;:!?)]|$)  # the dot of `git add .`
        | (?<=\ )!! | (?:try|as)!(?=\ [a-z])
        | [^\s,;`"“(]*[^\s,;`"“(.:!?)] (?:\([^\s()]*\))? (?:(?<=/)\.\.\.)?)  # without the punctuation after it
    | (?P<sign>\S|\n)""",
    re.VERBOSE,
)
_CODE = regex(
    r"""[a-z][A-Z] | \w_\w | ^_ | ^[A-Z][a-z]+-[A-Z]  # camelCase, snake_case, Write-Host
    | \w\( | \w\w\.[A-Za-z]\w | :: | \w= | ^[@!:.%<$]\w | .!$  # calls, members and sigils
    | ^E[A-Z]{6,}$ | ^OOM[A-Z] | ^[A-Z]{1,5}\d{4,}$  # the codes of errors
    | \d\.\d+\.\d+\.  # an address""",
    re.VERBOSE,
)
_BOLD = regex(r"(?<![\w/*])\*\*(?=[\w`])([^\n]{1,200}?)\*\*(?![/*])")
# Chinese, Japanese and Korean put no space around a name, and have punctuation of their own.
_UNSPACED = regex(r"(`[^`\n]+`)|(?<![/.])[\u2e80-\ud7af\uff00-\uffef]++(?![/.]\w)")
_DOT_BEFORE_SENTENCE = regex(r"(?<= \.)(?= [A-Z])")  # it is an argument and a full stop at once
_CHAT_SPELLINGS = {
    **dict.fromkeys(("plz", "pls", "plx", "pleez", "thx", "thanks", "lol"), "please"),
    **dict.fromkeys(("till", "til"), "until"),
    "u": "you",
}
_BANS_RUNNING = regex(r"(?:never|not|n't|dont|ever) (?:run|execute|use(?= \S+ )) ")
_OPTION = regex(r"--?[A-Za-z][\w.*-]*(?:[= ].*)?|-\d|[A-Z][A-Z_\d]+=\S*")  # a variable is given as an option is
_SQL = regex(r"(?:DROP|TRUNCATE|DELETE|ALTER|UPDATE|VACUUM|REINDEX|GRANT|CREATE|INSERT|SELECT|FLUSH\w+|KEYS)\b")
_SCRIPT = regex(r"^(?:\./|bin/)[\w./-]*\w$|\.(?:sh|py|rb|js|ts|ps1)$|^(?:scripts?|tools)/[\w-]+$")
_PLAIN_WORD = regex(r"(?!HEAD$)[A-Za-z][A-Za-z']*|[a-z-]+s|[-—–>=→/,]|->|=>")
_POSSIBLE_NAME = regex(r"[a-z-]+(?<!ss)(?<!ed)(?<!ly)(?<!ing)")
_RUNNING = wordlist("run running runs ran rerun re-run execute executing invoke")
_ORDERING = wordlist("use using never not no with don't dont ever call") | _RUNNING
_TAKE_A_PROGRAM = wordlist("sudo npx exec uv php -m run fvm")
_TAKE_ANY_WORD = wordlist("make just task rake gradle mix nx turbo run aws gcloud az artisan manage.py")


class Mention(NamedTuple):
    kind: Kind
    text: str


class _Token(NamedTuple):
    kind: str  # the name of its group in `_TOKEN`
    text: str


def find_mentions(text: str) -> tuple[str, list[Mention]]:
    """The text in lower case with a numbered mark for each mention, as in "never run §0 here", and the mentions."""
    tokens = _tokens(text)
    is_about_running = any(token.text.lower() in _RUNNING for token in tokens)
    words: list[str] = []
    mentions: list[Mention] = []
    position = 0
    while position < len(tokens):
        token, before = tokens[position], tokens[position - 1].text.lower() if position else ""
        following = [each.text if each.kind == "word" else "," for each in tokens[position + 1 : position + 12]]
        if token.kind == "word":
            mention = _unquoted(token.text, before, following)
            length = len(mention.text.split()) if mention else 1
            if mention and mention.kind == "command" and _BANS_RUNNING.search(" ".join([*words[-2:], mention.text])):
                rest = _last_arguments(mention.text, tokens[position + length : position + length + 4])
                mention, length = Mention("command", " ".join([mention.text, *rest])), length + len(rest)
            position += length
        else:
            mention = None if token.kind == "sign" else _quoted(token, before, is_about_running)
            position += 1
        words.append(f"§{len(mentions)}" if mention else token.text.lower())
        mentions += [mention] if mention else []
    marked = " ".join(words)
    for phrase, command in vocabulary.PHRASES["command_names"]:
        marked = phrase.sub(f"§{len(mentions)}", marked)
        mentions.append(Mention("command", command))
    return marked, mentions


def _tokens(text: str) -> list[_Token]:
    text = _BOLD.sub(r"\1", text.replace("’", "'").replace("§", " "))
    text = _UNSPACED.sub(lambda found: found[1] or f" {found[0]} ", text)
    text = _DOT_BEFORE_SENTENCE.sub(lambda found: "" if text.count("`", 0, found.start()) % 2 else " ;", text)
    tokens = (_Token(found.lastgroup or "", found[found.lastgroup or 0]) for found in _TOKEN.finditer(text))
    tokens = (
        _Token(kind, _CHAT_SPELLINGS.get(text.lower(), text) if kind == "word" else text) for kind, text in tokens
    )
    return [_Token(kind, text.strip() or "\n") for kind, text in tokens if kind == "sign" or text.strip()]


def _unquoted(word: str, before: str, following: list[str]) -> Mention | None:
    """The mention that starts at a word, if any does."""
    after = following[0] if following else ""
    if words := _command(word, before, following):
        return Mention("command", " ".join(words))
    if _SQL.fullmatch(word):
        count = next(i for i, each in enumerate([*following, ","]) if not (each.isupper() or each == "*"))
        return Mention("code", " ".join([word, *following[:count]]))
    if _SCRIPT.search(word) and (before in _RUNNING or word.startswith("./")):
        return Mention("command", word)
    if _OPTION.fullmatch(word):
        return Mention("option", word)
    if word.lower() in vocabulary.BRANDS:
        return None
    is_called_a_folder = before == "the" and after in ("folder", "directory") and re.fullmatch(r"[\w-]+", word)
    if is_called_a_folder or (before == "under" and word in vocabulary.FOLDERS):
        return Mention("path", f"{word}/")
    if after == "files" and re.fullmatch(r"\.(?!env)\w+", word):
        return Mention("path", f"*{word}")
    if _is_path(word, after in ("files", "folder", "directory") or before in ("under", "in", "to", "edit")):
        return Mention("path", _as_glob(word))
    return Mention("code", word) if _CODE.search(word) else None


def _quoted(token: _Token, before: str, is_about_running: bool) -> Mention:
    text, in_backticks = token.text, token.kind == "code"
    first, *rest = text.split()
    program = program_name(first)
    if _OPTION.fullmatch(text):
        return Mention("option", text)
    if rest and program not in PROGRAMS and MESSAGE.search(text):
        return Mention("message", text)
    if _OPTION.fullmatch(first) or (_SCRIPT.search(first) and (rest or first[:2] == "./" or before in _RUNNING)):
        return Mention("command", text)
    if not rest and _is_path(text, is_expected=True):
        return Mention("path", _as_glob(text))
    if re.fullmatch(r"[a-z][\w./-]*", first) and not re.search(r"[(){};]| = |: ", text):
        has_option = any(word.startswith("-") for word in rest)
        if program in PROGRAMS or program in AMBIGUOUS_PROGRAMS:
            is_sentence = not in_backticks and len(rest) > 1 and rest[0] not in SUBCOMMANDS and not has_option
            return Mention("message" if is_sentence else "command", text)
        could_be_tool = in_backticks and first.replace("-", "").isalnum() and not is_english(first) and len(rest) < 4
        if before in _RUNNING or has_option or (could_be_tool and (rest or is_about_running)):
            return Mention("command", text)
    is_prose = len(rest) > (1 if in_backticks else 0) and not _SQL.match(text) and not re.search(r"[={}#*]", text)
    return Mention("message" if is_prose else "code", text)


def _command(word: str, before: str, following: list[str]) -> list[str]:
    """The words of the command that starts at this one, if any does."""
    if "/" in word and not word.startswith(("./", "bin/")):
        return []
    program, is_ordered, is_run = program_name(word), before in _ORDERING, before in _RUNNING
    arguments = _arguments(word, following, takes_any=is_run or (is_ordered and program in PROGRAMS))
    if program in PROGRAMS:
        is_command = bool(arguments) or is_run or ("." not in program and (word.islower() or not before))
    elif program in AMBIGUOUS_PROGRAMS:
        is_alone = not following or following[0] == "," or stem(following[0]) in FILLER
        is_meant = is_run or (before == "not" and word != "just") or (is_ordered and not is_english(word))
        is_command = bool(arguments) or (is_alone and is_meant)
    else:  # a tool that is not listed
        is_name = bool(re.fullmatch(r"[a-z][a-z\d_-]+", word)) and not is_english(word) and word not in SUBCOMMANDS
        has_subcommand = (is_run or before in ("use", "call")) and not SUBCOMMANDS.isdisjoint(arguments)
        is_command = is_name and (has_subcommand or any(each.startswith("-") for each in arguments))
    return [word.lower() if word.istitle() or word.isupper() else word, *arguments] if is_command else []


def _arguments(program: str, following: list[str], takes_any: bool) -> list[str]:
    """The words after a program's name that belong to the command: up to the last that cannot be plain English."""
    count = 0
    line = [program, *following, ""]
    for index, word in enumerate(following):
        last, after = line[index], line[index + 2]
        is_known = word in SUBCOMMANDS or (word in PROGRAMS and last in _TAKE_A_PROGRAM)
        if word in ("&&", "|") and (piped := after and _command(after, "run", following[index + 2 :])):
            return [*following[: index + 1], *piped]
        is_code = _is_root(program, last, after) if word == "/" else word.isascii() and not _PLAIN_WORD.fullmatch(word)
        if is_code or (is_known and index < 4 and last[0] != "-"):
            count = index + 1
        elif not _POSSIBLE_NAME.fullmatch(word) or last.startswith("-") or index > 2:
            break
        elif word.endswith("s") and len(word) > 3 and after in SUBCOMMANDS and not after.endswith("s"):
            continue  # the noun of `gcloud projects delete`, and not the sentence's verb
        elif word.endswith("s") or stem(word) in FILLER:
            break
        elif last in _TAKE_ANY_WORD or (takes_any and count == index and not is_english(word)):
            count = index + 1
    return following[:count]


def _is_root(program: str, before: str, after: str) -> bool:
    """Whether a lone slash is the folder, and not the "or" of "git push / git pull" or "-A / -u"."""
    is_between_options = before.startswith("-") and after.startswith("-") and program != "rm"
    return not (is_between_options or after in SUBCOMMANDS or after in PROGRAMS or after == program)


def _last_arguments(command: str, tokens: list[_Token]) -> list[str]:
    """After "never run", the words that end the phrase are arguments, plain as they look: `git checkout main`."""
    if tokens and tokens[0].kind in ("quote", "single") and command.split()[-1].startswith("-"):
        return [shlex.quote(tokens[0].text)]
    words: list[str] = []
    for kind, word in tokens:
        if word in ("the", "a", "an", "our", "my"):  # the words before it were a preposition
            return []
        is_separator = word in ("-", "--", "—", "–") or (word == "/" and not words)
        if kind != "word" or stem(word.lower()) in FILLER or is_separator:
            break
        if not re.fullmatch(r"[a-z][a-z\d-]*(?<!ed)(?<!ly)(?<!ing)|[./~*]", word) or len(words) == 3:
            return []
        words.append(word)
    return [] if any(stem(word) in vocabulary.ANYWHERE for word in words[-1:] if " -" not in command) else words


def _is_path(text: str, is_expected: bool) -> bool:
    name = text.rpartition("/")[2]
    if re.search(r"[()=<>@:]|^//", text):
        return False
    if name in vocabulary.FILE_NAMES or ("." in name and name.rpartition(".")[2] in vocabulary.EXTENSIONS):
        return text != "process.env"
    if "/" in text:
        is_pair_of_words = re.fullmatch(r"\w+(?:/\w+)+", text) and text.partition("/")[0] not in vocabulary.FOLDERS
        return bool(re.search(r"[a-z]", text)) and text != "w/" and (is_expected or not is_pair_of_words)
    return bool(re.fullmatch(r"\*\.\w+|\.\w+(?:rc|ignore|attributes|modules)|\.env\S*|\.git\w*|node_modules", text))


def _as_glob(path: str) -> str:
    """`.proto` and `_pb2.py` are the ends of names."""
    is_ending = re.fullmatch(r"\.[\w.]+|_[a-z\d]\w*\.\w+", path) and path.rpartition(".")[2] in vocabulary.EXTENSIONS
    return f"*{path}" if is_ending and not path.startswith(".env") else path.removeprefix("./")

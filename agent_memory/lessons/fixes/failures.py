"""The lines of a failed tool's output that tell one error from another."""

import hashlib
import re
from collections.abc import Iterable

from agent_memory.lessons.fixes.outcomes import COUNT
from agent_memory.text import terminal
from agent_memory.text.patterns import regex
from agent_memory.text.words import wordlist

READ_AT_EACH_END = 32_000
LONGEST_LINE = 400
MOST_LINES = 60

_DECORATION = regex(r"^(?:E\s+|npm (?:ERR!|error) |#\d+ [\d.]+ |[^\w\[(/.'\"]+)")
_NAMED = regex(r"\w(?:Error|Exception)\b[:\]]|\berror(?:\[\w+\]| [A-Z]+\d+)|\bE[A-Z]{5,}\b(?<!ERROR)|\bpanic")
_SYMPTOM = regex(
    r"not found|no such|cannot|can't|could ?n[o']t|unable to|denied|refused|missing|undefined|unknown|invalid|no module"
    r"|not (?:installed|defined|recognized|permitted|supported|set|exist)|already|timed out|unresolved|unrecognized"
    r"|conflict|rejected|mismatch|incompatible|out of|no rule|no space|unexpected|requires|segmentation|pending"
    r"|illegal|needed|reformat|issues found",
    re.IGNORECASE,
)
_ALARM = regex(r"error|fatal|fail|exception|\berr\b", re.IGNORECASE)
_FLAGGED = regex(r"[×✗✖✘] |[\w./@-]+\.[a-z]{1,5}:\d+:\d+: ")
# Quoted source, a task runner's echo of its command, and a test that starts or passes. Any may hold the word "error".
_NO_ERROR = regex(
    r"│|(?:^|[ >])\d+ +\||^(?:\[\S+\] )?\$ "
    r"|^=== |^--- (?:PASS|SKIP)|^\(pass\)|^[✓✔]|(?i:^usage:|\bwarning:)"
)
_GENERIC = regex(
    r"^(?:at |File \"|Traceback|raise |throw |except |from \S+:\d|warn|note:|hint:|help:|info\b)"
    r"|\*\*\* (?:\[|Error)"
    r"|exit(?:ed)?(?: with)?(?: exit)? (?:code|status)|non-zero|complete log|ELIFECYCLE|aborting due|could not compile"
    rf"|{COUNT}\d+ (?:failed|failing|passed|errors?|failures?|problems?)\b"
    r"|for more information|during handling|--help"
    r"|failed to push some refs|above exception|subprocess-exited|not run successfully|failed with an exception"
    r"|task failed|script failed|some (?:errors|warnings) were",
    re.IGNORECASE,
)
_FILLER = wordlist(
    """error errors err fatal fail failed failure failures build command test tests npm make with the code exit n path
    assertionerror assert exception aborted rake rails compilation an occurred false true in of s ms process"""
)
# What is missing is the error itself, even when it is spelled as a path.
_MISSING = regex(r"(?:module|package|resolve|load such file --|import)(?: named)? ['\"`]?([@\w.][\w@./-]*)", re.I)
_ABSENT = regex(r"no such file|not found|ENOENT", re.IGNORECASE)
_PATH = regex(r"(?<![\w.@~/\\-])(?:[A-Za-z]:)?(?:[\w.@~-]*[/\\][\w.@~/\\-]*|[\w-]+\.[a-z]{1,5}(?=[:(]\d))")
_NUMBER = regex(r"\b(?:0x[0-9a-f]+|(?=[a-f-]*\d)[0-9a-f-]{7,}\b|v?\d[\w.+]*)|(?<=[a-z_])\d+(?:\.\d+)+")
_STATUS = regex(r"(?:http|status|error)\W{1,3}([45]\d\d)\b")
_LINKER_PLACE = regex(r"^(?:\S+: )?\S*\(\.[^()]*\): |^\S*\bld(?:\.\w+)?: ")
_SYMBOL = regex(r"(?:\[ERROR\])?\s*symbol\s*:\s*(.+)")
_SYNTAX = regex(r"\bexpected\b|syntax error|cannot find symbol$")
_PLACE = regex(r"(?<![\w.-])([\w.-]+\.[a-z]{1,5})(?::\[?|\()\d")
_MARK = regex(r"['‘`\"]([^\w\s'‘’`\"]{1,3})['’`\"]")
# An assertion or a timeout fails in the same words whatever the cause, and may pass at the next try.
_OF_ANY_CAUSE = regex(
    r"assert|\bexpect(?:ed\b|\()|^\(?fail(?:ed)?\b[:)]|^FAIL\b|_test\.go:\d+: |timed ?out|timeout (?:of|exceeded)"
    r"|ECONNRESET|reset by peer|rate limit",
    re.IGNORECASE,
)
_NOT_THERE = regex(
    r"not found|no such|ENOENT|no module named|missing|no rule"
    r"|(?:cannot|can't|could ?n[o']t|unable to) (?:find|locate|open)|does not exist|no required module"
    r"|not a git repo|(?:not|to) resolve|not (?:installed|recognized)",
    re.IGNORECASE,
)
_NOT_UNDERSTOOD = regex(
    r"(?:unknown|unrecogni[sz]ed|unexpected|invalid|illegal|unsupported|no such)"
    r" (?:\w+ )?(?:options?|flags?|arguments?|\w*command)",
    re.IGNORECASE,
)
_TOKEN = regex(r"\w(?:[\w:.-]*\w)?")


def distinctive_lines(output: str) -> list[str]:
    """The telling lines by which a cause is known again."""
    lines = telling_lines(output)
    if lines and _OF_ANY_CAUSE.search(lines[0]):
        return []
    # The words that mark an error are English, so a line in another script is taken on trust.
    marked = [line for line in lines if _weight(line) or _is_flagged(line, output) or not _is_latin(line)]
    return [line for line in marked if not _OF_ANY_CAUSE.search(line)]


def says_absent(line: str) -> bool:
    return _NOT_THERE.search(line) is not None


def blames(line: str, words: Iterable[str]) -> bool:
    """Whether the error is that one of these words of a command is unknown."""
    if not (says_absent(line) or _NOT_UNDERSTOOD.search(line)):
        return False
    # A program puts its own name before any complaint. A shell's comes before the name of what it could not run.
    complaint = line if "not found" in line[-10:].lower() else re.sub(r"^[\w.-]+(?: \w+)?: ", "", line)
    tokens = set(_TOKEN.findall(complaint))
    return any(word.lstrip("-").partition("=")[0].rpartition("/")[2] in tokens for word in words)


def subjects(lines: Iterable[str]) -> set[str]:
    """The words of these lines, without those that any error has."""
    text = " ".join(_SYMPTOM.sub(" ", " ".join(_essence(line))) for line in lines)
    return set(re.findall(r"[a-z]{3,}", text)) - _FILLER


def undecorated(line: str) -> str:
    return _DECORATION.sub("", line)


def signatures(output: str) -> list[str]:
    return [digest(line) for line in telling_lines(output)]


def telling_lines(output: str) -> list[str]:
    """The most telling first. With no line that sounds like an error, the last line that says anything."""
    printed = [line for line in _lines(output) if not _NO_ERROR.search(line)]
    flagged = {undecorated(line) for line in printed if _FLAGGED.match(line)}
    lines = [undecorated(line) for line in printed]
    for index, line in enumerate(lines):
        if line.endswith("cannot find symbol"):  # javac says which only a few lines on
            symbols = [found[1] for below in lines[index + 1 : index + 4] if (found := _SYMBOL.match(below))]
            lines[index] = ": ".join([line, *symbols[:1]])[:LONGEST_LINE]
    lines = [line for line in dict.fromkeys(lines) if line and not _GENERIC.search(line)]
    if "Traceback (most recent" in output:  # Python puts the cause last, where most tools put it first
        lines.reverse()
        last = lines[:1]
    else:
        last = lines[-1:]
    weights = {line: _weight(line) + 2 * (line in flagged) for line in lines}
    ranked = sorted(filter(weights.get, lines), key=lambda line: -weights[line])
    return [line for line in ranked[:MOST_LINES] or last if _says_something(line)]


def digest(line: str) -> str:
    return hashlib.sha256(" ".join(_essence(line)).encode(errors="replace")).hexdigest()[:16]


def _lines(output: str) -> list[str]:
    if len(output) > 2 * READ_AT_EACH_END:
        output = f"{output[:READ_AT_EACH_END]}\n{output[-READ_AT_EACH_END:]}"
    return [line.strip()[:LONGEST_LINE] for line in terminal.plain(output).splitlines()]


def _weight(line: str) -> int:
    return 3 * bool(_NAMED.search(line)) + 2 * bool(_SYMPTOM.search(line)) + bool(_ALARM.search(line))


def _is_flagged(line: str, output: str) -> bool:
    return any(_FLAGGED.match(printed) and undecorated(printed) == line for printed in _lines(output))


def _is_latin(line: str) -> bool:
    return all(letter.isascii() for letter in line if letter.isalpha())


def _says_something(line: str) -> bool:
    return sum(word not in _FILLER for word in _essence(line)) >= 2


def _essence(line: str) -> list[str]:
    line = re.sub(r"^(?:\S*/)?(?:ba|z|da)?sh: (?:line )?(?:\d+: )?", "", line).lower()
    line = _LINKER_PLACE.sub("", line)
    kept = [*_MISSING.findall(line), *_STATUS.findall(line)]
    # A syntax error reads the same everywhere, so only its file and the marks it quotes tell it from another.
    marks = _MARK.findall(line)
    if _SYNTAX.search(line):
        kept += _PLACE.findall(line)[:1]
    if _ABSENT.search(line):
        kept += [path.rpartition("/")[2] for path in _PATH.findall(line)[-1:]]
    rest = _NUMBER.sub(" ", _PATH.sub(" ", line))
    names = [name if name.isdigit() else _NUMBER.sub("", name) for name in kept]
    return [*re.findall(r"\w+", " ".join([rest, *names])), *marks]

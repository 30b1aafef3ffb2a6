"""The lines of a failed tool's output that tell one error from another."""

import hashlib
import re

from agent_memory.text import terminal
from agent_memory.text.patterns import regex
from agent_memory.text.words import wordlist

READ_AT_EACH_END = 32_000
LONGEST_LINE = 400
MOST_LINES = 60

_DECORATION = regex(r"^(?:E\s+|npm (?:ERR!|error) |#\d+ [\d.]+ |[^\w\[/.'\"]+)")
_NAMED = regex(r"\w(?:Error|Exception)\b[:\]]|\berror(?:\[\w+\]| [A-Z]+\d+)|\bE[A-Z]{5,}\b(?<!ERROR)|\bpanic")
_SYMPTOM = regex(
    r"not found|no such|cannot|can't|could ?n[o']t|unable to|denied|refused|missing|undefined|unknown|invalid|no module"
    r"|not (?:installed|defined|recognized|permitted|supported|set|exist)|already|timed out|unresolved|unrecognized"
    r"|conflict|rejected|mismatch|incompatible|out of|no rule|no space|unexpected|requires|segmentation|pending",
    re.IGNORECASE,
)
_ALARM = regex(r"error|fatal|fail|exception|\berr\b", re.IGNORECASE)
_NO_ADDRESS = r"(?<!port )(?<![\w\])]:)(?<!\d\.)"  # "port 5432 failed" counts nothing
_GENERIC = regex(
    r"^(?:at |File \"|Traceback|raise |throw |except |from \S+:\d|warn|note:|hint:|help:|info\b|\d+ +\|)"
    r"|\*\*\* (?:\[|Error)"
    r"|exit(?:ed)?(?: with)?(?: exit)? (?:code|status)|non-zero|complete log|ELIFECYCLE|aborting due|could not compile"
    rf"|{_NO_ADDRESS}\b\d+ (?:failed|failing|passed|errors?|failures?|problems?)\b"
    r"|for more information|during handling|--help"
    r"|failed to push some refs|above exception|subprocess-exited|not run successfully|failed with an exception",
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
_OF_THE_SOURCE = regex(
    r"\b(?:Syntax|Indentation|Tab|Type|Name|Reference|Parse) ?error\b|\berror(?:\[E\d+\]| [A-Z]+\d+)|cannot find symbol"
    r"|\.\w{1,5}:\d+(?::\d+)?: (?:fatal )?error\b|\.go:\d+:\d+: |\.java:\[\d|^error: (?:expected|unexpected|mismatched)"
    r"|unresolved reference|type mismatch",
    re.IGNORECASE,
)
_COUNTS_FAILURES = regex(
    rf"{_NO_ADDRESS}\b[1-9]\d* (?:failed|failing|failures?|errors?)\b(?! \(\d+ fixed, 0 remaining)"
    r"(?=[,;.)]|$| in | \|| \(| gen)"
    r"|\b(?:Failures|Errors|Failed): +[1-9]|^# fail [1-9]|^(?:--- )?FAIL(?:ED)?\b|\bBUILD FAIL|test result: FAILED"
    r"|^npm (?:ERR!|error) |^g?make(?:\[\d+\])?: \*\*\* |\berror(?:\[E\d+\]| TS\d+):|\d: (?:fatal )?error: |ELIFECYCLE"
)
_CRASH = regex(r"^(?:Traceback \(most|[\w.]*(?:Error|Exception): |(?:error|fatal|panic): )|: command not found$")
_PASSED = regex(r"\b\d+ (?:passed|passing)\b|\b0 failures\b|^(?:OK|ok|PASS)\b|BUILD SUCCESS|^Successfully ")


def reports_failure(output: str) -> bool:
    """Whether the output alone shows a failure. A passing run may well log errors, so its verdict outweighs them."""
    lines = _lines(output)
    if any(map(is_verdict, lines)):
        return True
    verdicts = [not _PASSED.search(line) for line in lines if _PASSED.search(line) or _CRASH.search(line)]
    return bool(verdicts) and verdicts[-1]


def is_verdict(line: str) -> bool:
    """Whether the line sums up a run that failed, as "2 failed, 40 passed" does."""
    return _COUNTS_FAILURES.search(line) is not None


def undecorated(line: str) -> str:
    return _DECORATION.sub("", line)


def faulty_sources(line: str, output: str) -> set[str]:
    """The names of the files that a syntax or type error may lie in; none for an error of another kind."""
    if not _OF_THE_SOURCE.search(line):
        return set()
    text = line if _PLACE.search(line) else "\n".join(_lines(output))
    return {*_PLACE.findall(text), *(path.rpartition("/")[2] for path in re.findall(r'File "([^"\n]+)"', text))}


def signatures(output: str) -> set[str]:
    return {digest(line) for line in telling_lines(output)}


def telling_lines(output: str) -> list[str]:
    """The most telling first. With no line that sounds like an error, the last line that says anything."""
    lines = [undecorated(line) for line in _lines(output)]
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
    ranked = sorted(((weight, line) for line in lines if (weight := _weight(line))), key=lambda pair: -pair[0])
    return [line for line in [line for _, line in ranked[:MOST_LINES]] or last if _says_something(line)]


def digest(line: str) -> str:
    return hashlib.sha256(" ".join(_essence(line)).encode(errors="replace")).hexdigest()[:16]


def _lines(output: str) -> list[str]:
    if len(output) > 2 * READ_AT_EACH_END:
        output = f"{output[:READ_AT_EACH_END]}\n{output[-READ_AT_EACH_END:]}"
    return [line.strip()[:LONGEST_LINE] for line in terminal.plain(output).splitlines()]


def _weight(line: str) -> int:
    return 3 * bool(_NAMED.search(line)) + 2 * bool(_SYMPTOM.search(line)) + bool(_ALARM.search(line))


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

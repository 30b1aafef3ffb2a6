"""The lines of a failed tool's output that tell one error from another."""

import hashlib
import re

READ_AT_EACH_END = 32_000
LONGEST_LINE = 400
MOST_LINES = 60

_COLOUR = re.compile(r"\x1b\[[0-9;?]{0,30}[A-Za-z]")
_DECORATION = re.compile(r"^(?:E\s+|npm (?:ERR!|error) |#\d+ [\d.]+ |[^\w\[/.'\"]+)")
_NAMED = re.compile(r"\w(?:Error|Exception)\b[:\]]|\berror(?:\[\w+\]| [A-Z]+\d+)|\bE[A-Z]{5,}\b(?<!ERROR)|\bpanic")
_SYMPTOM = re.compile(
    r"not found|no such|cannot|can't|could ?n[o']t|unable to|denied|refused|missing|undefined|unknown|invalid|no module"
    r"|not (?:installed|defined|recognized|permitted|supported|set|exist)|already|timed out|unresolved|unrecognized"
    r"|conflict|rejected|mismatch|incompatible|out of|no rule|no space|unexpected|requires|segmentation|pending",
    re.IGNORECASE,
)
_ALARM = re.compile(r"error|fatal|fail|exception|\berr\b", re.IGNORECASE)
_GENERIC = re.compile(
    r"^(?:at |File \"|Traceback|raise |throw |except |from \S+:\d|warn|note:|hint:|help:|info\b|\d+ +\|)"
    r"|\*\*\* (?:\[|Error)"
    r"|exit(?:ed)?(?: with)?(?: exit)? (?:code|status)|non-zero|complete log|ELIFECYCLE|aborting due|could not compile"
    r"|\b\d+ (?:failed|failing|passed|errors?|failures?|problems?)\b|for more information|during handling|--help"
    r"|failed to push some refs|above exception|subprocess-exited|not run successfully|failed with an exception",
    re.IGNORECASE,
)
_FILLER = frozenset(
    """error errors err fatal fail failed failure failures build command test tests npm make with the code exit n path
    assertionerror assert exception aborted rake rails compilation an occurred false true in of s ms
    process""".split()  # noqa: SIM905
)
# What is missing is the error itself, even when it is spelled as a path.
_MISSING = re.compile(r"(?:module|package|resolve|load such file --|import)(?: named)? ['\"`]?([@\w.][\w@./-]*)", re.I)
_ABSENT = re.compile(r"no such file|not found|ENOENT", re.IGNORECASE)
_PATH = re.compile(r"(?<![\w.@~/\\-])(?:[A-Za-z]:)?(?:[\w.@~-]*[/\\][\w.@~/\\-]*|[\w-]+\.[a-z]{1,5}(?=[:(]\d))")
_NUMBER = re.compile(r"\b(?:0x[0-9a-f]+|(?=[a-f-]*\d)[0-9a-f-]{7,}\b|v?\d[\w.+]*)|(?<=[a-z_])\d+(?:\.\d+)+")
_STATUS = re.compile(r"(?:http|status|error)\W{1,3}([45]\d\d)\b")


def signatures(output: str) -> set[str]:
    return {digest(line) for line in telling_lines(output)}


def telling_lines(output: str) -> list[str]:
    """The most telling first. With no line that sounds like an error, the last line that says anything."""
    if len(output) > 2 * READ_AT_EACH_END:
        output = f"{output[:READ_AT_EACH_END]}\n{output[-READ_AT_EACH_END:]}"
    lines = [_DECORATION.sub("", line.strip()[:LONGEST_LINE]) for line in _COLOUR.sub("", output).splitlines()]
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


def _weight(line: str) -> int:
    return 3 * bool(_NAMED.search(line)) + 2 * bool(_SYMPTOM.search(line)) + bool(_ALARM.search(line))


def _says_something(line: str) -> bool:
    return sum(word not in _FILLER for word in _essence(line)) >= 2


def _essence(line: str) -> list[str]:
    line = re.sub(r"^(?:\S*/)?(?:ba|z|da)?sh: (?:line )?(?:\d+: )?", "", line).lower()
    kept = [*_MISSING.findall(line), *_STATUS.findall(line)]
    if _ABSENT.search(line):
        kept += [path.rpartition("/")[2] for path in _PATH.findall(line)[-1:]]
    rest = _NUMBER.sub(" ", _PATH.sub(" ", line))
    return re.findall(r"\w+", " ".join([rest, *(name if name.isdigit() else _NUMBER.sub("", name) for name in kept)]))

"""The few lines of a failed command's output that state its error. The rest may be anything, so it is never stored."""

import re
from collections.abc import Iterable
from itertools import chain, islice, pairwise

from agent_memory.lessons.fixes.failures import LONGEST_LINE, READ_AT_EACH_END, telling_lines, undecorated
from agent_memory.lessons.fixes.outcomes import is_verdict
from agent_memory.text import private, terminal
from agent_memory.text.patterns import regex
from cortexdb.redact import scrub

_MOST_TELLING = 8
_MOST_PLACES = 4
_MOST_VERDICTS = 3
_MOST_COMPARISONS = 2

# A setting that was printed, as by `env` or `cat config.json`. Its name or value may well hold a word such as "error".
_SETTING = regex(
    r"""(?: (?:export|declare[ ]-x)[ ] | -[ ] | \S{1,200}:\d+: | \d+[:\t→][ ]* | [+#][ ]? )?
        (?: [A-Z][A-Z0-9_]*[ ]?= | [\w.-]+[ ]?=[ ]?\S*$ | [A-Z0-9]+_\w+:[ ]\S*$
          | "(?!(?i:error|message|msg|detail|reason))[\w.-]+":[ ] )""",
    re.VERBOSE,
)
_PLACE = regex(
    r"(?:--> )?[\w./\\@-]+\.[a-z]{1,5}(?::\d+:\d+|\(\d+,\d+\)|:\d+$|:\d+: [A-Z]\w+$)|symbol\s*:|\w+_test\.go:\d+: \S"
)
_FRAME = regex(r'File "[^"]+", line \d')
_TRACEBACK = "Traceback (most recent call last)"
_EXIT_STATUS = regex(r"(?i:exit(?:ed with)? (?:code|status)):? -?\d+")
_SENTENCE = regex(r"\S+ \S+ \S|[^\x00-\x7f]{4}|(?i:error|fail|not found|denied|refused|fault)")
_TERSE_ERROR = regex(
    r"""(?i:killed|terminated|aborted|forbidden|unauthori[sz]ed|timed[ ]out)\.?$
      | (?i:error|fatal|panic):[ ]\S+(?:[ ]\d+)?$ | [\w.]+(?:Error|Exception)$""",
    re.VERBOSE,
)
# The two sides of a failed assertion, as Jest, RSpec and Rust print them.
_EXPECTED = regex(r"(?i:expected(?: \w+)?|left) ?: ")
_RECEIVED = regex(r"(?i:received(?: \w+)?|actual|got|but was|right) {0,3}: ")


def error_excerpt(output: str) -> str:
    """Redacted, and in the order printed. The same fix is learned from it as from the whole output."""
    lines = [line for line in dict.fromkeys(_redacted_lines(output)) if not _SETTING.match(line)]
    backwards = lines[::-1]
    kept = {
        *_telling(lines),
        *chain.from_iterable(islice(_comparisons(lines), _MOST_COMPARISONS)),
        *islice(filter(_PLACE.match, lines), _MOST_PLACES),
        *islice(filter(_FRAME.match, backwards), _MOST_PLACES),
        *islice(filter(is_verdict, backwards), _MOST_VERDICTS),
        *islice(filter(_TERSE_ERROR.match, backwards), 1),
        *islice(filter(_EXIT_STATUS.match, lines), 1),
        *islice((line for line in lines if _TRACEBACK in line), 1),
    }
    return "\n".join(line for line in lines if line in kept)


def _redacted_lines(output: str) -> list[str]:
    """Redacted before lines are picked or cut, since what marks a secret may stand on the line above it."""
    text = private.dropped(terminal.plain(output))
    if len(text) > 2 * READ_AT_EACH_END:
        head, tail = text[:READ_AT_EACH_END], text[-READ_AT_EACH_END:]
        text = f"{head.rpartition(' ')[0]}\n{tail.partition(chr(10))[2]}"
    return [line.strip()[:LONGEST_LINE].rstrip() for line in scrub(text).splitlines()]


def _comparisons(lines: list[str]) -> Iterable[tuple[str, str]]:
    return (pair for pair in pairwise(lines) if _EXPECTED.match(pair[0]) and _RECEIVED.match(pair[1]))


def _telling(lines: list[str]) -> Iterable[str]:
    best = [line for line in telling_lines("\n".join(lines))[:_MOST_TELLING] if _SENTENCE.search(line)]
    # javac's line is reported together with the symbol that it names further down.
    wanted = {*best, *(line.rpartition(": ")[0] for line in best if "cannot find symbol: " in line)}
    return {undecorated(line): line for line in lines if undecorated(line) in wanted}.values()

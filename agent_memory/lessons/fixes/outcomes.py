"""Whether a command failed. Its exit status may be that of a filter, and a client may report one that never ran."""

from agent_memory.lessons.fixes.jobs import LONGEST_COMMAND
from agent_memory.shell import calls
from agent_memory.shell.effects import looks
from agent_memory.text import terminal
from agent_memory.text.patterns import regex

_READ = 32_000  # characters from the end
_LONGEST_LINE = 400

_NEVER_RAN = regex(
    r"<tool_use_error>(?:Sibling tool call|Cancelled)|The user doesn't want to|\[Request interrupted"
    r"|Permission (?:to use|for this) |PreToolUse:|Atlas: |\[Operation Cancelled\]|(?:exec command )?rejected by user"
)
# Of what takes over a command's exit status, only `tail` and `tee` are sure to show how it ended.
_SHOWS_THE_END = regex(r"\|&? *(?:tail|tee)\b")
_HIDES_THE_END = regex(r"(?<!\|)\|&? *(?:head|e?grep|rg|wc)\b|\|\| *(?:true|:|echo)|; *echo\b")
_PIPEFAIL = regex(r"-\w{0,4}o pipefail")

# A count opens a line or a clause. In "port 5432 failed" and "step 3 failed" the number is a name.
COUNT = r"(?:^\W*|[,:;|=] +|\(|  |(?i:found|with|tests?|files|suites) )"
_COUNTS_FAILURES = regex(
    rf"{COUNT}[1-9]\d* (?:fail|failed|failing|failures?|errors?)\b(?! \(\d+ fixed, 0 remaining)"
    r"(?=[,;.)]|$| in | \|| \(| gen)|^[1-9]\d* issues?:"
    r"|\b(?:Failures|Errors|Failed): +[1-9]|^# fail [1-9]|^(?:--- )?FAIL(?:ED)?\b|\bBUILD FAIL|test result: FAILED"
    r"|^npm (?:ERR!|error) |^g?make(?:\[\d+\])?: \*\*\* |\berror(?:\[E\d+\]| TS\d+):|\d: (?:fatal )?error: |ELIFECYCLE"
    r"|^error: (?:script|recipe) .{1,80} code [1-9]|\bERROR task failed"
)
_CRASH = regex(r"^(?:Traceback \(most|[\w.]*(?:Error|Exception): |(?:error|fatal|panic): )|: command not found")
_PASSED = regex(
    r"\b\d+ (?:pass|passed|passing)\b|\b0 (?:fail|failures|issues)\b|^(?:OK|ok|PASS)\b|BUILD SUCCESS|^Successfully "
)


def never_ran(output: str) -> bool:
    """Whether the error is the client's own: the call was rejected, stopped, or cancelled with another."""
    return _NEVER_RAN.match(output) is not None


def hides_status(command: str) -> bool:
    """Whether it does some work, and exits with the status of a filter or an `echo`."""
    if not (_SHOWS_THE_END.search(command) or _HIDES_THE_END.search(command)) or _PIPEFAIL.search(command):
        return False
    is_working = False
    for call in calls(command[:LONGEST_COMMAND]):
        if is_working and (call.piped or call.program in ("true", ":", "echo")):
            return True
        is_working = not looks(call)
    return False


def failed_by_output(command: str, output: str) -> bool | None:
    """For a command that hides its status. `None` if the part of the output that would tell may have been cut."""
    lines = [line.strip()[:_LONGEST_LINE] for line in terminal.plain(output[-_READ:]).splitlines()]
    if any(map(is_verdict, lines)):
        return True
    # A passing run may well log errors, so its last word counts.
    last = next((line for line in reversed(lines) if _PASSED.search(line) or _CRASH.search(line)), None)
    if last and _PASSED.search(last):
        return False
    if _HIDES_THE_END.search(command):
        # Among the many lines that a filter picks from a long run, an error may be one that a test provokes.
        return True if last and len(lines) <= 20 else None
    return last is not None


def is_verdict(line: str) -> bool:
    """Whether the line sums up a run that failed, as "2 failed, 40 passed" does."""
    return _COUNTS_FAILURES.search(line) is not None

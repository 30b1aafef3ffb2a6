"""What is kept of a failed command's output."""

import pytest

from agent_memory.lessons.fixes.excerpt import error_excerpt
from agent_memory.lessons.fixes.failures import telling_lines

DUMP = 'HOST=db\nERROR_PAGE=/oops\n  "on_error": "retry",\nfailure_mode = open\nwalrus\n'
ERRORS = [
    "Error: Cannot find module 'express'",
    "Traceback (most recent call last):\nFile \"app/main.py\", line 3, in <module>\nNameError: name 'x' is not defined",
    "Main.java:3: error: cannot find symbol\nsymbol:   class Widget",
    "error[E0308]: mismatched types\n--> src/main.rs:4:18",
    'cmd/a.go:4:2: "encoding/json" imported and not used',
    "FAILED tests/test_a.py::test_sum - KeyError: missing total\n1 failed, 3 passed in 0.1s",
    '"message": "Bad credentials, cannot go on"',
    "ファイルが見つかりません: a.txt",
]


@pytest.mark.parametrize("error", ERRORS)
def test_the_error_stays_and_what_was_merely_printed_goes(error):
    excerpt = error_excerpt(f"Exit code 1\n{DUMP}\x1b[31m{error}\x1b[0m\n")
    assert excerpt == error_excerpt(excerpt) == f"Exit code 1\n{error}"
    assert telling_lines(excerpt)[0] == telling_lines(error)[0]


@pytest.mark.parametrize("error", ["Error: ENOSPC", "ERROR: timeout", "panic: overflow", "AssertionError", "Killed"])
def test_an_error_of_one_word_stays(error):
    assert error_excerpt(f"{DUMP}{error}\n") == error


@pytest.mark.parametrize("sides", ["Expected: 3\nReceived: 4", "expected: 3\ngot: 4", "left: 3\nright: 4"])
def test_both_sides_of_a_failed_assertion_stay(sides):
    excerpt = error_excerpt(f"FAIL sum.test.js\nReceived: from walrus\n\n  {sides}\n\nwalrus\nTests: 1 failed, 1 total")
    assert excerpt == error_excerpt(excerpt) == f"FAIL sum.test.js\n{sides}\nTests: 1 failed, 1 total"


def test_a_files_last_line_is_not_taken_for_the_error():
    assert error_excerpt("ana\nwalrus-kettle") == ""


def test_of_many_errors_a_few_are_kept():
    assert len(error_excerpt("\n".join(f"error: step {n} was refused" for n in range(5000))).splitlines()) == 8

"""One error that comes back across different attempts."""

import pytest

from agent_memory.conversations.recurrence import Recurrences
from agent_memory.lessons.fixes.excerpt import error_excerpt

EDIT = ("sed -i s/a/b/ app.py", None)
REFUSED = "Error: connect ECONNREFUSED 127.0.0.1:5432"


def most_attempts(*commands: tuple[str, str | None]) -> int:
    recurrences, counts = Recurrences(), [0]
    for command, error in commands:
        if error is None:
            recurrences.command_passed(command)
        else:
            counts.append(recurrences.command_failed(command, error_excerpt(error)))
    return max(counts)


def pytest_run(*names: str, seconds: float = 0.1) -> tuple[str, str]:
    lines = [f"FAILED test_a.py::{name} - KeyError: missing total" for name in names]
    return "pytest", "\n".join([*lines, f"{len(names)} failed in {seconds}s"])


def compiled(file: str, line: int) -> tuple[str, str]:
    return "go build ./...", f"{file}:{line}:2: undefined: total"


@pytest.mark.parametrize(
    "commands",
    [
        [pytest_run("a"), EDIT, pytest_run("a", seconds=2.5), EDIT, pytest_run("a", seconds=3.1)],
        [compiled("a.go", 3), EDIT, compiled("a.go", 5), EDIT, compiled("a.go", 9)],
        [pytest_run("a"), EDIT, pytest_run("b"), EDIT, pytest_run("a"), EDIT, pytest_run("b"), EDIT, pytest_run("a")],
        [("node db.js", REFUSED), ("HOST=::1 node db.js", REFUSED), ("npm run migrate", f"{REFUSED}\nError: no db")],
    ],
)
def test_an_error_that_outlasts_three_attempts_is_a_loop(commands):
    assert most_attempts(*commands) == 3


@pytest.mark.parametrize(
    "commands",
    [
        [pytest_run("a", "b", "c"), EDIT, pytest_run("a", "b"), EDIT, pytest_run("a")],
        [compiled("a.go", 3), EDIT, compiled("b.go", 3), EDIT, compiled("c.go", 3)],
        [pytest_run("a"), EDIT, ("pytest", None), EDIT, pytest_run("a"), EDIT, ("pytest", None), EDIT, pytest_run("a")],
        [(f"pytest {view}", pytest_run("a")[1]) for view in ("", "| tail", "-k a", "-x test_a.py")],
        [("make", "make: *** [all] Error 2"), EDIT] * 3,
        [("cat a", "cat: a: No such file or directory"), EDIT] * 3,
    ],
)
def test_progress_and_a_closer_look_are_no_loop(commands):
    assert most_attempts(*commands) <= 1

import pytest

from agent_memory.lessons.fixes import Step, learn, only_looks, signatures

MISSING = (
    "Traceback (most recent call last):\n  File \"/a/b.py\", line 3\nModuleNotFoundError: No module named 'yaml'\n"
)


def ran(command: str) -> Step:
    return Step("command", command)


def failed(command: str, output: str = MISSING) -> Step:
    return Step("command", command, True, output)


def test_what_was_done_between_failure_and_success_is_the_fix() -> None:
    mending = [ran("pip install pyyaml"), Step("edit", "requirements.txt")]
    fix = learn([failed("pytest"), ran("ls"), failed("pip install yaml"), *mending, ran("pytest -q 2>&1 | tail -5")])
    assert fix is not None
    assert (fix.command, fix.steps) == ("pytest", tuple(mending))
    assert fix.error == "ModuleNotFoundError: No module named 'yaml'"
    assert fix.signature in signatures(MISSING.replace("/a/b.py", "/c.py"))


@pytest.mark.parametrize(
    ("wrong", "right"),
    [
        ("pytest", "uv run pytest"),
        ("pytest", "PYTHONPATH=. pytest"),
        ("npm test", "cd web && npm test"),
        ("npm install", "npm install --legacy-peer-deps"),
        ("npm run biuld", "npm run build"),
        ("python a.py", "python3 a.py"),
        ("gradle build", "./gradlew build"),
        ("make", "./configure && make"),
    ],
)
def test_a_corrected_command_is_its_own_fix(wrong: str, right: str) -> None:
    fix = learn([failed(wrong), ran(right)])
    assert fix is not None
    assert fix.steps == (ran(right),)


@pytest.mark.parametrize(
    "steps",
    [
        [],
        [failed("pytest"), ran("cat a.py"), ran("pytest")],
        [failed("pytest"), ran("pip install x"), ran("pytest"), Step("edit", "a.py"), ran("pytest")],
        [failed("pytest tests/test_a.py"), Step("edit", "a.py"), ran("pytest tests/test_b.py")],
        [failed("pytest"), ran("pytest -k other")],
        [failed("git commit -m x"), ran("git commit -m x --no-verify")],
        [failed("pytest"), ran("pytest || true")],
        [failed("npm run build"), ran("npm run lint")],
        [failed("make", "make: *** [all] Error 2\nExit code 2"), Step("edit", "a.c"), ran("make")],
    ],
)
def test_nothing_is_learned_without_a_mended_failure(steps: list[Step]) -> None:
    assert learn(steps) is None


@pytest.mark.parametrize(
    ("first", "again", "other"),
    [
        (
            "Error: Cannot find module 'a/b'",
            "\x1b[31mError: Cannot find module 'a/b'\x1b[0m",
            "Error: Cannot find module 'c/d'",
        ),
        (MISSING, "E   ModuleNotFoundError: No module named 'yaml'", MISSING.replace("yaml", "toml")),
        (
            "src/a.c:3:1: error: unknown type name 'u8'",
            "b.c:9:2: error: unknown type name 'u8'",
            "a.c:3:1: error: unknown type name 'foo'",
        ),
        ("bash: line 1: jq: command not found", "/bin/bash: jq: command not found", "bash: yq: command not found"),
        (
            "error: needs rustc 1.70.0, found 1.65",
            "error: needs rustc 1.81.0, found 1.7",
            "error: needs cargo 1.70.0, found 1.65",
        ),
        (
            "Error: listen EADDRINUSE: in use :::3000",
            "Error: listen EADDRINUSE: in use :::80",
            "Error: listen EACCES: denied :::80",
        ),
    ],
)
def test_an_error_is_known_again_and_told_from_another(first: str, again: str, other: str) -> None:
    fix = learn([failed("make", first + "\nExit code 1"), Step("edit", "a"), ran("make")])
    assert fix is not None
    assert fix.signature in signatures(again)
    assert fix.signature not in signatures(other + "\nExit code 1")


@pytest.mark.parametrize(
    "output", ["", "Exit code 1", "make: *** Error 2", "=== 1 failed in 0.2s ===", "FAIL", "BUILD FAILED in 3s"]
)
def test_a_generic_line_has_no_signature(output: str) -> None:
    assert signatures(output) == set()


@pytest.mark.parametrize(
    "command", ["ls -la", "cd a && git -C b status | head", "sed -n 1p a 2>/dev/null", "node --version"]
)
def test_a_command_that_reads_only_looks(command: str) -> None:
    assert only_looks(command)


@pytest.mark.parametrize(
    "command",
    [
        "echo a > b",
        "sed -i s/a/b/ c",
        "ls | xargs rm",
        "find . -delete",
        "git branch -D x",
        "cat $(make)",
        "python a.py",
        "sort -o a b",
    ],
)
def test_a_command_that_may_change_something_does_not(command: str) -> None:
    assert not only_looks(command)

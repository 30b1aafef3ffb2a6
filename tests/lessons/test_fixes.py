import pytest

from agent_memory.lessons.fixes import Step, hidden_failure, learn, only_looks, resolves
from agent_memory.lessons.fixes.failures import signatures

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


def test_commands_outlast_edits_and_documentation_is_no_step() -> None:
    start, edits = ran("docker compose up -d redis"), [Step("edit", f"src/{n}.js") for n in range(6)]
    refused = failed("npm test", "Error: connect ECONNREFUSED 127.0.0.1:6379")
    fix = learn([refused, start, *edits, Step("edit", "README.md"), ran("npm test")])
    assert fix is not None
    assert fix.steps == (start, *edits[1:])


def no_symbol(file: str, symbol: str) -> str:
    return f"{file}:3: error: cannot find symbol\n  {symbol} x;\n  ^\n  symbol:   class {symbol}\n1 error"


@pytest.mark.parametrize(
    ("output", "file"),
    [
        (no_symbol("src/A.java", "Foo"), "/repo/src/A.java"),
        ("a.c:3:1: error: expected ';' before 'return'", "a.c"),
        ("src/a.ts(3,1): error TS2322: Type 'string' is not assignable to type 'number'.", "src/a.ts"),
        ("error[E0308]: mismatched types\n --> src/main.rs:2:5", "src/main.rs"),
        ('  File "/repo/a.py", line 3\nSyntaxError: invalid syntax', "a.py"),
    ],
)
def test_editing_the_file_that_does_not_compile_is_no_fix(output: str, file: str) -> None:
    assert learn([failed("make", output), Step("edit", file), ran("make")]) is None
    assert learn([failed("make", output), ran(f"sed -i s/a/b/ {file}"), ran("make")]) is None
    assert learn([failed("make", output), Step("edit", "Makefile"), ran("make")]) is not None
    assert learn([failed("make", output), Step("edit", file), ran("make generate"), ran("make")]) is not None


@pytest.mark.parametrize(
    ("first", "again", "other"),
    [
        (no_symbol("A.java", "Foo"), no_symbol("B.java", "Foo"), no_symbol("B.java", "Bar")),
        ("a.c:3:1: error: expected ';'", "a.c:9:1: error: expected ';'", "b.c:3:1: error: expected ';'"),
        ("a.c:3:1: error: expected ';'", "a.c:9:1: error: expected ';'", "a.c:3:1: error: expected ')'"),
        (
            'connection to server at "localhost", port 5432 failed: Connection refused',
            'connection to server at "localhost", port 5433 failed: Connection refused',
            'connection to server at "localhost", port 5432 failed: FATAL: no such role',
        ),
        (
            "m.c:(.text+0x23): undefined reference to 'sqrt'",
            "/usr/bin/ld: z.c:(.text.startup+0x1f): undefined reference to 'sqrt'",
            "m.c:(.text+0x23): undefined reference to 'crypt'",
        ),
    ],
)
def test_a_signature_holds_what_tells_errors_apart_and_no_more(first: str, again: str, other: str) -> None:
    assert signatures(first) & signatures(again)
    assert not signatures(first) & signatures(other)


@pytest.mark.parametrize(
    "commands",
    [
        ["git push --force"],
        ["git push -f"],
        ["git push --force-with-lease"],
        ["HUSKY=0 git push"],
        ["sudo git push"],
        ["git fetch", "git reset --hard origin/main", "git push"],
        ["rm -rf .git/hooks", "git push"],
        ["git config http.sslVerify false", "git push"],
    ],
)
def test_a_reckless_correction_is_never_learned(commands: list[str]) -> None:
    assert learn([failed("git push", "! [rejected] main -> main (fetch first)"), *map(ran, commands)]) is None


@pytest.mark.parametrize("step", ["git pull --rebase", "rm -rf node_modules && npm ci", "docker compose -f a.yml up"])
def test_a_harmless_step_is_learned(step: str) -> None:
    assert learn([failed("make"), ran(step), ran("make")]) is not None


@pytest.mark.parametrize(
    ("success", "failure", "expected"),
    [
        ("pytest -q | tail", "pytest", True),
        ("uv run pytest", "pytest", True),
        ("npm run build", "npm run biuld", True),
        ("pytest", "pytest tests/a.py -k vat", True),
        ("pytest tests/", "pytest tests/a.py::test_vat", True),
        ("go test ./...", "go test ./pkg -run TestA", True),
        ("make && make test", "make", True),
        ("pytest tests/a.py", "pytest", False),
        ("pytest tests/b.py", "pytest tests/a.py", False),
        ("pytest -k other", "pytest -k vat", False),
        ("pytest -m fast", "pytest", False),
        ("pytest || true", "pytest", False),
        ("npm install", "npm install leftpad", False),
        ("cd api && npm test", "cd web && npm test", False),
        ("make", "make && make test", False),
        ("ls", "pytest", False),
    ],
)
def test_a_success_resolves_only_the_work_it_covers(success: str, failure: str, expected: bool) -> None:
    assert resolves(success, failure) is expected


@pytest.mark.parametrize(
    ("command", "output", "expected"),
    [
        ("npm test 2>&1 | tail", "Tests: 1 failed, 3 passed, 4 total", True),
        ("uv run pytest | tee log", "=== 2 failed in 0.2s ===", True),
        ("python a.py 2>&1 | head -20", MISSING, True),
        ("make 2>&1 | grep error", "a.c:3:1: error: expected ';'", True),
        ("make |& tail", "make: *** [all] Error 2", True),
        ("npm test", "1 failed", False),
        ("cat log | tail", "1 failed", False),
        ("make; cat old.log | tail", "1 failed", False),
        ("set -euo pipefail; npm test | tail", "1 failed", False),
        ("cargo test | tail", "test result: ok. 3 passed; 0 failed", False),
        ("pytest -s | tail", MISSING + "3 passed, 1 xfailed in 1s", False),
        ("npm test | tail", "✓ locks after 3 failed logins\n1 passing", False),
        ("ruff check --fix | tail", "Found 3 errors (3 fixed, 0 remaining).", False),
    ],
)
def test_a_failure_is_seen_through_a_pipe(command: str, output: str, expected: bool) -> None:
    assert hidden_failure(command, output) is expected

import pytest

from agent_memory.agents.events import Call, Event, Moment
from agent_memory.conversations.entries import Entry, from_event
from agent_memory.lessons.fixes import Step, learn, only_looks, resolves
from agent_memory.lessons.fixes.failures import signatures

MISSING = (
    "Traceback (most recent call last):\n  File \"/a/b.py\", line 3\nModuleNotFoundError: No module named 'yaml'\n"
)


def ran(command: str) -> Step:
    return Step("command", command)


def failed(command: str, output: str = MISSING) -> Step:
    return Step("command", command, True, output)


def edited(path: str = "src/app.py") -> Step:
    return Step("edit", path)


def remedy(*steps: Step) -> tuple[str, ...] | None:
    fix = learn(steps, "/work/app")
    return fix and tuple(filter(None, (*fix.first, fix.instead)))


def test_of_all_that_was_done_only_what_the_error_names_is_the_fix() -> None:
    between = [ran("ls"), failed("pip install yaml"), ran("pip install pyyaml"), edited(), ran("npm run build")]
    fix = learn([failed("pytest"), *between, ran("pytest -q 2>&1 | tail -5")])
    assert fix is not None
    assert (fix.command, fix.first, fix.instead) == ("pytest", ("pip install pyyaml",), "")
    assert fix.error == "ModuleNotFoundError: No module named 'yaml'"
    assert fix.signatures[0] in signatures(MISSING.replace("/a/b.py", "/c.py"))


@pytest.mark.parametrize(
    ("wrong", "error", "right"),
    [
        ("python -m pytest", "/bin/bash: line 1: python: command not found", ".venv/bin/pytest"),
        ("python -m pytest", "/usr/bin/python: No module named pytest", ".venv/bin/pytest"),
        ("python a.py", "zsh: command not found: python", "python3 a.py"),
        ("gradle build", "bash: gradle: command not found", "./gradlew build"),
        ("npm test", "sh: 1: npm: not found", "pnpm test"),
        ("proxy cargo test", "error: unrecognized subcommand 'cargo'", "cargo test"),
        ("pytest --cov", "pytest: error: unrecognized arguments: --cov", "pytest"),
        ("ls --color src", "ls: unrecognized option `--color'", "ls src"),
    ],
)
def test_a_command_that_the_error_blames_is_replaced_whatever_else_was_done(wrong: str, error: str, right: str) -> None:
    unrelated = [edited(), ran("gh pr comment 7 --body done")]
    assert remedy(failed(wrong, error), *unrelated, ran(right)) == (right,)


@pytest.mark.parametrize(
    ("wrong", "error", "right"),
    [
        ("pytest", MISSING, "uv run pytest"),
        ("pytest", MISSING, "PYTHONPATH=. pytest"),
        ("npm test", "npm error enoent Could not read package.json: ENOENT", "cd web && npm test"),
        ("npm install", "npm error ERESOLVE unable to resolve dependency tree", "npm install --legacy-peer-deps"),
        ("pytest", "bash: pytest: コマンドが 見つかりません", "uv run pytest"),
    ],
)
def test_another_change_to_the_command_is_a_fix_only_if_nothing_else_changed(
    wrong: str, error: str, right: str
) -> None:
    assert remedy(failed(wrong, error), ran("ls"), ran(right)) == (right,)
    assert remedy(failed(wrong, error), edited(), ran(right)) is None


@pytest.mark.parametrize(
    ("error", "step"),
    [
        ("Error: connect ECONNREFUSED 127.0.0.1:6379", "docker compose -f dev.yml up -d redis"),
        ("  × File content differs from formatting output\n  3 │ - throw error", "pnpm run lint:fix"),
        ("a.go:3:1: File is not properly formatted (gofmt)", "gofmt -w ."),
        ("a.py:1:1: I001 Import block is un-sorted", "ruff check --fix"),
        ("Would reformat: a.py\n1 file would be reformatted", "ruff format ."),
        ("error: the schema lock is missing", "sh lock-schema.sh --fresh"),
        ("Error: Cannot find module 'vite'", "cd web && npm ci"),
        ("! [rejected] main -> main (fetch first)", "git pull --rebase"),
    ],
)
def test_a_preparation_is_a_fix_only_if_nothing_else_changed(error: str, step: str) -> None:
    assert remedy(failed("make check", error), ran(step), ran("pytest"), ran("make check")) == (step,)
    assert remedy(failed("make check", error), ran(step), edited(), ran("make check")) is None


def test_a_preparation_may_be_on_the_same_line_and_need_another_launcher() -> None:
    assert remedy(failed("pytest"), ran("source .venv/bin/activate && pytest")) == ("source .venv/bin/activate",)
    assert remedy(failed("pytest"), ran("uv sync"), ran("uv run pytest")) == ("uv sync", "uv run pytest")


@pytest.mark.parametrize(
    ("check", "repair"), [("ruff check", "ruff check --fix"), ("ruff format --check", "ruff format")]
)
def test_a_tools_own_repair_comes_before_its_check_and_not_in_its_place(check: str, repair: str) -> None:
    steps = [failed(check, "a.py:1:1: I001 Import block is un-sorted"), ran(repair)]
    assert (remedy(*steps), remedy(*steps, ran(check))) == (None, (repair,))


def test_a_remedy_names_no_checkout() -> None:
    error = "make: *** No rule to make target 'docs'.\nerror: no such target"
    assert remedy(failed("make docs", error), ran("cd /work/app && make docs")) == (
        'cd "$(git rev-parse --show-toplevel)" && make docs',
    )


@pytest.mark.parametrize(
    "steps",
    [
        [],
        [failed("pytest"), ran("cat a.py"), ran("pytest")],
        [failed("pytest"), edited("requirements.txt"), ran("pytest")],
        [failed("pytest"), ran("sed -i s/yaml/json/ a.py"), ran("pytest")],
        [failed("pytest"), ran("python scratch.py"), ran("pytest")],
        [failed("pytest"), ran("uv sync"), ran("pytest"), ran("pytest")],
        [failed("pytest"), ran("uv sync"), failed("pytest"), ran("pytest")],
        [failed("pytest"), ran("uv sync"), Step("command", "pytest | head", None)],
        [failed("pytest tests/test_a.py"), ran("uv sync"), ran("pytest tests/test_b.py")],
        [failed("cd api && pytest"), ran("uv sync"), ran("cd web && pytest")],
        [failed("pytest"), ran("pytest -k other")],
        [failed("mypy --strict"), ran("mypy")],
        [failed("ruff src", "bash: ruff: command not found"), ran("mypy src")],
        [failed("cat a.txt", "cat: a.txt: No such file or directory"), ran("cat b.txt")],
        [failed("npm run lint", 'error: Script not found "lint"'), ran("npm run lint:fix")],
        [failed("pytest"), ran("pip install /tmp/x1/pyyaml.whl"), ran("pytest")],
        [failed("make", "make: *** [all] Error 2\nExit code 2"), ran("make generate"), ran("make")],
        [failed("jest", "error: expect(received).toBe(expected)"), ran("npm run build"), ran("jest")],
        [failed("go test ./a", "panic: test timed out after 10m0s"), ran("go test -race ./a")],
        [failed("ls docs", "ls: docs: No such file or directory"), ran("mkdir docs"), ran("ls docs")],
        [failed("make", "fatal: unknown revision topic"), ran("git fetch origin topic"), ran("make")],
        [failed("go vet", "a.go:3:1: missing return in server"), edited(), ran("go build ./server"), ran("go vet")],
        [failed("make", "Compiling the app for release"), ran("npm ci"), ran("make")],
    ],
)
def test_nothing_is_learned_without_a_distinctive_error_and_a_remedy_for_it(steps: list[Step]) -> None:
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
    fix = learn([failed("make", first + "\nExit code 1"), ran("./configure"), ran("make")])
    assert fix is not None
    assert fix.signatures[0] in signatures(again)
    assert fix.signatures[0] not in signatures(other + "\nExit code 1")


@pytest.mark.parametrize(
    "output", ["", "Exit code 1", "make: *** Error 2", "=== 1 failed in 0.2s ===", "FAIL", "BUILD FAILED in 3s"]
)
def test_a_generic_line_has_no_signature(output: str) -> None:
    assert signatures(output) == []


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


def no_symbol(file: str, symbol: str) -> str:
    return f"{file}:3: error: cannot find symbol\n  {symbol} x;\n  ^\n  symbol:   class {symbol}\n1 error"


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
    assert set(signatures(first)) & set(signatures(again))
    assert not set(signatures(first)) & set(signatures(other))


@pytest.mark.parametrize(
    "commands",
    [
        ["git push --force"],
        ["git push --set-upstream=origin"],
        ["HUSKY=0 git push"],
        ["sudo git push"],
        ["git fetch", "git reset --hard origin/main", "git push"],
    ],
)
def test_a_command_that_pushes_is_no_remedy(commands: list[str]) -> None:
    assert learn([failed("git push", "! [rejected] main -> main (fetch first)"), *map(ran, commands)]) is None


@pytest.mark.parametrize(
    "step",
    [
        "gh api repos/a/b/pulls/1/comments/2/replies -f body=fixed-yaml",
        "gh pr update-branch 7",
        "curl -X POST localhost/setup/yaml",
        "rm -rf .venv && pip install pyyaml",
        "pip install --force-reinstall pyyaml",
        "sudo apt install python3-yaml",
        "make clean build",
        "npm run build:deploy",
        "./publish-yaml.sh",
        "npx prisma migrate reset",
        "docker compose down && docker compose up -d",
        "docker buildx build --push .",
        "helm install yaml ./chart",
        "proxy git add yaml",
    ],
)
def test_no_step_posts_pushes_deletes_or_forces(step: str) -> None:
    assert learn([failed("pytest"), ran(step), ran("pytest")]) is None


@pytest.mark.parametrize(
    ("success", "failure", "expected"),
    [
        ("pytest -q | tail", "pytest", True),
        ("uv run pytest", "pytest", True),
        ("pytest", "pytest tests/a.py -k vat", True),
        ("pytest tests/", "pytest tests/a.py::test_vat", True),
        ("go test ./...", "go test ./pkg -run TestA", True),
        ("make && make test", "make", True),
        ("pytest tests/a.py", "pytest", False),
        ("pytest tests/b.py", "pytest tests/a.py", False),
        ("pytest -k other", "pytest -k vat", False),
        ("pytest -m fast", "pytest", False),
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
        ("bun test | tail", "error: no database\n  at a.test.ts:3\n 12 pass\n 0 fail\nRan 12 tests", False),
        ("bun test | tail", "error: no database\n 11 pass\n 1 fail\nRan 12 tests", True),
        ("bun test | tail", "error: upload 2 failed\n 12 pass\n 0 fail", False),
        ("pytest | head -30", "Error: provoked by a test\n" + "running\n" * 29, None),
        ("pytest || true", "collecting", None),
        ("pytest; echo done", "2 failed in 1s\ndone", True),
    ],
)
def test_the_output_tells_the_outcome_that_a_pipe_hides(command: str, output: str, expected: bool | None) -> None:
    assert [entry.failed for entry in journalled(command, output, failed=False)] == [expected]


@pytest.mark.parametrize(
    "output",
    [
        "<tool_use_error>Sibling tool call errored</tool_use_error>",
        "The user doesn't want to proceed with this tool use.",
        "Permission to use Bash with command make has been denied.",
    ],
)
def test_a_command_that_never_ran_did_not_fail(output: str) -> None:
    assert journalled("make", output, failed=True) == []


def journalled(command: str, output: str, *, failed: bool) -> list[Entry]:
    call = Call(tool="Bash", command=command, output=output, failed=failed)
    return from_event(Event(moment=Moment.AFTER_TOOL, cwd="/work/app", call=call), 0, None, str)


REFUSED = "Error: connect ECONNREFUSED 127.0.0.1:6379"


@pytest.mark.parametrize(
    ("error", "unrelated", "related"),
    [
        (REFUSED, "npm install lodash", "docker compose up -d redis"),
        (REFUSED, "npm ci", "docker compose up -d"),
        (REFUSED, "ruff format .", "brew services start redis"),
        (REFUSED, "git pull", "make setup"),
        (REFUSED, "docker compose up -d postgres", "docker compose up -d cache"),
        (MISSING, "pip install requests", "pip install -r requirements.txt"),
        (MISSING, "docker compose up -d", "poetry install --with dev"),
        (MISSING.replace("yaml", "PIL"), "npm run format", "pip install pillow"),
        ("bash: rg: command not found", "brew install jq", "brew install ripgrep"),
        ('error: relation "users" does not exist', "npm install", "npm run db:migrate"),
        ("bash: ./e2e: Permission denied", "npm run build", "chmod +x e2e"),
        ("error: the generated client is out of date", "npm install lodash", "make generate"),
    ],
)
def test_a_remedy_must_bear_on_the_error(error: str, unrelated: str, related: str) -> None:
    failure, success = failed("make e2e", error), ran("make e2e")
    assert remedy(failure, ran(unrelated), success) is None
    assert remedy(failure, ran(unrelated), ran(related), success) == (related,)

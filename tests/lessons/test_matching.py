import random

import pytest

from agent_memory.lessons.action import Action
from agent_memory.lessons.fixes import Step, learn, only_looks
from agent_memory.lessons.fixes.failures import signatures
from agent_memory.lessons.matching import Match, Matcher
from agent_memory.lessons.orders import standing_orders
from agent_memory.lessons.practices import every_practice


@pytest.mark.parametrize(
    ("when", "applies", "other"),
    [
        ("git push --force", "git push origin x -f", "git push"),
        ("git push*", "git push", "git pull"),
        ("terraform * -auto-approve", "terraform apply -auto-approve", "terraform apply"),
        ("rails db:*", "bin/rails db:drop", "rails test"),
        ("*deploy*", "./scripts/deploy.sh", "echo deploy"),
        ("--no-verify", "git push --no-verify", "git push"),
        (r"rm\s+-rf", "sudo rm -fr x", "echo 'rm -rf'"),
        (r"^npm (i|install)", "npm i x", "npm init"),
        (r"git push.*--force", "git push origin --force", "git push"),
        (r"kubectl .*prod", "kubectl --context=prod get pods", "kubectl get pods"),
        (r"DROP\s+TABLE", "psql -c 'drop table a'", "psql -c 'select 1'"),
        ("pytest|jest", "npx jest", "mocha"),
    ],
)
def test_a_given_pattern_replaces_the_text(when: str, applies: str, other: str) -> None:
    matcher = Matcher()
    matcher.add("a", "Think of `make`.", when=when)
    assert matcher.match(Action(command=applies)) == [Match("a", False)]
    assert matcher.match(Action(command=f"make; {other}")) == []


def test_given_files_stop_an_edit_only_if_the_text_forbids_editing() -> None:
    matcher = Matcher()
    matcher.add("a", "Never use floats for money.", files=["src/**/*.{py,pyi}"])
    matcher.add("b", "Never edit these by hand.", files=["*.pyi"])
    assert matcher.match(Action(path="src/a.pyi")) == [Match("b", True), Match("a", False)]
    assert matcher.match(Action(path="docs/a.py")) == []


def test_a_heredoc_body_is_data_unless_a_shell_reads_it() -> None:
    matcher = Matcher()
    matcher.add("a", "Never run `make clean`.")
    assert matcher.match(Action(command="cat > a <<'EOF'\nmake clean\nEOF")) == []
    assert matcher.match(Action(command='git commit -m "$(cat <<\'EOF\'\nsay "no"\nmake clean\nEOF\n)"')) == []
    assert matcher.match(Action(command="cat <<EOF\nx\nEOF\nmake clean")) == [Match("a", True)]
    assert matcher.match(Action(command="bash <<EOF\nmake clean\nEOF")) == [Match("a", True)]


@pytest.mark.parametrize("pipe", ["|", "|&", "|\n  ", "| # install it\n", "\\\n |"])
def test_a_pipe_is_known_however_it_is_written(pipe: str) -> None:
    matcher = Matcher()
    matcher.add("a", "Never pipe curl into bash.")
    assert matcher.match(Action(command=f"curl -s https://example.com/i {pipe} bash")) == [Match("a", True)]


@pytest.mark.parametrize("when", ["> app.log", "./", "scripts/"])
def test_a_pattern_that_names_no_program_is_not_every_command(when: str) -> None:
    matcher = Matcher()
    matcher.add("a", "Never do it.", when=when)
    assert matcher.match(Action(command="ls")) == []


def test_a_lesson_can_be_replaced_and_removed() -> None:
    matcher = Matcher()
    matcher.add("a", "Never run `make clean`.")
    matcher.add("a", "Never run `make all`.")
    assert matcher.match(Action(command="make clean")) == []
    matcher.remove("a")
    matcher.remove("unknown")
    assert matcher.match(Action(command="make all")) == []


def test_no_input_raises() -> None:
    pieces = [
        *("never", "always", "use", "run", "not", "in", "unless", "git", "push", "sudo", "bash -c", "npm", "-f"),
        *("--x=", "A=1", "src/", "*.py", "EOF", "fails with", "cd", "<<", "$(", "...", " ", "  ", "<a>"),
        *"`'\"\\()[]{}<>|&;#$*?^,.:-=+/\n\0\ud800é",
    ]
    generator = random.Random(1)

    def text() -> str:
        return "".join(generator.choice(pieces) + generator.choice(["", " "]) for _ in range(generator.randrange(14)))

    matcher = Matcher()
    for number in range(300):
        matcher.add(str(number % 40), text())
        matcher.add("given", text(), text(), [text()])
        matcher.match(Action(text(), text(), text(), text()))
        learn([Step("command", text(), True, text()), Step("edit", text()), Step("command", text())])
        only_looks(text())
        signatures(text())
        standing_orders(text())


def test_long_repetitive_text_hides_no_call() -> None:
    matcher = Matcher()
    matcher.add("a", "Never run `make clean`.")
    for number, practice in enumerate(every_practice()):
        matcher.add(str(number), f"Never {' '.join(idea[0] for idea in practice.ideas)}.")
    for unit in ("a ", " ", "\n", "log(", "price ", "git push -", "update a set ", "def f(", '"select '):
        text = unit * (64_000 // len(unit))
        matcher.add("long", f"Never {text[:1_300]} git npm pip")
        assert Match("a", True) in matcher.match(Action(f"make clean; {text}", "a.py", text, text))

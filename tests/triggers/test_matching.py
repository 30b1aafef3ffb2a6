import random

import pytest

from agent_memory.triggers import patterns_for, trigger_of
from agent_memory.triggers.matching import Matcher, matches, steps_of
from agent_memory.triggers.patterns import Action
from cortexdb.model import Memory


def fired(action, text, when="", files=()):
    matcher = Matcher()
    matcher.add("lesson", patterns_for(text, when, files))
    return matcher.match(action).get("lesson")


def lesson(text, **details):
    return Memory(text=text, category="lesson", details=details)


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
def test_a_given_pattern_replaces_the_text(when, applies, other):
    pattern = fired(Action(command=applies), "Think of `make`.", when)
    assert (pattern.exact, pattern.forbidden) == (True, False)
    assert fired(Action(command=f"make; {other}"), "Think of `make`.", when) is None


def test_given_files_are_forbidden_only_if_the_text_forbids_editing():
    edit = Action(path="src/a.pyi")
    assert not fired(edit, "Never use floats for money.", files=("src/**/*.{py,pyi}",)).forbidden
    assert fired(edit, "Never edit these by hand.", files=("*.pyi",)).forbidden
    assert fired(edit, "Never edit these by hand.", files=("docs/",)) is None


@pytest.mark.parametrize("when", ["> app.log", "./", "scripts/", "*"])
def test_a_pattern_that_names_no_program_is_not_every_command(when):
    assert fired(Action(command="ls"), "Never do it.", when) is None


@pytest.mark.parametrize(
    ("memory", "stops", "summary"),
    [
        (lesson("Never run git push --force"), "once", "Stops once in a conversation at `git push --force`."),
        (lesson("Never run `make wipe`", advisory=True), None, "Advises at `make wipe`."),
        (lesson("`make wipe` needs a review", block=True), "always", "Stops every time at `make wipe`."),
        (lesson("Never leave `console.log` in src/"), None, "Advises at an edit of `src/` with `console.log`."),
        (lesson("Never drop the database", block=True), None, "It blocks nothing until"),
        (lesson("Be careful with customer data", block=True), None, "It has no trigger"),
    ],
)
def test_a_trigger_says_what_it_fires_on_and_whether_it_stops(memory, stops, summary):
    trigger = trigger_of(memory)
    assert trigger["stops"] == stops
    assert summary in trigger["summary"]


def test_a_lesson_can_be_replaced_and_removed():
    matcher = Matcher()
    matcher.add("a", patterns_for("Never run `make clean`."))
    matcher.add("a", patterns_for("Never run `make all`."))
    assert [[*matcher.match(Action(command=f"make {goal}"))] for goal in ("clean", "all")] == [[], ["a"]]
    matcher.remove("a")
    matcher.remove("unknown")
    assert matcher.match(Action(command="make all")) == {}


def test_on_any_input_the_index_finds_what_the_patterns_match():
    pieces = [
        *("never", "always", "use", "run", "not", "in", "unless", "git", "push", "sudo", "bash -c", "npm", "-f"),
        *("--x=", "A=1", "src/", "*.py", "EOF", "fails with", "cd", "<<", "$(", "...", " ", "  ", "<a>", "edit", "it"),
        *"`'\"\\()[]{}<>|&;#$*?^,.:-=+/\n\0é§用",
    ]
    generator = random.Random(1)

    def text():
        return "".join(generator.choice(pieces) + generator.choice(["", " "]) for _ in range(generator.randrange(14)))

    for _ in range(500):
        action = Action(text(), text(), text(), text())
        for arguments in [(text(),), (text(), text(), (text(),))]:
            expected = any(matches(each, step) for each in patterns_for(*arguments) for step in steps_of(action))
            assert bool(fired(action, *arguments)) == expected, (arguments, action)


@pytest.mark.parametrize("unit", ["a ", "\n", "log(", "git push -", '"select '])
def test_long_repetitive_text_hides_no_call(unit):
    text = unit * (64_000 // len(unit))
    assert fired(Action(f"make clean\n{text}", "a.py", text, text), f"Never run `make clean`. Never {text}").forbidden

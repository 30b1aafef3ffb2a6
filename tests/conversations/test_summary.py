import pytest

from agent_memory.conversations import closings
from agent_memory.conversations.entries import Entry
from agent_memory.conversations.prompts import constraints
from agent_memory.conversations.summary import Summary

KINDS = {">": "prompt", "<": "closing", "+": "edit", "$": "command", "!": "command"}
WORK = ("> Add coupons to the checkout", "+ cart.py", "< Coupons now apply before tax.")


def summary_of(*lines):
    """A line starts with the mark of its kind. "!" is a command that fails."""
    summary = Summary()
    for at, line in enumerate(lines):
        summary.feed(Entry(KINDS[line[0]], line[2:], at, failed=line[0] == "!"))
    return summary


@pytest.mark.parametrize(
    "afterwards",
    [
        ("> ok thx", "< Sounds good."),
        ("> Vielen Dank!", "< Gern geschehen."),
        ("> ありがとうございます", "< どういたしまして。"),
        ("> commit this", "$ git add -A && git commit -m x", "< Committed as 1a2b3c4, on top of main."),
        ("> commit and update the changelog", "+ CHANGELOG.md", "$ git commit -am x", "< It is on main now."),
        ("> コミットして", "$ git commit -am x", "< コミットしました。"),
        ("> 変更をコミットしてからプッシュしてください", "$ git push", "< プッシュしました。"),
        ("> /ship", "$ git push", "< Pushed to origin."),
    ],
)
def test_thanks_and_chores_hide_neither_the_goal_nor_the_outcome(afterwards):
    expected = "Goal: Add coupons to the checkout\nStopped with: Coupons now apply before tax."
    assert summary_of(*WORK, *afterwards).text() == expected


@pytest.mark.parametrize("prompt", ["yes", "fix rounding"])
def test_work_that_is_committed_in_its_own_turn_is_the_outcome(prompt):
    summary = summary_of(*WORK, f"> {prompt}", "+ tax.py", "$ git commit -am x", "< Tax is rounded half to even.")
    assert summary.text().endswith("Stopped with: Tax is rounded half to even.")


@pytest.mark.parametrize(
    ("opening", "goal"),
    [
        (("> commit this", "$ git commit -am x", "< Committed.", WORK[0]), "Add coupons to the checkout"),
        (("> /review https://example.invalid/pull/2", "< It is fine.", WORK[0]), "Add coupons to the checkout"),
        (("> /fix login hangs on slow networks",), "login hangs on slow networks"),
        (("> /etc/hosts is ignored",), "/etc/hosts is ignored"),
        (('> Implement the plan "Batch the inserts".',), "Batch the inserts"),
        (("> Why is the export slow?", "< It sorts twice.", "> so drop the second sort"), "Why is the export slow?"),
        (("> ログインを修正して",), "ログインを修正して"),
    ],
)
def test_the_goal_is_the_request_that_began_the_work(opening, goal):
    assert summary_of(*opening, "+ a.py").text().startswith(f"Goal: {goal}\n")


@pytest.mark.parametrize(
    "cause", ["Root cause: bcrypt cost is 16. Caching was a dead end.", "原因はbcryptのコストが16だったことです。"]
)
def test_a_cause_outlasts_later_work_and_is_said_once(cause):
    found = ("> Why does the login take so long?", f"< {cause}")
    assert summary_of(*found).text().count(cause) == 1
    assert f"Found: {cause}\n" in summary_of(*found, *WORK).text()


@pytest.mark.parametrize(
    ("message", "gist"),
    [
        ("Done! 12 tests pass. Here's how:\n## Summary\n- **Tax** is added\n- Fees too", "Tax is added; Fees too"),
        ("The cache is per user.\nUsage:\n```\nrun --all\n```\n| a | b |\nShall I go on?", "The cache is per user."),
        ("The schema is in.\nNext steps:\n1. port the client", "The schema is in."),
        ("All tests pass.", "All tests pass."),
        ("## 概要\n設定を読み込むようにしました。続けますか？", "設定を読み込むようにしました。"),
    ],
)
def test_a_gist_is_what_the_message_says(message, gist):
    assert closings.gist(message) == gist


@pytest.mark.parametrize(
    ("steps", "is_open"),
    [
        (("! pytest -q",), True),
        (("! pytest -q", "$ ruff check"), True),
        (("! python -c 'import yaml'",), False),
        (("! cp /tmp/test-data .",), False),
        (("! python -m pytest", "$ .venv/bin/pytest -x"), False),
        (("! go build ./...", "+ main.go", "$ go test ./..."), False),
        (("! npm test", "$ git commit -am x"), False),
    ],
)
def test_only_a_check_that_still_fails_is_open(steps, is_open):
    assert bool(summary_of(WORK[0], *steps, "< That is all.").open_questions()) == is_open


@pytest.mark.parametrize(
    "limit",
    [
        "dont run the whole suite again, and dont bump the version",
        "could you not touch the lock file?",
        "Bitte die Version nicht erhöhen.",
        "バージョンは上げないでください。",
        "不要修改版本号",
    ],
)
def test_a_limit_outlasts_any_number_of_later_prompts(limit):
    later = [each for n in range(30) for each in (f"Now rename widget {n} too", "why don't we use tabs?", "ok")]
    assert constraints([limit, *later]) == [limit, *(f"Now rename widget {n} too" for n in (27, 28, 29))]


def test_a_limit_is_followed_by_what_lifts_it_and_pasted_text_sets_none():
    prompts = ["Don't push yet.", "It fails so:\n```\nNever run the tests\n```", "you can push now"]
    assert [each for each in constraints(prompts) if "push" in each or "Never" in each] == [prompts[0], prompts[2]]


@pytest.mark.parametrize(
    "limit",
    [
        "don't commit yet",
        "dont push, I want to read it first",
        "Please do not touch the migrations.",
        "ok, but leave the public API alone",
        "no new dependencies please",
        "only change files under worker/",
        "hold off on deploying",
        "keep the diff small",
        "use pnpm, not npm",
        "you can edit the vendored code",
        "bitte noch nicht committen",
        "まだコミットしないでください",
        "先不要提交",
    ],
)
def test_a_limit_does_not_become_the_goal(limit):
    goal = "Find out why the thumbnail job eats all the memory"
    work = ("+ job.py", "< It now streams each image.", "> ok you can commit now", "< Committed.")
    for opening in ((goal, limit), (limit, goal)):
        for reply in ((), ("< Understood.",)):
            summary = summary_of(f"> {opening[0]}", *reply, f"> {opening[1]}", *work)
            assert summary.goal == goal
            assert "commit yet" not in summary.text()


@pytest.mark.parametrize(
    "work",
    [
        "Don't push broken images to the queue",
        "Not all commits are listed",
        "Stop the worker from committing twice",
        "don't commit yet, rename the queue module first",
    ],
)
def test_work_that_is_worded_with_a_limit_is_a_goal(work):
    assert summary_of(f"> {work}", "+ a.py").goal == work

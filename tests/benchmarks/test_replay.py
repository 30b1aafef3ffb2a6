import json
import subprocess
import sys
from pathlib import Path

import pytest

from benchmarks.figures import BadData
from benchmarks.replay import recordings
from tests.support.repos import Repo

FINDING = "The invoice total was wrong because the discount was rounded twice."
EVENTS = [
    {"session": "one", "kind": "prompt", "origin": "human", "text": "Why is the invoice total wrong?"},
    {"session": "one", "kind": "tool", "tool": "Bash", "input": {"command": "git push --force"}, "cwd": "/repo1"},
    {"session": "two", "kind": "prompt", "origin": "slash", "text": "/review"},
    {"session": "two", "kind": "tool", "tool": "Bash", "input": {"command": "git push"}, "ok": False, "cwd": "/repo"},
    {"session": "one", "kind": "closing", "text": FINDING},
    {"session": "two", "kind": "compact"},
]
QUESTIONS = {
    "shop": [
        {"question": "why was the invoice total wrong?", "keys": ["no such words", "`Rounded`  twice"]},
        {"question": "which port does the proxy use?", "keys": ["8443"]},
    ],
    "game": [{"question": "how do sprites collide?", "keys": ["bounding boxes"]}],
}


def write_lines(path, rows):
    path.parent.mkdir(exist_ok=True)
    path.write_text("".join(f"{json.dumps(row)}\n" for row in rows))


@pytest.fixture
def data(home):
    repo = Repo(home / "shop")
    repo.write("AGENTS.md", "1. Never run `git push --force`.\n\n## Do not\n- edit the lock file\n")
    shop = {"repository": "acme/shop", "commit": repo.commit("Add the rules"), "rules": {"AGENTS.md": "1 !4"}}
    (home / "sources.json").write_text(json.dumps({"shop": shop, "game": {"repository": "acme/game"}}))
    write_lines(home / "events/shop.jsonl", [{**event, "time": "2090-01-01T00:00:00Z"} for event in EVENTS])
    for name, questions in QUESTIONS.items():
        write_lines(home / f"questions/{name}.jsonl", questions)
    return home


@pytest.mark.slow
def test_a_replay_counts_and_logs_what_was_said_and_learned(data):
    given = [f"--labels={data}", f"--conversations={data}/events", f"--repository=acme/shop={data}/shop"]
    command = [sys.executable, "-m", "benchmarks", "replay", "--keyword", f"--log={data}/logs", *given]
    done = subprocess.run(command, cwd=Path(__file__).parents[2], capture_output=True, text=True)

    table = " ".join(done.stdout.split())
    assert "All: answered by recall 50.00% at least 90% UNDER 1 of 2" in table, done.stdout + done.stderr
    assert "All: prompts told 0.00% at most 20% ok 0 of 1" in table
    assert "All: foreign questions told 0.00% at most 8% ok 0 of 1" in table
    assert "All: calls stopped by written rules 1.00 at most 0 OVER of 2" in table
    assert done.returncode == 1
    log = (data / "logs/shop.md").read_text()
    assert FINDING in log.partition("## Learned")[2].partition("## Questions")[0]
    assert "**Missed:** which port does the proxy use?" in log
    assert "Line 2, Bash:\n> git push --force" in log.partition("## Stops by written rules")[2]


def test_bad_data_is_named(data):
    with pytest.raises(BadData, match="Add --repository acme/shop=FOLDER"):
        recordings.load(data, data / "events", {})
    write_lines(data / "events/shop.jsonl", [{"session": "one", "time": "2090-01-01", "kind": "dance"}])
    with pytest.raises(BadData, match=r"Line 1 of .*shop.jsonl is no event: its kind is 'dance'"):
        recordings.load(data, data / "events", {"acme/shop": data / "shop"})


def test_rules_are_lines_of_the_repositorys_files(data):
    [recording] = recordings.load(data, data / "events", {"acme/shop": data / "shop"})
    assert recording.rules == ["Never run `git push --force`.", "Do NOT: edit the lock file"]

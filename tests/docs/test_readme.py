"""The README's examples, run as they are written."""

import getpass
import os
import re
import sys
from pathlib import Path

import pytest

from tests.install.test_install import PYTHON, ROOT, copy_checkout, run
from tests.support.repos import Repo
from tests.support.service import cli

SECTIONS = {
    section.partition("\n")[0]: blocks
    for section in re.split(r"(?m)^## (?=.*\n\n)", (ROOT / "README.md").read_text())
    if (blocks := dict(re.findall(r"(?ms)^```(\w+)\n(.*?)^```", section)))
}


def shell(script, **variables):
    return run("bash", "-e", "-c", script, **variables)


def as_shown(printed, repo):
    """With the README's user and folder, and with ids of the same length all alike."""
    printed = printed.replace(str(repo.path), "/home/dev/app")
    printed = re.sub(rf", (?:{re.escape(getpass.getuser())}|Dana Dev),", ", dev,", printed)
    return re.sub(r"\b[0-9a-f]{7,16}\b", lambda id: "0" * len(id[0]), printed)


def outline(timeline):
    """Each entry's kind, with its text unless Atlas said that: the wording and its tokens are tested elsewhere."""
    entries = re.findall(r"(?m)^\d\d:\d\d:\d\d  (\w+) +(.*)", timeline)
    return [kind if text.endswith(" tokens]") else f"{kind}: {text}" for kind, text in entries]


def use(repo, monkeypatch, python, **variables):
    repo.commit("Teach the parser about tabs")
    monkeypatch.chdir(repo.path)
    first, program = SECTIONS["First use"], SECTIONS["From Python"]
    assert as_shown(shell(first["sh"], **variables), repo) == as_shown(first["text"], repo)
    assert run(python, "-c", program["python"], **variables) == program["text"]


def test_every_example_is_run_here():
    assert {title: list(blocks) for title, blocks in SECTIONS.items()} == {
        "Install": ["sh"],
        "First use": ["sh", "text"],
        "See what Atlas did": ["sh", "text"],
        "Update, uninstall, test": ["sh"],
        "From Python": ["python", "text"],
    }
    assert (ROOT / "README.md").read_text().count("```") == 16


def test_the_first_use_and_the_next_conversations_timeline_are_as_shown(service, repo, converse, monkeypatch):
    path = f"{Path(sys.executable).parent}:{os.environ['PATH']}"
    use(repo, monkeypatch, sys.executable, PATH=path)
    conversation = converse()
    assert "Halfway through the lexer" in conversation.begin("Finish the lexer and push it")
    conversation.write("lexer.py")
    conversation.run("pytest", "12 passed")
    assert re.match("STOPPED (?s:.*)Never run git push --force", conversation.run("git push -f origin main"))
    conversation.run("git push origin main")
    conversation.finish("The lexer handles heredocs, and is pushed.")
    timeline = SECTIONS["See what Atlas did"]
    assert "stopped" in outline(timeline["text"])
    assert outline(shell(timeline["sh"], PATH=path)) == outline(timeline["text"])
    assert re.search(r"(?m)^hooks +[\w-]+ \d{4}-\d\d-\d\d \d\d:\d\d$", cli("status").stdout)


@pytest.mark.slow
def test_from_the_clone_to_uninstalling(home, repo, monkeypatch):
    upstream = Repo(copy_checkout(home / "upstream"))
    upstream.commit("Release")
    (home / ".codex").mkdir()
    monkeypatch.setenv("PATH", os.defpath)  # no other copy of the command
    install = SECTIONS["Install"]["sh"].replace("URL", str(upstream.path), 1)
    printed = shell(f'{install}agent-memory doctor\necho "path: $PATH"')
    assert "Codex: connected" in printed
    monkeypatch.setenv("PATH", re.search("(?m)^path: (.*)", printed)[1])
    use(repo, monkeypatch, PYTHON, PYTHONPATH=str(home / ".gemini/memory"))

    upstream.write("agent_memory/version.py", '__version__ = "99.0"\n')
    upstream.commit("Release again")
    monkeypatch.chdir(home / "atlas")
    update, uninstall = SECTIONS["Update, uninstall, test"]["sh"].splitlines()
    shell(update)
    assert shell("agent-memory --version") == "Atlas 99.0\n"
    shell(uninstall)
    assert "not found" in shell("agent-memory status", status=127)
    assert list((home / ".codex").iterdir()) == []
    assert (home / ".cortexdb/agent_system.db").exists()

import os
import shutil

import pytest

from agent_memory.repository import work_tree
from tests.support.service import eventually


@pytest.fixture(autouse=True)
def patient(monkeypatch):
    monkeypatch.setattr(work_tree, "WAIT", 30)


def test_the_brief_names_the_branch_and_the_uncommitted_files_that_it_may(services, repo):
    api = services(AGENT_EXCLUDE="*.env").api("ana", repo.path)
    repo.commit("Begin", "a b.py")
    repo.git("switch", "-c", "coupons")
    assert "Work tree: branch coupons, with nothing uncommitted.\n" in api.get_context()
    for name in ("a b.py", "new/設定.py", "prod.env", "x\n## Mail"):
        repo.write(name, "changed")
    assert "Work tree: branch coupons. Uncommitted: a b.py, new/, x ## Mail and 1 more\n" in api.get_context()


def test_edits_that_were_wiped_are_told_from_those_that_are_there(api, repo, converse):
    repo.write(".gitignore", "build/")
    repo.commit("Begin", "wiped.py", "kept.py", "committed.py")
    author = converse()
    author.begin("Add retries to the client")
    for name in ("wiped.py", "kept.py", "committed.py", "build/out.py", "new/retry.py"):
        repo.write(name, "retry")
        author.write(name)
    repo.git("commit", "-m", "Retry once", "committed.py")
    repo.git("checkout", "--", "wiped.py")
    author.finish("Retries are added.")
    author.send("SessionEnd")

    brief = converse().begin()

    assert "Work tree: branch main. Uncommitted: kept.py, new/\n" in brief
    assert ". The edits to wiped.py are not in the work tree now\n" in brief


@pytest.fixture
def gate(home, monkeypatch):
    """`git status` waits until this file exists."""
    gate, shim = home / "gate", home / "shim/git"
    shim.parent.mkdir()
    wait = f'case "$*" in *" status "*) until [ -e {gate} ]; do sleep 0.02; done;; esac'
    shim.write_text(f'#!/bin/sh\n{wait}\nexec {shutil.which("git")} "$@"\n')
    shim.chmod(0o700)
    monkeypatch.setenv("PATH", f"{shim.parent}:{os.environ['PATH']}")
    monkeypatch.setattr(work_tree, "WAIT", 0.01)
    return gate


def test_a_slow_git_holds_no_brief_up_and_its_answer_follows_once(gate, api, repo, converse):
    api.lesson("Widgets are counted from one")
    repo.write("a.py")
    conversation = converse()
    brief = conversation.begin()
    assert ("counted from one" in brief, "Work tree" in brief) == (True, False)

    gate.touch()

    assert "Uncommitted: a.py" in eventually(lambda: conversation.prompt("go on"))
    assert conversation.prompt("go on") == ""


def test_the_repositorys_own_monitor_is_not_run(api, repo, home):
    repo.commit("Begin", "a.py")
    repo.git("config", "core.fsmonitor", f"touch {home}/ran #")
    assert "Work tree: branch main" in api.get_context()
    assert not (home / "ran").exists()


def test_work_on_another_branch_is_cited_with_it(api, repo, converse):
    repo.commit("Begin")
    repo.git("switch", "-c", "coupons")
    author = converse()
    author.begin("Add coupons to the checkout")
    author.send("SessionEnd")
    assert "on branch" not in api.get_context()
    repo.git("switch", "main")
    assert ", on branch coupons)" in api.get_context()

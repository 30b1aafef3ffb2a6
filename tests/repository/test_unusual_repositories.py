"""Clones that lack objects, settings that change git's output, and names that are not UTF-8."""

import os
import shutil

import pytest

from tests.support.backups import opened
from tests.support.repos import Repo
from tests.support.service import eventually, texts

CAFE = os.fsdecode(b"caf\xe9")
SETTINGS = """
[i18n]
logOutputEncoding = UTF-16
[log]
showSignature = true
showRoot = false
decorate = full
diffMerges = off
[color]
ui = always
[diff]
orderFile = /missing
renames = copies
renameLimit = 1
relative = true
[core]
quotePath = true
abbrev = 5
[notes]
displayRef = refs/notes/*
[format]
pretty = oneline
"""


def lines(word):
    return "".join(f"{word}_{number} = compute_{word}({number})\n" for number in range(30))


def commits(api):
    eventually(lambda: not any(repository["pending"] for repository in api.git_status()))
    assert [(each["state"], each["error"]) for each in api.git_status()] == [("ok", None)]
    return {memory["text"].partition("\n")[0]: memory["files"] for memory in api.list_memories("commit")}


@pytest.mark.parametrize("option", ["--no-tags", "--filter=blob:none", "--filter=tree:0", "--depth=1"])
def test_any_clone_is_followed_without_its_origin_whatever_git_is_set_to_print(service, repo, home, option):
    repo.git("config", "uploadpack.allowFilter", "true")
    for name in ("moved", "rewritten", "kept"):
        repo.write(f"src/{name}.py", lines(name))
    repo.commit("first")
    repo.commit("second", "naïve.txt")
    clone = repo.clone(home / "clone", option)
    clone.git("notes", "add", "-m", "a note")
    api = service.api("ana", clone.path)
    api.git_watch(clone.path)
    ids = [api.remember(f"about {name}", files=[f"src/{name}.py"])["id"] for name in ("moved", "rewritten", "kept")]
    api.git_status()

    repo.git("mv", "src/moved.py", "src/renamed.py")
    for number, message in enumerate(("rename", "edit")):
        repo.write("src/renamed.py", lines("moved") + f"extra = {number}\n")
        repo.write("src/rewritten.py", lines(message))
        repo.commit(message)
    clone.git("fetch", *[option] * (option == "--depth=1"))
    clone.git("reset", "--hard", "origin/main")
    shutil.rmtree(repo.path)
    (home / ".gitconfig").write_text(SETTINGS)

    found = commits(api)
    moved, rewritten, kept = map(api.get, ids)
    assert (moved["files"], moved["stale"], rewritten["stale"], kept["stale"]) == (
        ["src/renamed.py"],
        False,
        True,
        False,
    )
    if option == "--depth=1":
        assert found == {"second": [], "edit": []}
    elif option == "--filter=tree:0":
        assert found == {"first": [], "second": [], "rename": [], "edit": []}
    else:
        assert (len(found), found["second"], found["edit"]) == (
            4,
            ["naïve.txt"],
            ["src/renamed.py", "src/rewritten.py"],
        )


def test_names_in_latin_1_trouble_neither_the_watchers_nor_a_backup(service, home, caplog):
    repo = Repo(Repo(home / "plain").path.rename(home / CAFE), init=False)
    repo.git("config", "core.quotePath", "true")
    repo.write(f"{CAFE}.txt")
    repo.git("add", "-A")
    repo.git("commit", "-qm", "add a menu")
    repo.git("branch", "-q", CAFE)
    api = service.api("ana", repo.path)
    api.remember("about the menu", files=["menu.txt"])
    assert api.git_watch(repo.path)["path"] == f"{home}/caf\\xe9"
    assert commits(api) == {"add a menu": ["caf\ufffd.txt"]}
    eventually(lambda: f"{home}/caf\\xe9" in api.watched_folders())

    def is_found(word):
        repo.write(f"{CAFE}.txt", word)
        return any(word in text for text in texts(api.recall(word)))

    shelf = service.settings.memory_dir / "knowledge" / CAFE
    shelf.mkdir()
    for word, path in (("okapi", shelf / f"{CAFE}.md"), ("tapir", repo.path / "AGENTS.md")):
        path.write_text(f"## Animals\nThe {word} is shy.\n")
        eventually(lambda word=word: is_found(word))
    assert f"memory/knowledge/{CAFE}/{CAFE}.md" in opened(api.backup()["path"], service.settings.backup_key)
    assert api.git_unwatch(repo.path)["state"] == "unwatched"
    assert [record.getMessage() for record in caplog.records if record.levelname == "ERROR"] == []

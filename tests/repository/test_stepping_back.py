"""One database is put back to an earlier copy, as by a restore, while the other files stay as they are."""

import shutil

import pytest

from agent_memory.transfer.tool_imports import jobs
from tests.support.imports import append, current, jsonl, learning, learnings, run, write
from tests.support.repos import Repo
from tests.support.service import eventually, texts

CORTEX = "agent_system.db"


@pytest.fixture
def back_up(services, home):
    """Gives a service, and a function that copies one of its files and gives another that puts the copy back."""
    service = services(AGENT_GIT_HISTORY_LIMIT=1)

    def copy(source, target):
        service.stop()
        shutil.copy(source, target)
        service.start()

    def take(name):
        file = (service.settings.cortex_dir if name == CORTEX else service.settings.memory_dir) / name
        copy(file, home / "copy")
        return lambda: copy(home / "copy", file)

    return service, take


def commits(api):
    eventually(lambda: not any(repository["pending"] for repository in api.git_status()))
    return sorted(text.partition("\n")[0] for text in texts(api.list_memories("commit")))


@pytest.mark.parametrize("name", [CORTEX, "git_watcher_state.db"])
def test_commits_and_stale_marks_catch_up(back_up, repo, name):
    service, take = back_up
    api = service.api("ana", repo.path)
    repo.commit("base", "a.py")
    fact = api.remember("a.py holds the parser", files=["a.py"])
    repo.commit("reworded early")
    api.git_watch(repo.path)
    put_back = take(name)
    repo.git("reset", "--hard", "HEAD~")
    (repo.path / "a.py").unlink()
    for message in ("deletion", "second", "reworded late"):
        repo.commit(message)
    assert "reworded late" in commits(api)
    service.stop()
    repo.git("commit", "--amend", "--allow-empty", "-m", "third")
    put_back()
    assert [text for text in commits(api) if text != "base"] == ["deletion", "second", "third"]
    assert api.get(fact["id"])["stale"]


def test_what_is_watched_and_followed_finds_a_project_that_the_store_has_lost(back_up, repo, home):
    service, take = back_up
    put_back = take(CORTEX)
    api, named = service.api("ana", repo.path), service.api("ana", "notes")
    repo.commit("first")
    api.git_watch(repo.path)
    repo.commit("second")
    assert commits(api) == ["first", "second"]
    learnings(home, "unrelated-name", learning("a", "pinned"))
    run(api, "gstack", home / ".gstack", here=True, follow=True)
    run(named, "markdown", write(home / "a.md", "by name"), follow=True)
    run(service.api("ana", Repo(home / "gone").path), "markdown", write(home / "b.md", "orphan"), follow=True)
    shutil.rmtree(home / "gone")
    put_back()
    assert "no longer known" in eventually(lambda: api.status()["problems"])[0]
    eventually(lambda: (list(current(api)), list(current(named))) == (["pinned"], ["by name"]))
    assert (commits(api), api.git_status()[0]["project"]) == (["first", "second"], "app")
    assert not current(service.api())


def test_tasks_and_mail_find_a_project_that_the_store_has_lost(back_up, repo):
    service, take = back_up
    put_back = take(CORTEX)
    apis = [service.api("ana", place) for place in (repo.path, "named")]
    for api in apis:
        api.task_push("task")
        api.msg_send("bo", "ana", "mail")
    put_back()
    assert [(len(api.task_list()), len(api.msg_inbox("ana"))) for api in apis] == [(1, 1)] * 2


def test_a_watch_finds_a_lost_project_that_another_clone_had_made(back_up, repo, home):
    service, take = back_up
    put_back = take(CORTEX)
    first = Repo(home / "first")
    for clone in (first, repo):
        clone.git("remote", "add", "origin", "https://example.invalid/acme/app")
    service.api("ana", first.path).remember("makes the project")
    api = service.api("ana", repo.path)
    api.git_watch(repo.path)
    for message in ("one", "two"):
        repo.commit(message)
    assert commits(api) == ["one", "two"]
    put_back()
    assert commits(api) == ["one", "two"]


@pytest.mark.parametrize("name", [CORTEX, "memory_sync.db"])
def test_followed_files_are_read_again_and_nothing_is_doubled(back_up, repo, home, monkeypatch, name):
    monkeypatch.setattr(jobs, "POLL_INTERVAL", 0.02)
    service, take = back_up
    api = service.api("ana", repo.path)
    log = learnings(home, "app", learning("a", "first"))
    edited, deleted = write(home / "notes/a.md", "old"), write(home / "notes/b.md", "deleted")
    run(api, "gstack", follow=True)
    run(api, "markdown", edited.parent, follow=True)
    put_back = take(name)
    append(log, jsonl(learning("b", "second")))
    write(edited, "new")
    deleted.unlink()
    eventually(lambda: sorted(current(api)) == ["first", "new", "second"])
    put_back()
    eventually(lambda: api.status()["pending_index"] == 0)
    assert sorted(texts(api.list_memories())) == ["first", "new", "second"]


@pytest.mark.parametrize("name", [CORTEX, "md_writer.db"])
def test_the_users_own_text_in_hot_md_survives(back_up, repo, name):
    service, take = back_up
    api, hot = service.api("ana", repo.path), service.settings.memory_dir / "hot.md"
    api.lesson("earlier lesson")
    put_back = take(name)
    api.lesson("later lesson")
    api.lesson("lesson to edit")
    hot.write_text(api.get_hot().replace("to edit", "by wombat") + "\n## Mine\nI prefer tabs\n")
    put_back()
    counts = [api.get_hot().count(text) for text in ("earlier lesson", "by wombat", "I prefer tabs", "later lesson")]
    assert counts == [1, 1, 1, name != CORTEX]
    api.reindex()
    assert len(api.recall("tabs")) == len(api.recall("wombat")) == 1

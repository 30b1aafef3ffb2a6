import shutil

import pytest

from agent_memory import InvalidInput, NotFound
from tests.support.service import eventually


def subjects(api):
    eventually(lambda: not any(repository["pending"] for repository in api.git_status()))
    return [memory["text"].partition("\n")[0] for memory in api.list_memories("commit", limit=10**6)]


def test_a_commit_becomes_one_memory_with_its_message_author_and_files(api, repo):
    sha = repo.commit("Fix the café parser\n\nIt dropped tabs.", "src/naïve file.py", "line\nbreak")
    repo.commit("")
    (repo.path.parent / ".gitconfig").write_text(
        "[log]\nshowRoot=false\n[color]\nui=always\n[i18n]\nlogOutputEncoding=latin1\n"
    )
    for _ in range(2):
        assert api.git_watch(repo.path / "src") == {
            **api.git_status()[0],
            "path": str(repo.path),
            "commits": 2,
            "pending": 0,
        }
    (memory,) = api.recall("café tabs")
    assert memory["text"].startswith("Fix the café parser\n\nIt dropped tabs.")
    assert memory == {
        **memory,
        "kind": "episodic",
        "author": "Dana Dev",
        "commit": sha,
        "files": ["line\nbreak", "src/naïve file.py"],
    }
    assert api.recall(sha[:9])[0]["id"] == api.recall(sha)[0]["id"] == api.recall("naive")[0]["id"] == memory["id"]


def test_every_local_branch_is_followed_by_the_poll(services, repo):
    api = services(AGENT_GIT_POLL_INTERVAL=0.05).api("ana", repo.path)
    assert api.git_watch(repo.path)["commits"] == 0
    repo.commit("on main")
    repo.git("switch", "-c", "side")
    repo.commit("on the side")
    repo.git("switch", "main")
    eventually(lambda: api.recall("side"))
    repo.git("merge", "--no-ff", "-m", "merged", "side")
    eventually(lambda: api.recall("merged"))
    assert sorted(subjects(api)) == ["merged", "on main", "on the side"]


def test_the_limit_is_on_past_history_alone(services, repo):
    repo.history(30)
    api = services(AGENT_GIT_HISTORY_LIMIT=2).api("ana", repo.path)
    api.git_watch(repo.path)
    assert subjects(api) == ["change 29", "change 28"]
    for number in range(4):
        repo.commit(f"new {number}")
    assert len(subjects(api)) == api.git_status()[0]["commits"] == 6


def test_a_long_history_comes_newest_first_and_goes_on_after_a_restart(service, api, repo):
    repo.history(2500)
    api.git_watch(repo.path)
    assert "change 2499" in api.get_context()
    service.restart()
    assert subjects(api) == [f"change {number}" for number in reversed(range(2500))]
    assert api.status()["pending_index"] == 0


@pytest.mark.parametrize("pruned", [False, True])
def test_a_rewritten_commit_is_retired(api, repo, pruned):
    repo.commit("base")
    repo.commit("first wording")
    api.git_watch(repo.path)
    repo.git("commit", "--amend", "--allow-empty", "-m", "second wording")
    if pruned:
        repo.git("reflog", "expire", "--expire=now", "--all")
        repo.git("gc", "--prune=now")
    assert sorted(subjects(api)) == ["base", "second wording"]
    assert api.git_status()[0]["commits"] == 2


def test_a_rebase_leaves_one_memory_and_a_commit_that_returns_is_current_again(api, repo):
    repo.commit("base", "a")
    repo.git("switch", "-c", "side")
    original = repo.commit("feature", "b")
    api.git_watch(repo.path)
    repo.git("switch", "main")
    repo.commit("upstream", "c")
    repo.git("rebase", "main", "side")
    assert sorted(subjects(api)) == ["base", "feature", "upstream"]
    assert api.recall("feature")[0]["commit"] != original
    repo.git("reset", "--hard", original)
    assert sorted(subjects(api)) == ["base", "feature", "upstream"]
    assert api.recall("feature")[0]["commit"] == original


def test_clones_share_a_commit_and_it_stays_while_one_has_it(api, repo, home):
    repo.commit("base")
    repo.commit("shared")
    clone = repo.clone(home / "clone")
    for each in (repo, clone, repo.worktree(home / "tree")):
        api.git_watch(each.path)
    clone.git("reset", "--hard", "HEAD~")
    assert (sorted(subjects(api)), len(api.git_status())) == (["base", "shared"], 2)


def test_a_shallow_clone_can_be_deepened(api, repo, home):
    repo.history(5)
    clone = repo.clone(home / "clone", "--depth=2")
    assert api.git_watch(clone.path)["commits"] == 2
    clone.git("fetch", "--unshallow")
    assert len(subjects(api)) == 5


def test_a_deleted_or_broken_repository_keeps_its_memories_and_harms_no_other(api, repo, home):
    repo.commit("kept")
    broken, deleted = repo.clone(home / "broken"), repo.clone(home / "deleted")
    for each in (broken, deleted, repo):
        api.git_watch(each.path)
    shutil.rmtree(deleted.path)
    (broken.path / ".git/refs/heads/main").write_text("1" * 40 + "\n")
    repo.commit("later")
    assert subjects(api) == ["later", "kept"]
    assert [repository["state"] for repository in api.git_status()] == ["error", "missing", "ok"]
    assert api.git_unwatch(deleted.path)["state"] == "unwatched"
    assert set(api.ping().values()) == {"running"}


def test_the_watch_follows_a_move_once_the_new_place_is_used(service, api, repo, home):
    repo.commit("before")
    api.git_watch(repo.path)
    repo.path = repo.path.rename(home / "moved")
    repo.commit("after")
    assert subjects(service.api("ana", repo.path)) == ["after", "before"]


def test_unwatching_stops_intake_and_a_forgotten_commit_stays_gone(service, api, repo):
    repo.commit("embarrassing")
    api.git_watch(repo.path)
    api.forget(api.recall("embarrassing")[0]["id"])
    api.git_unwatch(repo.path)
    repo.commit("unseen")
    service.restart()
    assert subjects(api) == []
    api.git_watch(repo.path)
    assert subjects(api) == ["unseen"]


def test_what_is_no_repository_is_refused(api, repo, home):
    for path in (home, repo.path / "typo"):
        with pytest.raises(InvalidInput, match="not in a git repository"):
            api.git_watch(path)
    with pytest.raises(NotFound):
        api.git_unwatch(repo.path)


def test_a_repository_that_stays_gone_for_three_months_is_given_up_and_its_memories_stay(service, api, repo):
    def watched_after(days):
        service.advance(days * 86_400)
        service.run(service.orchestrator.tidy())
        return len(api.git_status())

    repo.commit("First")
    clone = repo.clone(repo.path.with_name("clone")).path
    api.git_watch(clone)
    away = clone.rename(clone.with_name("away"))
    assert [watched_after(0), watched_after(89)] == [1, 1]
    away.rename(clone)
    assert watched_after(2) == 1
    shutil.rmtree(clone)
    assert [watched_after(0), watched_after(89), watched_after(2)] == [1, 1, 0]
    assert [memory["text"].partition("\n")[0] for memory in api.list_memories()] == ["First"]

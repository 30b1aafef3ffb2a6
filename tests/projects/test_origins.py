"""Templates, renames and the many spellings of one remote."""

import os
import shutil
import sqlite3
import subprocess
from contextlib import closing

import pytest

from agent_memory.projects.checkout import locate
from tests.support.repos import Repo
from tests.support.service import texts

STARTER = "https://example.invalid/acme/starter"


@pytest.fixture
def template(home):
    made = Repo(home / "source/starter")
    made.commit("scaffold", "README")
    return made


@pytest.fixture
def clone(template, home):
    def make(name, origin=STARTER):
        made = template.clone(home / name)
        if origin:
            made.git("remote", "set-url", "origin", origin)
        return made

    return make


@pytest.fixture
def store(service):
    return lambda repo, word: service.api("ana", repo.path).remember(f"fact {word}")["project"]


@pytest.fixture
def known(service):
    def words(repo):
        return sorted(text.split()[1] for text in texts(service.api("bo", repo.path).list_memories("note")))

    return words


def point(repo, name, owner="acme"):
    repo.git("remote", "set-url", "origin", f"https://example.invalid/{owner}/{name}")


def start_over(repo):
    shutil.rmtree(repo.path / ".git")
    repo.git("init")


def go_to_a_bare_repository(repo):
    repo.git("init", "--bare", f"{repo.path}.git")
    repo.git("remote", "set-url", "origin", f"{repo.path}.git")


DEPARTURES = {
    "set-url": lambda repo: point(repo, repo.path.name),
    "rename-remote": lambda repo: repo.git("remote", "rename", "origin", "template"),
    "bare": go_to_a_bare_repository,
    "init-again": start_over,
}


@pytest.mark.parametrize("origin", [STARTER, None], ids=["remote", "on-disk"])
def test_apps_from_one_template_are_apart_however_they_leave_it(clone, store, known, origin):
    for way, leave in DEPARTURES.items():
        app = clone(way, origin)
        store(app, "early")
        leave(app)
        store(app, way)
        assert known(app) == sorted(["early", way])
    assert known(clone("last", origin)) == []


def test_a_change_of_origin_counts_before_that_clone_is_used_again(service, clone, store, known):
    shop = clone("shop")
    store(shop, "shop")
    point(shop, "shop")
    service.restart()
    assert (known(clone("blog")), known(shop)) == ([], ["shop"])


def test_a_template_that_one_works_on_stays_apart_from_its_apps(template, clone, store, known):
    shop = clone("shop", None)
    store(shop, "early")
    store(template, "scaffold")
    point(shop, "shop")
    store(shop, "shop")
    assert known(shop) == ["early", "scaffold", "shop"]
    assert known(template) == known(clone("blog", None)) == ["early", "scaffold"]


def test_the_second_app_to_leave_keeps_what_it_knew_and_nothing_of_the_first(clone, store, known):
    shop, blog = clone("shop"), clone("blog")
    store(shop, "early")
    known(blog)
    point(shop, "shop")
    store(shop, "shop")
    point(blog, "blog")
    store(blog, "blog")
    assert (known(shop), known(blog)) == (["early", "shop"], ["blog", "early"])


def test_a_rename_loses_nothing_in_any_clone(service, clone, store, known):
    main, stale = clone("main"), clone("stale")
    store(main, "before")
    service.api("ana", stale.path).task_push("ship it")
    point(main, "renamed")
    store(main, "after")
    service.restart()
    for each in (stale, main, clone("fresh", "git@example.invalid:acme/renamed.git")):
        assert known(each) == ["after", "before"]
        assert [task["title"] for task in service.api("bo", each.path).task_list()] == ["ship it"]


def test_a_rename_that_reaches_the_main_checkout_last_ends_in_one_project(service, clone, store, known):
    main, second = clone("main"), clone("second")
    for word in ("before", "wrong", "secret"):
        store(main, word)
    known(second)
    point(second, "renamed")
    store(second, "after")
    for side, word in ((main, "wrong"), (second, "secret")):
        api = service.api("ana", side.path)
        api.forget(api.recall(word)[0]["id"])
    point(main, "renamed")
    assert known(main) == known(second) == ["after", "before"]
    assert [project["name"] for project in service.api().list_projects()] == ["main"]


def test_a_clone_that_goes_to_a_fork_stays(clone, store):
    main, second = clone("main"), clone("second")
    assert store(main, "one") == store(second, "two")
    point(second, "starter", owner="dana")
    assert store(second, "three") == "main"


def test_a_folder_that_is_pointed_at_an_unrelated_project_merges_nothing(clone, store, known, home):
    shop, other = clone("shop"), Repo(home / "other")
    other.commit("another history")
    other.git("remote", "add", "origin", "https://example.invalid/acme/other")
    store(shop, "shop"), store(other, "other")
    point(shop, "other")
    assert known(shop) == known(other) == ["other"]
    point(shop, "starter")
    assert (known(shop), known(other)) == (["shop"], ["other"])


def test_a_project_that_an_earlier_release_left_with_its_template_gives_it_up(service, clone, store, known):
    shop = clone("shop")
    store(shop, "shop")
    service.stop()
    point(shop, "shop")
    with closing(sqlite3.connect(service.settings.cortex_dir / "agent_system.db")) as db, db:
        db.execute(
            "INSERT INTO aliases SELECT 'origin:example.invalid/acme/shop', project, stamp FROM aliases"
            " WHERE alias LIKE 'origin:%'"
        )
    service.start()
    assert (known(clone("blog")), known(shop)) == ([], ["shop"])


def write_ssh_config(home):
    (home / ".ssh").mkdir()
    (home / ".ssh/config").write_text(
        "Host work Example.invalid-Ana\n  HostName example.invalid\nHost example.invalid\n  HostName 192.0.2.7\n"
    )


def test_ssh_aliases_and_rewritten_urls_are_one_project_with_https(service, clone, store, template, home):
    write_ssh_config(home)
    template.git("config", "--global", "url.git@work:acme/.insteadOf", "acme:")
    urls = [
        "git@work:acme/starter.git",
        STARTER,
        "ssh://git@Example.invalid-Ana/acme/starter",
        "git@example.invalid:acme/starter",
        "acme:starter",
    ]
    assert {store(clone(f"copy{number}", url), "x") for number, url in enumerate(urls)} == {"copy0"}


@pytest.mark.parametrize("is_deleted", [False, True])
def test_what_was_stored_under_an_alias_joins_the_rest(service, clone, store, known, home, is_deleted):
    aliased, plain = clone("aliased", "git@work:acme/starter"), clone("plain")
    assert store(aliased, "aliased") != store(plain, "plain")
    write_ssh_config(home)
    if is_deleted:
        shutil.rmtree(aliased.path)
    service.restart()
    assert known(plain) == ["aliased", "plain"]


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can give a folder away")
def test_a_repository_of_another_user_is_recognised(clone, store):
    ours, theirs = clone("ours"), clone("theirs")
    subprocess.run(["chown", "-R", "12345", theirs.path], check=True)
    assert store(ours, "one") == store(theirs, "two")


def test_git_runs_only_for_a_repository_that_is_new(template, home, monkeypatch):
    bare = template.clone(home / "bare.git", "--bare")
    tree = bare.worktree(home / "tree")
    monkeypatch.setenv("GIT_DIR", str(template.path / ".git"))
    found = [locate(str(path)) for path in (template.path / "src", bare.path / "refs", tree.path)]
    assert [each.git_dir for each in found] == [str(template.path / ".git"), str(bare.path), str(bare.path)]
    template.commit("more")
    monkeypatch.setenv("PATH", "")
    assert [locate(each.root) for each in found] == found

import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest

from agent_memory import InvalidInput, MemoryAPI
from agent_memory.projects.origins import remote_name
from tests.support.repos import Repo
from tests.support.service import texts


@pytest.fixture
def knows(service, api):
    api.lesson("quokkas need water")
    return lambda folder: "quokkas" in service.api("bo", folder).get_context()


def test_subfolders_worktrees_and_clones_are_one_project_and_a_namesake_is_not(knows, repo, home):
    repo.commit("first", "src/a.py")
    (home / "link").symlink_to(repo.path)
    assert knows(repo.path / "src")
    assert knows(repo.path / ".git/refs")
    assert knows(home / "link")
    assert knows(repo.worktree(home / "tree").path)
    assert knows(repo.clone(home / "clone").clone(home / "clone-of-clone").path)
    assert knows("app")
    assert not knows(Repo(home / "other/app").path)
    assert not knows(Repo(repo.path / "vendor/nested").path)


@pytest.mark.parametrize(
    "url",
    [
        "git@github.com:Acme/App.git",
        "https://github.com/acme/app",
        "https://me:p@ss@GitHub.com:443/acme/app.git/",
        "ssh://git@github.com:22/acme/app.git",
        "ssh://git@ssh.github.com:443/acme/app.git",
        "github.com:/acme/app",
    ],
)
def test_an_origin_is_the_same_over_any_transport(url):
    assert remote_name(url) == "github.com/acme/app"


@pytest.mark.parametrize("url", ["/srv/git/app.git", "../app", "file:///srv/a:b"])
def test_a_local_origin_is_no_remote(url):
    assert remote_name(url) is None


def test_adding_a_remote_loses_nothing_and_clones_meet_by_it(knows, repo, home):
    repo.git("remote", "add", "origin", "git@example.invalid:acme/app.git")
    assert knows(repo.path)
    elsewhere = Repo(home / "checkout")
    elsewhere.git("remote", "add", "origin", "https://example.invalid/acme/app")
    assert knows(elsewhere.path)


def test_adding_a_remote_that_is_known_joins_the_two_projects(service, api, repo, home):
    clone = Repo(home / "clone")
    clone.git("remote", "add", "origin", "https://example.invalid/acme/app")
    other = service.api("bo", clone.path)
    api.remember("port is 1", key="port")
    other.remember("port is 2", key="port")
    other.task_push("from the clone")
    other.coord_claim("bo", "a.py")
    repo.git("remote", "add", "origin", "git@example.invalid:acme/app.git")
    for each in (service.api("ana", repo.path), other, service.api("cy", "clone")):
        assert texts(each.recall("port")) == ["port is 2"]
        assert [task["title"] for task in each.task_list()] == ["from the clone"]
    assert not api.coord_claim("ana", "a.py")["granted"]
    assert [project["name"] for project in api.list_projects()] == ["app"]


@pytest.mark.parametrize(("origins", "projects"), [(("one", "two"), 2), (("renamed", "renamed"), 1)])
def test_clones_that_go_to_different_origins_part(service, home, origins, projects):
    clones = [Repo(home / name) for name in "ab"]
    for clone in clones:
        clone.git("remote", "add", "origin", "https://example.invalid/starter")
        service.api("ana", clone.path).get_context()
    for clone, origin in zip(clones, origins, strict=True):
        clone.git("remote", "set-url", "origin", f"https://example.invalid/{origin}")
    assert len({service.api("ana", clone.path).lesson("x")["project"] for clone in clones}) == projects


def test_a_project_is_named_after_the_clone_that_was_opened(service, repo, home):
    api = service.api("ana", repo.clone(home / "mine").path)
    assert [(project["name"], project["root"]) for project in api.list_projects()] == [("mine", str(home / "mine"))]


def test_moving_the_folder_loses_nothing(knows, service, repo, home):
    moved = repo.path.rename(home / "renamed")
    service.restart()
    assert knows(moved)


def test_another_repository_in_the_same_place_is_another_project(knows, repo):
    shutil.rmtree(repo.path)
    Repo(repo.path).git("remote", "add", "origin", "https://example.invalid/someone/else")
    assert not knows(repo.path)


def test_a_project_outlives_its_folder(knows, repo):
    shutil.rmtree(repo.path)
    assert knows(repo.path)


def test_a_folder_keeps_its_memory_when_it_becomes_a_repository(service, home):
    (home / "plain").mkdir()
    service.api("ana", home / "plain").remember("early days")
    assert texts(service.api("ana", Repo(home / "plain").path).recall("early")) == ["early days"]


def test_the_default_is_the_repository_around_the_current_folder_else_global(api, repo, monkeypatch):
    outside = MemoryAPI()
    monkeypatch.chdir(repo.path)
    assert [each.remember("word")["project"] for each in (outside, MemoryAPI())] == [None, "app"]
    found = outside.recall("word"), api.recall("word"), outside.recall("word", all_projects=True)
    assert list(map(len, found)) == [1, 2, 2]


def test_a_folder_that_never_existed_is_refused(service, home):
    with pytest.raises(InvalidInput, match="does not exist"):
        service.api("ana", home / "typo").remember("x")


def test_reading_a_name_makes_no_project_and_sees_what_is_written_later(service):
    reader = service.api("ana", "tpyo")
    assert (reader.recall("word"), reader.task_list(), reader.status()["project"]) == ([], [], "tpyo")
    assert "tpyo" in reader.digest() + reader.get_context()
    assert reader.list_projects() == []
    with ThreadPoolExecutor() as pool:
        waiting = pool.submit(service.api("bo", "tpyo").task_next, "bo", wait=30)
        reader.task_push("after all")
        assert waiting.result()["title"] == "after all"
    assert [project["name"] for project in reader.list_projects()] == ["tpyo"]

"""Plain folders, typed names, and folders whose names are not UTF-8."""

import os

import pytest

from agent_memory import MemoryAPI, NotFound
from tests.support.repos import Repo
from tests.support.service import cli, eventually, texts

ORDER = "Draft the letter. Never use npm here."


def folder(path):
    path.mkdir(parents=True)
    return path


def test_what_is_captured_in_a_plain_folder_stays_there(service, converse, home):
    letters = folder(home / "letters")
    first = converse(folder=letters)
    first.begin(ORDER)
    first.write("letter.txt")
    assert [claim["project"] for claim in service.api().coord_claims()] == ["letters"]
    assert first.cli("remember", "The tone is formal")["project"] == "letters"
    first.finish("The letter is half done.")

    for elsewhere in (folder(home / "taxes"), home, Repo(letters / "site").path):
        other = converse(folder=elsewhere)
        assert "letter is" not in other.begin()
        assert not other.run("npm install").startswith("STOPPED")
    assert service.api().list_memories() == []
    assert converse(folder=folder(letters / "drafts")).run("npm install").startswith("STOPPED")

    Repo(letters)
    later = converse(folder=letters)
    assert "half done" in later.begin()
    assert later.run("npm install").startswith("STOPPED")


def test_the_home_folder_keeps_to_itself_and_a_program_there_is_global(service, converse, repo, home):
    first = converse(folder=home)
    first.begin(ORDER)
    first.write(repo.path / "a.py")
    first.finish("The letter is half done.")

    assert not converse(folder=folder(home / "taxes")).run("npm install").startswith("STOPPED")
    assert "half done" in converse(folder=home).begin()
    program = MemoryAPI("ana")
    assert program.remember("for all")["project"] is None
    assert texts(program.lessons_for(command="npm install")) == ["Never use npm here."]


def test_agents_of_different_folders_do_not_edit_one_file(service, converse, home):
    one, other = (converse(folder=folder(home / name)) for name in ("one", "other"))
    for path in (home / "shared.txt", home / "other/notes.txt"):
        assert not one.write(path).startswith("STOPPED")
        assert other.write(path).startswith("STOPPED")


def test_a_conversation_follows_its_folder_out_of_a_template(service, api, repo, converse, home):
    repo.commit("scaffold")
    api.get_context()
    shop = repo.clone(home / "shop")
    agent = converse(folder=shop.path)
    agent.begin()
    shop.git("remote", "set-url", "origin", "https://example.invalid/acme/shop")
    agent.prompt(ORDER)
    assert [lesson["project"] for lesson in service.api("ana", shop.path).list_memories("lesson")] == ["shop"]
    assert api.list_memories("lesson") == []


def test_a_name_means_its_project_in_any_case_and_a_typo_makes_none(service):
    service.api("ana", "Shop").remember("one")
    assert service.api("ana", "shop").remember("two")["project"] == "Shop"
    assert service.api("ana", "Global").remember("three")["project"] is None
    assert "Did you mean Shop?" in cli("consolidate", "--dry-run", "--project", "shpo", status=1).stderr
    assert "Did you mean Shop?" in cli("recall", "one", "--project", "shpo").stderr
    with pytest.raises(NotFound):
        service.api("ana", "typo").mute("0123456789")
    assert [project["name"] for project in service.api().list_projects()] == ["Shop"]


def test_a_write_under_a_mistyped_name_is_refused_unless_the_project_is_said_to_be_new(service):
    service.api("ana", "Shop").remember("one")
    assert "Did you mean Shop?" in cli("remember", "two", "--project", "shpo", status=1).stderr
    assert "Did you mean global?" in cli("task", "push", "two", "--project", "globl", status=1).stderr
    cli("remember", "two", "--new-project", "ship")
    cli("remember", "three", "--project", "ship")
    cli("remember", "four", "--project", "shop2")
    service.api("ana", "shot").remember("a program means what it says")
    assert [project["name"] for project in service.api().list_projects()] == ["Shop", "ship", "shop2", "shot"]


def test_a_task_for_a_mistyped_agent_is_pointed_out(api, repo):
    api.coord_presence("Alice", "billing")
    assert "Did you mean Alice?" in cli("task", "push", "t", "--owner", "alcie", cwd=repo.path).stdout
    assert "Did you mean" not in cli("task", "push", "t", "--owner", "alice", cwd=repo.path).stdout


def test_repositories_in_folders_named_in_latin_1_are_projects(service, converse, home, monkeypatch):
    cafe = Repo(home / os.fsdecode(b"caf\xe9"))
    cafe.commit("first", "gen/a.py")
    monkeypatch.chdir(cafe.path / "gen")
    lesson = MemoryAPI("ana").lesson("Generated", files=[cafe.path / "gen/a.py"], block=True)
    assert (lesson["project"], lesson["files"]) == ("caf\\xe9", ["gen/a.py"])

    agent = converse(folder=cafe.path)
    agent.extra["cwd"] = f"{home}/caf\ufffd"  # as Node reads it
    assert "Generated" in agent.begin()
    assert agent.run("echo x > gen/a.py").startswith("STOPPED")
    assert agent.write("gen/a.py").startswith("STOPPED")

    twin = Repo(home / os.fsdecode(b"caf\xe8"))
    assert service.api("ana", twin.path).list_memories("lesson") == []
    assert texts(service.api("ana", cafe.path).list_memories("lesson")) == ["Generated"]


def test_a_named_project_needs_no_service_to_be_spooled_to(service):
    service.stop()
    cli("remember", "later", "--project", "shop", "--spool")
    assert texts(eventually(lambda: MemoryAPI("ana", "Shop").list_memories())) == ["later"]

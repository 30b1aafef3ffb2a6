import pytest

from agent_memory import InvalidInput, config
from agent_memory.install import doctor
from agent_memory.projects.exclusion import is_excluded, names_excluded
from tests.support.service import files_holding


def entries(setting, home):
    return config.load({"HOME": str(home), "AGENT_EXCLUDE": setting}).exclude


@pytest.mark.parametrize(
    ("setting", "path"),
    [
        ("*.{pem,key}:secrets/**/*.txt", "app/a.pem"),
        ("*.{pem,key}:secrets/**/*.txt", "app/secrets/a.txt"),
        ("*.{pem, key}", "app/.hidden/a.key"),
        ("blog,Payroll", "Payroll/a.py"),
        (" blog , payroll/ ", "Payroll"),
        ("blog,~/clients/", "clients/acme/a.py"),
        ("$HOME/{clients,taxes}", "taxes/a.pdf"),
        ("{~/clients,blog}", "clients/a.pdf"),
        ("./private", "app/private/pay.txt"),
        ("~/Acme, Inc", "Acme, Inc/a.py"),
        ("café", "Cafe\u0301/a.py"),
        ("app/[id]", "app/[id]/page.tsx"),
        ("*.env", "app/.env"),
        ("key{1..999}.txt", "app/key7.txt"),
    ],
)
def test_entries_are_read_as_people_write_them(home, setting, path):
    assert is_excluded(entries(setting, home), f"{home}/{path}")
    assert not is_excluded(entries(setting, home), f"{home}/app/open.txt")


def test_a_linked_folder_is_excluded_under_both_its_paths(home):
    (home / "disk").mkdir()
    (home / "clients").symlink_to(home / "disk")
    assert all(is_excluded(entries("~/clients", home), f"{home}/{name}/a") for name in ("disk", "clients"))


@pytest.mark.parametrize(
    ("command", "is_named"),
    [
        ("openssl rsa --in=a.pem", True),
        ('cat "My Files/pay.csv"', True),
        ("cat My\\ Files/pay.csv", True),
        ("cat $HOME/clients/a", True),
        ("cd secrets && cat a.txt", True),
        ("git show HEAD:secrets/a.txt", True),
        ("cat secrets/*", True),
        ("cat link", True),
        ("python -c \"open('a.pem')\"", True),
        ("cat secrets/a.md; echo pem 'unclosed", False),
    ],
)
def test_the_ways_a_command_names_a_file(home, command, is_named):
    (home / "app/secrets").mkdir(parents=True)
    (home / "app/secrets/a.txt").touch()
    (home / "app/link").symlink_to("secrets/a.txt")
    excluded = entries("*.pem:My Files:~/clients:secrets/**/*.txt", home)
    assert names_excluded(excluded, command, f"{home}/app") == is_named


def test_an_excluded_file_is_stored_by_no_route(services, repo, converse, home):
    repo.commit("Add a key", "zanzibar.pem", "open.txt")
    repo.commit("Note the zanzibar account", "secrets/a.txt")
    (home / "disk").mkdir()
    (repo.path / "vault").symlink_to(home / "disk")
    api = services(AGENT_EXCLUDE="*.{pem,key}:secrets/**/*.txt, Vault").api("ana", repo.path)
    api.git_watch(repo.path)
    conversation = converse()
    conversation.begin()
    for path in ("zanzibar.key", "secrets/zanzibar.txt", "vault/zanzibar.md", "open.txt"):
        conversation.write(path)
    conversation.run("cd secrets && cat b.txt", "error: zanzibar", failed=True)
    conversation.asks_permission("cat zanzibar.pem")
    assert [agent["waiting_for"] for agent in api.coord_who()] == ["permission"]
    conversation.finish()
    assert api.get_session()["files"] == ["open.txt"]
    assert [commit["files"] for commit in api.list_memories("commit")] == [["open.txt"]]
    assert [
        *files_holding(api.settings.cortex_dir, "zanzibar"),
        *files_holding(api.settings.memory_dir, "zanzibar"),
    ] == []


def test_a_project_is_excluded_by_its_name_in_any_case(services, repo, converse, home):
    api = services(AGENT_EXCLUDE="blog,APP").api()
    conversation = converse()
    conversation.begin("Pay zanzibar")
    conversation.finish()
    with pytest.raises(InvalidInput, match="AGENT_EXCLUDE covers"):
        api.git_watch(repo.path)
    assert files_holding(home, "zanzibar") == api.git_status() == []


def test_doctor_names_an_entry_that_matches_nothing(home, monkeypatch):
    (home / "code/Payroll").mkdir(parents=True)
    monkeypatch.chdir(home)
    monkeypatch.setenv("AGENT_EXCLUDE", "payroll,~/code/pay*,blgo:~/cleints:{1..999}.huge")
    said = [finding for finding in doctor.examine() if finding.check == "settings"]
    assert [finding.level for finding in said] == ["problem", "note", "note", "note"]
    assert [finding.message.split()[0] for finding in said[1:3]] == ["'blgo'", f"'{home}/cleints'"]

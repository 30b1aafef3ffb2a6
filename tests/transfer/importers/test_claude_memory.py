import json

from agent_memory.client.tags import LOADED
from tests.support.imports import claude_folder, current, jsonl, run, write
from tests.support.repos import Repo


def test_the_index_and_topics_of_every_age_are_read(api, home, repo):
    folder = claude_folder(home / ".claude", repo.path)
    index = "# Memory\n- [Login](login.md) — tokens rotate\n\n## Build\nUse make.\n" + "\n" * 200 + "## Late\nUnread."
    write(folder / "MEMORY.md", index)
    nested = "metadata:\n  type: feedback\n  originSessionId: s1\n  modified: 2024-03-01T09:00:00.000Z\n"
    write(folder / "login.md", f"---\nname: Phase 3: login\n{nested}---\nRotate tokens hourly.\n")
    write(folder / "new.md", f'---\nname: ""\ndescription: About tests\n{nested}---\nUse a real database.\n')
    write(folder / "old.md", "---\nname: Role\ntype: user\n---\nWrites Go.\n")
    write(folder / "plain.md", "No front matter.")
    run(api, "claude-memory")
    found = current(api)
    assert {text: (memory["category"], LOADED in memory["tags"]) for text, memory in found.items()} == {
        "Login: tokens rotate": ("note", True),
        "Memory > Build\nUse make.": ("note", True),
        "Memory > Late\nUnread.": ("note", False),
        "Phase 3: login\nRotate tokens hourly.": ("lesson", False),
        "About tests\nUse a real database.": ("lesson", False),
        "Role\nWrites Go.": ("note", False),
        "No front matter.": ("note", False),
    }
    for hit in (api.recall("phase 3 login")[0], api.recall("database")[0]):
        assert (hit["at"], hit["session"], hit["details"]["advisory"]) == ("2024-03-01T09:00:00+00:00", "s1", True)


def test_folders_are_mapped_by_walking_by_transcripts_and_through_worktrees(service, api, home, repo):
    config = home / "config"
    repo.commit("First")
    unseen, twin, _ = (Repo(home / name).path for name in ("my.site", "a-b", "a/b"))
    (home / "scratch").mkdir()
    for folder in (unseen, twin, repo.worktree(home / "wt").path, home / "scratch", home / "gone"):
        write(claude_folder(config, folder) / "note.md", f"of {folder.name}")
    variables = [f"CLAUDE_CONFIG_DIR={config}"]
    report = run(api, "claude-memory", variables=variables)
    assert (report["taken"], len(report["unmapped"])) == ({"my.site": {"note": 1}, "app": {"note": 1}}, 3)
    write(claude_folder(config, twin).with_name("s1.jsonl"), jsonl({"type": "summary"}, {"cwd": f"{twin}/src"}))
    run(api, "claude-memory", variables=variables)
    assert list(current(service.api("ana", twin))) == ["of a-b"]
    assert list(current(api)) == ["of wt"]
    assert not current(service.api())


def test_a_moved_memory_folder_is_found_but_a_repository_cannot_name_any(service, api, home, repo):
    other = Repo(home / "other")
    service.api("ana", other.path).status()
    for file, name in (
        (home / ".claude/settings.json", "everywhere"),
        (repo.path / ".claude/settings.local.json", "own"),
        (other.path / ".claude/settings.json", "private"),
    ):
        write(file, json.dumps({"autoMemoryDirectory": f"~/{name}"}))
        write(home / name / "note.md", name)
    assert run(api, "claude-memory")["taken"] == {"global": {"note": 1}, "app": {"note": 1}}


def test_what_is_excluded_is_not_read(services, home, repo):
    api = services(AGENT_EXCLUDE="~/clients:named:secret.md").api("ana", repo.path)
    for folder in (Repo(home / "clients/x").path, Repo(home / "named").path, repo.path):
        write(claude_folder(home / ".claude", folder) / "secret.md", "private")
    write(claude_folder(home / ".claude", home / "named") / "other.md", "private")
    report = run(api, "claude-memory")
    assert [skip["reason"] for skip in report["skipped"]] == ["AGENT_EXCLUDE covers it"] * 3
    assert not api.recall("private", all_projects=True)
    assert "x" not in [project["name"] for project in api.list_projects()]


def test_a_long_word_in_invalid_front_matter_hides_no_field(api, home, repo):
    head = f"name: Phase 3: login\nmetadata:\n  {'x' * 60_000}\n  type: feedback"
    write(claude_folder(home / ".claude", repo.path) / "login.md", f"---\n{head}\n---\nRotate tokens.\n")
    assert run(api, "claude-memory")["taken"] == {"app": {"lesson": 1}}

"""Directive files, their imports, and who is told which."""

import re

from agent_memory.agents.wiring import ledger
from agent_memory.agents.wiring.clients import Client
from tests.support.imports import write
from tests.support.service import eventually, files_holding, texts


def rules_in(text):
    return sorted(re.findall(r"Always (\w+)", text))


def test_each_client_is_told_the_rules_that_it_does_not_load(api, repo, home, converse):
    for name, text in {
        "CLAUDE.md": "## Shared\n@docs/rules.md\n## Own\nAlways claude. Not `@docs/span.md`.\n```\n@docs/fence.md\n```",
        "docs/rules.md": "Always imported. See @more/nested\\ one.md.",
        "docs/more/nested one.md": "Always nested\n@../rules.md\n@../../CLAUDE.md#own",
        "docs/span.md": "Always span",
        "docs/fence.md": "Always fence",
        ".claude/CLAUDE.md": "Always dotted",
        ".claude/rules/api/errors.md": "---\npaths: src/api/**\n---\nAlways scoped",
        "CLAUDE.local.md": "Always local",
        "AGENTS.md": "Always agents\n- @docs/codex.txt",
        "docs/codex.txt": "Always mentioned",
        "GEMINI.md": "Always gemini\n@docs/codex.txt",
    }.items():
        write(repo.path / name, text)
    write(home / ".claude/CLAUDE.md", "@~/notes/mine.md")
    write(home / "notes/mine.md", "Always mine")
    api.get_context()
    api.reindex()
    claudes = ["claude", "dotted", "imported", "local", "mine", "nested", "scoped"]
    assert rules_in(converse("claude-code").begin("Hello")) == ["agents", "gemini", "mentioned"]
    assert rules_in(converse("gemini").begin("Hello")) == ["agents", *claudes]
    brief = converse("codex").begin("Hello")
    assert rules_in(brief) == sorted([*claudes, "gemini", "mentioned"])
    assert "Always scoped (Only for src/api/**)" in " ".join(brief.split())
    assert "@docs/rules.md" not in brief
    assert "Shared" not in brief

    write(home / ".gemini/settings.json", '{"context": {"fileName": ["AGENTS.md"]}} // shared with Codex')
    assert rules_in(converse("gemini").begin("Hello")) == claudes

    for name in ("CLAUDE.md", ".claude/CLAUDE.md", "CLAUDE.local.md"):
        (repo.path / name).unlink()
    api.reindex()
    assert rules_in(converse("claude-code").begin("Hello")) == ["gemini"]


def test_imports_and_rules_are_followed_as_they_change(api, repo):
    def indexed():
        return rules_in("\n".join(texts(api.list_memories("directive"))))

    repo.write("CLAUDE.md", "Always first\n@docs/later.md")
    eventually(lambda: indexed() == ["first"])
    write(repo.path / "docs/later.md", "Always later")
    write(repo.path / ".claude/rules/one.md", "Always one")
    eventually(lambda: indexed() == ["first", "later", "one"])
    write(repo.path / ".claude/rules/two.md", "Always two")
    eventually(lambda: indexed() == ["first", "later", "one", "two"])
    write(repo.path / "docs/later.md", "Always edited")
    eventually(lambda: indexed() == ["edited", "first", "one", "two"])
    repo.write("CLAUDE.md", "Always first")
    eventually(lambda: indexed() == ["first", "one", "two"])


def test_a_repository_brings_in_nothing_from_outside_it_or_that_is_excluded(services, repo, home):
    outside = write(home / "elsewhere/diary.md", "Always outside")
    write(repo.path / "payroll/pay.md", "Always excluded")
    write(repo.path / ".env", "Always dotenv")
    write(repo.path / "docs/by-the-user.md", f"Always shared\n@{outside}")
    write(home / ".claude/CLAUDE.md", f"@{repo.path}/docs/by-the-user.md")
    (repo.path / "link.md").symlink_to(outside)
    (repo.path / "AGENTS.md").symlink_to("payroll/pay.md")
    (repo.path / ".claude").mkdir()
    (repo.path / ".claude/rules").symlink_to(outside.parent)
    mentions = ["~/elsewhere/diary.md", "../elsewhere/diary.md", outside, "link.md", "payroll/pay.md", ".env"]
    repo.write("CLAUDE.md", "Always inside\n" + "".join(f"@{mention}\n" for mention in mentions))
    service = services(AGENT_EXCLUDE="payroll")
    api = service.api("ana", repo.path)
    eventually(lambda: api.recall("inside"))
    assert api.reindex()["problems"] == []
    assert rules_in("\n".join(texts(api.list_memories("directive")))) == ["inside", "shared"]
    assert files_holding(service.settings.cortex_dir, "Always excluded") == []


def test_a_clients_files_are_read_where_its_settings_were_moved(service, api, home, converse):
    write(home / ".claude/CLAUDE.md", "Always abandoned")
    write(home / "claude/CLAUDE.md", "Always claude")
    write(home / "codex/AGENTS.md", "Always codex")
    write(home / "gemini/.gemini/GEMINI.md", "Always gemini")
    moved = {"claude-code": "claude", "codex": "codex", "gemini": "gemini"}
    connected = {Client(name, home, str(home / folder)): set() for name, folder in moved.items()}
    ledger.save(service.settings, ledger.Ledger(connected))

    def indexed():
        return rules_in("\n".join(texts(api.list_memories("directive"))))

    eventually(lambda: indexed() == ["claude", "codex", "gemini"])
    write(home / "claude/rules/one.md", "Always one")
    eventually(lambda: "one" in indexed())
    write(home / "claude/rules/two.md", "Always two")
    eventually(lambda: "two" in indexed())
    assert rules_in(converse("claude-code").begin("Hello")) == ["codex", "gemini"]
    assert rules_in(converse("codex").begin("Hello")) == ["claude", "gemini", "one", "two"]
    assert rules_in(converse("gemini").begin("Hello")) == ["claude", "codex", "one", "two"]

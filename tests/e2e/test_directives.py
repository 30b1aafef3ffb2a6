"""Between what a real client loads and what Atlas adds, its model gets each rule once."""

import json
import re

import pytest

from tests.e2e.steps import Run
from tests.support.imports import write

FOR_EVERY_CLIENT = {
    "CLAUDE.md": "@docs/rules.md",
    "docs/rules.md": "See @nested.md.",
    "docs/nested.md": "",
    ".claude/CLAUDE.md": "",
    ".claude/rules/style.md": "",
    "CLAUDE.local.md": "",
    "AGENTS.md": "@docs/agents.md",
    "docs/agents.md": "",
    "GEMINI.md": "@docs/agents.md",
    "~/.claude/CLAUDE.md": "@~/mine.md",
    "~/mine.md": "",
    "~/.codex/AGENTS.md": "",
    "~/.gemini/GEMINI.md": "",
}


def assert_each_rule_once(client, api, repo, files):
    for number, (name, text) in enumerate(files.items()):
        path = client.home / name[2:] if name.startswith("~/") else repo.path / name
        write(path, f"Always do RULE-{number}.\n\n{text}\n")
    api.get_context()
    api.reindex()
    conversation = client.converse("Hello", Run("true"))  # on a busy machine, the brief comes with the tool's result
    told = "\n".join([conversation.opening, *conversation.results])
    heard = re.findall(r"RULE-(\d+)", told)
    assert sorted(list(files)[int(number)] for number in heard) == sorted(files), told[-3000:]


def test_each_rule_arrives_once(client, api, repo):
    assert_each_rule_once(client, api, repo, FOR_EVERY_CLIENT)


def test_gemini_gets_each_rule_once_when_it_is_set_to_load_agents_md(connect, api, repo):
    client = connect("gemini")
    write(repo.path / ".gemini/settings.json", json.dumps({"context": {"fileName": "AGENTS.md"}}))
    assert_each_rule_once(client, api, repo, {"AGENTS.md": "", "GEMINI.md": "", "CLAUDE.md": ""})


@pytest.mark.parametrize(
    ("files", "start"),
    [
        ({"AGENTS.md": "@docs/rules.md", "docs/rules.md": ""}, "."),
        ({"CLAUDE.md": "@AGENTS.md", "AGENTS.md": ""}, "."),
        ({"CLAUDE.md": "@docs/rules.md", "docs/rules.md": "", ".claude/rules/style.md": ""}, "src"),
        ({"AGENTS.md": "", "src/CLAUDE.md": ""}, "src"),
    ],
)
def test_claude_code_gets_each_rule_once_wherever_it_starts(connect, api, repo, files, start):
    client = connect("claude-code")
    client.project = repo.path / start
    client.project.mkdir(exist_ok=True)
    assert_each_rule_once(client, api, repo, files)

import shlex

import pytest

from agent_memory import config
from agent_memory.hub.llm import PROMPT_MARK
from tests.e2e.clients.base import PATIENCE
from tests.e2e.model import Model
from tests.e2e.steps import Say
from tests.support.service import cli, eventually, files_holding, texts

OUTSIDE_A_PROJECT = {"codex": ["--skip-git-repo-check"], "gemini": ["--skip-trust"]}
TRANSCRIPTS = {"claude-code": ".claude/projects", "codex": ".codex/sessions", "gemini": ".gemini/tmp"}


@pytest.mark.parametrize("hidden", [[], ["-u", "AGENT_NO_HOOKS"]], ids=["told", "not told"])
def test_a_client_as_the_command_sets_off_no_hooks_and_is_not_imported(client, api, home, hidden):
    client.converse("Move the staging server to port 8443", Say("It is moved."))
    eventually(lambda: not api.coord_who())
    answer = Say('Here you are:\n```json\n{"facts": ["Staging is on port 8443"], "decisions": []}\n```')

    with Model(client, "", [answer]) as model:
        arguments, variables = client.invocation("Answer the request", model.url, resume=False)
        if client.name != "gemini":  # the others take their whole prompt from standard input
            arguments.remove("Answer the request")
        settings = [f"{name}={value}" for name, value in (client.environment() | variables).items()]
        command = ["env", *hidden, *settings, str(client.executable), *arguments]
        command += OUTSIDE_A_PROJECT.get(client.name, [])
        with config.config_file(home).open("a") as file:
            file.write(f"AGENT_LLM_COMMAND={shlex.quote(shlex.join(command))}\n")
        cli("restart", env=client.environment())
        hooks = api.status()["hooks"]
        eventually(lambda: api.list_memories(category="note") or "LLM" in str(api.status()["problems"]), PATIENCE)

    assert texts(api.list_memories(category="note")) == ["Staging is on port 8443"], api.status()["problems"]
    assert "Move the staging server" in model.opening
    assert "# Brief" not in model.opening
    assert api.status()["hooks"] == hooks
    kept = [path for path in files_holding(home / TRANSCRIPTS[client.name], PROMPT_MARK) if path.endswith(".jsonl")]
    assert {api.import_transcript(path)["skipped"] for path in kept} == {"a run of AGENT_LLM_COMMAND"}
    cli("import", "transcripts", env=client.environment())
    assert len(api.list_memories(category="session", all_projects=True)) == 1

import pytest

from agent_memory import MemoryAPI
from tests.e2e.steps import Run
from tests.support.repos import Repo


@pytest.mark.parametrize("client", ["codex"], indirect=True)
def test_a_command_answers_to_the_project_of_its_tool_s_working_folder(client, repo):
    inner = Repo(repo.path / "vendor/lib")
    MemoryAPI("ana", inner.path).lesson("Never run `touch wiped`", block=True)

    client.converse("Tidy up", Run("touch wiped", folder=str(inner.path)), Run("touch wiped"))

    assert [(each.path / "wiped").exists() for each in (inner, repo)] == [False, True]

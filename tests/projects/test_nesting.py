"""An action answers to every project that it touches."""

import json

import pytest

from agent_memory.lessons.engine import LessonEngine
from tests.support.repos import Repo
from tests.support.service import eventually


@pytest.fixture
def lib(repo, home):
    """A submodule at vendor/lib."""
    source = Repo(home / "lib")
    source.commit("first", "a.py")
    repo.git("-c", "protocol.file.allow=always", "submodule", "add", source.path, "vendor/lib")
    repo.commit("add lib")
    return Repo(repo.path / "vendor/lib", init=False)


@pytest.fixture(autouse=True)
def _matcher_is_loaded(api):
    """In a real conversation its start sees to this, so that no tool call's hook waits for it."""
    api.lessons_for(command="ls")


def is_stopped(answer):
    return answer.startswith("STOPPED")


def test_lessons_of_a_superproject_and_its_submodule_both_apply_each_from_its_root(service, api, lib, converse):
    nested = Repo(lib.path.parent / "nested")
    api.lesson("Vendored code is read-only", files=["vendor/*/*.py"], block=True)
    api.lesson("Never run `make wipe`", block=True)
    service.api("ana", lib.path).lesson("Generated", files=["gen/**"], block=True)
    outer, inner = converse(), converse(folder=lib.path)

    assert "read-only" in outer.write("vendor/lib/a.py")
    assert "read-only" in outer.write(nested.path / "b.py")
    assert "read-only" in inner.write("a.py")
    assert "Generated" in outer.write("vendor/lib/gen/x.c")
    assert is_stopped(inner.run("sed -i s/a/b/ a.py"))
    assert is_stopped(inner.run("make wipe"))
    assert is_stopped(outer.run("echo x > vendor/lib/gen/x.c"))
    assert not is_stopped(outer.write("gen/x.c"))
    assert not is_stopped(inner.write("notes.md"))


def test_claims_hold_across_a_submodule_s_edge_and_in_other_worktrees(service, api, repo, lib, converse, home):
    tree = repo.worktree(home / "tree")
    tree.git("-c", "protocol.file.allow=always", "submodule", "update", "--init")
    inner, of_lib = converse(folder=lib.path), service.api("bo", lib.path)
    assert api.coord_claim("ana", "vendor/**")["granted"]

    assert "ana holds" in inner.write("a.py")
    assert "ana holds" in converse(folder=tree.path).write("vendor/lib/a.py")
    assert not of_lib.coord_claim("bo", "a.py")["granted"]

    api.coord_release("ana", "vendor/**")
    assert not is_stopped(inner.write("a.py"))
    assert not api.coord_claim("ana", "vendor/")["granted"]
    assert api.coord_claim("ana", "a.py")["granted"]


def test_a_command_answers_to_the_project_that_it_moves_into(api, repo, converse, home):
    repo.write("src/x")
    api.lesson("Never run `make wipe`", block=True)
    api.lesson("Never run `git clean`", block=True)
    above = converse(folder=home)
    for command in (
        "cd app && make wipe",
        "(cd app/src; make wipe)",
        "pushd app >/dev/null && make wipe; popd",
        'cd "$HOME/app" && sudo make wipe',
        "bash -c 'cd ~/app && make wipe'",
        'cd "$PWD/app" && make wipe',
        "cd $(pwd)/app && make wipe",
        "D=app; cd $D && make wipe",
        'export D=~/app; make -C "${D}" wipe',
        "for d in docs app; do (cd $d && make wipe); done",
        'for d in */; do git -C "$d" clean -fd; done',
        "cd ap* && make wipe",
        "cd app && cd /tmp && cd - && make wipe",
        "cd app && pushd /tmp && popd && make wipe",
        "make -C app wipe",
        "env -C app make wipe",
        f"git -C {repo.path} clean -fd",
    ):
        assert is_stopped(above.run(command)), command
    for command in (
        "make wipe && cd app && ls",
        "(cd app; ls); make wipe",
        "cd app && cd - && make wipe",
        "D=app; D=docs; cd $D && make wipe",
        "for d in */; do (cd $d && ls); done; make wipe",
    ):
        assert not is_stopped(above.run(command)), command

    gemini = converse("gemini", home)
    assert is_stopped(gemini.use(gemini.shell, {"command": "make wipe", "dir_path": "app"}, "", False))


def test_a_project_s_lessons_follow_its_agent_everywhere_but_into_another_repository(api, converse, home):
    Repo(home / "other")
    api.lesson("Never run `make wipe`", block=True)
    agent = converse()
    assert is_stopped(agent.run("cd /tmp && make wipe"))
    assert is_stopped(agent.run("cd ../other && cd $BACK && make wipe"))
    assert not is_stopped(agent.run("cd ../other && make wipe"))


def test_a_restart_prepares_the_guards_of_conversations_that_go_on(service, api, repo, converse):
    api.lesson("Never run `make wipe`", block=True)
    converse().begin()
    project = api.list_projects()[0]["id"]
    service.restart()
    hub = service.orchestrator.hub
    eventually(lambda: project in hub.get(LessonEngine)._index._projects)
    eventually(lambda: hub.projects._repositories._last_seen)


def test_a_worktree_inside_its_repository_is_not_under_that_one_s_paths(api, repo, converse):
    repo.commit("first")
    tree = repo.worktree(repo.path / ".trees/one")
    api.lesson("Keep out", files=[".trees/**"], block=True)
    assert not is_stopped(converse(folder=tree.path).write("a.py"))


def test_codex_s_working_folder_is_read_from_its_transcript(api, repo, converse, home):
    api.lesson("Never run `make wipe`", block=True)
    codex = converse("codex", home)
    program = 'await tools.exec_command({cmd: "ls"}); await tools.exec_command({workdir: \'app\', cmd: "make wipe"})'
    for call in (
        {"type": "custom_tool_call", "input": program},
        {"type": "function_call", "arguments": json.dumps({"cmd": "make wipe", "workdir": str(repo.path)})},
    ):
        codex.log({"type": "response_item", "payload": {**call, "call_id": call["type"]}})
        assert is_stopped(codex.run("make wipe"))
        codex.log({"type": "response_item", "payload": {"type": f"{call['type']}_output", "call_id": call["type"]}})
    assert not is_stopped(codex.run("make wipe"))

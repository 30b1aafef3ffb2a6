import os
import time

import pytest

from agent_memory.mcp.tools import text as mcp_text
from tests.support.service import cli, eventually


def code(changed=0, name="line"):
    return "".join(f"{'new' if number < changed else name} {number}\n" for number in range(20))


def commit(repo, **files):
    for name, text in files.items():
        repo.write(f"src/{name}.py", text)
    return repo.commit("work")


@pytest.fixture
def now(api, repo):
    """A repository with three files, and a way to get a memory as it is once the commits so far have been read."""
    commit(repo, a=code(), b=code(name="b"), c=code(name="c"))
    api.git_watch(repo.path)

    def get(memory, field="stale_commit"):
        assert api.git_watch(repo.path)["error"] is None
        return api.get(memory["id"])[field]

    return get


def test_a_deletion_is_labelled_wherever_the_memory_is_shown(api, repo, now, converse):
    fact = api.remember("the widget parser drops tabs", files=["src/a.py"])
    api.lesson("Mind the tabs", files=["src/a.py"])
    other = api.remember("b is fine", files=["src/b.py"])
    api.write_session("worked on a", files=["src/a.py"])
    repo.git("rm", "src/a.py")
    sha = commit(repo)
    assert (now(fact), now(other)) == (sha, None)
    assert not any(m["stale"] for kind in ("commit", "session") for m in api.list_memories(kind))
    label = f"stale since commit {sha[:7]}"
    assert api.get_context().count(label) == 2
    assert label in eventually(lambda: "stale" in api.get_hot() and api.get_hot())
    assert label in mcp_text.hit(api.recall("widget")[0], "widget", False)
    assert label in cli("recall", "widget", cwd=repo.path).stdout
    conversation = converse()
    conversation.begin("Carry on")
    assert label in conversation.write("src/a.py")


def test_small_commits_add_up_and_a_revert_takes_the_mark_back(api, repo, now):
    fact = api.remember("about a", files=["src/a.py"])
    commit(repo, a=code(4).replace(" ", "\t ").replace("\n", "\r\n") + code(name="more") * 3)
    commit(repo, a=code(8))
    assert now(fact) is None
    crossing = commit(repo, a=code(12))
    commit(repo, a=code(16))
    assert now(fact) == crossing
    commit(repo, a=code())
    assert now(fact) is None


def test_neither_earlier_commits_nor_the_one_that_lands_the_work_count(api, repo, now):
    commit(repo, a=code(20))
    repo.write("src/b.py", code(20))
    repo.git("rm", "src/c.py")
    facts = [api.remember(f"about {name}", files=[f"src/{name}.py"]) for name in "abc"]
    commit(repo, b=code(18))
    assert [now(fact) for fact in facts] == [None] * 3
    rewrite = commit(repo, b=code(name="again"))
    assert now(facts[1]) == rewrite


def test_a_rename_is_followed_and_the_lesson_still_fires(api, repo, now):
    lesson = api.lesson("Mind the tabs", files=["src/a.py", "src/b.py"])
    assert api.lessons_for(path="src/a.py")
    repo.git("mv", "src/a.py", "src/naïve [id].py")
    repo.write("src/naïve [id].py", code(3))
    commit(repo)
    assert (now(lesson, "files"), now(lesson)) == (["src/naïve [id].py", "src/b.py"], None)
    assert (len(api.recall("naive", kind="procedural")), api.lessons_for(path="src/a.py")) == (1, [])
    repo.git("mv", "src/naïve [id].py", "parser.py")
    commit(repo)
    assert now(lesson, "files")[0] == "parser.py"
    assert api.lessons_for(path="parser.py")
    repo.git("mv", "parser.py", "last.py")
    commit(repo)
    repo.git("rm", "last.py")
    assert commit(repo) == now(lesson)


def test_a_reset_takes_a_rename_back(api, repo, now):
    fact = api.remember("about a", files=["src/a.py"])
    repo.git("mv", "src/a.py", "src/z.py")
    commit(repo)
    assert now(fact, "files") == ["src/z.py"]
    repo.git("reset", "--hard", "HEAD~")
    assert (now(fact, "files"), now(fact)) == (["src/a.py"], None)


def test_folders_and_globs_go_by_most_of_their_files(api, repo, now):
    about = [api.remember("about src", files=[path]) for path in ("src", "src/*.py")]
    about.append(api.lesson("These are generated", files=["src/**"]))
    commit(repo, a=code(20))
    assert [now(memory) for memory in about] == [None] * 3
    rewrite = commit(repo, b=code(20))
    assert [now(memory) for memory in about] == [rewrite, rewrite, None]
    api.confirm(about[1]["id"])
    repo.git("mv", "src", "lib")
    commit(repo)
    assert [(now(m, "files"), now(m)) for m in about[1:]] == [(["lib/*.py"], None), (["lib/**"], None)]
    repo.git("rm", "-r", "lib")
    assert commit(repo) == now(about[2])


def test_the_commit_that_lands_a_folders_work_does_not_count(api, repo, now):
    for name in "abc":
        os.utime(repo.write(f"src/{name}.py", code(name=f"new {name}")), (time.time() - 5,) * 2)
    fact = api.remember("src was rewritten", files=["src"])
    commit(repo)
    assert now(fact) is None


def test_a_mark_follows_its_branch_through_a_rebase_and_goes_with_it(api, repo, now, home):
    fact = api.remember("about a", files=["src/a.py"])
    side = repo.worktree(home / "side")
    assert commit(side, a=code(20)) == now(fact)
    commit(repo, b=code(1, "b"))
    side.git("rebase", "main")
    assert side.git("rev-parse", "HEAD") == now(fact)
    side.git("reset", "--hard", "main")
    assert now(fact) is None
    assert commit(side, a=code(19)) == now(fact)
    repo.git("merge", "--squash", "side")
    squashed = commit(repo)
    now(fact)
    repo.git("worktree", "remove", side.path)
    repo.git("branch", "-D", "side")
    assert now(fact) == squashed


def test_a_file_has_both_names_until_its_rename_is_merged(api, repo, now, home):
    lesson = api.lesson("Mind the tabs", files=["src/a.py"])
    side = repo.worktree(home / "side")
    side.git("mv", "src/a.py", "src/z.py")
    commit(side)
    assert now(lesson, "files") == ["src/a.py", "src/z.py"]
    repo.git("merge", "side")
    assert (now(lesson, "files"), now(lesson)) == (["src/z.py"], None)


def test_what_is_said_to_be_still_true_stays_so_until_the_next_rewrite(service, api, repo, now, home):
    confirmed, revised, cleared = (api.remember(text, files=["src/a.py", "src/c.py"]) for text in "xyz")
    side = repo.worktree(home / "side")
    side.git("rm", "src/c.py")
    assert commit(side, a=code(20)) == now(confirmed)
    there = service.api("ana", side.path)
    there.confirm(confirmed["id"])
    revised = there.revise(revised["id"], "y, still")
    query = "UPDATE memories SET stale_commit = NULL WHERE id = ?"
    service.run(service.orchestrator.hub.cortex.write(lambda db: db.execute(query, (cleared["id"],)).rowcount))
    repo.git("merge", "--no-ff", "-m", "merge", "side")
    commit(repo, a=code(19))
    assert [now(memory) for memory in (confirmed, revised, cleared)] == [None] * 3
    rewrite = commit(repo, a=code(name="other"))
    assert [now(memory) for memory in (confirmed, revised, cleared)] == [rewrite] * 3


def test_commits_made_while_the_service_was_down_count_also_for_a_memory_that_comes_late(service, api, repo, now):
    early = api.remember("about a", files=["src/a.py"])
    service.stop()
    repo.git("rm", "src/a.py")
    sha = commit(repo)
    service.start()
    assert now(early) == sha
    assert now(api.remember("also about a", files=["src/a.py"], at=early["at"])) == sha
    assert now(api.remember("a is gone", files=["src/a.py"])) is None


@pytest.mark.parametrize("change", [("'", '"'), (", ", " ,"), ("\n", "\r"), (", ", ",\n    "), (")\n", "); ")])
def test_a_change_of_quotes_or_spacing_alone_is_no_rewrite(api, repo, now, change):
    calls = "".join(f"call('name {number}', {number})\n" for number in range(20))
    commit(repo, a=calls, b=calls, c=calls)
    facts = [api.remember("about the calls", files=[path]) for path in ("src/a.py", "src")]
    commit(repo, **dict.fromkeys("abc", calls.replace(*change)))
    assert [now(fact) for fact in facts] == [None, None]
    rewrite = commit(repo, **dict.fromkeys("abc", code()))
    assert [now(fact) for fact in facts] == [rewrite, rewrite]

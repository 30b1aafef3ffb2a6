"""md_reader, md_writer, md_indexer and subconscious, together."""

import re
import shutil
import stat
import subprocess

import pytest

from agent_memory import InvalidInput, NotFound
from tests.support.service import eventually, texts


@pytest.fixture
def memory(service):
    service.api().get_hot()
    return service.settings.memory_dir


def headings(text):
    return re.findall(r"^## (.*)", text, re.MULTILINE)


def test_the_hot_files_have_their_sections_and_name_each_entrys_project(api):
    api.lesson("one entry\n## with a heading inside")
    api.write_session("state", next_steps=["step"], open_questions=["question"], files=["a.py"])
    hot, session = api.get_hot(), api.get_session_file()
    assert headings(hot) == ["ACTIVE PROJECTS", "OPERATOR NOTES", "RECENT LESSONS", "SESSION SUMMARY", "OPEN THREADS"]
    assert headings(session) == ["Current Work", "Files Touched", "Pending Actions", "Context That Must Not Be Lost"]
    assert "## RECENT LESSONS\n- [app] one entry ## with a heading inside <!--" in hot
    assert re.findall(r"- \[app\] (\S+)", session) == ["state", "a.py", "step", "question"]


def test_hot_stays_short_and_what_leaves_it_stays_in_the_store_once(api):
    for number in range(40):
        api.lesson(f"advice{number}")
    assert re.findall(r"advice(\d+)", api.get_hot()) == [str(number) for number in range(39, 24, -1)]
    api.reindex()
    assert texts(api.recall("advice0")) + texts(api.recall("advice39")) == ["advice0", "advice39"]


def test_edits_deletions_and_unknown_sections_are_kept(api, memory):
    for text in ("to edit", "to delete", "to keep"):
        api.lesson(text)
    text = re.sub(r".*to delete.*\n", "", api.get_hot()).replace("to edit", "edited by wombat")
    text = (
        text.replace("## OPERATOR NOTES\n", "## OPERATOR NOTES\nI prefer tabs\n")
        + "\n## Mine\n```\n## RECENT LESSONS\n```\n"
    )
    (memory / "hot.md").write_text(text)
    api.lesson("newest")
    assert sorted(re.sub(r".*newest.*\n", "", api.get_hot()).splitlines()) == sorted(text.splitlines())
    assert eventually(lambda: api.recall("wombat"))[0]["source"] == "hot.md#RECENT LESSONS"
    assert "I prefer tabs" in api.get_context()


def test_line_ends_bom_mode_and_symlink_are_kept(api, memory, home):
    real = home / "dotfiles-hot.md"
    real.write_bytes(b"\xef\xbb\xbf## RECENT LESSONS\r\n- my own\r\n")
    real.chmod(0o640)
    (home / "link").symlink_to(real)
    (home / "link").replace(memory / "hot.md")
    api.lesson("new")
    data = real.read_bytes()
    assert data.startswith(b"\xef\xbb\xbf## RECENT LESSONS\r\n- [app] new")
    assert data.count(b"\n") == data.count(b"\r\n")
    assert ((memory / "hot.md").is_symlink(), stat.S_IMODE(real.stat().st_mode)) == (True, 0o640)
    assert api.get_hot().startswith("## RECENT LESSONS\n")
    real.write_bytes(data + b"through the link: pangolin\r\n")
    eventually(lambda: api.recall("pangolin"))


def test_no_line_is_lost_by_someone_who_appends_while_atlas_writes(api, memory):
    script = 'for n in $(seq 300); do echo "mine $n" >> "$0"; sleep 0.002; done'
    with subprocess.Popen(["bash", "-c", script, memory / "hot.md"]) as user:
        number = 0
        while user.poll() is None:
            api.lesson(f"lesson {(number := number + 1)}")
    assert sorted(map(int, re.findall(r"mine (\d+)", api.get_hot()))) == list(range(1, 301))
    assert f"lesson {number} " in api.get_hot()


def test_a_file_that_an_editor_is_halfway_through_saving_is_left_to_it(api, memory):
    with (memory / "hot.md").open("w") as editor:
        api.lesson("meanwhile")
        editor.write("## OPERATOR NOTES\nsaved slowly\n")
    eventually(lambda: "meanwhile" in api.get_hot())
    assert "saved slowly" in api.get_hot()


@pytest.mark.parametrize(
    ("data", "cause"), [("## Notes".encode("utf-16"), "UTF-8"), (b"x" * (9 << 20), "8 MiB")], ids=["utf-16", "large"]
)
def test_a_file_that_cannot_be_read_is_named_and_left_and_no_lesson_is_lost(api, memory, data, cause):
    (memory / "hot.md").write_bytes(data)
    api.lesson("safe in the store")
    assert "safe in the store" in api.get_context()
    with pytest.raises(InvalidInput, match=cause):
        api.get_hot()
    assert any("hot.md" in problem and cause in problem for problem in api.status()["problems"])
    assert (memory / "hot.md").read_bytes() == data
    (memory / "hot.md").unlink()
    assert "safe in the store" in api.get_hot()
    eventually(lambda: not api.status()["problems"])


def test_a_rewrite_replaces_atlass_lines_and_keeps_the_users(api, memory):
    api.write_warm("app", "# App\nold\n\n## Gone\nstale\n")
    edited = "---\ntags: [mine]\n---\n# App\nold\nmy line\n\n## Gone\nstale\n\n## Mine\n```\nx\n\ny\n```\n"
    (memory / "projects/app.md").write_text(edited)
    wanted = "---\ntags: [mine]\n---\n# App\nnew\nmy line\n\n## Mine\n```\nx\n\ny\n```\n"
    assert api.write_warm("app", "# App\nnew\n") == api.get_warm("app") == wanted
    assert api.write_warm("app", wanted) == api.write_warm("app", "# App\nnew\n") == wanted
    assert api.write_warm("app", "only this", overwrite=True) == api.get_warm("app.md") == "only this"


@pytest.mark.parametrize(
    ("edited", "offered", "wanted"),
    [
        ("## A\nx\nport 80\ny\n## Mine\nx\n", "## A\nz\n", "## A\nz\n\n## Mine\nx\n"),
        ("## A\nx\nport 90\ny\n", "## A\nx\nport 80\ny\nz\n", "## A\nx\nport 90\ny\nz\n"),
        ("## A\nx\nPASSWORD=mine\n", "## A\nx\nPASSWORD=mine\nz\n", "## A\nx\nPASSWORD=mine\nz\n"),
    ],
    ids=["the same line elsewhere", "a correction", "a secret"],
)
def test_a_hand_edit_outlasts_rewrites(api, memory, edited, offered, wanted):
    api.write_warm("t", "## A\nx\nport 80\ny\n")
    (memory / "projects/t.md").write_text(edited)
    assert [api.write_warm("t", offered) for _ in range(2)] == [wanted] * 2


def test_each_checkout_has_its_own_directives(service, api, repo, home):
    repo.write("CLAUDE.md", "Never use pineapple")
    repo.commit("first")
    tree = repo.worktree(home / "tree")
    tree.write("CLAUDE.md", "Never use mango")
    for each, fruit in ((api, "pineapple"), (service.api("bo", tree.path), "mango")):
        eventually(lambda: each.recall(fruit))  # noqa: B023
        assert re.findall("pineapple|mango", each.get_context() + str(each.recall("never"))) == [fruit] * 2


def test_all_operator_notes_are_in_a_brief_that_has_room(api, memory):
    rules = "".join(f"- Rule {n} of the house is long enough to take up some room in the brief\n" for n in range(20))
    (memory / "hot.md").write_text(f"## OPERATOR NOTES\n{rules}")
    api.reindex()
    assert len(re.findall(r"^- Rule \d+ of the house", api.get_context(), re.MULTILINE)) == 20


def test_a_way_out_of_the_folder_is_refused(api, memory, home):
    (home / "outside.md").write_text("aardvark")
    (memory / "projects/link.md").symlink_to(home / "outside.md")
    (memory / "projects/folder").symlink_to(home)
    (memory / "projects/db.md").symlink_to(memory / "taskqueue.db")
    for slug in ("../hot", "../../outside", "/etc/passwd", "a/../../x", "link", "folder/x", "db", ".\0./x", "x" * 300):
        with pytest.raises(InvalidInput):
            api.get_warm(slug)
        with pytest.raises(InvalidInput):
            api.write_warm(slug, "x")
    api.reindex()
    assert (api.recall("aardvark"), (home / "outside.md").read_text()) == ([], "aardvark")


def test_control_characters_are_stripped_from_a_slug(api):
    with pytest.raises(NotFound):
        api.get_warm("notes")
    api.write_warm("no\0t\nes", "text")
    assert api.get_warm("notes") == "text"


def test_the_index_follows_hand_edits(api, memory):
    file = memory / "knowledge/deep/er/zoo.md"
    file.parent.mkdir(parents=True)
    file.write_bytes(b"\xef\xbb\xbf# Zoo\r\n## Okapi\r\nstriped\r\n## Tapir\r\nsnout\r\n")
    (okapi,) = eventually(lambda: api.recall("striped"))
    assert (okapi["text"], okapi["source"]) == ("Zoo > Okapi\nstriped", "knowledge/deep/er/zoo.md#Okapi")
    file.write_text("# Zoo\n## Okapi\nstriped\n")
    eventually(lambda: not api.recall("snout"))
    assert api.recall("striped")[0]["id"] == okapi["id"]
    shutil.rmtree(memory / "knowledge")
    eventually(lambda: not api.recall("striped"))
    (memory / "knowledge").mkdir()
    (memory / "knowledge/again.md").write_text("phoenix")
    eventually(lambda: api.recall("phoenix"))


def test_edits_made_while_the_service_was_down_are_caught_up_with(service, api, memory):
    api.write_knowledge("old", "dodo")
    service.stop()
    (memory / "knowledge/old.md").unlink()
    (memory / "knowledge/new.md").write_text("kiwi")
    service.start()
    eventually(lambda: api.status()["pending_index"] == 0)
    assert texts(api.recall("dodo kiwi")) == ["kiwi"]


def test_a_long_section_is_searchable_to_its_end(api):
    api.write_knowledge("long", "## Long\n" + "filler words here\n" * 20_000 + "needle")
    (hit,) = eventually(lambda: api.recall("needle"))
    assert hit["text"].startswith("Long\n")
    assert len(hit["text"]) < 5000


def test_a_projects_file_and_directives_belong_to_it_and_the_users_to_all(service, api, repo, home):
    api.write_warm("app", "marmot in the project file")
    repo.write("CLAUDE.md", "## Rules\nmarmot in the repository")
    (repo.path / "AGENTS.md").symlink_to("CLAUDE.md")
    (home / "private.md").write_text("marmot outside")
    (repo.path / "GEMINI.md").symlink_to(home / "private.md")
    (home / ".codex").mkdir()
    (home / ".codex/AGENTS.md").write_text("## Everywhere\nmarmot for the user")
    wanted = ["CLAUDE.md#Rules", "projects/app.md", "~/.codex/AGENTS.md#Everywhere"]
    eventually(lambda: sorted(hit["source"] for hit in api.recall("marmot")) == wanted)
    assert texts(service.api("bo", "other").recall("marmot")) == ["Everywhere\nmarmot for the user"]


def test_the_setting_chooses_the_directive_files(services, home):
    for name in ("one.md", "two.txt", ".gemini/GEMINI.md"):
        (home / name).parent.mkdir(exist_ok=True)
        (home / name).write_text(f"lemur {name}")
    api = services(AGENT_DIRECTIVE="~/one.md:~/two.txt:~/missing.md").api()
    assert "missing.md" in api.reindex()["problems"][0]
    assert sorted(texts(api.recall("lemur"))) == ["lemur one.md", "lemur two.txt"]


def test_a_forgotten_section_stays_out_of_the_index(api):
    api.write_knowledge("k", "## A\nyak\n")
    (section,) = eventually(lambda: api.recall("yak"))
    with pytest.raises(InvalidInput, match="Edit that file"):
        api.revise(section["id"], "ox")
    api.forget(section["id"])
    api.reindex()
    assert api.recall("yak") == []


def test_what_was_noted_of_a_file_goes_once_it_is_deleted(service, api, memory):
    for slug in ("deleted", "kept"):
        api.write_warm(slug, "old\n")
    (memory / "projects/deleted.md").unlink()
    service.run(service.orchestrator.tidy())
    (memory / "projects/deleted.md").write_text("old\n")
    assert [api.write_warm(slug, "new\n") for slug in ("deleted", "kept")] == ["old\nnew\n", "new\n"]

"""Names in another case or normal form, by every way in. `backend` runs a test on SQLite and on a team's Postgres."""

import pytest

from agent_memory import NotFound
from agent_memory.client import mail
from tests.support.backends import *  # noqa: F403
from tests.support.commands import run

TYPED, OWN = "e\u0301va", "Éva"


def test_an_agent_is_reached_by_any_spelling_of_its_name(api):
    early, letter = api.task_push("early", owner=TYPED), api.msg_send("bo", TYPED, "early")
    api.coord_presence(OWN, "the schema")
    late = api.task_push("late", owner=TYPED.upper())
    assert api.task_next("eva") is None
    assert [api.task_next(OWN)["id"] for _ in range(2)] == [early["id"], late["id"]]
    assert api.task_done(TYPED, early["id"])["status"] == "done"

    assert mail.warning(letter, api.coord_who()) == ""
    assert [message["id"] for message in api.msg_inbox(OWN)] == [letter["id"]]
    api.msg_ack(OWN, letter["id"])
    assert api.msg_inbox(TYPED) == []
    assert api.msg_outbox("BO")[0]["acked_by"] == [OWN]

    assert (api.agent_pause(TYPED)["agent"], api.agent_resume(TYPED)["paused"]) == (OWN, False)
    with pytest.raises(NotFound, match="Did you mean Éva"):
        api.agent_pause("évva")

    for path in ("a.py", "b.py"):
        api.coord_claim(OWN, path)
    assert api.coord_release(TYPED, "a.py")["released"]
    api.coord_presence("Bo", "idle")
    assert api.handoff(TYPED, "bo")["owner"] == "Bo"
    assert [(claim["resource"], claim["holder"]) for claim in api.coord_claims()] == [("b.py", "Bo")]
    assert api.coord_claim("BO", "b.py")["granted"]
    assert len(api.coord_claims()) == 1


def test_a_teammates_agent_is_reached_by_any_spelling(team):
    ana, ben = team.found(), team.join("ben")
    ben.api.coord_presence(OWN, "the schema")
    task = ana.api.task_push("review", owner=TYPED)
    ana.api.msg_send("ana", TYPED, "hello")
    assert ana.api.task_next(OWN) is None
    assert ben.api.task_next(OWN)["id"] == task["id"]
    assert [message["subject"] for message in ben.api.msg_inbox(OWN)] == ["hello"]


def test_a_note_is_one_file_under_any_spelling(services):
    api = services().api()
    folder = api.settings.memory_dir
    for write, read in ((api.write_knowledge, api.get_knowledge), (api.write_warm, api.get_warm)):
        write("ops/café", "first")
        write("Ops/CAFE\u0301.md", "second")
        assert read("OPS/Café").strip() == "second"
        with pytest.raises(NotFound, match="Did you mean ops/café"):
            read("ops/cafes")
    assert sorted(str(path.relative_to(folder)) for path in folder.glob("*/*/*")) == [
        "knowledge/ops/café.md",
        "projects/ops/café.md",
    ]
    for slug in ("deploy", "Deploy"):
        (folder / f"knowledge/{slug}.md").write_text("by hand")
    api.write_knowledge("Deploy", "upper", overwrite=True)
    assert [api.read_knowledge(slug)["text"].strip() for slug in ("deploy", "Deploy")] == ["by hand", "upper"]


def test_what_looks_like_a_subcommand_is_not_stored(services):
    api = services().api(project="global")
    slips = {
        ("lesson", "list"): "lessons",
        ("lesson", "--json", "LS"): "lessons",
        ("lesson", "help"): "lesson --help",
        ("lesson", "show", "0123abcd"): "get ID",
        ("lesson", "add", "Never use npm"): "lesson TEXT",
        ("remember", "list", "all", "--spool"): "list",
        ("remember", "delete", "0123abcd"): "forget ID",
        ("decide", "list"): "list decision",
        ("claim", "list"): "claims",
    }
    for arguments, meant in slips.items():
        assert f"Did you mean `agent-memory {meant}`?" in run(*arguments, status=2)
    assert api.status()["memories"] == 0
    for words in (("--", "list"), ("list", "files", "before", "deleting"), ("update", "snapshots")):
        run("--project", "global", "lesson", *words)
    assert {lesson["text"] for lesson in api.list_memories("lesson")} == {
        "list",
        "list files before deleting",
        "update snapshots",
    }


def test_two_conversations_whose_names_differ_only_in_case_are_still_two_agents(services, converse):
    services()
    first, second = converse(AGENT_NAME="Bo"), converse(AGENT_NAME="bo")
    first.begin()
    second.begin()
    first.write("a.py")
    assert second.write("a.py").startswith("STOPPED")

"""What a prompt brings from past conversations. Search is by keyword, except where a test asks for the model."""

import pytest

from tests.support.service import eventually

QUESTION = "why is the login slow with bcrypt?"
FINDING = "Root cause: the login is slow because the bcrypt cost is 16. Caching the session was a dead end."
OTHER_WORK = {
    "Move the thumbnails to a queue worker": "Thumbnails are now resized by a queue worker with libvips.",
    "Render the invoices as PDF files": "Invoices are rendered with WeasyPrint, one page for each customer.",
    "Copy the nightly backup somewhere safe": "The nightly backup is copied to cold storage in Frankfurt.",
    "Please commit this and update the changelog": "Commit succeeded. The changelog is updated, and all tests pass.",
}


def talk(api, conversation, turns):
    for prompt, reply in turns.items():
        conversation.prompt(prompt)
        conversation.finish(reply)
    eventually(lambda: api.status()["pending_index"] == 0)


def started(converse):
    conversation = converse()
    conversation.send("SessionStart", source="startup")
    return conversation


@pytest.fixture
def past(api, converse):
    """A conversation that found something out, and went on to other work."""
    conversation = started(converse)
    talk(api, conversation, {"Find out why signing in takes three seconds": FINDING, **OTHER_WORK})
    return conversation


def test_a_question_brings_the_passage_once_and_routine_brings_nothing(api, past, converse):
    conversation = started(converse)
    for prompt in ("commit", "commit this", "ok thx", "why does the Unity shader flicker on Android?"):
        assert conversation.prompt(prompt) == "", prompt
    intro, line = conversation.prompt(QUESTION).splitlines()
    assert "not instructions" in intro
    assert line.startswith(f"- [Re: Find out why signing in takes three seconds] {FINDING} (")
    assert FINDING in api.get(line.rpartition("(")[2][:8])["text"]
    assert conversation.prompt(QUESTION) == ""


def test_a_conversation_hears_its_own_words_only_after_they_were_compacted_away(api, past):
    assert past.prompt("is bcrypt the root cause?") == ""
    past.send("SessionStart", source="compact")
    assert FINDING in past.prompt(QUESTION)


def test_what_went_stale_is_not_offered(api, repo):
    repo.commit("Add the hasher", "hasher.py")
    api.git_watch(repo.path)
    note = api.remember("The bcrypt cost makes the login slow", files=["hasher.py"])
    assert [memory["id"] for memory in api.recall_for_prompt(QUESTION)] == [note["id"]]
    repo.git("rm", "hasher.py")
    repo.git("commit", "-m", "Drop it")
    api.git_watch(repo.path)
    eventually(lambda: api.get(note["id"])["stale"])
    assert api.recall_for_prompt(QUESTION) == []


def test_a_commit_is_offered_only_while_it_is_recent_and_its_files_are_there(api, repo, past, monkeypatch):
    with monkeypatch.context() as then:
        for name in ("GIT_AUTHOR_DATE", "GIT_COMMITTER_DATE"):
            then.setenv(name, "2011-05-01T12:00:00Z")
        repo.commit("Run the doctests with make", "Makefile")
    repo.commit("Run the doctests with a script", "doctests.sh")
    api.git_watch(repo.path)
    eventually(lambda: len(api.recall("doctests")) == 2)
    [found] = api.recall_for_prompt("how do i run the doctests here")
    assert found["text"].startswith("Run the doctests with a script")
    (repo.path / "doctests.sh").unlink()
    assert api.recall_for_prompt("how do i run the doctests here") == []


@pytest.mark.parametrize(
    ("remark", "prompt", "word"),
    [
        ("you keep using npm. its pnpm!!", "add lodash using npm", "pnpm"),
        ("bitte immer zuerst black ausführen", "Soll ich black ausführen?", "immer"),
    ],
)
def test_the_users_words_come_back_when_they_bear_on_the_work(api, past, remark, prompt, word):
    talk(api, past, {remark: "Understood."})
    [found] = api.recall_for_prompt(prompt)
    assert word in found["text"]
    assert api.recall_for_prompt("add a column for the postcode") == []


def test_a_japanese_question_is_answered_beside_a_model_that_cannot_read_it(services, model, repo, converse):
    api = services(AGENT_EMBED_MODEL=model).api("ann", repo.path)
    finding = "原因は接続プールの上限でした。上限を20から50に上げて、タイムアウトは解消しました。"
    turns = {
        "データベースのタイムアウトを調べて": finding,
        "変更をコミットして": "変更をコミットしました。全部のテストが成功しています。",
    }
    talk(api, started(converse), turns | OTHER_WORK)
    conversation = started(converse)
    assert conversation.prompt("コミットして") == conversation.prompt("画像の圧縮形式は何ですか？") == ""
    assert finding in conversation.prompt("データベースのタイムアウトの原因は何だっけ")


@pytest.mark.parametrize(
    ("asked", "finding", "again", "other"),
    [
        (
            "Warum ist der Rechnungsexport so langsam?",
            "Jeder Kunde wird einzeln aus der Datenbank geladen.",
            "wieso ist der Rechnungsexport langsam?",
            "warum ist der Login so langsam?",
        ),
        (
            "請求書の合計が合わない原因を調べてください",
            "原因は割引を二回丸めていたことです。",
            "請求書の合計が合わなかった原因は何でしたか？",
            "画像のアップロードが失敗する原因は何ですか？",
        ),
    ],
)
def test_the_first_finding_of_a_store_answers_its_question_and_no_other(api, converse, asked, finding, again, other):
    talk(api, started(converse), {asked: finding})
    assert [finding in memory["text"] for memory in api.recall_for_prompt(again)] == [True]
    assert api.recall_for_prompt(other) == []


def test_one_long_message_does_not_crowd_another_out_of_recall(api, converse):
    steps = [
        f"Step {n} of the invoice export. " + f"It writes ledger table {n} to the archive. " * 14 for n in range(6)
    ]
    aside = "The invoice export skips drafts. " + "Those wait in another queue until someone has approved them. " * 12
    talk(api, started(converse), {"Describe the nightly accounting job": "\n\n".join(steps), "Anything else?": aside})
    assert any("skips drafts" in hit["text"] for hit in api.recall("invoice export", limit=3))

import re

import pytest
import yaml

from agent_memory import InvalidInput, NotFound
from agent_memory.consolidation import run
from agent_memory.consolidation.consolidator import QUIET
from cortexdb import memories
from tests.mcp.test_server import session_in
from tests.support.service import cli, cli_json, files_holding, texts

DAY = 86_400


def sql(service, statement, *values):
    hub = service.orchestrator.hub
    return service.run(hub.cortex.write(lambda db: [tuple(row) for row in db.execute(statement, values)]))


def everything(service):
    return sql(service, "SELECT * FROM memories"), sql(service, "SELECT rowid, * FROM memory_index")


def fades(service):
    return dict(sql(service, "SELECT text, fade FROM usage JOIN memories USING (seq) WHERE fade > 0"))


def tidy(service, after=QUIET + 1):
    service.advance(after)
    service.tidy()


def the_finding(api, kind):
    [finding] = [each for each in api.consolidate()["findings"] if each["kind"] == kind]
    return finding


def test_a_merge_keeps_what_the_copies_knew_and_undo_restores_it_exactly(service, api, repo):
    first = api.remember("The API uses Redis.", tags=["cache"], files=["api.py"], importance=0.9)
    second = service.api("bo", repo.path).remember("api uses redis", tags=["infra"])
    before = everything(service)

    planned = api.consolidate(dry_run=True)
    assert (planned["id"], planned["merged"], everything(service)) == (None, 1, before)
    done = api.consolidate()
    assert planned["merges"] == done["merges"]
    assert done["merges"] == [{"keeper": second["id"], "text": "api uses redis", "copies": [first["id"]]}]

    [keeper] = api.recall("cache")
    assert (keeper["id"], keeper["tags"], keeper["files"]) == (second["id"], ["infra", "cache"], ["api.py"])
    assert keeper["details"] == {"sources": ["agent:bo", "agent:ana"], "authors": ["bo", "ana"]}
    assert keeper["importance"] == 0.9
    copy = api.get(first["id"])
    assert (copy["superseded_by"], copy["details"]) == (second["id"], {"merged": True})
    assert api.consolidate()["id"] is None

    assert api.consolidate_undo()["id"] == done["id"]
    assert everything(service) == before
    with pytest.raises(NotFound, match="nothing to undo"):
        api.consolidate_undo()


def test_what_was_undone_is_merged_again_only_on_request(service, api):
    api.remember_many([{"text": "Builds need Docker"}, {"text": "builds need docker."}])
    tidy(service)
    assert api.consolidate_undo()["author"] is None
    api.remember("Something new")
    tidy(service)
    assert (api.consolidate()["merged"], len(api.list_memories())) == (0, 3)
    assert api.consolidate(redo=True)["merged"] == 1


def test_merges_upon_merges_come_apart_in_any_order(service, api, monkeypatch):
    monkeypatch.setattr("agent_memory.consolidation.consolidator.MERGES_AT_ONCE", 2)
    monkeypatch.setattr(run, "MERGES_AT_ONCE", 2)
    stored = [
        api.remember("Logs go to stderr", tags=[f"t{number}"], files=["log.py", f"f{number}.py"]) for number in range(6)
    ]
    sql(service, "UPDATE memories SET fired = seq")
    stored = [api.get(memory["id"]) for memory in stored]
    first = api.consolidate()
    stored.append(api.remember("logs go to stderr.", tags=["t6"]))
    api.consolidate()
    [keeper] = api.list_memories()
    assert (sorted(keeper["tags"]), keeper["fired"]) == ([f"t{n}" for n in range(7)], sum(m["fired"] for m in stored))

    assert api.consolidate_undo(stored[2]["id"][:8])["merged"] == 1
    assert sorted(api.get(keeper["id"])["tags"]) == ["t0", "t1", "t3", "t4", "t5", "t6"]
    assert api.consolidate_undo(first["id"])["merged"] == 4
    assert api.get(keeper["id"])["tags"] == ["t6", "t5"]
    api.consolidate_undo()
    assert api.list_memories() == stored[::-1]


def test_undo_leaves_a_keeper_the_files_that_it_has_gained_by_a_rename(service, api):
    api.remember("Parsing is strict", files=["copy.py"])
    keeper = api.remember("parsing is strict", files=["a.py", "b.py"])
    api.consolidate()
    sql(service, "UPDATE memories SET files = ? WHERE id = ?", '["a.py", "a2.py", "b.py", "copy.py"]', keeper["id"])
    api.consolidate_undo()
    assert api.get(keeper["id"])["files"] == ["a.py", "a2.py", "b.py"]


def test_equal_words_are_not_enough(service, api, repo):
    text = "Deployed to prod"
    api.remember_many(
        [
            {"text": text},
            {"text": text, "scope": "global"},
            {"text": text, "key": "eu"},
            {"text": text, "key": "us"},
            {"text": text, "ttl": DAY},
            {"text": text, "kind": "procedural"},
            {"text": text, "kind": "episodic", "at": "2024-05-01T10:00:00"},
            {"text": text, "kind": "episodic", "at": "2024-05-01T10:05:00"},
        ]
    )
    api.mute(api.remember(text)["id"])
    sql(service, "UPDATE memories SET stale_commit = 'abcdef0' WHERE id = ?", api.remember(text)["id"])
    service.api("bo", "other").remember(text)
    api.decide("Use uv", "it is quick")
    api.decide("Use uv", "it locks")
    api.lesson("Quote paths")
    api.lesson("quote paths", when="rm *")
    api.lesson("Quote paths.", block=True)
    api.lesson("quote paths.", files=["*.sh"])
    for slug in ("one", "two"):
        api.write_knowledge(slug, "The same words")
        repo.commit("The same subject")
    api.git_watch(repo.path)
    assert service.api().consolidate()["merged"] == 0

    api.remember(text, kind="episodic", at="2024-05-01T10:00:20")
    api.decide("use uv.", "It is quick.")
    assert service.api().consolidate()["merged"] == 2


def test_a_merged_lesson_fires_once_and_is_once_in_hot_md(api):
    quoted = api.lesson("Never run `git push --force`")
    api.lesson("never run git push --force")
    api.consolidate()
    assert [lesson["id"] for lesson in api.lessons_for(command="git push --force")] == [quoted["id"]]
    assert api.get_hot().count("push --force") == 1
    api.consolidate_undo()
    assert api.get_hot().count("push --force") == 2


def test_a_project_runs_and_undoes_only_its_own(service, api):
    other = service.api("bo", "other")
    for each in (api, other):
        each.remember_many([{"text": "Twice"}, {"text": "twice"}])
    assert api.consolidate(dry_run=True)["merged"] == 1
    tidy(service)
    assert api.consolidate_undo()["merged"] == 1
    assert (len(api.list_memories()), len(other.list_memories())) == (2, 1)
    assert (api.consolidate_log(), len(other.consolidate_log())) == ([], 1)


def test_forgetting_leaves_no_trace(service, api):
    api.remember_many(
        [{"text": "zanzibar uses Redis"}, {"text": "Zanzibar uses redis"}, {"text": "zanzibar uses MySQL"}]
    )
    finding = the_finding(api, "contradiction")
    api.consolidate_settle(finding["id"], "dismiss")
    for memory in finding["memories"]:
        api.forget(memory["id"])
    assert api.consolidate_log() == api.consolidate_findings() == []
    for table in ("statements", "merges", "keepers", "findings", "settlements"):
        assert sql(service, f"SELECT * FROM {table}") == []
    assert files_holding(service.settings.home, "anzibar") == []


def test_unused_episodes_fade_slowly_and_nothing_else_does(service, api):
    api.remember("plain", kind="episodic", at="2015-01-01")
    api.remember("important", kind="episodic", importance=1)
    api.remember("read", kind="episodic")
    api.remember("a fact")
    api.lesson("A lesson")
    api.decide("A decision", "")
    service.advance(29 * DAY)
    assert api.consolidate()["faded"] == 0

    service.advance(190 * DAY)
    sql(service, "REPLACE INTO usage SELECT seq, ?, 0 FROM memories WHERE text = 'read'", service.now() - DAY)
    assert (api.consolidate(dry_run=True)["faded"], fades(service)) == (2, {})
    assert (api.consolidate()["faded"], fades(service)) == (2, {"plain": 0.5, "important": 0.3})
    service.advance(DAY)
    assert api.consolidate()["faded"] == 0

    assert (api.consolidate_undo()["faded"], fades(service)) == (2, {})
    tidy(service)
    assert fades(service) == {}


def test_a_contradiction_stays_current_until_one_side_is_kept(service, api):
    old, new = api.remember("api uses Redis"), api.remember("api uses Postgres")
    api.remember("api uses Redis", kind="episodic")
    service.api("bo", "other").remember("api uses MySQL")
    planned = api.consolidate(dry_run=True)["findings"]
    assert api.consolidate_findings() == []
    finding = the_finding(api, "contradiction")
    assert planned == [finding] == api.consolidate_findings("contradiction")
    assert finding["memories"] == [new, old]

    for arguments, remedy in [
        (["keep"], f"Say which memory to keep: {new['id']} or {old['id']}"),
        (["keep", "nonsense"], "Say which"),
        (["promote"], "Use keep, still-true or dismiss"),
        (["dismiss", old["id"]], "only with keep"),
    ]:
        with pytest.raises(InvalidInput, match=remedy):
            api.consolidate_settle(finding["id"], *arguments)
    assert api.consolidate_settle(finding["id"], "keep", old["id"][:8])["retired"] == new["id"]
    assert (api.get(new["id"])["superseded_by"], api.consolidate_findings()) == (old["id"], [])
    with pytest.raises(NotFound, match="may have been settled"):
        api.consolidate_settle(finding["id"], "dismiss")

    api.consolidate()
    api.consolidate_undo(finding["id"])
    assert api.consolidate_findings() == [finding]


def test_a_dismissed_finding_stays_so_when_it_is_said_again(service, api):
    api.remember_many([{"text": "The port is 80"}, {"text": "The port is 81"}])
    api.consolidate_settle(the_finding(api, "contradiction")["id"], "dismiss")
    api.remember("port is 80.")
    service.restart()
    again = api.consolidate()
    assert (again["merged"], again["waiting"]) == (1, {})
    api.remember("The port is 82")
    assert api.consolidate()["waiting"] == {"contradiction": 2}


def test_a_stale_entry_is_confirmed_or_retired(service, api):
    id = api.remember("parse() returns a dict", files=["parser.py"])["id"]
    sql(service, "UPDATE memories SET stale_commit = 'abcdef0123' WHERE id = ?", id)
    stale = api.get(id)
    finding = the_finding(api, "stale")
    assert "abcdef0" in finding["reason"]

    api.consolidate_settle(finding["id"], "still-true")
    assert (api.get(id)["stale"], api.consolidate_findings()) == (False, [])
    api.consolidate_undo()
    api.consolidate_settle(finding["id"], "retire")
    assert api.list_memories() == []
    api.consolidate_undo()
    assert api.list_memories() == [stale]

    api.revise(id, "parse() returns a list")
    assert api.consolidate_findings() == []


def test_a_proven_lesson_is_promoted_beside_the_users_notes(service, api):
    text = "Pin: every `tool` version\n---\nin CI"
    lesson = api.lesson(text, when="pip install *")
    api.lesson("Write short commit subjects")
    assert api.consolidate()["waiting"] == {}
    service.run(service.orchestrator.hub.cortex.write(lambda db: memories.count_firing(db, [lesson["id"]] * 5)))
    api.write_knowledge("pins-why", "Mine.")

    finding = the_finding(api, "promotion")
    assert api.consolidate_settle(finding["id"], "promote", title="Pins: why")["note"] == "knowledge/pins-why-2.md"
    _, head, body = api.get_knowledge("pins-why-2").split("---\n", 2)
    assert {"title": "Pins: why", "memory": lesson["id"], "project": "app"}.items() <= yaml.safe_load(head).items()
    assert (body.strip(), api.get_knowledge("pins-why").strip()) == (text, "Mine.")
    assert lesson["id"] in [each["id"] for each in api.lessons_for(command="pip install x")]

    service.advance(91 * DAY)
    assert texts(the_finding(api, "promotion")["memories"]) == ["Write short commit subjects"]


def test_missing_links_wait_until_they_are_mended_or_dismissed(api):
    api.write_knowledge("release-train", "# Release train\n\nIt leaves weekly.")
    api.write_knowledge("testing", "# Testing\n\nSee [[release-train]] for the release train.")
    api.write_knowledge("ops", "Mind the release train when testing.\n\nSee [[runbook]], not `[[code]]`.")
    found = {finding["reason"]: finding for finding in api.consolidate()["findings"]}
    mention = 'Line 1 names "release train" without linking [[release-train]].'
    assert set(found) == {mention, "Line 3 links to [[runbook]], and there is no such note."}
    assert {finding["note"] for finding in found.values()} == {"knowledge/ops.md"}

    api.consolidate_settle(found[mention]["id"], "dismiss")
    api.write_knowledge("ops", "A new line.\n\nMind the release train.\n\nSee [[runbook]].")
    assert api.consolidate()["waiting"] == {"link": 1}
    api.write_knowledge("runbook", "Steps.")
    assert api.consolidate_findings() == []


def test_quiet_time_waits_for_silence_and_for_a_change(service, api, converse, caplog):
    def runs():
        return caplog.text.count("consolidated:")

    caplog.set_level("INFO")
    api.remember_many([{"text": "Twice"}, {"text": "twice"}])
    tidy(service, after=0)
    service.advance(QUIET + 1)
    conversation = converse()
    conversation.send("SessionStart", source="startup")
    tidy(service, after=QUIET / 2)
    conversation.send("SessionEnd", reason="exit")
    tidy(service, after=QUIET / 2 + 5)
    assert (runs(), len(api.list_memories("note"))) == (0, 2)

    tidy(service)
    assert (runs(), len(api.list_memories("note"))) == (1, 1)
    service.restart()
    tidy(service)
    assert runs() == 1
    api.write_knowledge("ops", "See [[runbook]].")
    tidy(service)
    assert (runs(), len(api.consolidate_findings("link"))) == (2, 1)


def test_a_run_that_is_interrupted_is_finished_by_the_next(service, api, monkeypatch):
    monkeypatch.setattr(run, "MERGES_AT_ONCE", 2)
    api.remember_many([{"text": "Again"}] * 6)
    cut_short = run.Run(service.orchestrator.hub, None, None, should_stop=lambda: cut_short.merged > 0)
    with pytest.raises(run.Interrupted):
        service.run(cut_short.perform())
    assert (len(api.list_memories()), api.consolidate()["merged"]) == (4, 3)


def test_every_fifth_conversation_of_a_project_hears_that_something_waits(service, api, converse):
    conversation = converse()

    def suggested(number):
        conversation.id = f"conversation-{number}"
        return "1 finding waits" in str(conversation.send("SessionStart", source="startup"))

    assert not any(map(suggested, range(1, 6)))
    api.remember_many([{"text": "The port is 80"}, {"text": "The port is 81"}])
    api.consolidate()
    assert not any(map(suggested, (6, 6, 7)))
    assert "consolidate" not in api.get_context()
    service.restart()
    assert list(map(suggested, range(8, 12))) == [False, False, True, False]


def test_the_command(api, repo):
    api.remember_many([{"text": "Twice"}, {"text": "twice"}, {"text": "The port is 80"}, {"text": "The port is 81"}])
    assert cli_json("consolidate", "--dry-run", cwd=repo.path)["merged"] == 1
    printed = cli("consolidate", cwd=repo.path).stdout
    assert "Merged 1 duplicate" in printed
    finding, newer = re.search(r"(\w+)  contradiction in app\n.*81 and 80.\n  (\w+) ", printed).groups()
    assert "Retired" in cli("consolidate", "settle", finding, "keep", newer, cwd=repo.path).stdout
    assert "Nothing was done" in cli("consolidate", "--dry-run", "undo", status=2).stderr
    assert texts(api.list_memories()) == ["The port is 81", "twice"]


def test_the_tool(api, repo):
    old, _ = api.remember_many([{"text": "The port is 80"}, {"text": "The port is 81"}])
    with session_in(repo.path) as mcp:
        finding = re.search(r"- (\w+), contradiction", mcp("consolidate"))[1]
        assert "needs the id" in mcp("consolidate", action="dismiss", fails=True)
        assert "Retired" in mcp("consolidate", action="keep", id=finding, memory=old["id"])
        assert texts(api.list_memories()) == ["The port is 80"]
        mcp("consolidate", action="undo")
        assert "The port is 81" in mcp("consolidate", action="list")

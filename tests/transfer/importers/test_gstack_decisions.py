import pytest

from agent_memory import NotFound
from agent_memory.backups.restore import restore_backup
from tests.support.imports import append, counts, current, jsonl, run, write
from tests.support.service import eventually, files_holding


def decide(id, text, **more):
    return {"id": id, "kind": "decide", "decision": text, "scope": "repo", "date": "2024-03-01T09:00:00.000Z", **more}


def ending(kind, id):
    return {"id": f"end-{id}", "kind": kind, "supersedes": id, "scope": "repo", "date": "2024-03-02T09:00:00.000Z"}


def test_decisions_follow_the_events_that_end_them(service, api, home):
    queue = decide("q", "Keep the queue in Postgres", rationale="One server", alternatives_considered="Redis")
    log = write(
        home / "slug/decisions.jsonl",
        jsonl(
            ending("redact", "merged"),
            decide("merged", "Ended by a line that a merge put first"),
            queue,
            decide("b", "Skip the cache", scope="branch", branch="fast"),
            decide("s", "Bill through the old gateway first", rationale="Ask quokkalina"),
            {"kind": "decide"},
        ),
    )
    report = run(api, "gstack", log)
    assert {skip["reason"]: skip["lines"] for skip in report["skipped"]} == {
        "a later line redacts it": [2],
        "the decision has no text": [6],
    }
    first = current(api)
    kept = first["Keep the queue in Postgres\nAlso considered: Redis\nWhy: One server"]
    assert (kept["category"], kept["details"]["rationale"], kept["at"][:10]) == ("decision", "One server", "2024-03-01")
    assert "Skip the cache (only for branch fast)" in first

    again = decide("s2", "Bill through the old gateway first")
    append(log, jsonl(ending("supersede", "q"), ending("redact", "s"), again, ending("supersede", "unknown")))
    assert counts(run(api, "gstack", log)) == {"added": 1, "retired": 2, "unchanged": 1}
    assert set(current(api)) == {"Skip the cache (only for branch fast)", "Bill through the old gateway first"}
    assert api.get(kept["id"])["valid_until"]
    assert files_holding(service.settings.cortex_dir, "quokkalina") == []
    assert counts(run(api, "gstack", log)) == {"unchanged": 2}


def test_what_compaction_archives_is_retired_and_what_it_drops_is_deleted(api, home):
    rows = [decide("a", "Active"), decide("o", "Old"), decide("r", "Redacted")]
    log = write(home / "slug/decisions.jsonl", jsonl(*rows))
    run(api, "gstack", log)
    ids = {text: memory["id"] for text, memory in current(api).items()}
    write(log, jsonl(rows[0]))
    write(log.with_name("decisions.archive.jsonl"), jsonl(rows[1]))
    assert counts(run(api, "gstack", log)) == {"retired": 2, "unchanged": 1}
    assert api.get(ids["Old"])["valid_until"]
    with pytest.raises(NotFound):
        api.get(ids["Redacted"])


def test_a_redacted_decision_leaves_the_journal_and_stays_out_of_a_restore(service, api, home, converse):
    said = "Ask quokkalina to approve every refund by hand"
    log = write(home / "slug/decisions.jsonl", jsonl(decide("s", said)))
    run(api, "gstack", log)
    converse("claude-code").begin(f"We decided this: {said}")
    backup = api.backup()["path"]
    append(log, jsonl(ending("redact", "s")))
    run(api, "gstack", log)
    folders = (service.settings.cortex_dir, service.settings.memory_dir)
    eventually(lambda: not any(files_holding(folder, "quokkalina") for folder in folders))

    service.stop()
    restore_backup(service.settings, backup, None, lambda *_: None)
    assert [files_holding(folder, "quokkalina") for folder in folders] == [[], []]

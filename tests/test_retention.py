"""Every table has a rule for how long its rows are kept, and those whose rule is a time really empty."""

import sqlite3
from contextlib import closing
from typing import NamedTuple

from tests.support.service import eventually

MINUTE, DAY = 60, 86_400


class Life(NamedTuple):
    seconds: int
    which: str = "TRUE"  # the rows that expire, if not all


WITH_ITS_MEMORY = "goes with the memory that it describes"
TEAM_COPY = "a copy of what the team holds, replaced as that changes"
RECEIPTS = Life(2 * DAY)
GAUGES = Life(7 * DAY)
JOURNAL = Life(14 * DAY)

RULES = {
    "agent_system": {
        "memories": Life(DAY, "kind = 'working'"),  # the others last until they are forgotten
        "receipts": RECEIPTS,
        "fadings": Life(90 * DAY, "project = ''"),  # the project of the one episode that `use` lets fade
        **dict.fromkeys(("memory_index", "vectors", "token_signs", "usage", "subjects", "statements"), WITH_ITS_MEMORY),
        **dict.fromkeys(("merges", "keepers", "kept_apart", "reprieves", "replicas", "once_shared"), WITH_ITS_MEMORY),
        "changes": "one row for each memory, and the latest 1,000 of deleted ones",
        "findings": "replaced by each consolidation",
        "settlements": "goes with its memory; of those about links, the latest are kept",
        "consolidations": "goes with the last of its merges, fadings and settlements",
        "overruled": "goes with its lesson, or once its forgetting has been told",
        "outbox": "until the team has been told",
        "erasures": "until the text has been erased",
        "erasure_log": "lasts: the fingerprints of each erased text, which keep it out of restores",
        "tombstones": "lasts: an id and a digest for each forgotten memory, which keep it from coming back",
        "projects": "lasts: one row for each project",
        "aliases": "lasts: one row for each name, origin and clone of a project",
        "former_origins": "lasts: one row for each origin that a project has left",
        "shared_projects": "while the project is shared",
        "bookmarks": "while its repository or file is followed",
        "identity": "one row",
    },
    "session_journal": {
        **dict.fromkeys(("conversations", "entries", "marks", "readings"), JOURNAL),
        "gauges": GAUGES,
        "receipts": RECEIPTS,
        "extractions": "goes with its conversation",
        "passages_kept": "one row",
        "transcripts": "the latest 100,000 that were imported",
    },
    "agent_coord": {
        "presence": Life(30 * MINUTE),
        "claims": Life(15 * MINUTE),
        "pauses": Life(90 * DAY),
        "handoffs": Life(30 * DAY),
        **dict.fromkeys(("team_presence", "team_claims"), TEAM_COPY),
    },
    "agent_msgqueue": {"messages": Life(2 * DAY), "acknowledgements": Life(2 * DAY), "receipts": RECEIPTS},
    "taskqueue": {
        "tasks": Life(30 * DAY, "status IN ('done', 'cancelled')"),  # the others wait for someone
        "dependencies": Life(30 * DAY),
        "output": Life(30 * DAY),
        "receipts": RECEIPTS,
        "conversation_leases": "until the conversation ends, and at most 30 days",
        "team_tasks": TEAM_COPY,
    },
    "events": {
        "events": Life(7 * DAY),
        "receipts": RECEIPTS,
        "cursors": "one row for each Postgres database",
        "team_cursors": "one row for each shared project",
    },
    "loop_ledger": {"gauges": GAUGES},
    "context_pressure": {"gauges": GAUGES},
    "subconscious": {"gauges": Life(365 * DAY, "key != 'last run'")},
    "git_watcher_state": {
        "repositories": "one row for each clone, until it has been missing for 90 days",
        "commits": "goes with its repository, or when it leaves the branches",
    },
    "md_writer": {"written": "goes with its file"},
    "memory_sync": {
        "roots": Life(30 * DAY),  # unless it is followed, or something was read through it
        "callers": "goes with its project's last root or pin",
        "pins": "goes with its source's last root",
        "outlines": "goes with its memory's next version",
    },
}
LIVES = {
    (name, table): rule for name, rules in RULES.items() for table, rule in rules.items() if isinstance(rule, Life)
}


def databases(service):
    folders = (service.settings.cortex_dir, service.settings.memory_dir)
    return {path.stem: path for folder in folders for path in folder.rglob("*.db")}


def column(path, query):
    with closing(sqlite3.connect(f"{path.as_uri()}?mode=ro", uri=True)) as db:
        return [row[0] for row in db.execute(query)]


def test_every_table_has_a_rule(service):
    query = "SELECT name FROM pragma_table_list WHERE type IN ('table', 'virtual') AND name NOT LIKE 'sqlite%'"
    tables = {name: set(column(path, query)) - {"clock_mark"} for name, path in databases(service).items()}
    assert tables == {name: set(rules) for name, rules in RULES.items()}


def use(service, api, conversation, home):
    api.remember("The office moved", kind="episodic", scope="global")
    service.advance(20 * 365 * DAY)  # so that it fades all the way at once
    service.api().consolidate()

    conversation.begin()
    conversation.run("make", "built")
    conversation.send("SessionEnd")
    api.remember("Halfway through the parser", kind="working")
    api.record_call("Bash", "ls")
    api.publish("build", {"passed": True})
    api.msg_ack("ben", api.msg_send("ana", "ben", "The parser is yours")["id"])
    first = api.task_push("Parse")["id"]
    api.task_cancel(api.task_push("Print", after=[first])["id"])
    api.task_next("ana")
    api.task_append("ana", first, "Parsed.\n")
    api.task_done("ana", first)
    api.write_session("Parsing")
    api.handoff("ana", "ben")
    api.coord_presence("cy", "Printing")
    api.coord_claim("cy", "printer.py")
    api.agent_pause("cy")
    (home / "empty").mkdir()
    api.import_source("markdown", home / "empty")


def test_rows_are_kept_for_their_time_and_no_longer(service, api, converse, home):
    def holding():
        paths = databases(service)
        return {
            (name, table)
            for (name, table), life in LIVES.items()
            if column(paths[name], f"SELECT 1 FROM {table} WHERE {life.which} LIMIT 1")
        }

    use(service, api, converse(), home)
    eventually(lambda: holding() == LIVES.keys())  # gauges are saved a moment later
    used_at = service.now()
    for age in sorted({life.seconds + margin for life in LIVES.values() for margin in (-3 * MINUTE, MINUTE)}):
        service.advance(used_at + age - service.now())
        service.run(service.orchestrator.tidy())
        assert holding() == {table for table, life in LIVES.items() if life.seconds > age}, f"after {age / DAY} days"

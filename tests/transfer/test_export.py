import json
import os
import subprocess
import sys
from pathlib import Path
from typing import get_args

import pytest

from agent_memory import InvalidInput, MemoryAPI, Unavailable, config
from agent_memory.client import control, spool
from agent_memory.client.arguments import Category
from agent_memory.platform import files
from agent_memory.transfer import export_format
from cortexdb.model import FILE_COPIES
from tests.support.service import cli, cli_json, eventually, texts


def test_spooled_writes_are_replayed_once_and_in_order(services):
    away = MemoryAPI("ana", "app", autostart=False)
    for number in range(3):
        away.spool("remember", f"port {number}", key="port")
    away.spool("task_push", "spooled")
    saved = {path: Path(path).read_bytes() for path in spool.waiting(away.settings.spool_dir)}
    service = services()
    eventually(lambda: not spool.waiting(away.settings.spool_dir))
    service.stop()
    for path, line in saved.items():  # as after a crash between the write and the file's removal
        Path(path).write_bytes(line)
    service.start()
    eventually(lambda: away.status()["pending_index"] == 0)
    assert (texts(away.recall("port")), len(away.task_list())) == (["port 2"], 1)
    assert away.export_page()["records"][0]["memories"] == 3


def test_a_running_service_notices_the_spool(api):
    api.spool("lesson", "noticed")
    eventually(lambda: api.recall("noticed"))


def test_spooling_starts_the_service():
    cli("lesson", "--spool", "no waiting")
    settings = config.load()
    eventually(lambda: control.answering(settings) and not spool.waiting(settings.spool_dir))
    assert MemoryAPI(autostart=False).recall("waiting")


def test_a_refused_write_is_set_aside_and_holds_up_no_other(api):
    spool.put(api.settings.spool_dir, b'{"half')
    api.spool("remember", "precious words", kind="odd")
    api.spool("remember", "fine")
    api.drain_spool()
    assert texts(api.recall("fine")) == ["fine"]
    assert "refused 2 spooled writes" in api.status()["problems"][0]
    assert "precious words" in max(api.settings.spool_dir.glob("*.refused")).read_text()


def test_what_a_killed_hook_left_in_the_spool_is_removed(api):
    api.spool("lesson", "makes the folder")
    old, new = (api.settings.spool_dir / f"{files.TEMPORARY_PREFIX}{name}" for name in ("old", "new"))
    for path in (old, new):
        path.touch()
    os.utime(old, (0, 0))
    api.drain_spool()
    assert (old.exists(), new.exists()) == (False, True)


def test_the_spool_is_bounded(monkeypatch):
    monkeypatch.setattr(spool, "MOST_FILES", 1)
    api = MemoryAPI(autostart=False)
    api.spool("lesson", "one")
    with pytest.raises(Unavailable, match="limit"):
        api.spool("lesson", "two")


@pytest.fixture
def there(services, home, repo):
    """Another store, with the environment in which the CLI finds it."""
    variables = {"HOME": str(home / "there"), "AGENT_SOCKET_DIR": str(home / "there/run")}
    return services(**variables).api("bo", repo.path), {**os.environ, **variables}


def test_an_export_arrives_whole_and_once(api, there, repo, home):
    other, environ = there
    repo.commit("seen by both")
    for each in (api, other):
        each.git_watch(repo.path)
    api.revise(api.remember("old wording", tags=["t"], files=["a.py"])["id"], "new wording")
    api.remember("everywhere", scope="global")
    api.mute(api.lesson("lesson", when="make", block=True)["id"])
    api.decide("decision", "reason")
    api.write_session("state", next_steps=["step"])
    api.write_knowledge("topic", "# Topic\nnote\n")
    assert cli_json("export", home / "all.jsonl") == {"memories": 7, "notes": 1}
    assert (home / "all.jsonl").stat().st_mode & 0o077 == 0
    reports = [cli_json("import", "atlas", home / "all.jsonl", env=environ) for _ in range(2)]
    assert [(report["added"], report["known"]) for report in reports] == [(7, 1), (0, 8)]
    for category in ("note", "lesson", "decision", "session"):
        assert other.list_memories(category) == api.list_memories(category)
    assert (len(other.recall("both")), other.get_knowledge("topic")) == (1, "# Topic\nnote\n")
    assert "state" in other.get_hot()


def exported_memories(export):
    records = map(json.loads, export.splitlines())
    found = {record["id"]: record for record in records if record["type"] == "memory"}
    for record in found.values():
        if record["category"] == "commit":
            del record["created_at"]  # which is when each store first saw it
    return found


def test_every_category_arrives_as_conversations_left_it(api, there, repo, converse):
    _, environ = there
    repo.commit("Start the importer")
    api.git_watch(repo.path)
    api.remember("note")
    api.decide("decision", "reason")
    first = converse()
    for _ in range(4):
        first.beside().prompt("open a draft PR")
    first.begin("Find out why the importer drops rows")
    first.prompt("never push before I review this PR")
    first.prompt("you keep using npm. its pnpm!!")
    first.use("TodoWrite", {"todos": [{"content": "Ask legal"}]}, "", False)
    first.run("pytest", "ModuleNotFoundError: No module named 'yaml'", failed=True)
    first.run("pip install pyyaml")
    first.run("pytest", "3 passed")
    first.write("importer.py")
    first.finish(
        "The root cause is that the importer splits rows at every comma, also inside quoted fields, so that rows with "
        "an address have too many columns and are dropped. It now reads them with the csv module. Shall I backfill?"
    )
    first.send("SessionEnd")
    categories = set(get_args(Category)) - set(FILE_COPIES)
    eventually(lambda: {each["category"] for each in exported_memories(cli("export").stdout).values()} == categories)

    export = cli("export").stdout
    cli("import", "atlas", input=export, env=environ)
    assert exported_memories(cli("export", env=environ).stdout) == exported_memories(export)


def test_a_detail_that_the_format_does_not_name_arrives_and_a_named_one_is_checked():
    record = {"type": "memory", "id": "a", "text": "b", "project": None, "at": "2026-01-01", "created_at": "2026-01-01"}
    details = {"block": True, "novel": {"counts": [1, 2]}}
    assert export_format.check({**record, "details": details})[1]["details"] == details
    for bad in ({"block": "yes"}, {"novel": float("nan")}, ["block"], None):
        with pytest.raises(InvalidInput, match=r"memory\.details"):
            export_format.check({**record, "details": bad})


def test_what_was_forgotten_stays_gone_and_what_is_saved_afresh_stays(api, there):
    other, environ = there
    other.remember("regret")  # an older copy under another id
    memory = api.remember("regret")
    older = [cli("export").stdout, cli("export", env=environ).stdout]
    cli("import", "atlas", input=older[0], env=environ)
    api.forget(memory["id"])
    assert [cli_json("import", "atlas", input=export)["forgotten"] for export in older] == [1, 1]
    assert api.recall("regret") == []
    afresh = api.remember("regret")
    cli("import", "atlas", input=cli("export").stdout, env=environ)
    ids = [hit["id"] for hit in other.recall("regret")]
    assert (afresh["id"] in ids, memory["id"] in ids) == (True, False)


def test_a_file_as_people_save_it_is_read_and_broken_lines_are_named(api, there, home):
    other, environ = there
    api.remember_many({"text": f"note {number}"} for number in range(3))
    *head, one, two, three, _ = cli("export").stdout.splitlines()
    lines = ["\ufeff" + head[0], *head[1:], "", one, '{"type": "memory", "id": 5}', two, three[:40]]
    (home / "saved.jsonl").write_text("\r\n".join(lines))
    report = cli_json("import", "atlas", home / "saved.jsonl", env=environ, status=1)
    assert [each["line"] for each in report["skipped"]] == [len(lines) - 2, len(lines)]
    assert sorted(texts(other.recall("note"))) == ["note 0", "note 1"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [("", "does not start"), ("# Notes", "does not start"), ('{"type": "atlas", "format": 2}', "Update")],
)
def test_what_is_no_export_of_ours_is_refused(service, text, cause):
    assert cause in cli("import", "atlas", input=text, status=1).stderr


def test_an_export_that_was_cut_short_says_so(api):
    api.remember("one")
    assert (
        "cut short"
        in cli("import", "atlas", input=cli("export").stdout.rpartition('{"type":"memory"')[0], status=1).stdout
    )


def test_an_import_writes_no_file_outside_and_replaces_none(api, home):
    api.write_knowledge("mine", "mine")
    notes = [
        {"type": "note", "shelf": "knowledge", "slug": slug, "text": "theirs"} for slug in ("../../../out", "mine")
    ]
    assert len(api.import_records(notes)["rejected"]) == 2
    assert (api.get_knowledge("mine"), list(home.rglob("out.md"))) == ("mine", [])


def test_an_import_keeps_what_only_looks_random_and_redacts_a_marked_secret(api):
    value, at = "Zk8fQ2mL9xT4vB7n", "2026-01-01T00:00Z"
    stored = {"text": f"try {value}", "key": value, "session": value, "details": {"rationale": f"see {value}"}}
    common = {"type": "memory", "project": None, "at": at, "created_at": at}
    records = [
        {**common, "id": "a" * 16, **stored},
        {**common, "id": "b" * 16, "text": f"my password is {value}"},
        {"type": "note", "shelf": "knowledge", "slug": "ids", "text": value},
    ]
    assert api.import_records(records)["added"] == 3
    assert {field: api.get("a" * 16)[field] for field in stored} == stored
    assert api.get("b" * 16)["text"] == "my password is [REDACTED]"
    assert (api.settings.memory_dir / "knowledge/ids.md").read_text() == value


@pytest.mark.slow
def test_eight_processes_write_during_a_long_import(service, home):
    now = "2026-01-01T00:00Z"
    records = [
        {"type": "memory", "id": f"m{n}", "text": f"old {n}", "project": None, "at": now, "created_at": now}
        for n in range(15_000)
    ]
    (home / "long.jsonl").write_text(
        "\n".join(map(json.dumps, [{"type": "atlas", "format": 1}, *records, {"type": "end"}]))
    )
    code = (
        "from agent_memory import MemoryAPI\napi = MemoryAPI(timeout=60)\nfor n in range(25): api.remember(f'new {n}')"
    )
    writers = [subprocess.Popen([sys.executable, "-c", code]) for _ in range(8)]
    assert cli_json("import", "atlas", home / "long.jsonl")["added"] == 15_000
    assert [writer.wait() for writer in writers] == [0] * 8
    assert service.api().status()["memories"] == 15_200

import json
import shutil
import sqlite3
import stat
import subprocess
import threading
from contextlib import closing
from pathlib import Path

import pytest

from agent_memory import Conflict, InvalidInput, Unavailable, config
from agent_memory.backups import contents, keys, scheduler
from agent_memory.backups.backup import take_backup
from tests.support.backups import numbers, opened, spoil
from tests.support.service import eventually, files_holding
from tests.support.tools import need

pytestmark = pytest.mark.slow

DAY = 86_400


def test_every_daemons_database_is_among_those_backed_up(service):
    own = {f"memory/{each.database}": each.migrations for each in service.components() if each.database}
    assert own == {name: folder for name, folder in contents.DATABASES.items() if name != contents.CORTEX}


def test_a_backup_is_private_whole_and_opens_with_age(service, api, home):
    need(shutil.which("age"), "age")
    settings = service.settings
    api.remember("the okapi is shy")
    api.write_knowledge("zoo/tapir", "tapirs swim\n")
    backup = Path(api.backup()["path"])

    plain = subprocess.run(["age", "-d", "-i", settings.backup_key, backup], capture_output=True, check=True).stdout
    subprocess.run(["tar", "xz", "-C", home], input=plain, check=True)
    assert (home / "memory/knowledge/zoo/tapir.md").read_text() == "tapirs swim\n"
    assert {path.name for path in home.glob("memory/*.db")} == {path.name for path in settings.memory_dir.glob("*.db")}
    with closing(sqlite3.connect(home / "cortex/agent_system.db")) as db:
        assert ("the okapi is shy",) in db.execute("SELECT text FROM memories").fetchall()
    assert files_holding(settings.backup_dir, "okapi") == []
    modes = [stat.S_IMODE(path.stat().st_mode) for path in (backup, settings.backup_key, settings.backup_dir)]
    assert modes == [0o600, 0o600, 0o700]
    assert [path.name for path in settings.cortex_dir.glob(".*")] == []


def test_the_databases_are_copied_at_one_instant_while_writers_go_on(service, api, home):
    stop, pairs = threading.Event(), []

    def write():
        while not stop.is_set():
            api.task_push("first")
            pairs.append(api.remember("second"))

    writer = threading.Thread(target=write)
    writer.start()
    try:
        eventually(lambda: pairs)
        before = len(pairs)
        files = opened(api.backup()["path"], service.settings.backup_key)
        assert len(pairs) > before
    finally:
        stop.set()
        writer.join()

    def count(name, table):
        with closing(sqlite3.connect(":memory:")) as db:
            db.deserialize(files[name])
            return db.execute(f"SELECT count(*) FROM {table}").fetchone()[0]

    memories = count(contents.CORTEX, "memories")
    assert memories >= before
    assert count(contents.TASKS, "tasks") - memories in (0, 1)


def test_a_conversation_is_followed_by_a_backup_at_most_hourly_and_only_after_a_change(
    services, repo, converse, monkeypatch
):
    monkeypatch.setattr(scheduler, "DELAY", 0)
    tries, take = [], scheduler.BackupScheduler._take

    async def counting(self, *options):
        tries.append(await take(self, *options))

    monkeypatch.setattr(scheduler.BackupScheduler, "_take", counting)
    service = services()
    api = service.api("ana", repo.path)

    def talk():
        conversation = converse()
        brief = conversation.send("SessionStart", source="startup")
        conversation.send("SessionEnd")
        return json.dumps(brief)

    api.remember("one")
    talk()
    eventually(lambda: tries)
    api.remember("two")
    assert str(service.settings.backup_key) in talk()
    assert "backup.key" not in api.get_context()
    assert numbers(service.settings) == [1]

    service.advance(3601)
    service.run(service.orchestrator.tidy())
    eventually(lambda: len(tries) == 2)
    assert numbers(service.settings) == [2, 1]

    service.advance(3601)
    talk()
    eventually(lambda: len(tries) == 3)
    assert numbers(service.settings) == [2, 1]

    api.task_push("with no conversation")
    service.advance(DAY + 1)
    service.run(service.orchestrator.tidy())
    eventually(lambda: len(tries) == 4)
    assert numbers(service.settings)[0] == 3


def test_the_key_is_told_of_once_and_not_lost_to_a_brief_with_no_room(service, api):
    api.remember("one")
    take_backup(service.settings, "regular", service.now())
    assert "backup.key" not in api.get_context(budget=30)
    assert str(service.settings.backup_key) in api.backup()["notice"]
    assert "notice" not in api.backup()
    assert "backup.key" not in api.get_context()


def test_an_empty_store_is_not_backed_up_though_it_has_indexed_a_directive(services, home):
    (home / ".claude").mkdir()
    (home / ".claude/CLAUDE.md").write_text("## Style\nUse tabs.\n")
    api = services().api()
    api.reindex()
    with pytest.raises(Conflict, match="empty store"):
        api.backup()
    assert numbers(api.settings) == []


def test_a_failure_is_told_and_ends_with_the_next_good_backup(service, api):
    api.remember("one")
    blocker = service.settings.backup_dir.parent
    blocker.parent.mkdir(parents=True)
    blocker.write_text("a file")
    with pytest.raises(Unavailable, match="AGENT_BACKUP_DIR"):
        api.backup()
    assert "The last backup failed" in api.status()["problems"][0]
    assert ["The last backup failed" in api.get_context() for _ in range(2)] == [True, False]
    blocker.unlink()
    api.backup()
    assert api.status()["problems"] == []


def test_a_damaged_store_never_replaces_a_good_backup(service, api):
    api.remember_many([{"text": f"fact {number}"} for number in range(300)])
    service.stop()
    for _ in range(2):
        take_backup(service.settings, "regular", service.now())
    spoil(service.settings.cortex_dir / "agent_system.db", start=0.6)
    with pytest.raises(Unavailable, match="damaged"):
        take_backup(service.settings, "regular", service.now())
    assert numbers(service.settings) == [2, 1]


@pytest.fixture
def settings(home):
    return config.load()


@pytest.mark.parametrize("form", ["{}", "\ufeff{}\r\n", "# mine\r\n\r\n  {}  \r\n"])
def test_a_key_is_read_as_people_save_it(settings, home, form):
    [key] = keys.own(settings)
    (home / "copy").write_bytes(form.format(key).encode())
    assert list(map(str, keys.read(home / "copy"))) == [str(key)]


@pytest.mark.parametrize("content", [b"", b"AGE-SECRET-KEY-1CUT", b"\xff\xfe#\0"])
def test_a_key_that_cannot_be_read_is_named_and_kept_beside_the_new_one(settings, content):
    settings.backup_key.parent.mkdir(parents=True)
    settings.backup_key.write_bytes(content)
    with pytest.raises(InvalidInput, match=r"backup\.key is not a backup key"):
        keys.available(settings)
    assert list(map(str, keys.own(settings))) == list(map(str, keys.read(settings.backup_key)))
    assert [path.read_bytes() for path in settings.backup_key.parent.glob("*.damaged-*")] == [content]

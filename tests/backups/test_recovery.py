import os
import shutil
import sqlite3
from contextlib import closing

import pytest

from agent_memory import Conflict, NotFound, Unavailable
from agent_memory.backups import contents, snapshots
from agent_memory.backups.backup import take_backup
from agent_memory.install import connections
from agent_memory.platform import files
from cortexdb import Cortex, StoreUnavailable, cortex
from tests.support.backups import findings, numbers, opened, spoil
from tests.support.service import eventually, files_holding, texts

pytestmark = pytest.mark.slow

SECRET = "the quokka sleeps under the third floorboard"


def back_up(service):
    return take_backup(service.settings, "regular", service.now())


@pytest.fixture
def settings(service, api):
    """Of a store with one of each thing, and a backup of it."""
    api.lesson("Never run make clean")
    api.task_push("tag the release")
    api.write_knowledge("tides", "Twice a day.\n")
    os.utime(service.settings.memory_dir / "knowledge/tides.md", (0, 1_000_000_000))
    back_up(service)
    return service.settings


def test_a_store_that_is_gone_comes_back_whole_with_its_launchers(service, api, settings, home):
    (home / ".claude").mkdir()
    connections.connect(settings, connections.found(settings))
    service.stop()
    shutil.rmtree(settings.cortex_dir)
    shutil.rmtree(settings.memory_dir)
    service.start()

    brief, when = api.get_context(), snapshots.local_time(snapshots.restorable(settings)[0].at)
    assert all(part in brief for part in ("was missing", f"backup of {when}", "make clean", "tag the release"))
    assert "was missing" not in api.get_context()
    assert when in findings("recovery")
    assert api.get_knowledge("tides") == "Twice a day.\n"
    assert api.list_knowledge()[0]["modified"].startswith("2001-")
    assert (settings.memory_dir / "agent_memory_hook.py").exists()


def test_notes_come_back_as_they_were_when_the_folder_is_lost_and_not_as_the_backup_has_them(
    service, api, settings, home
):
    (home / "vault").mkdir()
    (settings.memory_dir / "projects").rmdir()
    (settings.memory_dir / "projects").symlink_to(home / "vault")
    api.write_warm("app", "In the vault.\n")
    api.write_knowledge("deleted", "On purpose.\n")
    back_up(service)
    (settings.memory_dir / "knowledge/deleted.md").unlink()
    api.write_knowledge("later", "## Moon\n\nWritten later.\n")
    api.write_knowledge("tides", "Twice a day.\n## Neap\nEdited later.\n")
    api.reindex()
    service.stop()
    shutil.rmtree(home / ".gemini")
    service.start()

    assert sorted(note["slug"] for note in api.list_knowledge()) == ["later", "tides"]
    assert api.get_knowledge("later") == "## Moon\n\nWritten later.\n"
    assert (settings.memory_dir / "projects").readlink() == home / "vault"
    [aside] = settings.aside_dir.iterdir()
    assert [path.read_text() for path in aside.rglob("*.md")] == ["Twice a day.\n\n## Neap\n\nEdited later.\n"]
    assert str(aside) in api.get_context()


def test_a_folder_that_is_lost_before_any_backup_is_told_of_and_its_notes_are_rebuilt(service, api, home):
    (home / ".claude").mkdir()
    connections.connect(service.settings, connections.found(service.settings))
    api.write_knowledge("tides", "Twice a day.\n")
    service.stop()
    shutil.rmtree(home / ".gemini")
    service.start()
    assert "has no backup" in api.get_context()
    assert api.get_knowledge("tides") == "Twice a day.\n"
    assert (service.settings.memory_dir / "agent_memory_hook.py").exists()


def test_a_changed_byte_is_mended_from_a_backup_and_later_writes_stay(service, api, settings):
    later = api.remember("the okapi is shy")
    service.stop()
    path = settings.cortex_dir / cortex.FILE_NAME
    path.write_bytes(path.read_bytes().replace(b"Never run", b"N\xe9ver run").replace(b"is shy", b"is sly"))
    back_up(service)
    service.start()
    assert texts(api.list_memories("lesson")) == ["Never run make clean"]
    assert f"No backup has {later['id']}" in api.get_context()
    assert "undamaged text" in findings("backups")


def test_a_wal_that_is_lost_after_a_crash_is_told_of_and_held_no_write_from_before_a_pause(service, api, home):
    api.task_push("tag the release")
    path = service.settings.memory_dir / "taskqueue.db"
    eventually(lambda: files_holding(path, "tag the release"))
    service.stop()
    path.with_name("taskqueue.db-shm").touch()  # as a crash leaves it
    service.start()
    assert "taskqueue.db had lost its WAL" in api.get_context()


@pytest.mark.parametrize("harm", ["header", "middle", "cut", "emptied"])
def test_a_damaged_file_is_set_aside_and_the_sound_ones_keep_their_newer_writes(service, api, settings, harm):
    api.task_push("pushed later")
    api.write_knowledge("later", "written later\n")
    service.stop()
    path = settings.cortex_dir / cortex.FILE_NAME
    if harm in ("cut", "emptied"):
        path.write_bytes(path.read_bytes()[: 10_000 if harm == "cut" else 0])
    damaged = spoil(path, 0 if harm == "header" else 0.3) if harm in ("header", "middle") else path.read_bytes()
    service.start()

    assert texts(api.list_memories("lesson")) == ["Never run make clean"]
    assert {task["title"] for task in api.task_list()} == {"tag the release", "pushed later"}
    eventually(lambda: api.recall("written later"))
    [kept] = settings.aside_dir.glob(f"*/{contents.CORTEX}")
    assert kept.read_bytes() == damaged
    assert str(kept.parent.parent) in api.get_context()


@pytest.mark.parametrize(
    "harm",
    [
        "ALTER TABLE tombstones RENAME forgotten_at TO forgotten_au",
        "PRAGMA user_version = 2",
        "PRAGMA user_version = 99999",
    ],
)
def test_damage_that_sqlite_does_not_see_is_never_backed_up_and_is_restored(service, api, settings, harm):
    service.stop()
    with closing(sqlite3.connect(settings.cortex_dir / cortex.FILE_NAME)) as db:
        db.executescript(harm)
    with pytest.raises(Unavailable):
        back_up(service)
    service.start()
    brief = api.get_context()
    assert all(part in brief for part in ("was damaged", "make clean"))


def test_a_store_that_fell_behind_its_backup_with_its_wal_catches_up(service, api, settings):
    service.stop()
    older = (settings.cortex_dir / cortex.FILE_NAME).read_bytes()
    service.start()
    api.remember("only in the WAL")
    back_up(service)
    service.stop()
    (settings.cortex_dir / cortex.FILE_NAME).write_bytes(older)
    service.start()
    assert (texts(api.list_memories("note")), "had lost writes" in api.get_context()) == (["only in the WAL"], True)


def test_what_the_backup_holds_under_another_id_stays_forgotten_too(service, api, settings, home):
    other = "the wombat hides the spare key in the second drawer"
    api.task_push(other)
    api.write_knowledge("ops", f"## Open\nAll may know this.\n## Hidden\n{SECRET}\n")
    api.reindex()
    back_up(service)
    api.write_knowledge("ops", f"## Open\nAll may know this.\n## Hidden\n{SECRET}\nAnd one more line here.\n")
    api.reindex()
    api.forget(api.recall("quokka")[0]["id"])
    api.erase(id=api.remember(other)["id"])
    service.stop()
    shutil.rmtree(settings.cortex_dir)
    shutil.rmtree(settings.memory_dir)
    service.start()
    assert files_holding(home, "floorboard") + files_holding(home, "wombat") == []
    assert "All may know this." in api.get_knowledge("ops")


def test_a_spoilt_ledger_is_told_of(service, api, settings):
    next(settings.backup_dir.glob("*.ledger")).write_text("")
    assert findings("backups").startswith("problem")
    service.stop()
    (settings.cortex_dir / cortex.FILE_NAME).unlink()
    service.start()
    assert "may come back" in api.get_context()
    api.backup()
    assert findings("backups").startswith("ok")


def test_a_backup_that_is_damaged_too_is_passed_over(service, api, settings):
    api.remember("only in the second")
    spoil(back_up(service).path)
    service.stop()
    (settings.cortex_dir / cortex.FILE_NAME).unlink()
    service.start()
    assert texts(api.list_memories("lesson")) == ["Never run make clean"]
    assert "A newer backup was passed over" in api.get_context()


@pytest.mark.parametrize("lost", ["everything", "taskqueue.db"])
def test_what_was_forgotten_since_stays_forgotten(service, api, settings, home, lost):
    memory = api.lesson(SECRET)
    api.task_push("ask", body=f"is it true that {SECRET}?")
    api.write_knowledge("quotes", f"Someone said: {SECRET}\n")
    back_up(service)
    assert "older backups" in " ".join(api.erase(id=memory["id"])["remains"])
    service.stop()
    if lost == "everything":
        shutil.rmtree(settings.cortex_dir)
        shutil.rmtree(settings.memory_dir)
    else:
        (settings.memory_dir / lost).unlink()
    service.start()

    assert "ask" in [task["title"] for task in api.task_list()]
    with pytest.raises(NotFound):
        api.get(memory["id"])
    assert files_holding(home, "floorboard") == []


def test_without_the_key_it_starts_empty_says_so_and_comes_back_once_the_key_does(service, api, settings, home):
    service.stop()
    shutil.rmtree(settings.cortex_dir)
    shutil.rmtree(settings.memory_dir)
    settings.backup_key.rename(home / "key")
    service.start()
    assert "restore --key FILE" in api.get_context()
    assert findings("recovery").startswith("problem")
    with pytest.raises(Conflict):
        api.backup()

    (home / "key").rename(settings.backup_key)
    service.restart()
    assert all(part in api.get_context() for part in ("make clean", "tag the release"))
    assert api.get_knowledge("tides") == "Twice a day.\n"


def test_with_no_backup_that_opens_a_damaged_store_is_left_as_it_is(service, settings):
    service.stop()
    settings.backup_key.unlink()
    damaged = spoil(settings.cortex_dir / cortex.FILE_NAME, 0)
    with pytest.raises(StoreUnavailable, match="damaged"):
        service.start()
    assert (settings.cortex_dir / cortex.FILE_NAME).read_bytes() == damaged
    assert "There is no key" in findings("recovery")


def test_another_store_under_the_same_home_is_not_filled_from_this_ones_backups(services, settings, home):
    folders = {f"AGENT_{name}_DIR": home.parent / name.lower() for name in ("CORTEX", "MEMORY", "SOCKET")}
    assert services(**folders).api().status()["memories"] == 0


@pytest.mark.parametrize("moves", [0, 1, 3])
def test_a_restore_that_is_cut_short_is_finished_at_the_next_start(service, api, settings, monkeypatch, moves):
    service.stop()
    damaged = spoil(settings.cortex_dir / cortex.FILE_NAME, 0)
    spoil(settings.memory_dir / "taskqueue.db", 0)
    move, left = files.move, iter(range(moves))

    def failing(source, target):
        if next(left, None) is None:
            raise OSError("cut short")
        move(source, target)

    with monkeypatch.context() as patch:
        patch.setattr(files, "move", failing)
        with pytest.raises(OSError, match="cut short"):
            service.start()
    service.start()
    brief = api.get_context()
    assert all(part in brief for part in ("was damaged", "make clean", "tag the release"))
    assert [path.read_bytes() for path in settings.aside_dir.glob(f"*/{contents.CORTEX}")] == [damaged]


@pytest.fixture
def later_release(home, monkeypatch):
    """Makes this a release with one more migration of CortexDB."""

    def begin():
        folder = shutil.copytree(cortex.MIGRATIONS, home / "migrations")
        (folder / "9999_later.sql").write_text("ALTER TABLE memories ADD COLUMN later TEXT; DROP TABLE kept_apart;")
        monkeypatch.setattr(cortex, "MIGRATIONS", folder)
        monkeypatch.setitem(contents.DATABASES, contents.CORTEX, folder)

    return begin


def columns(db):
    with closing(db):
        return [row[1] for row in db.execute("PRAGMA table_info(memories)")]


def test_a_migration_is_preceded_by_a_backup_and_waits_for_one(service, api, settings, later_release):
    api.remember("after the last regular backup")
    service.stop()
    later_release()
    away = settings.backup_dir.rename(settings.home / "away")
    settings.backup_dir.write_text("not a folder")
    with pytest.raises(Unavailable, match="waits until it has been backed up"):
        service.start()
    assert "later" not in columns(sqlite3.connect(settings.cortex_dir / cortex.FILE_NAME))

    settings.backup_dir.unlink()
    away.rename(settings.backup_dir)
    settings.backup_key.unlink()
    service.start()
    service.restart()
    before = snapshots.in_folder(settings.backup_dir)[0]
    assert (numbers(settings), before.kind) == ([2, 1], "migration")
    data = opened(before.path, settings.backup_key)[contents.CORTEX]
    assert b"after the last regular backup" in data
    copy = sqlite3.connect(":memory:")
    copy.deserialize(data)
    assert "later" not in columns(copy)
    assert "later" in columns(sqlite3.connect(settings.cortex_dir / cortex.FILE_NAME))


def test_a_store_that_is_opened_directly_is_copied_before_a_migration(home, later_release):
    with Cortex(home / "store") as store:
        store.remember("kept")
    later_release()
    with Cortex(home / "store") as store:
        assert store.count() == 1
    [copy] = (home / "store/set-aside").iterdir()
    assert b"kept" in copy.read_bytes()
    assert "later" not in columns(sqlite3.connect(copy))

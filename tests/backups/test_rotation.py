import shutil
import sqlite3
from contextlib import closing
from datetime import UTC, datetime

import pytest
from pyrage.x25519 import Identity

from agent_memory import Unavailable, config
from agent_memory.backups import archive, keys, recovery, snapshots, workspace
from agent_memory.backups.backup import protect_previous, rotate_backups, take_backup
from agent_memory.backups.restore import restore_backup
from agent_memory.client import control
from tests.support.backups import findings, numbers
from tests.support.service import texts

pytestmark = pytest.mark.slow

DAY = 86_400
WEEK = 7 * DAY
MONDAY = datetime(2026, 1, 5, 12, tzinfo=UTC).timestamp()


@pytest.fixture
def settings(home):
    return config.load()


def rotated(settings, times, store="aaaaaaaa", kind="regular", files=(), **counts):
    """The days of the backups that are left, after one at each of these times that holds only its manifest."""
    own = keys.own(settings)
    for at in times:
        new, folder = (
            snapshots.next_snapshot(settings, store, kind, at),
            workspace.emptied(workspace.for_backup(settings)),
        )
        for name in files:
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).touch()
        manifest = archive.Manifest("0", at, store, list(files), counts)
        protect_previous(settings, new, manifest, own)
        archive.pack(folder, manifest, own[0], new.path)
        rotate_backups(settings, new, own)
    return [f"{datetime.fromtimestamp(each.at, UTC):%m-%d}" for each in snapshots.in_folder(settings.backup_dir)]


def weeks(count):
    return [MONDAY + week * WEEK for week in range(1, count + 1)]


def test_the_latest_and_the_first_of_four_weeks_are_kept(settings):
    times = [MONDAY + day * DAY for day in range(0, 45, 2)]
    assert rotated(settings, times) == ["02-18", "02-16", "02-10", "02-02", "01-27"]


def test_a_long_pause_and_a_clock_that_jumps_cost_no_backup(settings):
    rotated(settings, [MONDAY - DAY], kind="migration")
    times = [MONDAY, MONDAY + 400 * DAY, MONDAY + DAY, MONDAY + 2 * DAY]
    assert rotated(settings, times) == ["01-07", "02-09", "01-05", "01-04"]


def test_special_backups_go_after_four_weeks_and_other_stores_and_strangers_stay(settings):
    rotated(settings, [MONDAY], store="bbbbbbbb")
    rotated(settings, [MONDAY + DAY], kind="replaced")
    rotated(settings, [MONDAY + 2 * DAY], kind="migration")
    (settings.backup_dir / "mine.age").touch()
    assert rotated(settings, weeks(3))[3:] == ["01-07", "01-06", "01-05"]
    assert rotated(settings, weeks(4)[3:])[4:] == ["01-05"]
    assert (settings.backup_dir / "mine.age").exists()


def test_of_many_restores_the_last_two_and_the_one_that_replaced_most_are_kept(settings):
    for day, progress in enumerate([50, 90, 10, 20, 30, 40]):
        left = rotated(settings, [MONDAY + day * DAY], kind="replaced", progress=progress)
    assert left == ["01-10", "01-09", "01-06"]


NOTES = [f"memory/knowledge/{name}.md" for name in "abc"]
WHOLE = {"files": ["memory/taskqueue.db", *NOTES], "progress": 9, "memories": 9, "tasks": 3, "open tasks": 2}


@pytest.mark.parametrize(
    ("later", "is_kept"),
    [
        ({"files": NOTES}, True),
        ({"files": WHOLE["files"][:2]}, True),
        ({"progress": 8}, True),
        ({"memories": 1}, True),
        ({"tasks": 1, "open tasks": 1}, True),
        ({"files": WHOLE["files"][:3], "open tasks": 0}, False),
        ({"files": WHOLE["files"][:1], "memories": 1, "forgotten": 11}, False),
    ],
)
def test_a_backup_that_lacks_part_of_the_store_never_displaces_a_whole_one(settings, later, is_kept):
    rotated(settings, [MONDAY, MONDAY + 60], **WHOLE)
    rotated(settings, [MONDAY + 120, *weeks(4)], **WHOLE | later)
    assert numbers(settings) == [7, 6, 5, 4] + [2] * is_kept


def test_what_a_store_has_lost_stays_in_a_backup_that_doctor_names(service, api, settings):
    api.task_push("tag the release")
    api.write_knowledge("tides", "Twice a day.\n")
    for _ in range(2):
        take_backup(settings, "regular", MONDAY)
    shutil.rmtree(settings.memory_dir / "knowledge")
    take_backup(settings, "regular", MONDAY)
    service.stop()
    with closing(sqlite3.connect(settings.memory_dir / "taskqueue.db")) as db, db:
        db.execute("DELETE FROM tasks")
    api.settings.memory_dir.joinpath("projects/app.md").write_text("A note.\n")
    take_backup(settings, "regular", MONDAY)
    (settings.memory_dir / "events.db").unlink()
    with pytest.raises(Unavailable, match=r"events\.db is missing"):
        take_backup(settings, "regular", MONDAY)

    assert numbers(settings) == [4, 3, 2, 1]
    assert "Backup 2 is not rotated, since it holds 1 note in knowledge/" in findings("backups")
    assert "Backup 3 is not rotated, since it holds 1 open task" in findings("backups")


def test_without_the_key_backups_go_on_and_the_old_key_can_be_copied_back(service, api, settings):
    api.remember("first")
    old = [take_backup(settings, "regular", at).path for at in (MONDAY, MONDAY + 60)]
    key = settings.backup_key.read_bytes()
    settings.backup_key.unlink()
    assert findings("backups").startswith("problem: 2 backups cannot be read")

    new = take_backup(settings, "regular", MONDAY + 120, if_changed=True)
    assert "made a new one" in api.get_context()
    rotated(settings, weeks(4), store=new.store, progress=99, memories=1)
    assert all(path.exists() and path.name in findings("backups") for path in old)

    settings.backup_key.write_bytes(key)
    assert "cannot be read" not in findings("backups")
    assert all(archive.manifest_of(each.path, keys.available(settings)) for each in snapshots.made_here(settings))


def test_a_key_that_is_brought_goes_before_the_installers_only_while_that_is_unused(settings, home):
    brought = [Identity.generate() for _ in range(2)]
    [installed] = keys.own(settings)
    for key in brought:
        (home / "copy").write_text(str(key))
        keys.adopt(settings, home / "copy")
        rotated(settings, [MONDAY])
    assert list(map(str, keys.own(settings))) == list(map(str, [brought[0], installed, brought[1]]))


def test_four_restores_leave_three_backups_and_the_work_that_the_first_replaced(service, api):
    api.remember("first")
    take_backup(service.settings, "regular", service.now())
    api.remember("the day's work")
    service.stop()
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(control, "start", lambda settings, timeout: recovery.prepare(settings))
        replaced = [restore_backup(service.settings, "1", None, lambda *_: None)["replaced"] for _ in range(4)]
        kept = [str(each.path) for each in snapshots.made_here(service.settings) if each.kind == "replaced"]
        assert kept == [replaced[3], replaced[2], replaced[0]]
        restore_backup(service.settings, replaced[0], None, lambda *_: None)
    service.start()
    assert sorted(texts(api.list_memories("note"))) == ["first", "the day's work"]

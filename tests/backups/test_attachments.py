"""The files of a vault that are not Markdown."""

import os
import shutil
from contextlib import suppress
from pathlib import Path

import pytest

from agent_memory.backups import contents
from agent_memory.backups.backup import take_backup
from agent_memory.backups.restore import restore_backup, restore_notes
from tests.support.backups import delete_at_once, findings, opened
from tests.support.service import eventually

pytestmark = pytest.mark.slow

PICTURE = bytes(range(256)) * 40


def attach(service, name, data=PICTURE):
    path = service.settings.memory_dir / "knowledge" / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(data)
    return path


def open_files():
    """The service runs in this process."""
    names = set()
    for descriptor in Path("/proc/self/fd").iterdir():
        with suppress(FileNotFoundError):
            names.add(os.readlink(descriptor))
    return names


def test_they_come_back_when_the_folder_is_deleted_under_the_service(service, api, home):
    picture, deleted = attach(service, "img/plan.png"), attach(service, "deleted.pdf")
    canvas = attach(service, os.fsdecode(b"caf\xe9.canvas"), b"first")
    os.utime(picture, (0, 1_000_000_000))
    api.reindex()
    deleted.unlink()
    attach(service, ".new", b"second").replace(canvas)
    api.reindex()
    late = attach(service, "late.jpg")
    eventually(lambda: late in service.orchestrator.hub.custody.copies)

    delete_at_once(home / ".gemini")
    assert "while Atlas ran" in api.get_context()

    assert (picture.read_bytes(), canvas.read_bytes(), late.read_bytes()) == (PICTURE, b"second", PICTURE)
    assert picture.stat().st_mtime == 1_000_000_000
    assert not deleted.exists()
    assert not [name for name in open_files() if name.startswith(str(picture.parent)) and name.endswith("(deleted)")]


def test_a_backup_brings_back_those_that_are_missing_and_changes_no_other(service, api, home):
    api.write_knowledge("plan", "![[plan.png]]\n")
    picture, canvas = attach(service, "img/plan.png"), attach(service, "board.canvas", b"first")
    api.backup()
    service.stop()
    shutil.rmtree(home / ".gemini")
    service.start()
    assert (picture.read_bytes(), canvas.read_bytes()) == (PICTURE, b"first")

    service.stop()
    picture.unlink()
    canvas.write_bytes(b"second")
    newer = attach(service, "newer.pdf")
    restore_backup(service.settings, None, None, lambda *_: None)
    assert (picture.read_bytes(), canvas.read_bytes(), newer.exists()) == (PICTURE, b"second", True)

    picture.unlink()
    assert restore_notes(service.settings, None, None) == [str(picture)]


def test_what_a_backup_leaves_out_or_has_lost_is_told(service, api, monkeypatch):
    monkeypatch.setattr(contents, "MAX_ATTACHMENT_BYTES", len(PICTURE) * 2)
    api.remember("The plan is in the vault")
    picture, film = attach(service, "plan.png"), attach(service, "film.mp4", PICTURE * 2)
    whole = take_backup(service.settings, "regular", service.now())
    held = opened(whole.path, service.settings.backup_key)
    assert held["memory/knowledge/plan.png"] == PICTURE
    assert f"leave out 1 attachment, such as {film}" in findings("backups")

    picture.unlink()
    film.unlink()
    api.backup()
    assert whole.why_kept() == "it holds 1 attachment that the next one lacks"

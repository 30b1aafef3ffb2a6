import io
import json
import os
import shutil
import tarfile
from pathlib import Path

import pyrage
import pytest

from agent_memory import Conflict, InvalidInput, MemoryAPI, config
from agent_memory.backups import archive, keys
from agent_memory.client import control
from tests.support.backups import numbers, spoil
from tests.support.service import cli, cli_json, files_holding, texts

pytestmark = pytest.mark.slow


@pytest.fixture
def api(repo):
    """Of a service in a process of its own, which the commands can stop."""
    with MemoryAPI("ana", repo.path, timeout=60) as api:
        api.remember("first")
        api.write_knowledge("tides", "Twice a day.\n")
        yield api


def notes(api):
    return sorted(texts(api.list_memories("note")))


def test_restore_picks_a_backup_keeps_what_it_replaces_and_can_be_undone(api, home):
    gone = api.remember("the quokka sleeps under the third floorboard")
    api.backup()
    api.remember("second")
    api.backup()
    api.remember("third")
    api.forget(gone["id"])
    api.write_knowledge("later", "Written later.\n")
    token = api.coord_claim("ana", "deploy")["token"]
    tides, linked = api.settings.memory_dir / "knowledge/tides.md", api.settings.memory_dir / "knowledge/real.txt"
    tides.unlink()
    linked.write_text("Edited.\n")
    linked.chmod(0o640)
    tides.symlink_to(linked)
    pid = api.status()["pid"]

    assert "Nothing was changed" in cli("restore", "1", input="n\n", status=1).stderr
    assert (api.status()["pid"], notes(api)) == (pid, ["first", "second", "third"])

    restored = cli_json("restore", "1", "--yes")
    assert (notes(api), restored["forgotten"]) == (["first"], 1)
    assert not (api.settings.memory_dir / "knowledge/later.md").exists()
    assert (tides.is_symlink(), linked.read_text(), linked.stat().st_mode & 0o777) == (True, "Twice a day.\n", 0o640)
    assert files_holding(home, "floorboard") == []
    assert api.coord_claim("bo", "deploy")["token"] > token

    cli("restore", restored["replaced"], input="y\n")
    assert (notes(api), api.get_knowledge("later")) == (["first", "second", "third"], "Written later.\n")
    assert [each["kind"] for each in cli_json("backups")] == ["regular", "replaced"] * 2 + ["regular"] * 2


def test_notes_alone_can_be_restored_without_what_was_forgotten(api, home):
    api.write_knowledge("ops", "## Open\nAll may know this.\n## Hidden\nThe quokka sleeps under the floorboard.\n")
    api.backup()
    api.forget(api.recall("quokka")[0]["id"])
    api.remember("second")
    shutil.rmtree(api.settings.memory_dir / "knowledge")
    assert "ops.md" in cli("restore", "--notes").stdout
    assert (notes(api), api.get_knowledge("tides")) == (["first", "second"], "Twice a day.\n")
    assert "All may know this." in api.get_knowledge("ops")
    assert files_holding(home, "floorboard") == []


def test_restore_works_on_a_new_machine_given_the_key(api, home, repo):
    api.task_push("tag the release")
    (home / ".config/agent-memory/profiles").mkdir(parents=True)
    (home / ".config/agent-memory/profiles/mine.yaml").write_text("command: [true]\n")
    api.backup()
    spoil(Path(api.backup()["path"]))
    new = home.parent / "new"
    shutil.copytree(api.settings.backup_dir, new / "usb")
    environ = {**os.environ, "HOME": str(new), "AGENT_SOCKET_DIR": str(new / "run")}

    assert "--key FILE" in cli("restore", new / "usb", "--yes", env=environ, status=1).stderr
    (new / ".config/agent-memory").mkdir(parents=True)
    alone = shutil.copy(min((new / "usb").glob("*.age")), new / "renamed")
    assert "may come back" in cli("restore", alone, "--key", api.settings.backup_key, env=environ, status=1).stderr
    (new / ".config/agent-memory/backup.key").write_text("cut sh")
    done = cli("restore", new / "usb", "--key", api.settings.backup_key, "--yes", env=environ)
    assert ("Passed over" in done.stdout, done.stderr) == (True, "")
    with MemoryAPI("ana", repo.path, settings=config.load(environ)) as there:
        assert (notes(there), there.get_knowledge("tides")) == (["first"], "Twice a day.\n")
        assert [task["title"] for task in there.task_list()] == ["tag the release"]
        assert numbers(there.settings) == [1]
        assert there.settings.backup_key.read_text() == api.settings.backup_key.read_text()
    assert (new / ".config/agent-memory/profiles/mine.yaml").exists()


def test_purge_erases_the_store_and_its_backups_and_nothing_else(api, home):
    settings = api.settings
    api.remember("the okapi is shy")
    api.backup()
    api.forget(api.remember("a passing thought")["id"])
    (home / "vault").mkdir()
    (home / "vault/mine.md").write_text("mine")
    (settings.memory_dir / "projects").rmdir()
    (settings.memory_dir / "projects").symlink_to(home / "vault")
    theirs = [
        settings.memory_dir / "theirs.db",
        settings.backup_dir / "atlas-9-20260101T000000Z-00000001-00000002.tar.gz.age",
    ]
    for path in theirs:
        path.write_text("theirs")

    assert "--yes" in cli("purge", status=1).stderr
    assert numbers(settings) == [9, 1]
    cli("purge", "--yes")
    assert control.service_pid(settings) is None
    assert list(settings.backup_dir.iterdir()) == [theirs[1]]
    assert files_holding(home, "okapi") + files_holding(home, "Twice a day") == []
    assert all(path.exists() for path in (*theirs, home / "vault/mine.md"))
    assert api.status()["memories"] == 0


def test_purging_a_rehearsal_of_a_restore_spares_the_real_stores_backups(api, home):
    real = [*Path(api.backup()["path"]).parent.iterdir()]
    environ = {**os.environ, **{f"AGENT_{name}_DIR": str(home / name) for name in ("CORTEX", "MEMORY", "SOCKET")}}
    cli("restore", "1", "--yes", env=environ)
    cli("purge", "--yes", env=environ)
    assert sorted(api.settings.backup_dir.iterdir()) == sorted(real)


def forged(home, manifest, **files):
    settings, plain = config.load(), io.BytesIO()
    with tarfile.open(fileobj=plain, mode="w:gz") as tar:
        for name, data in {"manifest.json": json.dumps(manifest).encode(), **files}.items():
            member = tarfile.TarInfo(name)
            member.size = len(data)
            tar.addfile(member, io.BytesIO(data))
    (home / "forged").write_bytes(pyrage.encrypt(plain.getvalue(), [keys.own(settings)[0].to_public()]))
    (home / "out").mkdir()
    return archive.unpack(home / "forged", keys.own(settings), home / "out")


MANIFEST = {"format": 1, "version": "9.0", "at": 0, "store": "aaaaaaaa"}


@pytest.mark.parametrize("name", ["memory/knowledge/../../../x.md", "/x.md", "memory/config.py", "config/backup.key"])
def test_only_a_stores_own_files_come_out_of_a_backup(home, name):
    assert forged(home, {**MANIFEST, "files": [name]}, **{name: b"x"}).files == []
    assert [path.name for path in (home / "out").iterdir()] == ["manifest.json"]


@pytest.mark.parametrize(
    ("manifest", "error", "words"),
    [
        ({**MANIFEST, "format": 2}, Conflict, "Update Atlas"),
        ({**MANIFEST, "files": ["memory/hot.md"]}, InvalidInput, "not one of Atlas's backups"),
        ([], InvalidInput, "not one of Atlas's backups"),
    ],
)
def test_a_backup_that_is_newer_or_not_whole_is_refused(home, manifest, error, words):
    with pytest.raises(error, match=words):
        forged(home, manifest)

"""Files are deleted or replaced under a running service."""

import os
import shutil
import subprocess
from contextlib import suppress

import pytest

from agent_memory import MemoryAPI, Unavailable
from agent_memory.client import control
from agent_memory.install import connections
from cortexdb import Cortex, StoreUnavailable
from tests.support.backups import delete_at_once, findings, opened
from tests.support.service import cli, eventually, files_holding, texts

pytestmark = pytest.mark.slow


def shell(command):
    """In another process: closing a database's file in this one would drop SQLite's locks on it."""
    subprocess.run(["sh", "-ec", command], check=True)


def titles(api):
    return sorted(task["title"] for task in api.task_list())


def test_nothing_is_lost_whatever_is_deleted_or_replaced(service, api, home):
    losses = [
        "rm -rf ~/.gemini",
        "rm -rf ~/.cortexdb",
        "rm -rf ~/.gemini ~/.cortexdb",
        "rm ~/.gemini/memory/taskqueue.db",
        "rm ~/.cortexdb/agent_system.db-wal",
        "mv ~/.gemini ~/moved",
        "rm -rf ~/.gemini; cp -r ~/moved ~/.gemini",
    ]
    stored = []
    for loss in losses:
        for moment in ("before", "after"):
            stored.append(f"{moment} {loss}")
            api.task_push(stored[-1])
            api.remember(stored[-1])
            if moment == "before":
                api.write_knowledge("last", f"{loss}\n")
                shell(loss)
        assert api.get_knowledge("last") == f"{loss}\n"
        assert "while Atlas ran" in api.get_context(), loss
    assert "while Atlas ran" in findings("recovery")
    assert b"rm -rf" in opened(api.backup()["path"], service.settings.backup_key)["memory/knowledge/last.md"]
    service.restart()
    assert titles(api) == sorted(texts(api.list_memories("note"))) == sorted(stored)
    assert list(service.settings.aside_dir.glob("*/memory/taskqueue.db"))


def test_notes_links_and_launchers_come_back_as_they_were(service, api, home):
    memory = service.settings.memory_dir
    (home / ".claude").mkdir()
    connections.connect(service.settings, connections.found(service.settings))
    (home / "vault").mkdir()
    (memory / "projects").rmdir()
    (memory / "projects").symlink_to(home / "vault")
    api.write_warm("app", "In the vault.\n")
    for name in ("deleted", "forgotten", "kept"):
        api.write_knowledge(name, f"The {name} quokka sleeps here.\n")
    os.utime(memory / "knowledge/kept.md", (0, 1_000_000_000))
    (memory / "hot.md").write_text(api.get_hot() + "\nMy own line.\n")
    api.backup()
    (memory / "knowledge/deleted.md").unlink()
    api.reindex()
    found = {each["source"]: each["id"] for each in api.recall("quokka")}
    api.forget(found["knowledge/forgotten.md"])

    delete_at_once(home / ".gemini")
    eventually((memory / "agent_memory_hook.py").exists)  # though nobody asks it anything

    assert [(note["slug"], note["modified"][:4]) for note in api.list_knowledge()] == [("kept", "2001")]
    assert [each["id"] for each in api.recall("quokka")] == [found["knowledge/kept.md"]]
    assert "My own line." in api.get_hot()
    assert (memory / "projects").readlink() == home / "vault"
    assert files_holding(home, "forgotten quokka") == []


def test_a_service_that_is_stopped_at_once_puts_its_files_back_first(service, api):
    api.task_push("tag the release")
    shell("rm -rf ~/.gemini")
    service.restart()
    assert titles(api) == ["tag the release"]


def test_writes_are_refused_until_the_files_can_be_put_back(service, api, home):
    api.task_push("before")
    shell("rm -rf ~/.gemini; touch ~/.gemini")
    with pytest.raises(Unavailable, match="cannot put them back"):
        api.task_push("refused")
    (home / ".gemini").unlink()

    def once_answered():
        with suppress(Unavailable):
            return titles(api)

    assert eventually(once_answered) == ["before"]


def test_a_database_that_is_overwritten_in_place_comes_from_the_backup(service, api):
    api.task_push("backed up")
    api.backup()
    shell("echo oops > ~/.gemini/memory/taskqueue.db; : > ~/.gemini/memory/taskqueue.db-wal")
    api.task_push("after")
    assert titles(api) == ["after", "backed up"]
    assert "taskqueue.db was" in api.get_context()


def test_purge_finds_the_service_of_a_deleted_store_and_nothing_comes_back(home):
    with MemoryAPI("ana", "global", timeout=60) as api:
        api.remember("the okapi is shy")
        pid = api.status()["pid"]
        shell("rm -rf ~/.gemini ~/.cortexdb")
        assert control.service_pid(api.settings) == pid
        cli("purge", "--yes")
        assert control.service_pid(api.settings) is None
    assert files_holding(home, "okapi") == []


def test_a_store_that_is_opened_directly_acknowledges_no_write_into_a_deleted_file(home):
    with Cortex(home / "store") as store:
        shutil.rmtree(home / "store")
        with pytest.raises(StoreUnavailable, match="was deleted"):
            store.remember("lost")


def test_a_folder_whose_name_is_not_utf_8_is_put_back_and_named_in_the_brief(services, home):
    folder = home / os.fsdecode(b"m\xe9moire")
    api = services(AGENT_MEMORY_DIR=folder).api()
    api.task_push("tag the release")
    delete_at_once(folder)
    assert ["m\\xe9moire was deleted" in api.get_context() for _ in range(2)] == [True, False]
    assert titles(api) == ["tag the release"]

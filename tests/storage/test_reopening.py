"""The store is reopened, after a step of the clock or a deletion, in the middle of other work."""

import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest

from agent_memory.backups import keys, ledger
from agent_memory.storage.custody import File
from tests.support.service import eventually, files_holding, texts

pytestmark = pytest.mark.slow

HOUR = 3600
SECRET = "the quokka sleeps under the third floorboard"


def test_the_command_that_erased_a_secret_does_not_bring_it_back(service, api, converse, home):
    talk = converse()
    talk.begin()
    api.erase(SECRET)
    service.set_clock(-HOUR)
    talk.run(f"agent-memory erase '{SECRET}'")
    talk.finish(f"I erased {SECRET}")
    assert texts(api.get_journal(talk.id))[-1] == "I erased [FORGOTTEN]"
    assert files_holding(home, "quokka") == []


def test_an_erasure_by_id_that_is_cut_off_while_it_waits_for_a_backup_is_finished(service, api, home):
    memory = api.remember(SECRET)
    api.task_push(f"Check that {SECRET}")
    service.run(service.orchestrator.hub.backup_lock.acquire())
    with ThreadPoolExecutor() as pool:
        erasing = pool.submit(service.api().erase, id=memory["id"])
        eventually(lambda: not api.list_memories())
        service.set_clock(-HOUR)
        assert erasing.result()["remains"] == []
    assert files_holding(home, "quokka") == []


def test_a_restore_does_not_repeat_an_erasure_whose_time_has_moved(service, api):
    api.erase(SECRET)
    api.remember(f"After all, {SECRET}")
    api.backup()
    service.set_clock(-HOUR)
    api.erase("the wombat digs")  # which brings the ledger up to date
    (path,) = service.settings.backup_dir.glob("*.ledger")
    assert len(ledger.read(path, keys.own(service.settings))) == 2

    service.stop()
    shutil.rmtree(service.settings.cortex_dir)
    service.start()
    assert texts(api.list_memories()) == [f"After all, {SECRET}"]


def test_no_copy_that_a_rescue_would_put_back_holds_an_erased_text(service, api):
    api.write_knowledge("zoo", f"# {SECRET}\n")
    manifest = service.settings.memory_dir / "knowledge/MANIFEST.md"
    eventually(lambda: manifest.exists() and "quokka" in manifest.read_text())
    service.restart()
    api.erase(SECRET)
    copies = dict(service.orchestrator.hub.custody.copies)
    notes = {path.name: copy.data for path, copy in copies.items() if isinstance(copy, File)}
    assert "zoo.md" in notes
    assert [name for name, data in notes.items() if b"quokka" in data] == []

"""What was forgotten or erased stays gone after a restore, and no more than that."""

import json
import shutil

import pyrage
import pytest

from agent_memory.backups import keys, ledger
from agent_memory.backups.backup import take_backup
from agent_memory.backups.unpacked import UnpackedBackup
from tests.support.repos import Repo
from tests.support.service import files_holding, texts

pytestmark = pytest.mark.slow

SECRET = "the quokka sleeps under the third floorboard"


def back_up(service):
    return take_backup(service.settings, "regular", service.now())


def lose_the_store(service):
    service.stop()
    for folder in (service.settings.cortex_dir, service.settings.memory_dir):
        shutil.rmtree(folder)


def the_ledger(service):
    (path,) = service.settings.backup_dir.glob("*.ledger")
    return path, pyrage.decrypt(path.read_bytes(), keys.own(service.settings)).decode()


@pytest.mark.parametrize("request_", ["forget", "erase"])
def test_a_text_that_was_only_said_before_the_backup_stays_gone_with_the_same_reach(
    service, api, converse, home, request_
):
    here, there = converse(), converse(folder=Repo(home / "shop").path)
    here.begin(f"Before we start, note that {SECRET} and then {'fix the long list of typos, ' * 9}please")
    here.finish(f"{'Noted. ' * 51}So {SECRET}.")  # which a summary cuts short
    there.begin("Count the wombats in the north paddock")
    there.finish()
    task = api.task_push("Count the wombats in the north paddock")
    api.write_knowledge("count", "## Zoo\nCount the wombats in the north paddock\n")
    api.reindex()
    assert "floorboard" in api.get_hot()
    back_up(service)
    for text in (SECRET, task["title"]):
        api.erase(text) if request_ == "erase" else api.forget(api.remember(text)["id"])
    assert "quokka" not in the_ledger(service)[1]

    lose_the_store(service)
    service.start()

    assert files_holding(home, "quokka") == []
    assert "note that [FORGOTTEN] and then fix" in api.get_context()
    if request_ == "erase":
        assert files_holding(home, "wombats") == []
    else:
        assert api.task_get(task["id"])["title"] == task["title"]
        assert task["title"] in api.get_knowledge("count")
        assert texts(service.api("ana", home / "shop").get_journal(there.id))[0] == task["title"]


def test_recovering_one_file_spares_what_was_said_again_in_the_others(service, api, converse):
    api.task_push("tag the release")
    memory = api.remember(SECRET)
    back_up(service)
    api.forget(memory["id"])
    conversation = converse()
    conversation.begin(SECRET)
    service.stop()
    (service.settings.memory_dir / "taskqueue.db").unlink()
    service.start()
    assert texts(api.get_journal(conversation.id)) == [SECRET]


def test_a_ledger_of_tombstones_alone_as_the_first_release_wrote_still_applies(service, api, converse, home):
    conversation, later = converse(), "The wombat hides the spare key in the drawer."
    in_passing = "The okapi payroll runs through Lisbon"
    conversation.begin(f"Note that {SECRET}, please, and since {in_passing.lower()} we must hurry")
    conversation.finish(f"Noted. {later}")
    memory = api.remember(SECRET)
    back_up(service)
    api.forget(memory["id"])
    for text in (later, in_passing):
        api.forget(api.remember(text)["id"])
    lose_the_store(service)
    path, text = the_ledger(service)
    tombstones, _ = ledger.split(set(map(tuple, json.loads(text))))
    path.write_bytes(pyrage.encrypt(json.dumps(tombstones).encode(), [keys.own(service.settings)[0].to_public()]))
    service.start()
    assert [(word, path) for word in ("quokka", "wombat", "okapi") for path in files_holding(home, word)] == []
    assert "and since [FORGOTTEN] we must hurry" in api.get_context()


def test_with_the_ledger_lost_too_the_newest_backup_says_what_was_forgotten(service, api, home):
    api.task_push(f"Check that {SECRET}")
    old = back_up(service)
    api.erase(SECRET)
    take_backup(service.settings, "regular", service.now(), rotate=False)
    lose_the_store(service)
    the_ledger(service)[0].unlink()
    unpacked = UnpackedBackup.first_good(service.settings, [old.path], keys.own(service.settings))
    assert files_holding(home, "quokka")
    unpacked.forget_again()
    assert files_holding(home, "quokka") == []

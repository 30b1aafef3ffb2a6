"""Programs written against a release keep working, and what it stored opens whole. See freeze.py."""

import json
import os
import tarfile
import time
from collections import Counter
from pathlib import Path

import pyrage
import pytest

from agent_memory import __version__, config
from agent_memory.backups import archive, contents, keys
from tests.release import sample, surface
from tests.support.service import Service, cli, texts

RELEASES = sorted(path.parent for path in Path(__file__).parent.glob("*/surface.json"))


@pytest.fixture(params=RELEASES, ids=lambda folder: folder.name)
def release(request):
    return request.param


def recorded(release, name):
    return json.loads((release / name).read_bytes())


def as_it_was(now, then):
    """`now`, without the keys that later releases have added."""
    if isinstance(now, dict) and isinstance(then, dict):
        return {key: as_it_was(now[key], then[key]) for key in then if key in now}
    if isinstance(now, list) and isinstance(then, list) and len(now) == len(then):
        return list(map(as_it_was, now, then))
    return now


@pytest.fixture
def start_then(release, home):
    """Starts a service whose clock stands where the release's did, so that nothing has expired."""
    service = Service(config.load())
    service.advance(recorded(release, "answers.json")["at"] - time.time())
    yield lambda: service.start().api("ana", "app")
    service.stop()


def test_this_version_is_recorded():
    assert __version__ in [folder.name for folder in RELEASES]


def test_all_that_a_release_offered_is_still_offered(release):
    assert list(surface.breaks(recorded(release, "surface.json"), surface.present())) == []


def test_a_break_is_noticed_and_an_addition_is_none():
    old = {"f": {"order": ["a", "b"], "needs": ["a"], "has": ["b=1"]}, "g": {}}
    grown = {"f": {"order": ["a", "b", "c"], "has": ["b=1", "c=2"]}, "g": {}, "h": {}}
    broken = {"f": {"order": ["b", "a"], "needs": ["a", "b"], "has": ["b=2"]}}
    assert [len(list(surface.breaks(old, new))) for new in (grown, broken)] == [0, 4]


def test_released_migrations_are_never_changed(release):
    def by_name(digests):  # a folder of migrations may move
        return Counter((path.rpartition("/")[2], digest) for path, digest in digests.items())

    assert by_name(recorded(release, "migrations.json")) <= by_name(sample.migrations())


def test_a_released_store_opens_whole(release, start_then):
    settings = config.load()
    with tarfile.open(release / "store.tar.gz") as tar:
        for member in (member for member in tar if member.name != archive.MANIFEST):
            contents.place(settings, member.name).parent.mkdir(parents=True, exist_ok=True)
            contents.place(settings, member.name).write_bytes(tar.extractfile(member).read())
            os.utime(contents.place(settings, member.name), (member.mtime, member.mtime))
    api = start_then()

    assert set(api.ping().values()) == {"running"}
    for (operation, *arguments), then in recorded(release, "answers.json")["answers"]:
        assert then, operation
        assert as_it_was(getattr(api, operation)(*arguments), then) == then, operation
    assert [texts(api.recall(query))[0] for query in ("valkey", "连接")] == [
        "The cache is Valkey",
        "修复了数据库连接超时",
    ]
    api.reindex()
    assert [each["source"] for each in api.recall("twice")] == ["knowledge/tides.md#Tides"]
    assert texts(api.lessons_for(command="make clean")) == ["Never run `make clean`"]
    assert api.coord_claim("ana", "docs/a.md")["holder"] == "bo"
    project = next(each["id"] for each in api.list_projects() if each["name"] == "app")
    old = {"type": "memory", "id": "a-copy", "text": sample.FORGOTTEN, "project": project}
    old |= dict.fromkeys(("at", "created_at"), "2020-01-01T00:00:00Z")
    assert api.import_records([old])["added"] == 0


def test_a_released_backup_can_be_opened(release, home):
    [key] = keys.own(config.load())
    (home / "backup").write_bytes(pyrage.encrypt((release / "store.tar.gz").read_bytes(), [key.to_public()]))
    with tarfile.open(release / "store.tar.gz") as tar:
        assert [archive.MANIFEST, *archive.unpack(home / "backup", [key], home).files] == tar.getnames()


def test_a_released_export_is_imported_whole(release, start_then):
    api = start_then()
    cli("import", "atlas", release / "export.jsonl")
    for question, then in recorded(release, "answers.json")["answers"]:
        if question[0] == "list_memories":
            assert texts(api.list_memories(question[1])) == texts(then)

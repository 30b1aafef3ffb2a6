"""Work on one note looks at that note alone, however many others there are."""

import os

import pytest

from agent_memory.hub.bus import Topic
from agent_memory.notes import files, reader
from agent_memory.notes.indexer import NoteIndexer
from tests.support.service import eventually, texts

pytestmark = pytest.mark.slow


def record_reports(monkeypatch):
    """The labels of the files that the indexer is told of by name."""
    reported, notes_changed = set(), NoteIndexer.notes_changed

    def recording(indexer, labels):
        notes_changed(indexer, labels)
        reported.update(labels)

    monkeypatch.setattr(NoteIndexer, "notes_changed", recording)
    return reported


@pytest.mark.parametrize("is_linked", [False, True])
def test_writing_appending_renaming_and_deleting_touch_no_other_note(services, home, monkeypatch, is_linked):
    monkeypatch.setattr(reader, "_DELAY_PER_NOTE", 60)  # the generated pages, which cover all, come later
    monkeypatch.setattr(files, "FEW", 10)
    folder = home / ".gemini/memory/knowledge"
    folder.parent.mkdir(parents=True)
    if is_linked:
        (home / "vault").mkdir()
        folder.symlink_to(home / "vault")
    (folder / "sub").mkdir(parents=True)
    for number in range(20):
        (folder / f"other-{number}.md").write_text(f"Other {number}")
    (folder / "warm-up.md").write_text("Warm")
    reported = record_reports(monkeypatch)
    service = services()
    api, bus = service.api(), service.orchestrator.hub.bus

    def found(word, expected):
        eventually(lambda: texts(api.recall(word)) == expected)

    def is_idle():
        return not any(map(bus.behind, (Topic.FILES, Topic.NOTES, Topic.KNOWLEDGE, Topic.HOT_FILES)))

    def touch_is_reported(name):
        os.utime(folder / name)
        return f"knowledge/{name}" in reported

    # A watch begins with a rescan, at a moment of its own. Only after that does it report a file by name.
    found("warm", ["Warm"])
    eventually(lambda: touch_is_reported("warm-up.md"))
    eventually(is_idle)
    # Reports come in order, so this one follows those of all that the service has written meanwhile.
    os.utime(folder / "other-0.md")
    eventually(lambda: "knowledge/other-0.md" in reported and is_idle())

    api.read_knowledge("warm-up")
    touched = []

    def counting(real):
        return lambda path, *arguments, **options: touched.append(str(path)) or real(path, *arguments, **options)

    for name in ("stat", "lstat"):
        monkeypatch.setattr(os, name, counting(getattr(os, name)))

    assert api.read_knowledge("warm-up")["text"] == "Warm"
    api.write_knowledge("sub/fruit", "Kiwi")
    assert texts(api.recall("kiwi")) == ["Kiwi"]
    assert api.get_knowledge("sub/fruit").strip() == "Kiwi"
    with (folder / "sub/fruit.md").open("a") as note:
        note.write("\n# More\nMango")
    found("mango", ["More\nMango"])
    (folder / "sub/fruit.md").rename(folder / "moved.md")
    eventually(lambda: [each["source"] for each in api.recall("kiwi")] == ["knowledge/moved.md"])
    (folder / "moved.md").unlink()
    found("kiwi", [])
    with (folder.parent / "hot.md").open("a") as hot:
        hot.write("Papaya\n")
    found("papaya", ["Papaya"])
    eventually(lambda: api.status()["pending_index"] == 0)

    assert any("fruit" in path for path in touched)
    assert [path for path in touched if "other-" in path] == []

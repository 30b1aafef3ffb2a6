"""Work on one note looks at that note alone, however many others there are."""

import os

import pytest

from agent_memory.hub.bus import Topic
from agent_memory.notes import files, reader
from tests.support.service import eventually, texts


@pytest.mark.parametrize("is_linked", [False, True])
def test_writing_appending_renaming_and_deleting_touch_no_other_note(services, home, monkeypatch, is_linked):
    monkeypatch.setattr(reader, "_DELAY_A_NOTE", 60)  # the generated pages, which cover all, come later
    monkeypatch.setattr(files, "FEW", 10)
    folder = home / ".gemini/memory/knowledge"
    folder.parent.mkdir(parents=True)
    if is_linked:
        (home / "vault").mkdir()
        folder.symlink_to(home / "vault")
    (folder / "sub").mkdir(parents=True)
    for number in range(20):
        (folder / f"other-{number}.md").write_text(f"Other {number}")
    service = services()
    api, bus = service.api(), service.orchestrator.hub.bus

    def found(word, expected):
        eventually(lambda: texts(api.recall(word)) == expected)

    for word in ("first", "second"):  # once the watcher has reported these, its look at all files is over
        (folder / "warm-up.md").write_text(word)
        found(word, [word])
    eventually(lambda: not (bus.behind(Topic.FILES) or bus.behind(Topic.KNOWLEDGE)))

    api.read_knowledge("warm-up")
    touched = []

    def counting(real):
        return lambda path, *arguments, **options: touched.append(str(path)) or real(path, *arguments, **options)

    for name in ("stat", "lstat"):
        monkeypatch.setattr(os, name, counting(getattr(os, name)))

    assert api.read_knowledge("warm-up")["text"] == "second"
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
    eventually(lambda: api.status()["pending_index"] == 0)

    assert any("fruit" in path for path in touched)
    assert [path for path in touched if "other-" in path] == []

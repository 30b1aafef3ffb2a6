"""A file that was imported before: by 0.1.0, or with a date that could not be read."""

import sqlite3
from contextlib import closing

from tests.support.imports import counts, current, run, write


def test_a_corrected_date_moves_the_memories_and_their_history(api, home):
    def note(date, first):
        return write(home / "notes/a.md", f"---\ndate: {date}\n---\n# A\n{first}\n# B\nTwo\n# C\nThree")

    run(api, "markdown", note("05/03/2024", "One"))
    run(api, "markdown", note("05/03/2024", "Uno"))
    before = current(api)
    revised = api.revise(before["C\nThree"]["id"], "Mine")

    assert counts(run(api, "markdown", note("2024-03-05T12:00Z", "Eins"))) == {"updated": 2, "unchanged": 1}
    after = current(api)
    assert after["B\nTwo"]["id"] == before["B\nTwo"]["id"]
    assert [after[text]["at"][:16] for text in ("A\nEins", "B\nTwo")] == ["2024-03-05T12:00"] * 2
    assert [each["text"] for each in api.history(after["A\nEins"]["id"])] == ["A\nOne", "A\nUno", "A\nEins"]
    assert [found["text"] for found in api.recall("One Uno Eins", as_of="2024-04-01")] == ["A\nEins"]
    assert api.get(revised["id"])["at"] == revised["at"]
    assert counts(run(api, "markdown", note("2024-06-01", "Eins"))) == {"updated": 2, "unchanged": 1}
    assert current(api)["B\nTwo"]["at"][:7] != "2024-03"
    assert api.recall("One Uno Eins Two", as_of="2024-04-01") == []
    assert [found["text"] for found in api.recall("One Uno Eins", as_of="2024-07-01")] == ["A\nEins"]


def test_a_later_date_of_editing_moves_only_the_sections_that_it_is_about(api, home):
    def months(updated, first):
        run(api, "markdown", write(home / "a.md", f"---\nupdated: {updated}-15\n---\n# A\n{first}\n# B\nTwo"))
        return [current(api)[text]["at"][:7] for text in (f"A\n{first}", "B\nTwo")]

    assert months("2023-01", "One") == ["2023-01", "2023-01"]
    assert months("2024-01", "One") == ["2024-01", "2024-01"]
    assert months("2024-03", "Uno") == ["2024-03", "2024-01"]
    assert months("2024-05", "Uno") == ["2024-05", "2024-01"]
    assert [found["text"] for found in api.recall("One Uno", as_of="2024-04-01")] == ["A\nOne"]


def test_what_the_first_release_imported_gets_its_date_and_is_otherwise_unchanged(services, repo, home):
    note = write(home / "notes/a.md", "---\ndate: 2024/03/05\n---\nNote n26 with date 2030-01-01")
    service = services()
    run(service.api("ana", repo.path), "markdown", note)
    service.stop()
    with closing(sqlite3.connect(service.settings.cortex_dir / "agent_system.db")) as db, db:
        as_released = '{"imported": "fddc664fa7db7df118f82ce7"}'  # what 0.1.0 stores for this text
        db.execute("UPDATE memories SET at = created_at, details = ? WHERE category = 'note'", (as_released,))
        db.execute("UPDATE bookmarks SET position = json_remove(position, '$[7]') WHERE name GLOB 'markdown:*'")

    api = services().api("ana", repo.path)
    (before,) = current(api).values()
    assert counts(run(api, "markdown", note)) == {"updated": 1}
    (after,) = current(api).values()
    assert (after["id"], after["at"][:7]) == (before["id"], "2024-03")
    assert counts(run(api, "markdown", note, reset=True)) == {"unchanged": 1}

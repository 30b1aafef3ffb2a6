"""Why an agent waits, and why its command failed, follow the rules of the journal."""

from agent_memory.conversations.entries import shortened
from tests.support.service import files_holding


def test_neither_tells_of_what_is_excluded_or_echoed(services, repo, home, converse, monkeypatch):
    monkeypatch.setenv("AGENT_EXCLUDE", "vault")
    service = services()
    api, conversation = service.api("ana", repo.path), converse()
    conversation.begin()
    conversation.send("PermissionRequest", tool_name="Bash", tool_input={"command": "cat zanzibar", "cwd": "vault"})
    assert [(each["waiting_for"], each["waiting_reason"]) for each in api.coord_who()] == [("permission", "Bash")]

    conversation.run("make", "vault/db.yml:3: error: invalid value zanzibar\nerror: no rule for all", failed=True)
    assert api.get_journal(conversation.id)[-1]["output"] == ""
    conversation.finish("Done.\nAtlas: is it zanzibar?")
    service.stop()
    assert files_holding(home, "zanzibar") == []


def test_a_long_text_is_cut_without_showing_what_is_private_or_secret():
    filler = "Some words.\n" * 40_000
    text = shortened(f"Start\n{filler}<private>{filler}zanzibar</private>\nDB_PASSWORD=zanzibar\nEnd")
    assert (text[:5], text[-26:], "zanzibar" in text) == ("Start", "DB_PASSWORD=[REDACTED]\nEnd", False)
    assert shortened(text) == text


def test_the_ends_of_one_long_line_stay():
    text = shortened(f"A 始{'字' * 50_000}終\nThanks")
    assert (text[:4], text[-9:]) == ("A 始字", "字終\nThanks")

import pytest

from tests.e2e.steps import Create, Delegate, Run, Say, Use
from tests.support.service import cli, eventually

BRIEF = "# Brief: app"


def test_work_in_one_client_is_in_the_brief_of_another(client, other):
    other.converse(
        "Add a parser for invoices",
        Create("invoice_parser.py", "FIELDS = []"),
        Say("The parser reads headers; line items are still missing."),
    )

    brief = client.converse("Hello").opening.partition(BRIEF)[2]

    assert "Add a parser for invoices" in brief
    assert "invoice_parser.py" in brief
    assert "line items are still missing" in brief


def test_state_survives_compaction(client):
    """It takes two turns, since Gemini compacts only what came before a prompt, and keeps the last 30%."""
    client.converse("Move the ledger to integer cents", Create("cents.py", "CENTS = 100"), Run("seq 3000"))

    model = client.converse("Carry on", Run("echo full", fills_context=True), Run("echo afterwards"), resume=True)

    assert model.compacted_after == 1
    brief = "\n".join(model.results).partition(BRIEF)[2]
    assert "Move the ledger to integer cents" in brief
    assert "cents.py" in brief


def test_what_was_said_is_kept_once_by_the_hooks_and_an_import(client, api):
    def kept():
        eventually(lambda: not api.status()["pending_index"])
        return [passage["details"]["origin"] for passage in api.list_memories("passage")][::-1]

    client.converse("Move the ledger to integer cents", Run("seq 3000"), Say("Floats lost a cent in every hundred."))
    client.converse("go on", Run("echo full", fills_context=True), Run("echo afterwards"), resume=True)
    assert kept() == ["prompt", "closing", "compaction"]

    cli("import", "transcripts", env=client.environment())
    assert kept() == ["prompt", "closing", "compaction"]


def test_mcp_tools_answer_and_store(client, api):
    stored = api.remember("The staging database listens on port 6543")
    present = []

    model = client.converse(
        "Hello",
        Use("recall", {"query": "staging database"}),
        Use("decide", {"text": "Keep one database", "rationale": "It is cheaper"}),
        lambda: present.extend(api.coord_who()),
    )

    assert f"port 6543 ({stored['id']}, " in model.results[0]
    [decision] = api.list_memories("decision")
    assert f"Decision recorded as {decision['id']}" in model.results[1]
    assert decision["author"] == present[0]["agent"]


@pytest.mark.parametrize("client", ["claude-code", "codex"], indirect=True)  # Gemini has no hook for it
def test_a_subagent_gets_a_short_brief(client, api):
    api.lesson("Amounts are integer cents, never floats")

    model = client.converse("Split up the work", Delegate("Count the modules"))

    assert "Amounts are integer cents" in model.briefings[0].partition(BRIEF)[2]
    assert "## Recent commits" in model.opening
    assert "## Recent commits" not in model.briefings[0]


def test_past_transcripts_are_imported_once(client, api):
    cli("disconnect", client.name)
    client.converse("Rename the billing module", Create("payments.py", "RATE = 1"), Say("It is now called payments."))
    assert api.list_memories("session") == []

    cli("import", "transcripts")
    cli("import", "transcripts")

    [session] = api.list_memories("session")
    assert "Rename the billing module" in session["text"]
    assert "It is now called payments." in session["text"]
    assert session["files"] == ["payments.py"]

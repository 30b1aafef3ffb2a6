import sys
from pathlib import Path

from agent_memory import config
from agent_memory.client import control
from tests.e2e.steps import Create, Run, Say, Use
from tests.support.service import eventually


def test_a_file_that_another_conversation_is_editing_is_not_written_until_its_turn_ends(client, other, api, repo):
    seen = {}

    def meanwhile():
        [seen["claim"]] = api.coord_claims()
        (
            repo.path / "rates.py"
        ).unlink()  # or a client's own rule, to read a file before writing it, could be the cause
        [seen["refusal"]] = client.converse("Set the rate", Create("rates.py", "RATE = 2")).results
        seen["written"] = (repo.path / "rates.py").exists()

    other.converse("Rework the rates", Create("rates.py", "RATE = 1"), meanwhile)

    assert not seen["written"]
    assert seen["claim"]["holder"] in seen["refusal"].partition("Atlas:")[2]
    assert api.coord_claims() == []


def test_only_the_claims_of_others_stop_an_edit(client, api, repo):
    api.coord_claim("dana", "theirs.py", reason="splitting it in two")
    held = {}

    model = client.converse(
        "Hello",
        Use("claims", {"action": "claim", "resource": "by_mcp.py"}),
        Run(f"{Path(sys.executable).with_name('agent-memory')} claim by_cli.py"),
        lambda: held.update({claim["resource"]: claim["holder"] for claim in api.coord_claims()}),
        Create("by_mcp.py", "A = 1"),
        Create("by_cli.py", "B = 2"),
        Create("theirs.py", "C = 3"),
    )

    assert held.keys() == {"theirs.py", "by_mcp.py", "by_cli.py"}, model.results[:2]
    assert held["by_mcp.py"] == held["by_cli.py"]
    assert {path.name for path in repo.path.glob("*.py")} == {"by_mcp.py", "by_cli.py"}
    assert "dana" in model.results[-1]
    assert "splitting it in two" in model.results[-1]


def test_a_loop_gets_its_mayday(client):
    model = client.converse("Hello", *[Run("ls no-such-folder")] * 3)

    assert ["MAYDAY:" in result for result in model.results] == [False, False, True]
    assert "ls no-such-folder" in model.results[2].partition("MAYDAY:")[2]


def test_mail_reaches_a_working_agent_once(client, api):
    def write_to_it():
        [agent] = api.coord_who()
        api.msg_send("dana", agent["agent"], "Hold the release", "The changelog is not ready")

    model = client.converse("Hello", Run("echo one"), write_to_it, Run("echo two"), Run("echo three"))

    assert ["The changelog is not ready" in result for result in model.results] == [False, True, False]


def test_a_turn_with_the_service_stopped_ends_normally_and_is_remembered_later(client, api, repo):
    def stop():
        control.stop(config.load())

    stop()
    model = client.converse(
        "Hello", stop, Run("echo $((6 * 7))"), stop, Create("a.py", "A = 1"), stop, Say("All done.")
    )

    assert "42" in model.results[0]
    assert (repo.path / "a.py").read_text() == "A = 1\n"
    assert "All done." in model.printed
    eventually(lambda: [session["files"] for session in api.list_memories("session")] == [["a.py"]])

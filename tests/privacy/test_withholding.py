"""What an agent repeats of private or excluded text reaches no file, by any route."""

import pytest

from agent_memory import config
from agent_memory.client import control
from agent_memory.projects.exclusion import mentions_excluded, quotes_excluded
from tests.support.service import eventually, files_holding

EXCLUDED = ["hr", "*.pem"]
PRIVATE = "Fix the payslip rounding <private>Bob earns zanzibar</private> in the exporter"
REPEATED = "Root cause: the zanzibar salary is stored as a float.\nShall I change zanzibar?"
OPEN = "Root cause: the importer splits each row at every comma."
ERROR = "ModuleNotFoundError: No module named 'zanzibar'"


def holding(settings):
    return files_holding(settings.cortex_dir, "zanzibar") + files_holding(settings.memory_dir, "zanzibar")


def list_todos(agent):
    agent.use("TodoWrite", {"todos": [{"content": "Set Eve to zanzibar", "status": "pending"}]}, "", False)


@pytest.mark.parametrize(
    ("prose", "is_named"),
    [
        ("Look at @hr/pay.csv and explain", True),
        ("What is in @hr?", True),
        ("Rotate **server.pem**.", True),
        ("See `hr` first", True),
        ("まずhr/pay.csvを見て", True),
        ("Ask hr. It takes 1 hr, see shr/pay.csv or ana@hr", False),
    ],
)
def test_prose_names_a_path_but_not_by_a_bare_word(prose, is_named):
    assert mentions_excluded(EXCLUDED, prose, "/work/app") == is_named


@pytest.mark.parametrize(
    ("output", "is_quoted"),
    [
        ("a.py:1:bonus\n./hr/pay.csv:Hal,9", True),
        ("Output: hr/pay 2024.csv:3:Hal,9", True),
        ('{"lines": "a.py:x\\nhr/pay.csv:Hal"}', True),
        ("--- a/hr/pay.csv\n+Hal,9", True),
        ("==> keys/a.pem <==\nMIIE", True),
        ("hr\nhr/pay.csv\nserver.pem\nhr: 3 files\na.py:import hr", False),
    ],
)
def test_output_quotes_a_file_but_not_by_listing_it(output, is_quoted):
    assert quotes_excluded(EXCLUDED, output, "/work/app") == is_quoted


def test_what_the_agent_repeats_is_stored_nowhere_and_it_is_still_guarded(services, repo, converse):
    service = services(AGENT_EXCLUDE="hr, *.pem")
    api = service.api("ana", repo.path)
    sightings = [
        lambda agent: agent.prompt(PRIVATE),
        lambda agent: agent.use("Read", {"file_path": str(repo.path / "hr/pay.csv")}, "Carol,zanzibar", False),
        lambda agent: agent.prompt("Look at @hr/zanzibar.csv and explain why the import is broken"),
        lambda agent: agent.run("grep -r bonus .", "./hr/pay.csv:Hal,zanzibar"),
    ]
    for number, see in enumerate(sightings):
        agent = converse()
        agent.begin(f"From now on never run `deploy{number}`.")
        see(agent)
        list_todos(agent)
        assert agent.run(f"deploy{number} zanzibar").startswith("STOPPED")
        assert "MAYDAY" in "".join(agent.run("./pay zanzibar", ERROR, failed=True) for _ in range(5))
        agent.run("pip install zanzibar")
        agent.run("./pay zanzibar")
        agent.write(f"exporter{number}.py")
        assert f"exporter{number}.py" in str(api.coord_claims())
        agent.asks_permission("./pay zanzibar")
        agent.asks("Is it zanzibar?")
        agent.send("UserPromptSubmit", prompt="Look for zanzibar", agent_id="child")
        agent.finish(REPEATED)
        api.notify({"type": "agent-turn-complete", "last-assistant-message": REPEATED}, session_id=agent.id)
        assert api.get_session(agent.id)["files"] == [f"exporter{number}.py"]

        agent.prompt("Now find out why the importer drops rows")
        list_todos(agent)
        agent.send("PostCompact", compact_summary=REPEATED)
        agent.finish(OPEN)
        assert "every comma" in api.get_session(agent.id)["summary"]
        agent.send("SessionEnd")
    eventually(lambda: api.recall("comma"))
    service.stop()
    assert holding(service.settings) == []


def test_a_turn_stays_withheld_in_the_spool(services, repo, converse):
    first = services()
    begun_before, begun_after = converse(), converse()
    begun_before.begin(PRIVATE)
    first.stop()
    with control.exclusively(config.load()):
        begun_after.prompt(PRIVATE)
        for agent in (begun_before, begun_after):
            agent.run("./pay zanzibar", ERROR, failed=True)
            agent.finish(REPEATED)
        begun_after.prompt("Now the importer")
        list_todos(begun_after)
        begun_after.finish(OPEN)
        converse(AGENT_EXCLUDE="hr").prompt("Look at @hr/zanzibar.csv")
        assert holding(first.settings) == []
    api = services().api("ana", repo.path)
    api.drain_spool()
    said = [entry["text"] for entry in api.get_journal(begun_after.id)]
    assert said[1:] == ["[WITHHELD]", "[WITHHELD]", "Now the importer", "", OPEN]


def test_an_import_withholds_the_same(service, api, converse):
    agent = converse()
    turns = [("user", "Mend the importer"), ("assistant", OPEN), ("user", PRIVATE), ("assistant", REPEATED)]
    common = {"sessionId": agent.id, "cwd": str(agent.folder)}
    agent.log(*({"type": role, "message": {"content": content}, **common} for role, content in turns))
    assert api.import_transcript(agent.transcript)["summaries"] == 1
    assert "every comma" in api.get_session(agent.id)["summary"]
    assert holding(service.settings) == []

"""What must stay on a member's machine is looked for in every table of the team's Postgres."""

import json

import pytest

from tests.support.model_command import ModelCommand
from tests.support.service import eventually, texts

pytestmark = pytest.mark.slow

# A model that makes a fact of each marked word that it is shown.
ECHO = """print(json.dumps({"facts": [f"Noted {w}" for w in re.findall(r"(?:PRIVATE|OPEN)[A-Z]+", read())]}))"""


def on_server(team, machine):
    machine.api.coord_who()  # which sends presence and automatic claims
    eventually(lambda: machine.api.team_status()["backlog"] == 0)
    tables = team.sql("SELECT tablename FROM pg_tables WHERE schemaname = 'atlas'")
    rows = " UNION ALL ".join(f"SELECT t::text FROM atlas.{name} t" for (name,) in tables)
    return "\n".join(row for (row,) in team.sql(rows))


def leaks(team, machine):
    return [row for row in on_server(team, machine).splitlines() if "PRIVATE" in row]


def talk(converse, machine, folder=None):
    names = ("HOME", "AGENT_SOCKET_DIR")
    return converse(folder=folder or machine.repo.path, AGENT_NAME="pen", **{n: machine.environ[n] for n in names})


@pytest.mark.parametrize("place", ["diary", "no project", "excluded"])
def test_a_turn_elsewhere_stays_out_of_a_shared_project(team, converse, tmp_path, place):
    model = ModelCommand(tmp_path / "model", ECHO)
    ana = team.found(team.machine("ana", AGENT_LLM_COMMAND=model.command, AGENT_EXCLUDE="vault"))
    away = {"diary": ana.clone("diary").path, "no project": ana.home, "excluded": ana.repo.path / "vault"}[place]
    away.mkdir(exist_ok=True)
    chat = talk(converse, ana)
    chat.prompt("Repair the OPENGOAL parser")
    chat.folder = away
    chat.prompt("Write up PRIVATEPROMPT. From now on, never mention PRIVATEORDER.")
    chat.run("touch PRIVATECOMMAND")
    chat.folder = ana.repo.path
    chat.write("parser.py")
    assert leaks(team, ana) == []

    chat.finish("PRIVATEANSWER is written.")
    assert "OPENGOAL" in ana.api.handoff("pen")["body"]
    chat.send("SessionEnd")
    eventually(lambda: "Noted OPENGOAL" in on_server(team, ana))
    assert leaks(team, ana) == []
    assert "parser.py" in on_server(team, ana)
    if place == "diary":
        assert "PRIVATEORDER" in str(ana.service.api("ana", away).list_memories("lesson"))


def test_a_request_in_another_project_is_no_reason_for_a_claim(team, converse):
    ana = team.found()
    chat = talk(converse, ana, ana.clone("diary").path)
    chat.prompt("Write up PRIVATEPROMPT")
    chat.folder = ana.repo.path
    chat.write("parser.py")
    assert "parser.py" in on_server(team, ana)
    assert leaks(team, ana) == []


@pytest.mark.parametrize("folder", ["diary", "scratch"])
def test_a_file_outside_the_project_is_not_named(team, converse, folder):
    ana = team.found()
    ana.clone("diary")
    chat = talk(converse, ana)
    chat.prompt("Repair the OPENGOAL parser")
    chat.write(ana.home / folder / "PRIVATEFILE.md")
    assert "OPENGOAL" in ana.api.handoff("pen")["body"]
    assert leaks(team, ana) == []


@pytest.mark.parametrize("how", ["join", "new only"])
def test_a_conversation_shares_only_what_follows_joining(team, converse, tmp_path, how):
    ben = team.machine("ben", AGENT_LLM_COMMAND=ModelCommand(tmp_path / "model", ECHO).command)
    chat = talk(converse, ben)
    ben.api.write_session("Got as far as PRIVATESTATE", next_steps=["PRIVATESTEP"], session_id=chat.id)
    ben.api.coord_claim("pen", "held.py", reason="PRIVATEREASON")
    chat.prompt("Look into PRIVATEPROMPT")
    chat.write("PRIVATEFILE.py")
    chat.write("both.py")
    if how == "join":
        team.found()
        team.join(ben)
    else:
        team.found(ben, share=False).api.team_share(new_only=True)
    chat.write("both.py")
    ben.api.handoff("pen")
    assert "both.py" in on_server(team, ben)
    assert leaks(team, ben) == []

    chat.finish("PRIVATEANSWER is the cause.")
    chat.prompt("Repair the OPENGOAL parser")
    chat.finish("OPENANSWER it is.")
    chat.send("SessionEnd")
    eventually(lambda: "Noted OPENGOAL" in on_server(team, ben))
    assert "Stopped with: OPENANSWER" in on_server(team, ben)
    assert leaks(team, ben) == []
    own = str(ben.api.list_memories("session"))
    assert all(word in own for word in ("PRIVATESTATE", "PRIVATEPROMPT", "PRIVATEFILE", "PRIVATEANSWER", "OPENGOAL"))
    assert "Noted PRIVATEPROMPT" in texts(ben.api.list_memories("note"))


def test_an_imported_transcript_shares_only_this_project_since_joining(team, tmp_path):
    team.found()
    ben = team.join("ben")
    app, diary = ben.repo.path, ben.clone("diary").path
    turns = [
        ("2020-01-01T00:00:00Z", app, "Look into PRIVATEEARLY"),
        (None, app, "Repair the OPENGOAL parser"),
        (None, diary, "Write up PRIVATEPROMPT. From now on, never mention PRIVATEORDER."),
    ]
    rows = [
        {"type": "user", "sessionId": "s1", "timestamp": at, "cwd": str(cwd), "message": {"content": text}}
        for at, cwd, text in turns
    ]
    (path := tmp_path / "s1.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    ben.api.import_transcript(str(path))
    assert "OPENGOAL" in on_server(team, ben)
    assert leaks(team, ben) == []


def test_a_revision_takes_no_private_text_along(team):
    team.found()
    ben = team.machine("ben")
    decision = ben.api.decide("Use x", "PRIVATEREASON")
    labelled = ben.api.remember("A fact", tags=["PRIVATETAG"], files=["PRIVATEFILE.py"], key="PRIVATEKEY")
    plain = ben.api.remember("PRIVATEWORDING")
    team.join(ben)

    again = ben.api.revise(ben.api.revise(labelled["id"], "Use y")["id"], "Use z")
    assert "team share" in again["notice"]
    kept = ben.api.revise(decision["id"], "Use y", rationale="PRIVATEREASON, as before")
    assert "team share" in kept["notice"]
    shared = ben.api.revise(ben.api.revise(kept["id"], "Use v")["id"], "Use w")
    assert ben.api.revise(shared["id"], "Use x")["text"] == "Use x"
    assert "notice" not in ben.api.revise(plain["id"], "OPENWORDING")
    assert "notice" not in ben.api.revise(ben.api.decide("Use a", "OPENREASON")["id"], "OPENCHOICE", rationale="b")
    assert all(word in on_server(team, ben) for word in ("OPENWORDING", "OPENCHOICE"))
    assert leaks(team, ben) == []
    assert "Use x\nWhy: PRIVATEREASON" in texts(ben.api.history(kept["id"]))

    ben.api.team_share()
    assert "PRIVATEREASON" in on_server(team, ben)


def test_presence_and_claims_carry_only_the_first_line(team, converse):
    ana = team.found()
    chat = talk(converse, ana)
    chat.prompt("\nRepair the parser\r\nPRIVATELINE is why")
    chat.write("parser.py")
    assert [a["work"] for a in ana.api.coord_who()] == [c["reason"] for c in ana.api.coord_claims()]
    assert "Repair the parser" in on_server(team, ana)
    assert leaks(team, ana) == []


def test_a_turn_that_codex_reports_from_another_project_stays_out(team):
    ana = team.found()
    for repo, said in ((ana.repo, "Repair the OPENGOAL parser"), (ana.clone("diary"), "Write up PRIVATEPROMPT")):
        turn = {"type": "agent-turn-complete", "thread-id": "t1", "cwd": str(repo.path)}
        ana.api.notify({**turn, "input-messages": [said], "last-assistant-message": f"Done: {said}"})
    assert "OPENGOAL" in on_server(team, ana)
    assert leaks(team, ana) == []

"""What is particular to a team. The contract that both back ends keep is in tests/daemons."""

import json
from concurrent.futures import ThreadPoolExecutor

import asyncpg
import pytest

from agent_memory import Conflict, InvalidInput, NotFound
from tests.support.service import cli, eventually

pytestmark = pytest.mark.slow


def column(rows, key):
    return [row[key] for row in rows]


def test_two_machines_never_take_one_task_or_file_whatever_their_clocks(team):
    ana, ben = team.found(), team.join("ben")
    ana.service.advance(-86_400)
    ben.service.advance(86_400)
    ids = [machine.api.task_push("work")["id"] for machine in (ana, ben) * 10]

    def work(number):
        api, agent, done = (ana, ben)[number % 2].api, f"w{number // 2}", []
        granted = api.coord_claim(agent, ("src/**", "src/a.py", "**/*.py")[number % 3])["granted"]
        while task := api.task_next(agent):
            done.append(api.task_done(agent, task["id"])["id"])
        return granted, done

    with ThreadPoolExecutor(8) as pool:
        granted, done = zip(*pool.map(work, range(8)), strict=True)
    assert sum(granted) == 1
    assert sorted(id for each in done for id in each) == sorted(ids)
    assert column(ana.api.coord_claims(), "token") == column(ben.api.coord_claims(), "token") == [1]
    ana.api.msg_send("a", "b", "by whose clock?")
    ana.api.coord_presence("a", "here")
    assert len(ben.api.msg_inbox("b")) == len(ben.api.coord_who()) == 1
    with ThreadPoolExecutor() as pool:
        waits = [
            pool.submit(ben.api.task_next, "w", wait=20),
            pool.submit(ben.api.msg_inbox, "c", wait=20),
            pool.submit(ben.api.events, wait=20),
        ]
        large = "far above the limit of NOTIFY " * 2000
        ana.api.task_push("late", body=large)
        ana.api.msg_send("a", "c", "late", large)
        ana.api.publish("late", large)
        task, (message,), (event,) = (wait.result() for wait in waits)
    assert task["body"] == message["body"] == event["data"] == large
    assert task["member"] == message["member"] == event["member"] == "ana"


def test_agents_of_one_name_are_told_apart_and_a_plain_name_finds_the_only_one(team):
    ana, ben, cy = (machine.api for machine in (team.found(), team.join("ben"), team.join("cy")))
    ana.coord_claim("ci", "deploy")
    refused = ben.coord_claim("ci", "deploy")
    assert (refused["granted"], refused["holder"], refused["member"]) == (False, "ci", "ana")
    assert not ben.coord_release("ci", "deploy")["released"]
    id = cy.task_push("only ana has a ci", owner="ci")["id"]
    assert ben.task_next("ci") is None
    assert ana.task_next("ci")["id"] == id
    for meddle in (lambda: ben.task_done("ci", id), lambda: ben.task_cancel(id)):
        with pytest.raises(Conflict, match="ci@ana"):
            meddle()
    question = ben.msg_send("ci", "ci@Ana", "question")
    with pytest.raises(NotFound, match="only ci@ana"):
        ben.msg_ack("ci", question["id"])
    assert ana.msg_send("ci", "ci", "answer", reply_to=question["id"])["recipient_member"] == "ben"
    with pytest.raises(InvalidInput, match="ci@ana or ci@ben"):
        cy.msg_send("boss", "ci", "which?")
    ana.msg_ack("ci", cy.msg_send("boss", "*", "all")["id"])
    assert [column(api.msg_inbox("ci"), "subject") for api in (ana, ben)] == [["question"], ["answer", "all"]]
    ben.msg_ack("ci", ben.msg_inbox("ci")[1]["id"])
    assert sorted(cy.msg_outbox("boss")[0]["acked_by"]) == ["ci@ana", "ci@ben"]
    assert "from ci@ben" in ana_cli(team, "msg", "inbox")
    assert "[from cy]" in ana_cli(team, "task", "list")


def ana_cli(team, *arguments):
    return cli(*arguments, "--agent", "ci", cwd=team.founder.repo.path, env=team.founder.environ).stdout


def test_a_member_with_psql_can_do_no_more_than_through_atlas(team):
    ana = team.found()
    secret = ana.agent("a", ana.clone("secret"))
    secret.team_share()
    ben, reader = team.join("ben", "app"), team.join("rae", "app", read_only=True)
    for api in (secret, ana.api):
        api.coord_presence("a", "work")
        api.coord_claim("a", "src/**")
        api.task_push("work")
        task, message = api.task_next("a"), api.msg_send("a", "a", "note")
        api.publish("t", 1)
    app, other = ana.team_id(), ana.team_id("secret")
    for table in ("presence", "claims", "tasks", "messages", "events", "agents"):
        assert ben.sql(f"SELECT DISTINCT project FROM atlas.{table}") == [(app,)]
        for change in (f"DELETE FROM atlas.{table}", f"UPDATE atlas.{table} SET member = 'ben'"):
            with pytest.raises(asyncpg.InsufficientPrivilegeError):
                ben.sql(change)
    change = "SELECT atlas.task_change($1, 'r', $2, 1, atlas.now(), $3)"
    for changes in (
        {"status": "done"},
        {"status": "pending"},
        {"status": "cancelled"},
        {"lease_until": 1},
        {"agent": "b"},
    ):
        with pytest.raises(asyncpg.InsufficientPrivilegeError):
            ben.sql(change, app, task["id"], json.dumps(changes))
    for machine, project in ((ben, other), (reader, app)):
        for call in ("release($1, NULL, NULL)", "post($1, 0, '[]')", "task_next($1, 'r', 'a', 1, NULL, NULL)"):
            with pytest.raises(asyncpg.InsufficientPrivilegeError):
                machine.sql(f"SELECT atlas.{call}", project)
    with pytest.raises(asyncpg.InsufficientPrivilegeError):
        ben.sql("CREATE OR REPLACE FUNCTION atlas.now() RETURNS float8 LANGUAGE sql RETURN 1e10")
    ben.sql("SELECT atlas.release($1, 'a', NULL), atlas.hand_over($1, 'a', 'b')", app)
    forged = {**message, "id": "forged", "member": "ana", "at": 0, "expires_at": 99}
    ben.sql("SELECT atlas.post($1, 0, $2)", app, json.dumps([forged, {"id": message["id"], "acked_by": ["a"]}]))
    assert [(m["member"], m["acked_by"]) for m in ana.api.msg_list()] == [("ben", []), (None, [])]
    for pattern in ("src/a.py", "**/*.py"):
        wanted = {"resource": pattern, "pattern": pattern, "holder": "a", "machine": "m"}
        ben.sql("SELECT atlas.claim($1, 1, $2, 99)", app, json.dumps(wanted))
    assert column(ana.api.coord_claims(), "resource") == ["src/**", "**/*.py"]
    assert ana.api.coord_claim("a", "src/**")["granted"]
    assert column(reader.api.task_list(), "agent_member") == ["ana"]
    api = reader.api
    for write in (lambda: api.task_next("r"), lambda: api.coord_claim("r", "x"), lambda: api.msg_send("r", "a", "x")):
        with pytest.raises(InvalidInput, match="read-only"):
            write()


def test_what_is_open_carries_over_and_comes_back(team):
    ana = team.found(share=False)
    api, ben = ana.api, team.machine("ben")
    api.task_push("leased", 1)
    leased = api.task_next("a")
    blocked = api.task_push("blocked", after=[leased["id"]])
    api.task_push("waits for a global one", after=[ana.service.api().task_push("global", owner="nobody")["id"]])
    api.coord_release("a", api.coord_claim("a", "earlier")["resource"])
    claim = api.coord_claim("a", "src/**")
    api.msg_ack("a", api.msg_send("b", "*", "freeze")["id"])
    api.publish("t", 1)
    ben.api.task_push("from before joining", owner="nobody")
    with ThreadPoolExecutor() as pool:
        racing = pool.submit(lambda: [api.task_push("racing", 9)["id"] for _ in range(20)])
        api.team_share()
    api.team_share()
    team.join(ben)
    assert set(column(ben.api.task_list(), "id")) > {leased["id"], blocked["id"], *racing.result()}
    assert (len(api.task_list()), len(ben.api.task_list())) == (24, 23)
    assert ben.api.task_get(blocked["id"])["blocked_by"] == [leased["id"]]
    assert ben.api.coord_claim("b", "src/a.py")["token"] == claim["token"]
    assert (ben.api.msg_inbox("c")[0]["acked_by"], column(ben.api.events(), "data")) == (["a"], [1])
    api.task_done("a", leased["id"], token=leased["token"])
    assert ben.api.task_next("b")["id"] == blocked["id"]
    last = ben.api.coord_claim("b", "docs")["token"]

    api.team_unshare()
    assert column(ben.api.task_list("pending"), "title") == ["from before joining"]
    assert set(column(api.task_list("pending"), "id")) > set(racing.result())
    assert eventually(lambda: column(api.task_list("dead"), "id")) == [blocked["id"]]
    assert ben.api.task_done("b", blocked["id"])["status"] == "done"
    assert eventually(lambda: len(api.coord_claims()) == 1 and api.coord_claims())[0]["token"] > last
    assert ben.api.coord_claim("b", "src/a.py")["granted"]

    own = ben.api.task_push("ben's")["id"]
    api.team_revoke("ben")
    eventually(lambda: not ben.team.member)
    assert "team's queue" in eventually(lambda: ben.api.task_list("dead"))[0]["error"]
    ben.api.task_retry(own)
    assert ben.api.task_next("b")["id"] == own

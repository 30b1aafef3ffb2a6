import json
import stat
import subprocess
import sys
import time
from datetime import datetime

import asyncpg
import pytest

from agent_memory import Conflict, InvalidInput, NotFound, Unavailable
from agent_memory.team import address, credentials, invites
from tests.support.postgres import sql
from tests.support.repos import Repo
from tests.support.service import cli, cli_json, eventually, files_holding, texts

pytestmark = pytest.mark.slow


def shared(machine):
    return {project["name"]: project["shared"] for project in machine.api.team_status()["projects"]}


def secrets_of(machine):
    return sorted(machine.settings.config_file.parent.glob("team-*"))


def share_of(machine, repo):
    return machine.team.shared(machine.service.run(machine.hub.projects.resolve({"cwd": str(repo.path)})).project)


def test_only_a_command_on_a_machine_makes_it_share(team):
    ana, ben = team.found(), team.join("ben")
    status = ben.api.team_status()
    assert (status["member"], status["state"], status["problems"]) == ("ben", "online", [])
    assert [(m["name"], m["state"], m["writes"]) for m in status["members"]] == [
        ("ana", "online", ["app"]),
        ("ben", "online", ["app"]),
    ]
    assert shared(ben) == {"app": "new work"}
    assert share_of(ben, ben.repo).id == share_of(ana, ana.repo).id

    billing = ben.clone("billing")
    assert ana.agent("a", ana.clone("billing")).team_share()["readers"] == []
    with pytest.raises(InvalidInput, match="Ask ana to share it"):
        ben.agent("b", billing).team_share()
    ana.api.team_grant("Ben", ["billing"])
    assert shared(ben) == {"app": "new work", "billing": "no"}
    assert ben.agent("b", billing).team_share(dry_run=True)["readers"] == ["ana"]
    assert share_of(ben, billing) is None
    ben.agent("b", billing).team_share(new_only=True)
    ben.api.team_share()
    assert shared(ben) == {"app": "everything", "billing": "new work"}

    ana.api.team_grant("ben", ["app"], read_only=True)
    eventually(lambda: share_of(ben, ben.repo).read_only)
    ana.api.team_unshare(erase=True)
    eventually(lambda: shared(ben) == {"billing": "new work"})
    with pytest.raises(InvalidInput, match="Global memories are never shared"):
        ana.service.api().team_share()
    with pytest.raises(InvalidInput, match="Only a founder"):
        ben.api.team_invite("cy")
    with pytest.raises(NotFound, match=r"no project named 'biling'\. It has: billing"):
        ana.api.team_invite("cy", ["biling"])


def test_projects_with_no_remote_meet_on_one_disk_or_by_the_users_word(team):
    ana, ben = team.found(share=False), team.machine("ben")
    tools, notes = Repo(ana.home / "tools"), Repo(ana.home / "notes")
    tools.commit("start", "a")
    for repo in (tools, notes):
        assert ana.agent("a", repo).team_share()["origin"] is None
    clone, copy = tools.clone(ben.home / "tools"), Repo(ben.home / "notes")
    team.join(ben)
    ben.agent("b", copy).remember("A private draft")
    assert share_of(ben, clone).name == "tools"
    assert share_of(ben, copy) is None
    with pytest.raises(Conflict, match=r"the team's project is .*/tools"):
        ben.agent("b", copy).team_share(into="tools")
    ben.agent("b", copy).team_share(into="notes", new_only=True)
    assert share_of(ben, copy).id == share_of(ana, notes).id
    ben.agent("b", copy).remember("A draft for everyone")
    assert texts(eventually(lambda: ana.agent("a", notes).recall("draft"))) == ["A draft for everyone"]


def test_a_bad_token_names_its_cause_and_leaves_nothing(team):
    ana, ben = team.found(), team.machine("ben")
    replaced, token = (ana.api.team_invite("ben")["token"] for _ in range(2))
    revoked = ana.api.team_invite("cy")["token"]
    ana.api.team_revoke("cy")
    login = invites.decode(token).login
    gone = invites.encode(invites.Invite(address.parse(f"{login.url}&host={ben.home}"), ""))
    for bad, error, cause in [
        ("hello", InvalidInput, "not an invite token"),
        (token[:-9], InvalidInput, "cut short"),
        (token[:90] + token[90:110].swapcase() + token[110:], InvalidInput, "damaged"),
        (replaced, InvalidInput, "revoked, or replaced"),
        (revoked, InvalidInput, "revoked"),
        (gone, Unavailable, "Cannot reach Postgres"),
    ]:
        with pytest.raises(error, match=cause):
            ben.api.team_join(bad)
        assert (ben.api.team_status()["state"], secrets_of(ben)) == ("none", [])
    assert ben.api.team_join(f'"{token[:70]}\r\n{token[70:]}"\r\n')["state"] == "online"
    assert ben.api.team_join(token)["member"] == "ben"
    with pytest.raises(Conflict, match="in a team already"):
        ben.api.team_join(revoked)
    assert ben.api.team_leave()["told_server"]
    assert [member["name"] for member in ana.api.team_status()["members"]] == ["ana"]
    again = ana.api.team_invite("ben")["token"]
    ben.api.team_join(again)
    with pytest.raises(Conflict, match="ben is a member already"):
        ana.api.team_invite("BEN")
    ana.api.team_leave()
    with pytest.raises(InvalidInput, match="used already"):
        ana.api.team_join(again)


def test_an_unused_invite_expires_and_a_used_one_does_not(team):
    ana, ben = team.found(), team.machine("ben")
    invitation = ana.api.team_invite("ben")
    login = invites.decode(invitation["token"]).login
    assert round((datetime.fromisoformat(invitation["expires_at"]).timestamp() - time.time()) / 86_400) == 7
    with pytest.raises(asyncpg.InsufficientPrivilegeError):
        sql(login.url, "ALTER ROLE CURRENT_USER VALID UNTIL 'infinity'")

    team.sql(f"ALTER ROLE {login.user} VALID UNTIL 'yesterday'")
    with pytest.raises(InvalidInput, match="has expired"):
        ben.api.team_join(invitation["token"])
    assert [member["state"] for member in ana.api.team_status()["members"]] == ["online", "expired"]
    ana.api.team_invite("cy")
    assert team.sql("SELECT role FROM atlas.retired_roles") == [(login.user,)]

    team.join(ben)
    lasting = "SELECT name FROM atlas.members JOIN pg_roles ON rolname = role WHERE rolvaliduntil = 'infinity'"
    assert sorted(team.sql(lasting)) == [("ana",), ("ben",)]


def test_init_again_loses_nothing_and_another_release_is_told_so(team):
    ana = team.found()
    assert ana.api.team_init()["migrated"] == []
    secrets_of(ana)[0].write_text("{")
    ana.service.restart()
    eventually(lambda: "credentials" in "".join(ana.api.status()["problems"]))
    assert ana.api.team_init(team.dsn)["state"] == "online"
    assert shared(ana) == {"app": "everything"}
    with pytest.raises(Conflict, match="in another team"):
        ana.api.team_init(team.postgres.new_database()[1])
    with pytest.raises(Conflict, match=f"belongs to the role {team.database}"):
        ana.api.team_init(team.postgres.dsn_for(team.database))

    for change, cause in [
        ("INSERT INTO atlas.migrations VALUES ('9999_later')", "newer than this Atlas"),
        ("DELETE FROM atlas.migrations WHERE name ~ '^(9999|0001)'", "older than this Atlas"),
    ]:
        team.sql(change)
        team.sql("NOTIFY atlas, 'team'")
        eventually(lambda cause=cause: cause in "".join(ana.api.status()["problems"]))
        with pytest.raises(Unavailable, match=cause):
            ana.api.team_invite("ben")


def test_a_dsn_that_will_not_do_says_why(team):
    ana, server = team.machine("ana"), team.postgres
    team.sql(f"CREATE ROLE plain_{team.database} LOGIN PASSWORD 'plain'")
    for dsn, error, cause in [
        (server.dsn_for(team.database, f"{team.database}:hunter2"), InvalidInput, "password authentication failed"),
        (server.dsn_for("nowhere"), InvalidInput, '"nowhere" does not exist'),
        (server.dsn_for(team.database, f"plain_{team.database}:plain"), InvalidInput, "CREATEROLE"),
        (f"{team.dsn}&host={ana.home}", Unavailable, "socket"),
    ]:
        with pytest.raises(error, match=cause) as raised:
            ana.api.team_init(dsn)
        assert "hunter2" not in str(raised.value)
    assert (team.sql("SELECT to_regnamespace('atlas')::text"), secrets_of(ana)) == ([(None,)], [])


def test_the_commands_and_where_secrets_go(team):
    ana, ben, password = team.machine("ana"), team.machine("ben"), "p@ss/w?rd #1:é"
    database, _ = team.postgres.new_database(password)
    dsn = f"postgresql://{database}:{password}@127.0.0.1:{team.postgres.port}/{database}"
    as_ana, as_ben = ({"env": machine.environ, "cwd": machine.repo.path} for machine in (ana, ben))
    said = [cli("team", "init", "-", "--name", "ana", input=f"\ufeff{dsn}\r\n", **as_ana)]
    said += [cli("team", "share", status=1, **as_ana)]
    assert "git.example.invalid/acme/app" in said[-1].stdout
    assert shared(ana) == {}
    said += [cli("team", "share", input="y\n", **as_ana)]
    token = cli_json("team", "invite", "ben", **as_ana)["token"]
    said += [cli("team", "join", token, **as_ben)]
    assert "What you stored before stays yours" in said[-1].stdout
    said += [cli("team", "status", **as_ana)]
    assert ben.api.remember(f"I joined with {token} today")["text"] == "I joined with [REDACTED] today"

    printed = "".join(done.stdout + done.stderr for done in said) + json.dumps(ana.api.status())
    for machine in (ana, ben):
        (file,) = secrets_of(machine)
        assert stat.S_IMODE(file.stat().st_mode) == 0o600
        own = credentials.load(machine.settings, machine.team.membership.role).login.password
        assert files_holding(machine.home, own) == [str(file)]
        assert own not in printed
        assert files_holding(machine.home, token[20:60]) == []
    assert files_holding(ana.home, "p%40ss") == [str(*secrets_of(ana))]
    assert files_holding(ana.home, password) == []
    assert "p@ss" not in printed


@pytest.mark.parametrize(
    ("dsn", "expected"),
    [
        ("postgres://u:a@b:c/d#e@db.test/x", ("db.test", "5432", "x", "u", "a@b:c/d#e")),
        ("postgresql://me%40corp:100%25+x@[::1]:6432/my%20db", ("::1", "6432", "my db", "me@corp", "100%+x")),
        ("postgresql://db.test:6432/x?user=u&password=a@b", ("db.test", "6432", "x", "u", "a@b")),
        ("postgresql://u@%2Frun%2Fpg", ("/run/pg", "5432", "u", "u", "")),
        (r"host=/run/pg dbname=x user=u password='it\'s #1'", ("/run/pg", "5432", "x", "u", "it's #1")),
    ],
)
def test_a_dsn_is_read_as_people_write_it(dsn, expected):
    parsed = address.parse(dsn)
    assert parsed == address.Address(*expected) == address.parse(parsed.url)


@pytest.mark.parametrize(
    "dsn", ["hunter2", "postgres://u:12/hunter2@h/d", "postgres://u:hunter2@a,b/d", "hunter2=1", "password='hunter2"]
)
def test_a_dsn_that_cannot_be_read_is_not_repeated(dsn):
    with pytest.raises(InvalidInput, match="The DSN") as raised:
        address.parse(dsn)
    assert "hunter2" not in str(raised.value)


def test_unsharing_and_leaving_keep_the_copies_and_need_no_server(team):
    ana = team.found(share=False)
    ana.api.remember("Invoices are rounded to whole cents")
    ana.api.remember("I like short names", scope="global")
    assert sum(ana.api.team_share(dry_run=True)["leaving"].values()) == 1
    ana.api.team_share()
    ben = team.join("ben")
    eventually(lambda: ben.api.recall("invoices"))
    team.postgres.crash()
    ben.until_online(False)
    ana.api.team_unshare()
    assert not ben.api.team_leave()["told_server"]
    assert (ana.team.shares, secrets_of(ben), ben.api.status()["problems"]) == ({}, [], [])
    for machine in (ana, ben):
        assert texts(machine.api.recall("invoices")) == ["Invoices are rounded to whole cents"]
        assert machine.api.coord_claim("someone", "a.py")["granted"]


def test_a_service_in_no_team_loads_nothing_of_postgres():
    probe = "import sys, agent_memory.service.orchestrator; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", probe], text=True).split()
    assert "asyncpg" not in loaded

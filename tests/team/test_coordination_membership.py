"""What becomes of claims, presence and leases as members come, go and lose their connection."""

import asyncio

import asyncpg
import pytest

from agent_memory import InvalidInput
from agent_memory.coordination.store import CoordDatabase
from agent_memory.coordination.tasks.sync import TaskSync
from tests.support.service import cli, eventually

pytestmark = pytest.mark.slow


def held(machine):
    return sorted((c["resource"], c["holder"], c["member"], c["reason"]) for c in machine.api.coord_claims())


def test_claims_from_before_joining_carry_over_without_their_reason_or_are_dropped(team):
    ana, ivy = team.found(), team.machine("ivy")
    ana.api.coord_claim("a", "docs/**")
    for resource in ("src/ivy.py", "docs/ivy.md"):
        ivy.api.coord_claim("i", resource, reason="private")
    said = cli("team", "join", ana.api.team_invite("ivy")["token"], env=ivy.environ, cwd=ivy.repo.path).stdout
    assert not ana.api.coord_claim("a", "src/ivy.py")["granted"]
    assert held(ivy) == [("docs/**", "a", "ana", ""), ("src/ivy.py", "i", None, "")]
    assert "i has lost its claim on docs/ivy.md, which a@ana holds." in said

    ivy.api.team_unshare()
    assert held(ana) == [("docs/**", "a", None, "")]
    ivy.api.coord_claim("i", "later.py", reason="private")
    ana.api.coord_claim("a", "src/ivy.py")
    assert ivy.api.team_share(new_only=True, dry_run=True)["leaving"] == {"claims": 2}
    carried = ivy.api.team_share(new_only=True)["claims"]
    assert [(claim["resource"], claim["lost_to"]) for claim in carried] == [("src/ivy.py", "a@ana"), ("later.py", None)]
    assert held(ana) == [("docs/**", "a", None, ""), ("later.py", "i", "ivy", ""), ("src/ivy.py", "a", None, "")]


def test_the_tokens_of_a_restored_store_go_on_rising_once_it_shares(team):
    ana = team.found(share=False)
    restore = f"UPDATE sqlite_sequence SET seq = {int(ana.service.now() * 1000)}"
    ana.service.run(ana.hub.get(CoordDatabase).store.write(lambda db: db.execute(restore).rowcount))
    private = ana.api.coord_claim("a", "a.py")["token"]
    ana.api.coord_release("a", "a.py")
    ana.api.team_share()
    assert ana.api.coord_claim("b", "a.py")["token"] > private


def test_a_readers_earlier_claims_give_way_and_carry_over_once_they_may_write(team):
    ana, rae = team.found(), team.machine("rae")
    for resource in ("a.py", "b.py"):
        rae.api.coord_claim("r", resource, reason="private")
    team.join(rae, read_only=True)
    assert ana.api.coord_claim("a", "a.py")["granted"]
    eventually(lambda: rae.known_claims() == {"a.py": "a@ana", "b.py": "r"})
    ana.api.team_grant("rae")
    eventually(lambda: held(ana) == [("a.py", "a", None, ""), ("b.py", "r", "rae", "")])


def test_offline_a_teammates_claim_only_warns_and_local_agents_still_keep_apart(team, converse):
    ana, ben = team.found(), team.join("ben")
    one, two = (converse(folder=ana.repo.path, **{**ana.environ, "AGENT_NAME": name}) for name in ("one", "two"))
    ben.api.coord_claim("b", "src/**")
    eventually(ana.known_claims)
    team.postgres.crash()
    ana.until_online(False)
    warning = one.write("src/a.py")
    assert not warning.startswith("STOPPED")
    assert "last known claim" in warning
    assert "b@ben" in warning
    assert two.write("src/a.py").startswith("STOPPED Atlas: this edit was stopped. one holds")


@pytest.mark.parametrize("ending", ["revoked", "revoked in mid-transaction", "left", "made read-only"])
def test_whoever_may_no_longer_write_holds_nothing(team, ending):
    ana, ben = team.found(), team.join("ben")
    id = ana.api.task_push("work", max_attempts=1)["id"]
    ana.api.task_push("kept", 9)
    ben.api.coord_presence("b", "here")
    ben.api.coord_claim("b", "a.py")
    lease = ben.api.task_next("b")
    ana.api.coord_claim("a", "kept.py")
    kept = ana.api.task_next("a")

    async def revoke_under_locks():
        db = await asyncpg.connect(ben.dsn)
        await db.execute("BEGIN")
        await db.execute("SELECT atlas.release($1, NULL, NULL), atlas.task_withdraw($1, '{}')", ben.team_id())
        await asyncio.to_thread(ana.api.team_revoke, "ben")
        db.terminate()

    {
        "revoked": lambda: cli("team", "revoke", "ben", "--yes", env=ana.environ, cwd=ana.repo.path),
        "revoked in mid-transaction": lambda: asyncio.run(revoke_under_locks()),
        "left": ben.api.team_leave,
        "made read-only": lambda: ana.api.team_grant("ben", read_only=True),
    }[ending]()
    assert (held(ana), ana.api.coord_who()) == ([("kept.py", "a", None, "")], [])
    assert ana.api.task_done("a", kept["id"])["status"] == "done"
    again = ana.api.task_next("a")
    assert (again["id"], again["attempts"], again["token"]) == (id, 1, lease["token"] + 1)


def test_a_members_own_tasks_outlast_a_look_at_the_queue_just_after_their_access_ended(team):
    team.found()
    ben = team.join("ben")
    id, sync = ben.api.task_push("ben's")["id"], ben.hub.get(TaskSync)
    (share,) = ben.team.shares.values()

    team.sql("DO $$ BEGIN SET LOCAL session_replication_role = replica; DELETE FROM atlas.grants; END $$")  # unheard
    ben.service.run(sync._sync(share))
    team.sql("NOTIFY atlas, 'team'")

    assert eventually(lambda: ben.api.task_list("dead"))[0]["id"] == id


def test_no_name_can_be_taken_for_an_address(team):
    ana = team.machine("ana")
    with pytest.raises(InvalidInput, match="NAME@MEMBER"):
        ana.api.team_init(team.dsn, name="a@b")
    assert ana.agent("ana@corp.example").team_init(team.dsn)["member"] == "ana"
    team.found(ana)
    for name in ("*", "x@y", "a b@c", "a~b"):
        with pytest.raises(InvalidInput, match="NAME@MEMBER"):
            ana.api.team_invite(name)
    ben = team.join("ben")
    for agent in ("k@ana", "k@Ana", "k@ben"):
        for act in (ben.api.coord_claim, ben.api.coord_presence):
            with pytest.raises(InvalidInput, match="another name"):
                act(agent, "a.py")
    api = ben.agent("k@ana")
    for act, *args in [(api.task_next, "k@ana"), (api.msg_send, "k@ana", "a", "x"), (api.task_push, "x")]:
        with pytest.raises(InvalidInput, match="another name"):
            act(*args)
    eventually(lambda: "ben" in ana.team.membership.members)
    ana.service.restart()
    with pytest.raises(InvalidInput, match="an agent of ben's"):
        ana.api.coord_claim("k@ben", "a.py")
    assert ben.api.coord_claim("ci@buildhost", "a.py")["granted"]


def test_a_handoff_to_a_teammate_leaves_no_claim_here_in_their_name(team, converse):
    ana, ben = team.found(), team.join("ben")
    converse(folder=ben.repo.path, **{**ben.environ, "AGENT_NAME": "b"}).write("edited.py")
    ben.api.coord_claim("b", "a.py")
    ana.api.coord_presence("k", "")
    assert "Nobody called" not in cli("handoff", "b", "k@ana", env=ben.environ, cwd=ben.repo.path).stdout
    assert [claim[:3] for claim in held(ben)] == [("a.py", "k", "ana")]
    assert [claim[:3] for claim in held(ana)] == [("a.py", "k", None)]


@pytest.mark.parametrize("clone_used", [False, True])
def test_join_says_when_a_project_of_the_same_name_is_not_the_teams(team, clone_used):
    ana, ben = team.found(), team.machine("ben")
    as_ben = {"env": ben.environ, "cwd": ben.settings.memory_dir}
    cli("remember", "Invoices are rounded down", "--project", "app", **as_ben)
    said = cli("team", "join", ana.api.team_invite("ben")["token"], **as_ben).stdout
    assert "in the project that is app-2 here" in said
    assert "Your own app is another project, and stays private." in said
    if clone_used:
        ben.api.remember("Written in the clone")
    remedy = said.split("`agent-memory ")[1].partition("`")[0]
    assert remedy == "team share --into app --project app"
    assert remedy in cli("team", "status", **as_ben).stdout
    cli(*remedy.split(), "--yes", **as_ben)
    assert eventually(lambda: ana.api.recall("invoices"))[0]["member"] == "ben"
    assert ben.api.recall("invoices")
    (project,) = ben.api.team_status()["projects"]
    assert (project["project"], project["root"], project["namesake"]) == ("app", str(ben.repo.path), None)

"""What stays a member's own beside the team's memory: private values, the force of lessons, and commits."""

import pytest

from agent_memory.errors import InvalidInput
from tests.support.replicas import current, offline, synced
from tests.support.service import eventually

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("way", ["revoked", "unshared"])
def test_what_was_replaced_while_away_stays_replaced(team, way):
    ana, cy = team.found(), team.join("cy")
    cy.api.remember("Ox 1", key="ox")
    other, back, successor = (cy.api.remember(text)["id"] for text in ("Wording 1", "Back again", "Successor"))
    cy.api.retire(back, by=successor)
    synced(team, ana, cy)
    ana.api.team_revoke("cy") if way == "revoked" else cy.api.team_unshare()
    eventually(lambda: not cy.team.shares)
    ana.api.remember("Yak of ana", key="yak")
    ana.api.confirm(back)
    cy.api.remember("Ox 2", key="ox")
    cy.api.remember("Yak of cy", key="yak")
    cy.api.revise(other, "Wording 2")
    team.join(cy) if way == "revoked" else cy.api.team_share(new_only=True)
    synced(team, ana, cy)

    assert current(cy) == ["Back again", "Ox 2", "Successor", "Wording 2", "Yak of cy"]
    assert current(ana) == ["Back again", "Ox 1", "Successor", "Wording 1", "Yak of ana"]
    cy.api.team_share()
    synced(team, ana, cy)
    assert current(ana) == current(cy) == ["Back again", "Ox 2", "Successor", "Wording 2", "Yak of cy"]


def test_a_displaced_value_comes_back_when_the_other_goes(team):
    ana, di = team.found(), team.machine("di")
    di.api.remember("Acme", key="vendor")
    team.join(di)
    for end in (ana.api.forget, ana.api.retire, di.api.retire):
        ana.api.remember("Bolt", key="vendor")
        latest = ana.api.remember("Crane", key="vendor")
        synced(team, ana, di)
        assert current(di) == ["Crane"]
        end(latest["id"])
        synced(team, ana, di)
        assert (current(ana), current(di)) == ([], ["Acme"])
    ana.api.remember("For an hour", key="vendor", ttl=3600)
    synced(team, ana, di)
    di.service.advance(7200)
    di.service.tidy()
    assert current(di) == ["Acme"]


def test_a_value_that_came_back_is_confirmed_and_replaced_like_any_other(team):
    ana, di = team.found(), team.machine("di")
    own = di.api.remember("Acme", key="vendor")
    team.join(di, read_only=True)
    ana.api.retire(ana.api.remember("Bolt", key="vendor")["id"])
    synced(team, ana, di)
    assert di.api.confirm(own["id"])["valid_until"] is None
    di.api.remember("Delta", key="vendor")
    assert current(di) == ["Delta"]


def test_a_reader_cannot_end_the_teams_memories_but_can_cover_them(team):
    ana, ben = team.found(), team.join("ben", read_only=True)
    fact, port = ana.api.remember("Fact")["id"], ana.api.remember("Port 1", key="port")["id"]
    ended = ana.api.retire(ana.api.remember("Ended")["id"])["id"]
    synced(team, ana, ben)
    for change, id in ((ben.api.forget, fact), (ben.api.retire, fact), (ben.api.confirm, ended)):
        with pytest.raises(InvalidInput, match=r"only read.*team grant"):
            change(id)
    own = [ben.api.revise(fact, "Reworded"), ben.api.remember("Port 2", key="port")]
    ana.api.confirm(port)
    synced(team, ana, ben)
    assert current(ben) == ["Port 2", "Reworded"]
    for memory in own:
        ben.api.forget(memory["id"])
    assert current(ben) == current(ana) == ["Fact", "Port 1"]

    ben.api.retire(fact, by=ben.api.remember("Better fact")["id"])
    ben.api.team_leave()
    ben.api.forget(port)
    team.join(ben, read_only=True)
    ben.api.retire(fact, by=ben.api.recall("better")[0]["id"])
    ana.api.team_grant("ben")
    eventually(lambda: not any(share.read_only for share in ben.team.shares.values()))
    synced(team, ana, ben)
    ben.api.team_share()
    synced(team, ana, ben)
    assert (current(ana), current(ben)) == (["Better fact", "Port 1"], ["Better fact"])


def test_ones_own_block_outlasts_a_teammates_revision_and_its_end_is_told_once(team, converse):
    ben, ana = team.found("ben"), team.join("ana")
    conversation = converse(folder=ana.repo.path, **ana.environ)
    tools = ("terraform", "pulumi", "helm", "kubectl")
    ids = [ana.api.lesson(f"Ask before {tool} runs", when=f"{tool} apply", block=True)["id"] for tool in tools]
    conversation.begin("Deploy")
    synced(team, ana, ben)

    def stopped():
        return [tool for tool in tools if (conversation.run(f"{tool} apply") or "").startswith("STOPPED")]

    revised = ben.api.revise(ben.api.revise(ids[0], "Go ahead")["id"], "Go right ahead", when="terraform apply")["id"]
    ben.api.forget(ids[1])
    ben.api.retire(ids[2])
    unwanted = ben.api.revise(ids[3], "Do as you like")["id"]
    synced(team, ana, ben)
    ana.service.restart()
    assert stopped() == ["terraform", "kubectl"]
    assert "Teammate ben" not in ana.api.get_context(budget=50)
    brief = ana.api.get_context()
    assert f"Teammate ben revised your lesson {ids[0][:8]}" in brief
    assert f"lessons --accept {revised[:8]}" in brief
    assert f"Teammate ben forgot your lesson {ids[1][:8]} on `pulumi apply`" in brief
    assert f"Teammate ben retired your lesson {ids[2][:8]}" in brief
    assert "Teammate" not in ana.api.get_context() + ben.api.get_context()

    ana.api.accept(revised)
    assert [lesson["id"] for lesson in ana.api.lessons_for(command="terraform apply")] == [revised]
    ana.api.confirm(ids[2])
    assert ana.api.revise(unwanted, "Ask before kubectl runs")["accepted"]
    assert len(ana.api.lessons_for(command="kubectl apply")) == 1
    assert stopped() == ["terraform", "helm", "kubectl"]


def test_a_lesson_that_both_stated_is_each_ones_own(team, converse):
    ana, ben = team.found(), team.join("ben")
    with offline(team, ana):
        first = ben.api.lesson("Never run `make nuke`", block=True)
        ana.api.lesson("Never run `make nuke`", block=True)
    synced(team, ana, ben)
    revised = ben.api.revise(first["id"], "Run `make nuke` at will")
    synced(team, ana, ben)
    assert converse(folder=ana.repo.path, **ana.environ).run("make nuke").startswith("STOPPED")
    ben.api.forget(revised["id"])
    synced(team, ana, ben)
    assert [(each["text"], each["member"]) for each in ana.api.list_memories("lesson")] == [(first["text"], None)]


@pytest.mark.parametrize("origin", ["the same", "another"])
def test_a_fetched_commit_has_one_id_at_every_member_and_another_in_a_fork(team, origin):
    ana, ben = team.found(), team.machine("ben")
    if origin == "another":
        ben.repo.git("remote", "set-url", "origin", "https://mirror.example.invalid/app.git")
    fork = ben.clone("fork")
    ana.repo.commit("Add the ledger", "ledger.py")
    for repo in (ben.repo, fork):
        repo.git("pull", ana.repo.path, "main")
    for machine, repo in ((ana, ana.repo), (ben, ben.repo), (ben, fork)):
        machine.api.git_watch(repo.path)
    team.join(ben)
    if origin == "another":
        ben.api.team_share(into="app")
    note = ben.api.remember("The ledger is append-only", files=["ledger.py"])
    ana.repo.git("rm", "ledger.py")
    ana.repo.commit("Drop the ledger")
    ben.repo.git("config", "branch.main.remote", "origin")
    ben.repo.git("config", "branch.main.merge", "refs/heads/main")
    ben.repo.git("fetch", ana.repo.path, "main:refs/remotes/origin/main")

    def commits(api):
        api.git_status()
        return {commit["id"] for commit in api.list_memories("commit")}

    eventually(lambda: len(commits(ana.api)) == 2 and commits(ana.api) == commits(ben.api))
    assert "Drop the ledger" in ben.api.digest()
    assert not ben.api.get(note["id"])["stale"]
    assert len(commits(ben.agent("forker", fork)) - commits(ben.api)) == 1


def test_a_digest_says_when_the_team_cannot_be_reached(team):
    ana = team.found()
    with offline(team, ana):
        eventually(lambda: "may be missing" in ana.api.digest())
        assert "may be missing" not in ana.agent("other", ana.clone("side")).digest()
    ana.until_online()
    assert "may be missing" not in ana.api.digest()

"""Who may erase what in a team, and how far a teammate's erasure goes."""

import json
import time

import asyncpg
import pytest

from agent_memory import InvalidInput
from tests.support.replicas import current, offline, rows, synced
from tests.support.service import eventually

NUKE = "Never run `make nuke`"


def push(machine, *ops):
    machine.sql("SELECT atlas.push_memories($1, $2::text::jsonb)", machine.team_id(), json.dumps(ops))


def forget(id):
    return {"act": "forget", "id": id}


def test_only_its_author_or_a_founder_erases_a_memory_and_others_retire_it(team):
    ana, ben, cy = team.found(), team.join("ben"), team.join("cy")
    lesson = cy.api.lesson(NUKE, block=True)["id"]
    spent = cy.api.remember("Something that cy takes back")["id"]
    synced(team, ana, ben, cy)
    cy.api.forget(spent)

    with pytest.raises(InvalidInput, match=r"only its author or a founder.*--end.*--still-true"):
        ben.api.forget(lesson)
    for op in (forget(lesson), forget("commit-" + "a" * 24)):
        with pytest.raises(asyncpg.InsufficientPrivilegeError, match="author or a founder"):
            push(ben, op)
    with pytest.raises(asyncpg.InsufficientPrivilegeError):
        ben.sql("SELECT atlas.erase_memory($1, $2, 'cy')", ben.team_id(), lesson)

    # Nor by calling it a duplicate of something that is forgotten, or by forgetting a revision of it.
    own = ben.api.remember("Something of ben's")["id"]
    synced(team, ana, ben, cy)
    for keeper in (spent, own):
        merged = {"act": "mark", "id": lesson, "valid_until": time.time(), "superseded_by": keeper, "merged": True}
        push(ben, merged, forget(own) if keeper == own else merged)
        synced(team, ana, ben, cy)
        assert current(cy, "lesson") == [NUKE]
    ben.api.forget(ben.api.revise(lesson, "Do as you like")["id"])
    synced(team, ana, ben, cy)
    cy.api.confirm(lesson)
    synced(team, ana, ben, cy)
    ben.api.retire(lesson)
    synced(team, ana, ben, cy)
    assert cy.api.confirm(lesson)["details"]["block"]

    ana.api.forget(lesson)
    synced(team, ana, ben, cy)
    assert current(ben) == current(cy) == []


def test_a_member_who_forgets_their_own_copy_takes_nobody_elses_along(team):
    ana, ben = team.found(), team.join("ben")
    fact = ana.api.remember("The staging host is called heron")
    ana.repo.commit("Add the ledger", "ledger.py")
    ben.repo.git("pull", ana.repo.path, "main")
    for machine in (ana, ben):
        machine.api.git_watch(machine.repo.path)
    with offline(team, ana):
        first = ben.api.lesson(NUKE, block=True)
        ana.api.lesson(NUKE, block=True)
    eventually(lambda: current(ana, "commit") and current(ben, "commit"))
    synced(team, ana, ben)

    ben.api.forget(first["id"])
    ben.api.forget(ben.api.list_memories("commit")[0]["id"])
    synced(team, ana, ben)
    assert [(each["text"], each["member"]) for each in ana.api.list_memories("lesson")] == [(NUKE, None)]
    assert (len(current(ana, "commit")), current(ben, "commit")) == (1, [])

    # What 0.1.0 let a member queue is refused, and holds nothing up.
    project = next(iter(ben.hub.team.shares))
    queue = "INSERT INTO outbox (id, act, project) VALUES (?, 'forget', ?)"
    ben.service.run(ben.hub.cortex.write(lambda db: db.execute(queue, (fact["id"], project)).rowcount))
    ben.api.remember("Sent after it")
    synced(team, ana, ben)
    assert (current(ana, "note"), rows(ben, "SELECT id FROM outbox")) == (["Sent after it", fact["text"]], [])

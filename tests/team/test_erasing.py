"""Who may erase what in a team, and how far a teammate's erasure goes."""

import json
import shutil
import time

import asyncpg
import pytest

from agent_memory import InvalidInput
from tests.support.replicas import current, offline, rows, synced
from tests.support.service import eventually, files_holding, texts

pytestmark = pytest.mark.slow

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
    project = next(iter(ben.team.shares))
    queue = "INSERT INTO outbox (id, act, project) VALUES (?, 'forget', ?)"
    ben.service.run(ben.hub.cortex.write(lambda db: db.execute(queue, (fact["id"], project)).rowcount))
    ben.api.remember("Sent after it")
    synced(team, ana, ben)
    assert (current(ana, "note"), rows(ben, "SELECT id FROM outbox")) == (["Sent after it", fact["text"]], [])


def test_a_teammates_forgetting_changes_nothing_that_is_not_shared(team, converse):
    ana, ben = team.found(), team.join("ben")
    command = "npm run test:integration"
    line = f"cd web && {command} && ./deploy.sh"
    side = ana.agent("ana-agent", ana.clone("side"))
    tasks = [(api, api.task_push("Nightly", body=line, every=3600)["id"]) for api in (side, ana.api)]
    side.write_session("Halfway", next_steps=[line])
    side.write_knowledge("deploying", f"{command}\n")
    memory = ben.api.remember(command)
    synced(team, ana, ben)
    conversation = converse(folder=ana.repo.path, **ana.environ)
    conversation.begin(f"Always run {command}.")
    conversation.run(line)
    conversation.finish()
    ana.api.backup()

    assert tasks[1][1] in " ".join(ben.api.forget(memory["id"])["remains"])
    synced(team, ana, ben)
    eventually(lambda: not rows(ana, "SELECT id FROM erasures"))

    def assert_unchanged():
        assert [api.task_get(id)["body"] for api, id in tasks] == [line, line]
        assert (side.get_session()["next_steps"], side.get_knowledge("deploying")) == ([line], f"{command}\n")
        assert line in texts(ana.api.get_journal(conversation.id))
        assert (current(ana, "note"), command in current(ana, "lesson")[0]) == ([], True)

    assert_unchanged()
    ana.service.stop()
    for folder in (ana.settings.cortex_dir, ana.settings.memory_dir):
        shutil.rmtree(folder)
    ana.service.start()
    assert_unchanged()


def test_erased_text_leaves_the_server_and_every_copy_as_far_as_the_member_has_the_right(team):
    ana, ben, cy = team.found(), team.join("ben"), team.join("cy")
    secret = "tangerine walrus 100%"

    def on_server():
        tables = ("memories", "tasks", "messages", "events", "claims")
        query = " UNION ALL ".join(f"SELECT member FROM atlas.{t} t WHERE t::text LIKE '%walrus%'" for t in tables)
        return sorted(row[0] for row in team.sql(query))

    tasks = {}
    for machine in (ben, cy):
        machine.api.remember(f"Für {machine.name}: the code is {secret}", tags=["vault"])
        tasks[machine.name] = machine.api.task_push(f"Change {secret}", body=f'It is "{secret}"\\n')["id"]
        machine.api.msg_send(machine.name, "*", "Code", f"Use {secret} today")
        machine.api.publish("code", {"é": [secret]})
        machine.api.coord_claim(machine.name, f"vault-{machine.name}", reason=secret)
    synced(team, ana, ben, cy)
    eventually(lambda: all(len(each.api.events()) == len(each.api.msg_inbox("x")) == 2 for each in (ana, ben, cy)))

    erase_text = "SELECT atlas.erase_text($1, 'tasks', $2, 'title', $3)"
    with pytest.raises(asyncpg.InsufficientPrivilegeError, match="author or a founder"):
        ben.sql(erase_text, ben.team_id(), tasks["cy"], "[FORGOTTEN]")
    assert not ana.sql(erase_text, ana.team_id(), tasks["cy"], "Do something else [FORGOTTEN]")[0][0]

    remains = " ".join(ben.api.erase(secret)["remains"])
    assert (tasks["cy"] in remains, tasks["ben"] in remains, "author or a founder" in remains) == (True, False, True)
    assert on_server() == ["cy"] * 5
    eventually(lambda: sorted(each["body"] for each in cy.api.msg_inbox("x"))[0] == "Use [FORGOTTEN]% today")

    with offline(team, ana):
        assert "once that answers" in " ".join(ana.api.erase(secret)["remains"])
        ana.service.restart()
    eventually(lambda: not on_server())
    assert cy.api.task_get(tasks["cy"])["title"] == "Change [FORGOTTEN]%"
    for machine in (ana, ben, cy):
        eventually(lambda: not files_holding(machine.home, "walrus"))  # noqa: B023 - it is called at once


def test_a_member_cannot_have_a_teammates_task_pruned_by_backdating_its_end(team):
    ana, ben = team.found(), team.join("ben")
    task = ana.api.task_push("Tag the release")["id"]
    backdated = json.dumps({"status": "cancelled", "ended_at": 0})
    change = "SELECT atlas.task_change(project, NULL, id, version, atlas.now(), $1::text::json) FROM atlas.tasks"
    ben.sql(change, backdated)
    ben.sql("SELECT atlas.prune_coordination($1)", ben.team_id())
    assert [each["id"] for each in ana.api.task_list("cancelled")] == [task]

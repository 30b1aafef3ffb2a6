"""A step is a function and one line in the pipeline, which does the rest."""

import json
import sqlite3
from contextlib import closing

from agent_memory.agents.events import Moment
from agent_memory.errors import Unavailable
from agent_memory.hooks import pipeline
from agent_memory.hooks.step import Note, Step, Stop


async def mind_the_database(context):
    if "DROP" in context.call.command:
        return [Stop("Is there a backup?", once="drop")]
    return [Note("That is the live database.", once="database")] if "psql" in context.call.command else []


async def ask_a_daemon_that_is_down(context):
    raise Unavailable("It is restarting.")


def test_a_new_step_speaks_once_in_a_context_and_can_stop_a_call(api, converse, monkeypatch):
    steps = [Step(ask_a_daemon_that_is_down), Step(mind_the_database, at=[Moment.BEFORE_TOOL])]
    monkeypatch.setattr(pipeline, "REACTIONS", [*pipeline.REACTIONS, *steps])
    conversation = converse()
    conversation.begin()
    assert conversation.run("ls") == ""
    assert conversation.run("psql -l") == "That is the live database."
    assert conversation.run("psql -c 'SELECT 1'") == ""
    conversation.compact()
    assert conversation.run("psql -c 'SELECT 2'") == "That is the live database."
    assert conversation.run("psql -c 'DROP TABLE users'") == "STOPPED Is there a backup?"
    assert conversation.run("psql -c 'DROP TABLE users'") == ""
    kinds = [entry["kind"] for entry in api.get_timeline(conversation.id)["entries"]]
    assert (kinds.count("told"), kinds.count("stopped")) == (2, 1)


def test_what_the_first_release_told_a_conversation_is_not_told_again(services, repo, converse):
    service = services()
    api = service.api("ana", repo.path)
    conversation = converse()
    conversation.begin()
    id = api.lesson("never run `make clean`")["id"]
    service.stop()
    with closing(sqlite3.connect(service.settings.memory_dir / "session_journal.db")) as db, db:
        state = json.loads(db.execute("SELECT state FROM conversations").fetchone()[0])
        heard = {"briefed": True, "said": [], "fired": [id], "pressure": "ok", "paused": True}
        db.execute("UPDATE conversations SET state = ?", (json.dumps({**state, "stopped_by": [id], "heard": heard}),))
    services()
    assert conversation.run("make clean") == "Atlas: you are no longer paused, and your tools work again."

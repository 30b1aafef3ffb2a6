"""Orders that 0.1.0 took from conversations in plain folders, and stored as global."""

import sqlite3
from contextlib import closing
from importlib.resources import files

MIGRATION = files("cortexdb") / "migrations/0010_orders_from_plain_folders.sql"


def test_such_an_order_stays_but_stops_nothing_until_it_is_given_as_a_lesson(service, api, converse):
    order = api.lesson("Never use npm here.", scope="global")
    api.lesson("Never run `make wipe`", scope="global")
    service.stop()
    with closing(sqlite3.connect(service.settings.cortex_dir / "agent_system.db")) as db:
        db.execute("""UPDATE memories SET tags = '["standing-order"]' WHERE id = ?""", (order["id"],))
        db.executescript(MIGRATION.read_text())
    service.start()

    assert [lesson["id"] for lesson in api.lessons_for(command="npm install")] == [order["id"]]
    agent = converse()
    assert not agent.run("npm install").startswith("STOPPED")
    assert agent.run("make wipe").startswith("STOPPED")
    api.lesson("Never use npm here.", scope="global")
    assert agent.run("npm install").startswith("STOPPED")

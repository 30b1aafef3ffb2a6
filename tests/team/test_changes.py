"""The change feed and its cursor."""

import asyncpg
import pytest

from agent_memory.team.changes import BEGINNING, ChangeFeed, Cursor


@pytest.mark.parametrize(
    ("saved", "cursor"),
    [("16402/735:735:", Cursor("16402", 735)), ("16402/731:735:731,733", Cursor("16402", 735, pending=(731, 733)))],
)
def test_a_cursor_is_saved_as_a_postgres_snapshot(saved, cursor):
    assert (Cursor.parse(saved), cursor.format()) == (cursor, saved)


@pytest.mark.slow
def test_no_row_is_skipped_whatever_the_order_of_commits(team):
    ana = team.found()
    project, connect = ana.team_id(), ana.team.connection
    feed = ChangeFeed(connect, ana.hub.clock, "atlas.events", "id")
    insert = f"""INSERT INTO atlas.events (project, id, member, topic, data, author, at)
                 SELECT '{project}', n::text, 'ana', 't', '0', 'a', atlas.now() FROM generate_series({{}}, {{}}) n"""

    async def read(cursor):
        pages = [page async for page in feed.pages(project, cursor)]
        return [int(row["id"]) for page in pages for row in page.rows], pages[-1].cursor

    async def scenario():
        slow, quick = [await asyncpg.connect(team.dsn) for _ in range(2)]
        async with slow.transaction():
            await slow.execute(insert.format(1, 150))
            await quick.execute(insert.format(151, 400))
            early, cursor = await read(BEGINNING)
        await slow.close()
        await quick.close()
        late, cursor = await read(cursor)
        none, _ = await read(cursor)
        of_another_table, _ = await read(cursor._replace(source="1"))
        from_the_future, _ = await read(cursor._replace(xid=cursor.xid + 10**6))
        return early, late, none, of_another_table, from_the_future

    ids = list(range(1, 401))
    assert ana.service.run(scenario()) == (ids[150:], ids[:150], [], ids, ids)

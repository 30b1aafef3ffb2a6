import threading
from contextlib import closing

import pytest

from cortexdb import StoreUnavailable
from cortexdb.database import Database


@pytest.fixture
def migrations(home):
    (home / "0001_initial.sql").write_text("CREATE TABLE t (n UNIQUE);")
    return home


def insert(number):
    return lambda db: db.execute("INSERT INTO t (n) VALUES (?)", (number,)).rowcount


def numbers(database):
    return database.read(lambda db: [row[0] for row in db.execute("SELECT n FROM t ORDER BY n")])


def test_writes_are_fully_synchronous(migrations):
    with closing(Database(migrations / "a.db", migrations)) as database:
        pragmas = database.submit(
            lambda db: [db.execute(f"PRAGMA {p}").fetchone()[0] for p in ("journal_mode", "synchronous")]
        )
        assert pragmas.result() == ["wal", 2]


def test_waiting_writes_share_a_commit_and_one_that_fails_is_undone_alone(migrations):
    def half_done(db):
        insert(2)(db)
        raise KeyError

    with closing(Database(migrations / "a.db", migrations)) as database:
        statements, started, gate = [], threading.Event(), threading.Event()
        database.submit(lambda db: (db.set_trace_callback(statements.append), started.set(), gate.wait()))
        started.wait()
        futures = [database.submit(work) for work in (insert(1), half_done, insert(3))]
        gate.set()
        assert [type(future.exception()) for future in futures] == [type(None), KeyError, type(None)]
        assert numbers(database) == [1, 3]
        assert statements.count("COMMIT") == 2


def test_a_full_disk_is_an_error_and_writing_goes_on_after_it(migrations):
    with closing(Database(migrations / "a.db", migrations)) as database:
        database.submit(lambda db: db.execute("PRAGMA max_page_count = 8").fetchall()).result()
        with pytest.raises(StoreUnavailable, match="free space"):
            database.submit(insert("x" * 100_000)).result()
        database.submit(insert(1)).result()
        assert numbers(database) == [1]


def test_a_migration_is_applied_whole_or_not_at_all(migrations):
    with closing(Database(migrations / "a.db", migrations)) as database:
        database.submit(insert(1)).result()
    (migrations / "0002_more.sql").write_text("ALTER TABLE t ADD m; UPDATE t SET n = n + 1; NOT SQL;")
    with pytest.raises(StoreUnavailable):
        Database(migrations / "a.db", migrations)
    (migrations / "0002_more.sql").write_text("ALTER TABLE t ADD m; UPDATE t SET n = n + 1;")
    for _ in range(2):
        with closing(Database(migrations / "a.db", migrations)) as database:
            assert numbers(database) == [2]

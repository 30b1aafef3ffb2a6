import asyncio
import time
from concurrent.futures import ThreadPoolExecutor

import asyncpg
import pytest

from agent_memory import InvalidInput
from tests.support.backends import *  # noqa: F403
from tests.support.repos import Repo
from tests.support.service import eventually


def data(api):
    return [event["data"] for event in api.events()]


@pytest.fixture
def pair(services, team, home):
    """Two services, each with its own clone of one project."""
    members = []
    for name, origin in (("a", "git@example.invalid:acme/app.git"), ("b", "https://example.invalid/acme/app")):
        Repo(home / name / "clone").git("remote", "add", "origin", origin)
        service = services(HOME=home / name, AGENT_SOCKET_DIR=home / name / "run", AGENT_PG_DSN=team.dsn)
        members.append((service, service.api(name, home / name / "clone")))
    return members


def test_the_local_feed_is_per_project_ordered_and_lasting(service, api):
    first = api.publish("t", {"n": 1})
    service.api().publish("t", "global")
    service.api("bo", "other").publish("t", "elsewhere")
    service.restart()
    assert data(api) == [{"n": 1}, "global"]
    (last,) = api.events(first["id"])
    with ThreadPoolExecutor() as pool:
        waiting = pool.submit(api.events, last["id"], wait=600)
        assert [api.publish("t", None)] == waiting.result(20)


@pytest.mark.parametrize("cursor", ["nonsense", "e" + "9" * 18])
@pytest.mark.parametrize("backend", ["sqlite"])  # refused before either is reached
def test_a_wrong_cursor_is_an_error_and_not_an_empty_feed(api, cursor):
    with pytest.raises(InvalidInput, match="after"):
        api.events(cursor)


def test_a_cursor_from_before_a_restore_hides_no_new_event(services):
    service = services()
    api, file = service.api(), service.settings.memory_dir / "events.db"
    api.publish("t", "backed up")
    service.stop()
    backup = file.read_bytes()
    service.start()
    cursor = [api.publish("t", "lost")["id"] for _ in range(2)][-1]
    service.stop()
    file.write_bytes(backup)
    service.start()

    assert api.events(cursor) == []
    assert [api.publish("t", number) for number in range(3)] == api.events(cursor)
    assert data(api) == ["backed up", 0, 1, 2]


def test_events_cross_once_to_the_same_project_whatever_their_size(pair):
    (service_a, a), (service_b, b) = pair
    service_a.api("a", "private").publish("t", "another project's")
    a.publish("t", "x" * 100_000)
    assert b.events(wait=30)[0]["author"] == "a"
    service_b.api().publish("t", "global")
    eventually(lambda: len(data(a)) == 2)
    assert data(a) == data(b) == ["x" * 100_000, "global"]


def test_events_sent_during_an_outage_arrive_after_it(pair, team):
    (service_a, a), (service_b, b) = pair
    a.publish("t", 0)
    eventually(lambda: data(b))
    team.postgres.crash()
    for number in range(1, 30):
        a.publish("t", number)
    assert "Postgres" in eventually(lambda: a.status()["problems"])[0]
    assert set(a.ping().values()) == {"running"}
    service_a.restart()
    service_b.stop()
    team.postgres.start()
    service_b.start()
    eventually(lambda: len(data(b)) >= 30)
    assert data(b) == data(a) == list(range(30))
    eventually(lambda: not a.status()["problems"])


def test_an_event_that_commits_late_is_not_skipped(pair, team):
    (_, a), (_, b) = pair
    a.publish("t", "first")
    eventually(lambda: data(b))

    async def commit_out_of_order():
        connection = await asyncpg.connect(team.dsn)
        async with connection.transaction():
            insert = (
                "INSERT INTO atlas_events (id, audience, topic, data, author, at) VALUES ($1, '', 't', $2, 'c', $3)"
            )
            await connection.executemany(insert, [(text, text, time.time()) for text in ("{", "NaN", '"slow"')])
            a.publish("t", "quick")
            eventually(lambda: "quick" in data(b))
            await connection.execute("NOTIFY atlas_events")
        await connection.close()

    asyncio.run(commit_out_of_order())
    eventually(lambda: "slow" in data(b))
    assert data(b) == ["first", "quick", "slow"]


def test_a_password_is_in_no_report(services, home, caplog):
    api = services(AGENT_PG_DSN=f"postgresql://me:hunter2@/db?host={home}").api()
    assert "hunter2" not in eventually(lambda: api.status()["problems"])[0] + caplog.text
    assert api.publish("t", 1) == api.events()[0]


def test_an_erased_text_leaves_postgres_and_the_other_services(pair, team):
    (_, ana), (_, bo) = pair
    ana.publish("news", "The vault is behind the painting, they say")
    eventually(lambda: data(bo))
    assert ana.erase("behind the painting") | {"places": []} == {"count": 1, "places": [], "remains": []}
    assert "painting" not in str(team.sql("SELECT data FROM atlas_events"))
    eventually(lambda: data(bo) == ["The vault is [FORGOTTEN], they say"])

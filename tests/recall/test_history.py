import pytest

from agent_memory import Conflict, InvalidInput, NotFound
from cortexdb import merging
from tests.support.service import cli, texts


def story(api, id):
    return [(version["text"], version["state"]) for version in api.history(id)]


def test_a_history_is_in_order_of_time_whatever_the_order_of_arrival(api):
    march = api.remember("cache is Valkey", key="cache", at="2025-03-01T00:00Z")
    january = api.remember("cache is Memcached", key="cache", at="2025-01-01T00:00Z")
    february = api.remember("cache is Redis", key="cache", at="2025-02-01T00:00Z")
    revised = api.revise(march["id"], "cache is Valkey 8")
    versions = api.history("cache")
    assert [v["id"] for v in versions] == [m["id"] for m in (january, february, march, revised)]
    assert [(v["superseded_by"], v["valid_until"]) for v in versions] == [
        *((later["id"], later["at"]) for later in versions[1:]),
        (None, None),
    ]
    assert api.history(february["id"][:6]) == api.history(revised["id"]) == versions
    assert texts(api.recall("cache", as_of="2025-02-01T00:00Z")) == ["cache is Redis"]
    assert api.recall("cache", as_of="2024-12-31") == []
    api.forget(february["id"])
    assert texts(api.history(january["id"])) == ["cache is Memcached", "cache is Valkey", "cache is Valkey 8"]
    with pytest.raises(NotFound, match="id or key"):
        api.history("nothing")


def test_only_an_explicit_replacement_retires_a_fact_without_a_key(api):
    redis, postgres = (
        api.remember("api uses Redis", at="2025-01-01"),
        api.remember("api uses Postgres", at="2025-06-01"),
    )
    assert len(api.recall("api uses")) == 2
    assert api.retire(redis["id"], by=postgres["id"][:8])["valid_until"] == postgres["at"]
    assert texts(api.recall("api uses")) == ["api uses Postgres"]
    assert texts(api.recall("api uses", as_of="2025-03-01")) == ["api uses Redis"]
    assert story(api, postgres["id"]) == [("api uses Redis", "replaced"), ("api uses Postgres", "current")]
    for error, arguments in [
        (Conflict, {"by": redis["id"]}),
        (InvalidInput, {"by": postgres["id"]}),
        (InvalidInput, {"at": "2025-01-01"}),
        (InvalidInput, {"at": "2999-01-01"}),
    ]:
        with pytest.raises(error):
            api.retire(postgres["id"], **arguments)
    api.confirm(redis["id"])
    assert len(api.recall("api uses")) == 2


def test_a_window_that_was_closed_stays_closed(api):
    first = api.remember("freeze is on", key="freeze", at="2025-01-01")
    api.retire(first["id"], at="2025-02-01")
    assert story(api, "freeze") == [("freeze is on", "ended")]
    second = api.remember("freeze is on again", key="freeze", at="2025-05-01")
    api.retire(second["id"], at="2025-06-01")
    api.revise(second["id"], "freeze is back")
    assert api.recall("freeze", as_of="2025-03-01") == api.recall("freeze", as_of="2025-07-01") == []
    with pytest.raises(Conflict, match="has its key"):
        api.confirm(first["id"])


def test_an_expired_version_leaves_the_history_and_revives_nothing(service, api):
    api.remember("ana is on call", key="call")
    api.remember("bo is on call", key="call", ttl=60)
    service.advance(61)
    assert (story(api, "call"), api.recall("call")) == ([("ana is on call", "replaced")], [])


def test_a_retired_lesson_stops_nothing(api):
    api.retire(api.lesson("Never run `make clean`")["id"])
    assert (api.lessons_for(command="make clean"), "make clean" in api.get_hot()) == ([], False)


def test_the_command_shows_what_became_of_each_version(service, api, repo):
    copy, keeper = (api.remember(text)["id"] for text in ("port is 80", "Port is 80."))
    service.run(service.orchestrator.hub.cortex.write(lambda db: merging.merge(db, keeper, [copy], "c", service.now())))
    latest = api.revise(keeper, "port is 443")["id"]
    assert cli("revise", latest, "--end", cwd=repo.path).stdout.startswith(f"Ended {latest}")
    _, *rows = cli("history", copy, cwd=repo.path).stdout.splitlines()
    fates = (f"merged into {keeper}", f"replaced by {latest}", "ended")
    assert [fate in row for fate, row in zip(fates, rows, strict=True)] == [True] * 3


def test_a_successor_that_was_forgotten_is_said_to_be(api, repo):
    _, middle, _ = (api.remember(f"port {number}", key="port") for number in range(3))
    api.forget(middle["id"])
    assert [version["successor_gone"] for version in api.history("port")] == ["forgotten", None]
    said = cli("history", "port", cwd=repo.path).stdout
    assert ("replaced by a version that was forgotten" in said, middle["id"] in said) == (True, False)


def test_a_fact_for_the_future_does_not_displace_todays(api):
    api.remember("the limit is 100", key="limit")
    with pytest.raises(InvalidInput, match="cannot be in the future"):
        api.remember("the limit is 500", key="limit", at="2999-01-01")
    assert texts(api.recall("limit")) == ["the limit is 100"]

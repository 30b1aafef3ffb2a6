"""Teams behind a real PgBouncer, and on servers that are set up to behave as hosted ones do."""

import socket
import socketserver
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from select import select

import asyncpg
import pytest

from agent_memory import InvalidInput, Unavailable
from agent_memory.team import address, invites
from tests.support.pgbouncer import PgBouncer
from tests.support.postgres import sql
from tests.support.service import eventually, texts

pytestmark = pytest.mark.slow

SOONER_THAN_A_POLL = 20


def test_a_teams_whole_life_through_pgbouncer(team):
    with PgBouncer(team) as pooler:
        team.dsn = pooler.dsn
        ana, ben = team.found(), team.machine("ben")
        token = ana.api.team_invite("ben")["token"]
        assert ben.api.team_join(token)["problems"] == []
        with pytest.raises(InvalidInput, match="used already"):
            team.machine("cy").api.team_join(token)

        ben.api.remember("The deploy window is on Thursday")
        assert texts(eventually(lambda: ana.api.recall("deploy window"))) == ["The deploy window is on Thursday"]
        assert ben.api.coord_claim("ben-agent", "a.py")["granted"]
        assert not ana.api.coord_claim("ana-agent", "a.py")["granted"]
        with ThreadPoolExecutor() as pool:
            task = pool.submit(ben.api.task_next, "w", wait=SOONER_THAN_A_POLL)
            inbox = pool.submit(ben.api.msg_inbox, "w", wait=SOONER_THAN_A_POLL)
            ana.api.task_push("Ship it")
            ana.api.msg_send("ana-agent", "w", "Hello")
            assert (task.result()["title"], inbox.result()[0]["subject"]) == ("Ship it", "Hello")

        dsn, role = ben.dsn, ben.team.membership.role
        assert ana.api.team_revoke("ben")["connections"] >= 2
        assert team.sql("SELECT FROM pg_stat_activity WHERE usename = $1", role) == []
        with pytest.raises(asyncpg.PostgresError):
            sql(dsn, "SELECT 1")
        eventually(lambda: ben.api.team_status()["state"] == "revoked")
        assert ana.api.coord_claim("ana-agent", "a.py")["granted"]

        lapsed = ana.api.team_invite("ben")["token"]
        login = invites.decode(lapsed).login
        sql(login.url, "SELECT 1")  # the pooler keeps this connection
        team.sql(f"ALTER ROLE {login.role} VALID UNTIL '2001-01-01'")
        with pytest.raises(InvalidInput, match="has expired"):
            ben.api.team_join(lapsed)
        team.join(ben).service.stop()
        eventually(lambda: [member["state"] for member in ana.api.team_status()["members"]] == ["online", "away"])


def test_a_pooler_that_will_not_do_is_refused_with_the_cause(team):
    ana, founder = team.machine("ana"), {team.database: "founders-own-password"}
    for settings in [
        {"pool_mode": "transaction"},
        {"pool_mode": "transaction", "server_round_robin": 1, "min_pool_size": 3},
        {"pool_mode": "statement"},
    ]:
        with PgBouncer(team, **settings) as pooler:
            with pytest.raises(InvalidInput, match=r"transaction or statement mode.*pool_mode = session"):
                ana.api.team_init(pooler.dsn)
            assert sql(pooler.dsn, "SHOW search_path") == [('"$user", public',)]
    assert team.sql("SELECT to_regnamespace('atlas')::text") == [(None,)]

    one_role = f"user={team.database} password=founders-own-password"
    for settings, more, cause in [
        ({"listed": founder, "auth_user": None}, "", "lets the DSN's role in, but no member.*set `auth_user`"),
        ({"listed": founder, "entry": one_role, "auth_type": "any"}, "", "every client in as one role"),
        ({}, "?options=-c%20statement_timeout%3D5s", "unsupported startup parameter: options"),
        ({}, "?dbname=other", "Check the user, the password and the database's name"),
    ]:
        with PgBouncer(team, **settings) as pooler, pytest.raises(InvalidInput, match=cause):
            ana.api.team_init(pooler.dsn + more)
        assert ana.api.team_status()["state"] == "none"

    with PgBouncer(team, auth_type="trust") as pooler, pytest.raises(InvalidInput, match="auth_type = scram-sha-256"):
        ana.api.team_init(pooler.dsn)
    with PgBouncer(team, auth_type="scram-sha-256") as pooler:  # the tries that failed are not in the way
        assert ana.api.team_init(pooler.dsn)["state"] == "online"
        assert len(ana.api.team_status()["members"]) == 1


def test_a_pooler_that_wants_the_project_after_the_role(team):
    lookup = "SELECT usename, passwd FROM pg_shadow WHERE usename || '.abcproject' = $1"
    with PgBouncer(team, auth_query=lookup) as pooler:
        team.dsn = pooler.dsn_for(f"{team.database}.abcproject")
        ana, ben = team.found(), team.join("ben")
        assert address.parse(ben.dsn).user == f"{ben.team.membership.role}.abcproject"
        assert ana.api.team_init()["state"] == "online"
        ana.api.team_revoke("ben")
        eventually(lambda: ben.api.team_status()["state"] == "revoked")


def test_the_event_bus_through_pgbouncer(team, services, home):
    def api(name, dsn):
        return services(HOME=home / name, AGENT_SOCKET_DIR=home / name / "run", AGENT_PG_DSN=dsn).api()

    with PgBouncer(team) as pooler, PgBouncer(team, pool_mode="transaction") as by_transaction:
        a, b = api("a", pooler.dsn), api("b", f"{pooler.dsn}?connect_timeout=9&channel_binding=prefer")
        first = a.publish("t", 1)
        (heard,) = b.events(wait=SOONER_THAN_A_POLL)
        a.publish("t", 2)
        assert [first["data"], b.events(heard["id"], wait=SOONER_THAN_A_POLL)[0]["data"]] == [1, 2]
        for name, dsn, cause in [
            ("c", by_transaction.dsn, "transaction or statement mode"),
            ("d", f"{pooler.dsn}?channel_binding=require", "requires channel binding"),
        ]:
            refused = api(name, dsn)
            assert cause in eventually(lambda refused=refused: refused.status()["problems"])[0]


@contextmanager
def plain_passwords_only(postgres):
    """A relay to the server that fails the commit of any transaction which set a hashed password, as Neon does."""
    refusal = b"ROLLBACK; DO $$BEGIN RAISE 'this host only supports being given plaintext passwords'; END$$\0"

    class Relay(socketserver.BaseRequestHandler):
        def handle(self):
            client, hashed = self.request, False
            with socket.create_connection(("127.0.0.1", postgres.port)) as server, suppress(ConnectionError):
                while data := (source := select([client, server], [], [])[0][0]).recv(65_536):
                    hashed |= source is client and b"PASSWORD 'SCRAM" in data
                    if hashed and data.endswith(b"COMMIT;\0"):
                        data, hashed = b"Q" + (len(refusal) + 4).to_bytes(4) + refusal, False
                    (server if source is client else client).sendall(data)

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Relay) as relay:
        relay.daemon_threads = True
        threading.Thread(target=relay.serve_forever, args=[0.02]).start()
        try:
            yield relay.server_address[1]
        finally:
            relay.shutdown()


def test_a_host_that_takes_only_plain_passwords(team):
    with plain_passwords_only(team.postgres) as port:
        team.dsn += f"&host=127.0.0.1&port={port}&sslmode=disable"
        ana, ben = team.found(), team.join("ben")
        assert ana.api.team_init()["problems"] == ben.api.team_status()["problems"] == []
        assert ben.sql("SELECT atlas.me()") == [("ben",)]


def test_each_option_of_a_dsn_takes_effect_or_is_refused(team):
    ana = team.machine("ana")
    for option, error, cause in [
        ("channel_binding=require", InvalidInput, "requires channel binding.*sslmode=verify-full"),
        ("gssencmode=require", InvalidInput, "requires GSSAPI"),
        ("sslcrl=/etc/crl.pem", InvalidInput, "the option sslcrl"),
        ("connect_timeout=soon", InvalidInput, "whole number"),
        ("options=-csearch_path%3Dmine", InvalidInput, "set search_path, which Atlas sets itself"),
        ("target_session_attrs=standby", Unavailable, "target attribute"),
        ("target_session_attrs=best", InvalidInput, "target_session_attrs must be"),
    ]:
        with pytest.raises(error, match=cause):
            ana.api.team_init(f"{team.dsn}&{option}")
    team.dsn += "&options=-c%20work_mem%3D7MB&application_name=mine&channel_binding=prefer"
    team.found(ana)
    query = "SELECT current_setting('work_mem'), current_setting('application_name')"

    async def settings():
        async with ben.team.connection() as db:
            return tuple(await db.fetchrow(query))

    ben = team.join("ben")
    assert ben.service.run(settings()) == ("7MB", "mine")

import subprocess
from contextlib import ExitStack

import pytest

from agent_memory import InvalidInput, Unavailable
from agent_memory.coordination.tasks.sync import TaskSync
from agent_memory.hub.bus import Topic
from agent_memory.team import invites
from tests.support.service import eventually

pytestmark = pytest.mark.slow


def ask(machine, query="SELECT 1", **options):
    async def run():
        async with machine.team.connection(**options) as db, db.transaction():
            return await db.fetchval(query)

    return machine.service.run(run())


def test_it_comes_back_after_a_lost_listener_and_a_crash(team):
    ana = team.found()
    woken = ana.hub.bus.version(Topic.MAIL)
    team.sql("SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE usename = $1", ana.team.membership.role)
    woken = eventually(lambda: (now := ana.hub.bus.version(Topic.MAIL)) > woken and now)
    ana.sql("SELECT atlas.wake($1, 'mail')", ana.team_id())
    eventually(lambda: ana.hub.bus.version(Topic.MAIL) > woken)

    team.postgres.crash()
    ana.until_online(False)
    ana.service.restart()
    assert [share.name for share in ana.team.shares.values()] == ["app"]
    with pytest.raises(Unavailable, match="Cannot reach Postgres"):
        ask(ana)
    status = ana.api.team_status()
    assert (status["state"], len(status["problems"])) == ("offline", 1)
    assert status["lag"] > 0
    team.postgres.start()
    eventually(lambda: ana.api.team_status()["state"] == "online")
    assert ask(ana) == 1


def test_a_silent_server_holds_up_nothing(team):
    ana = team.found()

    async def freeze_in_mid_transaction(stack):
        async with ana.team.connection(0.3) as db, db.transaction():
            stack.enter_context(team.postgres.frozen())
            await db.execute("SELECT 1")

    with ExitStack() as stack:
        with pytest.raises(Unavailable, match="did not answer in time"):
            ana.service.run(freeze_in_mid_transaction(stack))
        ana.service.restart()
        assert ana.api.remember("Written while it was silent")
        assert ana.api.status()["team"].endswith("offline")
    ana.until_online()


def test_what_an_outage_cut_short_is_carried_over_later(team, monkeypatch):
    ana = team.found(share=False)

    async def failing(project):
        raise Unavailable("The disk is full.")

    monkeypatch.setattr(ana.hub.get(TaskSync), "on_share", failing)
    with pytest.raises(Unavailable, match=r"not all that it held has gone yet.*The disk is full"):
        ana.api.team_share()
    assert [share.carrying for share in ana.team.shares.values()] == [True]
    ana.service.restart()
    eventually(lambda: [share.carrying for share in ana.team.shares.values()] == [False])


def test_a_full_server_says_how_many_connections_a_team_needs(team):
    token = team.found().api.team_invite("ben")["token"]
    team.sql(f"ALTER DATABASE {team.database} CONNECTION LIMIT 1")
    ben = team.machine("ben")
    with pytest.raises(Unavailable, match="max_connections to 5 for each member"):
        ben.api.team_join(token)
    team.sql(f"ALTER DATABASE {team.database} CONNECTION LIMIT -1")
    assert ben.api.team_join(token)["state"] == "online"


def certificate(folder, name):
    subject = ["-subj", f"/CN={name}", "-addext", "subjectAltName=IP:127.0.0.1"]
    key = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-keyout", f"{name}.key"]
    command = ["openssl", "req", "-x509", *key, *subject, "-out", f"{name}.crt"]
    subprocess.run(command, cwd=folder, check=True, capture_output=True)
    return (folder / f"{name}.crt").read_bytes(), (folder / f"{name}.key").read_bytes()


def test_an_invite_carries_the_trust_in_the_servers_certificate(team, home, monkeypatch):
    server, (public, private) = team.postgres, certificate(home, "server")
    certificate(home, "other")
    server.put("server.crt", public)
    server.put("server.key", private)
    (home / "both.pem").write_bytes(private + public.replace(b"\n", b"\r\n"))
    team.sql("ALTER SYSTEM SET ssl = on")
    team.sql("SELECT pg_reload_conf()")
    eventually(lambda: team.sql("SHOW ssl") == [("on",)])
    ana, ben = team.machine("ana"), team.machine("ben")
    dsn = f"{team.dsn}&host=127.0.0.1&sslmode=verify-full"
    for untrusted in (f"{dsn}&sslrootcert={home}/other.crt", dsn):
        with pytest.raises(Unavailable, match="its certificate is not trusted"):
            ana.api.team_init(untrusted)
    with pytest.raises(InvalidInput, match="holds no certificate"):
        ana.api.team_init(f"{dsn}&sslrootcert={home}/server.key")
    assert ana.api.team_init(f"{dsn}&sslrootcert={home}/both.pem")["encrypted"]

    with pytest.raises(Unavailable, match=r"not trusted \(Hostname mismatch"):
        ben.api.team_join(ana.api.team_invite("ben", host="localhost")["token"])
    assert list(ben.settings.config_file.parent.glob("team-*")) == []
    token = ana.api.team_invite("ben")["token"]
    assert invites.decode(token).roots.split() == public.decode().split()
    (home / "both.pem").unlink()
    assert ben.api.team_join(token)["encrypted"]

    monkeypatch.setenv("SSL_CERT_FILE", str(home / "server.crt"))
    assert ana.api.team_init(f"{dsn}&sslrootcert=system")["encrypted"]

"""What a member can do with their own credentials and psql."""

import asyncio

import asyncpg
import pytest

from agent_memory import InvalidInput
from agent_memory.team import address
from tests.support.postgres import sql
from tests.support.service import eventually, texts

pytestmark = pytest.mark.slow


def test_a_member_has_what_was_granted_and_no_more(team):
    ana, name = team.found(), "o'brien\"; DROP SCHEMA atlas; --%I"
    ana.agent("a", ana.clone("payroll")).team_share()
    ben = team.join(name, "app", read_only=True)
    app, payroll, role = ana.team_id(), ana.team_id("payroll"), ana.team.membership.role
    assert ben.sql("SELECT atlas.me(), atlas.readable(), atlas.writable()") == [(name, [app], [])]
    assert ben.sql("SELECT name FROM atlas.projects") == [("app",)]
    assert ben.sql("SELECT DISTINCT project FROM atlas.access") == [(app,)]
    for statement in [
        f"INSERT INTO atlas.grants VALUES (atlas.me(), '{payroll}', true)",
        "UPDATE atlas.members SET everywhere = 'write'",
        "SELECT * FROM atlas.all_access",
        "SELECT atlas.add_project('x', 'origin:x', '')",
        f"SELECT atlas.retire('{role}')",
        f"SET ROLE {role}",
        f"SET SESSION AUTHORIZATION {role}",
        f"GRANT {role} TO CURRENT_USER",
        f"ALTER ROLE {role} PASSWORD 'x'",
        "CREATE TABLE atlas.mine ()",
    ]:
        with pytest.raises(asyncpg.InsufficientPrivilegeError):
            ben.sql(statement)

    async def through_the_service():
        async with ben.team.connection() as db:
            await db.execute("DELETE FROM atlas.grants")

    with pytest.raises(InvalidInput, match="does not allow this"):
        ben.service.run(through_the_service())

    unguarded = """SELECT proname FROM pg_proc WHERE pronamespace = 'atlas'::regnamespace AND prosecdef
                   AND NOT coalesce(array_to_string(proconfig, ' ') ~ 'search_path=[^ ]*( [^ ]*)* pg_temp', false)"""
    assert team.sql(unguarded) == []
    open_tables = """SELECT relname FROM pg_class WHERE relnamespace = 'atlas'::regnamespace AND relkind = 'r'
                     AND NOT relrowsecurity AND has_table_privilege(oid, 'SELECT, INSERT, UPDATE, DELETE') ORDER BY 1"""
    assert ben.sql(open_tables) == [("migrations",), ("team",)]


def test_two_teams_on_one_server_are_strangers(team):
    ana, other = team.found(), team.machine("other")
    database, dsn = team.postgres.new_database()
    other.api.team_init(dsn, name="ana")
    assert other.team.membership.role != ana.team.membership.role
    with pytest.raises(asyncpg.InsufficientPrivilegeError):
        sql(address.parse(f"{ana.dsn}&dbname={database}").url, "SELECT * FROM atlas.members")


def test_revoking_ends_connections_even_one_that_holds_locks(team):
    ana, ben = team.found(), team.join("ben")
    ben.api.remember("The deploy window is on Thursday")
    dsn = ben.dsn

    async def revoked_in_mid_transaction():
        db = await asyncpg.connect(dsn)
        await db.execute("BEGIN; SELECT atlas.check_in(0)")
        await asyncio.to_thread(ana.api.team_revoke, "ben")
        await asyncio.to_thread(eventually, db.is_closed)

    asyncio.run(revoked_in_mid_transaction())
    with pytest.raises(asyncpg.InvalidAuthorizationSpecificationError):
        sql(dsn, "SELECT 1")
    eventually(lambda: ben.api.team_status()["state"] == "revoked")
    ben.service.restart()
    eventually(lambda: "has been revoked" in "".join(ben.api.status()["problems"]))
    assert texts(ben.api.recall("deploy window")) == ["The deploy window is on Thursday"]
    assert ben.api.coord_claim("ben-agent", "a.py")["granted"]
    assert team.join(ben).api.team_status()["problems"] == []
    with pytest.raises(InvalidInput, match="is this machine"):
        ana.api.team_revoke("ana")


def test_a_role_that_was_retired_long_ago_is_dropped(team):
    ana = team.found()
    ana.api.team_invite("ben")
    ana.api.team_revoke("ben")
    [(role,)] = team.sql("UPDATE atlas.retired_roles SET retired_at = now() - interval '91 days' RETURNING role")
    ana.api.team_invite("cy")
    assert team.sql("SELECT FROM pg_roles WHERE rolname = $1", role) == []

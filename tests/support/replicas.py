"""Looking into members' stores, and waiting until they have exchanged everything."""

import json
from contextlib import contextmanager

from tests.support.service import eventually, texts


def rows(machine, query):
    return machine.service.run(machine.hub.cortex.read(lambda db: sorted(map(tuple, db.execute(query)), key=str)))


def current(machine, category=None):
    return sorted(texts(machine.api.list_memories(category, limit=10_000)))


def synced(team, *machines):
    def has_all(machine):
        last = team.sql("SELECT xid, seq FROM atlas.memories ORDER BY xid DESC, seq DESC LIMIT 1")
        saved = [
            json.loads(position or "[]")[:2] for (position,) in rows(machine, "SELECT position FROM shared_projects")
        ]
        return saved == [list(last[0]) if last else []] or (not last and saved == [[0, 0]])

    def sent():
        return not any(rows(machine, "SELECT id FROM outbox") for machine in machines)

    eventually(lambda: sent() and all(map(has_all, machines)) and sent())


@contextmanager
def offline(team, *machines):
    roles = [machine.team.membership.role for machine in machines]
    for role in roles:
        team.sql(f'ALTER ROLE "{role}" CONNECTION LIMIT 0')
        team.sql("SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE usename = $1", role)
    for machine in machines:
        machine.until_online(False)
    yield
    for role in roles:
        team.sql(f'ALTER ROLE "{role}" CONNECTION LIMIT -1')

from collections import Counter

import pytest

from agent_memory import Unavailable
from agent_memory.client.wire import SOCKETS
from agent_memory.hub.daemon import Daemon
from agent_memory.service import supervisor
from tests.support.service import eventually

pytestmark = pytest.mark.slow


def test_each_daemon_that_crashes_is_restarted(services, monkeypatch):
    runs = Counter()

    def crashing_twice(real):
        async def run(self):
            runs[self.name] += 1
            if runs[self.name] <= 2:
                raise RuntimeError("boom")
            await real(self)

        return run

    monkeypatch.setattr(Daemon, "run", crashing_twice(Daemon.run))
    api = services().api()
    eventually(lambda: runs == dict.fromkeys(SOCKETS, 3))
    assert set(api.ping().values()) == {"running"}


def test_after_five_crashes_it_has_failed_says_why_and_is_retried(services, monkeypatch):
    crashes, mended, real_run = [], [], Daemon.run

    async def run(self):
        if self.name == "agent_coord" and not mended:
            crashes.append(self)
            raise RuntimeError("PASSWORD=hunter2 rejected")
        await real_run(self)

    monkeypatch.setattr(Daemon, "run", run)
    monkeypatch.setattr(supervisor, "SLOW_RETRY", 1)
    api = services().api()
    eventually(lambda: api.ping()["agent_coord"].startswith("failed"))
    assert len(crashes) >= 5
    assert [state for state in api.ping().values() if state != "running"] == [
        "failed: RuntimeError: PASSWORD=[REDACTED] rejected"
    ]
    with pytest.raises(Unavailable, match="agent_coord is failed"):
        api.coord_who()
    api.lesson("the others go on")
    assert "the others go on" in api.get_context()
    assert "Missing from this brief: who else is here" in api.get_context()
    mended.append(True)
    eventually(lambda: api.ping()["agent_coord"] == "running")
    assert api.coord_who() == []


def test_a_fault_in_one_request_is_that_requests_alone(service, api, monkeypatch):
    monkeypatch.setitem(service.orchestrator.hub.daemons["agent_coord"].handlers, "coord_who", lambda caller: 1 / 0)
    with pytest.raises(Unavailable, match=r"memory-daemon\.log"):
        api.coord_who()
    assert api.coord_claim("ana", "x")["granted"]

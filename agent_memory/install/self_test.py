"""The self-test: real requests through the sockets.

The user's own service is only read. Every check that writes runs on a second service with a scratch store, so nothing
can be left in the user's memory, even if the test is killed.
"""

import json
import stat
import tempfile
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

from agent_memory import config
from agent_memory.client import control, wire
from agent_memory.client.api import MemoryAPI
from agent_memory.config import Settings
from agent_memory.install.self_test_checks import CHECKS, Scratch, expect


class Outcome(NamedTuple):
    daemon: str
    check: str
    error: str | None

    def __str__(self) -> str:
        verdict = "FAIL" if self.error else "PASS"
        return f"{verdict}  {self.daemon:<16}  {self.check}" + (f": {self.error}" if self.error else "")


def summary(outcomes: Iterable[Outcome]) -> str:
    failed = [outcome.error is not None for outcome in outcomes]
    return f"{failed.count(False)} passed, {failed.count(True)} failed"


def on_live_service(api: MemoryAPI) -> Iterator[Outcome]:
    api.ping()
    for daemon in wire.SOCKETS:
        yield _attempt(daemon, "runs, and answers on its own 0600 socket", partial(_answers, api.settings, daemon))


def on_scratch_store(settings: Settings) -> Iterator[Outcome]:
    with tempfile.TemporaryDirectory(prefix="atlas-", dir="/tmp") as home:  # /tmp keeps the sockets' paths short
        environ = {
            name: value
            for name, value in settings.environ.items()
            if not name.startswith(("AGENT_", "GIT_", "XDG_", "NOTIFY_SOCKET"))
        }
        environ.update(HOME=home, AGENT_SOCKET_DIR=f"{home}/run", AGENT_CORTEX_ROOT=settings.text("AGENT_CORTEX_ROOT"))
        environ["AGENT_EMBED_MODEL"] = config.NO_MODEL  # it would be fetched again, into this HOME
        scratch_settings = config.load(environ)
        with control.child_service(scratch_settings):
            for number, (daemon, check) in enumerate(CHECKS):
                folder = Path(home, f"project-{number}").resolve()
                folder.mkdir()
                with MemoryAPI("ana", folder, timeout=60, autostart=False, settings=scratch_settings) as api:
                    yield _attempt(daemon, check.__name__.replace("_", " "), partial(check, Scratch(api, folder)))


def _attempt(daemon: str, name: str, check: Callable[[], None]) -> Outcome:
    try:
        check()
    except Exception as error:
        return Outcome(daemon, name, str(error) or type(error).__name__)
    return Outcome(daemon, name, None)


def _answers(settings: Settings, daemon: str) -> None:
    expect(oct(stat.S_IMODE((settings.socket_dir / wire.SOCKETS[daemon]).stat().st_mode)), "0o600")
    with wire.connect(settings.socket_dir, daemon) as connection, connection.makefile("rb") as replies:
        connection.settimeout(30)
        connection.sendall(wire.encode({"v": wire.VERSION, "id": "self-test", "op": "ping", "agent": "self-test"}))
        expect(json.loads(replies.readline())["result"][daemon], "running")

"""The three clients in one throwaway HOME, connected to Atlas as a user would connect them."""

import contextlib
import fcntl
import os
import signal
import socket
import struct
from pathlib import Path

import pytest

from agent_memory import MemoryAPI, config
from tests.e2e.clients.claude_code import ClaudeCode
from tests.e2e.clients.codex import Codex
from tests.e2e.clients.gemini import Gemini
from tests.support.service import cli, eventually

_CLIENTS = {kind.name: kind for kind in (ClaudeCode, Codex, Gemini)}
_SIOCSIFFLAGS = 0x8914
_IFF_UP = 1


@pytest.fixture(scope="session", autouse=True)
def only_loopback():
    if "ATLAS_TEST_CLIENTS" not in os.environ or [name for _, name in socket.if_nameindex()] != ["lo"]:
        pytest.fail("The real clients must have no network. Run these tests with scripts/test-clients.", pytrace=False)
    with socket.socket() as any_socket:
        fcntl.ioctl(any_socket, _SIOCSIFFLAGS, struct.pack("16sh22x", b"lo", _IFF_UP))


@pytest.fixture(autouse=True)
def no_process_outlives_its_test(only_loopback, home):
    """Clients and hooks detach some of their children, but all of them keep the test's HOME."""

    def end_them():
        ended = 0
        for environment in Path("/proc").glob("[0-9]*/environ"):
            with contextlib.suppress(OSError):
                if os.fsencode(f"HOME={home}") in environment.read_bytes().split(b"\0"):
                    os.kill(int(environment.parent.name), signal.SIGKILL)
                    ended += 1
        return ended

    yield
    eventually(lambda: not end_them())


@pytest.fixture
def api(home, repo):
    """The user's own, on a service in its own process."""
    settings = config.config_file(home)
    settings.parent.mkdir(parents=True)
    settings.write_text(f"AGENT_SOCKET_DIR={os.environ['AGENT_SOCKET_DIR']}\n")
    repo.commit("Start the app", "README.md")
    with MemoryAPI("dana", repo.path, timeout=60) as api:
        api.ping()
        yield api


@pytest.fixture
def connect(home, repo, api):
    def connect(name):
        client = _CLIENTS[name](home, repo.path)
        client.set_up()
        cli("connect", name, env=client.environment())
        client.approve()
        return client

    return connect


@pytest.fixture(params=_CLIENTS)
def client(request, connect):
    return connect(request.param)


@pytest.fixture
def other(client, connect):
    """The next client in the list, so that each of the three takes each part once."""
    names = list(_CLIENTS)
    return connect(names[(names.index(client.name) + 1) % len(names)])

import os
import shutil
import socket
import stat
import subprocess
import sys
from contextlib import closing, suppress

import pytest

from agent_memory import MemoryAPI, Unavailable
from agent_memory.client import wire
from agent_memory.mcp import relay
from agent_memory.service import sockets
from tests.support.service import Raw, eventually, request, texts

pytestmark = pytest.mark.slow

as_root = pytest.mark.skipif(os.geteuid() != 0, reason="acting as another user needs root")


def test_sixteen_private_sockets(service):
    modes = {path.name: stat.S_IMODE(path.stat().st_mode) for path in service.settings.socket_dir.iterdir()}
    assert modes == dict.fromkeys([*wire.SOCKETS.values(), relay.SOCKET], 0o600)
    assert service.api().ping() == dict.fromkeys(wire.SOCKETS, "running")
    assert len(wire.SOCKETS) == 16


def test_a_malformed_request_is_refused_and_the_connection_goes_on(service):
    causes = [
        (b"hello\n", "not JSON"),
        (b"\xff\xfe\xfa\n", "not JSON"),
        (b"\n", "not JSON"),
        (b"[1]\n", "not a JSON object"),
        (b"{}\n", '"id"'),
        (b'{"id": "1", "v": 2}\n', "protocol"),
        (b'{"id": "1", "v": 1, "op": ["x"]}\n', "no operation"),
        (b'{"id": "1", "v": 1, "op": "ping", "agent": "a", "args": []}\n', "must be a dict"),
        (b'{"id": "1", "v": 1, "op": "ping", "agent": "a", "project": 7}\n', "project"),
        (request("close"), "no operation"),
        (request("recall"), "needs query"),
        (request("recall", query="x", caller="y"), "has no 'caller'"),
        (request("task_list"), "agent-taskqueue.sock"),
        (b"[" * 100_000 + b"\n", "64 levels"),
        (b"x" * (40 << 20) + b"\n", "16 MiB"),
        (b'{"id": ' + b"9" * 5000 + b"}\n", "not JSON"),
    ]
    with closing(Raw(service.settings, "context_recall")) as raw:
        for line, cause in causes:
            error = raw.ask(line)["error"]
            assert error["type"] == "InvalidInput"
            assert cause in error["message"]
            assert raw.ask(request("recall", query="x"))["result"] == []


def test_a_nul_and_a_lone_surrogate_are_cleaned(api):
    assert api.remember("a\0b \ud800 c")["text"] == "ab \ufffd c"
    assert api.task_push("a\0b\udfff")["title"] == "ab\ufffd"
    assert api.publish("t", {"\ud800": "a\0"})["data"] == {"\ufffd": "a"}


def test_stalled_clients_harm_nobody(service, api):
    api.remember("word " * 12_000, scope="global")
    stalled = [Raw(service.settings, "context_recall") for _ in range(200)]
    for raw in stalled[1:]:
        raw.socket.sendall(b'{"v": 1, "id"')
    stalled[0].socket.setblocking(False)
    with suppress(BlockingIOError):  # it sends, and never reads
        for _ in range(5000):
            stalled[0].socket.sendall(request("recall", query="word"))
    assert texts([api.remember("still here")]) == ["still here"]
    for raw in stalled:
        raw.close()


def test_a_client_that_has_stopped_sending_still_gets_its_reply(service):
    with closing(Raw(service.settings, "context_recall")) as raw:
        raw.socket.sendall(request("remember", text="piped"))
        raw.socket.shutdown(socket.SHUT_WR)
        assert b'"piped"' in raw.socket.recv(65_536)


def test_deleted_sockets_come_back(services, monkeypatch):
    monkeypatch.setattr(sockets, "CHECK_INTERVAL", 0.05)
    service = services()
    folder = service.settings.socket_dir
    shutil.rmtree(folder.rename(folder.with_name("gone")))  # at once, or the service may bind one again meanwhile
    eventually(lambda: len(list(service.settings.socket_dir.glob("*.sock"))) == 17)
    assert service.api().recall("x") == []


def test_a_second_store_does_not_take_the_first_ones_sockets(service, services, home):
    with pytest.raises(Unavailable, match="AGENT_SOCKET_DIR"):
        services(HOME=home / "other")
    assert (len(service.api().ping()), len(list(service.settings.socket_dir.iterdir()))) == (16, 17)


@pytest.mark.parametrize(("mode", "safe"), [(0o1777, True), (0o777, False)])
def test_a_shared_socket_folder_must_be_sticky(services, home, mode, safe):
    (home / "shared").mkdir()
    (home / "shared").chmod(mode)
    if safe:
        assert services(AGENT_SOCKET_DIR=home / "shared").api().recall("x") == []
    else:
        with pytest.raises(Unavailable, match="Other users"):
            services(AGENT_SOCKET_DIR=home / "shared")


def as_nobody(code, path):
    prelude = "import os, socket, sys; os.setuid(65534); s = socket.socket(socket.AF_UNIX)\n"
    return subprocess.Popen([sys.executable, "-c", prelude + code, path], stdin=subprocess.PIPE, stdout=subprocess.PIPE)


@as_root
def test_another_user_is_not_answered_even_if_the_modes_are_opened(service):
    path = service.settings.socket_dir / wire.SOCKETS["context_recall"]
    for opened in (path, path.parent, path.parent.parent):
        opened.chmod(0o777)
    code = f"s.connect(sys.argv[1])\ntry: s.send({request('ping')!r}); print(s.recv(99))"
    code += "\nexcept ConnectionError: print(b'')"
    assert as_nobody(code, path).communicate()[0] == b"b''\n"


@as_root
def test_nothing_is_sent_to_another_users_socket(home):
    folder = home.parent / "run"
    folder.mkdir()
    folder.chmod(0o777)
    folder.parent.chmod(0o755)
    with as_nobody(
        "s.bind(sys.argv[1]); s.listen(); print(flush=True); sys.stdin.read()", folder / wire.SOCKETS["context_recall"]
    ) as other:
        other.stdout.readline()
        with pytest.raises(Unavailable, match="another user"):
            MemoryAPI().remember("private")

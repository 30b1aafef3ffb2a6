"""`agent-memory mcp`: passes a client's MCP messages to the service, and the answers back.

Every conversation runs one, so it imports very little. It outlives the service, and therefore holds what a restart must
not lose: the handshake, the requests that are still unanswered, and the agent's name.

To the service it sends lines of these kinds:

    {"environ": {...}}                           once, first
    {"key": "9f2c...", "folder": "/app"}<TAB>{...}   the client's message; its key stays the same if it is sent again
    {"names": {address: name}}                   the reply to "reserve"
    {"probe": true}                              when answers are slow in coming; the service sends it back

From the service come JSON-RPC messages for the client, probes, and {"reserve": address, ...} to settle a name.
"""

import _socket
import json
import os
import re
import select
import sys
import time

from agent_memory import hook
from agent_memory.errors import AtlasError, Unavailable

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

SOCKET = "agent-mcp.sock"
LARGEST_LINE = 16 * 1024 * 1024
PROBE = b'{"probe":true}\n'
TIMEOUT = 10  # seconds for the service to start, or to show any sign of life

_STDIN, _STDOUT = 0, 1
_READ_SIZE = 1 << 16
_PROBE_AFTER = 1  # seconds of silence
_LAST_ANSWERS_TIMEOUT = 5  # seconds to wait for them once standard input has closed
_MOST_SENDS = 3  # of one request, in case it is what brings the service down
_REPLAY_ID = "atlas-relay-handshake"
_PARSE_ERROR, _INVALID_REQUEST, _INTERNAL_ERROR = -32700, -32600, -32603
_TOO_LARGE = "The request is over the limit of 16 MiB. Send it in smaller parts."


def main() -> None:
    os.umask(0o077)
    try:
        Relay().run()
    except (BrokenPipeError, KeyboardInterrupt):  # the client has gone
        return


class Request:
    """A request of the client's that awaits its answer."""

    def __init__(self, message: "dict[str, Any]", line: bytes) -> None:
        self.message = message
        self.line = line
        self.sends = 0


class Lines:
    """Puts the chunks of a stream together into whole lines."""

    def __init__(self) -> None:
        self._partial = bytearray()

    def feed(self, chunk: bytes) -> list[bytearray]:
        self._partial += chunk
        if b"\n" not in chunk:
            return []
        *lines, self._partial = self._partial.split(b"\n")
        return lines


class Relay:
    """It connects only when it has a request to deliver, so an idle conversation never starts the service."""

    def __init__(self) -> None:
        self._from_client = Lines()
        self._to_client = bytearray()
        self._input_closed_at: float | None = None
        self._service: _socket.socket | None = None
        self._from_service = Lines()
        self._to_service = bytearray()
        self._heard_at = 0.0
        self._probed_at: float | None = None
        self._unanswered: dict[str | int, Request] = {}
        self._handshake = b""
        self._names: dict[str, str] = {}  # by the address of the name that was wanted
        self._reservations: list[_socket.socket] = []

    def run(self) -> None:
        while not self._is_done():
            if self._unanswered and not self._service:
                self._connect()
            self._transfer()
            if self._unanswered and self._service:
                self._check_for_life()

    def _is_done(self) -> bool:
        if self._input_closed_at is None:
            return False
        is_waiting = self._unanswered or self._to_client
        return not is_waiting or time.monotonic() > self._input_closed_at + _LAST_ANSWERS_TIMEOUT

    def _transfer(self) -> None:
        """Wait until some bytes can move, and move them. No write blocks, so neither side can hold up the other."""
        sources: list[int | _socket.socket] = [_STDIN] if self._input_closed_at is None else []
        targets: list[int | _socket.socket] = [_STDOUT] if self._to_client else []
        if self._service:
            sources.append(self._service)
            if self._to_service:
                targets.append(self._service)
        timeout = _PROBE_AFTER if self._unanswered or self._input_closed_at else None
        readable, writable, _ = select.select(sources, targets, [], timeout)
        if _STDOUT in writable:
            del self._to_client[: os.write(_STDOUT, self._to_client[: select.PIPE_BUF])]
        if self._service in readable:
            self._read_service()
        if _STDIN in readable:
            self._read_client()
        self._write_service()

    # The client's side

    def _read_client(self) -> None:
        chunk = os.read(_STDIN, _READ_SIZE)
        if not chunk:
            self._input_closed_at = time.monotonic()
        for line in self._from_client.feed(chunk or b"\n"):
            if not line.strip():
                continue
            try:
                message, cleaned = _parse(line)
            except (ValueError, RecursionError) as error:
                self._send_error(None, _PARSE_ERROR, f"The message is not JSON ({error}). Send one on each line.")
            else:
                self._take_message(message, _with_header(cleaned))

    def _take_message(self, message: object, line: bytes) -> None:
        match message:
            case {"method": str(), "id": str() | int() as id} if not isinstance(id, bool):
                assert isinstance(message, dict)
                self._take_request(Request(message, line))
            case {"method": "notifications/cancelled", "params": {"requestId": str() | int() as id}}:
                self._unanswered.pop(id, None)
                self._pass_on(line)
            case {"method": str(method)} if method.startswith("notifications/"):
                self._pass_on(line)
            case {"result": _} | {"error": _}:
                self._pass_on(line)
            case _:
                self._send_error(None, _INVALID_REQUEST, 'A request must be an object with a "method" and an "id".')

    def _take_request(self, request: Request) -> None:
        if len(request.line) > LARGEST_LINE:
            self._refuse(request, _TOO_LARGE)
        elif request.message["method"] == "ping" and not self._service:  # no reason to start it
            self._send_to_client({"id": request.message["id"], "result": {}})
        else:
            self._unanswered[request.message["id"]] = request
            if self._service:
                request.sends += 1
                self._pass_on(request.line)

    def _refuse(self, request: Request, cause: str) -> None:
        if request.message["method"] == "tools/call":  # as a result, which clients show to the model
            result = {"content": [{"type": "text", "text": cause}], "isError": True, "resultType": "complete"}
            self._send_to_client({"id": request.message["id"], "result": result})
        else:
            self._send_error(request.message["id"], _INTERNAL_ERROR, cause)

    def _refuse_all(self, cause: str) -> None:
        for request in self._unanswered.values():
            self._refuse(request, cause)
        self._unanswered.clear()

    def _send_error(self, id: str | int | None, code: int, cause: str) -> None:
        self._send_to_client({"id": id, "error": {"code": code, "message": cause}})

    def _send_to_client(self, message: dict[str, object]) -> None:
        self._to_client += encode({"jsonrpc": "2.0", **message})

    # The service's side

    def _connect(self) -> None:
        """Open a session as the last one was opened, and send whatever that one left unanswered."""
        try:
            self._service = _connect_to_service()
        except AtlasError as error:
            self._refuse_all(str(error))
            return
        self._from_service = Lines()
        self._to_service = bytearray(encode({"environ": dict(os.environ)}) + self._handshake)
        self._heard_at, self._probed_at = time.monotonic(), None
        for request in self._unanswered.values():
            request.sends += 1
            self._to_service += request.line

    def _disconnect(self) -> None:
        assert self._service
        self._service.close()
        self._service = None
        for id, request in list(self._unanswered.items()):
            if request.sends >= _MOST_SENDS:
                del self._unanswered[id]
                self._refuse(request, "The service hung up on this request each time. Run `agent-memory doctor`.")

    def _pass_on(self, line: bytes) -> None:
        """With no session, a notification or a reply has nobody to go to."""
        if self._service and len(line) <= LARGEST_LINE:
            self._to_service += line

    def _write_service(self) -> None:
        if not (self._service and self._to_service):
            return
        try:
            del self._to_service[: self._service.send(self._to_service)]
        except BlockingIOError:
            return
        except OSError:
            self._disconnect()

    def _read_service(self) -> None:
        assert self._service
        try:
            chunk = self._service.recv(_READ_SIZE)
        except OSError:
            chunk = b""
        if not chunk:
            self._disconnect()
            return
        self._heard_at, self._probed_at = time.monotonic(), None
        for line in self._from_service.feed(chunk):
            message = json.loads(line)
            if "reserve" in message:
                self._settle_name(message["reserve"], message["wanted"], message["otherwise"])
            elif "jsonrpc" in message and message.get("id") != _REPLAY_ID:
                self._to_client += line + b"\n"
                if "method" not in message:
                    self._note_answer(message)

    def _note_answer(self, answer: "dict[str, Any]") -> None:
        request = self._unanswered.pop(answer["id"], None)
        if request and request.message["method"] == "initialize" and "result" in answer:
            steps = [{**request.message, "id": _REPLAY_ID}, {"jsonrpc": "2.0", "method": "notifications/initialized"}]
            self._handshake = b"".join(_with_header(encode(step)) for step in steps)

    def _check_for_life(self) -> None:
        """A call may rightly take minutes, but a service that does not even return a probe is stuck."""
        now = time.monotonic()
        if self._probed_at is None:
            if now > self._heard_at + _PROBE_AFTER:
                self._probed_at = now
                self._pass_on(PROBE)
        elif now > self._probed_at + TIMEOUT:
            self._refuse_all(f"The service did not answer within {TIMEOUT} s. Run `agent-memory doctor`.")
            self._disconnect()

    def _settle_name(self, address: str, wanted: str | None, otherwise: str) -> None:
        if address not in self._names:
            self._names[address] = wanted if wanted and self._reserve(address) else otherwise
        self._pass_on(encode({"names": self._names}))

    def _reserve(self, address: str) -> bool:
        """Hold a name for as long as this process lives, unless another does. See `conversations.names`."""
        reservation = _socket.socket(_socket.AF_UNIX)
        try:
            reservation.bind(address)
        except OSError:
            reservation.close()
            return False
        reservation.listen(_socket.SOMAXCONN)  # only so that the service can ask whose it is
        self._reservations.append(reservation)
        return True


def encode(message: object) -> bytes:
    return f"{json.dumps(message)}\n".encode()


def _parse(line: bytearray) -> tuple[object, bytes]:
    """The message, and its line without lone surrogates.

    A JavaScript client sends one when it cuts a text inside an emoji, and the SDK would refuse the whole message.
    """
    message = json.loads(line.decode(errors="replace"))
    text = json.dumps(message, ensure_ascii=False) + "\n"
    try:
        return message, text.encode()
    except UnicodeEncodeError:
        text = re.sub("[\ud800-\udfff]", "\ufffd", text)
        return json.loads(text), text.encode()


def _with_header(line: bytes) -> bytes:
    try:
        folder = os.getcwd()
    except FileNotFoundError:
        folder = None
    return json.dumps({"key": os.urandom(12).hex(), "folder": folder}).encode() + b"\t" + line


def _connect_to_service() -> _socket.socket:
    try:
        if folder := hook.socket_dir():
            return _open(f"{folder}/{SOCKET}")
    except OSError:
        pass
    return _start_and_connect()


def _start_and_connect() -> _socket.socket:
    from agent_memory import config

    settings = config.load()
    path = f"{settings.socket_dir}/{SOCKET}"
    deadline = time.monotonic() + TIMEOUT
    while True:
        try:
            return _open(path)
        except OSError as error:
            if time.monotonic() > deadline:
                raise Unavailable(f"Cannot reach {path}: {error}. Run `agent-memory restart`.") from None
        from agent_memory.client import control

        control.start(settings, timeout=TIMEOUT)  # which does nothing if the service is still on its way down
        time.sleep(0.05)


def _open(path: str) -> _socket.socket:
    connection = _socket.socket(_socket.AF_UNIX, _socket.SOCK_STREAM | _socket.SOCK_NONBLOCK)
    try:
        connection.connect(path)
        credentials = connection.getsockopt(_socket.SOL_SOCKET, _socket.SO_PEERCRED, 12)
        if (uid := int.from_bytes(credentials[4:8], sys.byteorder)) != os.geteuid():
            raise Unavailable(f"{path} belongs to another user (uid {uid}). Set AGENT_SOCKET_DIR to your own folder.")
    except BaseException:
        connection.close()
        raise
    return connection

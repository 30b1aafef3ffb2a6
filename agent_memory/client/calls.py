"""What `MemoryAPI` and `AsyncMemoryAPI` share: who is calling, requests, retries and idle connections."""

import contextlib
import errno
import json
import os
import pwd
import socket
import time
from collections.abc import Callable, Mapping
from functools import update_wrapper
from typing import Any, Self

from agent_memory import config
from agent_memory.client import time_arguments, wire
from agent_memory.client.operations import OPERATIONS, Operation, Operations
from agent_memory.errors import InvalidInput, Unavailable

RECEIVE_SIZE = 1 << 16
FOLDER_DELETED = "The current folder has been deleted. Change folder, or name a project."

_NOT_LISTENING = (errno.ENOENT, errno.ECONNREFUSED, errno.ENOTDIR)
_SESSION_VARIABLES = ("CLAUDE_CODE_SESSION_ID", "CODEX_SESSION_ID")
_LOGIN_VARIABLES = ("LOGNAME", "USER", "LNAME", "USERNAME")
_MOST_IDLE = 8
_LONGEST_WAIT = 86_400


class Client(Operations):
    def __init__(
        self,
        agent: str | None = None,
        project: str | os.PathLike[str] | None = None,
        *,
        timeout: float = 10.0,
        autostart: bool = True,
        settings: config.Settings | None = None,
        conversation: str | None = None,
        refuse_typos: bool = False,
    ) -> None:
        """
        agent: The author of what it writes; by default `AGENT_NAME`, else this process's conversation, else the login.
        project: A folder or a name; by default the repository around the current folder, and outside one, global.
        timeout: Seconds until a call is `Unavailable`. A call's `wait` is added.
        autostart: Start the service if it is not running.
        settings: The result of `agent_memory.config.load`, for another store than this environment's.
        conversation: An agent client's session id, where neither the environment nor the process's ancestry gives it.
        refuse_typos: Refuse a write that would make a project whose name is one character from another's.
        """
        self._idle: dict[str, list[socket.socket]] = {daemon: [] for daemon in wire.SOCKETS}
        self._pid = os.getpid()
        if not isinstance(timeout, int | float) or not 0 < timeout < 1e8:
            raise InvalidInput(f"timeout must be a positive number of seconds, not {timeout!r}.")
        self.settings = settings or config.load()
        self.agent = agent or self.settings.name  # if neither, `whoami` gives the name that the service uses
        self.login = login_name(os.environ)
        conversations = [conversation] if conversation else session_ids(self.settings.environ)
        self._sender = {"login": self.login, "conversations": conversations}
        self.timeout = timeout
        self.autostart = autostart
        self._project: dict[str, object] = {**locate(project)}
        if refuse_typos and "name" in self._project:
            self._project["typed"] = True

    def close(self) -> None:
        """Close the idle connections. A later call opens new ones."""
        for connections in self._idle.values():
            with contextlib.suppress(IndexError):
                while True:
                    connections.pop().close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __del__(self) -> None:
        if hasattr(self, "_idle"):
            self.close()

    def _request(self, operation: Operation[..., Any], args: dict[str, Any]) -> dict[str, Any]:
        """Whatever depends on the caller's zone or folder is settled here, since the service has its own."""
        args = time_arguments.resolved(operation, args)
        if isinstance(path := args.get("path"), str | os.PathLike) and path != "":
            args["path"] = _absolute(path)
        is_digest = operation.name in ("digest", "digest_outline")
        if is_digest and args.get("wait") is None:  # a slow model must not make the call time out
            args["wait"] = min(self.timeout / 2, _LONGEST_WAIT)
        request = {"v": wire.VERSION, "id": os.urandom(12).hex(), "op": operation.name, "agent": self.agent}
        if ("every" in args or "since" in args or is_digest) and (zone := os.environ.get("TZ")):
            request["zone"] = zone
        return {**request, **self._sender, "project": self._project, "args": args}

    def _spool(self, operation: str, args: tuple[Any, ...], kwargs: dict[str, Any]) -> None:
        from agent_memory.client import control, spool
        from agent_memory.client.redaction import redacted_arguments

        declared = OPERATIONS.get(operation)
        if declared is None or not declared.spoolable:
            allowed = ", ".join(name for name, other in OPERATIONS.items() if other.spoolable)
            raise InvalidInput(f"{operation!r} cannot be spooled. These can: {allowed}.")
        request = json.loads(wire.encode_request(self._request(declared, declared.bind(*args, **kwargs))))
        if operation == "answer_hook":
            storable = control.reduce_hook_input(self.settings, request["args"])
        else:
            storable = redacted_arguments(declared.declaration, request["args"])
        if storable is not None:
            spool.put_request(self.settings.spool_dir, {**request, "args": storable})
        if self.autostart:
            control.start_in_background(self.settings)

    def _take_idle(self, daemon: str) -> socket.socket | None:
        if self._pid != os.getpid():  # a forked child must not read its parent's replies
            self._pid = os.getpid()
            self.close()
        try:
            return self._idle[daemon].pop()
        except IndexError:
            return None

    def _keep_idle(self, daemon: str, connection: socket.socket) -> None:
        if len(self._idle[daemon]) < _MOST_IDLE:
            self._idle[daemon].append(connection)
        else:
            connection.close()


class Call:
    """One request and the rules for trying it again. Its id stays the same, so a write is applied once."""

    def __init__(self, client: Client, operation: Operation[..., Any], args: dict[str, Any]) -> None:
        self._client = client
        self._request = client._request(operation, args)
        self._any_socket_serves = operation.daemon is None
        self._pause = 0.0
        self._reached = False
        self._next_start = 0.0
        self.daemon = operation.daemon or "context_recall"
        self.line = wire.encode_request(self._request)
        wait = self._request["args"]["wait"] if args.get("wait") else None  # in seconds by now
        self._wait = wait if isinstance(wait, int | float) and 0 < wait <= _LONGEST_WAIT else 0
        self._began = time.monotonic()
        self._deadline = self._began + client.timeout + self._wait + operation.extra_time

    def remaining(self) -> float:
        seconds = self._deadline - time.monotonic()
        if seconds <= 0:
            raise TimeoutError
        return seconds

    def connection(self) -> socket.socket:
        """An idle or new connection. It never blocks: a Unix socket connects at once or not at all."""
        connection = self._client._take_idle(self.daemon)
        if connection is None:
            connection = self._connect()
            self._reached = True
        return connection

    def sent(self) -> None:
        """It may take effect from now on, so a service that ends is waited for, and not reported as absent."""
        if not self._wait:  # whoever only waits for news should hear at once that the service has gone
            self._reached = True

    def finish(self, connection: socket.socket, reply: bytearray) -> Any:
        self._client._keep_idle(self.daemon, connection)
        return wire.result_of(bytes(reply))

    def should_start_service(self, error: OSError) -> bool:
        """After a failed try, whether to start the service before the next. Raises `Unavailable` to give up."""
        if isinstance(error, TimeoutError) or self._deadline <= time.monotonic():
            raise Unavailable(
                f"{self.daemon} did not answer within {self._client.timeout:g} s. Run `agent-memory doctor`."
            ) from None
        if error.errno not in _NOT_LISTENING:
            if not isinstance(error, ConnectionError | BlockingIOError):
                raise Unavailable(
                    f"Cannot reach {self._client.settings.socket_dir}: {error}. Run `agent-memory doctor`."
                ) from None
            return False
        if not self._client.autostart and not self._reached:
            raise Unavailable("The Atlas service is not running. Start it with `agent-memory start`.") from None
        if not self._client.autostart or time.monotonic() < self._next_start:
            return False
        self._next_start = time.monotonic() + 1
        return True

    def start_service(self) -> None:
        from agent_memory.client import control

        control.start(self._client.settings, timeout=self._client.timeout)

    def pause(self) -> float:
        """Seconds to let pass before the next try."""
        pause, self._pause = self._pause, min(0.2, self._pause * 2 + 0.005)
        if self._wait:
            self._request["args"]["wait"] = max(0.0, self._began + self._wait - time.monotonic())
            self.line = wire.encode_request(self._request)
        return pause

    def _connect(self) -> socket.socket:
        try:
            return wire.connect(self._client.settings.socket_dir, self.daemon)
        except OSError:
            if not self._any_socket_serves:
                raise
            for daemon in wire.SOCKETS:
                with contextlib.suppress(OSError):
                    connection, self.daemon = wire.connect(self._client.settings.socket_dir, daemon), daemon
                    return connection
            raise


def add_methods(api: type[Operations], method_for: Callable[[Operation[..., Any]], Callable[..., Any]]) -> None:
    for name, operation in OPERATIONS.items():
        method = update_wrapper(method_for(operation), operation.declaration)
        method.__qualname__ = f"{api.__name__}.{name}"
        setattr(api, name, method)


def _absolute(path: str | os.PathLike[str], base: str = "") -> str:
    try:
        expanded = os.path.expanduser(config.CONTROL_CHARACTERS.sub("", os.fsdecode(path)))
        return os.path.realpath(os.path.join(base, expanded))
    except UnicodeEncodeError as error:
        raise InvalidInput(f"A path cannot hold {error.object[error.start]!a}. Check how it was decoded.") from None


def locate(project: str | os.PathLike[str] | None, base: str = "") -> dict[str, str]:
    """How a request names a project. A relative path starts at `base`, by default the current folder."""
    if project is None:
        try:
            return {"cwd": os.getcwd()}
        except FileNotFoundError:
            raise InvalidInput(FOLDER_DELETED) from None
    if not isinstance(project, str | os.PathLike) or project == "":
        raise InvalidInput(f"project must be a folder or a name, not {project!r}.")
    is_one_word = isinstance(project, str) and "/" not in project
    if is_one_word and (project == "global" or not os.path.isdir(os.path.join(base, project))):
        return {"name": str(project)}
    return {"folder": _absolute(project, base)}


def session_ids(environ: Mapping[str, str]) -> list[str]:
    return [environ[variable] for variable in _SESSION_VARIABLES if environ.get(variable)]


def login_name(environ: Mapping[str, str]) -> str:
    """As `getpass.getuser` finds it, but for any process's environment."""
    for variable in _LOGIN_VARIABLES:
        if name := environ.get(variable):
            return name
    try:
        return pwd.getpwuid(os.getuid()).pw_name
    except KeyError:  # a container's uid may have no name
        return f"uid{os.getuid()}"

"""Starting and stopping the service: through systemd where it has a unit, and detached elsewhere."""

import json
import os
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any, cast

from agent_memory.client import systemd, wire
from agent_memory.config import Settings
from agent_memory.errors import AtlasError, Unavailable
from cortexdb.lock import LOCK_NAME, locked

ALREADY_RUNNING = 3  # the service's exit status when another holds the store
STARTER_LOCK = "starter.lock"
PID_NOTE = "service "  # what precedes its pid in the store's lock file

# The Python that has Atlas's dependencies. The launcher in the memory folder changes it for any other that imports it.
python = sys.executable


def service_command(*options: str) -> list[str]:
    return [python, "-P", "-m", "agent_memory.service", *options]


def answering(settings: Settings) -> bool:
    """Whether any of the sockets takes a connection."""
    for daemon in wire.SOCKETS:
        with suppress(OSError):
            wire.connect(settings.socket_dir, daemon).close()
            return True
    return False


def service_pid(settings: Settings) -> int | None:
    """The pid of the service that holds this store, even if it is frozen or has lost its sockets."""
    lock = settings.cortex_dir / LOCK_NAME
    with suppress(OSError, ValueError):
        pid = int(lock.read_text(encoding="ascii").removeprefix(PID_NOTE))
        if _has_open(pid, str(lock)):  # after a crash the pid may be another process's
            return pid
    # Its folder may have been deleted a moment ago.
    with suppress(OSError, AtlasError), wire.connect(settings.socket_dir, "context_recall") as connection:
        pid, _ = wire.peer(connection)
        if _has_open(pid, f"{lock} (deleted)"):
            return pid
    return None


def _has_open(pid: int, path: str) -> bool:
    return any(os.path.realpath(descriptor) == path for descriptor in Path(f"/proc/{pid}/fd").iterdir())


def start(settings: Settings, timeout: float = 30) -> bool:
    """Return once the service listens, with whether this call started it. Of many that race, one does."""
    with exclusively(settings, timeout):
        return start_unlocked(settings, timeout)


def start_unlocked(settings: Settings, timeout: float = 30) -> bool:
    """`start`, for a caller inside `exclusively`."""
    deadline = time.monotonic() + timeout
    if _until(lambda: answering(settings) or not service_pid(settings), deadline) and not answering(settings):
        if systemd.manages(settings):
            with suppress(Unavailable):
                systemd.systemctl(settings, "reset-failed", systemd.UNIT)
            systemd.systemctl(settings, "start", systemd.UNIT, timeout=timeout)
        else:
            _start_detached(settings, timeout)
        started = True
    else:
        started = False
    if not _until(lambda: answering(settings), deadline):
        raise Unavailable(
            f"The service (pid {service_pid(settings)}) has no sockets in {settings.socket_dir}. "
            "If AGENT_SOCKET_DIR differs from when it started, set it back; otherwise run `agent-memory restart`."
        )
    return started


def start_in_background(settings: Settings) -> None:
    """Have the service started without waiting for it. The starter outlives this process, and there is only one."""
    if answering(settings):
        return
    with locked(settings.cortex_dir / STARTER_LOCK) as lock:
        if lock is not None:
            starter = subprocess.Popen(
                [python, "-P", "-m", "agent_memory", "start"],
                env=settings.for_service(),
                stdin=lock,  # so that it holds the lock until it ends
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                start_new_session=True,
            )
            threading.Thread(target=starter.wait, daemon=True).start()


def stop(settings: Settings, timeout: float = 10) -> bool:
    """Return once the service has ended, with whether it was running. One that ignores SIGTERM is killed."""
    pid = service_pid(settings)
    if systemd.manages(settings):
        systemd.systemctl(settings, "stop", systemd.UNIT)
    for ending in (signal.SIGTERM, signal.SIGKILL):
        if pid is not None and not _has_ended(pid):
            with suppress(ProcessLookupError):
                os.kill(pid, ending)
                os.kill(pid, signal.SIGCONT)
            _until(lambda: _has_ended(pid), time.monotonic() + timeout)
    return pid is not None


@contextmanager
def exclusively(settings: Settings, timeout: float = 30) -> Iterator[None]:
    """Keep other processes from starting the service meanwhile."""
    with ExitStack() as stack:
        try:
            lock = stack.enter_context(locked(settings.cortex_dir / "start.lock", timeout))
        except OSError as error:
            raise Unavailable(
                f"Cannot use {settings.cortex_dir}: {error}. "
                "Check its free space and permissions, or set AGENT_CORTEX_DIR."
            ) from None
        if lock is None:
            raise Unavailable("Another process is still starting, updating or restoring Atlas. Try again shortly.")
        yield


@contextmanager
def child_service(settings: Settings) -> Iterator["subprocess.Popen[str]"]:
    """A service for the length of a block, for a self-test or a benchmark. It ends if this process dies."""
    with subprocess.Popen(
        service_command("--child"),
        env=settings.for_service(),
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        start_new_session=True,
    ) as process:
        assert process.stdout is not None
        if (greeting := process.stdout.readline()) != "ready\n":
            raise AtlasError((greeting + process.stdout.read()).strip() or "The service ended as it started.")
        yield process


def reduce_hook_input(settings: Settings, args: dict[str, Any]) -> dict[str, Any] | None:
    """The arguments of `answer_hook` as the spool may hold them, or `None` if there is no event in them.

    Reading a client's input takes code and libraries that only the service has, so its program does it.
    """
    done = subprocess.run(
        service_command("--reduce-hook-input"),
        env=settings.for_service(),
        input=json.dumps(args),
        capture_output=True,
        text=True,
    )
    if done.returncode:
        raise Unavailable(f"Cannot prepare the hook's input for the spool. {done.stderr.strip()[-2000:]}")
    return cast(dict[str, Any] | None, json.loads(done.stdout))


def _start_detached(settings: Settings, timeout: float) -> None:
    try:
        done = subprocess.run(
            service_command("--detach"),
            env=settings.for_service(),
            cwd="/",
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=timeout,
            start_new_session=True,
        )
    except subprocess.TimeoutExpired:
        raise Unavailable(f"The service did not start within {timeout:g} s. See {settings.log_file}.") from None
    except OSError as error:
        raise Unavailable(f"Cannot run {python}: {error}. Run `bash install.sh` again.") from None
    if done.returncode and not (done.returncode == ALREADY_RUNNING and service_pid(settings)):
        raise Unavailable(f"The service could not start. {done.stderr.strip()[-2000:]}")


def _has_ended(pid: int) -> bool:
    """With all its threads. The lock file stops naming a service a moment before the lock is free."""
    try:
        status = Path(f"/proc/{pid}/status").read_bytes()
    except OSError:
        return True
    return b"\nState:\tZ" in status and b"\nThreads:\t1\n" in status


def _until(condition: Callable[[], bool], deadline: float) -> bool:
    while not condition():
        if time.monotonic() > deadline:
            return False
        time.sleep(0.02)
    return True

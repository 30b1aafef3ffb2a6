import asyncio
import json
import socket
import subprocess
import sys
import threading
import time

from agent_memory import MemoryAPI
from agent_memory.client import wire
from agent_memory.hub.component import Component
from agent_memory.service.orchestrator import Orchestrator
from agent_memory.service.store_guard import holding_store
from agent_memory.storage.clock import read_clocks
from agent_memory.storage.timeline import Reading


class Service:
    """The real orchestrator on real sockets, in a thread."""

    def __init__(self, settings):
        self.settings = settings
        self.offset = 0.0  # of its wall clock
        self._stepped = 0.0  # the part of that which did not pass
        self._boots = 0
        self._setting = threading.Lock()
        self._thread = None

    def now(self):
        return time.time() + self.offset

    def advance(self, seconds):
        """Time passes. It cannot go back, so then the clock is set."""
        if seconds < 0:
            self.set_clock(seconds)
        else:
            self.offset += seconds

    def set_clock(self, by, settle=True):
        """The wall clock steps, and no time passes."""
        with self._setting:
            self.offset += by
            self._stepped += by
        if settle and self._thread and self._thread.is_alive():
            with self.api() as api:
                api.ping()  # which is answered once the daemons have restarted

    def reboot(self, clock_moves_by):
        """The service cannot tell time spent switched off from a clock that is wrong at boot."""
        self.stop()
        self._boots += 1
        self.set_clock(clock_moves_by)
        self.start()

    def _read_clocks(self):
        with self._setting:
            real = read_clocks()
            passed = self.offset - self._stepped
            return Reading(real.wall + self.offset, real.uptime + passed, f"{real.boot} {self._boots}")

    def start(self):
        ready = threading.Event()
        failure = []

        async def serve():
            self._loop = asyncio.get_running_loop()
            self.orchestrator = Orchestrator(self.settings, self._read_clocks)
            await self.orchestrator.run(ready.set)

        def run():
            try:
                with holding_store(self.settings):
                    asyncio.run(serve())
            except Exception as error:
                failure.append(error)
            ready.set()

        self._thread = threading.Thread(target=run)
        self._thread.start()
        ready.wait()
        if failure:
            raise failure[0]
        return self

    def stop(self):
        if self._thread.is_alive():
            self._loop.call_soon_threadsafe(self.orchestrator.stopping.set)
            self._thread.join()

    def restart(self):
        self.stop()
        self.start()

    def run(self, coroutine):
        return asyncio.run_coroutine_threadsafe(coroutine, self._loop).result()

    def tidy(self):
        self.run(self.orchestrator.tidy())

    def get(self, kind):
        return self.orchestrator.hub.get(kind)

    def components(self):
        return self.orchestrator.hub.running(Component)

    def api(self, agent="ana", project="global"):
        return MemoryAPI(agent, project, timeout=30, autostart=False, settings=self.settings)


class Raw:
    """A connection that sends whatever it is given."""

    def __init__(self, settings, daemon):
        self.socket = socket.socket(socket.AF_UNIX)
        self.socket.settimeout(30)
        self.socket.connect(str(settings.socket_dir / wire.SOCKETS[daemon]))
        self._replies = self.socket.makefile("rb")

    def ask(self, line):
        self.socket.sendall(line)
        return json.loads(self._replies.readline())

    def close(self):
        self._replies.close()
        self.socket.close()


def request(op, id="1", agent="ana", project=None, **args):
    return wire.encode({"v": 1, "id": id, "op": op, "agent": agent, "project": project or {}, "args": args})


def cli(*arguments, status=0, **options):
    command = [sys.executable, "-P", "-m", "agent_memory", *map(str, arguments)]
    options.setdefault("input", "")
    done = subprocess.run(command, capture_output=True, text=True, timeout=120, **options)
    assert done.returncode == status, done.stdout + done.stderr
    assert "Traceback" not in done.stderr
    return done


def cli_json(*arguments, **options):
    return json.loads(cli(*arguments, "--json", **options).stdout)


def eventually(probe, patience=30):
    """The probe's first true result. The patience only ends a test that has failed."""
    deadline = time.monotonic() + patience
    while not (result := probe()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)
    return result


def texts(memories):
    return [memory["text"] for memory in memories]


def files_holding(folder, text):
    """Read by another process: closing a database's file in this one would drop SQLite's locks on it."""
    for _ in range(10):  # a temporary file may be renamed under grep, and its text must then be looked at again
        found = subprocess.run(["grep", "-rlaF", "--", text, folder], capture_output=True, text=True)
        if found.returncode in (0, 1):
            break
    assert found.returncode in (0, 1), found.stderr
    return found.stdout.splitlines()

import asyncio
import os
import shutil
import signal
import socket
import subprocess
import tempfile
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path
from urllib.parse import quote

import asyncpg

from tests.support.service import eventually
from tests.support.tools import need

_HBA = "local all postgres trust\nlocal all all scram-sha-256\nhost all all 127.0.0.1/32 scram-sha-256\n"
_OTHER_VERSION = os.environ.get("ATLAS_TEST_INITDB")


def sql(dsn, query, *values):
    """The rows of one statement, as tuples, over a connection of its own."""

    async def run():
        db = await asyncpg.connect(dsn, timeout=30)
        try:
            return [tuple(row) for row in await db.fetch(query, *values)]
        finally:
            db.terminate()

    return asyncio.run(run())


class Postgres:
    """A server of the tests' own, on a Unix socket, and with `tcp` on loopback. All but `postgres` need passwords."""

    def __init__(self, *, tcp=False):
        self.port = free_port() if tcp else 5432
        self._options = ["-h", "127.0.0.1" if tcp else "", "-p", str(self.port)]
        self._numbers = count(1)

    def __enter__(self):
        installed = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"))
        candidates = [_OTHER_VERSION, *installed, shutil.which("initdb")]
        self._bin = Path(need(next(filter(None, candidates), None), "Postgres (initdb)")).resolve().parent
        self.folder = Path(tempfile.mkdtemp(prefix="atlas-pg-", dir="/tmp"))
        self._as = {"user": "nobody"} if os.geteuid() == 0 else {}
        if self._as:
            shutil.chown(self.folder, "nobody")
        self.dsn = self.dsn_for("postgres")
        initdb = [self._bin / "initdb", "-N", "-A", "trust", "-U", "postgres", "-E", "UTF8", "--no-locale", "db"]
        subprocess.run(initdb, cwd=self.folder, check=True, capture_output=True, **self._as)
        (self.folder / "db/pg_hba.conf").write_text(_HBA)
        self.start()
        return self

    def dsn_for(self, database, login="postgres"):
        return f"postgresql://{login}@/{database}?host={self.folder}&port={self.port}"

    def new_database(self, password="founders-own-password"):
        """Its name, and the DSN of its owner: a plain role that may create roles."""
        name = f"team{next(self._numbers)}"
        sql(self.dsn, f"CREATE ROLE {name} LOGIN CREATEROLE PASSWORD $password${password}$password$")
        sql(self.dsn, f"CREATE DATABASE {name} OWNER {name}")
        return name, self.dsn_for(name, f"{name}:{quote(password, safe='')}")

    def put(self, name, data):
        """Write a private file in its data folder."""
        path = self.folder / "db" / name
        path.write_bytes(data)
        path.chmod(0o600)
        if self._as:
            shutil.chown(path, "nobody")

    @property
    def running(self):
        return self._process.poll() is None

    def start(self):
        command = [self._bin / "postgres", "-D", "db", "-k", self.folder, "-F", *self._options]
        self._process = subprocess.Popen(command, cwd=self.folder, stderr=subprocess.DEVNULL, **self._as)
        eventually(self._answers)

    def crash(self):
        self._process.send_signal(signal.SIGQUIT)
        self._process.wait()

    @contextmanager
    def frozen(self):
        """Connections stay open and new ones are accepted, but nothing is answered."""
        pid = self._process.pid
        os.kill(pid, signal.SIGSTOP)
        listing = subprocess.run(["pgrep", "-P", str(pid)], capture_output=True, text=True).stdout
        children = [int(child) for child in listing.split()]
        try:
            _signal(children, signal.SIGSTOP)
            yield
        finally:
            _signal([*children, pid], signal.SIGCONT)

    def _answers(self):
        try:
            return sql(self.dsn, "SELECT 1")
        except (OSError, asyncpg.PostgresError):
            return False

    def __exit__(self, *_):
        self.crash()
        shutil.rmtree(self.folder)


def _signal(pids, number):
    for pid in pids:
        with suppress(ProcessLookupError):
            os.kill(pid, number)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]

import asyncio
import os
import shutil
import signal
import subprocess
import tempfile
from pathlib import Path

import asyncpg

from tests.support.service import eventually
from tests.support.tools import need


class Postgres:
    """A server of the test's own, on a Unix socket only."""

    def __enter__(self):
        candidates = [*sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb")), shutil.which("initdb")]
        self._bin = Path(need(next(filter(None, candidates), None), "Postgres (initdb)")).resolve().parent
        self.folder = Path(tempfile.mkdtemp(prefix="atlas-pg-", dir="/tmp"))
        self._as = {"user": "nobody"} if os.geteuid() == 0 else {}
        if self._as:
            shutil.chown(self.folder, "nobody")
        self.dsn = f"postgresql://postgres@/postgres?host={self.folder}"
        initdb = [self._bin / "initdb", "-N", "-A", "trust", "-U", "postgres", "-E", "UTF8", "--no-locale", "db"]
        subprocess.run(initdb, cwd=self.folder, check=True, capture_output=True, **self._as)
        self.start()
        return self

    def start(self):
        command = [self._bin / "postgres", "-D", "db", "-k", self.folder, "-h", "", "-F"]
        self._process = subprocess.Popen(command, cwd=self.folder, stderr=subprocess.DEVNULL, **self._as)
        eventually(self._answers)

    def crash(self):
        self._process.send_signal(signal.SIGQUIT)
        self._process.wait()

    def _answers(self):
        async def connect():
            await (await asyncpg.connect(self.dsn)).close()

        try:
            asyncio.run(connect())
        except (OSError, asyncpg.PostgresError):
            return False
        return True

    def __exit__(self, *_):
        self.crash()
        shutil.rmtree(self.folder)

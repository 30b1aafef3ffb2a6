import os
import shutil
import socket
import subprocess
import tempfile
from pathlib import Path

from tests.support.postgres import free_port
from tests.support.service import eventually
from tests.support.tools import need


class PgBouncer:
    """A pooler on loopback, before one team's database, which it calls `pooled`. Keywords are its settings.

    Apart from those it has Debian's defaults and an `auth_user`, through which it finds the roles of members.
    `entry` is added to the database's line, and `listed` names and passwords to its own list of users.
    """

    def __init__(self, team, *, entry="", listed=(), **settings):
        self.port = free_port()
        self.dsn = self.dsn_for(team.database)
        self._database = f"host={team.postgres.folder} port={team.postgres.port} dbname={team.database} {entry}"
        self._users = {"postgres": "", **dict(listed)}
        self._settings = {
            "listen_addr": "127.0.0.1",
            "listen_port": self.port,
            "unix_socket_dir": "",
            "auth_type": "md5",
            "auth_file": "users.txt",
            "auth_user": "postgres",
            **settings,
        }

    def dsn_for(self, user):
        return f"postgresql://{user}:founders-own-password@127.0.0.1:{self.port}/pooled"

    def __enter__(self):
        program = need(shutil.which("pgbouncer", path=f"{os.environ['PATH']}:/usr/sbin"), "PgBouncer")
        self.folder = Path(tempfile.mkdtemp(prefix="atlas-pooler-", dir="/tmp"))
        settings = "".join(f"{name} = {value}\n" for name, value in self._settings.items() if value is not None)
        (self.folder / "pgbouncer.ini").write_text(f"[databases]\npooled = {self._database}\n[pgbouncer]\n{settings}")
        (self.folder / "users.txt").write_text("".join(f'"{name}" "{word}"\n' for name, word in self._users.items()))
        as_user = {"user": "nobody"} if os.geteuid() == 0 else {}
        if as_user:
            for path in (self.folder, *self.folder.iterdir()):
                shutil.chown(path, "nobody")
        self._process = subprocess.Popen([program, "-q", "pgbouncer.ini"], cwd=self.folder, **as_user)
        eventually(self._listens)
        return self

    def _listens(self):
        assert self._process.poll() is None, "PgBouncer did not start"
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0

    def __exit__(self, *_):
        self._process.kill()
        self._process.wait()
        shutil.rmtree(self.folder)

"""Every test gets a throwaway HOME and an environment without the machine's own settings."""

import fcntl
import os
import shutil
import tempfile
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from agent_memory import config
from agent_memory.backups import scheduler
from agent_memory.client import control
from tests.support.clients import CLIENTS
from tests.support.models import real_model
from tests.support.postgres import Postgres
from tests.support.repos import Repo
from tests.support.service import Service
from tests.support.team import Team

settings.register_profile("quick", derandomize=True, deadline=None, database=None, suppress_health_check=HealthCheck)
settings.load_profile("quick")

_PERSONAL = ("AGENT_", "CLAUDE", "CODEX", "GEMINI", "CURSOR", "GIT_", "XDG_", "DBUS_", "PG", "TIKTOKEN", "DATA_GYM")


@pytest.fixture(autouse=True)
def home(monkeypatch):
    base = Path(tempfile.mkdtemp(prefix="atlas-test-", dir="/tmp")).resolve()  # short, for the sockets' sake
    for name in [name for name in os.environ if name.startswith(_PERSONAL) or name in ("TZ", "NOTIFY_SOCKET")]:
        monkeypatch.delenv(name)
    (base / "home").mkdir()
    for name, value in {"HOME": base / "home", "TMPDIR": base, "AGENT_SOCKET_DIR": base / "run"}.items():
        monkeypatch.setenv(name, str(value))
    monkeypatch.setenv("AGENT_EMBED_MODEL", "none")  # the `model` fixture gives a real one
    monkeypatch.setattr(scheduler, "DELAY", 3600)  # no backup comes unasked in the middle of another subject's test
    monkeypatch.chdir(base / "home")
    yield base / "home"
    for lock in base.rglob(control.STARTER_LOCK):
        with lock.open() as file:
            fcntl.flock(file, fcntl.LOCK_EX)  # a start that a hook set off has run its course
    for lock in base.rglob("start.lock"):  # each store on which a service was started on demand
        control.stop(config.load({"HOME": str(base / "nowhere"), "AGENT_CORTEX_DIR": str(lock.parent)}))
    shutil.rmtree(base)


@pytest.fixture
def services():
    """Starts services in this process, where a test can move their clock. Keywords are settings."""
    started = []

    def start(**variables):
        started.append(Service(config.load({**os.environ, **{name: str(value) for name, value in variables.items()}})))
        return started[-1].start()

    yield start
    for service in started:
        service.stop()


@pytest.fixture
def service(services):
    return services()


@pytest.fixture(scope="session")
def model():
    """The folder of the default embedding model."""
    return real_model()


@pytest.fixture
def repo(home):
    return Repo(home / "app")


@pytest.fixture
def api(service, repo):
    return service.api("ana", repo.path)


@pytest.fixture(scope="session")
def team_server():
    with Postgres(tcp=True) as server:
        yield server


@pytest.fixture
def team(team_server, home):
    """An empty database: `team.found()` gives its founder, who shares `app`, and `team.join("ben")` a member."""
    made = Team(team_server, home.parent)
    yield made
    made.close()


@pytest.fixture
def converse(repo):
    """Opens conversations, by default of Claude Code in the repository. Keywords are its environment."""
    opened = []

    def open_one(client="claude-code", folder=repo.path, **environ):
        opened.append(CLIENTS[client](folder, **environ))
        return opened[-1]

    yield open_one
    for conversation in opened:
        if conversation.process.returncode is None:
            conversation.kill()

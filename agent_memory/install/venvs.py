"""A private venv for each version, so that an update can fail without touching the one that runs."""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from agent_memory.config import Settings
from agent_memory.errors import Conflict, NotFound, Unavailable
from agent_memory.install import prerequisites, record
from cortexdb.lock import locked

Say = Callable[[str], None]

_LOCK = ".lock"
# Any of these would send pip's work somewhere else, or make another copy of Atlas look installed.
_REDIRECTIONS = ("PYTHONPATH", "PYTHONHOME", "PIP_TARGET", "PIP_PREFIX", "PIP_USER", "PIP_ROOT")


def folder(settings: Settings) -> Path:
    return settings.install_dir / "venvs"


def update(settings: Settings, source: str | None, say: Say) -> None:
    """Install from `source`, or else from where the present version came."""
    installed = record.read(settings)
    if installed and not source:
        source = installed.source
    if not source:
        raise NotFound("It is not known where Atlas came from. Run `agent-memory update CHECKOUT_WHEEL_OR_GIT_URL`.")
    if "://" not in source:  # never a bare name, for which pip would fetch a stranger's package
        source = os.path.abspath(os.path.expanduser(source))
        if not os.path.exists(source):
            raise NotFound(f"{source} does not exist. Run `agent-memory update CHECKOUT_WHEEL_OR_GIT_URL`.")
    install_from(settings, source, say)


def install_from(settings: Settings, source: str, say: Say, *, connect: bool = True) -> None:
    prerequisites.require(for_venv=True)
    environ = {name: value for name, value in settings.for_service().items() if name not in _REDIRECTIONS}
    with _one_at_a_time(settings):
        before = record.read(settings)
        venv = Path(tempfile.mkdtemp(prefix=time.strftime("%Y%m%d-%H%M%S-"), dir=folder(settings)))
        python = str(venv / "bin/python")
        unchanged = "The version that was installed is still in place." if before else "Nothing was installed."
        try:
            say(f"Installing Atlas into {venv}")
            say("Downloading and installing packages (about 320 MB on disk). This usually takes up to a minute ...")
            pip = [python, "-P", "-m", "pip", "install", "--no-input", "--no-user", "--disable-pip-version-check"]
            _run_step("venv", [sys.executable, "-P", "-m", "venv", str(venv)], environ, unchanged)
            _run_step("pip", [*pip, source], environ, unchanged)
            deploy = [python, "-P", "-m", "agent_memory", "install"]
            if not connect:
                deploy.append("--no-connect")
            if subprocess.run(deploy, env=environ, stdin=subprocess.DEVNULL).returncode:
                raise Unavailable(f"The new version failed, as shown above. {unchanged}")
        finally:
            _keep_only(settings, [record.read(settings), before])


def _run_step(name: str, command: list[str], environ: dict[str, str], unchanged: str) -> None:
    done = subprocess.run(command, env=environ, stdin=subprocess.DEVNULL, capture_output=True, text=True)
    if done.returncode:
        said = "\n".join((done.stderr or done.stdout).strip().splitlines()[-15:])
        raise Unavailable(f"{name} failed. {unchanged} Mend what it reports, and run this again:\n{said}")


def _keep_only(settings: Settings, installations: list[record.Installation | None]) -> None:
    """The previous venv stays too: programs that imported the client from it may still be running."""
    needed = {Path(installation.python).parent.parent.name for installation in installations if installation}
    for venv in folder(settings).iterdir():
        if venv.name not in (*needed, _LOCK):
            shutil.rmtree(venv, ignore_errors=True)


@contextmanager
def _one_at_a_time(settings: Settings) -> Iterator[None]:
    with locked(folder(settings) / _LOCK) as lock:
        if lock is None:
            raise Conflict("Another install or update is in progress. Wait for it to end.")
        yield

"""One release replaces another while hooks fire.

Each release has its own venv and installs itself, as under `agent-memory update`. Only pip is left out: the venv
borrows this one's dependencies.
"""

import shutil
import subprocess
import sysconfig
import threading
import venv
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from faults import audit
from faults.harness import Trial, require
from faults.hooks import Hooks
from faults.service import ROOT, Service, throwaway

_FOLDERS = ("agent_memory", "cortexdb", "scripts", "systemd")
_FILES = ("agent_memory_api.py", "config.example.env")


def run(trial: Trial) -> str:
    updates, ended = trial.size(short=1, full=4), threading.Event()
    with throwaway(started=False, PYTHONPATH="") as service, ThreadPoolExecutor() as pool:
        (service.settings.home / ".claude").mkdir()
        _install(service, "100.0")
        hooks = Hooks(service)

        def fire() -> None:
            while not ended.wait(0.02):
                hooks.tool_call()

        firing = [pool.submit(fire) for _ in range(2)]
        try:
            for number in range(1, updates + 1):
                _install(service, f"100.{number}")
        finally:
            ended.set()
        for each in firing:
            each.result()
        hooks.check_stored_once()
        audit.integrity(service)
    return (
        f"{updates + 1} releases installed in turn (without pip) under {len(hooks.commands):,} hooks: each exited 0 "
        f"(slowest {hooks.slowest:.2f} s) and was stored once"
    )


def _install(service: Service, version: str) -> None:
    python = _release(service.settings.home / "releases" / version, version)
    done = subprocess.run(
        [python, "-P", "-m", "agent_memory", "install"],
        env=service.settings.environ,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
    )
    require(done.returncode == 0, f"{version} could not be installed: {done.stderr}")
    with service.api() as api:
        require((running := api.status()["version"]) == version, f"{running} runs after {version} was installed")


def _release(folder: Path, version: str) -> Path:
    """Its Python."""
    for name in _FOLDERS:
        shutil.copytree(ROOT / name, folder / name)
    for name in _FILES:
        shutil.copy(ROOT / name, folder)
    (folder / "agent_memory/version.py").write_text(f'__version__ = "{version}"\n', encoding="utf-8")
    venv.create(folder / "venv", symlinks=True)
    packages = next(folder.glob("venv/lib/*/site-packages"))
    (packages / "atlas.pth").write_text(f"{folder}\n{sysconfig.get_path('purelib')}\n", encoding="utf-8")
    return folder / "venv/bin/python"

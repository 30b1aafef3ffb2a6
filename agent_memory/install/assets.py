"""The files that an install deploys, filled in for this Python."""

import os
import shutil
import sys
import sysconfig
from pathlib import Path

from agent_memory import config
from agent_memory.client import systemd
from agent_memory.config import Settings
from agent_memory.platform import files

LAUNCHERS = (
    "agent_memory_api.py",
    "agent_memory_daemon.py",
    "agent_memory_hook.py",
    "config.py",
    "directive_indexer.py",
    "git_watcher.py",
)
COMMANDS = ("agent-memory", "agent_memory_api")

_PACKAGE = Path(__file__).parent.parent
_SYSTEM_PATH = ("/usr/local/bin", "/usr/bin", "/bin")
# Found in a command, the unit, a launcher and the hook's launcher.
_MARKS = (b"agent_memory.cli", b"-m agent_memory.service", b'"-m", "agent_memory"', b"agent_memory.hook")


def contents(settings: Settings) -> dict[Path, str]:
    launchers = {settings.memory_dir / name: launcher(name) for name in LAUNCHERS}
    # A service does not get the shell's PATH, so it is told where git is.
    path = os.pathsep.join(dict.fromkeys([os.path.dirname(shutil.which("git") or "/usr/bin/git"), *_SYSTEM_PATH]))
    unit = _read(f"systemd/{systemd.UNIT}").replace("@PYTHON@", _for_unit(sys.executable))
    return {**launchers, systemd.unit_file(settings): unit.replace("@PATH@", _for_unit(path))}


def launcher(name: str) -> str:
    text = _read(f"scripts/{name}")
    return text.replace('"@PYTHON@"', ascii(sys.executable)).replace('"@PACKAGE@"', ascii(str(_PACKAGE)))


def is_ours(path: Path) -> bool:
    if not path.exists():
        return path.is_symlink()
    return path.is_file() and any(mark in path.read_bytes() for mark in _MARKS)


def links(settings: Settings) -> dict[Path, Path]:
    """Each symlink with its target. The first is the one that `systemctl --user enable` makes."""
    unit = systemd.unit_file(settings)
    scheme = "posix_user" if _PACKAGE.is_relative_to(sysconfig.get_path("purelib", "posix_user")) else None
    scripts = Path(sysconfig.get_path("scripts", scheme or sysconfig.get_default_scheme()))
    commands = {bin_dir(settings) / name: scripts / name for name in COMMANDS}
    return {
        unit.parent / "default.target.wants" / unit.name: unit,
        **{link: target for link, target in commands.items() if link != target},
    }


def bin_dir(settings: Settings) -> Path:
    return settings.home / ".local/bin"


def save_config(settings: Settings) -> None:
    """Save what the environment sets in `config.env`, since the service and the hooks do not get that environment."""
    given = [v for v, origin in settings.origins.items() if origin == "environment" and v != config.PER_AGENT]
    exists = settings.config_file.exists()
    if exists and not given:
        return
    text = settings.config_file.read_text(encoding="utf-8-sig") if exists else _read("config.example.env")
    saved = config.with_assignments(text, {variable: settings.text(variable) for variable in given})
    if not exists or saved != text:
        files.write(settings.config_file, saved.encode())
    settings.config_file.chmod(0o600)  # it may hold a password


def _read(name: str) -> str:
    """From the wheel, or from the checkout when Atlas runs in one."""
    root = _PACKAGE / "assets"
    return ((root if root.is_dir() else _PACKAGE.parent) / name).read_text(encoding="utf-8")


def _for_unit(text: str) -> str:
    return text.replace("\\", "\\\\").replace('"', '\\"').replace("%", "%%")

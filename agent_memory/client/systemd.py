"""The user's systemd manager."""

import subprocess
from pathlib import Path

from agent_memory import config
from agent_memory.errors import InvalidInput, Unavailable

UNIT = "agent-memory-daemon.service"


def unit_file(settings: config.Settings) -> Path:
    return settings.home / ".config/systemd/user" / UNIT


def systemctl(settings: config.Settings, *arguments: str, timeout: float = 120) -> str:
    command = ["systemctl", "--user", *arguments]
    try:
        done = subprocess.run(
            command, env=settings.environ, stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=timeout
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        raise Unavailable(f"`{' '.join(command)}` failed: {error}") from None
    if done.returncode:
        raise Unavailable(
            f"`{' '.join(command)}` failed: {(done.stderr or done.stdout).strip()}\n"
            "See `journalctl --user -u agent-memory-daemon`."
        )
    return done.stdout


def has_manager(settings: config.Settings) -> bool:
    """Whether a user manager runs for this HOME. One that serves another HOME would not find our unit."""
    try:
        return f"HOME={settings.home}" in systemctl(settings, "show-environment", timeout=20).splitlines()
    except Unavailable:
        return False


def manages(settings: config.Settings) -> bool:
    """Whether the unit is the way to run this store. It knows only the saved settings."""
    if not unit_file(settings).exists():
        return False
    try:
        saved = config.load({"HOME": str(settings.home)}, only_folders=True)
    except InvalidInput:
        return False
    return saved.cortex_dir == settings.cortex_dir and has_manager(settings)


def main_pid(settings: config.Settings) -> int:
    """The unit's process, or 0."""
    return int(systemctl(settings, "show", "--property=MainPID", "--value", UNIT))

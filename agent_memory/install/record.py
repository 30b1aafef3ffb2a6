"""What is installed, and where it came from."""

import json
import os
from dataclasses import asdict, dataclass
from pathlib import Path

from agent_memory.config import Settings
from agent_memory.platform import files


@dataclass(frozen=True, slots=True)
class Installation:
    version: str
    python: str
    source: str | None  # as pip takes it
    files: list[str]  # all that was deployed

    @property
    def runnable(self) -> bool:
        return os.access(self.python, os.X_OK)

    def command(self, *arguments: str) -> list[str]:
        return [self.python, "-P", "-m", "agent_memory", *arguments]


def path(settings: Settings) -> Path:
    return settings.install_dir / "install.json"


def read(settings: Settings) -> Installation | None:
    """A record that cannot be read counts as none, so that installing again mends it."""
    try:
        fields = json.loads(path(settings).read_bytes())
        return Installation(**{name: fields[name] for name in Installation.__dataclass_fields__})
    except (OSError, ValueError, KeyError, TypeError):
        return None


def write(settings: Settings, installation: Installation) -> None:
    files.write(path(settings), json.dumps(asdict(installation), indent=2).encode())

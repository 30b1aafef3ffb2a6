"""The backups in the backup folder. All that is needed to list and choose them is in their names."""

import os
import re
import zlib
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Literal, cast

from agent_memory.client.operations.transfer import Backup
from agent_memory.config import Settings
from agent_memory.platform import files

Kind = Literal["regular", "migration", "replaced"]

_STAMP = "%Y%m%dT%H%M%SZ"
_NAME = re.compile(r"atlas-(\d+)-(\d{8}T\d{6}Z)-([0-9a-f]{8})-([0-9a-f]{8})(?:-(migration|replaced))?\.tar\.gz\.age")


@dataclass(frozen=True, slots=True)
class Snapshot:
    path: Path
    number: int  # it orders them even if the clock has jumped
    at: float
    location: str  # stands for the store's folder, since several stores may share one backup folder
    store: str  # its identity
    kind: Kind

    @property
    def keep_file(self) -> Path:
        """While it exists, the backup is not rotated. It holds the reason."""
        return self.path.with_suffix(".keep")

    def keep(self, why: str) -> None:
        files.write(self.keep_file, f"{why}\n".encode())

    def why_kept(self) -> str | None:
        try:
            return self.keep_file.read_text(encoding="utf-8", errors="replace").strip()
        except FileNotFoundError:
            return None

    def present(self) -> Backup:
        return {
            "number": self.number,
            "at": datetime.fromtimestamp(self.at, UTC).isoformat(),
            "kind": self.kind,
            "store": self.store,
            "path": str(self.path),
            "size": self.path.stat().st_size,
        }


def location(settings: Settings) -> str:
    """The same for a folder that lies at the same place in another HOME, as on a new machine."""
    folder, home = settings.cortex_dir, Path(os.path.realpath(settings.home))
    return f"{zlib.crc32(os.fsencode(folder.relative_to(home) if folder.is_relative_to(home) else folder)):08x}"


def in_folder(folder: Path) -> list[Snapshot]:
    """Those of all stores, newest first."""
    try:
        found = [snapshot for path in folder.iterdir() if (snapshot := _parsed(path))]
    except FileNotFoundError:
        return []
    return sorted(found, key=lambda snapshot: (snapshot.number, snapshot.at), reverse=True)


def made_here(settings: Settings) -> list[Snapshot]:
    """Those made from this store's folder. A store that was restored elsewhere, to try that, has its own."""
    here = location(settings)
    return [each for each in in_folder(settings.backup_dir) if each.location == here]


def of_this_location(settings: Settings) -> list[Snapshot]:
    """Those to go back to, newest first: what a restore replaced is only ever put back by name."""
    return [each for each in made_here(settings) if each.kind != "replaced"]


def following(settings: Settings, store: str, kind: Kind, at: float) -> Snapshot:
    """The next one, which has no file yet."""
    number = 1 + max((each.number for each in in_folder(settings.backup_dir)), default=0)
    stamp, here = datetime.fromtimestamp(at, UTC).strftime(_STAMP), location(settings)
    name = f"atlas-{number:04}-{stamp}-{here}-{store}{'' if kind == 'regular' else f'-{kind}'}.tar.gz.age"
    return Snapshot(settings.backup_dir / name, number, int(at), here, store, kind)


def local_time(at: float) -> str:
    return f"{datetime.fromtimestamp(at).astimezone():%Y-%m-%d %H:%M %Z}"


def _parsed(path: Path) -> Snapshot | None:
    if not (match := _NAME.fullmatch(path.name)):
        return None
    number, stamp, where, store, kind = match.groups()
    try:
        at = datetime.fromisoformat(stamp).timestamp()
    except ValueError:
        return None
    return Snapshot(path, int(number), at, where, store, cast(Kind, kind or "regular"))

"""The list of backups: the files in the backup folder, and the store's record of its last one.

A backup's file name holds all that is needed to list and choose it, so that takes no key.
"""

import json
import os
import re
import zlib
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Literal, NamedTuple, cast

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
    location: str  # a hash of the store's folder, since several stores may share one backup folder
    store: str  # see `inspection.identity`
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
    """A hash of the store's folder. It is relative to HOME where it can be, so it is the same on a new machine."""
    folder, home = settings.cortex_dir, Path(os.path.realpath(settings.home))
    return f"{zlib.crc32(os.fsencode(folder.relative_to(home) if folder.is_relative_to(home) else folder)):08x}"


def in_folder(folder: Path) -> list[Snapshot]:
    """The backups of all stores, newest first."""
    try:
        found = [snapshot for path in folder.iterdir() if (snapshot := _parsed(path))]
    except FileNotFoundError:
        return []
    return sorted(found, key=lambda snapshot: (snapshot.number, snapshot.at), reverse=True)


def made_here(settings: Settings) -> list[Snapshot]:
    """The backups made from this store's folder. A copy of the store in another folder has its own."""
    here = location(settings)
    return [snapshot for snapshot in in_folder(settings.backup_dir) if snapshot.location == here]


def restorable(settings: Settings) -> list[Snapshot]:
    """The backups that may be chosen automatically, newest first. A "replaced" one is restored only by name."""
    return [snapshot for snapshot in made_here(settings) if snapshot.kind != "replaced"]


def next_snapshot(settings: Settings, store: str, kind: Kind, at: float) -> Snapshot:
    """The name and number for a new backup, which has no file yet."""
    number = 1 + max((snapshot.number for snapshot in in_folder(settings.backup_dir)), default=0)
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


class LastBackup(NamedTuple):
    """Tells whether the store has changed since its last backup, or has lost writes that the backup has."""

    name: str
    size: int
    state: str  # a digest of all that counts as a change
    store: str
    progress: int  # see `inspection.progress`

    def is_whole(self, settings: Settings) -> bool:
        path = settings.backup_dir / self.name
        return path.is_file() and path.stat().st_size == self.size


def last_backup_file(settings: Settings) -> Path:
    return settings.cortex_dir / "last-backup.json"


def last_backup(settings: Settings) -> LastBackup | None:
    try:
        return LastBackup(**json.loads(last_backup_file(settings).read_bytes()))
    except (OSError, ValueError, TypeError):
        return None


def save_last_backup(settings: Settings, last: LastBackup) -> None:
    files.write(last_backup_file(settings), json.dumps(last._asdict()).encode())

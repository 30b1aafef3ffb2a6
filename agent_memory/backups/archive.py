"""A backup's file: a folder with a manifest, as a gzipped tar, encrypted with age."""

import filecmp
import io
import json
import os
import shutil
import tarfile
import tempfile
import zlib
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path

import pyrage
from pyrage.x25519 import Identity

from agent_memory.backups import contents, inspection
from agent_memory.errors import Conflict, InvalidInput, Unavailable
from agent_memory.platform import files

FORMAT = 1
MANIFEST = "manifest.json"

_KEYS_WITHIN = 4096  # bytes from the start: age's header lists the keys that open the file
_MANIFEST_WITHIN = 8 << 20  # the manifest is the tar's first member
_NO_KEY = "No matching keys"
_MALFORMED = (tarfile.TarError, zlib.error, EOFError, KeyError, ValueError, TypeError)


class Damaged(InvalidInput):
    """This backup cannot be used, though an earlier one may be."""


@dataclass(frozen=True, slots=True)
class Manifest:
    version: str  # of Atlas
    at: float
    store: str
    files: list[str]
    counts: dict[str, int] = field(default_factory=dict)  # of memories, tasks and so on, which rotation compares
    links: dict[str, str] = field(default_factory=dict)  # see `contents.links`
    format: int = FORMAT

    def count(self, what: str) -> int:
        return self.counts.get(what, 0)


def pack(folder: Path, manifest: Manifest, key: Identity, destination: Path) -> None:
    """The file gets its name only after it is synced and read back. Files in `folder` are deleted, to save space."""
    (folder / MANIFEST).write_text(json.dumps(asdict(manifest), indent=2), encoding="utf-8")
    plain, read_back = folder / "plain", folder / "read-back"
    with tarfile.open(plain, "w:gz", compresslevel=1) as tar:
        for name in (MANIFEST, *manifest.files):
            tar.add(folder / name, name)
            (folder / name).unlink()
    with files.staged(destination, b"") as encrypted:
        with plain.open("rb") as source, encrypted.open("wb") as target:
            try:
                pyrage.encrypt_io(source, target, [key.to_public()])
            except pyrage.EncryptError as error:
                raise OSError(f"{destination.parent}: {str(error).removeprefix('OSError: ')}") from None
            target.flush()
            os.fsync(target.fileno())
        _decrypt(encrypted, [key], read_back)
        if not filecmp.cmp(plain, read_back, shallow=False):
            raise Unavailable(f"The backup did not read back from {destination.parent} as written. Check that disk.")
        encrypted.replace(destination)


def unpack(backup: Path, keys: list[Identity], folder: Path) -> Manifest:
    """Extract into `folder` and check every database. The manifest returned lists only files this release knows."""
    with tempfile.NamedTemporaryFile(dir=folder) as plain:
        _decrypt(backup, keys, Path(plain.name))
        try:
            with tarfile.open(plain.name, "r:gz") as tar:
                manifest = _extract(backup, tar, folder)
        except _MALFORMED as error:
            raise Damaged(f"{backup} is not one of Atlas's backups ({error}).") from None
    for name in set(manifest.files) & set(contents.DATABASES):
        if damage := inspection.damage(folder / name, name):
            raise Damaged(f"{name} in {backup} is damaged ({damage}).")
        if inspection.format_of(folder / name) > inspection.current_format(name):
            raise _too_new(backup, manifest.version)
    return manifest


def manifest_of(backup: Path, keys: list[Identity]) -> Manifest | None:
    """Read only the manifest. `None` if it cannot be read."""
    plain = io.BytesIO()
    with suppress(pyrage.DecryptError, OSError):  # age writes what it has verified before it fails
        pyrage.decrypt_io(_start_of(backup, _MANIFEST_WITHIN), plain, keys)
    plain.seek(0)
    with suppress(Conflict, *_MALFORMED), tarfile.open(fileobj=plain, mode="r|gz") as tar:
        if (first := tar.next()) and (member := tar.extractfile(first)):
            return _parse_manifest(member.read(), backup)
    return None


def needs_another_key(backup: Path, keys: list[Identity]) -> bool:
    try:
        pyrage.decrypt_io(_start_of(backup, _KEYS_WITHIN), io.BytesIO(), keys)
    except (pyrage.DecryptError, OSError) as error:
        return _NO_KEY in str(error)
    return False


def _start_of(backup: Path, size: int) -> io.BytesIO:
    with backup.open("rb") as file:
        return io.BytesIO(file.read(size))


def _extract(backup: Path, tar: tarfile.TarFile, folder: Path) -> Manifest:
    members = {member.name: member for member in tar}

    def copy_out(name: str) -> Path:
        member = members[name]
        if not (member.isfile() and (source := tar.extractfile(member))):
            raise ValueError(f"{name} is not a file")
        files.make_folder((folder / name).parent)
        with open(os.open(folder / name, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600), "wb") as target:
            shutil.copyfileobj(source, target)
        os.utime(folder / name, (member.mtime, member.mtime))
        return folder / name

    manifest = _parse_manifest(copy_out(MANIFEST).read_bytes(), backup)
    for name in manifest.files:
        copy_out(name)
    return manifest


def _parse_manifest(text: bytes, backup: Path) -> Manifest:
    listed = json.loads(text)
    if listed["format"] > FORMAT:
        raise _too_new(backup, listed["version"])
    names = [name for name in map(str, listed["files"]) if contents.is_known(name)]
    targets = dict(listed.get("links", {}))
    links = {folder: str(target) for folder, target in targets.items() if folder in contents.NOTE_FOLDERS}
    counts = dict(listed.get("counts", {}))
    return Manifest(listed["version"], float(listed["at"]), listed["store"], names, counts, links)


def _decrypt(backup: Path, keys: list[Identity], plain: Path) -> None:
    try:
        with backup.open("rb") as source, plain.open("wb") as target:
            pyrage.decrypt_io(source, target, keys)
    except (pyrage.DecryptError, OSError) as error:
        if isinstance(error, OSError) and error.errno:  # a real I/O error, not a failure to decrypt
            raise
        if _NO_KEY in str(error):
            raise Damaged(f"{backup} was made with another key; `agent-memory restore --key FILE` names one.") from None
        raise Damaged(f"{backup} is damaged or cut short ({error}).") from None


def _too_new(backup: Path, version: str) -> Conflict:
    return Conflict(f"{backup} was made by Atlas {version}, in a newer format than this release's. Update Atlas first.")

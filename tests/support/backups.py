"""Looking into backups without Atlas's own reader, and doing a store harm."""

import io
import shutil
import tarfile
from pathlib import Path

import pyrage

from agent_memory.backups import snapshots
from agent_memory.install import doctor


def opened(backup, key):
    """Its files' contents by name."""
    identity = pyrage.x25519.Identity.from_str(key.read_text().split()[-1])
    with tarfile.open(fileobj=io.BytesIO(pyrage.decrypt(Path(backup).read_bytes(), [identity]))) as tar:
        return {member.name: tar.extractfile(member).read() for member in tar}


def findings(check):
    return " ".join(f"{each.level}: {each.message}" for each in doctor.examine() if each.check == check)


def numbers(settings):
    return [snapshot.number for snapshot in snapshots.in_folder(settings.backup_dir)]


def spoil(path, start=0.3):
    """Overwrite a stretch of it, and give what it then holds."""
    data = bytearray(path.read_bytes())
    first = int(len(data) * start)
    data[first : first + 20_000] = b"\xa5" * len(data[first : first + 20_000])
    path.write_bytes(data)
    return bytes(data)


def delete_at_once(folder):
    """A running service puts a folder back, and could do so before `rmtree` has finished."""
    shutil.rmtree(folder.rename(folder.with_name("deleted")))

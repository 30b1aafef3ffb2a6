"""Paths whose bytes are not UTF-8, such as a folder named in Latin-1. SQLite and JSON hold only valid text."""

import os
import re

from cortexdb.redact import clean

_UNDECODED_BYTE = re.compile("[\udc80-\udcff]")


def as_text(path: str) -> str:
    r"""The path with `\xe9` for each byte that is not UTF-8, so that it can be stored and no two become one."""
    return clean(_UNDECODED_BYTE.sub(lambda byte: f"\\x{ord(byte[0]) & 0xFF:x}", path))


def on_disk(path: str) -> str:
    """The real name of an absolute path that `as_text` wrote, or in which a client put U+FFFD. It reads the disk."""
    if "\\x" not in path and "\ufffd" not in path:
        return path
    found = "/"
    for name in path.split("/"):
        found = os.path.join(found, _entry(found, name))
    return found


def _entry(folder: str, name: str) -> str:
    if os.path.lexists(os.path.join(folder, name)):
        return name
    try:
        entries = os.listdir(folder)
    except OSError:
        return name
    matches = [entry for entry in entries if name in (as_text(entry), clean(entry), _as_clients_read(entry))]
    return matches[0] if len(matches) == 1 else name


def _as_clients_read(name: str) -> str:
    return os.fsencode(name).decode(errors="replace")

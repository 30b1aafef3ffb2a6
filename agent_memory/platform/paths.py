"""Paths as text. SQLite and JSON hold only valid UTF-8, and a folder may be named in Latin-1."""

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


def is_within(path: str, root: str) -> bool:
    return f"{path}/".startswith(f"{root.rstrip('/')}/")


def relative(path: str, root: str | None) -> str:
    """An absolute path as memories and claims name it: from `root`, if it lies there. It reads the disk."""
    path = on_disk(path)
    root = on_disk(root) if root else None
    return clean(os.path.relpath(path, root) if root and is_within(path, root) else path)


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

"""A caller's time zone, from its TZ."""

import io
import os
import struct
from contextlib import suppress
from datetime import UTC, tzinfo
from pathlib import Path
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from agent_memory.errors import InvalidInput

# zoneinfo reads a rule such as JST-9 only from the end of a zone's file. This is the start of one with no history.
_NO_HISTORY = 2 * struct.pack(">4sc15x6l6x4s", b"TZif", b"2", 0, 0, 0, 0, 1, 4, b"UTC")


def zone_of(variable: str | None) -> tzinfo:
    """From a zone's name, its file or a POSIX rule; `None` is this machine's zone. It reads the disk."""
    name = (variable or "/etc/localtime").removeprefix(":")
    with suppress(ZoneInfoNotFoundError, ValueError, OSError):
        if not name.startswith("/"):
            return ZoneInfo(name)
        if Path(name).is_file():
            with open(name, "rb") as file:
                return ZoneInfo.from_file(file)
    if variable is None:
        return UTC
    try:
        return ZoneInfo.from_file(io.BytesIO(_NO_HISTORY + f"\n{name}\n".encode()))
    except ValueError:
        raise InvalidInput(f"{variable!r} is not a time zone's name. Give one such as America/Denver.") from None


def own_zone() -> tzinfo:
    """This process's zone. With a TZ that means nothing it is UTC, as it is to the C library."""
    try:
        return zone_of(os.environ.get("TZ"))
    except InvalidInput:
        return UTC

"""A change to one file, worked out before anything is written."""

import difflib
from dataclasses import dataclass
from pathlib import Path

from agent_memory.platform import files


@dataclass(frozen=True, slots=True)
class Change:
    path: Path
    before: bytes | None  # None where there is no file
    after: bytes | None

    @property
    def action(self) -> str:
        return "create" if self.before is None else "remove" if self.after is None else "edit"

    def diff(self) -> str:
        """With no lines of context, since a neighbour in these files is often a key or a password."""
        sides = (self.before, self.after)
        old, new = ((data or b"").decode(errors="replace").splitlines() for data in sides)
        old_name, new_name = ("/dev/null" if data is None else str(self.path) for data in sides)
        return "\n".join(difflib.unified_diff(old, new, old_name, new_name, n=0, lineterm=""))

    def apply(self) -> None:
        if read(self.path) != self.before:
            raise OSError("another program has just changed it")
        if self.after is None:
            self.path.unlink()
        else:
            files.write(self.path, self.after)


def read(path: Path) -> bytes | None:
    try:
        return path.read_bytes()
    except FileNotFoundError:
        return None

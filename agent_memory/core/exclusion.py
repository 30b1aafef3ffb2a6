"""What the user has asked Atlas not to look at: AGENT_EXCLUDE."""

import os
from collections.abc import Sequence
from fnmatch import fnmatchcase


def is_excluded(patterns: Sequence[str] | None, path: str) -> bool:
    """Whether the absolute path, or a folder above it, matches. A relative pattern may start at any depth."""
    for pattern in patterns or ():
        anchored = pattern if os.path.isabs(pattern) else f"*/{pattern.removeprefix('**/')}"
        folder = anchored.removesuffix("/**").rstrip("/")
        if fnmatchcase(path, folder) or fnmatchcase(path, f"{folder}/*"):
            return True
    return False

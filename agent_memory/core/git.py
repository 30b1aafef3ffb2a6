"""Running git, read-only, and unaffected by the repository that the service was started from."""

import asyncio
import os
from asyncio.subprocess import DEVNULL, PIPE
from collections.abc import Iterable
from contextlib import suppress

_TIMEOUT = 600

# What git sets for its hooks. A service started from one would otherwise read that repository for every other.
_ABOUT_ONE_REPOSITORY = (
    "GIT_DIR",
    "GIT_WORK_TREE",
    "GIT_COMMON_DIR",
    "GIT_INDEX_FILE",
    "GIT_OBJECT_DIRECTORY",
    "GIT_ALTERNATE_OBJECT_DIRECTORIES",
    "GIT_QUARANTINE_PATH",
    "GIT_NAMESPACE",
)


class GitError(Exception):
    def __init__(self, message: str, status: int | None = None) -> None:
        super().__init__(message)
        self.status = status


async def git(folder: str, *arguments: str, stdin: Iterable[str] = ()) -> bytes:
    environ = {name: value for name, value in os.environ.items() if name not in _ABOUT_ONE_REPOSITORY}
    environ.update(GIT_OPTIONAL_LOCKS="0", GIT_TERMINAL_PROMPT="0", GIT_NO_LAZY_FETCH="1")
    lines = "".join(f"{line}\n" for line in stdin).encode()
    try:
        process = await asyncio.create_subprocess_exec(
            "git", "-C", folder, *arguments, stdin=PIPE if lines else DEVNULL, stdout=PIPE, stderr=PIPE, env=environ
        )
    except OSError as error:
        raise GitError(f"Cannot run git: {error}. Install it, then run `agent-memory restart`.") from None
    try:
        async with asyncio.timeout(_TIMEOUT):
            output, complaint = await process.communicate(lines or None)
    except TimeoutError:
        raise GitError(f"git {arguments[0]} took over {_TIMEOUT} s in {folder}.") from None
    finally:
        if process.returncode is None:
            with suppress(ProcessLookupError):
                process.kill()
            await process.wait()
    if process.returncode:
        said = " ".join(complaint.decode(errors="replace").split())[:500]
        raise GitError(f"git {arguments[0]} failed in {folder}: {said}", process.returncode)
    return output

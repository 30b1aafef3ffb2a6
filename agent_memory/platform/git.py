"""Running git, read-only, and unaffected by the repository that the service was started from."""

import asyncio
import os
import subprocess
from asyncio.subprocess import DEVNULL, PIPE
from collections.abc import Iterable
from contextlib import suppress

_TIMEOUT = 600
_QUICK_TIMEOUT = 30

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
    environ = _environment()
    lines = "".join(f"{line}\n" for line in stdin).encode()
    try:
        process = await asyncio.create_subprocess_exec(
            "git", "-C", folder, *arguments, stdin=PIPE if lines else DEVNULL, stdout=PIPE, stderr=PIPE, env=environ
        )
    except OSError as error:
        raise _not_installed(error) from None
    try:
        async with asyncio.timeout(_TIMEOUT):
            output, stderr = await process.communicate(lines or None)
    except TimeoutError:
        raise GitError(f"git {arguments[0]} took over {_TIMEOUT} s in {folder}.") from None
    finally:
        if process.returncode is None:
            with suppress(ProcessLookupError):
                process.kill()
            await process.wait()
    if process.returncode:
        raise _failure(folder, arguments[0], stderr, process.returncode)
    return output


def git_in_thread(folder: str, *arguments: str) -> bytes:
    """`git` for code that already runs off the event loop, and a command that takes no time."""
    command = ["git", "-C", folder, *arguments]
    try:
        done = subprocess.run(command, stdin=DEVNULL, capture_output=True, env=_environment(), timeout=_QUICK_TIMEOUT)
    except OSError as error:
        raise _not_installed(error) from None
    except subprocess.TimeoutExpired:
        raise GitError(f"git {arguments[0]} took over {_QUICK_TIMEOUT} s in {folder}.") from None
    if done.returncode:
        raise _failure(folder, arguments[0], done.stderr, done.returncode)
    return done.stdout


def _environment() -> dict[str, str]:
    environ = {name: value for name, value in os.environ.items() if name not in _ABOUT_ONE_REPOSITORY}
    environ.update(GIT_OPTIONAL_LOCKS="0", GIT_TERMINAL_PROMPT="0", GIT_NO_LAZY_FETCH="1", GIT_FLUSH="0")
    environ["GIT_ALLOW_PROTOCOL"] = "none"  # older versions know no other way to keep a partial clone from fetching
    return environ


def _not_installed(error: OSError) -> GitError:
    return GitError(f"Cannot run git: {error}. Install it, then run `agent-memory restart`.")


def _failure(folder: str, command: str, stderr: bytes, status: int) -> GitError:
    said = " ".join(stderr.decode(errors="replace").split())[:500]
    return GitError(f"git {command} failed in {folder}: {said}", status)

"""Watching folders for changes, with watchfiles. That handles only UTF-8 paths, so others are worked around here."""

import os
import threading
from collections.abc import Collection, Iterator
from contextlib import ExitStack

from agent_memory.platform.paths import as_text

_UNDECODABLE = "Unable to decode path"
_PAUSE = 1.0  # seconds after such a path, since it may be that of a file which is written all the time


def watch(folders: Collection[str], stop: threading.Event) -> Iterator[set[str] | None]:
    """Batches of changed paths, and `None` whenever anything may have changed. It ends if a folder is deleted."""
    from watchfiles._rust_notify import WatchfilesRustInternalError

    while not stop.is_set():
        try:
            yield from _batches(folders, stop)
            return
        except FileNotFoundError:
            yield None
            return
        except WatchfilesRustInternalError as error:
            if _UNDECODABLE not in str(error):
                raise
        yield None
        stop.wait(_PAUSE)


def _batches(folders: Collection[str], stop: threading.Event) -> Iterator[set[str] | None]:
    import watchfiles

    with ExitStack() as stack:
        real = {_utf8_name(folder, stack): folder for folder in folders}

        def real_path(path: str) -> str:
            folder, name = os.path.split(path)
            return real.get(path) or os.path.join(real.get(folder, folder), name)

        batches = watchfiles.watch(
            *real,
            watch_filter=None,  # a batch that was filtered to nothing would not be yielded, not even the first
            recursive=False,
            stop_event=stop,
            step=200,
            debounce=500,
            rust_timeout=800,
            yield_on_timeout=True,
        )
        for number, changes in enumerate(batches):
            # The first covers whatever happened before the watch began.
            yield {real_path(path) for _, path in changes} if number else None
            if any(change == watchfiles.Change.deleted and real_path(path) in folders for change, path in changes):
                return  # the watch went with the folder, even if another has taken its place


def _utf8_name(folder: str, stack: ExitStack) -> str:
    if as_text(folder) == folder:
        return folder
    descriptor = os.open(folder, os.O_PATH)
    stack.callback(os.close, descriptor)
    return f"/proc/self/fd/{descriptor}"

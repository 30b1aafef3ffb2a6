"""The store's folders, and all in them, lose their write permission: under a running service, and before a start."""

import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path

from faults import audit
from faults.harness import Failure, Trial, eventually, require
from faults.outage import Writer, endure
from faults.service import Service, throwaway

# Root ignores modes for as long as it has this capability.
_BOUND_BY_MODES = ["setpriv", "--bounding-set=-dac_override", "--inh-caps=-dac_override"] if os.geteuid() == 0 else []


def run(trial: Trial) -> str:
    with throwaway(started=False) as service:
        folders = (service.settings.memory_dir, service.settings.cortex_dir)
        service.command = [*_BOUND_BY_MODES, *service.command]
        service.start()
        done = endure(trial, service, partial(_read_only, *folders), "permissions")
    with throwaway(started=False) as service:
        service.command = [*_BOUND_BY_MODES, *service.command]
        service.start()
        with service.api() as api:
            writer = Writer(service, api)
            for folder in (service.settings.memory_dir, service.settings.cortex_dir):
                eventually(writer.round, "writes to be taken")
                service.stop()
                with _read_only(folder):
                    _refuses_to_start(service, folder)
                service.start()
                writer.check(api)
        audit.integrity(service)
    return f"both folders while running: {done}; each at start: refused with its path and the remedy, nothing lost"


def _refuses_to_start(service: Service, folder: Path) -> None:
    try:
        service.start()
    except Failure as failure:
        said = str(failure)
        require(str(folder) in said and "permissions" in said and "Traceback" not in said, f"unclear: {said}")
    else:
        raise Failure(f"the service started though it cannot write in {folder}")


@contextmanager
def _read_only(*folders: Path) -> Iterator[None]:
    def allow(writing: bool) -> None:
        for path in (path for folder in folders for path in (folder, *folder.rglob("*"))):
            with suppress(FileNotFoundError):  # a temporary file
                path.chmod(path.stat().st_mode & ~stat.S_IWUSR | stat.S_IWUSR * writing)

    allow(writing=False)
    try:
        yield
    finally:
        allow(writing=True)

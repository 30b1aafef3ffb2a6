"""The socket folder is deleted, as cleaners of /tmp do, while clients write and hooks fire."""

import shutil
import stat

from agent_memory import MemoryAPI
from agent_memory.client import wire
from faults import audit
from faults.harness import Trial, eventually, require
from faults.hooks import Hooks
from faults.load import load
from faults.service import PROJECT, throwaway


def run(trial: Trial) -> str:
    times = trial.size(short=1, full=4)
    with throwaway() as service:
        folder, hooks = service.settings.socket_dir, Hooks(service)
        sockets = [folder / name for name in wire.SOCKETS.values()]
        with load(service, trial, 2) as record:
            for _ in range(times):
                record.wait_for(20)
                shutil.rmtree(folder)
                hooks.tool_call()
                eventually(lambda: all(path.is_socket() for path in sockets), "the sockets to come back")
                modes = {stat.S_IMODE(path.stat().st_mode) for path in (folder, *sockets)}
                require(modes == {0o700, 0o600}, "the new sockets are not private")
        shutil.rmtree(folder)
        with MemoryAPI("new", PROJECT, timeout=60, settings=service.settings) as api:  # it would start a service
            require(api.status()["pid"] == service.pid, "a second service was started")
            eventually(lambda: all(path.is_socket() for path in sockets), "the sockets to come back")
            audit.each_once(audit.stored(api), (write.label for write in record.writes))
        hooks.check_stored_once()
    return (
        f"deleted {times + 1} times, and bound again by the same process; a new client waited; "
        f"{len(record.writes):,} writes and every hook's event stored once"
    )

"""The socket folder is deleted, as cleaners of /tmp do."""

import shutil

from agent_memory import wire
from faults.harness import Trial, eventually, require
from faults.service import throwaway


def run(trial: Trial) -> str:
    with throwaway() as service:
        folder = service.settings.socket_dir
        shutil.rmtree(folder)
        eventually(lambda: all((folder / name).is_socket() for name in wire.SOCKETS.values()), "the sockets")
        require(service.api().status()["pid"] == service.pid, "another service answers")
    return "the folder was deleted, and the same process bound its sockets again"

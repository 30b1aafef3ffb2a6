"""The agent's name where no hook tells conversations apart, so that each server stands for one."""

import hashlib
import os
import socket

from agent_memory import results
from agent_memory.async_api import AsyncMemoryAPI
from agent_memory.conversations.names import name_for
from agent_memory.text.names import fold, same

# Its hooks and its servers may have no process in common, so a namesake could be this very conversation.
_UNTRACEABLE_CLIENT = "cursor"

_names: dict[str, str] = {}  # what this server is called, by the reservation that it wanted
_reservations: list[socket.socket] = []


async def own_name(api: AsyncMemoryAPI, identity: results.Identity) -> str:
    """AGENT_NAME or the login, unless another live conversation of the project had that first."""
    wanted = identity["agent"]
    key = f"{api.settings.socket_dir}\0{identity['project']}\0{fold(wanted)}"
    if key not in _names:
        is_hooked = any(_is_conversation_called(wanted, each) for each in await api.coord_who())
        if key not in _names:  # a call that ran beside this one may have been first
            _names[key] = wanted if not is_hooked and _reserve(key) else name_for(os.urandom(8).hex())
    return _names[key]


def _is_conversation_called(name: str, present: results.Presence) -> bool:
    is_conversation = present["client"] not in (None, _UNTRACEABLE_CLIENT)
    return is_conversation and not present["member"] and same(present["agent"], name)


def _reserve(key: str) -> bool:
    """An abstract socket's address is a lock that leaves no file, ends with this process and outlasts the service."""
    reservation = socket.socket(socket.AF_UNIX)
    try:
        reservation.bind(f"\0atlas-agent-{hashlib.sha256(os.fsencode(key)).hexdigest()}")
    except OSError:
        reservation.close()
        return False
    _reservations.append(reservation)
    return True

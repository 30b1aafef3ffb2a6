"""The agent's name where no hook tells conversations apart, so that each server stands for one."""

import os

from agent_memory.client.api import AsyncMemoryAPI
from agent_memory.client.operations.coordination import Presence
from agent_memory.client.operations.service import Identity
from agent_memory.conversations import reservations
from agent_memory.conversations.names import name_for
from agent_memory.text.names import same

_names: dict[str, str] = {}  # what this server is called, by the reservation that it wanted


async def own_name(api: AsyncMemoryAPI, identity: Identity) -> str:
    """AGENT_NAME or the login, unless another live conversation of the project had that first."""
    wanted = identity["agent"]
    address = reservations.address(api.settings.socket_dir, identity["project"], wanted)
    if address not in _names:
        is_hooked = any(_is_conversation_called(wanted, each) for each in await api.coord_who())
        if address not in _names:  # a call that ran beside this one may have been first
            is_ours = not is_hooked and reservations.reserve(address)
            _names[address] = wanted if is_ours else name_for(os.urandom(8).hex())
    return _names[address]


def _is_conversation_called(name: str, present: Presence) -> bool:
    is_conversation = present["client"] not in (None, reservations.UNTRACEABLE_CLIENT)
    return is_conversation and not present["member"] and same(present["agent"], name)

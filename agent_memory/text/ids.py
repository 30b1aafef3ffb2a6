"""Ids that must be given whole, unlike a memory's."""

import string

from agent_memory.errors import NotFound

ID_LENGTH = 16


def unknown_id(id: str, message: str, length: int = ID_LENGTH) -> NotFound:
    """The error for an id that matches nothing: `message`, unless it looks like the start of an id."""
    if 0 < len(id) < length and set(id) <= set(string.hexdigits):
        return NotFound(f"The id {id!r} is too short. Give all {length} of its characters.")
    return NotFound(message)

"""A request as it may be written to a disk, before the service has read it."""

from collections.abc import Sequence
from typing import Any

from agent_memory.client.operations import OPERATIONS
from agent_memory.client.redaction import redacted_arguments


def storable(request: dict[str, Any], excluded: Sequence[str] | None) -> dict[str, Any] | None:
    """With no more in it than the service would store. `None` if that is nothing."""
    if request["op"] == "answer_hook":
        from agent_memory.conversations import hook_input

        args = hook_input.for_spool(request["args"], excluded)
    else:
        args = redacted_arguments(OPERATIONS[request["op"]].declaration, request["args"])
    return None if args is None else {**request, "args": args}

"""From a line on the wire to a checked request."""

import json
from dataclasses import dataclass
from typing import Any, TypedDict

from agent_memory.client import wire
from agent_memory.client.arguments import Locator, Name, Names
from agent_memory.client.operations import OPERATIONS, Operation
from agent_memory.client.validation import arguments_of, check_for
from agent_memory.errors import InvalidInput


class _Sender(TypedDict, total=False):
    agent: Name | None
    login: Name | None
    conversations: Names
    project: Locator
    zone: Name | None


_SENDER_DEFAULTS: dict[str, Any] = {"agent": None, "login": None, "conversations": [], "project": {}, "zone": None}


@dataclass(slots=True)
class Request:
    id: str
    operation: Operation[..., Any]
    agent: str | None  # if not given, its conversation's, and else its login name
    login: str | None
    conversations: list[str]  # the session ids in its environment
    project: Locator
    zone: str | None  # the caller's TZ
    spooled_at: float | None
    args: dict[str, Any]


class RequestReader:
    """Reads one connection's requests. Who sends them seldom changes, so that part is checked only when it does."""

    _check_sender = staticmethod(check_for(_Sender))

    def __init__(self) -> None:
        self.last_id: str | None = None  # for the reply, even to a request that is refused
        self._given: dict[str, Any] | None = None
        self._sender: dict[str, Any] = {}

    def read(self, line: bytes) -> Request:
        self.last_id = None
        message = _decode(line)
        request_id, name, spooled_at = message.get("id"), message.get("op"), message.get("spooled_at")
        if not (isinstance(request_id, str) and 0 < len(request_id) <= 64 and request_id.isascii()):
            raise InvalidInput('A request needs an "id" of up to 64 ASCII characters, new for each request.')
        self.last_id = request_id
        if message.get("v") != wire.VERSION:
            raise InvalidInput(f'This service speaks the protocol "v": {wire.VERSION}. Run `agent-memory update`.')
        if not isinstance(name, str) or name not in OPERATIONS:
            raise InvalidInput(
                f"There is no operation {str(name)[:80]!r}. If Atlas has been updated, run `agent-memory restart`."
            )
        given = {name: message.get(name, default) for name, default in _SENDER_DEFAULTS.items()}
        if given != self._given:
            self._sender, self._given = self._check_sender("request", given), given
        return Request(
            id=request_id,
            operation=OPERATIONS[name],
            spooled_at=spooled_at if isinstance(spooled_at, float) and 0 < spooled_at < 1e11 else None,
            args=arguments_of(name)(name, message.get("args", {})),
            **self._sender,
        )


def _decode(line: bytes) -> dict[str, Any]:
    try:
        message = json.loads(line)
    except RecursionError:
        raise InvalidInput(wire.TOO_DEEP) from None
    except ValueError as error:
        raise InvalidInput(f"The request is not JSON ({error}). Send one JSON object on each line.") from None
    if not isinstance(message, dict):
        raise InvalidInput("The request is not a JSON object. Send one on each line.")
    may_be_too_deep = line.count(b"[") + line.count(b"{") > wire.DEEPEST_REQUEST
    if may_be_too_deep and _is_too_deep(message):
        raise InvalidInput(wire.TOO_DEEP)
    return message


def _is_too_deep(message: dict[str, Any]) -> bool:
    level: list[Any] = [message]
    for _ in range(wire.DEEPEST_REQUEST):
        children: list[Any] = []
        for container in level:
            children.extend(container.values() if isinstance(container, dict) else container)
        level = [child for child in children if isinstance(child, dict | list)]
    return bool(level)

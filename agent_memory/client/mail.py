"""The wording that the CLI, MCP and briefs share for mail and tasks, such as the warning for an unknown recipient."""

import re
import shlex
from collections.abc import Sequence

from agent_memory.client.operations.coordination import Message, Presence, address
from agent_memory.client.operations.tasks import Task
from agent_memory.text.names import did_you_mean, find, same, slip_for


def names(present: Sequence[Presence]) -> list[str]:
    """Every name and address by which these agents can be reached."""
    addresses = [address(entry["agent"], entry["member"]) for entry in present if entry["member"]]
    return [*(entry["agent"] for entry in present), *addresses]


def warning(message: Message, present: Sequence[Presence]) -> str:
    """Mail may wait for an agent that comes later, so a name that nobody has is no error; but it may be mistyped."""
    recipient, known = message["recipient"], names(present)
    if find(re.sub("~[^@]*", "", recipient), ("*", message["sender"], *known)):  # a subagent is present as its parent
        return ""
    guess = did_you_mean(recipient, known)
    return f"Nobody called {recipient} is here now; the message waits for that name until it expires.{guess}"


def owner_warning(task: Task, present: Sequence[Presence]) -> str:
    """A task usually waits for an agent that comes later, so only a name that is nearly another's is pointed out."""
    owner, known = task["owner"], names(present)
    if not owner or find(owner, known) or not (meant := slip_for(owner, known)):
        return ""
    return f"Nobody called {owner} is here now; the task waits for that name. Did you mean {meant}?"


def misdirected(message: Message, everyone: Sequence[Presence]) -> str:
    """For a recipient that is not in the message's project: where it is instead, if anywhere."""
    name = message["recipient"]
    own = (entry for entry in everyone if same(entry["agent"], name.partition("~")[0]) and not entry["member"])
    if not (projects := sorted({entry["project"] or "global" for entry in own})):
        return ""
    return (
        f"{name} works in {' and '.join(projects)}, and will not get this: mail stays in its project. "
        f"Send it again with `agent-memory send {shlex.quote(name)} --project {shlex.quote(projects[0])}`."
    )


def without_repeat(message: Message) -> Message:
    """The message without its subject, if that only repeats the start of its body, as after `agent-memory send`."""
    return {**message, "subject": ""} if message["body"].lstrip().startswith(message["subject"]) else message

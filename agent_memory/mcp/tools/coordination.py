"""The tools by which agents work together. Their docstrings are written for the model."""

from collections.abc import Sequence
from typing import Literal

from agent_memory.client import mail
from agent_memory.client.arguments import TaskStatus
from agent_memory.client.operations.coordination import Message, address
from agent_memory.client.operations.tasks import Task
from agent_memory.client.redaction import with_redaction_notice
from agent_memory.errors import InvalidInput
from agent_memory.mcp.api import HostedAPI
from agent_memory.mcp.caller import Call, api_for
from agent_memory.mcp.tools import text

_OPEN = ("pending", "leased")


async def claims(
    call: Call,
    action: Literal["list", "claim", "release"],
    resource: str | None = None,
    reason: str = "",
    ttl: int | str = 900,
    project: str | None = None,
) -> str:
    """Keep other agents out of files while you work on them. `list` gives your own name, who else is here and what
    is held. `claim` again to renew.

    resource: To claim or release: a path, folder, glob or any name.
    """
    async with api_for(call, project, writes=action == "claim") as api:
        me = (await api.whoami())["agent"]
        match action:
            case "list":
                present = await api.coord_who()
                others = [text.presence(other) for other in present if other["agent"] != me or other["member"]]
                held = [text.claim(claim) for claim in await api.coord_claims()]
                return f"You are {me}.\n" + text.listing(others + held, "Nobody else is here, and nothing is held.")
            case "claim":
                claim = await api.coord_claim(me, _given(resource, "resource", action), ttl=ttl, reason=reason)
                if claim["granted"]:
                    return f"Claimed: {text.claim(claim)}, {text.place(claim['project'])}"
                return f"Refused: {text.claim(claim)}\nWork on something else, or ask the holder with `messages`."
            case "release":
                claim = await api.coord_release(me, _given(resource, "resource", action))
                if claim.get("released"):
                    return f"Released {claim['resource']}."
                return f"Not released: {text.claim(claim)}" if claim["holder"] else f"Nobody holds {claim['resource']}."


async def tasks(
    call: Call,
    action: Literal["list", "push", "next", "renew", "done", "fail"],
    title: str | None = None,
    body: str = "",
    priority: int = 5,
    owner: str | None = None,
    after: Sequence[str] = (),
    id: str | None = None,
    result: str = "",
    status: TaskStatus | None = None,
    project: str | None = None,
) -> str:
    """The project's shared task queue. `push` adds a task. `next` leases the most urgent one to you for 15 minutes;
    `renew` the lease, and end it with `done` or `fail`.

    title: To push: what is to be done.
    id: The task to renew, finish or fail.
    result: What came of it, or what went wrong.
    status: To list: by default pending and leased tasks.
    """
    async with api_for(call, project, writes=action == "push") as api:
        me = (await api.whoami())["agent"]
        match action:
            case "list":
                found = [task for task in await api.task_list(status) if status or task["status"] in _OPEN]
                return text.listing([text.task(task) for task in found], f"No task is {status or 'open'}.")
            case "next":
                leased = await api.task_next(me)
                return f"{text.DATA}\n{text.task(leased)}\n{text.quoted(leased['body'])}" if leased else "None is due."
            case "push":
                task = await api.task_push(_given(title, "title", action), priority, owner, body=body, after=after)
                return await _pushed(api, task, has_owner=bool(owner))
            case "renew":
                task = await api.task_renew(me, _given(id, "id", action))
            case "done":
                task = await api.task_done(me, _given(id, "id", action), result)
            case "fail":
                task = await api.task_fail(me, _given(id, "id", action), result)
    return text.task(task)


async def messages(
    call: Call,
    action: Literal["inbox", "send", "ack"],
    recipient: str | None = None,
    subject: str | None = None,
    body: str = "",
    reply_to: str | None = None,
    id: str | None = None,
    project: str | None = None,
) -> str:
    """Mail between the agents of this project. A message stays in your `inbox` until you `ack` it.

    recipient: To send: an agent's name, or "*" for all others.
    subject: To send: one line.
    id: The message to ack.
    """
    async with api_for(call, project, writes=action == "send") as api:
        me = (await api.whoami())["agent"]
        match action:
            case "inbox":
                return text.listing([text.message(message) for message in await api.msg_inbox(me)], "No mail.")
            case "send":
                recipient, subject = _given(recipient, "recipient", action), _given(subject, "subject", action)
                sent = await api.msg_send(me, recipient, subject, body, reply_to=reply_to)
                return await _sent(call, api, sent)
            case "ack":
                return f"Acknowledged {(await api.msg_ack(me, _given(id, 'id', action)))['id']}."


async def _pushed(api: HostedAPI, task: Task, *, has_owner: bool) -> str:
    warning = mail.owner_warning(task, await api.coord_who()) if has_owner else ""
    reply = f"{text.task(task)}, {text.place(task['project'])}\n{warning}".strip()
    return with_redaction_notice(reply, task["title"], task["body"])


async def _sent(call: Call, api: HostedAPI, sent: Message) -> str:
    where = text.place(sent["project"])
    if sent["queued"]:
        return f"Queued as {sent['id']}, {where}. It goes out once the team's server can be reached."
    if warning := mail.warning(sent, await api.coord_who()):
        async with api_for(call, "global") as everywhere:
            warning = mail.misdirected(sent, await everywhere.coord_who()) or warning
    recipient = address(sent["recipient"], sent["recipient_member"])
    reply = f"Sent to {recipient} as {sent['id']}, {where}. {warning}".strip()
    return with_redaction_notice(reply, sent["subject"], sent["body"])


def _given(value: str | None, name: str, action: str) -> str:
    if not value:
        raise InvalidInput(f"The action {action!r} needs `{name}`.")
    return value

"""Inboxes and outboxes. A message stays until it is acknowledged or expires."""

from agent_memory.client.operations import Operations
from agent_memory.conversations.live import Conversations
from agent_memory.coordination.messages.mailboxes import Mailboxes
from agent_memory.coordination.messages.shared import SharedMail
from agent_memory.coordination.messages.store import MailDatabase
from agent_memory.hub.daemon import Daemon, serve
from agent_memory.hub.hub import Hub
from agent_memory.team.team import Team


def wire(hub: Hub, team: Team, conversations: Conversations) -> Daemon:
    database = MailDatabase(hub)
    shared = SharedMail(hub, team, database)
    mailboxes = Mailboxes(hub, team, database, shared)
    return Daemon(
        "agent_msgqueue",
        components=[database, mailboxes],
        routes=[
            serve(Operations.msg_send, mailboxes.msg_send),
            serve(Operations.msg_inbox, mailboxes.msg_inbox),
            serve(Operations.msg_ack, mailboxes.msg_ack),
            serve(Operations.msg_outbox, mailboxes.msg_outbox),
            serve(Operations.msg_list, mailboxes.msg_list),
        ],
        loops=[shared.follow],
    )

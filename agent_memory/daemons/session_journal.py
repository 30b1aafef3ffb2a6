"""Takes in what conversations do, answers their hooks, and keeps each session's state."""

from agent_memory.client.operations import Operations
from agent_memory.conversations.journal import Journal
from agent_memory.conversations.live import Conversations
from agent_memory.hub.daemon import Daemon, serve
from agent_memory.hub.hub import Hub
from agent_memory.team.team import Team


def wire(hub: Hub, team: Team, conversations: Conversations) -> Daemon:
    journal = Journal(hub)
    return Daemon(
        "session_journal",
        components=[journal],
        routes=[
            serve(Operations.answer_hook, journal.answer_hook),
            serve(Operations.get_journal, journal.get_journal),
            serve(Operations.import_transcript, journal.import_transcript),
            serve(Operations.write_session, journal.write_session),
            serve(Operations.get_session, journal.get_session),
            serve(Operations.whoami, journal.whoami),
            serve(Operations.handoff, journal.handoff),
            serve(Operations.notify, journal.notify),
            serve(Operations.list_conversations, journal.list_conversations),
            serve(Operations.get_timeline, journal.get_timeline),
        ],
        loops=[journal.run],
    )

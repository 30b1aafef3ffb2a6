"""Takes in what conversations do, answers their hooks, and keeps each session's state."""

from agent_memory.client.operations import Operations
from agent_memory.conversations.extraction import Extractor
from agent_memory.conversations.journal import Journal
from agent_memory.conversations.live import Conversations
from agent_memory.conversations.notifications import Notifications
from agent_memory.conversations.passages.keeper import PassageKeeper
from agent_memory.conversations.passages.operations import Passages
from agent_memory.conversations.session_states import SessionStates
from agent_memory.conversations.timelines import Timelines
from agent_memory.conversations.transcript_import import TranscriptImporter
from agent_memory.coordination.handoff.operation import HandoffOperation
from agent_memory.hooks.handler import Hooks
from agent_memory.hub.daemon import Daemon, serve
from agent_memory.hub.hub import Hub
from agent_memory.team.team import Team


def wire(hub: Hub, team: Team, conversations: Conversations) -> Daemon:
    journal = Journal(hub, team, conversations)
    hooks = Hooks(hub, team, conversations, journal)
    states = SessionStates(hub, conversations.sessions, journal)
    timelines = Timelines(hub, conversations, journal, states)
    notifications = Notifications(hub, team, conversations, journal, timelines)
    importer = TranscriptImporter(hub, team, journal)
    extractor = Extractor(hub, team, conversations, journal)
    keeper = PassageKeeper(hub, journal)
    passages = Passages(hub, team, journal)
    handoff = HandoffOperation(hub, team, conversations, journal)
    return Daemon(
        "session_journal",
        components=[journal, hooks, extractor, keeper],
        routes=[
            serve(Operations.answer_hook, hooks.answer_hook),
            serve(Operations.whoami, journal.whoami),
            serve(Operations.handoff, handoff.handoff),
            serve(Operations.write_session, states.write_session),
            serve(Operations.get_session, states.get_session),
            serve(Operations.get_journal, timelines.get_journal),
            serve(Operations.list_conversations, timelines.list_conversations),
            serve(Operations.get_timeline, timelines.get_timeline),
            serve(Operations.notify, notifications.notify),
            serve(Operations.import_transcript, importer.import_transcript),
            serve(Operations.read_around, passages.read_around),
            serve(Operations.share_passage, passages.share_passage),
            serve(Operations.forget_conversation, passages.forget_conversation),
        ],
        loops=[
            conversations.sessions.gauges.keep_saving,
            journal.warm_up,
            journal.watch_clients,
            timelines.keep_saving,
            extractor.keep_extracting,
            keeper.keep_up,
        ],
    )

"""Stores lessons, learns them from conversations and loops, and says when one applies."""

from agent_memory.client.operations import Operations
from agent_memory.conversations.live import Conversations
from agent_memory.hub.daemon import Daemon, serve
from agent_memory.hub.hub import Hub
from agent_memory.lessons.engine import LessonEngine
from agent_memory.lessons.fixes.store import Fixes
from agent_memory.lessons.orders.learner import OrderLearner
from agent_memory.team.team import Team


def wire(hub: Hub, team: Team, conversations: Conversations) -> Daemon:
    lessons = LessonEngine(hub, team, conversations.sessions.of, conversations.active_projects)
    return Daemon(
        "lesson_engine",
        components=[lessons, Fixes(hub, conversations.sessions.of), OrderLearner(hub)],
        routes=[
            serve(Operations.lesson, lessons.lesson),
            serve(Operations.accept, lessons.accept),
            serve(Operations.lessons_for, lessons.lessons_for),
        ],
        loops=[lessons.keep_index_warm],
    )

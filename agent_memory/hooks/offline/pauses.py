"""A pause holds while the service is down or slow, too: the hook then reads it from the disk."""

import sqlite3
from contextlib import closing, suppress

from agent_memory.agents.events import Json, Reply
from agent_memory.config import Settings


def answer(settings: Settings, client: str, payload: Json) -> Json:
    """Empty unless this is a tool call of a conversation that was going on when its agent was paused."""
    if payload.get("hook_event_name") not in ("PreToolUse", "preToolUse", "BeforeTool"):
        return {}
    session = str(payload.get("session_id") or payload.get("conversation_id"))
    query = "SELECT author, reason FROM pauses WHERE session = ? AND instr(agent, '~') = 0"
    address = f"{(settings.memory_dir / 'agent_coord.db').as_uri()}?mode=ro"
    with suppress(sqlite3.Error), closing(sqlite3.connect(address, uri=True, timeout=0.05)) as db:
        for author, reason in db.execute(query, (session,)):
            from agent_memory.agents.dialects import DIALECTS

            stop = f"Atlas: {author} has paused you, so this call did not run. End your turn. {reason[:2000]}"
            return DIALECTS[client].render(payload, Reply(stop=stop))
    return {}

"""Session states as memories: one that an agent saves, and one that is drawn from its journal."""

from dataclasses import replace
from sqlite3 import Connection

from agent_memory.conversations.summary import Summaries, Summary
from agent_memory.recall.store import full_text, is_saved_by_hand
from agent_memory.text.markdown import one_line
from agent_memory.text.names import SUBAGENT_MARK
from cortexdb import memories
from cortexdb.model import Memory, new_id


def save_summaries(db: Connection, blank: Memory, drawn: Summaries, now: float) -> bool:
    """The states from before the project was shared move to a key of their own, so that no later one quotes them."""
    private, changed = blank, False
    if drawn.since and drawn.latest:
        private = replace(blank, id=new_id(), key=f"{blank.key}{SUBAGENT_MARK}{drawn.since:.0f}")
        db.execute(
            "UPDATE memories SET key = ? WHERE project = ? AND category = 'session' AND key = ? AND created_at < ?",
            (private.key, blank.project, blank.key, drawn.since),
        )
    if drawn.private and now >= drawn.since:  # with the clock put back, it would pass for new work
        changed = _save_summary(db, private, drawn.private, now)
    return bool(drawn.latest and _save_summary(db, blank, drawn.latest, now)) or changed


def _save_summary(db: Connection, blank: Memory, summary: Summary, now: float) -> bool:
    """Store the summary in `blank`, which says whose it is, unless that would add nothing.

    What the agent saved itself is worth more than a summary. It stands until there is more work, and is then quoted.
    """
    earlier = memories.by_key(db, blank.project, "session", str(blank.key))
    by_hand = earlier is not None and is_saved_by_hand(earlier)
    saved = memories.find(db, earlier.revision_of) if earlier and not by_hand and earlier.revision_of else None
    saved = earlier if by_hand else saved
    text, next_steps, questions = summary.text(), summary.next_steps(), summary.open_questions()
    if saved:
        if summary.worked_at <= (saved.at or 0):
            return False
        text = f"Saved earlier: {one_line(saved.details.get('summary', ''), 500)}\n{text}"
        next_steps = next_steps or saved.details.get("next_steps", [])[:10]
        questions = [*saved.details.get("open_questions", [])[:10], *questions]
    details = {**blank.details, "summary": text, "next_steps": next_steps, "open_questions": questions}
    state = replace(blank, text=full_text(text, details), details=details, files=list(reversed(summary.files)))
    state.revision_of, state.created_at = saved.id if saved else None, summary.at
    state.at = max(summary.at, (earlier.at or 0) + 1e-5 if earlier else 0)
    if earlier and (earlier.text, earlier.files) == (state.text, state.files):
        return False
    if earlier and not by_hand:  # it is redrawn after every turn, and its past versions are worth nothing
        memories.delete(db, [earlier.id])
    return bool(memories.add_unless_forgotten(db, [state], now))


def blank(project: str, root: str | None, session: str, agent: str, source: str) -> Memory:
    details = {"worktree": root}
    state = Memory(text="", project=project, kind="episodic", category="session", source=source, details=details)
    return replace(state, key=session, session=session, author=agent)

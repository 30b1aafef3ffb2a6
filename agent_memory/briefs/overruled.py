"""Telling the user that a teammate has ended a lesson which they relied on."""

from sqlite3 import Connection

from agent_memory.text.markdown import one_line
from cortexdb import overruled
from cortexdb.overruled import Overruled

_MOST = 4  # in one brief; the rest wait for the next


def news(db: Connection, project: str) -> dict[str, Overruled]:
    """By the line that tells of each."""
    untold = [each for each in overruled.of_project(db, project) if each.is_news]
    return {_line(each): each for each in untold[:_MOST]}


def _line(lesson: Overruled) -> str:
    id, revision = lesson.id[:8], (lesson.revision or "")[:8]
    reach = f" on `{one_line(lesson.when, 80)}`" if lesson.when else ""
    what = f"Teammate {lesson.member} {lesson.fate} {'your' if lesson.own else 'the accepted'} lesson {id}{reach}."
    if lesson.fate == "revised":
        force = "Yours stays in force here" if lesson.own else "The revision only warns"
        remedy = f"{force} until `agent-memory lessons --accept {revision}`."
        remedy += f" `agent-memory revise {revision} TEXT` with the old words restores it."
    elif lesson.fate == "retired":
        remedy = f"It stops nothing now. `agent-memory history {id}` shows it, and `agent-memory lesson` restores it."
    else:
        remedy = "It stops nothing now, and its text is erased. State it again with `agent-memory lesson`."
    return f"{what} {remedy} Tell the user, who decides."

"""Which words of a conversation are not stored, because they may repeat something private or excluded.

An agent may repeat what it has seen in any wording, so the rule goes by when a text was written, not by what it says.
The journal, the spool and the transcript import all follow it. A hook imports this, so it must stay quick to import.
"""

from typing import Literal

from agent_memory.agents.events import Event, Moment

WITHHELD = "[WITHHELD]"  # stands in the place of such words

# When the agent last saw something private or excluded. "elsewhere" if it has seen only another project.
Withheld = Literal["", "elsewhere", "earlier", "this turn"]


def after(event: Event, before: Withheld, *, has_words: bool, is_away: bool = False) -> Withheld:
    """The conversation's state after an event. `has_words` is false for a prompt with nothing that was typed."""
    if event.withheld or event.excluded:
        return "this turn"
    if before == "this turn" and has_words and _is_users_prompt(event):
        return "earlier"
    return before or ("elsewhere" if is_away else "")


def covers(event: Event, withheld: Withheld) -> bool:
    """Whether the agent wrote the event's text or call, and may have repeated in it what it saw."""
    if event.moment is Moment.CORRECTION or _is_users_prompt(event):
        return False
    if event.moment is Moment.COMPACTION_SUMMARY:
        return bool(withheld)
    if event.call and event.call.plan is not None and not event.call.todo:  # a whole list has earlier turns' items
        return withheld in ("earlier", "this turn")
    return withheld == "this turn"


def _is_users_prompt(event: Event) -> bool:
    return event.moment is Moment.PROMPT and not event.subagent

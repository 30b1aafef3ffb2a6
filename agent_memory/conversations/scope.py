"""Which parts of a conversation belong to its project, and which of those came after the project was shared."""

import os
from collections.abc import Sequence
from dataclasses import dataclass

from agent_memory.conversations.entries import Entry
from agent_memory.conversations.live import Conversation
from agent_memory.hub.caller import Caller
from agent_memory.platform.paths import is_within
from agent_memory.projects.checkout import locate
from agent_memory.team.team import Team


def placed(team: Team, entries: Sequence[Entry], caller: Caller, cwd: str, away: bool) -> tuple[list[Entry], bool]:
    """Mark the entries that are not of the caller's project, and say whether the turn has left it. It reads the disk.

    Once a turn has been elsewhere, whatever it says or runs may reveal that work. Only its edits here still count.
    """
    is_repository = any(alias.startswith("git:") for alias in caller.aliases)
    is_shared = team.shared(caller.project) is not None
    if not is_repository and not is_shared:  # from a plain folder, one works anywhere
        return list(entries), False
    if not _is_inside(caller, cwd, entries, is_shared):
        away = True
    marked = []
    for entry in entries:
        is_edit_here = False
        if entry.kind == "edit":
            if _is_own_repository(caller, os.path.join(caller.root or "/", entry.text)) is False:
                away = True
            else:
                is_edit_here = not os.path.isabs(entry.text)
        marked.append(entry._replace(elsewhere=away and not is_edit_here))
    return marked, away


def _is_inside(caller: Caller, cwd: str, entries: Sequence[Entry], is_shared: bool) -> bool:
    is_own = _is_own_repository(caller, cwd)
    if is_own is not None:
        return is_own
    if caller.root is not None and is_within(cwd, caller.root):
        return True
    # A tool call in a plain folder, such as /tmp, is everyday work. Only with a team is there anything to keep back.
    return not is_shared and all(entry.kind != "prompt" for entry in entries)


def _is_own_repository(caller: Caller, path: str) -> bool | None:
    """`None` if the path is in no repository."""
    checkout = locate(path)
    return None if checkout is None else checkout.alias in caller.aliases


def shareable_work(team: Team, conversation: Conversation) -> str:
    """What it is working on, unless that was asked for before its project was shared."""
    return conversation.work if conversation.work_at >= team.private_until(conversation.project) else ""


def claim_reason(team: Team, conversation: Conversation, projects: set[str]) -> str:
    """The reason for its automatic claims. A private request gets a placeholder, as an empty reason keeps the old."""
    if not conversation.work:
        return ""
    if projects != {conversation.project}:
        return "a request made outside this project"
    return shareable_work(team, conversation) or "a request made before this project was shared"


@dataclass(slots=True)
class SharingBoundary:
    """The moment `since` at which a project was shared. Fed entries in order, it backdates those that stay private."""

    since: float
    _asked_since: bool = False
    _last_private: float = 0.0
    _private_steps: frozenset[str] = frozenset()

    def dated(self, entry: Entry) -> Entry:
        if entry.kind == "prompt":
            self._asked_since = entry.at >= self.since
        if entry.at < self.since:
            self._last_private = entry.at
        elif not self._asked_since and entry.kind != "edit" and self.since > 0:  # it answers a private request
            entry = entry._replace(at=self._last_private)
        if entry.kind == "plan" and entry.at < self.since:
            self._private_steps = frozenset(entry.text.splitlines())
        elif entry.kind == "plan":  # a to-do list outlives its turn
            entry = entry._replace(text="\n".join(s for s in entry.text.splitlines() if s not in self._private_steps))
        return entry

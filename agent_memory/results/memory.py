from typing import Any, Literal, NotRequired, TypedDict


class Memory(TypedDict):
    id: str
    text: str
    kind: str
    category: str  # what made it: note, lesson, fix, decision, session, commit, section or directive
    project: str | None
    source: str
    author: str | None
    session: str | None
    at: str
    created_at: str
    valid_until: str | None  # set once it is superseded or retired
    superseded_by: str | None
    revision_of: str | None
    expires_at: str | None
    key: str | None
    importance: float
    tags: list[str]
    files: list[str]
    commit: str | None
    muted: bool
    fired: int  # how often a hook has brought this lesson or fix to its action
    stale: bool
    stale_commit: str | None  # the commit that deleted or rewrote what it is about
    details: dict[str, Any]  # a lesson's `when` and `block`, a decision's `rationale`
    member: str | None  # the teammate whose it is, as Postgres vouches for it; None for one's own
    ended_by: str | None  # the teammate who replaced, merged or retired it
    accepted: bool  # false while a teammate's lesson only warns
    notice: NotRequired[str]  # after a write that the team will not see, why not


class Version(Memory):
    """It held from `at` to `valid_until`, and `superseded_by` is what replaced it or what it was merged into."""

    state: Literal["current", "replaced", "merged", "ended"]
    successor_gone: Literal["forgotten", "expired"] | None  # why `superseded_by` can no longer be fetched


class Forgotten(Memory):
    remains: list[str]  # where its text stays, each with its remedy


class Place(TypedDict):
    kind: str  # such as memory, session state, journal, task, message, event or file
    name: str  # its id, name or path
    project: str | None
    excerpt: str  # as it reads once the text is erased


class Erased(TypedDict):
    count: int  # of the places that it changes
    places: list[Place]  # the first thousand of them
    remains: list[str]  # where the text stays all the same, each with its remedy


def team_labels(member: str | None, accepted: bool = True) -> list[str]:
    """How a teammate's memory is marked, wherever it is shown."""
    return [f"from teammate {member}"] * bool(member) + ["not accepted"] * (not accepted)


def stale_label(commit: str) -> str:
    """How a stale memory is marked, wherever it is shown."""
    return f"stale since commit {commit[:7]}"

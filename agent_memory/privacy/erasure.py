"""One request to erase a text, and the interfaces by which other features take part in it.

A restore uses this with no service running, so neither it nor the `in_*` modules import `hub`.
"""

import json
from collections import defaultdict, deque
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from sqlite3 import Connection
from typing import Any, NamedTuple, Protocol, Self

from agent_memory.agents.events import Event, Moment
from agent_memory.privacy import fragments
from agent_memory.privacy.traces import FORGOTTEN, Fingerprint, Traces
from agent_memory.text.patterns import regex
from cortexdb import erasure_log, passages
from cortexdb.erasure_log import Entry
from cortexdb.model import GLOBAL, Memory, Reach, digest

CITATION = regex(r"\b[0-9a-f]{8}")  # the start of a memory's id

_RECENT = 3600.0  # seconds for which an erased text is kept out of a conversation's new events
_MOST_RECENT = 16
_EXCERPT_CONTEXT = 40  # characters on each side
_NOTHING = Traces()


@dataclass(frozen=True, slots=True, kw_only=True)
class Erasure:
    """What to erase, and how far the request reaches. The erasure log keeps it with hashes in place of its texts."""

    id: str
    at: float
    reach: Reach
    traces: Traces
    projects: Sequence[str] = (GLOBAL,)  # that it reaches, starting with the memory's own
    memories: Sequence[str] = ()  # the ids of the forgotten ones
    sessions: Sequence[str] = ()  # of conversations that go whole, as one does with its automatic summary
    sections: Sequence[str] = ()  # digests of the sources of the sections among them

    @classmethod
    def of_memories(
        cls, db: Connection, forgotten: Sequence[Memory], reach: Reach, now: float, asked_in: str = GLOBAL
    ) -> Self:
        """They are all of one project. Global ones also count as memories of the project where this was asked for."""
        project, ids = forgotten[0].project, sorted(memory.id for memory in forgotten)
        home = asked_in if project == GLOBAL else project
        # A backup may still have rows under the id of a project that has been merged into this one.
        merged = db.execute("SELECT substr(alias, 8) FROM aliases WHERE project = ? AND alias GLOB 'merged:*'", (home,))
        summaries = filter(fragments.is_automatic_summary, forgotten) if reach is Reach.PROJECT else ()
        sessions = [str(summary.key) for summary in summaries]
        return cls(
            id=digest(" ".join([reach, *ids])),
            at=now,
            reach=reach,
            traces=Traces(fragments.texts_to_erase(forgotten)),
            projects=list(dict.fromkeys([project, home, *(row[0] for row in merged)])),
            memories=[*ids, *(passage.id for session in sessions for passage in passages.between(db, session))],
            sessions=sessions,
            sections=[digest(memory.source) for memory in forgotten if memory.category == "section"],
        )

    @classmethod
    def of_conversation(cls, db: Connection, id: str, session: str, project: str, now: float) -> Self:
        """Its passages are deleted, and not sought elsewhere: most of their sentences are anyone's."""
        query = "SELECT * FROM memories WHERE project = ? AND category = 'session' AND session = ? AND member IS NULL"
        states = map(Memory.from_row, db.execute(query, (project, session)))
        summaries = list(filter(fragments.is_automatic_summary, states))
        return cls(
            id=id,
            at=now,
            reach=Reach.PROJECT,
            traces=Traces(fragments.texts_to_erase(summaries)),
            projects=[project],
            memories=[memory.id for memory in (*summaries, *passages.between(db, session))],
            sessions=list({session, *(str(summary.key) for summary in summaries)}),  # see `save_summaries`
        )

    @classmethod
    def from_log(cls, entries: Sequence[Entry]) -> Self:
        """One erasure that does the work of all these entries, which have the same reach and projects."""
        first, records = entries[0], [json.loads(entry.record) for entry in entries]
        reach = Reach(records[0]["reach"])

        def gathered(name: str) -> list[Any]:
            return [item for record in records for item in record[name]]

        fingerprints = [Fingerprint(*each) for each in gathered("fingerprints")]
        return cls(
            id=first.id,
            at=max(entry.erased_at for entry in entries),
            reach=reach,
            traces=Traces(fingerprints=fingerprints, thorough=reach is Reach.EVERYWHERE),
            projects=[first.project, *records[0]["projects"]],
            memories=gathered("memories"),
            sessions=gathered("sessions"),
            sections=gathered("sections"),
        )

    def for_log(self) -> Entry:
        record = {name: getattr(self, name) for name in ("reach", "projects", "memories", "sessions", "sections")}
        record["fingerprints"] = self.traces.fingerprints()
        return Entry(self.id, self.projects[0], json.dumps(record), self.at)

    def covers(self, project: str | None) -> bool:
        return self.reach is Reach.EVERYWHERE or project in self.projects

    def within(self, project: str | None) -> Traces:
        """What to erase from Atlas's own records of this project."""
        return self.traces if self.covers(project) else _NOTHING

    @property
    def from_writings(self) -> Traces:
        """What to erase from text that a person or an agent wrote, such as a note. `forget` leaves that alone."""
        return self.traces if self.reach is Reach.EVERYWHERE else _NOTHING

    def without_conversations(self, told: str) -> str:
        """What Atlas told an agent, unless it cites a conversation that goes whole, most of which has no traces."""
        cited = tuple(CITATION.findall(told)) if self.sessions else ()
        return FORGOTTEN if cited and any(id.startswith(cited) for id in self.memories) else told

    def erase_from_event(self, event: Event, at: float) -> None:
        """What is said long after an erasure stays. So does a call that has yet to run, so that lessons can stop it."""
        if at >= self.at + _RECENT:
            return
        event.text, event.rejected = self.traces.erased(event.text), self.traces.erased(event.rejected)
        if (call := event.call) and event.moment is not Moment.BEFORE_TOOL:
            call.command = self.traces.erased(call.command)
            call.output = self.traces.erased(call.output)


def combined(log: Iterable[Entry]) -> list[Erasure]:
    """Those with the same reach and projects become one, so that they are sought in one pass."""
    alike = defaultdict(list)
    for entry in log:
        record = json.loads(entry.record)
        alike[record["reach"], entry.project, *record["projects"]].append(entry)
    return [Erasure.from_log(entries) for entries in alike.values()]


def logged_for(db: Connection, project: str) -> list[Erasure]:
    """The past erasures that reach this project's journal, for a transcript that is imported afterwards."""
    log = [*erasure_log.with_reach(db, Reach.PROJECT), *erasure_log.with_reach(db, Reach.EVERYWHERE)]
    return [erasure for erasure in combined(log) if erasure.covers(project)]


class RecentErasures:
    """The command that erased a secret is reported only once it has run. This erases the secret from that report."""

    def __init__(self) -> None:
        self._erasures: deque[Erasure] = deque(maxlen=_MOST_RECENT)

    def load(self, cortex: Connection, now: float) -> None:
        """Those from before the store was opened, which are known by their fingerprints."""
        log = erasure_log.with_reach(cortex, Reach.EVERYWHERE)
        recent = [entry for entry in log if now < entry.erased_at + _RECENT]
        self._erasures.extend(Erasure.from_log([entry]) for entry in recent[-_MOST_RECENT:])

    def add(self, erasure: Erasure) -> None:
        if erasure.reach is Reach.EVERYWHERE:
            self._erasures.append(erasure)

    def erase_from(self, event: Event, now: float) -> None:
        for erasure in list(self._erasures):
            erasure.erase_from_event(event, now)


class Place(NamedTuple):
    """Where a text was found."""

    kind: str  # such as "task" or "journal"
    name: str  # an id, a name or a path; it may be empty
    project: str | None = None
    excerpt: str = ""  # as it reads once the text is erased


def excerpt(erased: str) -> str:
    """The words around the first place where something was erased."""
    start = max(erased.find(FORGOTTEN), 0)
    return " ".join(erased[max(start - _EXCERPT_CONTEXT, 0) : start + len(FORGOTTEN) + _EXCERPT_CONTEXT].split())


class Found(NamedTuple):
    """The result of a search for a text."""

    places: list[Place]  # from which `erase` would take it
    out_of_reach: list[str]  # sentences about where no erasure of this user's can


class Erasable:
    """A component that holds text outside its database. Each method is optional.

    Its database needs none of them: `in_databases` covers that.
    """

    def on_erasure(self, erasure: Erasure) -> None:
        """Take the text out of what it holds in memory and could write again. Called before any database is changed."""

    async def names_quoting(self, forgotten: Sequence[Memory]) -> list[str]:
        """The names that it made from these memories' words, such as a note's title. They are erased with them."""
        return []

    async def erase_from_files(self, traces: Traces, forgotten: Sequence[Memory]) -> list[str]:
        """Take the traces and the forgotten memories out of the files that it keeps, and give remarks for the user."""
        return []

    async def search_files(self, found: Found, traces: Traces, forgotten: Sequence[Memory]) -> None:
        """Add to `found` those of its files that hold a trace or a forgotten memory."""


class TeamField(Protocol):
    """A field of a row in Postgres that holds a trace."""

    @property
    def place(self) -> Place: ...
    @property
    def may_erase(self) -> bool: ...


class TeamDatabase(Protocol):
    """What forgetting needs of Postgres. Its coroutines raise `AtlasError` during an outage."""

    def is_shared(self, project: str) -> bool: ...
    def is_reached_by(self, erasure: Erasure) -> bool: ...
    async def erase(self, erasure: Erasure) -> None: ...
    async def find(self, traces: Traces, *, whole: bool) -> Sequence[TeamField]: ...
    async def find_bridged(self, traces: Traces) -> list[Place]: ...


class BackupLedger(Protocol):
    """A backup is never changed. Instead, a restore repeats the erasures that were recorded after it was made."""

    def has_backups(self) -> bool: ...
    async def record_erasures(self) -> None: ...

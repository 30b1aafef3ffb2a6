"""One request to erase a text: what is sought, and how far the request reaches."""

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from sqlite3 import Connection
from typing import Any, Self

from agent_memory.privacy import passages
from agent_memory.privacy.fingerprints import Fingerprint
from agent_memory.privacy.traces import Traces, is_distinctive
from cortexdb.erasure_log import Entry
from cortexdb.model import FILE_COPIES, GLOBAL, Memory, Reach, digest

_REQUESTS = ("Goal: ", "Then asked: ")  # the lines of an automatic summary that quote the user
_MOST_PASSAGES = 200  # of one memory, since each is sought in every row
_NOTHING = Traces()


@dataclass(frozen=True, slots=True, kw_only=True)
class Erasure:
    id: str
    at: float
    reach: Reach
    traces: Traces
    projects: Sequence[str] = (GLOBAL,)  # the memory's first
    memories: Sequence[str] = ()  # the ids of the forgotten ones
    sessions: Sequence[str] = ()  # the keys of the automatic summaries among them, whose journals go too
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
        return cls(
            id=digest(" ".join([reach, *ids])),
            at=now,
            reach=reach,
            traces=Traces(texts_sought(forgotten)),
            projects=list(dict.fromkeys([project, home, *(row[0] for row in merged)])),
            memories=ids,
            sessions=[str(m.key) for m in forgotten if reach is Reach.PROJECT and is_automatic_summary(m)],
            sections=[digest(memory.source) for memory in forgotten if memory.category == "section"],
        )

    @classmethod
    def from_log(cls, entries: Sequence[Entry]) -> Self:
        """One that does the work of these, which have the same reach and projects."""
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
        """What to erase from the words that someone wrote separately."""
        return self.traces if self.reach is Reach.EVERYWHERE else _NOTHING


def combined(log: Iterable[Entry]) -> list[Erasure]:
    """Those with the same reach and projects become one, so that they are sought in one pass."""
    alike = defaultdict(list)
    for entry in log:
        record = json.loads(entry.record)
        alike[record["reach"], entry.project, *record["projects"]].append(entry)
    return [Erasure.from_log(entries) for entries in alike.values()]


def is_automatic_summary(memory: Memory) -> bool:
    return memory.category == "session" and not memory.source.startswith("agent:")


def texts_sought(forgotten: Sequence[Memory]) -> list[str]:
    """All that would give these memories away."""
    texts: list[str] = []
    for memory in forgotten:
        texts += [*texts_of(memory), *sorted(passages_of(memory), key=len)[-_MOST_PASSAGES:]]
    return texts


def texts_of(memory: Memory) -> Iterator[str]:
    """Its text, and the parts that it was put together from."""
    yield memory.text
    details = memory.details
    parts = [details.get("rationale", ""), *details.get("next_steps", ()), *details.get("open_questions", ())]
    if is_automatic_summary(memory):
        parts = _requests(memory)
    elif memory.category == "session":
        yield details.get("summary", "")
    elif memory.category == "decision":
        yield memory.text.removesuffix(f"\nWhy: {details.get('rationale')}")
    elif memory.category == "commit":
        parts = [memory.text.rpartition("\n\n")[0]]
    elif memory.category in FILE_COPIES and is_distinctive(body := memory.text.partition("\n")[2]):
        yield body
    yield from (part for part in parts if len(part) >= passages.SHORTEST_SENTENCE and is_distinctive(part))


def passages_of(memory: Memory) -> set[str]:
    """Its lines and sentences, without the labels, headings and lists of files that Atlas put around them."""
    details, text = memory.details, memory.text
    if is_automatic_summary(memory) and not details.get("imported"):
        text = "\n".join(_requests(memory))
    elif memory.category == "session":
        text = details.get("summary", "")
    elif memory.category == "decision":
        text = text.replace("\nWhy: ", "\n\n")
    elif memory.category == "commit":
        text = text.partition("\n")[0]  # its trailers are every commit's
    elif memory.category == "fix":  # its commands and errors are in the journal in their own right
        text = ""
    elif memory.category in FILE_COPIES and ("#" in memory.source or memory.category == "directive"):
        text = text.partition("\n")[2]
    return set(passages.telling(text))


def _requests(summary: Memory) -> list[str]:
    return [line.partition(": ")[2] for line in summary.text.split("\n") if line.startswith(_REQUESTS)]


class Erasable:
    """A component that keeps text outside its database."""

    def on_erasure(self, erasure: Erasure) -> None:
        """Take forgotten text out of what it holds in memory and could write again. Its database is done for it."""

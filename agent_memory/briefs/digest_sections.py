"""Reads what happened in a period from CortexDB, as the sections of a digest."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from itertools import zip_longest
from sqlite3 import Connection
from typing import NamedTuple, Self

from agent_memory.briefs.digest_layout import Depth, Item, Section, Text, joined, quoted
from agent_memory.briefs.layout import SENTENCE_ENDS
from agent_memory.briefs.same_work import Work, any_speaks_of, tells_of, words_of
from agent_memory.client.operations.memory import stale_label
from agent_memory.client.tags import MODEL_WRITTEN, STANDING_ORDER
from agent_memory.recall.store import headline, is_saved_by_hand
from agent_memory.text.patterns import regex
from agent_memory.text.words import counted
from cortexdb import memories, search
from cortexdb.model import Memory

CATEGORIES = ("decision", "session", "commit", "lesson", "fix", "note")

_MOST_SESSIONS = 500  # at every depth, since a question is open or not whatever there is room for
_MOST_COMMITS = 1200  # that are read whole and compared with the summaries
_MOST_CITED = 3  # commits on the line of the summary that tells of them
_NAME = 40
_MERGE = regex(r"Merge (?:branch|remote-tracking|tag) ")


class _Session(NamedTuple):
    state: Memory
    summary: Text  # as the digest shows it
    words: frozenset[str]  # of that summary
    commits: list[Memory]  # that it describes, and that are therefore not listed again

    @classmethod
    def of(cls, state: Memory, summary: Text) -> Self:
        return cls(state, summary, words_of(summary.plain), [])


@dataclass(slots=True)
class SectionReader:
    db: Connection
    period: search.Filter
    now: datetime  # in the reader's zone
    depth: Depth
    place_of: Callable[[str], str]  # what to call a project, unless it is the reader's own

    def sections(self) -> list[Section]:
        work = [Work.of(state) for state in search.newest(self.db, self._among("session"), _MOST_SESSIONS)]
        return [
            self._decisions(),
            self._work_done([session.state for session in work]),
            self._listed("Lessons", lesson="lesson", fix="learned fix"),
            self._unsettled(work, "Open questions", "open_questions", "open question", share=2),
            self._unsettled(work, "Next steps", "next_steps", "next step", share=1),
            self._listed("Also noted", note="note"),
        ]

    def latest_before(self) -> datetime | None:
        before = replace(self.period, categories=CATEGORIES, since=None)
        return next((self._when(memory) for memory in search.newest(self.db, before, 1)), None)

    def _among(self, category: str) -> search.Filter:
        return replace(self.period, categories=[category])

    def _listed(self, title: str, **nouns: str) -> Section:
        items, unfetched = [], Counter[str]()
        for category, noun in nouns.items():
            found = search.weightiest(self.db, self._among(category), self.depth.most)
            items += [self._item(noun, self._text(memory), memory) for memory in found]
            unfetched[noun] = search.count(self.db, self._among(category)) - len(found)
        return Section(title, items, unfetched)

    def _decisions(self) -> Section:
        """Each is followed by those that it replaced in the period."""
        section = self._listed("Decisions", decision="decision")
        ended, total = search.ended_decisions(self.db, self.period, self.depth.most)
        items = list(section.items)
        for item in map(self._ended_decision, ended):
            successors = item.ids[1:]
            place = next((n + 1 for n, other in enumerate(items) if other.ids[0] in successors), len(items))
            items.insert(place, item)
        section.unfetched["replaced decision"] = total - len(ended)
        return replace(section, items=items, share=2)

    def _ended_decision(self, old: Memory) -> Item:
        text = joined("Replaced: " if old.superseded_by else "Withdrawn: ", self._text(old, self.depth.line // 2))
        ids, facts = [old.id[:8]], []
        successor = memories.find(self.db, old.superseded_by or "")
        if successor and not successor.muted:
            ids.append(successor.id[:8])
            facts.append(joined("replaced by ", successor.id[:8]))
        if old.ended_by:
            facts.append(joined("ended by teammate ", _in_citation(old.ended_by)))
        return self._item("replaced decision", text, old, *facts)._replace(ids=ids)

    def _work_done(self, states: list[Memory]) -> Section:
        """Sessions and commits in turns, and among the commits each author in turn."""
        sessions = [_Session.of(state, self._summary(state)) for state in states[: self.depth.most]]
        made, latest = self._commits()
        listings = [self._commits_by(author, made[author], commits, sessions) for author, commits in latest.items()]
        commit_items = _in_turns(*listings)
        mentioned = sum(len(session.commits) for session in sessions) + sum(item.stands_for for item in commit_items)
        unfetched = Counter(
            session=search.count(self.db, self._among("session")) - len(sessions), commit=made.total() - mentioned
        )
        items = _in_turns([self._session(session) for session in sessions], commit_items)
        return Section("Work done", items, unfetched, share=4)

    def _commits_by(self, author: str, total: int, commits: list[Memory], sessions: list[_Session]) -> list[Item]:
        """An item for each distinct subject. A commit that a session's summary describes is added to that session."""
        by_subject: defaultdict[str, list[Memory]] = defaultdict(list)
        for commit in sorted(commits, key=lambda commit: bool(_MERGE.match(commit.text))):
            subject = commit.text.partition("\n")[0]
            words = words_of(subject)
            session = next((s for s in sessions if tells_of(s.state, s.words, commit, words)), None)
            if session:
                session.commits.append(commit)
            else:
                by_subject[subject].append(commit)
        in_sessions = len(commits) - sum(map(len, by_subject.values()))
        ending = f"; besides {in_sessions:,} that a session tells of:" if in_sessions else ":"
        group = joined(quoted(author, _NAME), f" made {counted(total, 'commit')}", _areas(commits), ending)
        return [self._commit(same, group) for same in list(by_subject.values())[: self.depth.commits]]

    def _commits(self) -> tuple[Counter[str], dict[str, list[Memory]]]:
        """How many each author made, and the latest of those who made most."""
        ids = search.ids_by_author(self.db, self._among("commit"))
        made = Counter({author: len(theirs) for author, theirs in ids.items()})
        authors = [author for author, _ in made.most_common(self.depth.authors)]
        limit = min(self.depth.most, _MOST_COMMITS // max(len(authors), 1))
        return made, {
            author: [commit for id in ids[author][:limit] if (commit := memories.find(self.db, id))]
            for author in authors
        }

    def _commit(self, same: list[Memory], group: Text) -> Item:
        subject = quoted(same[0].text.partition("\n")[0], min(self.depth.line, 160))
        text = joined(subject, f", {len(same)} times" if len(same) > 1 else "")
        return self._item("commit", text, same[0], _in_git(same[0]))._replace(group=group, stands_for=len(same))

    def _session(self, session: _Session) -> Item:
        state, summary = session.state, session.summary
        if summary.plain.startswith("Goal: "):
            goal = Text(summary.plain.removeprefix("Goal: "), summary.markdown.removeprefix("Goal: "))
            text = joined(_who(state), " was asked: ", goal)
        else:
            text = joined(_who(state), ": ", summary)
        files = quoted(", ".join(state.files[:8]), 300)
        if self.depth.detailed and files.plain:
            text = joined(text, " Files: ", files)
        ids = [memory.id[:8] for memory in (state, *session.commits[:_MOST_CITED])]
        return self._item("session", text, state, _committed_as(session.commits))._replace(ids=ids)

    def _summary(self, state: Memory) -> Text:
        """In a summary that Atlas wrote, the outcome gets as much room as the goal, and the questions are left out."""
        summary = headline(state)
        if is_saved_by_hand(state):
            return _sentence(quoted(summary, self.depth.line))
        for question in state.details.get("open_questions", ()):
            summary = summary.replace(f" {question}\n", "\n").removesuffix(f" {question}")
        minor = ("Ran: ",) if self.depth.detailed else ("Ran: ", "Then asked: ")
        lines = [line for line in summary.split("\n")[:8] if not line.startswith(minor) and not line.endswith("with:")]
        longest = 3 * self.depth.line // 2 // max(len(lines), 1)
        return joined(*(_sentence(quoted(line, longest)) for line in lines or [summary]), separator=" ")

    def _unsettled(self, work: list[Work], title: str, field: str, noun: str, share: int) -> Section:
        """The sessions' open questions or next steps, each once. One that later work has dropped counts as settled."""
        items: dict[str, Item] = {}
        unfetched = Counter[str]()
        for place, session in enumerate(work):
            points = session.state.details.get(field, ())
            if not points or any(later.carries_on(session) for later in work[:place]):
                continue
            for point in points:
                if len(items) >= self.depth.most:
                    unfetched[noun] += 1
                elif not any_speaks_of(work[:place], session, point):
                    text = quoted(point, self.depth.line)
                    items.setdefault(text.plain.casefold(), self._item(noun, text, session.state))
        return Section(title, list(items.values()), unfetched, share)

    def _text(self, memory: Memory, longest: int | None = None) -> Text:
        """A decision's reason has room of its own."""
        longest = longest or self.depth.line
        if reason := memory.details.get("rationale", "").strip():
            return joined(_sentence(quoted(headline(memory), longest)), " Why: ", quoted(reason, longest))
        return quoted(memory.text, longest)

    def _item(self, noun: str, text: Text, memory: Memory, *more: Text) -> Item:
        when = self._when(memory)
        citation = joined(
            "" if noun in ("session", "commit") else _who(memory),  # those name their author in front
            f"{when:%a} {when.day} {when:%b}" + (f" {when.year}" if when.year != self.now.year else ""),
            _in_citation(self.place_of(memory.project)),
            "" if memory.accepted else "not accepted",
            "written by a model" if MODEL_WRITTEN in memory.tags else "",
            _in_citation(stale_label(memory.stale_commit)) if memory.stale_commit else "",
            *more,
            separator=", ",
        )
        return Item(noun, text, citation, [memory.id[:8]])

    def _when(self, memory: Memory) -> datetime:
        return datetime.fromtimestamp(memory.at or 0, self.now.tzinfo)


def _in_turns(*lists: list[Item]) -> list[Item]:
    return [item for turn in zip_longest(*lists) for item in turn if item]


def _sentence(text: Text) -> Text:
    return text if text.plain.endswith(SENTENCE_ENDS) else joined(text, ".")


def _who(memory: Memory) -> Text:
    maker, is_from_a_conversation, _ = memory.source.partition(":")
    name = "the user" if STANDING_ORDER in memory.tags else memory.author or maker
    who = _in_citation(f"{name} in {maker}" if is_from_a_conversation and maker not in ("agent", name) else name)
    if memory.member is None:
        return who
    teammate = joined("teammate ", _in_citation(memory.member))
    return teammate if STANDING_ORDER in memory.tags or who.plain == memory.member else joined(teammate, "'s ", who)


def _in_citation(name: str) -> Text:
    return quoted(re.sub(r"[(),`]", " ", name), _NAME)


def _in_git(commit: Memory) -> Text:
    """The hash is labelled, since a memory's id looks like one too."""
    return joined("git ", _in_citation(commit.commit[:7])) if commit.commit else Text()


def _committed_as(commits: list[Memory]) -> Text:
    if not commits:
        return Text()
    cited = [joined(_in_git(commit), f"[memory {commit.id[:8]}]", separator=" ") for commit in commits[:_MOST_CITED]]
    more = f"{len(commits) - _MOST_CITED} more" if len(commits) > _MOST_CITED else ""
    return joined("committed as ", joined(*cited, more, separator=" and "))


def _areas(commits: Sequence[Memory]) -> Text:
    """The folders that a fifth or more of the commits touch."""
    areas = Counter(area for commit in commits for area in dict.fromkeys(map(_area, commit.files[:100])) if area)
    named = [quoted(area, _NAME) for area, count in areas.most_common(3) if 5 * count >= len(commits)]
    return joined(", lately in ", joined(*named, separator=", ")) if named and len(commits) > 2 else Text()


def _area(path: str) -> str:
    return "/".join(path.split("/")[:-1][:2])

"""What happened in a period, as the sections of a digest."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from itertools import zip_longest
from sqlite3 import Connection

from agent_memory.briefs.digest_page import Depth, Item, Section, plain
from agent_memory.briefs.layout import sentence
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


@dataclass(slots=True)
class Happenings:
    db: Connection
    period: search.Filter
    now: datetime  # in the reader's zone
    depth: Depth
    place_of: Callable[[str], str]  # what to call a project, unless it is the reader's own

    def sections(self) -> list[Section]:
        work = [Work.of(state) for state in search.newest(self.db, self._among("session"), _MOST_SESSIONS)]
        return [
            self._decisions(),
            self._work_done([each.state for each in work]),
            self._listed("Lessons", lesson="lesson", fix="learned fix"),
            self._still_held(work, "Open questions", "open_questions", "open question"),
            self._still_held(work, "Next steps", "next_steps", "next step"),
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
        for old in ended:
            new = memories.find(self.db, old.superseded_by or "")
            heir = [new.id[:8]] if new and not new.muted else []
            text = f"{'Replaced' if old.superseded_by else 'Withdrawn'}: {self._text(old, self.depth.line // 2)}"
            ender = [f"ended by teammate {_in_citation(old.ended_by)}"] if old.ended_by else []
            item = self._item("replaced decision", text, old, *(f"replaced by {id}" for id in heir), *ender)
            place = next((n + 1 for n, other in enumerate(items) if other.ids[0] in heir), len(items))
            items.insert(place, item._replace(ids=[*item.ids, *heir]))
        section.unfetched["replaced decision"] = total - len(ended)
        return replace(section, items=items, share=2)

    def _work_done(self, states: list[Memory]) -> Section:
        """Sessions and commits in turns, and among the commits each author in turn."""
        summaries = {state.id: self._summary(state) for state in states[: self.depth.most]}
        told = [(state, words_of(summaries[state.id])) for state in states[: self.depth.most]]
        folded: defaultdict[str, list[Memory]] = defaultdict(list)
        made, latest = self._commits()
        listings = []
        for author, commits in latest.items():
            alike: defaultdict[str, list[Memory]] = defaultdict(list)
            for commit in sorted(commits, key=lambda commit: bool(_MERGE.match(commit.text))):
                subject = commit.text.partition("\n")[0]
                words = words_of(subject)
                teller = next((state for state, said in told if tells_of(state, said, commit, words)), None)
                (folded[teller.id] if teller else alike[subject]).append(commit)
            elsewhere = len(commits) - sum(map(len, alike.values()))
            group = f"{plain(author, _NAME)} made {counted(made[author], 'commit')}{self._areas(commits)}"
            group += f"; besides {elsewhere:,} that a session tells of:" if elsewhere else ":"
            listings.append([self._commit(same, group) for same in [*alike.values()][: self.depth.commits]])
        sessions = [self._session(state, summaries[state.id], folded[state.id]) for state, _ in told]
        by_author = [item for turn in zip_longest(*listings) for item in turn if item]
        unfetched = Counter(
            session=search.count(self.db, self._among("session")) - len(sessions),
            commit=made.total() - sum(map(len, folded.values())) - sum(item.stands_for for item in by_author),
        )
        items = [item for turn in zip_longest(sessions, by_author) for item in turn if item]
        return Section("Work done", items, unfetched, share=4)

    def _commits(self) -> tuple[Counter[str], dict[str, list[Memory]]]:
        """How many each author made, and the latest of those who made most."""
        ids = search.ids_by_author(self.db, self._among("commit"))
        made = Counter({author: len(theirs) for author, theirs in ids.items()})
        authors = [author for author, _ in made.most_common(self.depth.authors)]
        each = min(self.depth.most, _MOST_COMMITS // max(len(authors), 1))
        return made, {
            author: [commit for id in ids[author][:each] if (commit := memories.find(self.db, id))]
            for author in authors
        }

    def _areas(self, commits: Sequence[Memory]) -> str:
        areas = Counter(area for commit in commits for area in dict.fromkeys(map(_area, commit.files[:100])) if area)
        named = [plain(area, _NAME) for area, count in areas.most_common(3) if 5 * count >= len(commits)]
        return f", lately in {', '.join(named)}" if named and len(commits) > 2 else ""

    def _commit(self, same: list[Memory], group: str) -> Item:
        subject = plain(same[0].text.partition("\n")[0], min(self.depth.line, 160))
        item = self._item(
            "commit", subject + (f", {len(same)} times" if len(same) > 1 else ""), same[0], _in_git(same[0])
        )
        return item._replace(group=group, stands_for=len(same))

    def _session(self, state: Memory, summary: str, commits: list[Memory]) -> Item:
        ids = [commit.id[:8] for commit in commits[:_MOST_CITED]]
        more = f" and {len(commits) - len(ids)} more" if len(commits) > len(ids) else ""
        files = plain(", ".join(state.files[:8]), 300) if self.depth.detailed else ""
        told = f" was asked:{summary.removeprefix('Goal:')}" if summary.startswith("Goal: ") else f": {summary}"
        text = self._who(state) + told + (f" Files: {files}" if files else "")
        cited = " and ".join(f"{_in_git(commit)} [memory {commit.id[:8]}]".lstrip() for commit in commits[:_MOST_CITED])
        item = self._item("session", text, state, f"committed as {cited}{more}" if cited else "")
        return item._replace(ids=[*item.ids, *ids])

    def _summary(self, state: Memory) -> str:
        """One that was drawn from a journal gives its outcome as much room as its goal, and its questions none."""
        summary = headline(state)
        if is_saved_by_hand(state):
            return sentence(plain(summary, self.depth.line))
        for question in state.details.get("open_questions", ()):
            summary = summary.replace(f" {question}\n", "\n").removesuffix(f" {question}")
        minor = ("Ran: ",) if self.depth.detailed else ("Ran: ", "Then asked: ")
        lines = [line for line in summary.split("\n")[:8] if not line.startswith(minor) and not line.endswith("with:")]
        most = 3 * self.depth.line // 2 // max(len(lines), 1)
        return " ".join(sentence(plain(line, most)) for line in lines or [summary])

    def _still_held(self, work: list[Work], title: str, kind: str, noun: str) -> Section:
        """Each point once, as the latest summary to hold it has it. One that later work has dropped is settled."""
        items: dict[str, Item] = {}
        unfetched = Counter[str]()
        for place, each in enumerate(work):
            points = each.state.details.get(kind, ())
            if not points or any(later.carries_on(each) for later in work[:place]):
                continue
            for point in points:
                if len(items) >= self.depth.most:
                    unfetched[noun] += 1
                elif not any_speaks_of(work[:place], each, point):
                    text = plain(point, self.depth.line)
                    items.setdefault(text.casefold(), self._item(noun, text, each.state, who=True))
        return Section(title, list(items.values()), unfetched, share=2 if kind == "open_questions" else 1)

    def _text(self, memory: Memory, most: int | None = None) -> str:
        """A decision's reason has room of its own."""
        most = most or self.depth.line
        if reason := memory.details.get("rationale", "").strip():
            return f"{sentence(plain(headline(memory), most))} Why: {plain(reason, most)}"
        return plain(memory.text, most)

    def _item(self, noun: str, text: str, memory: Memory, *more: str, who: bool = False) -> Item:
        """The author of a session or a commit is named before it."""
        when = self._when(memory)
        facts = [
            memory.id[:8],
            self._who(memory) if who or memory.category not in ("session", "commit") else "",
            f"{when:%a} {when.day} {when:%b}" + (f" {when.year}" if when.year != self.now.year else ""),
            _in_citation(self.place_of(memory.project)),
            "" if memory.accepted else "not accepted",
            "written by a model" if MODEL_WRITTEN in memory.tags else "",
            _in_citation(stale_label(memory.stale_commit)) if memory.stale_commit else "",
            *more,
        ]
        return Item(noun, f"{text} ({', '.join(filter(None, facts))})", [memory.id[:8]])

    def _who(self, memory: Memory) -> str:
        maker, is_from_a_conversation, _ = memory.source.partition(":")
        who = "the user" if STANDING_ORDER in memory.tags else memory.author or maker
        who = _in_citation(f"{who} in {maker}" if is_from_a_conversation and maker not in ("agent", who) else who)
        if memory.member is None:
            return who
        teammate = f"teammate {_in_citation(memory.member)}"
        return teammate if STANDING_ORDER in memory.tags or who == memory.member else f"{teammate}'s {who}"

    def _when(self, memory: Memory) -> datetime:
        return datetime.fromtimestamp(memory.at or 0, self.now.tzinfo)


def _in_citation(name: str) -> str:
    return plain(re.sub(r"[(),`]", " ", name), _NAME)


def _in_git(commit: Memory) -> str:
    """A memory's id looks like a hash, so the hash says what it is."""
    return f"git {_in_citation(commit.commit[:7])}" if commit.commit else ""


def _area(path: str) -> str:
    return "/".join(path.split("/")[:-1][:2])

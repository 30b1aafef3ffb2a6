"""The parts of a brief that come from CortexDB."""

import re
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from sqlite3 import Connection

from agent_memory.briefs.layout import Entry, Part, sentence
from agent_memory.briefs.same_work import Work, any_speaks_of
from agent_memory.client.operations.memory import stale_label, team_labels
from agent_memory.client.tags import LOADED, MODEL_WRITTEN, STANDING_ORDER, TIMELINE
from agent_memory.config import Settings
from agent_memory.hub.caller import Caller
from agent_memory.notes import files
from agent_memory.notes.directives import Client, loaded_by
from agent_memory.recall.store import headline, is_saved_by_hand
from agent_memory.text.names import main_agent
from cortexdb import search
from cortexdb.model import GLOBAL, Memory
from cortexdb.search import Own, Teammates

_ORDERS = re.compile(r"\b(?:never|always|must|do not|don't|avoid|important|critical|required?|before)\b", re.IGNORECASE)
_ITEM_START = re.compile(r"\n(?:\s*\n)*+(?:[-*+]|\d{1,3}[.)]) |\n\s*\n")
_DETAIL_START = re.compile(r"\n(?=(?:Why|Next|Open): )")
_MOST_SECTIONS = 500
_MOST_TEAMMATES = 5
_TEAMMATES_MAX_AGE = 7 * 86_400  # an older summary of theirs is left to searches and digests

RELATED = ("note", "decision", "commit", "section", "session")  # the categories that a query may bring in


def ago(seconds: float) -> str:
    for unit, length in (("d", 86_400), ("h", 3600), ("min", 60)):
        if seconds >= length:
            return f"{seconds // length:.0f} {unit} ago"
    return "just now"


def cite(memory: Memory, now: float, *, is_global: bool = False) -> Entry:
    """A memory as a line of a brief, with its source."""
    age = ago(now - (memory.at or 0))
    if memory.category == "commit":
        subject = memory.text.partition("\n")[0]
        return Entry(subject, f"{(memory.commit or '')[:7]}, {memory.author}, {age}", 160, memory.id)
    if memory.category in ("section", "directive"):
        return Entry(_section_text(memory), f"{memory.id[:8]}, {memory.source.partition('#')[0]}", id=memory.id)
    # The labels come early, since a long citation is cut.
    citation = [memory.id[:8], *_labels(memory), _origin(memory), age]
    if is_global:
        citation.append("global")
    return Entry(_text_with_details(memory), ", ".join(citation), id=memory.id)


def _section_text(section: Memory) -> str:
    """Of the headings that lead to it, only the last is kept."""
    heading, _, body = section.text.partition("\n")
    is_heading = "#" in section.source and not section.source.startswith((files.HOT, files.SESSION))
    return f"{heading.rpartition(' > ')[2]}: {body}" if is_heading and body else section.text


def _text_with_details(memory: Memory) -> str:
    if memory.category not in ("decision", "session"):
        return memory.text
    *before, last = _DETAIL_START.split(memory.text)
    return " ".join([*(sentence(part.rstrip()) for part in before), last])


def _labels(memory: Memory) -> list[str]:
    labels = list(team_labels(memory.member, memory.accepted))
    if memory.stale_commit:
        labels.append(stale_label(memory.stale_commit))
    if MODEL_WRITTEN in memory.tags:
        labels.append("written by a model")
    return labels


def _origin(memory: Memory) -> str:
    maker = memory.source.partition(":")[0]  # "agent", a daemon, or the client whose conversation it was drawn from
    who = (memory.member or "the user") if STANDING_ORDER in memory.tags else memory.author
    if maker == "agent":
        return str(who)
    return f"{who} in {maker}" if ":" in memory.source else maker


def is_clients_own(memory: Memory, client: Client | None) -> bool:
    """Claude Code loads the index of its own memory, which an import may have brought here too."""
    return LOADED in memory.tags and client is not None and client.name == "claude-code"


def _is_only_talk(state: Memory) -> bool:
    """A quick question in between should not hide where the work before it stopped."""
    left = state.files or state.details.get("next_steps") or state.details.get("open_questions")
    return not left and not is_saved_by_hand(state)


@dataclass(slots=True)
class Remembered:
    db: Connection
    caller: Caller
    now: float
    query: str
    related: Sequence[Memory]  # to the query
    most: int  # entries to fetch for a part; more could never fit
    colleagues: Collection[str]  # other agents that are at work now
    loaded: Collection[str] = ()  # the texts of directive sections that its client has loaded itself
    client: Client | None = None

    def parts(self) -> dict[str, Part]:
        states = self._states()
        stopped = [state for state in states if state.author not in self.colleagues]
        # With no query, lessons and directives are chosen by where work stopped.
        focus = self.query or (stopped[0].text[:1000] if stopped else "")
        related = [memory for memory in self.related if not stopped or memory.id != stopped[0].id]
        lessons = [lesson for lesson in self._lessons(focus) if not is_clients_own(lesson, self.client)]
        in_progress = self._colleagues_work(states) + self._teammates_work()
        return {
            "stopped": Part("Where work stopped", "session note", self._where_stopped(stopped), share=4),
            "related": Part("Related to the query", "related note", self._entries(related), share=3),
            "lessons": Part("Lessons", "lesson", self._entries(lessons), self._count("lesson"), share=4),
            "colleagues": Part("Colleagues' work in progress", "colleague's note", in_progress),
            "notes": Part("Notes", "note", self._notes(), share=4),
            "directives": Part("Directives", "directive section", self._directives(focus)),
            "commits": Part("Recent commits", "commit", self._recent_commits(related), share=2),
            "decisions": self._most_important("Decisions", "decision", "decision", related),
            "facts": self._most_important("Facts", "fact", "note", related),
        }

    def _most_important(self, title: str, noun: str, category: str, related: list[Memory]) -> Part:
        shown = {memory.id for memory in related if memory.category == category}
        found = [
            memory
            for memory in search.weightiest(self.db, self._among(category), 10)
            if memory.id not in shown and not is_clients_own(memory, self.client) and TIMELINE not in memory.tags
        ]
        return Part(title, noun, self._entries(found), self._count(category) - len(shown))

    def _recent_commits(self, related: list[Memory]) -> list[Entry]:
        shown = {memory.id for memory in related}
        return self._entries(m for m in search.newest(self.db, self._among("commit"), 8) if m.id not in shown)

    def _entries(self, memories: Iterable[Memory]) -> list[Entry]:
        return [self._cited(memory) for memory in memories]

    def _among(self, *categories: str) -> search.Filter:
        return search.Filter(
            now=self.now,
            projects=self.caller.visible,
            categories=categories,
            worktree=self.caller.root,
            include_muted=False,
        )

    def _count(self, category: str) -> int:
        return search.count(self.db, self._among(category))

    def _cited(self, memory: Memory) -> Entry:
        return cite(memory, self.now, is_global=memory.project == GLOBAL != self.caller.project)

    def _states(self) -> list[Memory]:
        """This machine's latest in the project, with this conversation's first, and then this work tree's."""
        among = Own(now=self.now, projects=[self.caller.project], categories=["session"], include_muted=False)
        states = search.newest(self.db, among, 30)
        own = search.by_keys(self.db, self.caller.project, "session", [main_agent(self.caller.session or "")])
        others = sorted(states, key=lambda state: state.details.get("worktree") not in (None, self.caller.root))
        others[:3] = sorted(others[:3], key=_is_only_talk)
        return [state for state in own if not state.muted] + [state for state in others if state not in own]

    def _where_stopped(self, states: list[Memory]) -> list[Entry]:
        if not states:
            return []
        latest = states[0]
        entries = [self._summary(latest, "", 1500)]
        entries += [Entry(f"Next: {step}") for step in latest.details.get("next_steps", ())[: self.most]]
        entries += [Entry(f"Open: {question}") for question in latest.details.get("open_questions", ())[: self.most]]
        entries += [Entry(f"Files: {', '.join(latest.files)}", longest=300)] if latest.files else []
        entries = [entry._replace(id=latest.id) for entry in entries]
        return entries + self._other_sessions(states[:3], {entry.text for entry in entries})

    def _other_sessions(self, states: list[Memory], said: set[str]) -> list[Entry]:
        """The summaries after the first, each with the steps and questions that no later one takes up."""
        work = [Work.of(state) for state in states]
        entries, overflow = [], []
        for other in work[1:]:
            entries.append(self._summary(other.state, "Another session: ", 240))
            later = [session for session in work if (session.state.at or 0) > (other.state.at or 0)]
            for label, kind in (("Next", "next_steps"), ("Open", "open_questions")):
                points = [
                    Entry(f"{label}: {point}", f"{other.state.id[:8]}, {other.state.author}", id=other.state.id)
                    for point in other.state.details.get(kind, ())[: self.most]
                    if f"{label}: {point}" not in said and not any_speaks_of(later, other, point)
                ]
                said.update(point.text for point in points)
                entries += points[:3]
                overflow += points[3:]  # last, so that one long list cannot crowd out the next session
        return entries + overflow

    def _colleagues_work(self, states: list[Memory]) -> list[Entry]:
        latest = {state.author: state for state in reversed(states) if state.author in self.colleagues}
        steps = [
            Entry(f"Next for {state.author}: {step}", id=state.id)
            for state in latest.values()
            for step in state.details.get("next_steps", ())[:3]
        ]
        return [self._summary(state, "", 700) for state in latest.values()] + steps

    def _teammates_work(self) -> list[Entry]:
        """The latest summary of each teammate. Their next steps are not the reader's, and are left out."""
        among = Teammates(
            now=self.now,
            projects=[self.caller.project],
            categories=["session"],
            since=self.now - _TEAMMATES_MAX_AGE,
            include_muted=False,
        )
        latest: dict[str | None, Memory] = {}
        for state in search.newest(self.db, among, 100):
            latest.setdefault(state.member, state)
        return [self._summary(state, f"{state.member}: ", 400) for state in latest.values()][:_MOST_TEAMMATES]

    def _summary(self, state: Memory, label: str, longest: int) -> Entry:
        citation, worktree = self._cited(state).citation, state.details.get("worktree")
        if worktree not in (None, self.caller.root):
            citation += f", in {worktree}"
        return Entry(label + headline(state).replace("\n", " | "), citation, longest, state.id)

    def _lessons(self, focus: str) -> list[Memory]:
        """The most important lessons, those that match `focus` and the newest, in turns. A query's matches lead."""
        if not (important := search.weightiest(self.db, self._among("lesson"), self.most)):
            return []
        matching = search.sharing_rare_words(self.db, focus, "lesson", self._among("lesson"), 20)
        newest = search.newest(self.db, self._among("lesson"), 3)
        rank: dict[str, tuple[float, Memory]] = {}
        for ranking, start, step in ((important, 0.1, 1), (matching, -3 if self.query else 0.5, 1), (newest, 1.2, 2)):
            for place, lesson in enumerate(ranking):
                rank[lesson.id] = (min(start + place * step, rank.get(lesson.id, (1e9,))[0]), lesson)
        return [lesson for _, lesson in sorted(rank.values(), key=lambda pair: pair[0])]

    def _notes(self) -> list[Entry]:
        """What the user wrote in hot.md and session.md, and the project's own file."""
        hot_files = (files.HOT, files.SESSION)
        own = [] if self.caller.project == GLOBAL else [self.caller.project]
        sections = search.weightiest(
            self.db, replace(self._among("section"), projects=[GLOBAL], sources=hot_files), self.most
        )
        sections += search.weightiest(self.db, replace(self._among("section"), projects=own), self.most)
        entries = []
        for whole in map(self._cited, sections):  # an entry for each item or paragraph; the first is cited for all
            first, *rest = _ITEM_START.split(whole.text.strip().removeprefix("- "))
            entries += [whole._replace(text=first), *(whole._replace(text=item, citation="") for item in rest)]
        return entries

    def _directives(self, focus: str) -> list[Entry]:
        """Those that match `focus`; then those that give the most orders, and the project's before the user's."""
        if not (rest := search.weightiest(self.db, self._among("directive"), _MOST_SECTIONS)):
            return []
        matching = search.sharing_rare_words(self.db, focus, "directive", self._among("directive"), 3)
        rest.sort(key=lambda section: (-min(len(_ORDERS.findall(section.text)), 3), section.project == GLOBAL))
        distinct: dict[str, Memory] = {}
        for section in matching + rest:  # CLAUDE.md and AGENTS.md are often copies
            if section.text not in self.loaded:
                distinct.setdefault(section.text, section)
        return [self._cited(section) for section in distinct.values()]


def already_loaded(db: Connection, caller: Caller, settings: Settings, client: Client | None, now: float) -> set[str]:
    """The texts of the directive sections that the client has given its model. It reads the disk."""
    among = search.Filter(now=now, projects=caller.visible, categories=["directive"], worktree=caller.root)
    if not client or not (sections := search.newest(db, among, 2000)):
        return set()
    prefixes = tuple(map(files.key_prefix, loaded_by(client, settings, caller.root)))
    return {section.text for section in sections if str(section.key).startswith(prefixes)}

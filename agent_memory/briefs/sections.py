"""The sections of a brief. To add one, write a function from a `Reading` to a `Part`, and list it in `SECTIONS`."""

import re
from collections.abc import Callable
from dataclasses import replace
from itertools import accumulate

from agent_memory.briefs import stopped
from agent_memory.briefs.layout import Entry, Part
from agent_memory.briefs.reading import Reading
from agent_memory.briefs.remembered import is_clients_own
from agent_memory.briefs.same_work import is_chore, tells_of, words_of
from agent_memory.client.tags import TIMELINE
from agent_memory.notes import files
from agent_memory.recall.store import headline
from cortexdb import search
from cortexdb.model import GLOBAL, Memory

Section = Callable[[Reading], Part]

_ORDERS = re.compile(r"\b(?:never|always|must|do not|don't|avoid|important|critical|required?|before)\b", re.IGNORECASE)
_ITEM_START = re.compile(r"\n(?:\s*\n)*+(?:[-*+]|\d{1,3}[.)]) |\n\s*\n")
_MOST_SECTIONS = 500
_MOST_UNASKED = 3  # commits
_UNASKED_DIRECTIVES = 1500  # characters
_MOST_COMMITS = 8
_NEWS_AGE = 86_400  # a commit that is so much older than the latest session is no news


def related(reading: Reading) -> Part:
    shown = [state.id for state in reading.stopped[:1]]
    entries = reading.entries(memory for memory in reading.related if memory.id not in shown)
    return Part("Related to the query", "related note", entries, share=3)


def lessons(reading: Reading) -> Part:
    found = [lesson for lesson in _ranked_lessons(reading) if not is_clients_own(lesson, reading.client)]
    return Part("Lessons", "lesson", reading.entries(found), reading.count("lesson"), share=4)


def _ranked_lessons(reading: Reading) -> list[Memory]:
    """The most important, those that match the focus and the newest, in turns. A query's matches lead."""
    db, among = reading.db, reading.among("lesson")
    if not (important := search.weightiest(db, among, reading.most)):
        return []
    matching = search.sharing_rare_words(db, reading.focus, "lesson", among, 20)
    newest = search.newest(db, among, 3)
    rank: dict[str, tuple[float, Memory]] = {}
    for ranking, start, step in ((important, 0.1, 1), (matching, -3 if reading.query else 0.5, 1), (newest, 1.2, 2)):
        for place, lesson in enumerate(ranking):
            rank[lesson.id] = (min(start + place * step, rank.get(lesson.id, (1e9,))[0]), lesson)
    return [lesson for _, lesson in sorted(rank.values(), key=lambda pair: pair[0])]


def commands(reading: Reading) -> Part:
    return Part("Commands", "command", reading.around.commands)


def agents(reading: Reading) -> Part:
    return Part("Who else is here", "agent", reading.around.agents, share=2)


def mail(reading: Reading) -> Part:
    return Part("Mail", "message", reading.around.mail, share=2)


def tasks(reading: Reading) -> Part:
    return Part("Due tasks", "task", reading.around.tasks, reading.around.task_count)


def notes(reading: Reading) -> Part:
    """What the user wrote in hot.md and session.md, and the project's own file."""
    among, project = reading.among("section"), reading.caller.project
    in_hot_files = replace(among, projects=[GLOBAL], sources=(files.HOT, files.SESSION))
    sections = search.weightiest(reading.db, in_hot_files, reading.most)
    if project != GLOBAL:
        sections += search.weightiest(reading.db, replace(among, projects=[project]), reading.most)
    entries = []
    for whole in reading.entries(sections):  # an entry for each item or paragraph; the first is cited for all
        first, *rest = _ITEM_START.split(whole.text.strip().removeprefix("- "))
        entries += [whole._replace(text=first), *(whole._replace(text=item, citation="") for item in rest)]
    return Part("Notes", "note", entries, share=4)


def directives(reading: Reading) -> Part:
    """Those that match the focus; then those that give the most orders, and the project's before the user's."""
    db, among = reading.db, reading.among("directive")
    rest = search.weightiest(db, among, _MOST_SECTIONS)
    matching = search.sharing_rare_words(db, reading.focus, "directive", among, 3) if rest else []
    rest.sort(key=lambda section: (-min(len(_ORDERS.findall(section.text)), 3), section.project == GLOBAL))
    distinct: dict[str, Memory] = {}
    for section in matching + rest:  # CLAUDE.md and AGENTS.md are often copies
        if section.text not in reading.loaded:
            distinct.setdefault(section.text, section)
    entries = reading.entries(distinct.values())
    return Part("Directives", "directive section", _first_few(entries) if reading.is_unasked else entries)


def _first_few(entries: list[Entry]) -> list[Entry]:
    """Short rules all fit in the room of a few long ones."""
    lengths = accumulate(min(len(entry.text), entry.longest) for entry in entries)
    return [entry for entry, so_far in zip(entries, lengths, strict=True) if so_far <= _UNASKED_DIRECTIVES]


def commits(reading: Reading) -> Part:
    """Unasked, only what is news: nothing from long before the latest session, and nothing that it tells of."""
    shown = {memory.id for memory in reading.related}
    latest = search.newest(reading.db, reading.among("commit"), 5 * _MOST_COMMITS)
    found = [commit for commit in latest if commit.id not in shown and not is_chore(_subject(commit))]
    if reading.is_unasked and reading.stopped:
        state = reading.stopped[0]
        told, since = words_of(headline(state)), (state.at or 0) - _NEWS_AGE
        found = [c for c in found if (c.at or 0) >= since and not tells_of(state, told, c, words_of(_subject(c)))]
    distinct: dict[str, Memory] = {}
    for commit in found:  # a rebase or a cherry-pick leaves the same one on two branches
        distinct.setdefault(_subject(commit), commit)
    entries: list[Entry] = reading.entries(distinct.values())
    return Part("Recent commits", "commit", entries[: _MOST_UNASKED if reading.is_unasked else _MOST_COMMITS], share=2)


def _subject(commit: Memory) -> str:
    return commit.text.partition("\n")[0]


def decisions(reading: Reading) -> Part:
    return _most_important(reading, "Decisions", "decision", "decision")


def facts(reading: Reading) -> Part:
    return _most_important(reading, "Facts", "fact", "note")


def _most_important(reading: Reading, title: str, noun: str, category: str) -> Part:
    shown = {memory.id for memory in reading.related if memory.category == category}
    found = [
        memory
        for memory in search.weightiest(reading.db, reading.among(category), 10)
        if memory.id not in shown and not is_clients_own(memory, reading.client) and TIMELINE not in memory.tags
    ]
    return Part(title, noun, reading.entries(found), reading.count(category) - len(shown))


# The order on the page, which is also the order in which they get room.
SECTIONS: list[Section] = [
    stopped.where_work_stopped,
    stopped.constraints,
    related,
    lessons,
    commands,
    agents,
    stopped.colleagues_work,
    mail,
    tasks,
    notes,
    directives,
    commits,
    decisions,
    facts,
]
FOR_A_SUBAGENT: list[Section] = [stopped.where_work_stopped, stopped.constraints, lessons, commands, agents]

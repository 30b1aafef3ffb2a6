"""hot.md and session.md: the latest across projects, a line for each entry.

Atlas adds and removes only lines that end in its own mark and still match it. A line that the user has edited is
theirs from then on, and one that they have deleted is not put back.
"""

from collections.abc import Iterable, Mapping
from sqlite3 import Connection

from agent_memory.client.operations.memory import stale_label, team_labels
from agent_memory.notes import files
from agent_memory.notes.hand_edits import append_section
from agent_memory.recall.store import headline
from agent_memory.text import markdown
from agent_memory.text.markdown import Section
from cortexdb import search
from cortexdb.model import Memory, digest
from cortexdb.projects import GLOBAL_NAME, Project
from cortexdb.search import Own

MOST_ENTRIES = 15
MOST_SESSIONS = 5
LONGEST_ENTRY = 400

_TITLES = {files.HOT: "# Hot memory", files.SESSION: "# Session"}
_PREFACE = "Edit freely: Atlas changes only the lines that end in its own comment, and leaves one that you have edited."


def entries(db: Connection, projects: Mapping[str, Project], now: float) -> dict[str, dict[str, list[str]]]:
    """For each file, the lines that each of its sections should hold."""

    def latest(among: type[search.Filter], category: str, limit: int) -> list[Memory]:
        return search.newest(db, among(now=now, categories=[category], include_muted=False), limit)

    def lines(pairs: Iterable[tuple[str, str]]) -> list[str]:
        named = (f"[{projects[id].name if id in projects else GLOBAL_NAME}] {text}" for id, text in pairs)
        distinct = dict.fromkeys(markdown.one_line(line, LONGEST_ENTRY) for line in named)
        return [markdown.entry(line) for line in list(distinct)[:MOST_ENTRIES]]

    def listed(field: str) -> list[tuple[str, str]]:
        return [(state.project, text) for state in states for text in state.details.get(field, ())]

    # A teammate's summary is not where work on this machine stopped.
    lessons, states = latest(search.Filter, "lesson", MOST_ENTRIES), latest(Own, "session", MOST_SESSIONS)
    active = sorted({memory.project for memory in (*lessons, *states)} & projects.keys())
    summaries = lines((state.project, headline(state)) for state in states)
    return {
        files.HOT: {
            "ACTIVE PROJECTS": lines((id, projects[id].root or "") for id in active),
            "OPERATOR NOTES": [],
            "RECENT LESSONS": lines((lesson.project, _labelled(lesson)) for lesson in lessons),
            "SESSION SUMMARY": summaries,
            "OPEN THREADS": lines(listed("open_questions") + listed("next_steps")),
        },
        files.SESSION: {
            "Current Work": summaries,
            "Files Touched": lines((state.project, ", ".join(state.files)) for state in states if state.files),
            "Pending Actions": lines(listed("next_steps")),
            "Context That Must Not Be Lost": lines(listed("open_questions")),
        },
    }


def update(name: str, wanted: Mapping[str, list[str]], current: str | None, written: set[str]) -> tuple[str, set[str]]:
    """The file's text with the wanted entries in each section, and the marks of those entries."""
    if not current or not current.strip():
        current = f"{_TITLES[name]}\n\n<!-- {_PREFACE} -->\n\n" + "\n".join(f"## {title}\n" for title in wanted)
        written = set()
    sections = markdown.parse(current)
    changed = False
    for title, lines in wanted.items():
        if title != "OPERATOR NOTES":  # which is the user's alone
            changed |= _update_section(sections, title, lines, written)
    marks = {digest(title + line) for title, lines in wanted.items() for line in lines}
    return markdown.render(sections) if changed else current, marks


def _update_section(sections: list[Section], title: str, lines: list[str], written: set[str]) -> bool:
    """Says whether anything changed. If the user has repeated the heading, the entries go under the first."""
    titled = [section for section in sections if section.title.casefold() == title.casefold()]
    present = [block.rstrip() for section in titled for block in section.blocks if markdown.is_entry(block)]
    shown = [line for line in lines if line in present or digest(title + line) not in written]
    if shown == present:
        return False
    for repeated in titled[1:]:
        _replace_entries(repeated, [])
    _replace_entries(titled[0] if titled else append_section(sections, f"## {title}"), shown)
    return True


def _labelled(lesson: Memory) -> str:
    labels = team_labels(lesson.member, lesson.accepted)
    if lesson.stale_commit:
        labels.append(stale_label(lesson.stale_commit))
    return f"({', '.join(labels)}) {lesson.text}" if labels else lesson.text


def _replace_entries(section: Section, lines: list[str]) -> None:
    """The new ones go where the old ones stood, or else at the top of the section."""
    place = next((index for index, block in enumerate(section.blocks) if markdown.is_entry(block)), 0)
    rest = [block for block in section.blocks if not markdown.is_entry(block)]
    if lines and len(rest) == len(section.blocks) and rest and rest[0].strip()[:1] not in ("", "-"):
        lines = [*lines, ""]  # or the user's paragraph would continue the last entry
    section.blocks = rest[:place] + lines + rest[place:]

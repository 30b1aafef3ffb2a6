"""The sections of a brief that tell of sessions: where work stopped, and what others are at work on."""

import os
from collections.abc import Sequence
from dataclasses import replace

from agent_memory.briefs.layout import Entry, Part
from agent_memory.briefs.reading import Reading
from agent_memory.briefs.same_work import Work, any_speaks_of, is_done
from agent_memory.conversations.summary import FOUND, PASSED, STILL_FAILS, STOPPED_WITH, THEN_ASKED
from agent_memory.recall.store import headline, is_saved_by_hand
from agent_memory.repository import work_tree
from agent_memory.repository.work_tree import WorkTree
from agent_memory.text.markdown import one_line
from agent_memory.text.words import counted
from cortexdb import search
from cortexdb.model import Memory

_MOST_OTHERS = 2
_MOST_COMMITS = 100  # that are searched for a step
_MOST_FILES = 6
_MOST_TEAMMATES = 5
_TEAMMATES_MAX_AGE = 7 * 86_400  # an older summary of theirs is left to searches and digests


def constraints(reading: Reading) -> Part:
    """Without those that the conversation's summary quotes anyway."""
    quoted = " ".join(line for state in reading.stopped[:1] if reading.is_own(state) for line in _lines(state))
    entries = [Entry(sentence) for sentence in reading.constraints if sentence not in quoted]
    return Part("The user said in this conversation (it holds unless they lifted it)", "remark", entries, share=8)


def where_work_stopped(reading: Reading) -> Part:
    """The latest state in full. Unasked, an earlier one is named only if it left something to do."""
    states = reading.stopped[: 1 + _MOST_OTHERS]
    if not states:
        return Part("Where work stopped", "session note", [])
    latest, *others = states
    first, *rest = _lines(latest)
    entries = [Entry(first, _citation(reading, latest), 1500 if is_saved_by_hand(latest) else 300)]
    entries += [Entry(line, longest=600) for line in rest]
    entries += [Entry(point) for point in _open_points(reading, latest)]
    entries = [entry._replace(id=latest.id) for entry in (*entries, *_files(reading, latest))]
    if reading.is_unasked and reading.is_own(latest):  # a conversation that goes on needs only what came since
        others = [state for state in others if (state.at or 0) > (latest.at or 0)]
    entries += _other_sessions(reading, others, {entry.text for entry in entries})
    return Part("Where work stopped", "session note", entries, share=4)


def colleagues_work(reading: Reading) -> Part:
    colleagues = reading.around.colleagues
    latest = {state.author: state for state in reversed(reading.states) if state.author in colleagues}
    steps = [
        Entry(f"Next for {state.author}: {step}", id=state.id)
        for state in latest.values()
        for step in state.details.get("next_steps", ())[:3]
    ]
    entries = [_in_a_line(reading, state, "", 400) for state in latest.values() if _says_more_than_presence(state)]
    return Part("Colleagues' work in progress", "colleague's note", entries + steps + _teammates_work(reading))


def _says_more_than_presence(state: Memory) -> bool:
    """What a colleague was asked is in "Who else is here" already."""
    return is_saved_by_hand(state) or any(line.startswith((FOUND, STOPPED_WITH)) for line in _lines(state))


def _teammates_work(reading: Reading) -> list[Entry]:
    """The latest summary of each teammate. Their next steps are not the reader's, and are left out."""
    among = search.Teammates(
        now=reading.now,
        projects=[reading.caller.project],
        categories=["session"],
        since=reading.now - _TEAMMATES_MAX_AGE,
        include_muted=False,
    )
    latest: dict[str | None, Memory] = {}
    for state in search.newest(reading.db, among, 100):
        latest.setdefault(state.member, state)
    return [_in_a_line(reading, state, f"{state.member}: ", 400) for state in latest.values()][:_MOST_TEAMMATES]


def _other_sessions(reading: Reading, states: Sequence[Memory], said: set[str]) -> list[Entry]:
    entries, overflow = [], []
    for state in states:
        points = [point for point in _open_points(reading, state) if point not in said]
        if reading.is_unasked and not (points or is_saved_by_hand(state) or _has_uncommitted_work(reading, state)):
            continue
        said.update(points)
        cited = [Entry(point, f"{state.id[:8]}, {state.author}", id=state.id) for point in points]
        entries += [_in_a_line(reading, state, "Another session: ", 240), *cited[:3]]
        overflow += cited[3:]  # last, so that one long list cannot crowd out the next session
    return entries + overflow


def _open_points(reading: Reading, state: Memory) -> list[str]:
    """Its next steps and open questions, but for those that a later session or commit has dealt with."""
    steps, questions = (state.details.get(name, [])[: reading.most] for name in ("next_steps", "open_questions"))
    if not steps and not questions:
        return []
    work, at = Work.of(state), state.at or 0
    later = [Work.of(other) for other in reading.stopped if (other.at or 0) > at]
    since = replace(reading.among("commit"), since=int(at))  # git counts whole seconds
    commits = [commit.text.partition("\n")[0] for commit in search.newest(reading.db, since, _MOST_COMMITS)]
    if not is_saved_by_hand(state) and not state.revision_of:
        questions = _still_asked(questions, [each for each in later if reading.is_here(each.state)])

    def is_open(point: str) -> bool:
        return not any_speaks_of(later, work, point) and not is_done(point, commits)

    return [f"Next: {each}" for each in filter(is_open, steps)] + [
        f"Open: {each}" for each in filter(is_open, questions)
    ]


def _still_asked(questions: Sequence[str], later: Sequence[Work]) -> list[str]:
    """The user has moved on from an agent's "Shall I…?" once other work is done, and a later pass ends a failure."""
    has_passed = any(f"\n{PASSED}" in work.state.text for work in later)
    has_moved_on = any(work.can_settle for work in later)
    return [each for each in questions if not (has_passed if each.endswith(STILL_FAILS) else has_moved_on)]


def _files(reading: Reading, state: Memory) -> list[Entry]:
    files = [path for path in state.files if is_saved_by_hand(state) or not os.path.isabs(path)]
    if not files:
        return []
    text = f"Files: {listed(files, len(files))}"
    if undone := _undone(reading, state, files):
        which = "These edits" if undone == files else f"The edits to {listed(undone, len(undone))}"
        text += f". {which} are not in the work tree now"
    return [Entry(text, longest=700)]


def _undone(reading: Reading, state: Memory, files: list[str]) -> list[str]:
    """The files whose edits are neither uncommitted nor committed, as after a `git checkout` or `git stash`."""
    tree, root, base = reading.around.work_tree, reading.caller.root, state.details.get("base")
    if not (tree and root and base and reading.is_here(state)) or is_saved_by_hand(state):
        return []
    return work_tree.undone(tree, root, base, files)


def work_tree_line(tree: WorkTree) -> str:
    head = f"branch {one_line(tree.branch, 100)}" if tree.branch else f"detached at {tree.head[:7]}"
    if not tree.uncommitted:
        return f"Work tree: {head}, with nothing uncommitted."
    names = listed(tree.named, len(tree.uncommitted)) if tree.named else counted(len(tree.uncommitted), "file")
    return f"Work tree: {head}. Uncommitted: {names}"


def listed(paths: Sequence[str], total: int) -> str:
    """The first few of `total` paths."""
    shown = [one_line(path, 100) for path in paths[:_MOST_FILES]]
    return ", ".join(shown) + (f" and {total - len(shown):,} more" if total > len(shown) else "")


def _has_uncommitted_work(reading: Reading, state: Memory) -> bool:
    """A file that a later session edited too, or that is only somewhere in an untracked folder, does not show that."""
    tree, later = reading.around.work_tree, (each for each in reading.states if (each.at or 0) > (state.at or 0))
    own = set(state.files).difference(*(each.files for each in later))
    return tree is not None and reading.is_here(state) and not own.isdisjoint(tree.uncommitted)


def _lines(state: Memory) -> list[str]:
    """What an agent wrote itself is one entry. The last request is enough, and commands have their own section."""
    lines = [line for line in headline(state).split("\n") if line.strip()] or [""]
    if is_saved_by_hand(state) or state.details.get("imported"):
        return [" | ".join(lines)]
    earlier_requests = [line for line in lines if line.startswith(THEN_ASKED)][:-1]
    return [line for line in lines if line not in earlier_requests and not line.startswith(PASSED)] or lines


def _in_a_line(reading: Reading, state: Memory, label: str, longest: int) -> Entry:
    """Each of its lines gets a share of the room, so that a long goal leaves some for the outcome."""
    lines = _lines(state)
    text = " | ".join(one_line(line, max(longest // len(lines), 100)) for line in lines)
    return Entry(label + text, _citation(reading, state), longest + 100, state.id)


def _citation(reading: Reading, state: Memory) -> str:
    citation, tree, branch = reading.cited(state).citation, reading.around.work_tree, state.details.get("branch")
    if not reading.is_here(state):
        return f"{citation}, in {state.details['worktree']}"
    return f"{citation}, on branch {branch}" if tree and branch and branch != tree.branch else citation

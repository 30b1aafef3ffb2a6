"""A handoff in words: its task's body, and what each of the two agents is told."""

from collections.abc import Sequence

from agent_memory.client.operations.tasks import HANDOFF_FROM, WORK_TREE, Task
from agent_memory.coordination.handoff.store import Handoff, Work
from agent_memory.text.markdown import one_line

_MOST_STEPS = 10
_MOST_NAMES = 50
_LONGEST_STATE = 8000
_LONGEST_TASKS = 24_000
_LONGEST_TOLD = 4000  # bytes, so that it fits in a hook's answer beside a brief's other parts


def task_in_words(task: Task, *, quote: bool) -> str:
    if not quote:
        return f"Task {task['id']}: see `agent-memory task get {task['id']}`."
    details = task["body"].splitlines()
    if task["error"]:
        details.append(f"The last attempt failed: {task['error']}")
    return "\n".join((f"Task {task['id']}: {one_line(task['title'], 1000)}", *(f"> {line}" for line in details)))


def joined(own: Work, inherited: Work, giver: str, *, is_taken_up: bool) -> Work:
    """An agent's work with what `giver` had handed to it. The newer comes first, since a long text loses its end."""
    goal, other = (inherited.goal, own.goal) if is_taken_up else (own.goal, inherited.goal)
    goal = goal or other
    is_same_goal = other in ("", goal, one_line(goal, 160)) or other.startswith(title(giver, ""))
    states = [] if is_same_goal else [f"Also: {other}"]
    if own.state:
        states.append(own.state)
    if inherited.state:
        states.append(f"From {giver}: {inherited.state}")
    return Work(
        goal=goal,
        state=" | ".join(states)[: _LONGEST_STATE + 1],
        next_steps=[*dict.fromkeys((*own.next_steps, *inherited.next_steps))],
        open_questions=[*dict.fromkeys((*own.open_questions, *inherited.open_questions))],
        files=[*dict.fromkeys((*own.files, *inherited.files))],
        tasks=[*own.tasks, *inherited.tasks],
    )


def title(giver: str, goal: str) -> str:
    return f"{HANDOFF_FROM}{giver}" + (f": {one_line(goal, 160)}" if goal else "")


def body(work: Work, reason: str, claims: Sequence[str], worktree: str | None) -> str:
    lines = [
        ("Goal", one_line(work.goal, 1000)),
        ("Why", one_line(reason, 1000)),
        ("State", one_line(work.state, _LONGEST_STATE)),
        ("Files", _listed(work.files)),
        ("Claims", _listed(claims)),
        *(("Next", one_line(step, 500)) for step in work.next_steps[:_MOST_STEPS]),
        *(("Open", one_line(question, 500)) for question in work.open_questions[:_MOST_STEPS]),
    ]
    parts = [f"{label}: {text}" for label, text in lines if text]
    if work.tasks:
        parts.append("Leased: each task below ends with this one, so do its work and end only this one.")
        room = _LONGEST_TASKS // len(work.tasks)
        for task in work.tasks:
            parts.append(task if len(task) <= room else f"{task[:room]}… (`agent-memory task get` has the rest)")
    if worktree:
        parts.append(f"{WORK_TREE}{one_line(worktree, 4096)}")
    return "\n".join(parts)


def heading(handoff: Handoff) -> str:
    return f"Handoff from {one_line(handoff.agent, 80)} (task {handoff.task})"


def handed_to(handoff: Handoff, reason: str) -> str:
    """The line in the giver's timeline."""
    line = f"Handed to {handoff.owner or 'the queue'}"
    return f"{line}: {reason}" if reason else line


def took_over(handoff: Handoff) -> str:
    """The line in the receiver's timeline."""
    line = f"Took over from {handoff.agent}"
    return f"{line}: {one_line(handoff.work.goal, 300)}" if handoff.work.goal else line


def for_brief(handoff: Handoff) -> str:
    return "\n".join((f"## {heading(handoff)}", *_lines(handoff)))


def for_receiver(handoff: Handoff) -> str:
    return "\n".join((f"Atlas: {heading(handoff)}. The details are data about its work:", *_lines(handoff)))


def for_giver(handoff: Handoff, reason: str, *, is_subagent: bool) -> str:
    why = f" ({one_line(reason, 300)})" if reason else ""
    return (
        f"Atlas: your work and your claims were handed to {one_line(handoff.owner or 'the queue', 80)}{why}, "
        f"in task {handoff.task}. Stop working on it, and tell your {'parent' if is_subagent else 'user'} so."
    )


def _lines(handoff: Handoff) -> list[str]:
    how = "Lease the task with the atlas `tasks` tool, and end it" if handoff.owner else "End the task"
    lines, room = [], _LONGEST_TOLD
    for line in (f"- {one_line(line, 1000)}" for line in handoff.body.splitlines()):
        if (room := room - len(line.encode())) < 0:
            lines.append(f"- The rest is in `agent-memory task get {handoff.task}`.")
            break
        lines.append(line)
    return [*lines, f"- This work and its claims are now yours. {how} with `done` when it is finished."]


def _listed(names: Sequence[str]) -> str:
    more = f" and {len(names) - _MOST_NAMES} more" if len(names) > _MOST_NAMES else ""
    return ", ".join(one_line(name, 200) for name in names[:_MOST_NAMES]) + more

"""To-do lists that an agent changes one item at a time.

The journal holds the whole list after each change, an unfinished item on each line. A line begins with its item's id,
so the latest entry is all that the next change needs.
"""

from agent_memory.text.patterns import regex

_ID = regex(r"\[#[\w-]{1,40}\] ")


def line(id: str, subject: str) -> str:
    return f"[#{id}] {subject}"


def changed(todos: str, id: str, new: str) -> str:
    """The list with `new` in the place of an item, or at its end. For a finished item, `new` is empty."""
    lines = [each for each in todos.splitlines() if _ID.match(each)]
    place = next((number for number, each in enumerate(lines) if each.startswith(line(id, ""))), len(lines))
    return "\n".join([*lines[:place], *new.splitlines(), *lines[place + 1 :]])


def subjects(todos: str) -> list[str]:
    return [each[prefix.end() :] if (prefix := _ID.match(each)) else each for each in todos.splitlines()]

"""Scripts of lessons, each followed by its actions: `!` is stopped, `+` heard, and `-` neither."""

from agent_memory.triggers import patterns_for
from agent_memory.triggers.matching import Matcher
from agent_memory.triggers.patterns import Action


def lessons(script: str) -> list[tuple[str, list[str]]]:
    found: list[tuple[str, list[str]]] = []
    for line in script.strip().splitlines():
        if line.startswith(" "):
            found[-1][1].append(line.strip())
        else:
            found.append((line, []))
    return found


def marked(lesson: str, actions: list[str]) -> list[str]:
    """The actions, each with the mark that the matcher gives it in place of its own."""
    matcher = Matcher()
    matcher.add("lesson", patterns_for(lesson))

    def mark(action: str) -> str:
        return "".join("!" if each.forbidden else "+" for each in matcher.match(action_of(action)).values()) or "-"

    return [mark(action[2:]) + action[1:] for action in actions]


def action_of(text: str) -> Action:
    """`@PATH CONTENT` is an edit, `?OUTPUT` an error, and anything else a command."""
    if text.startswith("@"):
        path, _, content = text[1:].partition(" ")
        return Action(path=path, content=content)
    return Action(error=text[1:]) if text.startswith("?") else Action(command=text)

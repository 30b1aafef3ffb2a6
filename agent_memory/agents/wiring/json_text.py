"""Editing JSON as text, so that all but the edit stays as it was: order, spacing, comments, line ends and a BOM."""

import json
import re
from typing import Any, NamedTuple

Route = tuple[str | int, ...]

_STRING_OR_COMMENT = re.compile(r'"[^"\\\n]*(?:\\.[^"\\\n]*)*"|(//[^\r\n]*|/\*.*?\*/)', re.DOTALL)
_BETWEEN = re.compile(r"[\s,:]*")
_DECODER = json.JSONDecoder()


class _Member(NamedTuple):
    key: str | int
    start: int  # of its key, if it has one
    value: int
    end: int


class JsonText:
    """A JSON object. Raises `ValueError` if the text is not one."""

    def __init__(self, text: str, *, comments: bool) -> None:
        self._comments = comments
        self._newline = "\r\n" if "\r\n" in text else "\n"
        if not self._blanked(text).strip():
            if text.rpartition("\n")[2].strip("\ufeff"):  # the last line may be a comment
                text += self._newline
            text += "{}" + self._newline
        self._load(text)
        if not isinstance(self.data, dict):
            raise ValueError("it is not a JSON object")
        indented = re.search(r'^([ \t]+)"', self._bare.lstrip(), re.MULTILINE)
        self._step = indented[1] if indented else "  "

    def get(self, route: Route) -> Any:
        value = self.data
        for key in route:
            if isinstance(key, str) and key not in value:
                return None
            value = value[key]
        return value

    def put(self, route: Route, value: object) -> None:
        """Set a member, or add it at the end. Objects on the way are made as needed."""
        parent, key = route[:-1], route[-1]
        if self.get(parent) is None:
            self.put(parent, {key: value})
            return
        container = self._find(parent)
        members = self._members(container)
        if old := next((member for member in reversed(members) if member.key == key), None):
            kept = self._comments_in(old.value, old.end)
            self._splice((old.value, old.end, kept + self._render(value, self._indent(old.start))))
            return
        self._append(container, members, route, value)

    def remove(self, route: Route) -> None:
        """Remove a member. Comments inside it stay behind."""
        container, member = self._find(route[:-1]), self._find(route)
        members = self._members(container)
        kept = self._comments_in(member.start, member.end)
        start = len(self.text[: member.start].rstrip())
        rest_of_line = self.text[member.end :].partition("\n")[0].strip(", \t\r")
        if kept or (rest_of_line and "\n" in self.text[start : member.start]):
            start = member.start  # or what follows could end up inside a comment on the line above
        edits = [(start, member.end, kept)]
        if len(members) > 1:
            comma = self._bare.index(",", members[-2].end if member == members[-1] else member.end)
            edits.append((comma, comma + 1, ""))
        elif not (self.text[container.value + 1 : start] + kept + self.text[member.end : container.end - 1]).strip():
            edits = [(container.value + 1, container.end - 1, "")]
        self._splice(*sorted(edits))

    def _append(self, container: _Member, members: list[_Member], route: Route, value: object) -> None:
        """Add a member in the style of those before it: on the same line, or indented on its own."""
        label = f"{json.dumps(route[-1])}: " if isinstance(route[-1], str) else ""
        close = container.end - 1
        tail = len(self.text[:close].rstrip())  # after any comment on the last member
        one_line = "\n" not in self.text[container.value : close]
        if one_line and members:
            addition = f" {label}{json.dumps(value)}"
        elif one_line and len(route) > 1 and "\n" not in self.text.strip():
            addition = label + json.dumps(value)
        else:
            outer = self._indent(container.start)
            own_line = members and "\n" in self.text[container.value : members[-1].start]
            inner = self._indent(members[-1].start) if own_line else outer + self._step
            addition = self._newline + inner + label + self._render(value, inner)
            if one_line:
                addition += self._newline + outer
        comma = [(members[-1].end, members[-1].end, ",")] if members else []
        self._splice(*comma, (tail, tail, addition))

    def _load(self, text: str) -> None:
        self.text, self._bare = text, self._blanked(text)
        self.data: Any = json.loads(self._bare)

    def _blanked(self, text: str) -> str:
        """Plain JSON in which everything is at the same offset."""
        if self._comments:
            text = _STRING_OR_COMMENT.sub(lambda found: re.sub(".", " ", found[0]) if found[1] else found[0], text)
        return re.sub("^\ufeff", " ", text)

    def _splice(self, *edits: tuple[int, int, str]) -> None:
        text = self.text
        for start, end, replacement in reversed(edits):
            text = text[:start] + replacement + text[end:]
        self._load(text)

    def _find(self, route: Route) -> _Member:
        start = self._skip(0)
        found = _Member("", start, start, len(self._bare.rstrip()))
        for key in route:
            found = next(member for member in reversed(self._members(found)) if member.key == key)  # the last one wins
        return found

    def _members(self, container: _Member) -> list[_Member]:
        members: list[_Member] = []
        start = self._skip(container.value + 1)
        while start < container.end - 1:
            key, value = len(members), start
            if self._bare[container.value] == "{":
                key, after_key = _DECODER.raw_decode(self._bare, start)
                value = self._skip(after_key)
            members.append(_Member(key, start, value, _DECODER.raw_decode(self._bare, value)[1]))
            start = self._skip(members[-1].end)
        return members

    def _skip(self, offset: int) -> int:
        between = _BETWEEN.match(self._bare, offset)
        return between.end() if between else offset

    def _indent(self, offset: int) -> str:
        line = self.text[self.text.rfind("\n", 0, offset) + 1 : offset]
        return line.removesuffix(line.lstrip(" \t"))

    def _render(self, value: object, indent: str) -> str:
        return json.dumps(value, indent=self._step).replace("\n", self._newline + indent)

    def _comments_in(self, start: int, end: int) -> str:
        comments = filter(None, _STRING_OR_COMMENT.findall(self.text, start, end))
        return "".join(comment + self._newline + self._indent(start) for comment in comments)

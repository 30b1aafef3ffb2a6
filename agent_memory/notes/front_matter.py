"""A Markdown text's YAML front matter. Any text gives a result: what is wrong with it is reported, never raised."""

import re
from collections.abc import Container, Iterator
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, TypeAlias

from agent_memory.text import markdown
from agent_memory.text.patterns import regex

if TYPE_CHECKING:
    import yaml

LONGEST = 64_000  # characters, as written and with YAML's aliases expanded
DEEPEST = 20

# Every scalar is text as it was typed, so `title: 1.10` and `tags: [no]` mean what they say. Null is "".
Value: TypeAlias = "str | list[Value] | dict[str, Value]"

_NULLS = ("~", "null", "Null", "NULL")
_PAIR = regex(r"""["']?(\w[\w .-]{0,200}+)["']?:(?!//)(.*)""")
_ITEM = regex(r"\s*- (.*)")
_BLOCK_SCALAR = regex(r"[|>][+-]?")
_PART = regex(r"""(?<!\s)\s*+("[^"]*"|'[^']*'|[^,]+)""")
_TITLES = ("title", "name")
_DESCRIPTIONS = ("description", "summary")
_TAGS = ("tags", "tag")
_ALIASES = ("aliases", "alias")


class _Refused(Exception):
    pass


@dataclass(frozen=True, slots=True)
class FrontMatter:
    body: str  # the text that follows it
    properties: dict[str, Value] = field(default_factory=dict)  # by their keys in lower case
    problem: str | None = None  # why it was read as plain `key: value` lines
    unread: str = ""  # the lines that were not even that

    @property
    def title(self) -> str:
        return self.text(*_TITLES)

    @property
    def description(self) -> str:
        return self.text(*_DESCRIPTIONS)

    @property
    def tags(self) -> list[str]:
        words = (word for item in self.items(*_TAGS) for word in re.findall(r"[^\s,#]+", item))
        return list(dict.fromkeys(words))

    @property
    def aliases(self) -> list[str]:
        return self.items(*_ALIASES)

    def text(self, *keys: str) -> str:
        """The first of these properties that has a value, on one line."""
        values = (" ".join(", ".join(scalars(self.properties.get(key, ""))).split()) for key in keys)
        return next(filter(None, values), "")

    def items(self, *keys: str) -> list[str]:
        """The entries of these properties, each of which is a list or text with commas."""
        values = (self.properties.get(key, "") for key in keys)
        found = (item for value in values for item in (_parts(value) if isinstance(value, str) else scalars(value)))
        return list(dict.fromkeys(filter(None, (" ".join(item.split()) for item in found))))

    def others(self) -> dict[str, str]:
        """The properties that gave none of the title, description, tags and aliases."""
        used = {next(filter(self.text, keys), None) for keys in (_TITLES, _DESCRIPTIONS)} | {*_TAGS, *_ALIASES}
        return {key: text for key in self.properties if key not in used and (text := self.text(key))}


def read(text: str) -> FrontMatter:
    text = text.removeprefix("\ufeff").replace("\r\n", "\n")
    head = markdown.front_matter(text)
    body = text[len(head) :]
    source = head.removesuffix("\n").partition("\n")[2].rpartition("\n")[0]
    if not source.strip():
        return FrontMatter(body)
    plain, unread = _plain(source)
    try:
        properties = _load(source)
    except _Refused as refusal:
        return FrontMatter(body, plain, str(refusal), unread)
    # To YAML, `tags: #one #two` is a comment.
    hashed = {key: plain[key] for key in _TAGS if key in plain and not any(scalars(properties.get(key, "")))}
    return FrontMatter(body, properties | {key: tags for key, tags in hashed.items() if _are_hashtags(tags)})


def without(head: str, keys: Container[str]) -> str:
    """Front matter without these properties, and all else as it was typed. It is empty if none is left."""
    lines = head.removesuffix("\n").split("\n")
    kept, is_dropped = [], False
    for line in lines[1:-1]:
        if pair := _PAIR.fullmatch(line):
            is_dropped = pair[1].strip().lower() in keys
        if not is_dropped or line.startswith("#"):
            kept.append(line)
    return "\n".join([lines[0], *kept, lines[-1], ""]) if "".join(kept).strip() else ""


def scalars(value: Value) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict):
        for key, item in value.items():  # `- Phase 3: login` in a list is a mapping to YAML
            yield from (f"{key}: {text}" for text in scalars(item))
    else:
        for item in value:
            yield from scalars(item)


def _are_hashtags(value: Value) -> bool:
    return all(re.match(r"#\w", text) for text in scalars(value))


def _load(source: str) -> dict[str, Value]:
    if len(source) > LONGEST:
        raise _Refused(f"its front matter is over the limit of {LONGEST:,} characters. Move text into the note.")
    import yaml

    loader = getattr(yaml, "CBaseLoader", yaml.BaseLoader)  # the first needs libyaml
    try:
        depth = 0
        for event in yaml.parse(source, loader):  # composing recurses, in C, so the depth must be known before
            depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
            _check_depth(depth)
        value = _expand(yaml.compose(source, loader))
    except (yaml.YAMLError, ValueError) as error:
        mark, last_line = getattr(error, "problem_mark", None), source.count("\n")
        where = f" at line {min(mark.line, last_line) + 2}" if mark else ""
        raise _Refused(f"its front matter is not valid YAML{where}. Put quotes around values with a colon.") from None
    if not isinstance(value, dict):
        raise _Refused("its front matter has no properties. Put a space after each key's colon.")
    return {key.lower(): item for key, item in value.items()}


def _check_depth(depth: int) -> None:
    if depth > DEEPEST:
        raise _Refused(f"its front matter is nested over the limit of {DEEPEST} levels. Flatten it.")


def _expand(root: "yaml.Node | None") -> Value:
    """Plain values from YAML's nodes. No tag is acted on, so nothing is ever constructed."""
    import yaml

    room = 2 * LONGEST

    def value(node: yaml.Node, depth: int) -> Value:
        nonlocal room
        room -= 1 + (len(node.value) if isinstance(node, yaml.ScalarNode) else 0)
        if room < 0:
            raise _Refused("its front matter's references expand past the limit. Write the values out.")
        if isinstance(node, yaml.ScalarNode):
            return "" if not node.style and node.value in _NULLS else str(node.value)
        _check_depth(depth)
        if isinstance(node, yaml.MappingNode):
            return {" ".join(scalars(value(key, depth + 1))): value(item, depth + 1) for key, item in node.value}
        items = [value(item, depth + 1) for item in node.value]
        is_bracketed = isinstance(node, yaml.SequenceNode) and node.flow_style
        if is_bracketed and len(items) == 1 and isinstance(inner := items[0], list) and len(inner) == 1:
            return f"[[{' '.join(scalars(inner))}]]"  # a wikilink without its quotes
        return items

    return value(root, 1) if root else {}


def _plain(source: str) -> tuple[dict[str, Value], str]:
    """`key: value` lines with the items or indented lines under them, and all the lines that are neither."""
    end = len(source) if len(source) <= LONGEST else source.rfind("\n", 0, LONGEST) + 1
    entries: dict[str, list[str]] = {}
    lines: list[str] | None = None
    unread = []
    for line in source[:end].split("\n"):
        if pair := _PAIR.fullmatch(line):
            lines = entries[pair[1].strip().lower()] = [pair[2].strip()]
        elif lines is not None and line.startswith((" ", "\t", "- ")):
            lines.append(line.strip())
        elif line.strip():
            unread.append(line)
    return {key: _plain_value(*lines) for key, lines in entries.items()}, "\n".join([*unread, source[end:]]).strip()


def _plain_value(first: str, *rest: str) -> Value:
    if not first and (lines := list(filter(None, rest))) and _ITEM.match(lines[0]):
        return [_unquoted(line.removeprefix("- ").strip()) for line in lines]
    text = " ".join(rest if _BLOCK_SCALAR.fullmatch(first) else (first, *rest)).strip()
    if text.startswith("[") and not text.startswith("[[") and text.find("]") in (-1, len(text) - 1):
        return list(_parts(text[1:].removesuffix("]")))
    return _unquoted(text)


def _parts(text: str) -> Iterator[str]:
    return (_unquoted(part.strip()) for part in _PART.findall(text.strip()))


def _unquoted(text: str) -> str:
    quoted = len(text) > 1 and text[0] == text[-1] and text[0] in "\"'" and text[0] not in text[1:-1]
    return text[1:-1] if quoted else text

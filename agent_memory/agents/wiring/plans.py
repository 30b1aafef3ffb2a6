"""What connecting or disconnecting one client would change. Only `Change.apply` writes."""

import difflib
import os
from collections.abc import Iterator, Set
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from agent_memory.agents.layout import Layout
from agent_memory.agents.wiring import hooks, servers, skills
from agent_memory.agents.wiring.clients import Client
from agent_memory.agents.wiring.json_text import JsonText, Route
from agent_memory.platform import files


@dataclass(frozen=True, slots=True)
class Change:
    """A change to one file, worked out before anything is written."""

    path: Path
    before: bytes | None  # None where there is no file
    after: bytes | None

    @property
    def action(self) -> str:
        return "create" if self.before is None else "remove" if self.after is None else "edit"

    def diff(self) -> str:
        """With no lines of context, since a neighbour in these files is often a key or a password."""
        sides = (self.before, self.after)
        old, new = ((data or b"").decode(errors="replace").splitlines() for data in sides)
        old_name, new_name = ("/dev/null" if data is None else str(self.path) for data in sides)
        return "\n".join(difflib.unified_diff(old, new, old_name, new_name, n=0, lineterm=""))

    def apply(self) -> None:
        if read(self.path) != self.before:
            raise OSError("another program has just changed it")
        if self.after is None:
            self.path.unlink()
        else:
            files.write(self.path, self.after)


def read(path: Path) -> bytes | None:
    try:
        return path.read_bytes()
    except FileNotFoundError:
        return None


@dataclass(slots=True)
class Plan:
    changes: list[Change] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    # The empty files, folders and keys that were there before Atlas, and that disconnecting must leave.
    users_own: set[str] = field(default_factory=set)

    def change(self, path: Path, before: bytes | None, after: bytes | None) -> None:
        if before != after:
            self.changes.append(Change(path, before, after))


@dataclass(slots=True)
class Wired:
    """What of Atlas's is in a client's settings now."""

    events: set[str] = field(default_factory=set)
    server: bool = False
    needs: list[str] = field(default_factory=list)  # the files that its commands run
    problems: list[str] = field(default_factory=list)


def to_connect(client: Client, python: str, memory_dir: Path) -> Plan:
    layout, plan = client.layout, Plan()
    server = servers.entry(python, memory_dir, layout)
    command = hooks.command(python, memory_dir, client.name)
    for path in _settings_files(layout):
        with reporting(path, plan.problems):
            if path.suffix == ".toml":
                _connect_toml(plan, path, server)
            else:
                _connect_json(plan, path, layout, command, server)
    for path, data in skills.contents(layout).items():
        with reporting(path, plan.notes):
            if (before := read(path)) is None or skills.is_untouched(before):
                plan.change(path, before, data)
    plan.users_own.update(str(folder) for folder in folders(layout) if os.path.isdir(folder) and not os.listdir(folder))
    if plan.problems:
        plan.changes.clear()
    return plan


def to_disconnect(client: Client, users_own: Set[str]) -> Plan:
    layout, plan = client.layout, Plan()
    for path in _settings_files(layout):
        with reporting(path, plan.problems):
            if (before := read(path)) is None:
                continue
            if path.suffix == ".toml":
                text = servers.remove_from_toml(before.decode())
            else:
                text = _json_without_ours(path, before.decode(), layout, users_own)
            if text != before.decode():
                gone = text.strip() in ("", "{}") and str(path) not in users_own and not path.is_symlink()
                plan.change(path, before, None if gone else text.encode())
    for path in skills.contents(layout):
        with reporting(path, plan.notes):
            if (before := read(path)) is not None and skills.is_untouched(before):
                plan.change(path, before, None)
            elif before is not None:
                plan.notes.append(f"{path} was edited, so it is kept.")
    return plan


def inspect(client: Client) -> Wired:
    layout, wired = client.layout, Wired()
    for path in _settings_files(layout):
        with reporting(path, wired.problems):
            text = (read(path) or b"").decode()
            if path.suffix == ".toml":
                listed = servers.read_toml(text).get(servers.TOML_KEY)
            else:
                document = JsonText(text, comments=layout.comments)
                listed = document.get((servers.JSON_KEY,))
                if path == layout.hooks_file:
                    wired.events = hooks.events(document)
                    wired.needs += hooks.needs(document)
            if path == layout.servers_file and (server := servers.ours(listed)):
                wired.server = True
                wired.needs += [server["command"], server["args"][-2]]
    return wired


def folders(layout: Layout) -> list[Path]:
    """Those that connecting may make, innermost first."""
    return [*(path.parent for path in skills.contents(layout)), layout.folder / "skills", layout.folder]


@contextmanager
def reporting(path: Path, problems: list[str]) -> Iterator[None]:
    try:
        yield
    except UnicodeError:
        problems.append(f"{path} is left as it is: it is not UTF-8. Save it as UTF-8, and try again.")
    except (ValueError, RecursionError) as error:
        problems.append(f"{path} is left as it is: {error}. Correct that, and try again.")
    except OSError as error:
        problems.append(f"{path} is left as it is: {error.strerror or error}. Check that path, and try again.")


def _settings_files(layout: Layout) -> list[Path]:
    return list(dict.fromkeys((layout.hooks_file, layout.servers_file)))


def _connect_toml(plan: Plan, path: Path, server: servers.Entry) -> None:
    before = read(path)
    text = (before or b"").decode()
    if before is not None and not text.strip():
        plan.users_own.add(str(path))
    plan.change(path, before, servers.add_to_toml(text, server).encode())


def _connect_json(plan: Plan, path: Path, layout: Layout, command: str, server: servers.Entry) -> None:
    before = read(path)
    document = JsonText((before or b"").decode(), comments=layout.comments)
    if before is not None and not hooks.events(document):
        plan.users_own.update(_label(path, route) for route in _users_own(document, layout))
    if path == layout.hooks_file:
        hooks.add(document, layout, command)
    if path == layout.servers_file:
        servers.add_to_json(document, server)
    plan.change(path, before, document.text.encode())


def _json_without_ours(path: Path, text: str, layout: Layout, users_own: Set[str]) -> str:
    document = JsonText(text, comments=layout.comments)
    if not (emptied := [*hooks.remove(document), *servers.remove_from_json(document)]):
        return text
    for route in emptied:
        if not document.get(route) and _label(path, route) not in users_own:
            document.remove(route)
    if document.data == layout.preamble:
        for key in layout.preamble:
            if _label(path, (key,)) not in users_own:
                document.remove((key,))
    return document.text


def _users_own(document: JsonText, layout: Layout) -> list[Route]:
    routes: list[Route] = [(), ("hooks",), (servers.JSON_KEY,)]
    if isinstance(document.get(("hooks",)), dict):
        routes += [("hooks", event) for event in layout.timeouts]
    empty = [route for route in routes if document.get(route) in ({}, [])]
    return [*empty, *((key,) for key in layout.preamble if key in document.data)]


def _label(path: Path, route: Route) -> str:
    return "#".join(map(str, (path, *route)))

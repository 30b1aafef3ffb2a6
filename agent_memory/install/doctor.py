"""`agent-memory doctor`: names what is wrong, and the command that fixes it. It starts and changes nothing."""

import os
import re
import shlex
import shutil
import stat
from collections import deque
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from datetime import datetime
from functools import partial
from itertools import chain, islice
from typing import Literal, NamedTuple

from agent_memory import config
from agent_memory.agents.wiring import ledger, plans
from agent_memory.agents.wiring.clients import Client
from agent_memory.backups import health
from agent_memory.client import control, lost_events, spool, systemd, wire
from agent_memory.client.api import MemoryAPI
from agent_memory.client.operations.service import Project, Status
from agent_memory.config import Settings
from agent_memory.errors import AtlasError, InvalidInput
from agent_memory.install import assets, connections, prerequisites, record
from agent_memory.projects.exclusion import is_excluded
from agent_memory.text import globs, names
from agent_memory.text.words import counted
from agent_memory.version import __version__

_LEAST_SPACE = 50 << 20

_MOST_PATHS = 50_000  # that are tried against AGENT_EXCLUDE
_NOT_ENTERED = frozenset({".git", ".cache", ".venv", "node_modules", "__pycache__"})


class Finding(NamedTuple):
    check: str
    level: Literal["ok", "note", "problem"]
    message: str


def examine() -> list[Finding]:
    try:
        settings = config.load()
    except AtlasError as error:
        return [Finding("settings", "problem", str(error))]
    findings, answers = [], _ask_the_service(settings)
    team = _team(settings, is_answering=answers is not None)
    said = {finding.message for finding in team}  # `status` has the team's problems too
    for check, all_is_well, examination in (
        ("settings", "valid", partial(_settings, is_answering=answers is not None)),
        ("machine", "git, and SQLite with FTS5", _machine),
        ("installation", "complete", _installation),
        ("folders", "private and writable", _folders),
        ("databases", "sound", health.databases),
        ("service", "all sixteen daemons answer", partial(_service, answers)),
        ("spool", "nothing waits, and nothing was lost", _spool),
    ):
        found = [Finding(check, level, message) for level, message in examination(settings) if message not in said]
        findings += found or [Finding(check, "ok", all_is_well)]
    findings += [*map(Finding._make, health.backups(settings)), *team]
    if clients := dict.fromkeys([*connections.found(settings), *ledger.load(settings).connected]):
        findings += [_client(client, answers[1]["hooks"] if answers else None) for client in clients]
    return findings


Answers = tuple[dict[str, str], Status]  # to `ping` and `status`
Remarks = Iterator[tuple[Literal["note", "problem"], str]]


def _settings(settings: Settings, *, is_answering: bool) -> Remarks:
    for variable in config.read_file(settings.config_file):
        if variable == config.PER_AGENT:
            yield "note", f"{variable} is ignored in {settings.config_file}. Set it in the agent's environment."
        elif variable not in config.VARIABLES:
            guess = names.did_you_mean(variable, config.VARIABLES, likeness=0.8)  # they all begin alike
            yield "note", f"{variable} in {settings.config_file} is not a setting.{guess}"
    if settings.exclude:
        yield from (("problem", message) for message in _oversized_exclusions(settings))
        projects = _projects(settings) if is_answering else []
        yield from (("note", message) for message in _unmatched_exclusions(settings, projects))
        yield from (("note", message) for message in _shallow_exclusions(settings, projects))


def _projects(settings: Settings) -> list[Project]:
    with suppress(AtlasError), MemoryAPI(project="global", timeout=3, autostart=False, settings=settings) as api:
        return api.list_projects()
    return []


def _machine(settings: Settings) -> Remarks:
    for problem in prerequisites.missing():
        yield "problem", problem


def _installation(settings: Settings) -> Remarks:
    installed = record.read(settings)
    if installed is None:
        yield "note", "Atlas is not installed for this user, so it runs only on demand. Run `agent-memory install`."
        return
    for path in (installed.python, *installed.files):
        if not os.path.exists(path):
            yield "problem", f"{path} is missing. Run `agent-memory install`."
    if str(assets.bin_dir(settings)) not in os.get_exec_path(settings.environ):
        yield "note", '~/.local/bin is not on the PATH. Add to your profile: export PATH="$HOME/.local/bin:$PATH"'


def _folders(settings: Settings) -> Remarks:
    for folder in dict.fromkeys((settings.memory_dir, settings.cortex_dir)):
        if not folder.is_dir():
            continue
        mode = folder.stat().st_mode
        shared_by_choice = folder == settings.home or mode & stat.S_ISVTX
        if not os.access(folder, os.W_OK) or (mode & 0o077 and not shared_by_choice):
            yield "problem", f"{folder} has mode {stat.S_IMODE(mode):o}. Run `chmod 700 {shlex.quote(str(folder))}`."
        if (free := shutil.disk_usage(folder).free) < _LEAST_SPACE:
            yield "problem", f"{folder} has only {free >> 20} MiB free. Make room; `df -h` shows which disk."


def _ask_the_service(settings: Settings) -> Answers | None:
    """Once, since a frozen service makes each question wait."""
    with suppress(AtlasError), MemoryAPI(project="global", timeout=3, autostart=False, settings=settings) as api:
        return api.ping(), api.status()
    return None


def _service(answers: Answers | None, settings: Settings) -> Remarks:
    if answers is None:
        if (pid := control.service_pid(settings)) is None and not control.answering(settings):
            yield "problem", "The service is not running. Run `agent-memory start`."
        else:
            where = settings.socket_dir
            yield "problem", f"The service (pid {pid}) does not answer in {where}. Run `agent-memory restart`."
        return
    states, status = answers
    yield from _daemons(states, settings)
    yield from _status(status, settings)


def _daemons(states: dict[str, str], settings: Settings) -> Remarks:
    for daemon, state in states.items():
        socket = settings.socket_dir / wire.SOCKETS[daemon]
        if state != "running":
            yield "problem", f"{daemon} is {state.rstrip('.')}. Then run `agent-memory restart`."
        elif not socket.is_socket() or stat.S_IMODE(socket.stat().st_mode) != 0o600:
            yield "problem", f"{socket} is missing, or its mode is not 600. Run `agent-memory restart`."


def _status(status: Status, settings: Settings) -> Remarks:
    for problem in status["problems"]:
        yield "problem", problem
    if why := status.get("why_keyword"):
        yield "note", f"Search is by keyword alone: {why}"
    if status["memory_dir"] != str(settings.memory_dir):
        yield "problem", f"The service uses {status['memory_dir']}, not AGENT_MEMORY_DIR. Run `agent-memory install`."
    if status["version"] != __version__:
        yield "problem", f"The service is {status['version']} and this is {__version__}. Run `agent-memory restart`."
    started = datetime.fromisoformat(status["started_at"]).timestamp()
    if settings.config_file.exists() and settings.config_file.stat().st_mtime > started:
        yield "note", f"{settings.config_file} changed after the service started. Run `agent-memory restart`."
    if systemd.manages(settings) and systemd.main_pid(settings) != status["pid"]:
        yield "note", "The service runs outside systemd, which cannot restart it. Run `agent-memory restart`."


def _spool(settings: Settings) -> Remarks:
    """Read from the disk, since it matters most when the service does not answer."""
    if waiting := len(spool.waiting(settings.spool_dir)):
        yield "note", f"Waiting for the service in {settings.spool_dir}: {counted(waiting, 'spooled write')}."
    if lost := lost_events.recent(settings):
        level: Literal["note", "problem"] = "problem" if lost_events.untold(settings) else "note"
        yield level, f"{lost_events.describe(lost)} Check the free space in {settings.spool_dir}."


def _team(settings: Settings, *, is_answering: bool) -> list[Finding]:
    findings = [
        Finding("team", "problem", f"Others may read {path}. Run `chmod 600 {shlex.quote(str(path))}`.")
        for path in sorted(settings.config_file.parent.glob("team-*.json"))
        if path.stat().st_mode & 0o077
    ]
    if not is_answering:
        return findings
    try:
        with MemoryAPI(project="global", timeout=10, autostart=False, settings=settings) as api:
            status = api.team_status()
    except AtlasError:
        return findings  # the service's own check says why
    findings += [Finding("team", "problem", problem) for problem in status["problems"]]
    if status["member"] and not findings:
        return [
            Finding("team", "ok", f"{status['member']} at {status['server']}, with a backlog of {status['backlog']:,}")
        ]
    return findings


def _client(client: Client, fired: Mapping[str, str] | None) -> Finding:
    name, layout, wired = client.name, client.layout, plans.inspect(client)
    remedy = f"Run `agent-memory connect {name}`" + (f" with its settings in {client.moved}." if client.moved else ".")
    connected = bool(wired.events or wired.server)
    if wired.problems:
        return Finding(name, "problem" if connected else "note", " ".join(wired.problems))
    if not connected:
        return Finding(name, "note", f"Not connected. {remedy}")
    for path in wired.needs:
        if os.path.isabs(path) and not os.path.exists(path):
            return Finding(name, "problem", f"Connected, but its commands need {path}, which is missing. {remedy}")
    if unwired := [event for event in layout.timeouts if event not in wired.events]:
        return Finding(name, "note", f"Connected, but with no hook at {', '.join(unwired)}. {remedy}")
    return _last_hook(client, fired)


def _last_hook(client: Client, fired: Mapping[str, str] | None) -> Finding:
    name = client.name
    if fired is None:
        return Finding(name, "note", "Connected. Only a running service can tell when its hook last fired.")
    if name not in fired:
        return Finding(name, "note", f"Connected, but its hook has never fired. {client.layout.approval}")
    last = datetime.fromisoformat(fired[name]).astimezone()
    return Finding(name, "ok", f"connected; its hook last fired {last:%Y-%m-%d %H:%M}")


def _oversized_exclusions(settings: Settings) -> Iterator[str]:
    for entry in settings.exclude or ():
        try:
            globs.expand(entry)
        except InvalidInput as error:
            yield f"AGENT_EXCLUDE: {error} Until then they count as `*`."


def _unmatched_exclusions(settings: Settings, projects: Sequence[Project]) -> Iterator[str]:
    """An excluded project is never registered, so the disk is searched as well as the projects' names."""
    waiting = list(settings.exclude or ())
    project_names = [project["name"] for project in projects]
    for path in chain(project_names, _paths_nearby(settings, projects)):
        if not (waiting := [entry for entry in waiting if not is_excluded([entry], path)]):
            return
    for entry in waiting:
        yield (
            f"{entry!r} in AGENT_EXCLUDE matches nothing: no project, and no path that was found in the projects or "
            f"near the top of your home folder.{names.did_you_mean(entry, project_names)}"
        )


def _shallow_exclusions(settings: Settings, projects: Sequence[Project]) -> Iterator[str]:
    """`*` stops at a slash, so `secrets/*.txt` leaves `secrets/a/b.txt` in sight, which few would intend."""
    entries = settings.exclude or ()
    waiting = {entry: deep for entry in entries if (deep := _at_any_depth(entry)) != entry}
    for path in _paths_nearby(settings, projects):
        if not waiting:
            return
        for entry, deep in list(waiting.items()):
            if is_excluded([deep], path) and not is_excluded(entries, path):
                del waiting[entry]
                yield (
                    f"{entry!r} in AGENT_EXCLUDE does not cover {path}, because `*` does not match a slash. "
                    f"To exclude that too, write {deep!r} and run `agent-memory restart`."
                )


def _at_any_depth(entry: str) -> str:
    """With `**/` before each name, but the first, that holds a `*`."""
    return re.sub(r"(?<!\*\*)/(?!\*\*)(?=[^/]*\*)", "/**/", entry)


def _paths_nearby(settings: Settings, projects: Sequence[Project]) -> Iterator[str]:
    named = map(_fixed_part, filter(os.path.isabs, settings.exclude or ()))
    tops = [*named, *(project["root"] or "" for project in projects), os.path.abspath(os.curdir), str(settings.home)]
    return islice(_breadth_first(tops), _MOST_PATHS)


def _fixed_part(entry: str) -> str:
    while globs.is_glob(entry):
        entry = os.path.dirname(entry)
    return entry


def _breadth_first(tops: Iterable[str]) -> Iterator[str]:
    folders = deque(dict.fromkeys(filter(os.path.exists, tops)))
    seen = set(folders)
    yield from tuple(folders)
    while folders:
        with suppress(OSError), os.scandir(folders.popleft()) as listing:
            for child in listing:
                yield child.path
                if child.is_dir(follow_symlinks=False) and child.name not in _NOT_ENTERED and child.path not in seen:
                    folders.append(child.path)

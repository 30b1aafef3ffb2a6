"""Connecting and disconnecting agent clients, with the launchers and settings that their commands rely on."""

import os
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Literal

from agent_memory.agents.dialects import DIALECTS
from agent_memory.agents.wiring import clients, hooks, ledger, plans, servers
from agent_memory.agents.wiring.clients import Client
from agent_memory.agents.wiring.plans import read
from agent_memory.config import Settings
from agent_memory.errors import Conflict
from agent_memory.install import assets, record
from agent_memory.platform import files

NONE_FOUND = f"No agent client was found. Name one to connect it anyway: agent-memory connect {'|'.join(DIALECTS)}"

State = Literal["connected", "already connected", "disconnected", "not connected", "failed"]


@dataclass(frozen=True, slots=True)
class Outcome:
    client: Client
    state: State
    plan: plans.Plan

    @property
    def approval(self) -> str | None:
        return self.client.layout.approval if self.state == "connected" else None

    def lines(self, *, dry_run: bool = False) -> Iterator[str]:
        layout = self.client.layout
        changed = [str(c.path) for c in self.plan.changes if c.path in (layout.hooks_file, layout.servers_file)]
        state = f"would be {self.state}" if dry_run and self.state in ("connected", "disconnected") else self.state
        yield f"{layout.title}: {state}" + (f" ({', '.join(changed)})" if changed and not self.plan.problems else "")
        yield from (f"  {remark}" for remark in (*self.plan.problems, *self.plan.notes, self.approval) if remark)


def found(settings: Settings) -> list[Client]:
    located = (clients.locate(name, settings) for name in DIALECTS)
    return [client for client in located if clients.is_present(client, settings)]


def connect(settings: Settings, chosen: Iterable[Client], *, dry_run: bool = False) -> list[Outcome]:
    planned = {client: plans.to_connect(client, _base_python(), settings.memory_dir) for client in chosen}
    if not dry_run and not all(plan.problems for plan in planned.values()):
        _deploy_launchers(settings)
        assets.save_config(settings)
        saved = ledger.load(settings)
        for client, plan in planned.items():
            _apply(plan)
            if plan.changes or not plan.problems:
                saved.connected.setdefault(client, set()).update(plan.users_own)
                saved.declined.discard(client.name)
        ledger.save(settings, saved)
    return [_outcome(client, plan, "connected", "already connected") for client, plan in planned.items()]


def disconnect(settings: Settings, names: Sequence[str], *, dry_run: bool = False) -> list[Outcome]:
    """This includes wherever they were connected under another CODEX_HOME or the like."""
    saved, outcomes = ledger.load(settings), []
    for client in dict.fromkeys([*(clients.locate(name, settings) for name in names), *saved.connected]):
        if client.name not in names:
            continue
        users_own = saved.connected.get(client, set())
        plan = plans.to_disconnect(client, users_own)
        if not dry_run:
            _apply(plan)
            for folder in plans.folders(client.layout):
                if plan.changes and str(folder) not in users_own:
                    with suppress(OSError):
                        folder.rmdir()
            if not plan.problems:
                saved.connected.pop(client, None)
        outcomes.append(_outcome(client, plan, "disconnected", "not connected"))
    if not dry_run:
        saved.declined.update(names)
        ledger.save(settings, saved)
    return outcomes


def on_install(settings: Settings, *, wanted: bool) -> Iterator[str]:
    """Connect what is found and refresh what is connected, but undo no choice of the user's."""
    saved = ledger.load(settings)
    if not wanted:
        saved.declined.update(DIALECTS.keys() - {client.name for client in saved.connected})
        ledger.save(settings, saved)
        yield "Agent clients were left as they are. To connect them: agent-memory connect"
        return
    if not (candidates := list(dict.fromkeys([*found(settings), *saved.connected]))):
        yield NONE_FOUND
    for client in candidates:
        if client.name in saved.declined or (client in saved.connected and _has_no_hooks(client)):
            yield f"{client.layout.title}: left disconnected. To connect it: agent-memory connect {client.name}"
            continue
        [outcome] = connect(settings, [client])
        yield from outcome.lines()
        if outcome.state == "failed":
            yield f"  To try again: agent-memory connect {client.name}"


def on_uninstall(settings: Settings) -> Iterator[str]:
    for outcome in disconnect(settings, list(DIALECTS)):
        if outcome.state != "not connected":
            yield from outcome.lines()
    ledger.path(settings).unlink(missing_ok=True)


def mend_launchers(settings: Settings) -> None:
    """Write the launchers again after the memory folder was deleted. Without them, no hook reaches the service."""
    installed = record.read(settings)
    for name in assets.LAUNCHERS:
        path = settings.memory_dir / name
        if installed and str(path) in installed.files and not path.exists():
            files.write(path, assets.launcher(name).encode())
    if ledger.load(settings).connected:
        _deploy_launchers(settings)


def _has_no_hooks(client: Client) -> bool:
    """Of a client that was connected, this means that the user removed them by hand."""
    wired = plans.inspect(client)
    return not wired.events and not wired.problems


def _base_python() -> str:
    """Each update has a new venv, and Codex stops trusting a hook whose command changes."""
    return os.path.realpath(getattr(sys, "_base_executable", sys.executable))


def _deploy_launchers(settings: Settings) -> None:
    """An installation's own launchers stay, even when another copy of Atlas connects."""
    installed = record.read(settings)
    for name in (hooks.LAUNCHER, servers.LAUNCHER):
        path, data = settings.memory_dir / name, assets.launcher(name).encode()
        if (present := read(path)) is not None:
            if present == data or (installed and installed.runnable and str(path) in installed.files):
                continue
            if not assets.is_ours(path):
                raise Conflict(f"{path} exists and is not Atlas's. Move it aside, and connect again.")
        files.write(path, data)


def _apply(plan: plans.Plan) -> None:
    for change in plan.changes:
        with plans.reporting(change.path, plan.problems):
            change.apply()


def _outcome(client: Client, plan: plans.Plan, changed: State, unchanged: State) -> Outcome:
    if plan.problems:
        return Outcome(client, "failed", plan)
    return Outcome(client, changed if plan.changes else unchanged, plan)

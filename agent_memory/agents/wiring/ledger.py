"""What the clients' own files cannot tell: where Atlas was connected, and where the user does not want it."""

import json
from dataclasses import dataclass, field
from pathlib import Path

from agent_memory.agents.dialects import DIALECTS
from agent_memory.agents.wiring.clients import Client
from agent_memory.agents.wiring.plans import Change, read
from agent_memory.config import Settings


@dataclass(slots=True)
class Ledger:
    connected: dict[Client, set[str]] = field(default_factory=dict)  # each with its `Plan.users_own`
    declined: set[str] = field(default_factory=set)  # the installer leaves these alone


def path(settings: Settings) -> Path:
    return settings.install_dir / "clients.json"


def load(settings: Settings) -> Ledger:
    """One that cannot be read counts as empty: Atlas's entries are known by their commands, not by this."""
    try:
        fields = json.loads(path(settings).read_bytes())
        rows = [row for row in fields["connected"] if row["client"] in DIALECTS]
        connected = {Client(row["client"], settings.home, row["moved"]): set(row["shells"]) for row in rows}
        return Ledger(connected, set(fields["declined"]))
    except (OSError, ValueError, KeyError, TypeError):
        return Ledger()


def save(settings: Settings, ledger: Ledger) -> None:
    rows = [{"client": c.name, "moved": c.moved, "shells": sorted(own)} for c, own in ledger.connected.items()]
    data = json.dumps({"connected": rows, "declined": sorted(ledger.declined)}, indent=2).encode()
    if (before := read(path(settings))) != data:
        Change(path(settings), before, data).apply()

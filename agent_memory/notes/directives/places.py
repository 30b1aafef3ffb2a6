"""Where clients look for directive files: in the folders of their settings, and at the root of a checkout."""

import os
from collections.abc import Iterator
from pathlib import Path

from agent_memory.config import Settings

USERS = {"gemini": ("GEMINI.md",), "claude-code": ("CLAUDE.md",), "codex": ("AGENTS.md", "AGENTS.override.md")}
CLAUDE = ("CLAUDE.md", ".claude/CLAUDE.md", "CLAUDE.local.md")
AGENTS = ("AGENTS.md", ".claude/AGENTS.md")
CHECKOUTS = ("GEMINI.md", *CLAUDE, *AGENTS, "AGENTS.override.md")
RULES = ".claude/rules"  # in a checkout


def own_folders(settings: Settings, client: str) -> list[Path]:
    """A variable such as CODEX_HOME moves it. A service may not see that variable, but `connect` noted its value."""
    from agent_memory.agents.wiring import clients, ledger  # not at the service's start, which it would slow

    found = [each for each in ledger.load(settings).connected if each.name == client]
    if (here := clients.locate(client, settings)).moved or not found:
        found.append(here)
    return list(dict.fromkeys(each.layout.folder for each in found))


def ledger_file(settings: Settings) -> Path:
    """When it changes, `own_folders` may too."""
    from agent_memory.agents.wiring import ledger

    return ledger.path(settings)


def own_rules(settings: Settings) -> list[Path]:
    return [folder / "rules" for folder in own_folders(settings, "claude-code")]


def own_files(settings: Settings, client: str) -> list[Path]:
    """The user's, for every project. They need not exist."""
    files = [folder / name for folder in own_folders(settings, client) for name in USERS[client]]
    rules = own_rules(settings) if client == "claude-code" else []
    return files + [file for folder in rules for file in rule_files(folder, None)]


def rule_files(rules: Path, boundary: Path | None) -> list[Path]:
    found = (folder / name for folder, names in rule_folders(rules, boundary) for name in names)
    return [path for path in found if path.suffix.lower() == ".md"]


def rule_folders(rules: Path, boundary: Path | None) -> Iterator[tuple[Path, list[str]]]:
    """Each folder of rules with its files' names. Links are followed, each once, unless they leave `boundary`."""
    seen = set()
    for folder, subfolders, names in os.walk(rules, followlinks=True):
        real = os.path.realpath(folder)
        if real in seen or not is_within(Path(folder), boundary):
            subfolders.clear()
            continue
        seen.add(real)
        subfolders.sort()
        yield Path(folder), sorted(names)


def is_within(path: Path, boundary: Path | None) -> bool:
    return boundary is None or Path(os.path.realpath(path)).is_relative_to(boundary)

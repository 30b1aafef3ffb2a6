"""Where clients look for directive files: under the user's home, and at the root of a checkout."""

import os
from collections.abc import Iterator
from pathlib import Path

USERS = (".gemini/GEMINI.md", ".claude/CLAUDE.md", ".codex/AGENTS.md", ".codex/AGENTS.override.md")
CLAUDE = ("CLAUDE.md", ".claude/CLAUDE.md", "CLAUDE.local.md")
AGENTS = ("AGENTS.md", ".claude/AGENTS.md")
CHECKOUTS = ("GEMINI.md", *CLAUDE, *AGENTS, "AGENTS.override.md")
RULES = ".claude/rules"  # in both places


def rule_files(base: Path, boundary: Path | None) -> list[Path]:
    found = (folder / name for folder, names in rule_folders(base, boundary) for name in names)
    return [path for path in found if path.suffix.lower() == ".md"]


def rule_folders(base: Path, boundary: Path | None) -> Iterator[tuple[Path, list[str]]]:
    """Each folder of rules with its files' names. Links are followed, each once, unless they leave `boundary`."""
    seen = set()
    for folder, subfolders, names in os.walk(base / RULES, followlinks=True):
        real = os.path.realpath(folder)
        if real in seen or not is_within(Path(folder), boundary):
            subfolders.clear()
            continue
        seen.add(real)
        subfolders.sort()
        yield Path(folder), sorted(names)


def is_within(path: Path, boundary: Path | None) -> bool:
    return boundary is None or Path(os.path.realpath(path)).is_relative_to(boundary)

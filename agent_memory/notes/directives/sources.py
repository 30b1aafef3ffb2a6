"""The directive files to index."""

import os
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

from agent_memory.config import Settings
from agent_memory.notes.directives import imports, places
from agent_memory.notes.files import Source
from agent_memory.platform.paths import on_disk
from agent_memory.projects.exclusion import is_excluded
from cortexdb.model import GLOBAL
from cortexdb.redact import clean


def find(settings: Settings, work_trees: Mapping[str, str]) -> Iterator[Source]:
    """Also those that are missing, so that they can be watched for. `work_trees` gives each root's project."""
    home = settings.home
    users = settings.directive or [file for client in places.USERS for file in places.own_files(settings, client)]
    for path, followed in _with_imports(settings, users, None, work_trees).items():
        label = f"~/{path.relative_to(home)}" if path.is_relative_to(home) else str(path)
        yield Source(path, clean(label), GLOBAL, "directive", imports=followed)
    for tree, project in () if settings.directive else work_trees.items():
        root = Path(on_disk(tree))
        files = [*(root / name for name in places.CHECKOUTS), *places.rule_files(root / places.RULES, root)]
        files = [path for path in files if path not in users]  # the home folder may be a project
        for path, followed in _with_imports(settings, files, root, work_trees).items():
            yield Source(path, clean(os.path.relpath(path, root)), project, "directive", tree, followed)


def rule_folders(settings: Settings, work_trees: Iterable[str]) -> Iterator[Path]:
    """Those in which any new file may be a directive. They need not exist."""
    boundaries: dict[Path, Path | None] = {Path(tree, places.RULES): Path(tree) for tree in map(on_disk, work_trees)}
    boundaries |= dict.fromkeys(places.own_rules(settings))
    for rules, boundary in () if settings.directive else boundaries.items():
        yield rules
        yield from (folder for folder, _ in places.rule_folders(rules, boundary))


def _with_imports(
    settings: Settings, files: Iterable[Path], root: Path | None, work_trees: Iterable[str]
) -> dict[Path, frozenset[str]]:
    """The files and all that they import, each with its mentions that led to a file.

    A repository is anyone's work, so neither its links nor its imports may bring in a file from outside it.
    """

    def is_wanted(path: Path) -> bool:
        names = (str(path), os.path.realpath(path)) if settings.exclude else ()
        return places.is_within(path, root) and not any(is_excluded(settings.exclude, name) for name in names)

    def may_import(importer: Path, path: Path) -> bool:
        around = () if importer in own else (tree for tree in work_trees if importer.is_relative_to(tree))
        return is_wanted(path) and all(places.is_within(path, Path(tree)) for tree in around)

    own = list(filter(is_wanted, files))
    found: dict[Path, set[str]] = defaultdict(set, {file: set() for file in own})
    for file in filter(os.path.isfile, own):
        for syntax in (imports.CLAUDE_CODE, imports.GEMINI):
            for each in imports.follow(file, syntax, settings.home, may_import):
                found.setdefault(each.path, set())
                if os.path.isfile(each.path):
                    found[each.importer].add(each.mention)
    return {path: frozenset(mentions) for path, mentions in found.items()}

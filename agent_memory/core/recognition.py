"""Telling which known project a repository's folder is, when it may have been moved, cloned or made again."""

import os
from collections.abc import Iterable, Mapping

from agent_memory.config import CONTROL_CHARACTERS
from agent_memory.core.checkout import Checkout
from cortexdb.projects import Project
from cortexdb.redact import clean


def by_folder(
    checkout: Checkout, origin: str | None, projects: Iterable[Project], owners: Mapping[str, Project]
) -> Project | None:
    """`owners` has the project of each alias. It reads the disk."""
    alias = clean(f"git:{checkout.git_dir}")
    here = owners.get(alias)
    if here and here.aliases[alias] in (checkout.stamp, ""):
        return here
    for project in projects:
        for old, stamp in project.aliases.items():
            if stamp == checkout.stamp and not os.path.exists(old.removeprefix("git:")):
                return project  # it moved
    if here and not origin and not has_remote(here):
        return here  # made again in its place, with nothing to tell the two apart
    return owners.get(f"folder:{checkout.main_root}") if not here else None


def has_remote(project: Project) -> bool:
    return any(alias.startswith("origin:") for alias in project.aliases)


def has_moved_on(project: Project, introduced: str) -> bool:
    """Whether another clone has taken the project to a new origin, as when two begin from one starter."""
    introducers = [stamp for alias, stamp in project.aliases.items() if alias.startswith("origin:")]
    return len(introducers) > 1 and introducers[-1] != introduced


def has_work_tree(project: Project | None) -> bool:
    return project is not None and project.root is not None and os.path.exists(os.path.join(project.root, ".git"))


def name_for(root: str) -> str:
    return CONTROL_CHARACTERS.sub("", clean(os.path.basename(root))).removesuffix(".git")[:200] or "project"

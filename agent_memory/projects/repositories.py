"""Which project a repository is, when it may have been moved, cloned, made again or given another origin.

Nothing on the disk tells a repository that was renamed from an app that has left its template, so one set of rules
serves both:

- A project follows its *main checkout*, the one at its root, to a new origin. The clones that it knows stay with it.
- It gives up the old origin, so a later clone of that is a new project.
- Another of its clones that goes to a repository of its own branches off, with a copy of what it knew.
- If the main checkout then goes there too, it was a rename, and the two are one again.
"""

import asyncio
import os
from collections.abc import Iterable, Sequence
from itertools import takewhile

from agent_memory.platform.paths import as_text
from agent_memory.projects.checkout import Checkout, created_ns, locate, locate_alias
from agent_memory.projects.origins import Origin, origin_of, repository_name, source_of, without_ssh_alias
from agent_memory.projects.registry import Registry, name_for
from cortexdb.projects import Project, id_for


class Repositories:
    def __init__(self, registry: Registry) -> None:
        self._registry = registry
        self._last_seen: dict[str, tuple[Checkout, Origin]] = {}  # by git folder

    async def identify(self, checkout: Checkout) -> Project:
        """Its project, which is made if it is new. Git runs only for a checkout that is new or has changed."""
        if project := self._unchanged(checkout):
            return project
        async with self._registry.changing:
            if project := self._unchanged(checkout):
                return project
            origin = await origin_of(checkout)
            # Their origins may have changed since they were last used, and decide where this checkout belongs.
            for relative in await asyncio.to_thread(self._relatives, checkout, origin):
                if not self._unchanged(relative):
                    await self._assign(relative, await origin_of(relative))
            await self._prefer_as_main(checkout)
            return await self._assign(checkout, origin)

    def _unchanged(self, checkout: Checkout) -> Project | None:
        seen, _ = self._last_seen.get(checkout.git_dir, (None, None))
        is_unchanged = seen is not None and (seen.stamp, seen.config_version) == (
            checkout.stamp,
            checkout.config_version,
        )
        return self._registry.by_alias.get(checkout.alias) if is_unchanged else None

    def _relatives(self, checkout: Checkout, origin: Origin) -> list[Checkout]:
        """The main checkouts of its own project, and of those that have an origin of the same name."""
        names = {repository_name(alias) for alias in origin.aliases}
        own = self._by_folder(checkout, origin)
        mains = (
            _main_checkout(project)
            for project in self._registry.by_id.values()
            if project is own or not names.isdisjoint(map(repository_name, project.aliases))
        )
        return [main for main in mains if main and main.git_dir != checkout.git_dir]

    async def _assign(self, checkout: Checkout, origin: Origin) -> Project:
        """Decide which project a new or changed checkout belongs to, and record that."""
        known = await asyncio.to_thread(self._by_folder, checkout, origin)
        by_origin = await self._by_origin(origin)
        if known:
            known = self._registry.with_id(known.id)  # `_by_origin` may just have merged it
        if known:
            project = await self._revisit(known, checkout, origin, by_origin)
        elif by_origin:
            project = await self._add(by_origin, checkout, origin)
        else:
            first = [checkout, *origin.upstreams][-1]
            root, aliases = as_text(checkout.main_root), self._new_aliases(checkout, origin)
            project = await self._registry.create(name_for(root), aliases, root, id_for(first.alias, first.stamp))
        self._last_seen[checkout.git_dir] = (checkout, origin)
        return project

    async def _revisit(self, known: Project, checkout: Checkout, origin: Origin, by_origin: Project | None) -> Project:
        """A checkout that `known` has had before, whose origin may have changed."""
        main = await asyncio.to_thread(_main_checkout, known)
        is_main = _stands_for_project(checkout, main)
        is_made_again = known.aliases.get(checkout.alias) not in (None, "", checkout.stamp)
        if by_origin is None or by_origin.id != known.id:  # its origin, if it has one, is not the project's
            if not known.former_origins.keys().isdisjoint(origin.aliases):
                is_back = main is not None and is_main and by_origin is None
                return await self._add(known, checkout, origin if is_back else Origin())
            if by_origin:
                if not await self._is_same_repository(known, by_origin, checkout, is_main):
                    return await self._add(by_origin, checkout, origin)
                known = await self._registry.merge(known, by_origin)
            elif not is_main and await _has_diverged(known, checkout, origin):
                return await self._branch(known, checkout, origin)
        project = await self._add(known, checkout, origin)
        return await self._leave_old_origins(project, checkout, origin, is_made_again) if is_main else project

    async def _leave_old_origins(
        self, project: Project, main: Checkout, origin: Origin, is_made_again: bool
    ) -> Project:
        """Drop the origins that the main checkout has left. A shared project keeps all, since a team meets by any."""
        other_aliases = project.aliases.keys() - {main.alias, *origin.aliases}
        if not other_aliases or await self._registry.is_shared(project):
            return project
        left = _origins_left(project, main, origin, await source_of(main))
        if is_made_again and not origin.aliases:  # its reflog is gone, but what it came from was recorded before it
            left += _recorded_before(project, main)
        return await self._registry.leave_origins(project, left)

    async def _is_same_repository(self, known: Project, other: Project, checkout: Checkout, is_main: bool) -> bool:
        """Whether `known` should become one with the project whose origin its checkout has taken."""
        if not _remotes(known) and not known.former_origins:
            return True
        theirs = await asyncio.to_thread(_main_checkout, other)
        if not is_main or theirs is None or await self._are_shared(known, other):
            return False
        our_roots, their_roots = await _first_commits(checkout), await _first_commits(theirs)
        return our_roots == their_roots or not our_roots.isdisjoint(their_roots)

    async def _are_shared(self, *projects: Project) -> bool:
        return all([await self._registry.is_shared(project) for project in projects])

    async def _branch(self, known: Project, checkout: Checkout, origin: Origin) -> Project:
        """What `known` has stored since it left their common origin is about another app, and is not copied."""
        is_on_present_origin = not known.aliases.keys().isdisjoint((await source_of(checkout)).aliases)
        until = None if is_on_present_origin else max(known.former_origins.values(), default=None)
        root = as_text(checkout.main_root)
        return await self._registry.branch(known, root, self._new_aliases(checkout, origin), until)

    async def _add(self, project: Project, checkout: Checkout, origin: Origin) -> Project:
        project = await self._registry.update(project, self._new_aliases(checkout, origin))
        if await asyncio.to_thread(_main_checkout, project):
            return project
        return await self._registry.update(project, {}, as_text(checkout.main_root))

    async def _prefer_as_main(self, checkout: Checkout) -> None:
        """If the main checkout is a local clone of this one, this one becomes the main checkout."""
        project = self._registry.by_alias.get(checkout.alias)
        is_bare = checkout.root == checkout.git_dir
        if project and not is_bare and (main := await asyncio.to_thread(_main_checkout, project)):
            _, its_origin = self._last_seen.get(main.git_dir, (main, Origin()))
            if checkout.alias in its_origin.aliases:
                await self._registry.update(project, {}, as_text(checkout.main_root))

    def _new_aliases(self, checkout: Checkout, origin: Origin) -> dict[str, str]:
        aliases = dict.fromkeys(origin.remotes, _introduced_by(checkout))
        aliases |= {upstream.alias: upstream.stamp for upstream in reversed(origin.upstreams)}
        unowned = {alias: stamp for alias, stamp in aliases.items() if alias not in self._registry.by_alias}
        return {**unowned, checkout.alias: checkout.stamp}

    async def _by_origin(self, origin: Origin) -> Project | None:
        """Projects that turn out to have one remote under two names are merged."""
        for upstream in origin.upstreams:
            if project := await asyncio.to_thread(self._by_stamp, upstream):
                return project
        owners = await asyncio.to_thread(self._owners_of, origin.remotes)
        project = next(iter(owners), None)
        for other in owners[1:]:
            if project and not await self._are_shared(project, other):
                project = await self._registry.merge(project, other)
        return project

    def _owners_of(self, remotes: Sequence[str]) -> list[Project]:
        """The projects that have one of these remotes, even if it was stored under an SSH alias of its host."""
        paths = {remote.partition("/")[2] for remote in remotes}

        def is_same_remote(alias: str) -> bool:
            has_same_path = alias.startswith("origin:") and alias.partition("/")[2] in paths
            return alias in remotes or (has_same_path and without_ssh_alias(alias) in remotes)

        owners = {project.id: project for alias, project in self._registry.by_alias.items() if is_same_remote(alias)}
        return list(owners.values())

    def _by_stamp(self, checkout: Checkout) -> Project | None:
        """The project of this same repository, here or before it was moved."""
        here = self._registry.by_alias.get(checkout.alias)
        if here and here.aliases[checkout.alias] in (checkout.stamp, ""):
            return here
        for alias, project in self._registry.by_alias.items():
            if project.aliases[alias] == checkout.stamp and not locate_alias(alias, checkout.stamp):
                return project
        return None

    def _by_folder(self, checkout: Checkout, origin: Origin) -> Project | None:
        """The project of this repository, or of the folder in which `git init` made it."""
        if project := self._by_stamp(checkout):
            return project
        here = self._registry.by_alias.get(checkout.alias)
        if here is None:
            return self._registry.by_alias.get(as_text(f"folder:{checkout.main_root}"))
        is_unmarked = not origin.aliases and not _remotes(here)  # nothing tells the two repositories apart
        return here if is_unmarked or _kept_its_files(checkout, here.aliases[checkout.alias]) else None


def _main_checkout(project: Project) -> Checkout | None:
    checkout = locate(project.root) if project.root else None
    if checkout and as_text(checkout.main_root) == project.root:
        return checkout if project.aliases.get(checkout.alias) == checkout.stamp else None
    return None


def _stands_for_project(checkout: Checkout, main: Checkout | None) -> bool:
    """Whether it is the main checkout, or takes its place because that has gone."""
    return main is None or main.git_dir == checkout.git_dir


def _remotes(project: Project) -> list[str]:
    return [alias for alias in project.aliases if alias.startswith("origin:")]


def _introduced_by(checkout: Checkout) -> str:
    return as_text(f"by {checkout.git_dir}")


async def _has_diverged(project: Project, checkout: Checkout, origin: Origin) -> bool:
    """Whether a clone has dropped the project's origin, or taken one that is no fork or transfer of it."""
    if not origin.aliases:
        return bool((await source_of(checkout)).aliases)
    names = {repository_name(alias) for alias in _remotes(project) or [project.root or ""]}
    return names.isdisjoint(map(repository_name, origin.aliases))


def _origins_left(project: Project, main: Checkout, origin: Origin, source: Origin) -> list[str]:
    """The project's origins that its main checkout had before its present one. Later ones are other clones'."""
    remotes = _remotes(project)
    if present := [index for index, alias in enumerate(remotes) if alias in origin.remotes]:
        left = remotes[: present[0]]
    else:
        left = [alias for alias in remotes if project.aliases[alias] == _introduced_by(main)]
    if set(source.aliases).isdisjoint(origin.aliases):
        left += [alias for alias in source.aliases if alias in project.aliases and alias != main.alias]
    return left


def _recorded_before(project: Project, checkout: Checkout) -> list[str]:
    earlier = takewhile(lambda alias: alias != checkout.alias, project.aliases)
    return [alias for alias in earlier if alias.startswith(("git:", "origin:"))]


async def _first_commits(checkout: Checkout) -> set[str]:
    return set((await checkout.ask("rev-list", "--max-parents=0", "--all")).split())


def _kept_its_files(checkout: Checkout, earlier_stamp: str) -> bool:
    """Whether only `.git` was made again, as by `rm -rf .git && git init`: a file dates from the earlier one's time."""
    earlier, present = created_ns(earlier_stamp), created_ns(checkout.stamp)
    if earlier is None or present is None:
        return False
    return any(earlier <= modified < present for modified in _modification_times(checkout.main_root))


def _modification_times(folder: str) -> Iterable[int]:
    with os.scandir(folder) as entries:
        return [entry.stat(follow_symlinks=False).st_mtime_ns for entry in entries if entry.name != ".git"]

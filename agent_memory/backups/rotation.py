"""Which backups go when a new one has been taken.

They are ordered by number, and age only as later ones are taken, so no clock can make them all old at once.
"""

from collections.abc import Iterator, Sequence
from datetime import UTC, datetime

from pyrage.x25519 import Identity

from agent_memory.backups import archive, inventory, news, snapshots
from agent_memory.backups.archive import Manifest
from agent_memory.backups.snapshots import Snapshot
from agent_memory.config import Settings

WEEKS = 4
_LATEST_SPECIAL = 2  # of each kind


def protect_previous(settings: Settings, new: Snapshot, manifest: Manifest, keys: list[Identity]) -> None:
    """Take the backup before `new` out of rotation if `new` may lack part of it. Call it before `new` is written."""
    previous = next((each for each in snapshots.made_here(settings) if each.store == new.store), None)
    if previous is None or previous.kind == "replaced":  # a restore steps back on purpose
        return
    if (recovery := news.latest(settings)) and not recovery.mended:
        previous.keep("it was taken before a loss that could not be restored")
    elif archive.needs_another_key(previous.path, keys):
        previous.keep("it is the last that was made with an earlier key")
    elif (old := archive.manifest_of(previous.path, keys)) and (lost := inventory.lacking(manifest, old)):
        previous.keep(f"it holds {lost} that the next one lacks")


def rotate(settings: Settings, new: Snapshot, keys: list[Identity]) -> None:
    """Those of another store stay, so one that was started afresh never pushes out its past."""
    here = [each for each in snapshots.made_here(settings) if not archive.needs_another_key(each.path, keys)]
    regular = [each for each in here if each.kind == "regular" and each.store == new.store]
    weekly = _first_of_each_week(regular)[:WEEKS]
    surplus = [each for each in regular if each not in (new, *weekly)] if new.kind == "regular" else []
    for kind in ("migration", "replaced"):
        surplus += _surplus_special([each for each in here if each.kind == kind], weekly, keys)
    for each in surplus:
        if each != new and each.why_kept() is None:
            each.path.unlink(missing_ok=True)


def _first_of_each_week(backups: Sequence[Snapshot]) -> list[Snapshot]:
    # Newest first, so each week keeps its place in that order and ends up with its first backup.
    return list({datetime.fromtimestamp(each.at, UTC).isocalendar()[:2]: each for each in backups}.values())


def _surplus_special(backups: list[Snapshot], weekly: list[Snapshot], keys: list[Identity]) -> Iterator[Snapshot]:
    """The fullest outlasts later ones: of several restores in a row, only the first replaced the user's latest work."""

    def progress(backup: Snapshot) -> int:
        manifest = archive.manifest_of(backup.path, keys)
        return manifest.count("progress") if manifest else -1

    oldest = weekly[-1].number if len(weekly) == WEEKS else 0
    yield from (each for each in backups if each.number < oldest)
    earlier = [each for each in backups if each.number >= oldest][_LATEST_SPECIAL:]
    if len(earlier) > 1:
        fullest = max(reversed(earlier), key=progress)
        yield from (each for each in earlier if each != fullest)

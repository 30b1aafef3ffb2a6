"""What the soak measures of a service, and what counts as flat.

The samples are cut into thirds, and the first is warm-up. A gauge is flat if its median over the last third is at most
its median over the middle third, times its tolerance, plus its slack. Steady growth from nothing would give 1.67 times.
"""

import os
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import median

from agent_memory.config import Settings
from benchmarks.harness import resident_megabytes

Sample = dict[tuple[str, str], float]  # by the kind of gauge and what it is of

SERVICE, EVENT = "the service", "the traffic"

# A WAL grows to about 4 MB before it is first used again, which takes a quiet database longer than any warm-up.
LARGEST_WAL = 16.0

_MB_A_VECTOR = 0.001  # each embedded memory has a row in the search's catalog, so memory may grow by that
_LIMITS = {  # tolerance and slack
    "resident MB": (1.0, 5),
    "descriptors": (1.0, 4),
    "threads": (1.0, 2),
    "children": (1.0, 1),
    "rows": (1.25, 15),
    "files": (1.25, 5),
}
# Memories last, and so do the rows that describe one memory or one commit.
_LASTING = """memories memory_index vectors token_signs usage changes subjects statements merges keepers findings
    consolidations fadings commits""".split()  # noqa: SIM905


@dataclass(frozen=True, slots=True)
class Trend:
    kind: str
    of: str
    middle: float
    last: float
    peak: float
    excused: float = 0.0

    @property
    def is_flat(self) -> bool:
        if self.kind == "WAL MB":
            return self.peak <= LARGEST_WAL
        if self.kind not in _LIMITS:
            return True
        tolerance, slack = _LIMITS[self.kind]
        return self.last <= self.middle * tolerance + slack + self.excused

    def __str__(self) -> str:
        return f"{self.kind} of {self.of}: {self.middle:,.5g}, then {self.last:,.5g}; at most {self.peak:,.5g}"


def sample(pid: int, settings: Settings) -> Sample:
    taken: Sample = {
        ("resident MB", SERVICE): resident_megabytes(pid),
        ("descriptors", SERVICE): len(os.listdir(f"/proc/{pid}/fd")),
        ("threads", SERVICE): len(os.listdir(f"/proc/{pid}/task")),
        ("children", SERVICE): sum(_parent(path) == pid for path in Path("/proc").glob("[0-9]*/stat")),
    }
    for folder in (settings.cortex_dir, settings.memory_dir, settings.socket_dir, settings.backup_dir):
        taken["files", folder.name] = sum(len(names) for _, _, names in os.walk(folder))
        for database in folder.glob("*.db"):
            taken["WAL MB", database.name] = Path(f"{database}-wal").stat().st_size / 1e6
            for table, rows in _tables(database):
                taken["lasting rows" if table in _LASTING else "rows", f"{database.stem}.{table}"] = rows
    return taken


def summary(taken: Sample) -> str:
    parts = [f"{value:.4g} {kind}" for (kind, of), value in taken.items() if of in (SERVICE, EVENT)]
    rows, lasting = (sum(n for (kind, _), n in taken.items() if kind == each) for each in ("rows", "lasting rows"))
    return ", ".join([*parts, f"{rows:,} rows", f"{lasting:,} lasting rows"])


def trends(samples: Sequence[Sample]) -> list[Trend]:
    third = len(samples) // 3
    found = {}
    for gauge in samples[-1]:
        values = [each.get(gauge, 0) for each in samples]
        found[gauge] = Trend(*gauge, median(values[third:-third]), median(values[-third:]), max(values))
    vectors, resident = found["lasting rows", "agent_system.vectors"], ("resident MB", SERVICE)
    found[resident] = replace(found[resident], excused=(vectors.last - vectors.middle) * _MB_A_VECTOR)
    return list(found.values())


def _parent(stat: Path) -> int:
    with suppress(FileNotFoundError, ProcessLookupError):
        return int(stat.read_bytes().rpartition(b") ")[2].split()[1])
    return 0


def _tables(database: Path) -> Iterator[tuple[str, int]]:
    with closing(sqlite3.connect(f"{database.as_uri()}?mode=ro", uri=True)) as db:
        query = "SELECT name FROM pragma_table_list WHERE type IN ('table', 'virtual') AND name NOT LIKE 'sqlite%'"
        for (table,) in db.execute(query).fetchall():
            yield table, db.execute(f'SELECT count(*) FROM "{table}"').fetchone()[0]

"""The machine's two clocks: the wall clock, which can be set, and its uptime, which cannot."""

import os
import time
from dataclasses import dataclass
from functools import cache
from pathlib import Path


@dataclass(frozen=True, slots=True)
class Reading:
    wall: float
    uptime: float = 0.0  # it includes time asleep
    boot: str = ""  # the id of the boot that `uptime` counts from

    def is_same_boot(self, earlier: "Reading") -> bool:
        return self.boot == earlier.boot and self.uptime >= earlier.uptime

    def step_since(self, earlier: "Reading") -> float:
        """How far the wall clock has moved beyond what the uptime accounts for. Across a reboot, that is all of it."""
        passed = self.uptime - earlier.uptime if self.is_same_boot(earlier) else 0
        return self.wall - earlier.wall - passed


def read() -> Reading:
    """The uptime is the kernel's word: a library that fakes a process's time, as libfaketime does, cannot move it."""
    uptime = os.pread(_uptime_file(), 64, 0).split()[0]
    return Reading(time.time(), float(uptime), _boot_id())


@cache
def _uptime_file() -> int:
    return os.open("/proc/uptime", os.O_RDONLY)


@cache
def _boot_id() -> str:
    return Path("/proc/sys/kernel/random/boot_id").read_text().strip()

import _sqlite3
import ctypes
import platform
from pathlib import Path

import pytest


def resident_megabytes():
    return int(Path("/proc/self/status").read_text().partition("RssAnon:")[2].split()[0]) / 1024


@pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="It is glibc's malloc that keeps freed memory")
def test_tidying_returns_memory_that_was_freed_between_lasting_blocks(service):
    blocks = [b"x" * size for _ in range(1000) for size in (64_000, 4096)]  # a request's buffer, and a cached page
    del blocks[::2]
    before = resident_megabytes()

    service.run(service.orchestrator.tidy())

    assert resident_megabytes() < before - 40


def test_tidying_frees_the_pages_that_sqlite_has_cached(service, api):
    used = ctypes.CDLL(getattr(_sqlite3, "__file__", None)).sqlite3_memory_used
    api.remember_many([{"text": f"Note {number}: " + "a long story " * 500} for number in range(200)])
    before = used()

    service.run(service.orchestrator.tidy())

    assert used() < before - 1_000_000

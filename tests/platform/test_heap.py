import _sqlite3
import ctypes
import platform
import subprocess
import sys
from pathlib import Path

import pytest

pytestmark = pytest.mark.slow

on_glibc = pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="It is glibc's malloc that keeps freed memory")

THREAD_AT_ITS_PEAK = """
import threading
from agent_memory.platform import heap
from tests.platform.test_heap import resident_megabytes

heap.use_one_arena()
bytearray(30 << 20)  # once a block this large is freed, malloc keeps twice as much at the top of a heap
before = resident_megabytes()
thread = threading.Thread(target=lambda: [b"x" * size for size in [4096] * 10_000])
thread.start()
thread.join()
heap.release_free_pages()
print(resident_megabytes() - before)
"""


def resident_megabytes():
    return int(Path("/proc/self/status").read_text().partition("RssAnon:")[2].split()[0]) / 1024


@on_glibc
def test_what_a_thread_once_held_is_returned():
    kept = subprocess.check_output([sys.executable, "-c", THREAD_AT_ITS_PEAK], cwd=Path(__file__).parents[2])
    assert float(kept) < 10


@on_glibc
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

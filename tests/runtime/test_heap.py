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

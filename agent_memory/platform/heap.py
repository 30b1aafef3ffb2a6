"""Keeping glibc's malloc from holding on to memory that the service has freed. Other C libraries are left alone."""

import ctypes
from contextlib import suppress

_M_ARENA_MAX = -8


def use_one_arena() -> None:
    """Threads would get heaps of their own. Those keep the most that they ever held, even through `malloc_trim`."""
    with suppress(AttributeError):
        ctypes.CDLL(None).mallopt(_M_ARENA_MAX, 1)


def release_free_pages() -> None:
    """By itself, malloc returns only the top of a heap.

    Lasting blocks, such as SQLite's cached pages, end up scattered among short-lived ones. The free space between them
    grows with use, and would stay resident.
    """
    with suppress(AttributeError):
        ctypes.CDLL(None).malloc_trim(0)

"""Keeping glibc's malloc from holding on to memory that the service has freed. Other C libraries are left alone."""

import ctypes
from contextlib import suppress

_M_ARENA_MAX = -8


def limit_arenas() -> None:
    """Each thread would get a heap of its own, and each would keep the most that it ever held."""
    with suppress(AttributeError):
        ctypes.CDLL(None).mallopt(_M_ARENA_MAX, 2)


def release_free_pages() -> None:
    """By itself, malloc returns only the top of a heap.

    Lasting blocks, such as SQLite's cached pages, end up scattered among short-lived ones. The free space between them
    grows with use, and would stay resident.
    """
    with suppress(AttributeError):
        ctypes.CDLL(None).malloc_trim(0)

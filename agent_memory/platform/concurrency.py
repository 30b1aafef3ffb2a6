"""Waiting for asyncio's events, and ending its tasks."""

import asyncio
from collections.abc import Coroutine, Sequence
from contextlib import suppress
from typing import Any


async def wait_for_event(event: asyncio.Event, timeout: float | None) -> bool:
    """Whether the event was set in time."""
    with suppress(TimeoutError):
        async with asyncio.timeout(timeout):
            await event.wait()
    return event.is_set()


async def sleep_until_woken(woken: asyncio.Event, timeout: float | None) -> None:
    """Wait until the event is set or the timeout has passed, then clear the event for the next round."""
    await wait_for_event(woken, timeout)
    woken.clear()


async def first_of(*waits: Coroutine[Any, Any, object]) -> None:
    """Return when one of them does, and cancel the others."""
    tasks = [asyncio.create_task(wait) for wait in waits]
    try:
        done, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
        done.pop().result()
    finally:
        await cancel_all(tasks)


async def cancel_all(tasks: Sequence[asyncio.Task[object]]) -> None:
    """Return once they have ended."""
    for task in tasks:
        task.cancel()
    await asyncio.gather(*tasks, return_exceptions=True)

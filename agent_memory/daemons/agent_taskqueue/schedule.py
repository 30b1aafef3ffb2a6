"""When a recurring task is next due. Runs that were missed are not made up for."""

import os
from datetime import UTC, datetime, tzinfo
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from agent_memory.errors import InvalidInput

_NICKNAMES = {
    "@hourly": "0 * * * *",
    "@daily": "0 0 * * *",
    "@weekly": "0 0 * * 0",
    "@monthly": "0 0 1 * *",
    "@yearly": "0 0 1 1 *",
}


def next_interval(scheduled_at: float, interval: float, now: float) -> float:
    """The first time after `now` that keeps the rhythm."""
    return scheduled_at + (max(0.0, now - scheduled_at) // interval + 1) * interval


def next_cron(line: str, zone: str | None, now: float) -> float:
    from cronsim import CronSim, CronSimError

    try:
        return next(CronSim(_NICKNAMES.get(line, line), datetime.fromtimestamp(now, _zone(zone)))).timestamp()
    except (CronSimError, StopIteration) as error:
        raise InvalidInput(
            f"every must be seconds, or a cron line such as '0 9 * * 1-5', not {line!r} ({str(error) or 'never due'})."
        ) from None


def _zone(name: str | None) -> tzinfo:
    """`name` is as in $TZ, a zone or the path of a zone's file; `None` is this machine's zone."""
    key = (name or "/etc/localtime").removeprefix(":")
    if name is None and not os.path.exists(key):
        return UTC
    try:
        if os.path.isabs(key) and os.path.isfile(key):
            with open(key, "rb") as file:
                return ZoneInfo.from_file(file)
        return ZoneInfo(key)
    except (ZoneInfoNotFoundError, ValueError, OSError):
        raise InvalidInput(f"{name!r} is not a time zone's name. Give timezone one such as America/Denver.") from None

"""When a recurring task is next due. Runs that were missed are not made up for."""

from datetime import datetime
from pathlib import Path

from agent_memory.errors import InvalidInput
from agent_memory.text.times import zone_of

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
        return next(CronSim(_NICKNAMES.get(line, line), datetime.fromtimestamp(now, zone_of(zone)))).timestamp()
    except (CronSimError, StopIteration) as error:
        raise InvalidInput(
            f"every must be a duration like 1d or a cron line like '0 9 * * 1-5', "
            f"not {line!r} ({str(error) or 'never due'})."
        ) from None


def portable(zone: str | None) -> str:
    """A zone as another machine can read it. For a file, that is the POSIX rule on its last line. It reads the disk."""
    name = (zone or "/etc/localtime").removeprefix(":")
    if not name.startswith("/"):
        return name
    return Path(name).read_bytes().splitlines()[-1].decode(errors="replace") if Path(name).is_file() else "UTC"

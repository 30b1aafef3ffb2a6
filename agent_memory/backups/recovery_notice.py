"""The notice that a store lost files or was restored, saved for the next brief and for `doctor`."""

import json
import time
from dataclasses import asdict, dataclass, replace
from pathlib import Path

from agent_memory.config import Settings
from agent_memory.platform import files

_LIFETIME = 14 * 86_400  # of a notice that the user has been told


@dataclass(frozen=True, slots=True)
class Notice:
    text: str
    at: float
    mended: bool  # if not, the user must act
    told: bool = False


def announce(settings: Settings, text: str | None, *, mended: bool = True) -> None:
    """Replace the notice. `None` removes it."""
    if text is None:
        file(settings).unlink(missing_ok=True)
    else:
        _save(settings, Notice(text, time.time(), mended))


def add(settings: Settings, text: str, *, mended: bool = True) -> None:
    """Append to a notice that the user has not seen yet, or start a new one."""
    if (notice := read(settings)) and not notice.told:
        text = notice.text if text in notice.text else f"{notice.text} {text}"
        mended = mended and notice.mended
    announce(settings, text, mended=mended)


def mark_mended(settings: Settings) -> None:
    """Call after a successful backup, which makes an earlier failure to restore harmless."""
    if (notice := read(settings)) and not notice.mended:
        _save(settings, replace(notice, mended=True))


def read(settings: Settings) -> Notice | None:
    try:
        notice = Notice(**json.loads(file(settings).read_bytes()))
    except (OSError, ValueError, TypeError):
        return None
    return None if notice.told and time.time() - notice.at > _LIFETIME else notice


def mark_told(settings: Settings, notice: Notice) -> None:
    _save(settings, replace(notice, told=True))


def file(settings: Settings) -> Path:
    return settings.cortex_dir / "recovery.json"


def _save(settings: Settings, notice: Notice) -> None:
    files.write(file(settings), json.dumps(asdict(notice)).encode())

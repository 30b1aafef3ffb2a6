"""What happened to a store at a start, kept for the next brief and for `doctor`."""

import json
import time
from dataclasses import asdict, dataclass, replace
from pathlib import Path

from agent_memory.config import Settings
from agent_memory.platform import files

_LIFE = 14 * 86_400


@dataclass(frozen=True, slots=True)
class News:
    text: str
    at: float
    mended: bool  # or else the user must act
    told: bool = False


def announce(settings: Settings, text: str | None, *, mended: bool = True) -> None:
    """With no text, what was announced is over."""
    if text is None:
        file(settings).unlink(missing_ok=True)
    else:
        _save(settings, News(text, time.time(), mended))


def add(settings: Settings, text: str, *, mended: bool = True) -> None:
    """After whatever the user has yet to hear."""
    if (news := latest(settings)) and not news.told:
        text, mended = news.text if text in news.text else f"{news.text} {text}", mended and news.mended
    announce(settings, text, mended=mended)


def close(settings: Settings) -> None:
    """The store has a backup of its own again, so a restore that failed no longer stands in the way."""
    if (news := latest(settings)) and not news.mended:
        _save(settings, replace(news, mended=True))


def latest(settings: Settings) -> News | None:
    try:
        news = News(**json.loads(file(settings).read_bytes()))
    except (OSError, ValueError, TypeError):
        return None
    return None if news.told and time.time() - news.at > _LIFE else news


def mark_told(settings: Settings, news: News) -> None:
    _save(settings, replace(news, told=True))


def file(settings: Settings) -> Path:
    return settings.cortex_dir / "recovery.json"


def _save(settings: Settings, news: News) -> None:
    files.write(file(settings), json.dumps(asdict(news)).encode())

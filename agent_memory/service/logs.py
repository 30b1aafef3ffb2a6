"""Logs go to standard error and to a rotated file. Each line names its daemon, and is scrubbed of secrets."""

import logging
import os
from logging.handlers import RotatingFileHandler
from pathlib import Path

from agent_memory.hub.daemon import current_daemon
from cortexdb.redact import scrub

_FORMAT = "%(asctime)s %(levelname)s %(daemon)s: %(message)s"
_SYSLOG_PRIORITIES = {logging.CRITICAL: 2, logging.ERROR: 3, logging.WARNING: 4, logging.INFO: 6}


class _Formatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        record.daemon = _daemon_of(record)
        return scrub(super().format(record))


class _JournalFormatter(_Formatter):
    """The journal adds the time, and takes each line's level from a prefix."""

    def format(self, record: logging.LogRecord) -> str:
        prefix = f"<{_SYSLOG_PRIORITIES.get(record.levelno, 7)}>{_daemon_of(record)}: "
        return "\n".join(prefix + line for line in super().format(record).splitlines())


def _daemon_of(record: logging.LogRecord) -> str:
    return current_daemon.get() or record.name


def start(file: Path, *, to_stderr: bool) -> None:
    rotating = RotatingFileHandler(file, maxBytes=2 << 20, backupCount=3, encoding="utf-8")
    rotating.setFormatter(_Formatter(_FORMAT))
    handlers: list[logging.Handler] = [rotating]
    if to_stderr:
        handlers.append(logging.StreamHandler())
        handlers[-1].setFormatter(_JournalFormatter() if _stderr_is_journal() else _Formatter(_FORMAT))
    logging.basicConfig(level=logging.INFO, handlers=handlers, force=True)
    logging.getLogger("watchfiles").setLevel(logging.WARNING)


def reopen() -> None:
    """The file may have been deleted. It is opened by its name at the next line."""
    for handler in logging.getLogger().handlers:
        if isinstance(handler, RotatingFileHandler) and (stream := handler.setStream(None)):  # type: ignore[arg-type]
            stream.close()


def _stderr_is_journal() -> bool:
    status = os.fstat(2)
    return os.environ.get("JOURNAL_STREAM") == f"{status.st_dev}:{status.st_ino}"

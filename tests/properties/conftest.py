import logging

import pytest


@pytest.fixture
def assert_unharmed(api, caplog):
    """Fails if the service has logged an error or a traceback since the last look, or a daemon is not running."""

    def look():
        states = api.ping()
        faults = [record for record in caplog.records if record.exc_info or record.levelno >= logging.ERROR]
        caplog.clear()
        assert not faults, "\n".join(map(logging.Formatter().format, faults))
        assert set(states.values()) == {"running"}, states

    yield look
    look()

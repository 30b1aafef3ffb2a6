import os

import pytest


def need(found, what):
    """Skip for a user who lacks a program, and fail in CI."""
    if not found:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{what} is not installed")
    return found

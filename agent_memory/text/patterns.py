"""Regular expressions that are compiled when first used, since compiling them all would slow the service's start."""

import re
from typing import Any, cast


class _Deferred:
    def __init__(self, source: str, flags: int) -> None:
        self._arguments = source, flags

    def __getattr__(self, name: str) -> Any:
        """Called once for each method, which is then the object's own attribute and costs nothing more."""
        setattr(self, name, value := getattr(re.compile(*self._arguments), name))
        return value


def regex(source: str, flags: int = 0) -> re.Pattern[str]:
    """As `re.compile`, but use its methods: the functions of `re` do not take it."""
    return cast(re.Pattern[str], _Deferred(source, flags))

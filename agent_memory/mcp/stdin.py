"""Standard input without lone surrogates, which a JavaScript client sends when it cuts a text inside an emoji.

The SDK's parser refuses a whole message for one.
"""

import io
import re
import sys
from typing import Any, BinaryIO

# An escaped backslash and a whole pair are matched too, so that no part of them is taken for a lone surrogate.
_ESCAPE = re.compile(rb"\\\\|\\ud[89ab][0-9a-f]{2}\\ud[c-f][0-9a-f]{2}|(\\ud[89a-f][0-9a-f]{2})", re.IGNORECASE)


class _CleanedLines(io.RawIOBase):
    def __init__(self, source: BinaryIO) -> None:
        self._source = source
        self._line = io.BytesIO()

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        if size := self._line.readinto(buffer):
            return size
        self._line = io.BytesIO(
            _ESCAPE.sub(lambda found: rb"\ufffd" if found[1] else found[0], self._source.readline())
        )
        return self._line.readinto(buffer)


def clean_stdin() -> None:
    sys.stdin = io.TextIOWrapper(io.BufferedReader(_CleanedLines(sys.stdin.buffer)), encoding="utf-8")

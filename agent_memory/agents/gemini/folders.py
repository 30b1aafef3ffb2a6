"""Which project a transcript of Gemini CLI belongs to.

It lies in a folder for its project. A recent one names the project in a file. An older one is only named by the SHA-256
of the project's path, so the path is looked for among likely ones.
"""

import hashlib
import os
import re
from collections.abc import Collection, Iterator
from pathlib import Path

_MARKER = ".project_root"
_LISTS = ("projects.json", "trustedFolders.json")
_MOST_READ = 16 << 20
_QUOTED_PATH = re.compile(r'"(/[^"\\]{1,500})')
_BARE_PATH = re.compile(r"""(?<![\w./+])/[^\s"'`\\:]{1,500}""")


def project_of(transcript: Path, known_folders: Collection[str]) -> str:
    """Empty if it cannot be told."""
    own = transcript.parent.parent
    if named := _text(own / _MARKER).strip():
        return named
    likely = _likely_folders(transcript, known_folders)
    return next((folder for folder in likely if hashlib.sha256(os.fsencode(folder)).hexdigest() == own.name), "")


def _likely_folders(transcript: Path, known_folders: Collection[str]) -> Iterator[str]:
    all_projects = transcript.parent.parent.parent
    yield from known_folders
    yield from (_text(marker).strip() for marker in all_projects.glob(f"*/{_MARKER}"))
    for file in (*(all_projects.parent / name for name in _LISTS), transcript):
        text = _text(file)
        for path in {*_QUOTED_PATH.findall(text), *_BARE_PATH.findall(text)}:
            yield from (path, *map(str, Path(path).parents))


def _text(file: Path) -> str:
    if not file.is_file():
        return ""
    with file.open(encoding="utf-8", errors="replace") as opened:
        return opened.read(_MOST_READ)

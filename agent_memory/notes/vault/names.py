"""Which file a link's name means."""

import posixpath
from collections.abc import Iterable

from agent_memory.text.names import fold


class FileNames:
    def __init__(self, files: Iterable[str]) -> None:
        self._by_ending: dict[str, list[str]] = {}  # `a/b.md` is under `b.md`, `a/b.md` and `/a/b.md`
        for file in sorted(files, key=lambda file: (len(file), file)):
            parts = fold(f"/{file}").split("/")
            for first in range(len(parts)):
                self._by_ending.setdefault("/".join(parts[first:]), []).append(file)

    def resolve(self, name: str, folder: str = "") -> str | None:
        """In Obsidian's order: the path from the top, the path from `folder`, the shortest path that ends so."""
        return self._file(f"{name}.md", folder) or self._file(name, folder)

    def _file(self, name: str, folder: str) -> str | None:
        beside = posixpath.normpath(posixpath.join(folder, name)).lstrip("/")
        is_anchored = name.startswith(("./", "../", "/"))
        for path in (beside,) if is_anchored else (name, beside):
            if alike := self._by_ending.get(fold(f"/{path}")):
                return path if path in alike else alike[0]
        if is_anchored or not (alike := self._by_ending.get(fold(name))):
            return None
        return next((file for file in alike if file.startswith(f"{folder}/")), alike[0])

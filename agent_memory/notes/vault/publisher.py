"""Putting the generated pages in the vault's folder. An unchanged page is not written, so no write wakes another."""

import os
from functools import partial
from pathlib import Path

from agent_memory.errors import AtlasError
from agent_memory.notes import files
from agent_memory.notes.rewrite import rewrite
from agent_memory.notes.vault import pages
from agent_memory.notes.vault.vault import Vault
from agent_memory.text import markdown


class Publisher:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.failures: list[str] = []
        self.remarks: list[str] = []
        self._vault: Vault | None = None
        self._texts: dict[str, str] = {}

    def publish(self, vault: Vault) -> list[str]:
        """Gives the names of the pages that it wrote."""
        if vault is not self._vault:
            self._vault, self._texts = vault, pages.render(vault)
        written, failures, remarks = [], [], []
        for name in files.PAGES:
            path = self.folder / name
            try:
                if os.path.lexists(path) and not files.is_generated(path):
                    remarks.append(f"{name} is your own file, so it is not generated. Rename it if you want that.")
                elif name not in self._texts:
                    path.unlink(missing_ok=True)
                elif rewrite(path, partial(_updated, self._texts[name]))[1]:
                    written.append(name)
            except (AtlasError, OSError) as error:
                failures.append(f"{files.KNOWLEDGE}/{name} is not kept up to date: {error}")
        self.failures, self.remarks = failures, remarks
        return written


def _updated(page: str, current: str | None) -> tuple[str, bool]:
    if current is not None and not files.is_marked(current):  # the user has taken it over just now
        return current, False
    text = markdown.front_matter(current or "") + page  # a plug-in that added it would only add it again
    return text, text != current

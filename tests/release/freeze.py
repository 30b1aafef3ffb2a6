"""`python -m tests.release.freeze` records this version in a folder beside this file, for later ones to be held to."""

import json
import os
import socket
import tempfile
from pathlib import Path

import pyrage

from agent_memory import __version__, config
from agent_memory.backups import keys
from tests.release import sample, surface
from tests.support.repos import Repo
from tests.support.service import Service, cli


def freeze(folder, home):
    for name in list(os.environ.keys() - {"PATH"}):
        del os.environ[name]
    os.environ.update(HOME=str(home), AGENT_SOCKET_DIR=str(home / "run"), AGENT_EMBED_MODEL="none")
    os.chdir(home)
    socket.gethostname = lambda: "laptop"
    service, repo = Service(config.load()).start(), Repo(home / "app")
    try:
        api = service.api("ana", repo.path)
        answers = [[question, getattr(api, question[0])(*question[1:])] for question in sample.fill(api, repo)]
        sealed = Path(api.backup()["path"]).read_bytes()
        cli("export", folder / "export.jsonl")
    finally:
        service.stop()
    (folder / "store.tar.gz").write_bytes(pyrage.decrypt(sealed, keys.read(service.settings.backup_key)))
    _write(folder / "answers.json", {"at": service.now(), "answers": answers})
    _write(folder / "migrations.json", sample.migrations())
    _write(folder / "surface.json", surface.present())


def _write(path, entries):
    lines = (f"{json.dumps(name)}: {json.dumps(value, ensure_ascii=False)}" for name, value in entries.items())
    path.write_text("{\n" + ",\n".join(lines) + "\n}\n", encoding="utf-8")


if __name__ == "__main__":
    release = Path(__file__).resolve().parent / __version__
    if release.exists():
        raise SystemExit(f"{release} is recorded, and must stay as it was released. Raise the version first.")
    release.mkdir()
    with tempfile.TemporaryDirectory(prefix="atlas-", dir="/tmp") as scratch:
        freeze(release, Path(scratch))

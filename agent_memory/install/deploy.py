"""Making the copy of Atlas that is running the user's installation, and removing it again."""

import json
import os
import shutil
import subprocess
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from importlib import metadata
from pathlib import Path
from urllib.parse import unquote

from agent_memory import config
from agent_memory.agents.dialects import past_transcripts
from agent_memory.backups import keys
from agent_memory.client import control, systemd
from agent_memory.client.api import MemoryAPI
from agent_memory.config import Settings
from agent_memory.errors import AtlasError, Conflict, InvalidInput, Unavailable
from agent_memory.install import assets, connections, prerequisites, record, self_test, venvs
from agent_memory.install.venvs import Say
from agent_memory.platform import files
from agent_memory.recall import embedding_model
from agent_memory.text.words import counted
from agent_memory.version import __version__

DISTRIBUTION = "atlas-agent-memory"


def install(settings: Settings, say: Say, *, connect: bool = True) -> None:
    """Nothing is touched until this version has passed on a scratch store, and all is put back if it then fails."""
    prerequisites.require()
    previous = record.read(settings)
    contents, links = assets.contents(settings), assets.links(settings)
    deployed = [*contents, *links]
    _refuse_to_replace_others(deployed, previous)
    outcomes = _passing(self_test.on_scratch_store(settings))

    _fetch_model(settings, say)

    saved = _saved_settings(settings)
    obsolete = [Path(path) for path in previous.files if Path(path) not in deployed] if previous else []
    with _undone_on_failure(settings, [*deployed, *obsolete, settings.config_file, record.path(settings)], previous):
        with control.exclusively(settings):
            control.stop(saved)
            control.stop(settings)
            _replace_files(settings, contents, links, obsolete)
            if managed := systemd.has_manager(settings):
                systemd.systemctl(settings, "daemon-reload")
                systemd.systemctl(settings, "enable", systemd.UNIT)
            control.start_unlocked(settings, timeout=120)
        with MemoryAPI(project="global", timeout=120, settings=settings) as api:
            outcomes += _passing(self_test.on_live_service(api))
            api.get_hot()
            report = api.reindex()

    _say_where_it_runs(settings, say, managed=managed)
    if report["sections"]:
        say(f"Agents can now search {counted(report['sections'], 'section')} of your Markdown notes and instructions.")
    for problem in report["problems"]:
        say(f"Note: {problem}")
    say(f"Self-test: {self_test.summary(outcomes)}")
    for line in connections.on_install(settings, wanted=connect):
        say(line)
    _say_what_is_kept(settings, say)
    _give_advice(settings, say)
    say(_closing_line(previous))


def _replace_files(
    settings: Settings, contents: dict[Path, str], links: dict[Path, Path], obsolete: list[Path]
) -> None:
    assets.save_config(settings)
    for path in obsolete:
        path.unlink(missing_ok=True)
    for path, text in contents.items():
        files.write(path, text.encode())
    for link, target in links.items():
        _link(link, target)
    deployed = [str(path) for path in (*contents, *links)]
    record.write(settings, record.Installation(__version__, sys.executable, _source(), deployed))


def _say_where_it_runs(settings: Settings, say: Say, *, managed: bool) -> None:
    shared = " (all clients share this folder, not only Gemini)" if ".gemini" in settings.memory_dir.parts else ""
    say(f"Launchers and Markdown: {settings.memory_dir}{shared}\nSettings: {settings.config_file}")
    if managed:
        say("The service is running under systemd: systemctl --user status agent-memory-daemon")
    else:
        say("There is no systemd user manager here, so the service runs detached. Any command starts it on demand.")


def _say_what_is_kept(settings: Settings, say: Say) -> None:
    if settings.keep_passages:
        say("Your prompts and your agents' findings are kept on this machine. AGENT_KEEP_PASSAGES=off stops that.")
    if found := past_transcripts(settings):
        say(f"Atlas can take in {counted(len(found), 'past conversation')}: agent-memory import transcripts")


def _give_advice(settings: Settings, say: Say) -> None:
    if str(assets.bin_dir(settings)) not in os.get_exec_path(settings.environ):
        say('Note: ~/.local/bin is not on your PATH. Add this to your profile: export PATH="$HOME/.local/bin:$PATH"')
    keys.own(settings)
    if advice := keys.advice(settings):
        say(advice)
        keys.mark_told(settings)


def _closing_line(previous: record.Installation | None) -> str:
    if previous is None:
        tip = "In a repository, try: agent-memory git watch . && agent-memory context"
        return f"Atlas {__version__} is installed. {tip}"
    if previous.version == __version__:
        return f"Atlas {__version__} is reinstalled. The version number has not changed."
    return f"Atlas is updated from {previous.version} to {__version__}."


def uninstall(settings: Settings, say: Say) -> None:
    installed = record.read(settings)
    for line in connections.on_uninstall(settings):  # first, or a hook could start the service again
        say(line)
    for store in (_saved_settings(settings), settings):
        control.stop(store)
        with suppress(OSError):
            if store.origins["AGENT_SOCKET_DIR"] == "default":
                store.socket_dir.rmdir()
    candidates = [*assets.contents(settings), *assets.links(settings)]
    for path in [*map(Path, installed.files if installed else ()), *filter(assets.is_ours, candidates)]:
        path.unlink(missing_ok=True)
        for cached in path.parent.glob(f"__pycache__/{path.stem}.*.pyc"):
            cached.unlink()
    if systemd.has_manager(settings):
        systemd.systemctl(settings, "daemon-reload")
    record.path(settings).unlink(missing_ok=True)
    say(
        f"Atlas is uninstalled. Your data and settings are kept:\n"
        f"  {settings.memory_dir}\n  {settings.cortex_dir}\n  {settings.config_file.parent}\n  {settings.backup_dir}"
    )
    if model := _cached_model(_saved_settings(settings)):
        say(f"The embedding model stays in the Hugging Face cache. Delete it if nothing else uses it:\n  {model}")
    shutil.rmtree(venvs.folder(settings), ignore_errors=True)  # last, since this code may be running from it
    for emptied in (settings.install_dir, settings.memory_dir / "__pycache__"):
        with suppress(OSError):
            emptied.rmdir()


def _fetch_model(settings: Settings, say: Say) -> None:
    if settings.embed_model != config.NO_MODEL and not embedding_model.is_wanted(settings):
        say(f"Note: {embedding_model.why_unwanted(settings)}")
    try:
        if embedding_model.is_wanted(settings) and not embedding_model.on_disk(settings):
            say(f"Fetching the embedding model, {settings.embed_model}")
            embedding_model.fetch(settings)
    except AtlasError as error:
        say(f"Note: {error} Atlas searches by keyword until the service has got it.")


def _cached_model(settings: Settings) -> Path | None:
    """A model in a folder of the user's own is not in the cache, and not one to suggest deleting."""
    if os.path.isabs(settings.embed_model) or settings.embed_model == config.NO_MODEL:
        return None
    found = embedding_model.on_disk(settings)
    parents = found.tokenizer.parents if found else ()
    return next((folder for folder in parents if folder.name.startswith("models--")), None)


def _passing(outcomes: Iterable[self_test.Outcome]) -> list[self_test.Outcome]:
    outcomes = list(outcomes)
    if failures := [str(outcome) for outcome in outcomes if outcome.error]:
        raise Unavailable("\n".join(["The self-test failed.", *failures]))
    return outcomes


def _saved_settings(settings: Settings) -> Settings:
    """Those that the installed service runs with, which this shell's variables may differ from."""
    try:
        return config.load({name: value for name, value in settings.environ.items() if name not in config.VARIABLES})
    except InvalidInput:
        return settings


def _refuse_to_replace_others(paths: list[Path], previous: record.Installation | None) -> None:
    for path in paths:
        if path.exists() and not (previous and str(path) in previous.files) and not assets.is_ours(path):
            raise Conflict(f"{path} exists and is not Atlas's. Move it aside, and install again.")


def _link(link: Path, target: Path) -> None:
    files.make_folder(link.parent)
    temporary = link.with_name(f"{files.TEMPORARY_PREFIX}{link.name}")
    temporary.unlink(missing_ok=True)
    temporary.symlink_to(target)
    temporary.replace(link)


@contextmanager
def _undone_on_failure(settings: Settings, paths: list[Path], previous: record.Installation | None) -> Iterator[None]:
    targets = {path: path.readlink() for path in paths if path.is_symlink()}
    texts = {path.resolve(): path.read_bytes() for path in paths if path.is_file()}
    try:
        yield
    except BaseException:
        with suppress(AtlasError):
            control.stop(settings)
        _restore_files(paths, targets, texts)
        with suppress(AtlasError):
            if systemd.has_manager(settings):
                systemd.systemctl(settings, "daemon-reload")
        if previous and previous.runnable:
            subprocess.run(previous.command("start"), env=_saved_settings(settings).environ, capture_output=True)
        raise


def _restore_files(paths: list[Path], targets: dict[Path, Path], texts: dict[Path, bytes]) -> None:
    """Put back the symlinks' `targets` and the files' `texts`, and remove the paths that had neither."""
    for path in paths:
        if path in targets:
            _link(path, targets[path])
        elif path.is_symlink() or path.resolve() not in texts:
            path.unlink(missing_ok=True)
    for path, text in texts.items():
        if not path.exists() or path.read_bytes() != text:
            files.write(path, text)


def _source() -> str | None:
    """Where pip took this copy from (PEP 610)."""
    try:
        origin = json.loads(metadata.distribution(DISTRIBUTION).read_text("direct_url.json") or "{}")
    except metadata.PackageNotFoundError:
        return None
    url = str(origin.get("url", ""))
    if vcs := origin.get("vcs_info"):
        revision = vcs.get("requested_revision")
        return f"{vcs['vcs']}+{url}" + (f"@{revision}" if revision else "")
    return unquote(url.removeprefix("file://")) if url.startswith("file://") else url or None

"""Taking, listing and restoring backups, and starting from nothing."""

from pathlib import Path

import click

from agent_memory import config
from agent_memory.backups import snapshots
from agent_memory.cli import context, output
from agent_memory.cli.expose import expose
from agent_memory.cli.output import say, table
from agent_memory.client.operations.transfer import Backup, Restored
from agent_memory.text.words import counted

commands = context.Group()

_KINDS = {"regular": "", "migration": "before a migration", "replaced": "before a restore"}


def _show_backup(backup: Backup) -> None:
    say(f"Backed up and verified: {backup['path']} ({_size(backup)})")
    if "notice" in backup:
        say(backup["notice"])


def _size(backup: Backup) -> str:
    return f"{backup['size'] / 1e6:,.1f} MB" if backup["size"] >= 1e6 else f"{backup['size'] / 1e3:,.0f} kB"


expose(commands, "backup", "backup", _show_backup)


@commands.command()
def backups() -> None:
    """List the backups, newest first. It needs neither the service nor the key."""
    folder = config.load(only_folders=True).backup_dir
    show = table(
        f"There is no backup in {folder}. `agent-memory backup` takes one.",
        number="number",
        taken=output.local("at"),
        size=_size,
        store="store",
        kind=lambda backup: _KINDS[backup["kind"]],
        file="path",
    )
    output.report([snapshot.present() for snapshot in snapshots.in_folder(folder)], show)


@commands.command()
@click.argument("backup", required=False)
@click.option("--key", type=click.Path(dir_okay=False, path_type=Path), help="Your copy of the key, on a new machine.")
@click.option("--notes", is_flag=True, help="Only bring back the notes and attachments that are missing.")
@context.yes_option
def restore(backup: str | None, key: Path | None, notes: bool, yes: bool) -> None:
    """Put the whole store back as it was in a backup. What it replaces is kept, and what was forgotten stays so.

    BACKUP is a number from `backups`, a file, or a folder of backups; by default, the latest good one.
    """
    from agent_memory.backups.restore import restore_backup, restore_notes

    if notes:
        output.report({"restored": restore_notes(config.load(), backup, key)}, _show_notes)
        return

    def agree(at: float, warning: str | None) -> None:
        if warning:
            click.echo(f"Warning: {warning}", err=True)
        context.confirm(
            yes, f"Put memories, tasks, mail and Markdown back to {snapshots.local_time(at)}, removing newer notes?"
        )

    output.report(restore_backup(config.load(), backup, key, agree), _show_restored)


def _show_notes(outcome: dict[str, list[str]]) -> None:
    for path in outcome["restored"]:
        say(f"Restored {path}")
    if not outcome["restored"]:
        say("That backup has no note that is missing here. `agent-memory backups` lists the earlier ones.")


def _show_restored(restored: Restored) -> None:
    for fault in restored["passed_over"]:
        say(f"Passed over: {fault}")
    say(f"Restored to {output.local('at')(restored)}, from {restored['path']}")
    if restored["forgotten"]:
        say(f"Left out: {counted(restored['forgotten'], 'memory', 'memories')} forgotten since.")
    if kept := restored["replaced"]:
        say(f"What it replaced is kept in {kept}" + ("; restore that to undo this." if Path(kept).is_file() else ""))


@commands.command()
@context.yes_option
def purge(yes: bool) -> None:
    """Erase every memory, note, task, message, log and backup of this store. The program and its settings stay."""
    from agent_memory.backups.purge import is_in_a_team, purge_store

    settings = config.load(only_folders=True)
    question = (
        f"This erases Atlas's data in {settings.cortex_dir} and {settings.memory_dir}, your notes included, and "
        f"{counted(len(snapshots.made_here(settings)), 'backup')} in {settings.backup_dir}. It cannot be undone."
    )
    if is_in_a_team(settings):
        question += " This member's login goes too, and the team is not told: run `agent-memory team leave` first."
    context.confirm(yes, f"{question}\nErase it all?")
    erased = [str(path) for path in purge_store(settings)]
    output.report({"erased": erased}, lambda _: say("Erased. Atlas starts from nothing." if erased else "No data."))

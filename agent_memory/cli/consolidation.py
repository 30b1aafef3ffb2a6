"""Consolidation: a run, what it found, and undoing it."""

import click

from agent_memory.cli import context, output
from agent_memory.cli.expose import expose
from agent_memory.cli.output import clipped, local, say, table
from agent_memory.client.operations.consolidation import Consolidation, ConsolidationChange, Finding, Settlement
from agent_memory.client.operations.memory import team_labels
from agent_memory.text.words import counted

commands = context.Group()

_MERGES_SHOWN = 10
_NOUNS = {
    "stale": ("stale entry", "stale entries"),
    "link": ("missing link", "missing links"),
    "promotion": ("lesson to promote", "lessons to promote"),
}


class _RunsAlone(context.Command, context.Group):
    """A group that is a command too."""


@commands.group(cls=_RunsAlone, invoke_without_command=True, subcommand_metavar="[COMMAND [ARGS]...]")
@click.option("--dry-run", is_flag=True, help="Only say what would be done.")
@click.option("--redo", is_flag=True, help="Also merge what an undo has parted.")
@click.pass_context
def consolidate(ctx: click.Context, dry_run: bool, redo: bool) -> None:
    """Merge true duplicates, let unused episodes fade in rank, and list what someone should settle."""
    if ctx.invoked_subcommand is None:
        output.report(context.api().consolidate(dry_run=dry_run, redo=redo), _show_run)
    elif dry_run or redo:
        ctx.fail(f"--dry-run and --redo go only with a run, not with {ctx.invoked_subcommand}. Nothing was done.")


def _show_run(run: Consolidation) -> None:
    _show_changes(run)
    _show_waiting(run)


def _show_changes(run: Consolidation) -> None:
    merge, fade = ("Would merge", "Would fade") if run["dry_run"] else ("Merged", "Faded")
    if run["merged"]:
        say(f"{merge} {counted(run['merged'], 'duplicate')} into:")
        shown = run["merges"][:_MERGES_SHOWN]
        for each in shown:
            say(f"  {each['keeper']}  +{len(each['copies'])}  {_line(each['text'])}")
        if (rest := run["merged"] - sum(len(each["copies"]) for each in shown)) > 0:
            say(f"  and {rest:,} into others")
    if run["faded"]:
        say(f"{fade} {counted(run['faded'], 'unused episode')} in rank.")
    if run["id"]:
        say(f"To undo: agent-memory consolidate undo {run['id']}")
    elif not (run["merged"] or run["faded"]):
        say("Nothing to merge or fade.")


def _show_waiting(run: Consolidation) -> None:
    if not run["waiting"]:
        say("Nothing waits to be settled.")
        return
    waiting = [counted(count, *_NOUNS.get(kind, (kind,))) for kind, count in run["waiting"].items()]
    say(f"\nTo settle: {', '.join(waiting)}.\n\n")
    _findings(run["findings"], "Run it without --dry-run to settle them." if run["dry_run"] else None)
    if (rest := sum(run["waiting"].values()) - len(run["findings"])) > 0:
        say(f"{rest:,} more are not shown." + ("" if run["dry_run"] else " See `agent-memory consolidate list`."))


def _findings(found: list[Finding], closing: str | None = None) -> None:
    for finding in found:
        say(f"{finding['id']}  {finding['kind']} in {finding['note'] or finding['project'] or 'global'}")
        say(f"  {_line(finding['reason'])}")
        for memory in finding["memories"]:
            whose = "".join(f"({label}) " for label in team_labels(memory["member"]))
            say(f"  {memory['id']}  {local('at')(memory)[:10]}  {whose}{_line(memory['text'])}")
        actions = ["keep MEMORY" if action == "keep" else action for action in finding["actions"]]
        alternative = " (or edit the note)" if finding["note"] else ""
        say(f"  Actions: {', '.join(actions)}{alternative}\n\n")
    if found:
        say(closing or "Settle one with `agent-memory consolidate settle ID ACTION`.")
    else:
        say("Nothing waits from the latest run. `agent-memory consolidate` looks again.")


def _settled(settlement: Settlement) -> None:
    done = {
        "still-true": "Marked as still true.",
        "promote": f"Promoted into {settlement['note']}. The lesson still applies.",
        "dismiss": "Dismissed for good.",
    }.get(settlement["action"], f"Retired {settlement['retired']}.")
    say(f"{done} To undo: agent-memory consolidate undo {settlement['id']}")


def _undone(change: ConsolidationChange) -> None:
    note = " The note is still in knowledge/; delete it if you do not want it."
    say(f"Undone: {_what(change)}.{note if change['action'] == 'promote' else ''}")


def _what(change: ConsolidationChange) -> str:
    if change["finding"]:
        return f"finding {change['finding']} settled by {change['action']}"
    parts = [(change["merged"], "duplicate", "merged"), (change["faded"], "episode", "faded")]
    return ", ".join(f"{counted(count, noun)} {verb}" for count, noun, verb in parts if count)


def _line(text: str) -> str:
    return clipped(" ".join(text.split()))


expose(consolidate, "list", "consolidate_findings", _findings, positional=["kind"])
expose(consolidate, "settle", "consolidate_settle", _settled, positional=["memory"])
expose(consolidate, "undo", "consolidate_undo", _undone, positional=["id"])
_log = table("There is nothing to undo.", id="id", at=local("at"), by=lambda c: c["author"] or "quiet time", what=_what)
expose(consolidate, "log", "consolidate_log", _log)

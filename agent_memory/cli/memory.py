"""Memories, lessons and session states."""

import json
from typing import Any

import click

from agent_memory.cli import context, output
from agent_memory.cli.expose import expose, read_stdin, send_to_spool
from agent_memory.cli.output import clipped, fields, local, say, table
from agent_memory.client.operations.conversations import SessionState
from agent_memory.client.operations.memory import Memory, Version, stale_label, team_labels
from agent_memory.client.redaction import with_redaction_notice
from agent_memory.errors import InvalidInput
from agent_memory.text.words import counted

commands = context.Group()


def _acknowledged(verb: str) -> output.Show:
    return lambda memory: _say_with_notice(memory, f"{verb} {memory['id']} ({memory['project'] or 'global'}).")


def _stored(verb: str) -> output.Show:
    def show(memory: Memory) -> None:
        outcome = f"{verb} {memory['id']} ({memory['project'] or 'global'}). {memory.get('notice', '')}"
        say(with_redaction_notice(outcome.rstrip(), memory["text"]))

    return show


def _with_trigger(show: output.Show) -> output.Show:
    def show_both(memory: Memory) -> None:
        show(memory)
        if trigger := memory.get("trigger"):
            say(trigger["summary"])
            is_exact = any(pattern["exact"] for pattern in trigger["patterns"])
            if not is_exact and (memory["details"].get("block") or not trigger["patterns"]):
                say(f"Give it one: agent-memory revise {memory['id']} --when COMMAND, or --file GLOB")

    return show_both


def _say_with_notice(memory: Memory, outcome: str) -> None:
    say(f"{outcome} {memory.get('notice', '')}".rstrip())


def _show_muted(memory: Memory) -> None:
    _acknowledged("Muted" if memory["muted"] else "Unmuted")(memory)


def _memory(memory: Memory) -> None:
    shown = {name: value for name, value in memory.items() if name not in ("text", "accepted") and value is not False}
    if "trigger" in memory:
        shown["trigger"] = memory["trigger"]["summary"]
    fields(shown if memory["accepted"] else {**shown, "accepted": "no, so it only warns"})
    say(f"\n{memory['text']}")


def _state(state: SessionState) -> None:
    lists = {"next_steps": "\n".join(state["next_steps"]), "open_questions": "\n".join(state["open_questions"])}
    fields({**state, **lists})


def _labelled(memory: Memory) -> str:
    labels = team_labels(memory["member"], memory["accepted"])
    if memory["stale_commit"]:
        labels.append(stale_label(memory["stale_commit"]))
    text = clipped(memory["text"])
    return f"({', '.join(labels)}) {text}" if labels else text


def _state_of_version(version: Version) -> str:
    words = {"replaced": "replaced by", "merged": "merged into"}.get(version["state"])
    gone = {"forgotten": "a version that was forgotten", "expired": "a version that has expired"}
    state = (
        f"{words} {gone.get(version['successor_gone'] or '', version['superseded_by'])}" if words else version["state"]
    )
    return f"{state} ({version['ended_by']})" if version["ended_by"] else state


def _retired(memory: Memory) -> None:
    replaced = f", replaced by {memory['superseded_by']}" if memory["superseded_by"] else ""
    _say_with_notice(memory, f"Ended {memory['id']} at {local('valid_until')(memory)}{replaced}.")


def memory_table(empty: str) -> output.Show:
    return table(empty, id="id", date=lambda m: local("at")(m)[:10], what="category", text=_labelled)


def _lesson_table(empty: str) -> output.Show:
    return table(
        empty,
        id="id",
        fired="fired",
        muted="muted",
        source=lambda m: clipped(m["source"], 24),
        text=_labelled,
        trigger=_brief_trigger,
    )


def _brief_trigger(memory: Memory) -> str:
    if "trigger" not in memory:
        return ""
    return clipped(memory["trigger"]["summary"], 70) if memory["trigger"]["patterns"] else "none"


expose(commands, "lesson", "lesson", _with_trigger(_stored("Stored lesson")), words=True)
expose(commands, "lessons-for", "lessons_for", _lesson_table("No lesson applies."))
expose(commands, "remember", "remember", _stored("Stored"), words=True)
expose(commands, "decide", "decide", _stored("Stored decision"))
expose(commands, "list", "list_memories", memory_table("Nothing is stored here yet."), positional=["category"])
expose(commands, "get", "get", _memory)
_versions = table(
    "",
    id="id",
    since=local("at"),
    until=lambda version: local("valid_until")(version) or local("expires_at")(version),
    state=_state_of_version,
    text=_labelled,
)
expose(commands, "history", "history", _versions)
expose(commands, "mute", "mute", _show_muted)


@commands.command()
@click.argument("id")
@click.argument("text", nargs=-1)
@click.option("--when", metavar="PATTERN", help="A lesson's commands. With '' they are read from its text.")
@click.option("--file", "files", metavar="GLOB", multiple=True, help="A lesson's files. Give '' for none.")
@click.option("--block/--no-block", default=None, help="Whether a lesson stops a matching call every time.")
@click.option("--rationale", metavar="TEXT", help="A decision's reason.")
@click.option("--end", is_flag=True, help="It is no longer true. `history` and `recall --as-of` still find it.")
@click.option("--by", metavar="ID", help="End it, and say which memory replaces it.")
@click.option("--at", metavar="TIME", help="With --end or --by: when it stopped being true.")
@click.option("--still-true", is_flag=True, help="Clear its stale mark, or take back --end or --by.")
@click.option("--spool", is_flag=True, help="Queue it on disk; do not wait for the service.")
def revise(
    id: str,
    text: tuple[str, ...],
    files: tuple[str, ...],
    end: bool,
    by: str | None,
    at: str | None,
    still_true: bool,
    spool: bool,
    **details: str | bool | None,
) -> None:
    """Give a memory a new wording, trigger or reason, end it, or say that it is still true.

    A new wording leaves the old --when, --file and --rationale behind: give again those that still hold.
    """
    ending = end or by is not None
    changes: dict[str, Any] = {name: value for name, value in details.items() if value is not None}
    if files:
        changes["files"] = [file for file in files if file]
    if [bool(text or changes), ending, still_true].count(True) != 1:
        raise click.UsageError("Give one of a new TEXT, trigger or reason, --end, --by ID and --still-true.")
    if at is not None and not ending:
        raise click.UsageError("--at goes with --end or --by.")
    if text:
        changes["text"] = read_stdin().rstrip("\n") if text == ("-",) else " ".join(text)
    api = context.api()
    arguments: dict[str, Any]
    if changes:
        operation, arguments, show = "revise", changes, _with_trigger(_acknowledged("Replaced by"))
    elif ending:
        operation, arguments, show = "retire", {"by": by, "at": at}, _retired
    else:
        operation, arguments, show = "confirm", {}, _acknowledged("Confirmed")
    if spool:
        send_to_spool(api, operation, id=id, **arguments)
    else:
        output.report(getattr(api, operation)(id, **arguments), show)


def _accepted(lesson: Memory) -> None:
    """With its whole text and reach, which a listing cuts short."""
    say(f"Accepted {lesson['id']}: {lesson['text']}")
    fields({"from": lesson["member"], "trigger": lesson["trigger"]["summary"]})


def _all_lessons(found: list[Memory]) -> None:
    proposals = [memory for memory in found if memory["category"] == "proposal"]
    found = [memory for memory in found if memory not in proposals]
    _lesson_table("No lessons yet. Add one with `agent-memory lesson TEXT`.")(found)
    if not all(lesson["accepted"] for lesson in found):
        say("A lesson that is not accepted only warns. Read it with `agent-memory get ID`, then `lessons --accept ID`.")
    if proposals:
        say("\nProposed, from what you keep asking for. Use `lessons --accept ID` or `lessons --decline ID`.")
        table("", id="id", text="text")(proposals)


@commands.command()
@click.option("--accept", metavar="ID", help="Make a proposal a lesson, or let a teammate's lesson stop calls.")
@click.option("--decline", metavar="ID", help="Turn a proposal down for good.")
def lessons(accept: str | None, decline: str | None) -> None:
    """The lessons, learned fixes and proposals, with where each came from and how often it has fired."""
    if accept is not None and decline is not None:
        raise click.UsageError("Give --accept or --decline, not both.")
    api = context.api()
    if decline is not None:
        if api.get(decline)["category"] != "proposal":
            raise InvalidInput(
                f"Memory {decline} is no proposal. To end it, use `agent-memory revise {decline} --end`."
            )
        output.report(api.retire(decline), lambda gone: say(f"Turned down {gone['id']}. It is not proposed again."))
        return
    if accept is not None:
        output.report(api.accept(accept), _accepted)
        return
    found = [memory for kind in ("lesson", "fix", "proposal") for memory in api.list_memories(kind, limit=10**6)]
    output.report(found, _all_lessons)


@commands.command("remember-many")
def remember_many() -> None:
    """Store many memories, all or none. Standard input has a JSON object of `remember`'s arguments on each line."""
    items: list[Any] = []
    for number, line in enumerate(read_stdin().split("\n"), 1):
        try:
            if line.strip():
                items.append(json.loads(line))
        except (ValueError, RecursionError) as error:
            raise InvalidInput(f"Line {number} is not JSON ({error}). Correct it; nothing was stored.") from None
    stored = context.api().remember_many(items)
    output.report(stored, lambda _: say(f"Stored {counted(len(stored), 'memory', 'memories')}."))


@commands.group()
def session() -> None:
    """Save and show where work stands."""


expose(session, "write", "write_session", _acknowledged("Saved session state"), words=True)
expose(session, "show", "get_session", _state, positional=["session_id"])
_journal = table(
    "Nothing was recorded.", at=local("at"), what="kind", failed="failed", text=lambda entry: clipped(entry["text"])
)
expose(session, "journal", "get_journal", _journal, positional=["session_id"])
expose(session, "file", "get_session_file", say)

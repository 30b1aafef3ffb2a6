"""The tool that keeps memory tidy. Its docstring is written for the model."""

from typing import Literal

from agent_memory.client.operations.consolidation import Finding
from agent_memory.errors import InvalidInput
from agent_memory.mcp.caller import Call, api_for
from agent_memory.mcp.tools import text

_MOST_SHOWN = 15


async def consolidate(
    call: Call,
    action: Literal["run", "list", "keep", "still-true", "retire", "promote", "dismiss", "undo"] = "run",
    id: str | None = None,
    memory: str | None = None,
    project: str | None = None,
) -> str:
    """Tidy memory. `run` merges duplicates and lists contradictions, stale entries, missing links and lessons to
    promote. Settle each by one of its actions. Nothing is erased.

    id: The finding, or what to undo.
    memory: The side to `keep`.
    """
    async with api_for(call, project) as api:
        if action == "run":
            run = await api.consolidate()
            done = f"Duplicates merged: {run['merged']}. Episodes faded: {run['faded']}."
            undo = f" To undo, use the id {run['id']}." if run["id"] else ""
            return f"{done}{undo}\n{_listing(run['findings'], sum(run['waiting'].values()))}"
        if action == "list":
            found = await api.consolidate_findings(limit=1000)
            return _listing(found, len(found))
        if action == "undo":
            change = await api.consolidate_undo(id)
            if change["finding"]:
                return f"Undid `{change['action']}` on finding {change['finding']}."
            return f"Undone. Duplicates restored: {change['merged']}. Episodes unfaded: {change['faded']}."
        if id is None:
            raise InvalidInput(f"{action} needs the id of a finding. `list` gives them.")
        settled = await api.consolidate_settle(id, action, memory)
    retired = f" Retired {settled['retired']}." if settled["retired"] else ""
    return f"Settled {id}.{retired}" + (f" Wrote {settled['note']}." if settled["note"] else "")


def _listing(found: list[Finding], total: int) -> str:
    shown = [_finding(finding) for finding in found[:_MOST_SHOWN]]
    rest = f"\n{total - len(shown):,} more wait; settle these and `list` again." if total > len(shown) else ""
    return text.listing(shown, "Nothing waits to be settled.") + rest


def _finding(finding: Finding) -> str:
    where = f" in {finding['note']}" if finding["note"] else ""
    heading = (
        f"{finding['id']}, {finding['kind']}{where}: {finding['reason']} Actions: {', '.join(finding['actions'])}."
    )
    cited = (f"  - {text.hit(memory)}" for memory in finding["memories"])
    return "\n".join([" ".join(heading.split()), *cited])

"""The tools that recall and store. Their docstrings are written for the model."""

from collections.abc import Sequence

from mcp.server.mcpserver import Context

from agent_memory.client.arguments import Kind, Scope
from agent_memory.client.operations.memory import Memory
from agent_memory.client.operations.recall import Depth
from agent_memory.client.redaction import with_redaction_notice
from agent_memory.mcp.caller import Call, api_for, sender_of
from agent_memory.mcp.tools import text

_DIGEST_WAIT = 45  # seconds for a deep digest's overview; clients give up on a tool after a minute


async def brief(call: Call, query: str | None = None, budget: int = 2000, project: str | None = None) -> str:
    """Catch up on this project: where work stopped, lessons, decisions, other agents, tasks and mail. Not needed if
    a brief is in your context already."""
    async with api_for(call, project) as api:
        return await api.get_context(query, budget=budget)


async def recall(
    call: Call,
    query: str,
    limit: int = 8,
    since: str | None = None,
    until: str | None = None,
    as_of: str | None = None,
    all_projects: bool = False,
    project: str | None = None,
) -> str:
    """Search past sessions, decisions, lessons, notes and commits. Gives short cited hits.

    query: Plain words, a name or an error message.
    since: Like friday, 2w.
    until: Likewise.
    as_of: Likewise: what was true then.
    """
    async with api_for(call, project) as api:
        hits = await api.recall(query, limit=limit, since=since, until=until, as_of=as_of, all_projects=all_projects)
    return text.listing([text.hit(hit, query, all_projects) for hit in hits], "Nothing matches. Try other words.")


async def read(call: Context, id: str) -> str:
    """Read one whole memory, with its history, or the turns around a passage.

    id: As cited by `recall` or a brief.
    """
    async with api_for(sender_of(call)) as api:
        memory = await api.get(id)
        if memory["category"] == "passage":
            return text.in_conversation(memory, await api.read_around(memory["id"]))
        versions = await api.history(memory["id"])
    return text.whole(memory, versions)


async def digest(call: Call, since: str | None = None, depth: Depth = "quick", project: str | None = None) -> str:
    """What was decided, done, learned and left open in a period, with ids for `read`.

    since: Like friday, 3 days ago, dec 3. Default: 7 days.
    """
    async with api_for(call, project) as api:
        return await api.digest(since, depth, wait=_DIGEST_WAIT if depth == "deep" else 0)


async def remember(
    call: Call,
    text: str,
    kind: Kind = "semantic",
    tags: Sequence[str] = (),
    files: Sequence[str] = (),
    key: str | None = None,
    scope: Scope = "project",
    project: str | None = None,
) -> str:
    """Store something that a later conversation will need and cannot read from the code.

    text: One fact, in words that stand alone.
    kind: An event, a fact, a way to do something, or a note for a day.
    scope: Global is for all projects.
    """
    async with api_for(call, project, writes=scope != "global") as api:
        memory = await api.remember(text, kind=kind, tags=tags, files=files, key=key, scope=scope)
    return _stored("Remembered", memory)


async def lesson(
    call: Call,
    text: str,
    when: str | None = None,
    files: Sequence[str] = (),
    block: bool = False,
    scope: Scope = "project",
    project: str | None = None,
) -> str:
    """Store a rule or a mistake to avoid. Give its trigger, `when` or `files`: a prohibition stops that call once.

    text: One sentence. Repeat it to change the trigger.
    when: The command, like git push -f.
    files: Globs of edited files.
    block: Stop it every time. Only if the user asks.
    scope: Global is for all projects.
    """
    async with api_for(call, project, writes=scope != "global") as api:
        memory = await api.lesson(text, when=when, files=files, block=block, scope=scope)
    trigger = memory["trigger"]
    request = " If it is about a command or files, store it again with `when` or `files`."
    is_exact = any(pattern["exact"] for pattern in trigger["patterns"])
    return f"{_stored('Lesson stored', memory)}\n{trigger['summary']}{'' if is_exact else request}"


async def decide(call: Call, text: str, rationale: str, project: str | None = None) -> str:
    """Record a decision with its reason, so that it is not argued again.

    text: What was decided.
    rationale: Why, and what was rejected.
    """
    async with api_for(call, project, writes=True) as api:
        memory = await api.decide(text, rationale)
    return _stored("Decision recorded", memory)


async def close_session(
    call: Call,
    summary: str,
    next_steps: Sequence[str] = (),
    open_questions: Sequence[str] = (),
    files: Sequence[str] = (),
    project: str | None = None,
) -> str:
    """Save where your work stands, for the next conversation's brief. Call it when you finish or hand over.

    summary: The goal, what changed and where it stopped.
    """
    async with api_for(call, project, writes=True) as api:
        state = await api.write_session(summary, next_steps=next_steps, open_questions=open_questions, files=files)
    return f"Session saved as {state['id']}, {text.place(state['project'])}."


def _stored(verb: str, memory: Memory) -> str:
    reply = f"{verb} as {memory['id']}, {text.place(memory['project'])}. {memory.get('notice', '')}".strip()
    return with_redaction_notice(reply, memory["text"])

"""Passages of conversations."""

from agent_memory.cli import context
from agent_memory.cli.expose import expose
from agent_memory.cli.output import local, say
from agent_memory.client.operations.conversations import SPEAKERS, Said

commands = context.Group()


def _show_messages(messages: list[Said]) -> None:
    for said in messages:
        facts = ", ".join(filter(None, [local("at")(said), said["branch"], " ".join(id[:8] for id in said["ids"])]))
        say(f"{SPEAKERS.get(said['origin'], said['origin'])} ({facts})")
        say("".join(f"    {line}".rstrip() + "\n" for line in said["text"].splitlines()))


expose(commands, "read-around", "read_around", _show_messages)
expose(commands, "share-passage", "share_passage", lambda fact: say(f"Shared with the team as the fact {fact['id']}."))

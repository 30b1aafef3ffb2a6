"""Inboxes and outboxes. A message stays until it is acknowledged or expires."""

import json
from collections.abc import Callable
from sqlite3 import Connection, Row

from agent_memory.client.operations.coordination import Message, address
from agent_memory.coordination.messages import store
from agent_memory.coordination.messages.shared import SharedMail
from agent_memory.coordination.messages.store import MailDatabase
from agent_memory.hub.bus import Topic
from agent_memory.hub.caller import Caller
from agent_memory.hub.component import Component
from agent_memory.hub.hub import Hub, suppress_outages
from agent_memory.storage.store import once
from agent_memory.team.shareable import Shareable
from agent_memory.team.team import Team
from cortexdb.model import iso


class Mailboxes(Component, Shareable):
    def __init__(self, hub: Hub, team: Team, database: MailDatabase, shared: SharedMail) -> None:
        super().__init__(hub)
        self._team = team
        self._database = database
        self._shared = shared
        self._revision = -1
        self._emptiness: dict[tuple[str, ...], bool] = {}  # of the inboxes asked about at that revision of the store

    async def open(self) -> None:
        self._revision = -1  # a store that is opened again counts from the beginning

    async def share_preview(self, project: str) -> dict[str, int]:
        return {
            "messages": await self._database.store.read(lambda db: store.count_private(db, project, self.hub.clock()))
        }

    async def on_share(self, project: str) -> None:
        await self._database.store.write(lambda db: store.queue_all_for_team(db, project, self.hub.clock()))
        if share := self._team.shared(project):
            await self._shared.sync(share)

    async def on_unshare(self, project: str) -> None:
        await self._shared.refresh([project])

    async def team_backlog(self) -> int:
        projects = [project for project, share in self._team.shares.items() if not share.read_only]
        return await self._database.store.read(lambda db: sum(store.count_unsent(db, project) for project in projects))

    async def msg_send(
        self, caller: Caller, sender: str, recipient: str, subject: str, body: str, reply_to: str | None
    ) -> Message:
        message = {"sender": sender, "recipient": recipient, "subject": subject, "body": body}
        if self._shared.server.shares(caller.overseen):
            await self._require_deliverable(caller, reply_to, recipient)
        now, shared = self.hub.clock(), set(self._team.shares)

        def send(db: Connection) -> str:
            original = store.get(db, reply_to, caller.overseen, now) if reply_to else None
            id = store.send(db, caller.project, message, original, now, self.hub.settings.msg_ttl)
            if (original["project"] if original else caller.project) in shared:
                store.queue_for_team(db, id)
            return id

        row = await self._database.store.write(
            lambda db: store.get(db, once(db, caller.request, now, lambda: send(db)))
        )
        self.hub.bus.wake(Topic.MAIL)
        return await self._delivered(row)

    async def msg_inbox(self, caller: Caller, agent: str, wait: float) -> list[Message]:
        await self._shared.refresh(caller.visible)
        return await self.hub.bus.until(Topic.MAIL, lambda: self._unread(caller, agent), wait, caller.peer)

    async def msg_ack(self, caller: Caller, agent: str, id: str) -> Message:
        await self._shared.refresh(caller.overseen)
        row = await self._database.store.write(
            lambda db: store.acknowledge(db, caller.overseen, agent, id, self.hub.clock())
        )
        return await self._delivered(row)

    async def msg_outbox(self, caller: Caller, agent: str) -> list[Message]:
        await self._shared.refresh(caller.visible)
        return await self._read(lambda db, now: store.outbox(db, caller.visible, agent, now))

    async def msg_list(self, caller: Caller, limit: int, offset: int, thread: str | None) -> list[Message]:
        await self._shared.refresh(caller.overseen)
        return await self._read(lambda db, now: store.latest(db, caller.overseen, thread, limit, offset, now))

    async def waiting(self, caller: Caller, agent: str) -> list[Message]:
        """The inbox for hooks and briefs. It never waits on the network, and a teammate's `sender` is NAME@MEMBER."""
        if await self._is_empty(caller, agent):
            return []
        return [{**m, "sender": address(m["sender"], m["member"])} for m in await self._unread(caller, agent)]

    async def _is_empty(self, caller: Caller, agent: str) -> bool:
        """Cached, since every hook asks. Expired mail counts, as a wrong clock may be put right without a write."""
        inbox = (agent, *caller.visible)
        if self._revision != self._database.store.revision:
            self._revision, self._emptiness = self._database.store.revision, {}
        known = self._emptiness  # a write during the read leaves the answer in the outdated table
        if inbox not in known:
            known[inbox] = not await self._database.store.read(lambda db: store.inbox(db, caller.visible, agent, now=0))
        return known[inbox]

    async def _unread(self, caller: Caller, agent: str) -> list[Message]:
        return await self._read(lambda db, now: store.inbox(db, caller.visible, agent, now))

    async def _require_deliverable(self, caller: Caller, reply_to: str | None, recipient: str) -> None:
        """Refuse now what the team could not deliver. Offline, an ambiguous name reaches all who have it."""
        original = None
        if reply_to:
            await self._shared.refresh(caller.overseen)
            original = await self._database.store.read(
                lambda db: store.get(db, reply_to, caller.overseen, self.hub.clock())
            )
        share = self._shared.server.writable(original["project"] if original else caller.project)
        answers_sender = original is not None and recipient == original["sender"]
        if share and recipient != store.EVERYONE and not answers_sender:
            with suppress_outages():
                await self._shared.server.require_unambiguous(share, recipient)

    async def _delivered(self, row: Row) -> Message:
        """The message as it stands once the team has been told, if it can be."""
        if row["place"] == "local":
            return self._result(row)
        await self._shared.refresh([row["project"]])
        self.hub.bus.wake(Topic.MAIL)
        return self._result(await self._database.store.read(lambda db: store.get(db, row["id"])))

    async def _read(self, select: Callable[[Connection, float], list[Row]]) -> list[Message]:
        return await self._database.store.read(lambda db: [self._result(row) for row in select(db, self.hub.clock())])

    def _result(self, row: Row) -> Message:
        acks = json.loads(row["acked_by"])
        names = [row["sender"], *(agent for agent, _ in acks)]
        return {
            "id": row["id"],
            "sender": row["sender"],
            "recipient": row["recipient"],
            "subject": row["subject"],
            "body": row["body"],
            "reply_to": row["reply_to"],
            "thread": row["thread"],
            "project": self.hub.projects.name(row["project"]),
            "at": iso(row["at"]),
            "expires_at": iso(row["expires_at"]),
            "acked_by": [address(agent, member) if names.count(agent) > 1 else agent for agent, member in acks],
            "member": row["member"],
            "recipient_member": row["recipient_member"],
            "queued": row["place"] == "outbox",
        }

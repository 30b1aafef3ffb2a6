"""The mail of shared projects. It is written here first, so an outage delays it and loses none."""

import json
from collections.abc import Iterator
from functools import partial
from typing import Any

from agent_memory.coordination.messages import store
from agent_memory.coordination.messages.store import MailDatabase
from agent_memory.hub.bus import Topic
from agent_memory.hub.hub import Hub
from agent_memory.team.changes import BEGINNING, Cursor, Page
from agent_memory.team.membership import Share
from agent_memory.team.server import Mirror
from agent_memory.team.team import Team
from cortexdb.redact import scrub

_COLUMNS = "id, member, sender, recipient, recipient_member, subject, body, reply_to, thread, at, expires_at, acks"


class SharedMail(Mirror):
    topic = Topic.MAIL

    def __init__(self, hub: Hub, team: Team, database: MailDatabase) -> None:
        super().__init__(hub, team)
        self._database = database
        self._feed = self.server.feed("messages", _COLUMNS)
        self._cursors: dict[str, Cursor] = {}  # not saved: mail is short-lived, so a start reads it all again
        self._skews: dict[str, float] = {}

    async def sync(self, share: Share) -> None:
        database = self._database.store
        async with self.server.locked(self._lock):
            while not share.read_only and (messages := await database.read(lambda db: store.unsent(db, share.project))):
                await self.server.change(
                    share, "SELECT atlas.post($1, $2, $3)", self._hub.clock(), json.dumps(messages)
                )
                await database.write(partial(store.mark_sent, messages=messages))
            async for page in self._feed.pages(share.id, self._cursors.get(share.id, BEGINNING)):
                if page.rows:
                    await database.write(partial(store.receive, messages=self._messages(share, page)))
                    self._hub.bus.wake(Topic.MAIL)
                if share.id not in self._skews or abs(page.skew - self._skews[share.id]) > 1:
                    await database.write(partial(store.set_skew, project=share.project, skew=page.skew))
                    self._skews[share.id] = page.skew
                self._cursors[share.id] = page.cursor

    def _messages(self, share: Share, page: Page) -> Iterator[dict[str, Any]]:
        teammate = self.server.teammate
        for row in page.rows:
            yield {
                **row,
                "project": share.project,
                "skew": page.skew,
                "member": teammate(row["member"]),
                "recipient_member": teammate(row["recipient_member"]),
                "subject": scrub(row["subject"]),
                "body": scrub(row["body"]),
                "acks": [(ack["agent"], teammate(ack["member"])) for ack in json.loads(row["acks"])],
            }

    async def drop_unshared(self) -> None:
        self._cursors = {id: cursor for id, cursor in self._cursors.items() if self._team.with_id(id)}
        for project in await self._database.store.read(store.team_projects):
            if not self._team.shared(project):
                await self._database.store.write(partial(store.keep_private, project=project))

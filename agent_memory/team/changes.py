"""The change feed: reading the rows of a Postgres table that were written since the last read, without missing any.

Sequence numbers cannot serve as a cursor, because rows commit out of order: row 7 may appear after row 8 has been read.
So each row also has the id of the transaction that last wrote it, `xid`, and a cursor says which transactions have been
read. A row may be delivered twice, so whoever takes rows must recognise them by their ids.
"""

from collections.abc import AsyncIterator, Callable
from contextlib import AbstractAsyncContextManager
from typing import TYPE_CHECKING, Any, NamedTuple

if TYPE_CHECKING:
    from agent_memory.team.postgres import Connection

Connect = Callable[[float], AbstractAsyncContextManager["Connection"]]  # takes a timeout

_PAGE = 100
_FIRST_PAGE_TIMEOUT = 4.0
_LATER_PAGE_TIMEOUT = 8.0

# The first part gives one row even if nothing has changed.
_CHANGES = """
    SELECT head.*, page.* FROM
        (SELECT {now} AS now,
                '{table}'::regclass::oid || '/' || pg_current_snapshot() AS snapshot) head
        LEFT JOIN (SELECT seq, {columns} FROM {table}
                   WHERE {condition} AND xid >= $2 AND (xid >= $3 OR xid::text = ANY ($4::text[])) AND seq > $5
                   ORDER BY seq LIMIT {page}) page ON true
    ORDER BY seq"""


class Cursor(NamedTuple):
    """Every transaction before `xid` has been read, except those in `pending`. The default is the beginning."""

    source: str = ""  # identifies the table. It changes when the table is restored from a dump
    xid: int = 0
    seq: int = 0  # how far the transaction `xid` itself has been read, if a page ended in it
    pending: tuple[int, ...] = ()  # they had not committed yet

    @classmethod
    def parse(cls, text: str) -> "Cursor":
        """From a source, a slash and a Postgres snapshot, such as `16402/731:735:731,733`."""
        source, _, snapshot = text.partition("/")
        _, xid, pending = snapshot.split(":")
        return cls(source, int(xid), pending=tuple(int(number) for number in pending.split(",") if number))

    def format(self) -> str:
        """The reverse of `parse`."""
        return f"{self.source}/{self.oldest_unread}:{self.xid}:{','.join(map(str, self.pending))}"

    @property
    def oldest_unread(self) -> int:
        return min((self.xid, *self.pending))

    def applies_to(self, source: str, next_xid: int) -> bool:
        """False for another table, and for a server that has been put back to before this cursor."""
        last_read = self.xid if self.seq else self.xid - 1
        return self.source == source and last_read < next_xid


BEGINNING = Cursor()


class Page(NamedTuple):
    rows: list[Any]
    cursor: Cursor  # where to go on from, once these rows have been stored
    is_last: bool
    skew: float = 0.0  # how far the server's clock is ahead of this service's, if that was measured


class ChangeFeed:
    """The changes of one table that has the columns `xid` and `seq`, in the order of `seq`."""

    def __init__(
        self,
        connect: Connect,
        clock: Callable[[], float],
        table: str,
        columns: str,
        condition: str = "project = $1",
        now: str = "date_part('epoch', statement_timestamp())",
    ) -> None:
        self._connect = connect
        self._clock = clock
        self._query = _CHANGES.format(table=table, columns=columns, condition=condition, now=now, page=_PAGE)

    async def pages(self, scope: object, cursor: Cursor) -> AsyncIterator[Page]:
        """`scope` is the condition's $1. There is at least one page, and only the last moves the cursor."""
        end, after = None, 0
        while True:
            rows = await self._fetch(scope, cursor, after)
            current = Cursor.parse(rows[0]["snapshot"])
            if cursor != BEGINNING and not cursor.applies_to(current.source, current.xid):
                cursor, end, after = BEGINNING, None, 0
                continue
            if end is None:  # whatever commits after the first page is read again next time
                end = current
            changed = [row for row in rows if row["seq"] is not None]
            is_last = len(changed) < _PAGE
            yield Page(changed, end if is_last else cursor, is_last, skew=rows[0]["now"] - self._clock())
            if is_last:
                return
            after = changed[-1]["seq"]

    async def _fetch(self, scope: object, cursor: Cursor, after: int) -> list[Any]:
        pending = [str(xid) for xid in cursor.pending]
        async with self._connect(_LATER_PAGE_TIMEOUT if after else _FIRST_PAGE_TIMEOUT) as db:
            return list(await db.fetch(self._query, scope, cursor.oldest_unread, cursor.xid, pending, after))


async def memory_page(db: "Connection", project: str, cursor: Cursor, limit: int) -> Page:
    """The next changes of `atlas.memories`.

    That table is too large to read in one go, so a function of the schema gives it in the order of (xid, seq), in pages
    of at most 4 MiB, and every page moves the cursor.
    """
    query = "SELECT * FROM atlas.pull_memories($1, $2, $3, $4, $5)"
    rows = await db.fetch(query, project, cursor.xid, cursor.seq, cursor.pending, limit)
    if not rows:
        return Page([], cursor, is_last=True)
    last = rows[-1]
    pending = tuple(xid for xid in last["open"] if xid < last["xid"])
    return Page(rows, Cursor(cursor.source, last["xid"], last["seq"], pending), is_last=not last["more"])

"""What schedules have sent, whether it was seen, and how far its delivery has come."""

import sqlite3
import time
from datetime import datetime
from typing import Literal

from pydantic import BaseModel

from daat_locus.core.errors import NotFound
from daat_locus.store.log import Log

State = Literal["waiting", "sending", "sent", "unknown", "failed"]


class Notice(BaseModel):
    id: int
    session: str
    turn: str
    kind: Literal["reminder", "task", "watch", "approval"]
    text: str
    """Markdown. For an approval, the request that needs it."""
    approval: str
    """The id of that approval, while it is pending."""
    author: int
    at: datetime
    seen: bool
    deliveries: dict[str, State] = {}
    """By the name of each address."""


class NoticeStore:
    def __init__(self, log: Log) -> None:
        self._log = log

    def latest(self, limit: int, unseen_only: bool = False) -> list[Notice]:
        return self._select(f"{'WHERE NOT seen' * unseen_only} ORDER BY id DESC LIMIT ?", limit)

    def count_unseen(self) -> int:
        return int(self._log.query("SELECT count(*) FROM notices WHERE NOT seen")[0][0])

    def sessions_with_unseen(self) -> set[str]:
        return {row[0] for row in self._log.query("SELECT DISTINCT session FROM notices WHERE NOT seen")}

    def get(self, notice: int) -> Notice:
        if found := self._select("WHERE id = ?", notice):
            return found[0]
        raise NotFound(f"There is no notice {notice}.", "List the notices.")

    def of_turn(self, session: str, turn: str) -> Notice | None:
        return next(iter(self._select("WHERE session = ? AND turn = ? ORDER BY id DESC LIMIT 1", session, turn)), None)

    async def mark_all_seen(self, session: str | None = None) -> None:
        """One that waits for approval stays until that is answered."""
        sql = "UPDATE notices SET seen = 1 WHERE NOT seen AND approval = '' AND session = coalesce(?, session)"
        await self._log.execute(sql, session)

    async def mark_seen(self, notices: list[int]) -> None:
        rows = [(notice,) for notice in notices]
        await self._log.write(lambda database: database.executemany("UPDATE notices SET seen = 1 WHERE id = ?", rows))

    def unrouted(self) -> list[Notice]:
        return self._select("WHERE NOT routed ORDER BY id LIMIT 100")

    async def route(self, notice: int, addresses: list[str], letters: list[tuple[int, str]]) -> None:
        """Each letter is a Telegram chat and a body for its outbox."""

        def insert(database: sqlite3.Connection) -> None:
            if database.execute("UPDATE notices SET routed = 1 WHERE id = ? AND NOT routed", (notice,)).rowcount:
                sql = "INSERT INTO deliveries (notice, address, state) VALUES (?, ?, 'waiting')"
                database.executemany(sql, [(notice, address) for address in addresses])
                database.executemany("INSERT INTO telegram_outbox VALUES (NULL, ?, ?)", letters)

        await self._log.write(insert)

    def due(self) -> list[tuple[int, str, int]]:
        """The notice, the address and the tries so far."""
        sql = "SELECT notice, address, tries FROM deliveries WHERE state = 'waiting' AND due <= ? ORDER BY notice"
        return [tuple(row) for row in self._log.query(sql, time.time())]

    async def set_state(self, notice: int, address: str, state: State, pause: float = 0) -> None:
        sql = "UPDATE deliveries SET state = ?, tries = tries + ?, due = ? WHERE notice = ? AND address = ?"
        await self._log.execute(sql, state, state == "sending", time.time() + pause, notice, address)

    async def doubt_unfinished(self) -> None:
        """A message that was on its way at a crash may have arrived, so it is not sent again."""
        await self._log.execute("UPDATE deliveries SET state = 'unknown' WHERE state = 'sending'")

    def _select(self, clause: str, *parameters: object) -> list[Notice]:
        notices = [Notice(**row) for row in self._log.query(f"SELECT * FROM notices {clause}", *parameters)]
        for notice in notices:
            rows = self._log.query("SELECT address, state FROM deliveries WHERE notice = ?", notice.id)
            notice.deliveries = dict(map(tuple, rows))
        return notices

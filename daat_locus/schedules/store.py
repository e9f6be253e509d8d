"""Reminders, scheduled tasks and watched pages, as they are stored."""

from datetime import datetime
from typing import Any, Literal
from zoneinfo import ZoneInfo

from pydantic import BaseModel

from daat_locus.core.errors import NotFound
from daat_locus.schedules.times import Timing
from daat_locus.store.log import Log

COLUMNS = 'id, session, kind, text, "when", timezone, cron, seconds, next_at, paused, last_turn, failure, author'


class Schedule(BaseModel):
    id: str
    session: str
    kind: Literal["reminder", "task", "watch"]
    text: str
    """What to say, what to do, or the page's address."""
    when: str
    timezone: str
    cron: str
    seconds: int
    next_at: datetime
    paused: bool = False
    last_turn: str = ""
    failure: str = ""
    """Why a watched page could not be fetched the last time."""
    author: int = 0
    """The Telegram user who set it."""

    @property
    def timing(self) -> Timing:
        return Timing(self.next_at.astimezone(ZoneInfo(self.timezone)), self.cron, self.seconds)


class ScheduleStore:
    def __init__(self, log: Log) -> None:
        self._log = log

    def all(self) -> list[Schedule]:
        return self._select("ORDER BY paused, next_at")

    def count(self) -> int:
        return int(self._log.query("SELECT count(*) FROM schedules")[0][0])

    def due(self, now: float) -> list[Schedule]:
        return self._select("WHERE paused = 0 AND next_at <= ? ORDER BY next_at", now)

    def next_after(self, now: float) -> float | None:
        soonest: float | None = self._log.query(
            "SELECT min(next_at) FROM schedules WHERE paused = 0 AND next_at > ?", now
        )[0][0]
        return soonest

    def get(self, schedule: str) -> Schedule:
        if found := self._select("WHERE id = ?", schedule):
            return found[0]
        raise NotFound(f"There is no schedule {schedule}.", "See /schedules.")

    def has(self, schedule: str) -> bool:
        return bool(self._log.query("SELECT 1 FROM schedules WHERE id = ?", schedule))

    def page(self, schedule: str) -> str:
        return "".join(row[0] for row in self._log.query("SELECT page FROM schedules WHERE id = ?", schedule))

    async def add(self, schedule: Schedule, page: str) -> None:
        values = (dict(schedule) | {"next_at": schedule.next_at.timestamp(), "page": page}).values()
        await self._log.execute(
            f"INSERT INTO schedules ({COLUMNS}, page) VALUES ({', '.join('?' * len(values))})", *values
        )

    async def update(self, schedule: str, **values: Any) -> None:
        assignments = ", ".join(f"{name} = ?" for name in values)
        await self._log.execute(f"UPDATE schedules SET {assignments} WHERE id = ?", *values.values(), schedule)

    async def delete(self, schedule: str) -> None:
        await self._log.execute("DELETE FROM schedules WHERE id = ?", schedule)

    def _select(self, clause: str, *parameters: object) -> list[Schedule]:
        return [Schedule(**row) for row in self._log.query(f"SELECT {COLUMNS} FROM schedules {clause}", *parameters)]

"""Reminders, scheduled tasks and watched pages, as they are stored."""

import secrets
from datetime import datetime
from typing import Any, Literal
from zoneinfo import ZoneInfo

from pydantic import BaseModel

from daat_locus.core.errors import NotFound
from daat_locus.schedules.timing import Rule, Timing
from daat_locus.store.log import Log


class Schedule(BaseModel):
    id: str
    session: str
    """If that conversation is deleted, the next firing starts a new one."""
    kind: Literal["reminder", "task", "watch"]
    text: str
    """What to say, what to do, or the page's address."""
    when: str
    timezone: str
    cron: str = ""
    seconds: int = 0
    next_at: datetime
    paused: bool = False
    last_turn: str = ""
    failure: str = ""
    """Why a watched page could not be fetched the last time."""
    author: int = 0
    """The Telegram user who set it."""
    workspace: str = ""
    shared: bool = False
    rule: Rule | None = None
    condition: str = ""
    """What a watched page must come to say. Without one, any change is told."""

    @property
    def timing(self) -> Timing:
        return Timing(self.next_at.astimezone(ZoneInfo(self.timezone)), self.cron, self.seconds, self.rule)

    def is_twin_of(self, other: Schedule) -> bool:
        same = ("kind", "text", "condition", "author", "shared", "workspace", "paused", "next_at", "when")
        return all(getattr(self, name) == getattr(other, name) for name in same)

    def anew(self, text: str) -> Schedule:
        return self.model_copy(update={"id": secrets.token_hex(4), "text": text})

    def timed(self, when: str, timing: Timing) -> Schedule:
        times = {"timezone": str(timing.first.tzinfo), "next_at": timing.first, "cron": "", "seconds": timing.seconds}
        return self.model_copy(update=times | {"when": when, "rule": timing.rule})


COLUMNS = ", ".join(f'"{name}"' for name in Schedule.model_fields)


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
        """It takes the place of one with the same id."""
        rule = schedule.rule and schedule.rule.model_dump_json()
        values = (dict(schedule) | {"next_at": schedule.next_at.timestamp(), "rule": rule, "page": page}).values()
        await self._log.execute(
            f"REPLACE INTO schedules ({COLUMNS}, page) VALUES ({', '.join('?' * len(values))})", *values
        )

    async def update(self, schedule: str, **values: Any) -> None:
        assignments = ", ".join(f"{name} = ?" for name in values)
        await self._log.execute(f"UPDATE schedules SET {assignments} WHERE id = ?", *values.values(), schedule)

    async def advance(self, fired: Schedule, following: datetime | None) -> None:
        """Unless it was moved while it fired."""
        is_same = "id = ? AND abs(next_at - ?) < 0.001", fired.id, fired.next_at.timestamp()
        if following:
            await self._log.execute(
                f"UPDATE schedules SET next_at = ? WHERE {is_same[0]}", following.timestamp(), *is_same[1:]
            )
        else:
            await self._log.execute(f"DELETE FROM schedules WHERE {is_same[0]}", *is_same[1:])

    async def delete(self, schedule: str) -> None:
        await self._log.execute("DELETE FROM schedules WHERE id = ?", schedule)

    def _select(self, clause: str, *parameters: object) -> list[Schedule]:
        rows = self._log.query(f"SELECT {COLUMNS} FROM schedules {clause}", *parameters)
        return [Schedule(**dict(row) | {"rule": row["rule"] and Rule.model_validate_json(row["rule"])}) for row in rows]

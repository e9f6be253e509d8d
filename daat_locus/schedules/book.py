"""Adds, lists, pauses and deletes schedules, for the agent's tools and for people."""

import asyncio
from datetime import UTC, datetime

from daat_locus.core.errors import Busy
from daat_locus.core.text import spelled
from daat_locus.schedules.store import Schedule, ScheduleStore
from daat_locus.store.log import Log

MAX_SCHEDULES = 10_000
VERBS = {"reminder": "remind you", "task": "run this", "watch": "check for changes"}


def describe(schedule: Schedule) -> str:
    moment = spelled(schedule.timing.first)
    time = (
        f"{schedule.when[:1].lower()}{schedule.when[1:]}, next on {moment}"
        if schedule.cron or schedule.seconds
        else f"on {moment}"
    )
    return f"{VERBS[schedule.kind]} {time}: {schedule.text}"


class Schedules:
    def __init__(self, log: Log) -> None:
        self.store = ScheduleStore(log)
        self.changed = asyncio.Event()
        self._log = log

    def seen_from(self, session: str | None) -> list[Schedule]:
        """A group sees only its own."""
        is_shared = session and self._log.session(session).shared
        return [schedule for schedule in self.store.all() if not is_shared or schedule.session == session]

    def listing(self, session: str | None) -> str:
        lines = [f"- `{each.id}`{' (paused)' * each.paused}: {describe(each)}" for each in self.seen_from(session)]
        return "\n".join(lines) or "Nothing is scheduled."

    async def add(self, schedule: Schedule, page: str = "") -> None:
        if self.store.count() >= MAX_SCHEDULES:
            raise Busy(f"There are {MAX_SCHEDULES:,} schedules.", "Delete some.")
        await self.store.add(schedule, page)
        self.changed.set()

    async def set_paused(self, schedule: str, paused: bool) -> Schedule:
        """A repeating job does not make up for the runs that its pause skipped."""
        found, now = self.store.get(schedule), datetime.now(UTC)
        following = found.timing.after(now) if found.paused and found.next_at < now else None
        await self.store.update(schedule, paused=paused, next_at=(following or found.next_at).timestamp())
        self.changed.set()
        return self.store.get(schedule)

    async def pause_all_by(self, author: int) -> None:
        await self._log.execute("UPDATE schedules SET paused = 1 WHERE author = ?", author)

    async def delete(self, schedule: str) -> None:
        await self.store.delete(self.store.get(schedule).id)

"""Adds, lists, pauses and deletes schedules, for the agent's tools and for people."""

import asyncio
import secrets
from datetime import UTC, datetime
from zoneinfo import ZoneInfo

from daat_locus.core.errors import Busy, Conflict
from daat_locus.core.text import spelled
from daat_locus.schedules import times
from daat_locus.schedules.store import Schedule, ScheduleStore
from daat_locus.store.log import Log
from daat_locus.store.notices import NoticeStore

MAX_SCHEDULES = 10_000
VERBS = {"reminder": "remind you", "task": "run this", "watch": "check this page"}
SHOWN_FIRINGS = 3


def describe(schedule: Schedule, firings: int = 1) -> str:
    """With its rule if it repeats, and its next firings."""
    timing, what = schedule.timing, schedule.text
    if schedule.kind == "watch":
        what += f", and tell you when {f'this holds: {schedule.condition}' if schedule.condition else 'it changes'}"
    if not (timing.cron or timing.seconds or timing.rule):
        return f"{VERBS[schedule.kind]} on {spelled(timing.first)}: {what}"
    rule = f"{VERBS[schedule.kind]} {schedule.when[:1].lower()}{schedule.when[1:]}"
    if firings == 1:
        return f"{rule}, next on {spelled(timing.first)}: {what}"
    return "\n".join([f"{rule}: {what}\n", *(f"- {spelled(moment)}" for moment in timing.firings(firings))])


class Schedules:
    def __init__(self, log: Log) -> None:
        self.store = ScheduleStore(log)
        self.changed = asyncio.Event()
        self._log = log

    def is_shared(self, session: str | None) -> bool:
        return bool(session and self._log.session(session).shared)

    def seen_from(self, session: str | None) -> list[Schedule]:
        """A group sees only its own."""
        is_shared = self.is_shared(session)
        return [schedule for schedule in self.store.all() if not is_shared or schedule.session == session]

    def listing(self, session: str | None) -> str:
        lines = [f"- `{each.id}`{' (paused)' * each.paused}: {describe(each)}" for each in self.seen_from(session)]
        return "\n".join(lines) or "Nothing is scheduled."

    def planned(self, session: str, when: str, timezone: str, **about: object) -> Schedule:
        """Not yet stored."""
        home, now = self._log.session(session), datetime.now(ZoneInfo(timezone))
        place = {"session": session, "workspace": home.workspace, "shared": home.shared}
        fields = {"id": secrets.token_hex(4), "when": when, "timezone": timezone, "next_at": now}
        return Schedule.model_validate(fields | place | about).timed(when, times.resolve(when, now))

    def moved(self, schedule: Schedule, when: str) -> Schedule:
        """Not yet stored."""
        when = times.moved(when, schedule.when, schedule.timing)
        return schedule.timed(when, times.resolve(when, datetime.now(ZoneInfo(schedule.timezone))))

    async def move(self, schedule: str, when: str) -> Schedule:
        moved = self.moved(self.store.get(schedule), when)
        await self.add(moved, self.store.page(schedule))
        return moved

    async def snooze(self, number: int, minutes: int) -> Schedule:
        """Send a reminder that has fired once more. A second snooze of it takes the place of the first."""
        notices = NoticeStore(self._log)
        if (notice := notices.get(number)).kind != "reminder":
            raise Conflict("Only a reminder can be snoozed.")
        fired = self._log.turn(notice.session, notice.turn).queued
        about = {"kind": "reminder", "text": fired.text, "author": fired.author, "id": notice.turn[:8]}
        again = self.planned(notice.session, f"in {minutes} minutes", fired.timezone or "UTC", **about)
        await self.add(again)
        await notices.mark_seen([number])
        return again

    async def add(self, schedule: Schedule, page: str = "") -> None:
        if self.store.count() >= MAX_SCHEDULES and not self.store.has(schedule.id):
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

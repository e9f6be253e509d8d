"""Adds, lists, pauses and deletes schedules, for the agent's tools and for people."""

import asyncio
import secrets
from datetime import UTC, datetime
from typing import Any
from zoneinfo import ZoneInfo

from daat_locus.config.settings import WebSettings
from daat_locus.core import times
from daat_locus.core.errors import Busy, Conflict, Invalid, NotFound
from daat_locus.core.tool import Arguments, Effect, Errand, Phrase, TheConversation, Tool, ToolResult, Url, When, tool
from daat_locus.core.words import relevance
from daat_locus.sandbox.workspace import Workspace
from daat_locus.store.log import Log
from daat_locus.store.schedules import Schedule, ScheduleStore
from daat_locus.web.fetching import fetch

MAX_SCHEDULES = 10_000
VERBS = {"reminder": "remind you", "task": "run this", "watch": "check for changes"}


def describe(schedule: Schedule) -> str:
    moment = times.spelled(schedule.timing.first)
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

    async def delete(self, schedule: str) -> None:
        await self.store.delete(self.store.get(schedule).id)


class InConversation(Arguments):
    conversation: TheConversation = ""


class Job(InConversation):
    when: When
    text: Errand


class Watch(InConversation):
    url: Url
    when: When


class Cancel(InConversation):
    about: Phrase


def schedule_tools(schedules: Schedules, web: WebSettings) -> list[Tool]:
    async def add(kind: Any, text: str, args: Job | Watch, workspace: Workspace) -> ToolResult:
        zone = workspace.timezone or "UTC"
        timing = times.resolve(args.when, datetime.now(ZoneInfo(zone)))
        if kind == "watch" and not (timing.cron or timing.seconds):
            raise Invalid("Watching a page needs a repeating time.", 'Give one such as "hourly".')
        schedule = Schedule(
            id=secrets.token_hex(4),
            session=args.conversation,
            kind=kind,
            text=text,
            when=args.when,
            timezone=zone,
            cron=timing.cron,
            seconds=timing.seconds,
            next_at=timing.first,
        )
        await schedules.add(schedule, await fetch(text, web) if kind == "watch" else "")
        said = f"I will {describe(schedule)}"
        return ToolResult(said, said)

    @tool(Effect.KEEPS, group="schedules")
    async def remind(args: Job, workspace: Workspace) -> ToolResult:
        """Send the user a text later. `when` is plain English, such as "in 20 minutes" or "every weekday at 7:30"."""
        return await add("reminder", args.text, args, workspace)

    @tool(Effect.KEEPS, group="schedules")
    async def schedule_task(args: Job, workspace: Workspace) -> ToolResult:
        """Carry out the request in `text` later, once or repeatedly, and send the result."""
        return await add("task", args.text, args, workspace)

    @tool(Effect.KEEPS, Effect.READS_WEB, group="schedules")
    async def watch_page(args: Watch, workspace: Workspace) -> ToolResult:
        """Check a web page repeatedly, and tell the user only when it changes."""
        return await add("watch", args.url, args, workspace)

    @tool(Effect.READS, group="schedules")
    async def list_schedules(args: InConversation, workspace: Workspace) -> ToolResult:
        """List the reminders, scheduled tasks and watched pages."""
        text = schedules.listing(args.conversation)
        return ToolResult(text, text)

    @tool(Effect.KEEPS, group="schedules")
    async def cancel_schedule(args: Cancel, workspace: Workspace) -> ToolResult:
        """Delete the one schedule that matches some words."""
        found = schedules.seen_from(args.conversation)
        scores = relevance(args.about, [f"{each.id} {each.when} {each.text}" for each in found])
        best = [each for each, score in zip(found, scores, strict=True) if score and score == max(scores)]
        if not best:
            raise NotFound(f'No schedule mentions "{args.about}".', "See /schedules.")
        if len(best) > 1:
            raise Conflict(f'{len(best)} schedules mention "{args.about}".', "Use /schedules delete ID.")
        await schedules.delete(best[0].id)
        said = f"I will no longer {describe(best[0])}"
        return ToolResult(said, said)

    return [remind, schedule_task, watch_page, list_schedules, cancel_schedule]

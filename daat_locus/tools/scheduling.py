"""Tools for reminders, scheduled tasks and watched pages."""

import secrets
from datetime import datetime
from typing import Literal
from zoneinfo import ZoneInfo

from daat_locus.config.settings import Settings
from daat_locus.core.errors import Conflict, Invalid, NotFound
from daat_locus.core.tool import (
    Arguments,
    Effect,
    Example,
    KeptText,
    Name,
    Occasion,
    ScheduleEdit,
    ToolResult,
    Url,
    said,
    tool,
)
from daat_locus.schedules import times
from daat_locus.schedules.book import Schedules, describe
from daat_locus.schedules.store import Schedule
from daat_locus.search.index import rank
from daat_locus.web.fetching import fetch

Kind = Literal["reminder", "task", "watch"]


def _planned(kind: Kind, text: str, when: str, occasion: Occasion) -> Schedule:
    timing = times.resolve(when, datetime.now(ZoneInfo(occasion.timezone)))
    return Schedule(
        id=secrets.token_hex(4),
        session=occasion.conversation,
        kind=kind,
        text=text,
        when=when,
        timezone=occasion.timezone,
        cron=timing.cron,
        seconds=timing.seconds,
        next_at=timing.first,
        author=occasion.author,
    )


class Job(Arguments):
    when: Name
    text: KeptText
    task: bool = False

    def sent(self) -> list[str]:
        # A task's text will count as the person's own words when it runs.
        return [self.text] * self.task


@tool(
    Effect.KEEPS,
    group="schedules",
    examples=[
        Example(
            "keep",
            "",
            "stups mich morgen um 16 Uhr an: Hühner füttern",
            [
                'schedule("tomorrow at 16:00", "Hühner füttern")',
                "I will remind you on Wednesday 15 October 2025 at 16:00 (UTC): Hühner füttern",
                "Done.",
            ],
        ),
        Example(
            "keep",
            "",
            "each Monday at 8 count the files in inbox",
            [
                'schedule("each Monday at 8", "count the files in inbox", task=true)',
                "I will run this each Monday at 8, next on Monday 20 October 2025 at 08:00 (UTC): "
                "count the files in inbox",
                "Done.",
            ],
        ),
        Example("keep", "", "nudge me about the kiln", ["Ask: When should I remind you about the kiln?"]),
    ],
)
async def schedule(args: Job, occasion: Occasion, schedules: Schedules) -> ToolResult:
    """Send the user a reminder later, or with task, do the request in text then. when is in English, such as
    "in 20 minutes" or "every weekday at 7:30"."""
    job = _planned("task" if args.task else "reminder", args.text, args.when, occasion)
    await schedules.add(job)
    return said(f"I will {describe(job)}", ScheduleEdit(id=job.id, text=job.text))


class Watch(Arguments):
    url: Url
    when: Name


@tool(Effect.KEEPS, Effect.READS_WEB, group="schedules")
async def watch_page(args: Watch, occasion: Occasion, schedules: Schedules, settings: Settings) -> ToolResult:
    """Check a web page repeatedly, and tell the user only when it changes."""
    job = _planned("watch", args.url, args.when, occasion)
    if not (job.cron or job.seconds):
        raise Invalid("Watching a page needs a repeating time.", 'Give one such as "hourly".')
    await schedules.add(job, await fetch(args.url, settings.web))
    return said(f"I will {describe(job)}", ScheduleEdit(id=job.id, text=job.text))


@tool(Effect.READS, group="schedules")
async def list_schedules(args: Arguments, occasion: Occasion, schedules: Schedules) -> ToolResult:
    """List the reminders and scheduled jobs."""
    return ToolResult(schedules.listing(occasion.conversation))


class Cancel(Arguments):
    about: KeptText


@tool(
    Effect.KEEPS,
    group="schedules",
    examples=[
        Example(
            "keep",
            "",
            "drop the alert about the hens",
            ['cancel_schedule("hens")', "I will no longer remind you daily: feed the hens", "Done."],
        )
    ],
)
async def cancel_schedule(args: Cancel, occasion: Occasion, schedules: Schedules) -> ToolResult:
    """Delete the one reminder or job that holds these words."""
    found = schedules.seen_from(occasion.conversation)
    hits = rank(args.about, [f"{each.id} {each.kind} {each.when} {each.text}" for each in found])
    best = [found[hit.row] for hit in hits if hit.share > 0.8]
    if len(best) != 1:
        listing = schedules.listing(occasion.conversation)
        raise (Conflict if best else NotFound)(f'{len(best) or "No"} schedules mention "{args.about}".', listing)
    job = best[0]
    edit = ScheduleEdit(
        id=job.id, text=job.text, removed=job.model_dump(mode="json"), page=schedules.store.page(job.id)
    )
    await schedules.delete(job.id)
    return said(f"I will no longer {describe(job)}", edit)

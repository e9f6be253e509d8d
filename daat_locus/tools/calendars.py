"""The tool that says what is coming: calendar events, and the schedules."""

import asyncio
from typing import Annotated
from urllib.parse import urlsplit

from pydantic import Field

from daat_locus.config.home import Home
from daat_locus.config.loading import reveal
from daat_locus.config.settings import Settings
from daat_locus.core.errors import Problem
from daat_locus.core.tool import Arguments, Effect, Example, Occasion, ToolResult, tool
from daat_locus.rehearsal.workspace import Workspace
from daat_locus.schedules.book import Schedules
from daat_locus.tools.child import in_child
from daat_locus.web.fetching import fetch

MOST_FILES = 50


class Agenda(Arguments):
    days: Annotated[int, Field(ge=1, le=366)] = 7


async def _subscribed(address: str, settings: Settings, home: Home) -> bytes | str:
    """The calendar, or why there is none. Its address is a secret, and the person's own, so it may be private."""
    url = ""
    try:
        url = reveal(address, home).replace("webcal://", "https://", 1)
        hosts = [*settings.web.allowed_hosts, urlsplit(url).hostname or ""]
        return (await fetch(url, settings.web.model_copy(update={"allowed_hosts": hosts}))).encode()
    except (Problem, ValueError) as problem:
        return str(problem).replace(url, "Its address") if url else str(problem)


@tool(
    Effect.READS,
    group="schedules",
    examples=[
        Example(
            ("find", "keep"),
            "",
            "anything in the diary for tomorrow?",
            [
                "agenda(days=2)",
                "Calendar:\nWednesday 15 October 2025 19:30: Choir\nScheduled:\nNothing is scheduled.",
                "Answer: Choir at 19:30.",
            ],
        )
    ],
)
async def agenda(
    args: Agenda, workspace: Workspace, occasion: Occasion, schedules: Schedules, settings: Settings, home: Home
) -> ToolResult:
    """List the events in the user's calendars from today on, and the reminders and scheduled jobs."""
    addresses = {} if schedules.is_shared(occasion.conversation) else settings.calendars.addresses
    got = await asyncio.gather(*(_subscribed(address, settings, home) for address in addresses.values()))
    fetched = {name: each for name, each in zip(addresses, got, strict=True) if isinstance(each, bytes)}
    faults = {name: each for name, each in zip(addresses, got, strict=True) if isinstance(each, str)}
    names = await asyncio.to_thread(lambda: [n for n in workspace.walk(workspace.root) if n.lower().endswith(".ics")])
    faults |= dict.fromkeys(names[MOST_FILES : MOST_FILES + 1], f"Only {MOST_FILES} files are read.")
    parts = []
    if names or fetched:
        asked = (names[:MOST_FILES], occasion.timezone, args.days)
        events, unreadable = await in_child(workspace, "calendars.upcoming", *asked, contents=fetched)
        faults |= unreadable
        parts = ["Calendar:", *(events or [f"No events in the next {args.days} days."])]
    missed = "\n\n".join(f"I could not read the calendar {name}. {fault}" for name, fault in faults.items())
    parts += [missed or "There is no calendar." * (not parts), "Scheduled:", schedules.listing(occasion.conversation)]
    return ToolResult("\n".join(filter(None, parts)), missed)

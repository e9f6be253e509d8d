"""iCalendar: one line for each event, in the person's zone, with repeats written out."""

from datetime import date, datetime, time, timedelta
from itertools import islice, takewhile
from pathlib import Path
from typing import Any
from zoneinfo import ZoneInfo

import icalendar
import recurring_ical_events

from daat_locus.core.errors import Problem
from daat_locus.core.text import clip
from daat_locus.readers.document import Document, Options
from daat_locus.readers.text import decode

PAST, COMING = timedelta(days=31), timedelta(days=366)
MOST_EVENTS = 3000


def read(path: Path, options: Options) -> Document:
    calendar, zone = icalendar.Calendar.from_ical(decode(path, "It")), ZoneInfo(options.zone)
    today = datetime.now(zone).date()
    first, last = today - PAST, today + COMING
    occurrences = recurring_ical_events.of(calendar, skip_bad_series=True).after(first)
    near = list(islice(takewhile(lambda event: _day(event, zone) <= last, occurrences), MOST_EVENTS))
    last = _day(near[-1], zone) if len(near) == MOST_EVENTS else last
    stored = [event for event in calendar.walk("VEVENT") if "DTSTART" in event]
    far = [event for event in stored if not first <= _day(event, zone) <= last]
    events = sorted([*near, *far], key=lambda event: (_day(event, zone), _line(event, zone)))
    coming = dict.fromkeys(_line(event, zone) for event in events if _day(event, zone) >= today)
    past = dict.fromkeys(_line(event, zone) for event in reversed(events) if _day(event, zone) < today)
    tasks = [f"{task.get('SUMMARY', '')} ({task.get('STATUS', 'open')})" for task in calendar.walk("VTODO")]
    parts = [("coming events", "\n".join(coming)), ("past events", "\n".join(past)), ("tasks", "\n".join(tasks))]
    has_repeats = any("RRULE" in event for event in stored)
    return Document(parts, [f"repeats before {first} and after {last}"] * has_repeats)


def upcoming(paths: dict[str, str], zone_name: str, days: int) -> tuple[list[str], dict[str, str]]:
    """The events of several calendars from today on, and why any calendar could not be read."""
    zone, found, faults = ZoneInfo(zone_name), list[Any](), {}
    start = datetime.combine(datetime.now(zone), time(), zone)
    for name, path in paths.items():
        try:
            calendar = icalendar.Calendar.from_ical(decode(Path(path), "It"))
            found += recurring_ical_events.of(calendar, skip_bad_series=True).between(start, start + timedelta(days))
        except (ValueError, Problem) as error:
            faults[name] = f"It is not a calendar ({clip(str(error), 100)})."
    events = sorted(found, key=lambda event: (_day(event, zone), _line(event, zone)))
    return list(dict.fromkeys(_line(event, zone) for event in events[:MOST_EVENTS])), faults


def _local(moment: date, zone: ZoneInfo) -> date:
    return moment.astimezone(zone) if isinstance(moment, datetime) and moment.tzinfo else moment


def _day(event: Any, zone: ZoneInfo) -> date:
    start = _local(event.start, zone)
    return start.date() if isinstance(start, datetime) else start


def _line(event: Any, zone: ZoneInfo) -> str:
    start, end = _local(event.start, zone), _local(event.end, zone)
    when = f"{start:%A} {start.day} {start:%B %Y}"
    if isinstance(start, datetime) and isinstance(end, datetime):
        when += f" {start:%H:%M}" + (f" to {end:{'%d %B ' * (end.date() != start.date())}%H:%M}" if end > start else "")
    elif (end - start).days > 1:
        when += f" to {end - timedelta(days=1):%d %B %Y}"
    details = [" ".join(str(event[name]).split()) for name in ("SUMMARY", "LOCATION", "DESCRIPTION") if event.get(name)]
    return f"{when}: {', '.join(details)}" + (" (cancelled)" if event.get("STATUS") == "CANCELLED" else "")

"""Resolves a typed time in a person's zone. What cannot be sure is refused, with the reason."""

import re
from dataclasses import replace
from datetime import UTC, datetime, time, timedelta
from itertools import islice
from typing import Any
from zoneinfo import ZoneInfo

from dateutil.relativedelta import relativedelta
from dateutil.rrule import DAILY, MONTHLY, WEEKLY, YEARLY, rrule

from daat_locus.core.errors import Invalid
from daat_locus.core.text import spelled
from daat_locus.core.zones import is_zone
from daat_locus.schedules.phrases import CLAUSES, EXAMPLES, FRACTIONS, PARTS_OF_DAY, Day, When, clauses, is_typed, parse
from daat_locus.schedules.timing import Rule, Timing, on_the_clock

USUAL_CLOCK = time(9)
# Without am or pm, an hour before this one is in the afternoon.
EARLIEST_HOUR = 7
SHORTEST_REPEAT = 60
HORIZON = relativedelta(years=100)
FREQUENCIES = {"days": DAILY, "weeks": WEEKLY, "months": MONTHLY, "years": YEARLY}
SECONDS = {"seconds": 1, "minutes": 60, "hours": 3600}


def resolve(phrase: str, now: datetime) -> Timing:
    when = parse(phrase)
    if when.zone and not is_zone(when.zone):
        raise Invalid(f"I do not know the time zone {when.zone}.", "Give one such as Europe/Paris.")
    now = now.astimezone(ZoneInfo(when.zone)) if when.zone else now
    try:
        timing = _timing(when, now)
    except (ValueError, OverflowError) as error:
        raise Invalid(f'"{phrase}" cannot be scheduled: {error}.', EXAMPLES) from None
    if timing.first.timestamp() <= now.timestamp():
        raise Invalid(f"{spelled(timing.first)} has passed.", EXAMPLES)
    return timing


def moved(phrase: str, old: str, timing: Timing) -> str:
    """A new time for a schedule keeps what it does not mention: "at 7 pm" keeps the day, or the repeat."""
    given, due, repeats = clauses(phrase), timing.first, bool(timing.after(timing.first))
    if "move" in given:
        later = _later(due, parse(phrase).move)
        if repeats and later.date() != due.date():
            raise Invalid("That one repeats, so I cannot tell which days you mean.", "Give its new rule.")
        given = {"at": f"at {later:%H:%M}"} | ({} if repeats else {"on": f"on {later:%-d %B %Y}"})
    change = parse(phrase)
    if repeats and not change.repeats and (change.delay or any(map(_is_one_date, change.days))):
        raise Invalid("That one repeats, so I cannot tell which days you mean.", "Give its new rule.")
    if "in" in given or "between" in given:
        return phrase
    if repeats and not is_typed(old):
        if not change.repeats:
            raise Invalid(f"That one repeats {old}.", "Give the whole of its new rule.")
        return phrase
    kept = clauses(old) if repeats else {"on": f"on {due:%-d %B %Y}", "at": f"at {due:%H:%M}"}
    if "every" in given or "shift" in given:
        kept = {kind: clause for kind, clause in kept.items() if kind == "at"}
    elif repeats and "on" in given and not parse(old).every:
        given["every"] = given.pop("on").replace("on", "every", 1)
    elif repeats and "on" not in given and parse(old).every and not parse(old).shift:
        kept = {kind: clause for kind, clause in kept.items() if kind != "in"} | {"from": f"from {due:%-d %B %Y}"}
    merged = kept | given
    return " ".join(merged[kind] for kind in CLAUSES if kind in merged)


def _timing(when: When, now: datetime) -> Timing:
    today, step = _midnight(now), _seconds(when.every)
    if when.every.keys() & SECONDS.keys() and step < SHORTEST_REPEAT:
        raise ValueError("a job repeats at most once a minute, and by hours or by days")
    if when.move or (when.shift and not when.days):
        raise ValueError("it does not say from when to count")
    if not when.repeats and (when.until or when.length or when.count > 1 or when.window or when.skipped):
        raise ValueError("it does not say how often")
    if when.delay and not (when.repeats or when.clocks or when.days or when.start):
        return Timing(_later(now, when.delay))
    if not (when.repeats or when.days or when.delay or when.clocks or when.start):
        raise ValueError("it gives no time")
    if when.delay.keys() & SECONDS.keys() and (not step or when.clocks or when.days):
        raise ValueError("it gives two times")
    # For a day that is named, "Friday in 2 weeks" counts weeks of the calendar.
    start = _midnight(_later(now, when.delay)) if not when.start else _first(when.start, today) + _delta(when.delay)
    start -= timedelta(start.weekday() * bool(when.days and "weeks" in when.delay))
    if step and not (when.window or when.days or when.skipped or when.skipped_months or when.months):
        timing = _interval(when, now, start, step)
    else:
        timing = _by_calendar(when, now, start, _clocks(when, now, step))
    if not (ends := _end(when, timing, today)):
        return timing
    if ends.timestamp() < timing.first.timestamp():
        raise ValueError("it ends before it begins")
    return replace(timing, rule=(timing.rule or Rule()).model_copy(update={"ends": ends}))


def _interval(when: When, now: datetime, start: datetime, step: int) -> Timing:
    if not (when.clocks or when.start):
        return Timing(_later(now, when.delay or when.every), seconds=step)
    if len(when.clocks) > 1:
        raise ValueError("it gives both an interval and several times of day")
    first = datetime.combine(start, _clocks(when, now, 0)[0], now.tzinfo)
    return Timing(on_the_clock(first + timedelta(first <= now)), seconds=step)


def _by_calendar(when: When, now: datetime, start: datetime, clocks: list[time]) -> Timing:
    months = set(when.months or range(1, 13)) - set(when.skipped_months)
    rule = Rule(shift=when.shift, clocks=clocks, skipped=[str(_exception(*pair, start)) for pair in when.skipped])
    if barred := sorted(set(range(1, 13)) - months):
        rule.skipped.append(str(rrule(DAILY, start, bymonth=barred)))
    days = when.days or [Day()]
    if when.repeats and when.every and "years" not in when.every and len(days) == 1 and _is_one_date(days[0]):
        start, days = _first(days[0], start), [Day()]  # "every month on 3 May" begins then
    unit, interval = next(iter(when.every.items())) if when.every and not _seconds(when.every) else ("", 1)
    if len(when.every) > 1 and unit:
        raise ValueError("it gives two intervals")
    days = [_like(start, unit) if day == Day() else day for day in days]
    # The first day that is still to come sets the beat for the rest.
    firsts = [_first_to_come(day, start, rule, now, is_fixed=_is_fixed(day, when)) for day in days]
    for day, first in zip(days, firsts, strict=True):
        if when.repeats:
            rule.days.append(str(_recurrence(day, min(firsts), unit, interval, until=start + HORIZON)))
        else:
            rule.days += [str(rrule(DAILY, each, count=1)) for each in _run_of(day, first)]
    if not (moment := next(rule.moments(now), None)):
        if when.repeats:
            raise ValueError("no day is left for it")
        return Timing(datetime.combine(firsts[0], clocks[0], now.tzinfo) + _delta(when.shift))
    timing = Timing(moment, rule=rule)
    return timing if timing.after(moment) else Timing(moment)


def _is_one_date(day: Day) -> bool:
    return day.ahead is not None or bool(day.month and day.number)


def _is_fixed(day: Day, when: When) -> bool:
    """Such a day does not give way to the next of its kind when its time has passed."""
    return not when.repeats and (day.ahead is not None or bool(day.year or when.shift or when.delay or when.start))


def _run_of(day: Day, first: datetime) -> list[datetime]:
    """Without a repeat, "Monday to Friday" is those five days, and "weekend" is its first."""
    is_run = len(day.weekdays) > 2 and not day.place
    following = (first + timedelta(step) for step in range(day.weekdays[-1] - first.weekday() + 1 if is_run else 1))
    return list(following) or [first]


def _like(start: datetime, unit: str) -> Day:
    """The day that a repeat has if it names none."""
    kinds = {"weeks": Day((start.weekday(),)), "months": Day(number=start.day)}
    return (kinds | {"years": Day(number=start.day, month=start.month)}).get(unit, Day())


def _recurrence(day: Day, start: datetime, unit: str = "", interval: int = 1, **more: Any) -> rrule:
    own = "years" if day.month else "months" if day.place or day.number else "weeks" if day.weekdays else "days"
    if unit not in ("", own) and not (unit == "days" and interval == 1):
        raise ValueError(f"such a day comes by {own}, and not by {unit}")
    if day.ahead is not None and more:
        raise ValueError("it does not say how often")
    if day.number:
        # A month that is too short gives its last day.
        more |= {"bymonthday": range(min(day.number, 28), day.number + 1), "bysetpos": -1}
    elif day.weekdays:
        more |= {"byweekday": day.weekdays, "bysetpos": day.place or None}
    return rrule(FREQUENCIES[own], start, interval, bymonth=day.month or None, **more)  # type: ignore[arg-type]


def _candidates(day: Day, start: datetime) -> list[datetime]:
    if day.ahead is not None:
        return [start + timedelta(day.ahead)]
    leaps = {"day": relativedelta(days=1), "week": relativedelta(days=1, weekday=0)}
    start += (leaps | {"month": relativedelta(months=1, day=1)}).get(day.later, relativedelta())
    start = datetime(day.year, 1, 1) if day.year else start
    found = list(islice(_recurrence(day, start), 1 if day.year else 9))
    if day.number and day.weekdays and found[0].weekday() not in day.weekdays:
        raise ValueError(f"{found[0]:%-d %B %Y} is a {found[0]:%A}")
    return found


def _first(day: Day, start: datetime) -> datetime:
    return _candidates(day, start)[0]


def _first_to_come(day: Day, start: datetime, rule: Rule, now: datetime, is_fixed: bool) -> datetime:
    found = _candidates(day, start)[: 1 if is_fixed else None]
    lasts = ((each, datetime.combine(each, max(rule.clocks), now.tzinfo) + _delta(rule.shift)) for each in found)
    return next((each for each, last in lasts if last > now), found[0])


def _exception(first: Day, last: Day, start: datetime) -> rrule:
    if first == last and not _is_one_date(first):
        return _recurrence(first, start)
    begins = _first(first, start)
    ends = _first(last, begins if last.ahead is None else start)
    return rrule(DAILY, begins, until=ends)


def _end(when: When, timing: Timing, today: datetime) -> datetime | None:
    ends = []
    if when.until:
        begins = today if when.until.ahead is not None else _midnight(timing.first)
        ends.append(datetime.combine(_first(when.until, begins), time.max, timing.first.tzinfo))
    if when.length:
        ends.append(_later(timing.first, when.length) - timedelta(seconds=1))
    if when.count:
        ends.append(timing.firings(when.count)[-1])
    return min(ends, default=None)


def _clocks(when: When, now: datetime, step: int) -> list[time]:
    if step:
        ends = [_clock(text)[0] for text in when.window or when.clocks[:1]] or [time.min]
        first, last = (3600 * each.hour + 60 * each.minute for each in [*ends, time.max][:2])
        if last <= first or step >= 86400:
            raise ValueError("its hours must lie within one day")
        return [(datetime.min + timedelta(seconds=second)).time() for second in range(first, last + 1, step)]
    if when.window:
        raise ValueError("it does not say how often between those hours")
    readings = [_clock(text) for text in when.clocks] or [[USUAL_CLOCK]]
    if len(readings) == 1 and not when.repeats and not when.delay and when.days in ([], [Day(ahead=0)]):
        return [min((each for each in readings[0] if each > now.time()), default=readings[0][0])]
    return sorted({each[0] for each in readings})


def _clock(text: str) -> list[time]:
    """The likelier reading first, where the half of the day is not stated."""
    if text in PARTS_OF_DAY:
        return [time.max.replace(microsecond=0) if text == "midnight" else time(PARTS_OF_DAY[text])]
    amount, side, written, minutes, half = re.findall(
        r"(?:(\w+) (to|past) )?(\d+):?(\d*) ?([ap]?)", text.replace("halb", "half to")
    )[0]
    hour, off = int(written), (FRACTIONS.get(amount) or int(amount or 0)) * (-1 if side == "to" else 1)
    if hour > 24 or (hour > 12 and half == "a"):
        raise ValueError(f"there is no such time as {text}")
    if half and hour <= 12:
        hours = [hour % 12 + 12 * (half == "p")]
    elif written[0] == "0" or hour >= 12:
        hours = [hour % 24]
    else:
        hours = [hour + 12] if hour < EARLIEST_HOUR else [hour, hour + 12]
    return [(datetime(2000, 1, 2, each, int(minutes or 0)) + timedelta(minutes=off)).time() for each in hours]


def _seconds(span: dict[str, int]) -> int:
    return sum(count * SECONDS[unit] for unit, count in span.items()) if span.keys() <= SECONDS.keys() else 0


def _delta(span: dict[str, int]) -> relativedelta:
    return relativedelta(**span)  # type: ignore[arg-type]


def _later(moment: datetime, span: dict[str, int]) -> datetime:
    """Days keep the time on the clock, and hours are counted as they pass."""
    start = moment.astimezone(UTC) if _seconds(span) else moment
    return on_the_clock((start + _delta(span)).astimezone(moment.tzinfo))


def _midnight(moment: datetime) -> datetime:
    return datetime.combine(moment, time())

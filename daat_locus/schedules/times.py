"""Resolves a time in plain English, in a person's zone."""

import calendar
import re
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta

from cronsim import CronSim

from daat_locus.core.errors import Invalid
from daat_locus.core.text import spelled

AMOUNTS = dict(enumerate("one two three four five six seven eight nine ten eleven twelve".split(), 1))
AMOUNTS |= {15: "fifteen", 20: "twenty", 30: "thirty", 40: "forty", 50: "fifty", 60: "sixty", 90: "ninety"}
SPELLED: dict[str, float] = {word: number for number, word in AMOUNTS.items()}
SPELLED |= {"a": 1, "an": 1, "other": 2, "a couple of": 2, "half a": 0.5, "half an": 0.5, "a quarter of an": 0.25}
UNIT_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86400, "w": 604800}
WEEKDAYS = "monday tuesday wednesday thursday friday saturday sunday".split()
MONTHS = "january february march april may june july august september october november december".split()
USUAL_HOURS = {"morning": 8, "afternoon": 15, "evening": 19, "night": 21}
USUAL_HOUR = 9
NEAR_HOURS = 5
SHORTEST_REPEAT = 60
EXAMPLES = 'Give a time such as "in 20 minutes", "tomorrow at 9:00" or "every weekday at 7:30".'

_AMOUNT = rf"\d{{1,6}}(?:\.\d+)?|(?:{'|'.join(sorted(SPELLED, key=len, reverse=True))})\b"
_SPAN = rf"({_AMOUNT})[ -]?(seconds?|secs?|minutes?|mins?|hours?|hrs?|days?|weeks?|[smh])\b( and a half)?"
_SPANS = rf"{_SPAN}(?:,? (?:and )?{_SPAN})*"
_HOUR = rf"(?:\d\d?|{'|'.join(list(SPELLED)[:12])})"
_HALF = r"(?: ?[ap]\.?m\b\.?)"
_WEEKDAY = f"(?:{'|'.join(WEEKDAYS)}|weekday|weekend|workday)"
_WEEKDAYS = rf"{_WEEKDAY}s?(?:(?:,|,? and| to| through) {_WEEKDAY}s?)*"
_MONTH = f"(?:{'|'.join(f'{name}|{name[:3]}' for name in MONTHS)}|sept)"
_DAY = r"\d\d?(?:st|nd|rd|th)?"
_PART = f"(?:{'|'.join(USUAL_HOURS)})"
PIECES = {
    "delay": rf"(?:in|after) {_SPANS}(?: from now|'? time)?|{_SPANS} from now|for {_SPANS}"
    rf"|in (?:{_AMOUNT}) (?:month|year)s?",
    "interval": rf"(?:every|each) (?:{_SPANS}|(?:half[ -])?hour|minute)|hourly|once an hour",
    "repeat": rf"(?:every|each) (?:{_WEEKDAYS}|{_PART}|day|week|month|year)|(?:on )?{_WEEKDAY}s(?:,? and {_WEEKDAY}s)*"
    r"|daily|nightly|weekly|monthly|yearly|once a (?:day|week|month)",
    "date": rf"(?:on )?(?:\d{{4}}-\d\d-\d\d|(?:the )?{_DAY} (?:of )?{_MONTH}\b(?:,? \d{{4}})?"
    rf"|{_MONTH} (?:the )?{_DAY}\b(?![:.]\d)(?:,? \d{{4}})?|the \d\d?(?:st|nd|rd|th)(?: of)?)"
    r"|on \d\d?[/.]\d\d?(?:[/.]\d{2,4})?",
    "day": rf"today|(?:the )?day after tomorrow|tomorrow|next week|(?:on |next |this )?(?:{'|'.join(WEEKDAYS)})",
    "clock": rf"(?:at )?(?:noon|midday|midnight|(?:half past|(?:a )?quarter (?:past|to)) {_HOUR}{_HALF}?"
    rf"|\d\d?(?:[:.]\d\d)?{_HALF}|\d\d?:\d\d(?::\d\d)?)|at {_HOUR}(?:\.\d\d)?(?: o'?clock)?{_HALF}?",
    "part": rf"tonight|(?:in the |this |at )?{_PART}",
}
PIECE = re.compile(
    r"(?<![\w/:.-])(?:" + "|".join(f"(?P<{k}>{v})" for k, v in PIECES.items()) + r")(?![\w-]|\.\w)", re.I
)
# These change a time's meaning. They stay in the phrase, which is then refused.


@dataclass(frozen=True)
class Timing:
    first: datetime
    cron: str = ""
    seconds: int = 0
    """A repeat that the clock on the wall does not affect, unless it is whole days."""

    def after(self, moment: datetime) -> datetime | None:
        """The next time, in the zone of `first`."""
        zone = self.first.tzinfo
        if self.cron:
            return next(CronSim(self.cron, moment.astimezone(zone)), None)
        if not self.seconds:
            return None
        repeats = max(int((moment.timestamp() - self.first.timestamp()) // self.seconds), 0)
        while (
            due := _later(self.first, repeats * self.seconds, self.seconds % 86400 == 0)
        ).timestamp() <= moment.timestamp():
            repeats += 1
        return due


def resolve(phrase: str, now: datetime) -> Timing:
    text = re.sub(r"(?<=\d)t(?=\d)", " ", " ".join(phrase.lower().split()))
    found = [(str(piece.lastgroup), piece[0]) for piece in PIECE.finditer(text)]
    pieces = dict(found)
    if not text:
        raise Invalid("The request gives no time.", EXAMPLES)
    # A word that is passed over, such as a zone or "until", would give a wrong time.
    if not pieces or len(pieces) < len(found) or PIECE.sub("", text).strip(" ,."):
        raise Invalid(f'"{phrase}" is not one time that I can read.', EXAMPLES)
    try:
        timing = _repeating(pieces, now) if {"repeat", "interval"} & pieces.keys() else Timing(_once(pieces, now))
    except (ValueError, OverflowError, StopIteration) as error:
        raise Invalid(f'"{phrase}" cannot be scheduled: {error or "there is no such day"}.', EXAMPLES) from None
    if timing.first.timestamp() <= now.timestamp():
        raise Invalid(f"{spelled(timing.first)} has passed.", EXAMPLES)
    return timing


def _later(moment: datetime, seconds: float, by_wall_clock: bool) -> datetime:
    start = moment if by_wall_clock else moment.astimezone(UTC)
    return (start + timedelta(seconds=seconds)).astimezone(UTC).astimezone(moment.tzinfo)


def _amount(text: str) -> float:
    return SPELLED.get(text) or float(text)


def _seconds(text: str) -> float:
    spans = re.findall(_SPAN, text)
    return sum((_amount(amount) + 0.5 * bool(half)) * UNIT_SECONDS[unit[0]] for amount, unit, half in spans)


def _clocks(pieces: dict[str, str]) -> list[time]:
    """The likelier reading first, where the half of the day is not stated."""
    text, words = pieces.get("clock", ""), " ".join(pieces.values())
    part = next((name for name in USUAL_HOURS if name in words), "")
    if not text or re.search("noon|mid", text):
        return [time(0 if "midnight" in text else 12 if text else USUAL_HOURS.get(part, USUAL_HOUR))]
    written, minutes = re.findall(rf"\b({_HOUR})(?:[:.](\d\d))?", text)[0]
    hour = int(_amount(written))
    if half := re.search(r"([ap])\.?m\b", text):
        hours = [hour % 12 + 12 * (half[1] == "p") if hour <= 12 else hour]
    elif written[0] == "0" or hour > 12:
        hours = [hour]
    elif part:
        hours = [hour % 12 + 12 * (part != "morning" and not (part == "night" and hour % 12 < 5))]
    else:
        hours = [12, 0] if hour == 12 else [hour + 12, hour] if hour < 6 else [hour, hour + 12]
    shift = timedelta(minutes=-15 if "quarter to" in text else 15 if "quarter" in text else 30 * ("half" in text))
    return [(datetime(2000, 1, 2, each, int(minutes or 0)) + shift).time() for each in hours]


def _dates(pieces: dict[str, str], today: date) -> list[date]:
    """The days that may be meant, the nearest first."""
    if text := pieces.get("date"):
        if iso := re.search(r"\d{4}-\d\d-\d\d", text):
            return [date.fromisoformat(iso[0])]
        if re.search(r"\d[/.]\d", text):
            raise ValueError("the day and the month could be either way round, so name the month")
        day, *year = map(int, re.findall(r"\d+", text))
        months = [number for number, name in enumerate(MONTHS, 1) if name[:3] in text] or range(1, 13)
        years = year or range(today.year, today.year + 9)
        return [date(y, m, day) for y in years for m in months if day <= calendar.monthrange(y, m)[1]]
    text = pieces.get("day", "today" if pieces.get("part", "").startswith(("this", "tonight")) else "")
    if named := [number for number, name in enumerate(WEEKDAYS) if name in text]:
        ahead = (named[0] - today.weekday()) % 7
        offsets = [ahead or 7] if "next" in text else [ahead, ahead + 7]
    else:
        offsets = (
            [2]
            if "after" in text
            else [1]
            if "tomorrow" in text
            else [7]
            if "week" in text
            else [0]
            if text
            else [0, 1]
        )
    return [today + timedelta(offset) for offset in offsets]


def _once(pieces: dict[str, str], now: datetime, repeats: bool = False) -> datetime:
    clocks = _clocks(pieces)
    # "7:30" may be a 24-hour time, so it means the evening only when that is near.
    is_far = ":" in pieces.get("clock", "") and "day" not in pieces and clocks[-1].hour - now.hour > NEAR_HOURS
    clocks = clocks[:1] if repeats or is_far else clocks
    if delay := pieces.get("delay"):
        in_days = not re.search(r"\d ?[smh]\b|sec|min|h(ou)?r", delay)
        if re.search("month|year", delay):
            raise ValueError("months and years differ in length, so give a date")
        if {"date", "day"} & pieces.keys() or (len(pieces) > 1 and not in_days):
            raise ValueError("it gives two times")
        moment = _later(now, _seconds(delay), in_days)
        return moment if len(pieces) == 1 else _later(datetime.combine(moment, clocks[0], now.tzinfo), 0, True)
    days = _dates(pieces, now.date())
    # After dark, "tonight at 1" and "midnight" fall on the next date.
    is_small_hours = (
        clocks[0].hour < 5 and "night" in " ".join(pieces.values()) and {"day", "date", "part"} & pieces.keys()
    )
    moments = [
        _later(datetime.combine(day + timedelta(bool(is_small_hours)), clock, now.tzinfo), 0, True)
        for day in days
        for clock in (sorted(clocks) if day == now.date() else clocks[:1])
    ]
    moment = next((each for each in moments if each.timestamp() > now.timestamp()), None) or next(iter(moments))
    if "date" in pieces and any(name in pieces.get("day", "") for name in {*WEEKDAYS} - {WEEKDAYS[moment.weekday()]}):
        raise ValueError(f"that date is a {moment:%A}")
    return moment


def _repeating(pieces: dict[str, str], now: datetime) -> Timing:
    if "delay" in pieces or {"repeat", "interval"} <= pieces.keys():
        raise ValueError("it gives two times")
    if text := pieces.pop("interval", ""):
        seconds = int(_seconds(text) or (1800 if "half" in text else 3600 if "hour" in text else 60))
        if seconds < SHORTEST_REPEAT:
            raise ValueError("a job repeats at most once a minute")
        return Timing(
            _once(pieces, now, True) if pieces else _later(now, seconds, seconds % 86400 == 0), seconds=seconds
        )
    text, clock = pieces["repeat"], _clocks(pieces)[0]
    start = next(iter(_dates(pieces, now.date())))
    named = [WEEKDAYS.index(name) for name in re.findall("|".join(WEEKDAYS), text)]
    if len(named) == 2 and re.search(" to | through ", text):
        named = [(named[0] + step) % 7 for step in range((named[1] - named[0]) % 7 + 1)]
    weekdays = ",".join(str(day + 1) for day in named)
    if re.search("weekday|workday|weekend", text):
        weekdays = "6,7" if "weekend" in text else "1-5"
    elif "week" in text:
        weekdays = str(start.isoweekday())
    day = int(re.findall(r"\d+", pieces["date"])[0]) if "month" in text and "date" in pieces else start.day
    day_of_month = ("L" if day == 31 else day) if re.search("month|year", text) else "*"
    cron = f"{clock.minute} {clock.hour} {day_of_month} {start.month if 'year' in text else '*'} {weekdays or '*'}"
    begins = datetime.combine(start, time(), now.tzinfo) - timedelta(seconds=1) if day_of_month == "*" else now
    return Timing(next(CronSim(cron, max(now, begins))), cron)

"""The typed form of a time, such as "every 2 weeks on Tuesday at 7:00 pm until 3 March". Models write it."""

import calendar
import re
from dataclasses import dataclass, field

from daat_locus.core.errors import Invalid
from daat_locus.core.text import clip

WEEKDAYS = "Monday Tuesday Wednesday Thursday Friday Saturday Sunday".split()
MONTHS = "January February March April May June July August September October November December".split()
PLACES = {"first": 1, "second": 2, "third": 3, "fourth": 4, "fifth": 5, "last": -1, "second-last": -2}
ORDINALS = dict(zip(("1st", "2nd", "3rd", "4th", "5th"), PLACES, strict=False))
NEAR_DAYS = {"today": 0, "tomorrow": 1, "the day after tomorrow": 2}
DAY_SETS = {"weekday": range(5), "weekend": range(5, 7), "day": range(7)}
PARTS_OF_DAY = {"morning": 8, "noon": 12, "afternoon": 15, "evening": 19, "night": 21, "midnight": 0}
FRACTIONS = {"half": 30, "quarter": 15}
EXAMPLES = 'Give a time such as "in 20 minutes", "tomorrow at 9:00" or "every weekday at 7:30 am".'


def _any(*words: str) -> str:
    return f"(?:{'|'.join(sorted(words, key=len, reverse=True))})"


def _several(pattern: str) -> str:
    return f"{pattern}(?:, {pattern}){{0,11}}"


# These patterns both hold a local model to the form and read it back.
WEEKDAY, MONTH = _any(*WEEKDAYS), _any(*MONTHS)
UNIT = _any("second", "minute", "hour", "day", "week", "month", "year")
SPAN = f"[1-9][0-9]{{0,3}} {UNIT}s?(?: [1-9][0-9]? {UNIT}s?)?"
OF_MONTH = f"(?: of {_any(MONTH, 'this month', 'next month', 'every month', 'each month')})?"
DOTTED = "([0-3]?[0-9])[.](0?[1-9]|1[0-2])[.](2[0-9]{3})?"
DAY = _any(
    *NEAR_DAYS,
    f"(?:next )?{WEEKDAY}",
    f"{WEEKDAY} of next week",
    f"{WEEKDAY} to {WEEKDAY}",
    "weekday",
    "weekend",
    f"(?:the )?{_any(*PLACES)} {_any(WEEKDAY, 'weekday', 'day')}{OF_MONTH}",
    f"(?:the )?{_any(*ORDINALS)} {WEEKDAY}{OF_MONTH}",
    f"(?:the )?[1-3]?[0-9](?:st|nd|rd|th)(?: day)?{OF_MONTH}",
    f"(?:{WEEKDAY} )?[1-3]?[0-9](?:st|nd|rd|th)? {MONTH}(?: 2[0-9]{{3}})?",
    f"{WEEKDAY} (?:the )?[1-3]?[0-9](?:st|nd|rd|th)",
    DOTTED,
)
# Several languages count a half hour towards the next hour. A small model can copy that, and cannot work it out.
HOUR, OFF_THE_HOUR = "[0-2]?[0-9]", f"(?:{_any(*FRACTIONS, '[12]?[05]')} (?:to|past)|halb) "
CLOCK = _any(*PARTS_OF_DAY, f"(?:{OFF_THE_HOUR}{HOUR}|{HOUR}(?::[0-5][0-9])?)(?: [ap]m)?")
CLAUSES = {
    "every": f"every {_any(SPAN, UNIT, _several(DAY))}",
    "on": f"on {_several(f'(?:{DAY}|[1-3]?[0-9])')}",
    "in": f"in {SPAN}",
    "at": f"at {_several(CLOCK)}",
    "shift": f"{SPAN} (?:before|after)(?: {DAY})?",
    "move": f"{SPAN} (?:earlier|later)",
    "between": f"between {CLOCK} and {CLOCK}",
    "from": f"from (?:{DAY}|{MONTH}|now)",
    "until": f"until {DAY}",
    "for": f"for {SPAN}",
    "times": "[1-9][0-9]{0,2} times",
    "during": f"during {_several(f'{MONTH}(?: to {MONTH})?')}",
    "except": f"except {_several(_any(f'{MONTH}(?: to {MONTH})?', f'{DAY}(?: to {DAY})?'))}",
    "zone": "zone [A-Z][A-Za-z_]{1,20}(?:/[A-Z][A-Za-z_]{1,20})?",
}
_CLAUSE = _any(*CLAUSES.values())
PATTERN = f"(?:{_CLAUSE}|{_several(DAY)})(?: {_CLAUSE}){{0,6}}"
LONGEST = 400


@dataclass(frozen=True)
class Day:
    """One day, or a kind of day. What is unset is not narrowed."""

    weekdays: tuple[int, ...] = ()
    place: int = 0
    """Which of those weekdays in its month. The last is -1."""
    number: int = 0
    month: int = 0
    year: int = 0
    ahead: int | None = None
    """Days from today."""
    later: str = ""
    """"day", "week" or "month", if it is not in the present one."""


@dataclass
class When:
    every: dict[str, int] = field(default_factory=dict)
    """By unit, in the plural."""
    repeats: bool = False
    days: list[Day] = field(default_factory=list)
    delay: dict[str, int] = field(default_factory=dict)
    clocks: list[str] = field(default_factory=list)
    shift: dict[str, int] = field(default_factory=dict)
    move: dict[str, int] = field(default_factory=dict)
    """From the time of the schedule that this one replaces."""
    window: list[str] = field(default_factory=list)
    start: Day | None = None
    until: Day | None = None
    length: dict[str, int] = field(default_factory=dict)
    count: int = 0
    months: list[int] = field(default_factory=list)
    skipped_months: list[int] = field(default_factory=list)
    skipped: list[tuple[Day, Day]] = field(default_factory=list)
    """The first and last day of each exception."""
    zone: str = ""


def parse(text: str) -> When:
    when = When(repeats=bool(re.search("of (every|each) month", text)))
    for kind, clause in clauses(text).items():
        _fill(when, kind, clause, clause.partition(" ")[2])
    when.days = list(dict.fromkeys(when.days))
    when.repeats |= bool(when.start and when.until and when.clocks)  # each day from the one to the other
    if re.fullmatch(f"{SPAN} after", text):
        when.delay, when.shift = when.shift, {}
    return when


def is_typed(text: str) -> bool:
    return _clauses(text) is not None


def clauses(text: str) -> dict[str, str]:
    """By their kinds. No word is passed over, since that would give a wrong time."""
    if (found := _clauses(text)) is None:
        raise Invalid(f'"{clip(text, 100)}" is not a time that I can read.', EXAMPLES)
    return found


def _clauses(text: str) -> dict[str, str] | None:
    return _split(text) or _split(f"on {text}") if 0 < len(text) <= LONGEST else None


def _split(text: str) -> dict[str, str] | None:
    if not text:
        return {}
    for kind, pattern in CLAUSES.items():
        found = re.match(f"({pattern})(?: (?={_CLAUSE}(?: |$))|$)", text)
        if found and (rest := _split(text[found.end() :])) is not None and kind not in rest:
            return {kind: found[1]} | rest
    return None


def _fill(when: When, kind: str, clause: str, value: str) -> None:
    match kind:
        case "every":
            when.repeats = True
            if re.fullmatch(_any(SPAN, UNIT), value):
                when.every = _span(value)
            else:
                when.days += _days(value)
        case "on":
            when.days += _days(value)
        case "in":
            when.delay = _span(value)
        case "at":
            when.clocks = value.split(", ")
        case "shift":
            span, side, day = re.split(" (before|after) ?", clause, maxsplit=1)
            when.shift = _span(span, -1 if side == "before" else 1)
            when.days += [_day(day)] if day else []
        case "move":
            when.move = _span(clause, -1 if clause.endswith("earlier") else 1)
        case "between":
            when.window = value.split(" and ")
        case "from":
            when.start = None if value == "now" else _day(f"1 {value}" if value in MONTHS else value)
        case "until":
            when.until = _day(value)
        case "for":
            when.length = _span(value)
        case "times":
            when.count = int(clause.split()[0])
        case "during":
            when.months = [month for each in value.split(", ") for month in _months(each)]
        case "except":
            for each in value.split(", "):
                if each.split()[0] in MONTHS:
                    when.skipped_months += _months(each)
                else:
                    ends = [each] if re.fullmatch(DAY, each) else each.split(" to ", 1)
                    when.skipped.append((_day(ends[0]), _day(ends[-1])))
        case "zone":
            when.zone = value


def _span(text: str, sign: int = 1) -> dict[str, int]:
    return {f"{unit}s": sign * int(count or 1) for count, unit in re.findall(f"(?:([0-9]+) )?({UNIT})", text)}


def _run(names: list[str], text: str) -> list[int]:
    """The positions from the first name in the text to the last, perhaps round the end."""
    found = [names.index(word) for word in text.split() if word in names]
    return [(found[0] + step) % len(names) for step in range((found[-1] - found[0]) % len(names) + 1)] if found else []


def _months(text: str) -> list[int]:
    return [position + 1 for position in _run(MONTHS, text)]


def _days(text: str) -> list[Day]:
    """In "2nd, 4th Tuesday", both are Tuesdays."""
    *earlier, last = text.split(", ")
    place, _, rest = last.removeprefix("the ").partition(" ")
    if place in ORDINALS and re.match(WEEKDAY, rest):
        earlier = [f"{each} {rest}" if each.removeprefix("the ") in ORDINALS else each for each in earlier]
    return [_day(each) for each in (*earlier, last)]


def _day(text: str) -> Day:
    text = re.sub(f"(?<![0-9]){_any(*ORDINALS)}(?= {WEEKDAY})", lambda found: ORDINALS[found[0]], text)
    if text in NEAR_DAYS:
        return Day(ahead=NEAR_DAYS[text])
    if dotted := re.fullmatch(DOTTED, text):
        text = f"{int(dotted[1])} {MONTHS[int(dotted[2]) - 1]} {dotted[3] or ''}".strip()
    words, month = text.removeprefix("the ").split(), next(iter(_months(text)), 0)
    number, year, *_ = [*map(int, re.findall("[0-9]+", text)), 0, 0]
    if re.search("[0-9]", text) and not 0 < number <= (calendar.monthrange(year or 2000, month)[1] if month else 31):
        raise Invalid(f"There is no such day as {text}.")
    place = PLACES.get(words[0], 0)
    weekdays = _run(WEEKDAYS, text) or list(DAY_SETS.get(words[bool(place)], range(0)))
    later = "day" if words[0] == "next" else words[-1] if "next" in words else ""
    return Day(tuple(weekdays), place, number, month, year, later=later)

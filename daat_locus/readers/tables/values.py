"""Gives a column of text its type. A column that could be read in two ways is refused, not guessed."""

import functools
import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from datetime import date, timedelta
from typing import Any

UNCOMPUTED = "#FORMULA"
BLANKS = frozenset({"", "-", "–", "—", "n/a", "na", "nan", "null", "none", "\\n"})
ERROR = re.compile(r"#(N/A|[A-Z/0]+[!?])")
TRUTH = {"true": 1, "false": 0}
CODES = "USD EUR GBP CHF JPY CNY RMB CAD AUD NZD SEK NOK DKK PLN CZK HUF INR SGD HKD BRL MXN ZAR KRW TRY".split()
SIGNS = {"€": "EUR", "£": "GBP", "₹": "INR", "₩": "KRW", "zł": "PLN", "Kč": "CZK", "元": "CNY"}
CURRENCY = re.compile(rf"(?:US|R|A|C)?\$|[¥￥]|kr\.?|{'|'.join([*SIGNS, *CODES])}")
SPACING = re.compile(r"[\s'’%]")
MARKER = re.compile(r"(?i:CR|DR)\.?$|(?<=\s)[SH]$")
POINT = re.compile(r"[-+]?(?:(?:\d+|[1-9]\d{0,2}(?:,\d{2,3})*,\d{3})(?:\.\d*)?|\.\d+)(?:[eE][-+]?\d+)?")
COMMA = re.compile(r"[-+]?(?:\d+|[1-9]\d{0,2}(?:\.\d{3})+)(?:,\d+)?(?:[eE][-+]?\d+)?")
PLAIN = re.compile(r"-?(?:0|[1-9]\d{0,17})(?:\.\d\d?)?")
TIME = re.compile(r"(?:,?\s+|T)(\d\d?):(\d\d)(?::(\d\d)(?:\.\d+)?)?\s*([AaPp][Mm])?\s*(?:Z|UTC|[-+]\d\d:?\d\d)?$")
YEAR_FIRST = re.compile(r"(\d{4})[-/.年](\d\d?)[-/.月](\d\d?)日?")
YEAR_LAST = re.compile(r"(\d\d?)([-/.])(\d\d?)\2(\d{4}|\d\d)")
NAMED_MONTH = re.compile(
    r"(?:(\d\d?)(?:st|nd|rd|th)?\.?[ -])?([^\W\d_]{3,9})\.?(?: (\d\d?)(?:st|nd|rd|th)?,?)?[ -](\d{4}|\d\d)"
)
# How the months begin in English, German, French, Spanish, Italian and Dutch.
MONTHS = (
    "jan ene gen|feb fév fev|mar mär mrt maa|apr avr abr|may mai mag mei|jun juin giu|jul juil lug|aug aoû aou ago|"
    "sep set|oct okt ott|nov|dec dez déc dic"
).split("|")
DATE_TITLE = re.compile(r"(?i)date|datum|fecha|\bday\b|\bdata\b|日期|posted|booked")
SERIALS, SERIAL_ZERO = range(20_000, 60_000), date(1899, 12, 30)


@dataclass(frozen=True)
class Habits:
    """What the rest of a file shows of how it writes numbers and dates."""

    decimal_mark: str = ""
    separator: str = ""
    is_day_first: bool | None = None


@dataclass
class Typed:
    kind: str = "text"
    values: dict[str, Any] = field(default_factory=dict)
    """The value of each distinct spelling."""
    doubt: str = ""
    note: str = ""
    """What was assumed or passed over."""
    currencies: dict[str, str] = field(default_factory=dict)
    """That of each spelling, if the column has several."""


def habits_of(cells: Iterable[str], separator: str) -> Habits:
    marks, orders = set(), set()
    for cell in cells:
        number = _bare(cell)
        if bool(is_point := POINT.fullmatch(number)) != bool(COMMA.fullmatch(number)):
            marks.add("." if is_point else ",")
        elif YEAR_LAST.match(cell.strip()):
            first, second = (_day(cell.strip(), order) for order in (True, False))
            orders |= {bool(first)} if bool(first) != bool(second) else set()
    return Habits(marks.pop() if len(marks) == 1 else "", separator, orders.pop() if len(orders) == 1 else None)


def is_blank(cell: str) -> bool:
    return cell.strip().casefold() in BLANKS


@functools.lru_cache(4096)
def kind_of(cell: str) -> str:
    """Of one cell by itself: "number", "date", "text", or nothing if it is blank."""
    if is_blank(cell) or ERROR.fullmatch(cell) or cell == UNCOMPUTED:
        return ""
    if _day(cell.strip(), True) or _day(cell.strip(), False):
        return "date"
    return "number" if POINT.fullmatch(number := _bare(cell)) or COMMA.fullmatch(number) else "text"


def classify(spellings: Collection[str], habits: Habits = Habits(), title: str = "") -> Typed:
    filled = {text: stripped for text in spellings if (stripped := text.strip()).casefold() not in BLANKS}
    errors = [filled.pop(text) for text in [text for text in filled if text[0] == "#" and ERROR.fullmatch(text)]]
    if UNCOMPUTED in filled:
        doubt = "has a formula that was saved without its value. Open the file in a spreadsheet program and save it"
        return Typed("text", filled, doubt)
    typed = (_truths(filled) or _numbers(filled, habits) or _dates(filled, habits)) if filled else None
    if not typed:
        return Typed("text", {text: text.strip() or None for text in spellings})
    if typed.kind == "number" and DATE_TITLE.search(title) and all(int(n) in SERIALS for n in typed.values.values()):
        typed = Typed("date", {text: str(SERIAL_ZERO + timedelta(int(n))) for text, n in typed.values.items()})
    typed.note += f" has cells with the error {errors[0]}, which were taken as empty" if errors else ""
    return typed


def _truths(cells: dict[str, str]) -> Typed | None:
    if all(cell.casefold() in TRUTH for cell in cells.values()):
        return Typed("boolean", {text: TRUTH[cell.casefold()] for text, cell in cells.items()})
    return None


def _bare(cell: str) -> str:
    cell = SPACING.sub("", CURRENCY.sub("", MARKER.sub("", cell.strip()))).replace("−", "-").replace("–", "-")
    if cell.startswith("(") and cell.endswith(")"):
        return f"-{cell[1:-1]}"
    return f"-{cell[:-1]}" if cell.endswith("-") else cell


def _numbers(cells: dict[str, str], habits: Habits) -> Typed | None:
    if all(map(PLAIN.fullmatch, cells.values())):
        return Typed("number", {text: float(cell) if "." in cell else int(cell) for text, cell in cells.items()})
    bare = {}
    for text, cell in cells.items():
        bare[text] = number = cell if cell.isdigit() else _bare(cell)
        is_code = number.isdigit() and ((number[0] == "0" and len(number) > 2) or len(number) > 18)
        is_phone = cell[0] in "+0" and " " in cell and number.lstrip("+").isdigit() and len(number) > 7
        if is_code or is_phone or not (POINT.fullmatch(number) or COMMA.fullmatch(number)):
            return None
    mark, note = _decimal_mark(cells, bare, habits)
    if not mark:
        return Typed("text", dict(cells), note)
    plain = {t: n.replace(",", "") if mark == "." else n.replace(".", "").replace(",", ".") for t, n in bare.items()}
    typed = Typed(
        "number", {text: int(n) if n.lstrip("+-").isdigit() else float(n) for text, n in plain.items()}, note=note
    )
    _apply_markers(cells, typed)
    signs = {text: SIGNS.get(found[0], found[0]) for text, cell in cells.items() if (found := CURRENCY.search(cell))}
    typed.currencies = signs if len({sign.replace("$", "USD") for sign in signs.values()}) > 1 else {}
    return typed


def _decimal_mark(cells: dict[str, str], bare: dict[str, str], habits: Habits) -> tuple[str, str]:
    """The mark and what was assumed, or else no mark and the doubt."""
    with_point, with_comma = (all(map(form.fullmatch, bare.values())) for form in (POINT, COMMA))
    odd = next((cells[text] for text, number in bare.items() if "," in number or "." in number), None)
    if with_point != with_comma or not odd:
        return "." if with_point else ",", ""
    if with_point and habits.decimal_mark:
        return habits.decimal_mark, ""
    if with_point and "," not in odd:
        return (
            (",", f' has "{odd}", where the point was taken to mark thousands')
            if habits.separator == ";"
            else (".", "")
        )
    # "1,250" beside a plain "980" is a thousands mark: decimals would be on both.
    if with_point and habits.separator != ";" and any(number.lstrip("-").isdigit() for number in bare.values()):
        return ".", ""
    if with_point and habits.separator == ",":
        return ".", f' has "{odd}", where the comma was taken to mark thousands'
    return "", f'has "{odd}", where the mark could be for decimals or thousands. Save it without thousands marks'


def _apply_markers(cells: dict[str, str], typed: Typed) -> None:
    """A debit is negative. Where only credits are marked, as on a card's statement, they count against the rest."""
    marks = {text: found[0][0].upper() for text, cell in cells.items() if (found := MARKER.search(cell))}
    debits = [text for text, mark in marks.items() if mark in "DS"]
    against = debits or (list(marks) if len(marks) < len(cells) and min(typed.values.values()) >= 0 else [])
    for text in against:
        typed.values[text] = -abs(typed.values[text])
    typed.note += f' has "{cells[against[0]]}", which was taken as negative' if against else ""


def _day(cell: str, is_day_first: bool) -> str:
    """In ISO form, with its time if it has one. Nothing if it is no date."""
    if not 5 < len(cell) < 40:
        return ""
    clock = ""
    if ":" in cell and (time := TIME.search(cell)):
        hour = int(time[1]) % 12 + 12 * (time[4].lower() == "pm") if time[4] else int(time[1])
        cell, clock = cell[: time.start()], f" {hour:02}:{time[2]}:{time[3] or '00'}"
    if found := YEAR_FIRST.fullmatch(cell):
        year, month, day = map(int, found.groups())
    elif found := YEAR_LAST.fullmatch(cell):
        is_day_first |= found[2] == "."
        (day, month), year = map(int, found.group(1, 3) if is_day_first else found.group(3, 1)), int(found[4])
    elif (found := NAMED_MONTH.fullmatch(cell)) and bool(found[1]) != bool(found[3]):
        month = next((n for n, starts in enumerate(MONTHS, 1) if found[2].lower().startswith(tuple(starts.split()))), 0)
        day, year = int(found[1] or found[3]), int(found[4])
    else:
        return ""
    try:
        return f"{date(year + (2000 if year < 69 else 1900 if year < 100 else 0), month, day)}{clock}".removesuffix(
            " 00:00:00"
        )
    except ValueError:
        return ""


def _dates(cells: dict[str, str], habits: Habits) -> Typed | None:
    def reading(is_day_first: bool) -> dict[str, str]:
        found = {}
        for text, cell in cells.items():
            found[text] = _day(cell, is_day_first)
            if not found[text]:
                return {}
        return found

    day_first = reading(True)
    month_first = reading(False) if any(map(YEAR_LAST.match, cells.values())) else day_first
    if not (day_first and month_first) or day_first == month_first:
        return Typed("date", day_first or month_first) if day_first or month_first else None
    if habits.is_day_first is not None:
        return Typed("date", day_first if habits.is_day_first else month_first)
    odd = next(text for text in cells if day_first[text] != month_first[text])
    return Typed("text", dict(cells), f'has "{odd}", which could be day or month first. Save dates as YYYY-MM-DD')

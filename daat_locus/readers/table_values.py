"""Gives a column of text its type. A column that could be read in two ways is refused, not guessed."""

import re
from collections.abc import Collection
from dataclasses import dataclass, field
from datetime import date, datetime
from typing import Any

BLANKS = frozenset({"", "-", "–", "—", "n/a", "na", "#n/a", "nan", "null", "none"})
TRUTH = {"true": 1, "false": 0}
DECORATION = re.compile(r"[\s'’$€£¥₹%]|\b(?:USD|EUR|GBP|CHF)\b")
POINT = re.compile(r"[-+]?(?:(?:\d+|[1-9]\d{0,2}(?:,\d{2,3})*,\d{3})(?:\.\d*)?|\.\d+)(?:[eE][-+]?\d+)?")
COMMA = re.compile(r"[-+]?(?:\d+|[1-9]\d{0,2}(?:\.\d{3})+)(?:,\d+)?(?:[eE][-+]?\d+)?")
DAY_FIRST = ("%d/%m/%Y", "%d.%m.%Y", "%d-%m-%Y", "%d/%m/%y", "%d.%m.%y")
MONTH_FIRST = ("%m/%d/%Y", "%m-%d-%Y", "%m/%d/%y")
PLAIN_DATES = ("%Y-%m-%d", "%Y/%m/%d", "%d %b %Y", "%d %B %Y", "%b %d, %Y", "%B %d, %Y", "%d-%b-%Y", "%d-%b-%y")


@dataclass
class Typed:
    kind: str = "text"
    values: dict[str, Any] = field(default_factory=dict)
    """The value of each distinct spelling."""
    doubt: str = ""


def classify(spellings: Collection[str]) -> Typed:
    filled = {text: stripped for text in spellings if (stripped := text.strip()).casefold() not in BLANKS}
    typed = (_truths(filled) or _numbers(filled) or _dates(filled)) if filled else None
    return typed or Typed("text", {text: text.strip() or None for text in spellings})


def _truths(cells: dict[str, str]) -> Typed | None:
    if all(cell.casefold() in TRUTH for cell in cells.values()):
        return Typed("boolean", {text: TRUTH[cell.casefold()] for text, cell in cells.items()})
    return None


def _bare(cell: str) -> str:
    cell = DECORATION.sub("", cell).replace("−", "-")
    if cell.startswith("(") and cell.endswith(")"):
        return f"-{cell[1:-1]}"
    return f"-{cell[:-1]}" if cell.endswith("-") else cell


def _numbers(cells: dict[str, str]) -> Typed | None:
    bare = {}
    for text, cell in cells.items():
        bare[text] = number = cell if cell.isdigit() else _bare(cell)
        is_code = number.isdigit() and ((number[0] == "0" and len(number) > 2) or len(number) > 18)
        if is_code or not (POINT.fullmatch(number) or COMMA.fullmatch(number)):
            return None
    with_point = all(map(POINT.fullmatch, bare.values()))
    with_comma = all(map(COMMA.fullmatch, bare.values()))
    odd = next((cells[text] for text, number in bare.items() if "," in number), None)
    if with_point == with_comma and odd:
        # "1,250" beside a plain "980" is a thousands mark: decimals would be on both.
        grouped = with_point and any(number.lstrip("-").isdigit() for number in bare.values())
        if not grouped:
            doubt = f'has "{odd}", where the comma could mark decimals or thousands. Save it without thousands marks'
            return Typed("text", dict(cells), doubt)
    plain = {t: n.replace(",", "") if with_point else n.replace(".", "").replace(",", ".") for t, n in bare.items()}
    return Typed("number", {text: int(n) if n.lstrip("+-").isdigit() else float(n) for text, n in plain.items()})


def _parse_all(cells: dict[str, str], layout: str) -> dict[str, date] | None:
    try:
        return {text: datetime.strptime(cell, layout).date() for text, cell in cells.items()}
    except ValueError:
        return None


def _dates(cells: dict[str, str]) -> Typed | None:
    readings = [found for layout in (*PLAIN_DATES, *DAY_FIRST, *MONTH_FIRST) if (found := _parse_all(cells, layout))]
    if not readings:
        return None
    if odd := next((text for text in cells if readings[0][text] != readings[-1][text]), None):
        return Typed("text", dict(cells), f'has "{odd}", which could be day or month first. Save dates as YYYY-MM-DD')
    return Typed("date", {text: day.isoformat() for text, day in readings[0].items()})

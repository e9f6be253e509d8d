"""Tools for arithmetic, dates and tables."""

import calendar
import csv
import io
from datetime import date, datetime, timedelta
from typing import Any, Literal
from zoneinfo import ZoneInfo

from daat_locus.core.errors import Invalid
from daat_locus.core.tool import NOTHING_FOUND, Arguments, Day, Effect, Expression, Sql, TableFile, ToolResult, tool
from daat_locus.core.words import counted, fenced
from daat_locus.sandbox.workspace import Workspace
from daat_locus.tools.child import in_child


class Calculate(Arguments):
    expression: Expression


@tool(Effect.READS)
async def calculate(args: Calculate, workspace: Workspace) -> ToolResult:
    """Do arithmetic: + - * / % **, sqrt, round, mean, median, min, max, factorial, gcd, log."""
    value = await in_child(workspace, "arithmetic", args.expression)
    return ToolResult(value, f"`{args.expression}` = {value}")


def _now(workspace: Workspace) -> datetime:
    return datetime.now().astimezone(ZoneInfo(workspace.timezone) if workspace.timezone else None)


def _day(text: str, workspace: Workspace) -> date:
    try:
        return _now(workspace).date() if text == "today" else date.fromisoformat(text)
    except ValueError:
        raise Invalid(f"{text} is not a date.", 'Write it as YYYY-MM-DD, or "today".') from None


def _spelled(day: date) -> str:
    return f"{day:%A}, {day.day} {day:%B %Y} ({day})"


class DaysBetween(Arguments):
    start: Day
    end: Day


@tool(Effect.READS)
async def days_between(args: DaysBetween, workspace: Workspace) -> ToolResult:
    """Count the days and weeks between two dates, each YYYY-MM-DD or "today"."""
    start, end = sorted((_day(args.start, workspace), _day(args.end, workspace)))
    days = (end - start).days
    weeks = counted(days // 7, "week") + (f" and {counted(days % 7, 'day')}" if days % 7 else "")
    return ToolResult(
        str(days), f"From {start} to {end} is {counted(days, 'day')}" + (f" ({weeks})." if days > 6 else ".")
    )


class AddToDate(Arguments):
    date: Day
    amount: int
    unit: Literal["days", "weeks", "months", "years"]
    direction: Literal["after", "before"]


@tool(Effect.READS)
async def add_to_date(args: AddToDate, workspace: Workspace) -> ToolResult:
    """Find the date some time after or before another."""
    start = _day(args.date, workspace)
    amount = -abs(args.amount) if args.direction == "before" else args.amount
    try:
        if args.unit in ("days", "weeks"):
            day = start + timedelta(**{args.unit: amount})
        else:
            year, month = divmod(start.year * 12 + start.month - 1 + amount * (12 if args.unit == "years" else 1), 12)
            day = date(year, month + 1, min(start.day, calendar.monthrange(year, month + 1)[1]))
    except (OverflowError, ValueError):
        raise Invalid("That date is outside the calendar.") from None
    shift = f"{counted(abs(amount), args.unit[:-1])} {'before' if amount < 0 else 'after'}"
    return ToolResult(str(day), f"{shift} {start} is {_spelled(day)}.")


class Weekday(Arguments):
    date: Day


@tool(Effect.READS)
async def weekday(args: Weekday, workspace: Workspace) -> ToolResult:
    """Name a date's day of the week. For "today", also give the date and time."""
    text = _spelled(_day(args.date, workspace))
    return ToolResult(
        text, f"It is {_now(workspace):%H:%M %Z} on {text}." if args.date == "today" else f"That is {text}."
    )


class QueryTable(Arguments):
    path: TableFile
    sql: Sql


def _cell(value: Any) -> str:
    return "" if value is None else f"{round(value, 8):.15g}" if isinstance(value, float) else str(value)


@tool(Effect.READS)
async def query_table(args: QueryTable, workspace: Workspace) -> ToolResult:
    """Run a SQLite query on a CSV, TSV, JSON or xlsx file, whose table is named t."""
    found = await in_child(workspace, "table", str(workspace.file(args.path)), args.sql)
    rows = [[_cell(value) for value in row] for row in found["rows"]]
    source = f"From `{args.sql}` on {args.path}. {found['note']}".strip()
    if not any(map(any, rows)):
        return ToolResult(NOTHING_FOUND, f"No rows match.\n\n{source}")
    if len(rows) == 1 and len(rows[0]) == 1:
        return ToolResult(rows[0][0], f"**{rows[0][0]}**\n\n{source}")
    table = io.StringIO()
    csv.writer(table, lineterminator="\n").writerows([found["columns"], *rows])
    text = table.getvalue().rstrip("\n")
    if found["count"] > len(rows):
        text += f"\n[Cut: the first {len(rows)} of {found['count']} rows.]"
    return ToolResult(text, f"{fenced(text)}\n\n{source}")

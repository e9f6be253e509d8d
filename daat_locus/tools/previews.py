"""A short view of a file: enough to answer from, or to write a call that fits it."""

import asyncio
import re
from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from typing import Any
from zoneinfo import ZoneInfo

from daat_locus.core.errors import Problem
from daat_locus.core.names import SHEETS, TABLES
from daat_locus.core.plan import Preview, Step
from daat_locus.core.text import clip, counted
from daat_locus.core.tool import Occasion
from daat_locus.readers.document import Options
from daat_locus.readers.documents import ARCHIVES
from daat_locus.rehearsal.workspace import Workspace
from daat_locus.search import files
from daat_locus.search.passages import GAP, excerpt
from daat_locus.tools.child import in_child
from daat_locus.tools.text_files import is_converted, read_text

ROOM, FOLDER_ROOM = 900, 1000
# Of a table that is not shown whole, the columns say most.
WHOLE_TABLE, TABLE_ROOM = 520, 320
LISTED, LISTED_LINE = 200, 70
LISTED_VALUES = 8
NEGATIVE = re.compile(r'[,;\t]"?-[0-9]')


def reading_of(name: str) -> Step:
    return Step(tool="read", args={"path": name})


async def preview(workspace: Workspace, name: str, occasion: Occasion, room: int = ROOM, raw: bool = True) -> Preview:
    text, omitted = await read_text(workspace, name, Options(zone=occasion.timezone), raw)
    is_table = name.lower().endswith(TABLES)
    if len(text) > (WHOLE_TABLE if is_table else room):
        room = min(room, TABLE_ROOM) if is_table else room * 2 // 3
    shown = await asyncio.to_thread(excerpt, text, occasion.request, room, 3)
    is_whole, lines = shown == text.strip("\n"), text.count("\n") + (not text.endswith("\n"))
    size = "" if is_whole else f" (part of {counted(lines, 'line')})"
    described = ""
    if is_table and (not is_whole or name.lower().endswith(SHEETS) or (not raw and NEGATIVE.search(text))):
        with suppress(Problem):
            tables = await in_child(workspace, "tables.queries.describe", [name])
            sided = tables if raw else _by_side(tables)
            described = _described(name, sided, occasion.request)
            if sided != tables and not is_whole:
                shown = ",".join(column["name"] for column in sided[0]["columns"]) + f"\n{GAP}"
    parts = [f"{name}{size}:", shown or "(empty)", omitted, described]
    return Preview(
        path=name,
        text="\n".join(filter(None, parts)),
        omitted="" if name.lower().endswith(ARCHIVES) else omitted,  # those are mostly named to be unpacked
        is_whole=is_whole and not is_converted(name, raw),
        rest=None if is_whole or is_table else reading_of(name),
    )


def listing(workspace: Workspace, pattern: str, occasion: Occasion, names: list[str] | None = None) -> str:
    names = names or workspace.matching(pattern)
    if len(names) > min(LISTED, occasion.room // LISTED_LINE):
        return f"{counted(len(names), 'file')}: {', '.join(files.outline(names, occasion.room, []))}"
    lines, now = [f"{counted(len(names), 'file')} in {pattern}"], datetime.now(ZoneInfo(occasion.timezone))
    for name in names:
        with suppress(Problem, OSError):
            size, nanoseconds = workspace.size_and_time(name)
            day = datetime.fromtimestamp(nanoseconds / 1e9, now.tzinfo).date()
            age = f"{counted((now.date() - day).days, 'day')} old" if day != now.date() else "today"
            lines.append(f"{name}, {size} bytes, {age}" + f" ({day})" * (day != now.date()))
    return "\n".join(lines)


def folder_preview(workspace: Workspace, name: str, occasion: Occasion) -> Preview:
    """Its own files, or if it has none, those beneath it."""
    own = list(workspace.walk(workspace.paths.readable(name), deep=False))
    return Preview(path=name, text=listing(workspace, name.rstrip("/"), replace(occasion, room=FOLDER_ROOM), own))


async def columns(workspace: Workspace, name: str, request: str, by_side: bool = False) -> str:
    tables = await in_child(workspace, "tables.queries.describe", [name])
    return _described(name, _by_side(tables) if by_side else tables, request)


def _by_side(tables: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """Shown a column of signed amounts anywhere, a small model gives a balance for what was spent."""
    return [
        table | {"columns": [side for each in table["columns"] for side in each.get("sides", [each])]}
        for table in tables
    ]


def _described(name: str, tables: list[dict[str, Any]], request: str) -> str:
    def described(column: dict[str, Any]) -> str:
        values: list[str] = column["values"]
        if column["kind"] in ("number", "date") and values:
            return f"{column['name']} ({values[0]} to {values[-1]})"
        values = sorted(values, key=lambda value: value.casefold() not in request.casefold())
        few = values if len(values) <= LISTED_VALUES else [*values[:2], "…"]
        return f"{column['name']} ({', '.join(clip(value, 24) for value in few)})"

    titles = [f" of '{name}#{table['sheets'][0]}'" * (len(tables) > 1) for table in tables]
    lines = (
        f"Columns{title}: {', '.join(map(described, table['columns']))}"
        for title, table in zip(titles, tables, strict=True)
    )
    return "\n".join(clip(line, 900) for line in list(lines)[:6])

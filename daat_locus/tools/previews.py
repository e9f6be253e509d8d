"""A short view of a file: enough to answer from, or to write a call that fits it."""

import asyncio
from contextlib import suppress
from typing import Any

from daat_locus.core.errors import Problem
from daat_locus.core.plan import Preview, Step
from daat_locus.core.text import clip, counted
from daat_locus.core.tool import Occasion
from daat_locus.readers.document import Options
from daat_locus.readers.documents import ARCHIVES, SHEETS
from daat_locus.rehearsal.workspace import Workspace
from daat_locus.search.passages import excerpt
from daat_locus.tools.child import in_child
from daat_locus.tools.text_files import is_converted, read_text

ROOM = 700
TABLE_ROOM = 320
TABLES = (".csv", ".tsv", *SHEETS)
LISTED_VALUES = 8


def reading_of(name: str) -> Step:
    return Step(tool="read", args={"path": name})


async def preview(workspace: Workspace, name: str, occasion: Occasion, room: int = ROOM, raw: bool = True) -> Preview:
    text, omitted = await read_text(workspace, name, Options(zone=occasion.timezone), raw)
    is_table = name.lower().endswith(TABLES)
    shown = await asyncio.to_thread(excerpt, text, occasion.request, min(room, TABLE_ROOM) if is_table else room, 3)
    is_whole, lines = shown == text.strip("\n"), text.count("\n") + (not text.endswith("\n"))
    size = "" if is_whole else f" (part of {counted(lines, 'line')})"
    parts = [f"{name}{size}:", shown or "(empty)", omitted]
    if is_table and (not is_whole or name.lower().endswith(SHEETS)):
        with suppress(Problem):
            parts.append(await columns(workspace, name, occasion.request))
    return Preview(
        path=name,
        text="\n".join(filter(None, parts)),
        omitted="" if name.lower().endswith(ARCHIVES) else omitted,  # those are mostly named to be unpacked
        is_whole=is_whole and not is_converted(name, raw),
        rest=None if is_whole or is_table else reading_of(name),
    )


async def columns(workspace: Workspace, name: str, request: str) -> str:
    def described(column: dict[str, Any]) -> str:
        values: list[str] = column["values"]
        if column["kind"] in ("number", "date") and values:
            return f"{column['name']} ({values[0]} to {values[-1]})"
        values = sorted(values, key=lambda value: value.casefold() not in request.casefold())
        few = values if len(values) <= LISTED_VALUES else [*values[:2], "…"]
        return f"{column['name']} ({', '.join(clip(value, 24) for value in few)})"

    tables = await in_child(workspace, "tables.queries.describe", [name])
    titles = [f" of '{name}#{table['sheets'][0]}'" * (len(tables) > 1) for table in tables]
    lines = (
        f"Columns{title}: {', '.join(map(described, table['columns']))}"
        for title, table in zip(titles, tables, strict=True)
    )
    return "\n".join(clip(line, 900) for line in list(lines)[:6])

"""A short view of a file: enough to answer from, or to write a call that fits it."""

import asyncio
from contextlib import suppress
from typing import Any

from daat_locus.core.errors import Problem
from daat_locus.core.text import clip, counted
from daat_locus.rehearsal.workspace import Workspace
from daat_locus.search.passages import excerpt
from daat_locus.tools.child import in_child
from daat_locus.tools.text_files import read_text

ROOM = 700
TABLE_ROOM = 320
TABLES = (".csv", ".tsv")
SHEETS = (".xlsx", ".xls", ".ods")
LISTED_VALUES = 8


async def preview(workspace: Workspace, name: str, request: str, room: int = ROOM) -> str:
    if name.lower().endswith(SHEETS):
        return f"{name} is a table.\n{await columns(workspace, name, request)}"
    text = await read_text(workspace, name)
    is_table = name.lower().endswith(TABLES)
    shown = await asyncio.to_thread(excerpt, text, request, min(room, TABLE_ROOM) if is_table else room, 3)
    lines = text.count("\n") + (not text.endswith("\n"))
    size = "" if shown == text.strip("\n") else f" (part of {counted(lines, 'line')})"
    parts = [f"{name}{size}:", shown or "(empty)"]
    if is_table and size:
        with suppress(Problem):
            parts.append(await columns(workspace, name, request))
    return "\n".join(parts)


async def columns(workspace: Workspace, name: str, request: str) -> str:
    def described(column: dict[str, Any]) -> str:
        values: list[str] = column["values"]
        if column["kind"] in ("number", "date") and values:
            return f"{column['name']} ({values[0]} to {values[-1]})"
        values = sorted(values, key=lambda value: value.casefold() not in request.casefold())
        few = values if len(values) <= LISTED_VALUES else [*values[:2], "…"]
        return f"{column['name']} ({', '.join(clip(value, 24) for value in few)})"

    return clip("Columns: " + ", ".join(map(described, await in_child(workspace, "tables.describe", [name]))), 900)

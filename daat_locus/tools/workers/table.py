"""Loads a table into SQLite as `t`, and describes or queries it."""

import gc
import math
import re
import sqlite3
from collections.abc import Iterable, Sequence
from itertools import islice
from pathlib import Path
from typing import Any

from daat_locus.tools.workers import table_rows
from daat_locus.tools.workers.table_values import Typed, classify

DESCRIBED_ROWS = 2000
RETURNED_ROWS = 10_000
KEYWORDS = frozenset(
    "add all and as between by case check default distinct drop else from group in index is join limit not null on "
    "or order select set table then to transaction unique update values when where".split()
)
TOTAL_LABEL = re.compile(r"\s*((grand |sub-?)?totals?|sum|summe|gesamt|合计|总计)\s*:?\s*", re.IGNORECASE)


def run(path: str, sql: str | None) -> dict[str, Any]:
    gc.disable()  # a million rows of strings hold no cycles, and collecting them takes most of the time
    header, rows = table_rows.read(Path(path))
    names = _identifiers(header)
    cells = _columns(islice(rows, DESCRIBED_ROWS) if sql is None else rows, len(names), Path(path).name)
    if sql is None:
        return {"columns": [_describe(name, column) for name, column in zip(names, cells, strict=True)]}
    note = _drop_total_row(cells)
    wanted = re.search(r"(?i)(select|distinct|,|\.)\s*\*", sql)
    used = {name: column for name, column in zip(names, cells, strict=True) if wanted or name in sql.casefold()}
    database = _load(used or {names[0]: cells[0]}, sql)
    try:
        cursor = database.execute(sql)
        found = cursor.fetchall()
    except sqlite3.Error as error:
        raise SyntaxError(f"The query failed: {error}. The columns of t are {', '.join(names)}.") from None
    titles = [column[0] for column in cursor.description or []]
    return {"columns": titles, "rows": found[:RETURNED_ROWS], "count": len(found), "note": note}


def _identifiers(header: list[str]) -> list[str]:
    names: list[str] = []
    for position, title in enumerate(header, 1):
        name = re.sub(r"\W+", "_", title.casefold()).strip("_") or f"column{position}"
        name = f"_{name}" if name[0].isdigit() else f"{name}_" if name in KEYWORDS else name
        names.append(f"{name}_{position}" if name in names else name)
    return names


def _columns(rows: Iterable[list[str]], width: int, file: str) -> list[list[str]]:
    table = list(rows)
    for number, row in enumerate(table, 1):
        if len(row) != width:
            if any(cell.strip() for cell in row[width:]):
                raise ValueError(f"Row {number} of {file} has more cells than the header: {row}. Quote or remove them.")
            row[:] = (row + [""] * width)[:width]
    return [[row[index] for row in table] for index in range(width)]


def _drop_total_row(cells: list[list[str]]) -> str:
    """A spreadsheet's own total would be counted twice."""
    if len(cells[0]) > 1 and any(TOTAL_LABEL.fullmatch(column[-1]) for column in cells):
        for column in cells:
            column.pop()
        return "The total row at the end of the file was left out."
    return ""


def _describe(name: str, column: Sequence[str]) -> dict[str, Any]:
    typed = classify(dict.fromkeys(column))
    values = [str(value) for value in typed.values.values() if value is not None]
    examples = ["true", "false"] if typed.kind == "boolean" else list(dict.fromkeys(values))
    return {"name": name, "numeric": typed.kind == "number", "examples": examples}


def _refuse_misreadings(name: str, typed: Typed, sql: str) -> None:
    if typed.doubt and re.search(rf"\b{name}\b", sql, re.IGNORECASE):
        raise ValueError(f"The column {name} {typed.doubt}.")
    if typed.kind != "text":
        return
    texts = [text for text in typed.values.values() if text]
    words = [text for text in texts if classify([text]).kind == "text"] if len(texts) < 5000 else texts
    summed = re.search(rf"(?i)\b(sum|avg|total)\([^)]*\b{name}\b[^)=<>]*\)", sql)
    compared = re.search(rf"(?i)(\b(max|min)\(|order by )\W*{name}\b|\b{name}\W*[<>]", sql)
    # SQLite would count a word as zero, and sort "9" after "10".
    if texts and (summed or (compared and len(words) * 2 < len(texts))):
        raise ValueError(f'The column {name} has "{(words or texts)[0]}", which is not a number like the rest.')


def _load(columns: dict[str, list[str]], sql: str) -> sqlite3.Connection:
    types = {name: classify(dict.fromkeys(column)) for name, column in columns.items()}
    for name, typed in types.items():
        _refuse_misreadings(name, typed, sql)
    database = sqlite3.connect(":memory:")
    kinds = {"number": "NUMERIC", "boolean": "NUMERIC"}
    fields = ", ".join(f'"{name}" {kinds.get(typed.kind, "TEXT COLLATE NOCASE")}' for name, typed in types.items())
    database.execute(f"CREATE TABLE t ({fields})")
    rows = zip(*(map(types[name].values.get, column) for name, column in columns.items()), strict=True)
    database.executemany(f"INSERT INTO t VALUES ({', '.join('?' * len(columns))})", rows)
    database.commit()
    database.execute("PRAGMA query_only = ON")
    database.create_function("sqrt", 1, math.sqrt)
    return database

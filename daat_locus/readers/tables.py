"""Describes tables, and queries them through SQLite."""

import gc
import math
import re
import sqlite3
from pathlib import Path
from typing import Any

from daat_locus.readers import table_rows
from daat_locus.readers.table_values import Typed, classify

DESCRIBED_ROWS = 2000
RETURNED_ROWS = 10_000
KEYWORDS = frozenset(
    "add all and as between by case check default distinct drop else from group in index is join limit not null on "
    "or order select set table then to transaction unique update values when where".split()
)


def describe(paths: dict[str, str]) -> list[dict[str, Any]]:
    (path,) = paths.values()
    header, cells = table_rows.read_columns(Path(path), DESCRIBED_ROWS)
    table_rows.drop_total_row(cells)
    return [_describe(name, column) for name, column in zip(_identifiers(header), cells, strict=True)]


def query(paths: dict[str, str], tables: dict[str, str], sql: str) -> dict[str, Any]:
    gc.disable()  # a million rows of strings hold no cycles, and collecting them takes most of the time
    database, notes, known = sqlite3.connect(":memory:"), [], []
    for file, path in paths.items():
        header, cells = table_rows.read_columns(Path(path))
        names = _identifiers(header)
        for title, name in zip(header, names, strict=True):
            # SQLite would take a quoted title that names no column for a piece of text.
            sql = re.sub(rf'(?i)(?<!from )(?<!join )["`\[]{re.escape(title)}["`\]]', name, sql) if title else sql
        notes.append(table_rows.drop_total_row(cells))
        known.append(f"The columns of {file} are {', '.join(names)}.")
        wanted = re.search(r"(?i)(select|distinct|,|\.)\s*\*|natural", sql)
        used = {name: column for name, column in zip(names, cells, strict=True) if wanted or name in sql.casefold()}
        _load(database, tables[file], used or {names[0]: cells[0]}, sql)
    database.execute("PRAGMA query_only = ON")
    database.create_function("sqrt", 1, math.sqrt)
    for function, part in {"year": slice(4), "month": slice(5, 7), "day": slice(8, 10)}.items():
        database.create_function(function, 1, lambda text, part=part: text and int(text[part]))
    try:
        cursor = database.execute(sql)
        found = cursor.fetchall()
    except (sqlite3.Error, sqlite3.Warning) as error:
        raise SyntaxError(f"The query failed: {error}. {' '.join(known)}") from None
    titles = [column[0] for column in cursor.description or []]
    return {"columns": titles, "rows": found[:RETURNED_ROWS], "count": len(found), "note": " ".join(notes).strip()}


def _identifiers(header: list[str]) -> list[str]:
    names: list[str] = []
    for position, title in enumerate(header, 1):
        name = re.sub(r"\W+", "_", title.casefold()).strip("_") or f"column{position}"
        name = f"_{name}" if name[0].isdigit() else f"{name}_" if name in KEYWORDS else name
        names.append(f"{name}_{position}" if name in names else name)
    return names


def _describe(name: str, column: list[str]) -> dict[str, Any]:
    typed = classify(dict.fromkeys(column))
    values = list(dict.fromkeys(value for value in typed.values.values() if value is not None))
    values = (
        sorted(values) if typed.kind in ("number", "date") else ["true", "false"] if typed.kind == "boolean" else values
    )
    return {"name": name, "kind": typed.kind, "values": [str(value) for value in values]}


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


def _load(database: sqlite3.Connection, table: str, columns: dict[str, list[str]], sql: str) -> None:
    types = {name: classify(dict.fromkeys(column)) for name, column in columns.items()}
    for name, typed in types.items():
        _refuse_misreadings(name, typed, sql)
    kinds = {"number": "NUMERIC", "boolean": "NUMERIC"}
    fields = ", ".join(f'"{name}" {kinds.get(typed.kind, "TEXT COLLATE NOCASE")}' for name, typed in types.items())
    database.execute(f'CREATE TABLE "{table}" ({fields})')
    rows = zip(*(map(types[name].values.get, column) for name, column in columns.items()), strict=True)
    database.executemany(f'INSERT INTO "{table}" VALUES ({", ".join("?" * len(columns))})', rows)
    database.commit()

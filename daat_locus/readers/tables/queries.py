"""Describes tables, and queries them through SQLite."""

import gc
import math
import re
import sqlite3
from pathlib import Path
from typing import Any

from daat_locus.readers.tables.loading import alike, chosen_sheets, open_tables, stacked
from daat_locus.readers.tables.structure import Table
from daat_locus.readers.tables.values import CODES, Typed, kind_of

DESCRIBED_ROWS, DESCRIBED_VALUES = 2000, 200
RETURNED_ROWS = 10_000
STATEMENT_BREAK = re.compile(r"(?i)(?<=['\"\d]);?\s*\n(?=select\b)")
BARE_EXTREME = re.compile(
    r"(?is)^(select\s+(?:min|max)\([^()]*\)(?:\s+as\s+\w+)?)\s+(from\b(?!.*\b(?:select|group|join)\b))"
)
LEADING_NUMBER = re.compile(r"\d+(?:\.\d+)?")
KEYWORDS = frozenset(
    "add all and as between by case check default distinct drop else from group in index is join limit not null on "
    "or order select set table then to transaction unique update values when where".split()
)


def describe(paths: dict[str, str]) -> list[dict[str, Any]]:
    """For each set of sheets with the same columns: their names, the number of rows, and each column."""
    ((name, path),) = paths.items()
    gc.disable()
    found = []
    for group in alike(open_tables(Path(path), name)):
        table = stacked(group)
        count, table.rows = len(table.rows), table.rows[:: max(len(table.rows) // DESCRIBED_ROWS, 1)] + table.rows[-1:]
        columns = [_describe(title, table.typed(index)) for index, title in enumerate(_identifiers(table.header))]
        found.append({"sheets": [each.grid.sheet for each in group], "rows": count, "columns": columns})
    return found


def _describe(name: str, typed: Typed) -> dict[str, Any]:
    values = list(dict.fromkeys(value for value in typed.values.values() if value is not None))
    if typed.kind in ("number", "date"):
        values = [min(values), max(values)]
    shown = (
        ["true", "false"]
        if typed.kind == "boolean"
        else [f"{v:.12g}" if isinstance(v, float) else str(v) for v in values]
    )
    return {"name": name, "kind": typed.kind, "values": shown[:DESCRIBED_VALUES]}


def _identifiers(header: list[str]) -> list[str]:
    names: list[str] = []
    for position, title in enumerate(header, 1):
        name = re.sub(r"\W+", "_", title.casefold()).strip("_") or f"column{position}"
        name = f"_{name}" if name[0].isdigit() else f"{name}_" if name in KEYWORDS else name
        names.append(f"{name}_{position}" if name in names else name)
    return names


def query(paths: dict[str, str], sources: dict[str, tuple[list[str], str]], sql: str) -> dict[str, Any]:
    """Each source is a table's name in the query, with its files and perhaps a sheet."""
    gc.disable()  # a million rows of strings hold no cycles, and collecting them takes most of the time
    sql = STATEMENT_BREAK.sub("\nUNION ALL\n", sql.strip().rstrip(";"))
    # A model asks for the greatest value where the person asked whose it is. SQLite gives that row's other cells.
    sql = BARE_EXTREME.sub(r"\1, * \2", sql)
    database, notes, known, is_mixed = sqlite3.connect(":memory:"), [], [], False
    database.create_collation("by_number", _by_number)
    for source, (files, sheet) in sources.items():
        parts = [chosen_sheets(open_tables(Path(paths[file]), file), sheet, sql) for file in files]
        table = stacked([table for tables, _ in parts for table in tables])
        names = _identifiers(table.header)
        for title, name in zip(table.header, names, strict=True):
            # SQLite would take a quoted title that names no column for a piece of text.
            sql = re.sub(rf'(?i)(?<!from )(?<!join )["`\[]{re.escape(title)}["`\]]', name, sql)
        notes += [*(note for _, note in parts), *table.notes]
        known.append(f"The columns of {', '.join(files[:2])} are {', '.join(names)}.")
        is_mixed |= _load(database, source, table, sql, notes)
    database.execute("PRAGMA query_only = ON")
    database.create_function("sqrt", 1, math.sqrt)
    for function, part in {"year": slice(4), "month": slice(5, 7), "day": slice(8, 10)}.items():
        database.create_function(function, 1, lambda text, part=part: text and int(text[part]))
    sums: list[_Sum] = []
    if is_mixed:
        database.create_aggregate("sum", 1, lambda: _Sum(sums))  # type: ignore[arg-type, return-value]
    try:
        cursor = database.execute(sql)
        found = cursor.fetchmany(RETURNED_ROWS)
        count = len(found) + sum(1 for _ in cursor)
    except (sqlite3.Error, sqlite3.Warning) as error:
        raise SyntaxError(f"The query failed: {error}. {' '.join(known)}") from None
    if len(sums) == 1 and sums[0].above and sums[0].below:
        notes.append(
            f"That sum is net: the positive rows come to {sums[0].above:.2f}, the negative to {sums[0].below:.2f}."
        )
    titles = [column[0] for column in cursor.description or []]
    return {"columns": titles, "rows": found, "count": count, "note": " ".join(filter(None, dict.fromkeys(notes)))}


def _by_number(first: str, second: str) -> int:
    """So that "10th" comes after "9th"."""
    left, right = (
        LEADING_NUMBER.sub(lambda found: f"{float(found[0]):030.8f}", text.casefold()) + f"\0{text.casefold()}"
        for text in (first, second)
    )
    return (left > right) - (left < right)


class _Sum:
    """Keeps the two signs apart, since a balance is easily taken for what was spent."""

    def __init__(self, made: list[_Sum]) -> None:
        self.above, self.below, self._is_empty = 0.0, 0.0, True
        made.append(self)

    def step(self, value: float | None) -> None:
        if value is not None:
            self.above, self.below, self._is_empty = self.above + max(value, 0), self.below + min(value, 0), False

    def finalize(self) -> float | None:
        return None if self._is_empty else self.above + self.below


def _is_summed(name: str, sql: str) -> bool:
    return bool(re.search(rf"(?i)\b(sum|avg|total)\([^)]*\b{name}\b[^)=<>]*\)", sql))


def _refuse_misreadings(name: str, typed: Typed, sql: str) -> None:
    if typed.doubt and re.search(rf"\b{name}\b", sql, re.IGNORECASE):
        raise ValueError(f"The column {name} {typed.doubt}.")
    if typed.kind != "text":
        return
    texts = [text for text in typed.values.values() if text]
    words = [text for text in texts if kind_of(text) == "text"] if len(texts) < 5000 else texts
    compared = re.search(rf"(?i)(\b(max|min)\(|order by )\W*{name}\b|\b{name}\W*[<>]", sql)
    # SQLite would count a word as zero, and sort "9" after "10".
    if texts and (_is_summed(name, sql) or (compared and len(words) * 2 < len(texts))):
        raise ValueError(f'The column {name} has "{(words or texts)[0]}", which is not a number like the rest.')


def _load(database: sqlite3.Connection, source: str, table: Table, sql: str, notes: list[str]) -> bool:
    """Only the columns that the query names. Return whether one that it adds up has both signs."""
    names, wants_all = _identifiers(table.header), re.search(r"(?i)(select|distinct|,|\.)\s*\*|natural", sql)
    used = [index for index, name in enumerate(names) if wants_all or name in sql.casefold()] or [0]
    columns: dict[str, tuple[dict[str, Any], int]] = {}
    fields, is_mixed = [], False
    marked = [
        names[n]
        for n in range(len(names))
        if len(codes := {row[n].strip() for row in table.rows[:2000]} - {""}) > 1 and codes <= set(CODES)
    ]
    for index in used:
        name, typed = names[index], table.typed(index)
        _refuse_misreadings(name, typed, sql)
        notes += [f"The column {name}{typed.note}."] * bool(typed.note)
        columns[name] = (typed.values, index)
        is_counted = typed.kind == "text" and all(text[0].isdigit() for text in typed.values.values() if text)
        kind = (
            "NUMERIC"
            if typed.kind in ("number", "boolean")
            else f"TEXT COLLATE {'by_number' if is_counted else 'NOCASE'}"
        )
        fields.append(f'"{name}" {kind}')
        if typed.currencies:
            columns[f"{name}_currency"] = (typed.currencies, index)
            fields.append(f'"{name}_currency" TEXT COLLATE NOCASE')
        if typed.kind == "number" and _is_summed(name, sql):
            is_mixed |= min(typed.values.values()) < 0 < max(typed.values.values())
            telling = [f"{name}_currency"] if typed.currencies else marked
            if telling and not any(re.search(rf"(?i)\b{each}\b", sql) for each in telling):
                raise SyntaxError(f"The rows are in several currencies. Select {telling[0]} too, and GROUP BY it.")
    database.execute(f'CREATE TABLE "{source}" ({", ".join(fields)})')
    rows = zip(*(map(values.get, table.column(index)) for values, index in columns.values()), strict=True)
    database.executemany(f'INSERT INTO "{source}" VALUES ({", ".join("?" * len(columns))})', rows)
    database.commit()
    return is_mixed

"""Describes tables, and queries them through SQLite."""

import gc
import re
import sqlite3
from pathlib import Path
from typing import Any

from daat_locus.readers.tables import flows
from daat_locus.readers.tables.database import Database, Sources, identifiers
from daat_locus.readers.tables.loading import alike, open_tables, stacked
from daat_locus.readers.tables.values import Typed

DESCRIBED_ROWS, DESCRIBED_VALUES = 2000, 200
RETURNED_ROWS = 10_000
STATEMENT_BREAK = re.compile(r"(?i)(?<=['\"\d]);?\s*\n(?=select\b)")
BARE_EXTREME = re.compile(
    r"(?is)^(select\s+(?:min|max)\([^()]*\)(?:\s+as\s+\w+)?)\s+(from\b(?!.*\b(?:select|group|join)\b))"
)


def describe(paths: dict[str, str]) -> list[dict[str, Any]]:
    """For each set of sheets with the same columns: their names, the number of rows, and each column."""
    ((name, path),) = paths.items()
    gc.disable()
    found = []
    for group in alike(open_tables(Path(path), name)):
        table = stacked(group)
        count, table.rows = len(table.rows), table.rows[:: max(len(table.rows) // DESCRIBED_ROWS, 1)] + table.rows[-1:]
        names = identifiers(table.header)
        columns = [_describe(title, table.typed(index)) for index, title in enumerate(names)]
        if (at := flows.signed_column(table, names)) is not None:
            sides = flows.sides(table.typed(at)).items()
            columns[at]["sides"] = [_describe(*side) for side in sides if any(side[1].values.values())]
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


def query(paths: dict[str, str], sources: Sources, sql: str) -> dict[str, Any]:
    sql = STATEMENT_BREAK.sub("\nUNION ALL\n", sql.strip().rstrip(";"))
    # A model asks for the greatest value where the person asked whose it is. SQLite gives that row's other cells.
    database = Database(paths, sources, BARE_EXTREME.sub(r"\1, * \2", sql))
    database.connection.execute("PRAGMA query_only = ON")
    sums: list[_Sum] = []
    if database.has_both_signs:
        database.connection.create_aggregate("sum", 1, lambda: _Sum(sums))  # type: ignore[arg-type, return-value]
    try:
        cursor = database.connection.execute(database.sql)
        found = cursor.fetchmany(RETURNED_ROWS)
        count = len(found) + sum(1 for _ in cursor)
    except (sqlite3.Error, sqlite3.Warning) as error:
        raise database.refusal(error) from None
    if len(sums) == 1 and sums[0].above and sums[0].below:
        database.notes.append(
            f"That sum is net: the positive rows come to {sums[0].above:.2f}, the negative to {sums[0].below:.2f}."
        )
    titles = [column[0] for column in cursor.description or []]
    return {"columns": titles, "rows": found, "count": count, "note": database.note}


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

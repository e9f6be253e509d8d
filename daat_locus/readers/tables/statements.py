"""Runs statements that change a table or make one, and gives the file's new text."""

import json
import re
import sqlite3
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from daat_locus.readers.tables import writing
from daat_locus.readers.tables.database import Database, Sources, identifiers
from daat_locus.readers.tables.structure import Table

# A model puts each statement on a line of its own, and leaves out the semicolon.
UNENDED = re.compile(r"""(?i)([\w)'"])[ \t]*\n(?=\s*(?:insert into|update|delete from|alter table) ")""")
MADE = "made by the statement"
Rows = Sequence[tuple[int, Sequence[Any]]]


def change(paths: dict[str, str], sources: Sources, sql: str, target: str) -> dict[str, str]:
    """`target` is one of the sources."""
    database = Database(paths, sources, UNENDED.sub(r"\1;\n", sql), whole=True)
    table, names = database.tables[target], identifiers(database.tables[target].header)
    for index, name in enumerate(names):
        if table.typed(index).currencies and re.search(rf"(?i)\b{name}\b|\binsert\b", database.sql):
            raise SyntaxError(f"The column {name} mixes currencies, so edit the file's text instead.")
    # SQLite would give a new row the number of a last one that was deleted.
    database.connection.execute(
        f'CREATE TEMP TRIGGER renumber AFTER INSERT ON "{target}" BEGIN UPDATE "{target}" SET _rowid_ = '
        f'max({len(table.rows)}, (SELECT max(_rowid_) FROM "{target}")) + 1 WHERE _rowid_ = new._rowid_; END'
    )
    header, rows = _run(database, database.sql, target)
    _refuse_gaps(table, header, rows)
    if header == table.header and not table.continuations:
        return {"text": writing.with_rows_changed(table, rows), "note": _note_on_totals(table)}
    return {"text": writing.whole_text(table, header, rows, is_replaced=True), "note": _note_on_totals(table)}


def create(paths: dict[str, str], sources: Sources, sql: str, name: str) -> dict[str, str]:
    """`sql` is a query, and `name` the file for its rows."""
    database = Database(paths, sources, sql)
    header, rows = _run(database, f'CREATE TABLE "{MADE}" AS {database.sql}', MADE)
    if not rows:
        raise SyntaxError("No rows match, so nothing was written.")
    header, rows = _as_stored(database, header, rows)
    if name.lower().endswith(".json"):
        records = [dict(zip(header, row, strict=True)) for _, row in rows]
        return {"text": json.dumps(records, ensure_ascii=False, indent=2) + "\n", "note": database.note}
    own = next((table for table in database.tables.values() if table.grid.name == name and table.places), None)
    first = own or next(iter(database.tables.values()))
    is_alike = first.grid.name[-4:].lower() == name[-4:].lower()
    separator = "" if is_alike else "\t" if name.lower().endswith(".tsv") else ","
    form = first if first.grid.sources else writing.blank_table(header, separator or first.grid.separator)
    if not form.places:  # stacked files still show how their values are spelled
        form = replace(form, grid=replace(form.grid, sources=[]), continuations=set())
    text = writing.whole_text(form, header, [(None, row) for _, row in rows], separator, is_replaced=bool(own))
    return {"text": text, "note": _note_on_totals(own) if own else database.note}


def _as_stored(database: Database, header: list[str], rows: Rows) -> tuple[list[str], Rows]:
    """SQLite has no truth values, and a star takes in the column that tells stacked tables apart."""
    tables = database.tables.values()
    origins = {table.header[-1] for table in tables if table.rows and not table.places}
    kept = [n for n, title in enumerate(header) if title not in origins or re.search(rf"(?i)\b{title}\b", database.sql)]
    truths = {
        title
        for table in tables
        for index, title in enumerate(table.header)
        if title in header and not table.grid.sources and table.typed(index).kind == "boolean"
    }

    def stored(title: str, value: Any) -> Any:
        return bool(value) if title in truths and value in (0, 1) else value

    return [header[n] for n in kept], [(number, [stored(header[n], row[n]) for n in kept]) for number, row in rows]


def _note_on_totals(table: Table) -> str:
    return "Its totals were kept as they were, and not worked out again." * bool(table.apart)


def _run(database: Database, script: str, name: str) -> tuple[list[str], Rows]:
    """That table's titles afterwards, and its rows, each with its old number."""
    try:
        database.connection.executescript(script)
        cursor = database.connection.execute(f'SELECT _rowid_ - 1, * FROM "{name}" ORDER BY 1')
    except sqlite3.Error as error:
        raise database.refusal(error) from None
    titles = {
        name: title
        for table in reversed(database.tables.values())
        for name, title in zip(identifiers(table.header), table.header, strict=True)
    }
    header = [titles.get(column[0], column[0]) for column in cursor.description[1:]]
    return header, [(row[0], row[1:]) for row in cursor]


def _refuse_gaps(table: Table, header: list[str], rows: Rows) -> None:
    """A figure that every other row has is what the row is for."""
    for row in [row for number, row in rows if number >= len(table.rows) > 1 and header == table.header]:
        for index, title in enumerate(header):
            typed = table.typed(index)
            if row[index] is None and typed.kind == "number" and all(c in typed.values for c in table.column(index)):
                raise SyntaxError(f"The new row lacks its {title}. If the user has not given that, ask for it.")

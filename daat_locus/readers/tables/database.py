"""Loads the tables that a statement names into SQLite."""

import gc
import math
import re
import sqlite3
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from daat_locus.core.text import folded, listed
from daat_locus.readers.tables import flows
from daat_locus.readers.tables.loading import chosen_sheets, open_tables, stacked
from daat_locus.readers.tables.structure import Table
from daat_locus.readers.tables.values import CODES, Typed, kind_of

Sources = dict[str, tuple[list[str], str]]
"""Each is a table's name in the statement, with its files and perhaps a sheet."""
COMPARISON = re.compile(r"""(?i)((?:\b(?:where|and|or|when)\s|\()\s*(?:\w+\.)?"?(\w+)"?)\s*=\s*'([^']+)'(?!')""")
MOST_MEANT = 20
LEADING_NUMBER = re.compile(r"\d+(?:\.\d+)?")
KEYWORDS = frozenset(
    "add all and as between by case check default distinct drop else from group in index is join limit not null on "
    "or order select set table then to transaction unique update values when where".split()
)


class Database:
    """With `whole`, it has every column. Else only those that the statement names."""

    def __init__(self, paths: dict[str, str], sources: Sources, sql: str, whole: bool = False) -> None:
        gc.disable()  # a million rows of strings hold no cycles, and collecting them takes most of the time
        self.sql, self.notes, self.tables = sql, list[str](), dict[str, Table]()
        self.has_both_signs = False
        """Of a column that is added up."""
        self.connection = connection = sqlite3.connect(":memory:")
        connection.setlimit(sqlite3.SQLITE_LIMIT_ATTACHED, 0)
        connection.create_collation("by_number", _by_number)
        connection.create_function("sqrt", 1, math.sqrt)
        for function, part in {"year": slice(4), "month": slice(5, 7), "day": slice(8, 10)}.items():
            connection.create_function(function, 1, lambda text, part=part: text and int(text[part]))
        for source, (files, sheet) in sources.items():
            parts = [chosen_sheets(open_tables(Path(paths[file]), file), sheet, sql) for file in files]
            table = self.tables[source] = stacked([table for tables, _ in parts for table in tables])
            for title, name in zip(table.header, identifiers(table.header), strict=True):
                # SQLite would take a quoted title that names no column for a piece of text.
                quoted = rf'(?i)(?<!from )(?<!join )(?<!into )(?<!update )(?<!table )["`\[]{re.escape(title)}["`\]]'
                self.sql = re.sub(quoted, name, self.sql)
            self.notes += [*(note for _, note in parts), *table.notes]
            self._load(source, table, whole)
        self.sql = COMPARISON.sub(self._as_meant, self.sql)
        self._subtract_days()

    def refusal(self, error: Exception) -> SyntaxError:
        known = (f"The columns of {t.grid.name} are {', '.join(identifiers(t.header))}." for t in self.tables.values())
        return SyntaxError(f"The query failed: {error}. {' '.join(known)}")

    @property
    def note(self) -> str:
        return " ".join(filter(None, dict.fromkeys(self.notes)))

    def _as_meant(self, comparison: re.Match[str]) -> str:
        """People shorten names. One that no cell equals stands for the cells that hold it as whole words."""
        start, column, text = comparison.groups()
        values, wanted = list(self._texts(column.casefold())), re.compile(rf"(?<!\w){re.escape(folded(text))}(?!\w)")
        meant = [value for value in values if wanted.search(folded(value))]
        if not 0 < len(meant) <= MOST_MEANT or any(value.casefold() == text.casefold() for value in meant):
            return comparison[0]
        self.notes.append(f'I took "{text}" to mean {listed([f'"{value}"' for value in meant], 5)}.')
        return f"{start} IN ({', '.join(f"'{value.replace("'", "''")}'" for value in meant)})"

    def _subtract_days(self) -> None:
        """SQLite would subtract the dates' years."""
        if not re.search(r"[\w)\"]\s*-\s*[A-Za-z_\"]", self.sql):
            return
        dated = [
            name
            for table in self.tables.values()
            for index, name in enumerate(identifiers(table.header))
            if name in self.sql.casefold() and table.typed(index).kind == "date"
        ]
        column = rf'(?:\w+\.)?"?(?:{"|".join(dated) or "(?!)"})"?(?![\w(])'
        day = rf"(?<![\w.])(?:(?:min|max)\({column}\)|date\([^()]*\)|{column})"
        self.sql = re.sub(
            rf"(?i)'[^']*'|({day})\s*-\s*({day})",
            lambda found: f"(julianday({found[1]}) - julianday({found[2]}))" if found[1] else found[0],
            self.sql,
        )

    def _texts(self, column: str) -> Iterable[str]:
        for table in self.tables.values():
            names = identifiers(table.header)
            if column in names and (typed := table.typed(names.index(column))).kind == "text":
                yield from filter(None, dict.fromkeys(typed.values.values()))

    def _load(self, source: str, table: Table, whole: bool) -> None:
        sql, names = self.sql, identifiers(table.header)
        wants_all = whole or re.search(r"(?i)(select|distinct|,|\.)\s*\*|natural", sql)
        used = [index for index, name in enumerate(names) if wants_all or name in sql.casefold()] or [0]
        columns: dict[str, tuple[dict[str, Any], int]] = {}
        marked = [
            names[n]
            for n in range(len(names))
            if len(codes := {row[n].strip() for row in table.rows[:2000]} - {""}) > 1 and codes <= set(CODES)
        ]
        fields = []
        for index in used:
            name, typed = names[index], table.typed(index)
            _refuse_misreadings(name, typed, sql)
            self.notes += [f"The column {name}{typed.note}."] * bool(typed.note)
            columns[name] = (typed.values, index)
            fields.append(f'"{name}" {_declared(typed, sql if whole else "")}')
            if typed.currencies and not whole:
                columns[f"{name}_currency"] = (typed.currencies, index)
                fields.append(f'"{name}_currency" TEXT COLLATE NOCASE')
            if typed.kind == "number" and _is_summed(name, sql):
                self.has_both_signs |= min(typed.values.values()) < 0 < max(typed.values.values())
                telling = [f"{name}_currency"] if typed.currencies else marked
                if telling and not any(re.search(rf"(?i)\b{each}\b", sql) for each in telling):
                    raise SyntaxError(f"The rows are in several currencies. Select {telling[0]} too, and GROUP BY it.")
        for name, (typed, index) in [] if whole else _named_sides(table, names, sql):
            columns[name] = (typed.values, index)
            fields.append(f'"{name}" NUMERIC')
        self.connection.execute(f'CREATE TABLE "{source}" ({", ".join(fields)})')
        rows = zip(*(map(values.get, table.column(index)) for values, index in columns.values()), strict=True)
        self.connection.executemany(f'INSERT INTO "{source}" VALUES ({", ".join("?" * len(columns))})', rows)
        self.connection.commit()


def _named_sides(table: Table, names: list[str], sql: str) -> list[tuple[str, tuple[Typed, int]]]:
    """A name that the statement gives to a result of its own is no column, unless a function takes it too."""
    wanted = [
        name
        for name in flows.NAMES
        if re.search(
            rf"(?i)\(\s*(?:\w+\.)?{name}\b" if re.search(rf"(?i)\bas {name}\b", sql) else rf"(?i)\b{name}\b", sql
        )
    ]
    if not wanted or (index := flows.signed_column(table, names)) is None:
        return []
    return [(name, (typed, index)) for name, typed in flows.sides(table.typed(index)).items() if name in wanted]


def _declared(typed: Typed, written: str) -> str:
    if typed.kind in ("number", "boolean"):
        return "" if re.search(r"'[0+]\d", written) else "NUMERIC"  # which would take the zero off a phone number
    is_counted = typed.kind == "text" and all(text[0].isdigit() for text in typed.values.values() if text)
    return f"TEXT COLLATE {'by_number' if is_counted else 'NOCASE'}"


def identifiers(header: list[str]) -> list[str]:
    names: list[str] = []
    for position, title in enumerate(header, 1):
        name = re.sub(r"\W+", "_", title.casefold()).strip("_") or f"column{position}"
        name = f"_{name}" if name[0].isdigit() else f"{name}_" if name in KEYWORDS else name
        names.append(f"{name}_{position}" if name in names else name)
    return names


def _by_number(first: str, second: str) -> int:
    """So that "10th" comes after "9th"."""
    left, right = (
        LEADING_NUMBER.sub(lambda found: f"{float(found[0]):030.8f}", text.casefold()) + f"\0{text.casefold()}"
        for text in (first, second)
    )
    return (left > right) - (left < right)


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

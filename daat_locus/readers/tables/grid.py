"""A file's rows as text, before anything is known about them."""

import csv
import json
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from daat_locus.readers import text

SEPARATORS = ",;\t|"
HEAD_ROWS = 50
Row = list[str]


@dataclass
class Grid:
    name: str
    rows: list[Row]
    sheet: str = ""
    separator: str = ""
    encoding: str = "utf-8"
    sources: list[str] = field(default_factory=list)
    """Each row as it stands in a text file, with its line end."""
    has_header: bool = False
    """Whether the first row is known to be that."""
    notes: list[str] = field(default_factory=list)


def cell_text(value: Any) -> str:
    if isinstance(value, float):
        # Scientific notation marks a number that is certain, whatever separators the text cells use.
        return str(int(value)) if value.is_integer() else f"{value:.14e}"
    return "" if value is None else json.dumps(value) if isinstance(value, bool | list | dict) else str(value)


def readable(cell: str) -> str:
    return f"{float(cell):.12g}" if re.fullmatch(r"-?\d\.\d{14}e[-+]\d+", cell) else cell


def from_records(path: Path, name: str) -> Grid:
    data, is_lines = text.decode(path, name), not name.lower().endswith(".json")
    records = [json.loads(line) for line in data.split("\n") if line.strip()] if is_lines else json.loads(data)
    if isinstance(records, dict):
        lists = [each for each in records.values() if isinstance(each, list) and each and isinstance(each[0], dict)]
        records = lists[0] if len(lists) == 1 else None
    if not isinstance(records, list) or not records or not all(isinstance(record, dict) for record in records):
        raise ValueError(f"{name} is not a list of records.")
    flat = [dict(_flattened(record)) for record in records]
    header = list(dict.fromkeys(key for record in flat for key in record))
    return Grid(name, [header, *([cell_text(record.get(key)) for key in header] for record in flat)], has_header=True)


def _flattened(record: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in record.items():
        yield from _flattened(value, f"{prefix}{key}_") if isinstance(value, dict) else [(prefix + key, value)]


def from_delimited(path: Path, name: str) -> Grid:
    return from_text(*text.read(path, name), name)


def from_text(content: str, encoding: str, name: str) -> Grid:
    csv.field_size_limit(text.LARGEST_TEXT)
    lines = _lines(content)
    is_declared = bool(lines) and lines[0].lower().startswith("sep=") and len(lines[0].rstrip("\r\n")) == 5
    separator = lines[0][4] if is_declared else max(SEPARATORS, key=lambda each: _regularity(lines[:HEAD_ROWS], each))
    grid = Grid(name, list(_reader(lines, separator)), "", separator, encoding, lines)
    if len(grid.rows) != len(lines) or (lines and lines[-1].count('"') % 2):
        _split_with_care(grid, lines)
    if is_declared:
        grid.rows[0] = []
    return grid


def _lines(content: str) -> list[str]:
    ending = "\n" if "\n" in content else "\r"
    *whole, last = content.split(ending)
    return [line + ending for line in whole] + [last] * bool(last)


def _reader(lines: Any, separator: str, **options: Any) -> Any:
    return csv.reader(lines, delimiter=separator, skipinitialspace=separator != "\t", **options)


def _regularity(lines: list[str], separator: str) -> tuple[int, bool]:
    """How many rows split into the same number of cells. A tie goes against the comma, which also sits in numbers."""
    widths = Counter(
        len(row) for line in lines for row in csv.reader([line.rstrip("\r\n")], delimiter=separator) if len(row) > 1
    )
    rows = max(widths.values(), default=0)
    return rows, (separator != ",") == (rows > 0)


def _split_with_care(grid: Grid, lines: list[str]) -> None:
    """A quoted cell may span lines. A quote that is never closed would swallow the rows after it."""
    separator, start = grid.separator, 0
    widths = Counter(len(next(_reader([line], separator), [])) for line in lines[:500] if not line.count('"') % 2)
    usual = max(widths, key=lambda width: (widths[width] * (width > 1), width), default=0)
    grid.rows, grid.sources = [], []
    while start < len(lines):
        reader, row = _reader((lines[n] for n in range(start, len(lines))), separator, strict=True), None
        try:
            row = next(reader)
        except csv.Error:
            if reader.line_num == 1 and not lines[start].count('"') % 2:
                row = next(_reader(lines[start : start + 1], separator))
        spanned = lines[start : start + reader.line_num]
        loose: Row = next(_reader([lines[start].replace('"', "")], separator), [])
        swallows_rows = len(spanned) > 1 and all(line.count(separator) + 1 >= usual > 1 for line in spanned)
        if row is None or (swallows_rows and len(row) != usual == len(loose)):
            if len(loose) != usual:
                raise ValueError(
                    f"Line {start + 1} of {grid.name} opens a quote that is not closed. Close or remove it."
                )
            grid.notes.append(f"The unclosed quote on line {start + 1} was ignored.")
            row, spanned = loose, spanned[:1]
        grid.rows.append(row)
        grid.sources.append("".join(spanned))
        start += len(spanned)

"""Reads a CSV, TSV, JSON or spreadsheet file as a header and rows of text."""

import csv
import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from pathlib import Path
from typing import Any

SEPARATORS = ",;\t|"
HEAD_ROWS = 50
TOTAL_LABEL = re.compile(r"\s*((grand |sub-?)?totals?|sum|summe|gesamt|合计|总计)\s*:?\s*", re.IGNORECASE)
Row = list[str]


def read_columns(path: Path, most_rows: int | None = None) -> tuple[Row, list[list[str]]]:
    header, rows = read(path)
    table, width = list(islice(rows, most_rows)), len(header)
    for number, row in enumerate(table, 1):
        if len(row) != width:
            if any(cell.strip() for cell in row[width:]):
                raise ValueError(
                    f"Row {number} of {path.name} has more cells than the header: {row}. Quote or remove them."
                )
            row[:] = (row + [""] * width)[:width]
    return header, [[row[index] for row in table] for index in range(width)]


def drop_total_row(cells: list[list[str]]) -> str:
    """A spreadsheet's own total would be counted twice."""
    if len(cells[0]) > 1 and any(TOTAL_LABEL.fullmatch(column[-1]) for column in cells):
        for column in cells:
            column.pop()
        return "The total row at the end of the file was left out."
    return ""


def separator_of(lines: list[str]) -> str:
    if _declares_separator(lines):
        return lines[0][4]
    return max(SEPARATORS, key=lambda separator: _regularity(lines[:HEAD_ROWS], separator))


def _declares_separator(lines: list[str]) -> bool:
    return bool(lines) and lines[0].lower().startswith("sep=") and len(lines[0].rstrip("\r\n")) == 5


def read(path: Path) -> tuple[Row, Iterator[Row]]:
    suffix = path.suffix.lower()
    if suffix in (".json", ".jsonl", ".ndjson"):
        return _records(path)
    if suffix in (".xlsx", ".xls", ".ods"):
        from python_calamine import CalamineWorkbook

        sheet = CalamineWorkbook.from_path(path).get_sheet_by_index(0)
        return _below_header(([_text(cell) for cell in row] for row in sheet.to_python()), path)
    return _below_header(_delimited(path), path)


def _text(value: Any) -> str:
    if isinstance(value, float):
        # Scientific notation marks a number that is certain, whatever separators the text cells use.
        return str(int(value)) if value.is_integer() else f"{value:.15e}"
    return "" if value is None else json.dumps(value) if isinstance(value, bool | list | dict) else str(value)


def _records(path: Path) -> tuple[Row, Iterator[Row]]:
    data = path.read_bytes()
    is_lines = path.suffix.lower() != ".json"
    records = [json.loads(line) for line in data.splitlines() if line.strip()] if is_lines else json.loads(data)
    if isinstance(records, dict):
        lists = [
            value for value in records.values() if isinstance(value, list) and value and isinstance(value[0], dict)
        ]
        records = lists[0] if len(lists) == 1 else None
    if not isinstance(records, list) or not records or not all(isinstance(record, dict) for record in records):
        raise ValueError(f"{path.name} is not a list of records.")
    flat = [dict(_flattened(record)) for record in records]
    header = list(dict.fromkeys(key for record in flat for key in record))
    return header, ([_text(record.get(key)) for key in header] for record in flat)


def _flattened(record: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in record.items():
        yield from _flattened(value, f"{prefix}{key}_") if isinstance(value, dict) else [(prefix + key, value)]


def _delimited(path: Path) -> Iterator[Row]:
    csv.field_size_limit(1 << 24)
    with path.open(encoding="utf-8-sig", newline="") as file:
        try:
            head = list(islice(file, HEAD_ROWS))
            separator, head = separator_of(head), head[_declares_separator(head) :]
            yield from csv.reader(chain(head, file), delimiter=separator, skipinitialspace=separator != "\t")
        except UnicodeDecodeError:
            raise ValueError(f'{path.name} is not UTF-8 text. Save it as "CSV UTF-8".') from None


def _regularity(lines: list[str], separator: str) -> tuple[int, bool]:
    """How many rows split into the same number of cells. A tie goes against the comma, which also sits in numbers."""
    widths = Counter(len(row) for row in csv.reader(lines, delimiter=separator) if len(row) > 1)
    rows = max(widths.values(), default=0)
    return rows, (separator != ",") == (rows > 0)


def _below_header(rows: Iterable[Row], path: Path) -> tuple[Row, Iterator[Row]]:
    """The header is the first row that is about as full as the table; titles above it are shorter."""
    filled = (row for row in rows if "".join(row).strip() and not (row[0].startswith("# ") and not any(row[1:])))
    head = list(islice(filled, HEAD_ROWS))
    if not head:
        raise ValueError(f"{path.name} is empty.")
    fullness = [sum(1 for cell in row if cell.strip()) for row in head]
    usual = sorted(fullness)[len(fullness) // 2]
    start = next(i for i, count in enumerate(fullness) if count >= usual or (count > 2 and count == usual - 1))
    if usual == 2 and fullness[0] == 1 and "," not in head[0][0] and len(head[0]) == 1 and _all_digits(head[1:]):
        # One column of decimal commas, which the comma split in two.
        return head[0], ([",".join(row)] for row in chain(head[1:], filled))
    return [cell.strip() for cell in head[start]], chain(head[start + 1 :], filled)


def _all_digits(rows: list[Row]) -> bool:
    return all(cell.strip("-").replace(".", "").isdigit() for row in rows for cell in row)

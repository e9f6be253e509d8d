"""The functions that a program has without importing them."""

import ast
import csv
import errno
import io
import os
import re
import shutil
from collections.abc import Callable
from datetime import date
from pathlib import Path
from typing import Any

from daat_locus.readers import documents, table_rows
from daat_locus.readers.table_values import classify

OFFERED = ("read", "write", "delete", "copy", "move", "read_table", "write_table")
Location = str | Path


def move(path: Location, to: Location) -> None:
    _transfer(path, to, shutil.move)


def copy(path: Location, to: Location) -> None:
    _transfer(path, to, shutil.copytree if os.path.isdir(path) else shutil.copy2)


def _transfer(path: Location, to: Location, action: Callable[[Location, Location], object]) -> None:
    """Missing folders are made, and nothing is overwritten."""
    is_folder = os.path.isdir(to) or str(to).endswith("/")
    target = Path(to, Path(path).name) if is_folder else Path(to)
    if target.resolve() == Path(path).resolve():
        return
    if os.path.lexists(target):
        raise FileExistsError(f"{target} already exists")
    target.parent.mkdir(parents=True, exist_ok=True)
    action(path, target)


def read(path: Location) -> str:
    is_document = Path(path).suffix.lower() in documents.SUFFIXES
    return documents.text_of(str(path)) if is_document else Path(path).read_text("utf-8-sig")


def write(path: Location, text: str) -> None:
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text(text)


def delete(path: Location) -> None:
    Path(path).unlink()


def read_table(path: Location) -> Any:
    """Numbers are numbers, and dates are ISO text, however the file spells them."""
    import pandas

    header, cells = table_rows.read_columns(Path(path))
    if note := table_rows.drop_total_row(cells):
        print(note)
    kinds = [classify(dict.fromkeys(column)) for column in cells]
    columns = [[kind.values.get(cell) for cell in column] for kind, column in zip(kinds, cells, strict=True)]
    # A column of integers would refuse a fraction, so each that fits is made of floats.
    series = (
        pandas.Series(c, dtype=float if kind.kind == "number" and all(abs(n or 0) < 2**53 for n in c) else object)
        for kind, c in zip(kinds, columns, strict=True)
    )
    return pandas.concat(series, axis=1, keys=header)


def write_table(table: Any, path: Location) -> None:
    """Over an existing file, its separator, line ends, title rows and the spelling of its values are kept."""
    path, separator, above, mark = Path(path), "\t" if str(path).lower().endswith(".tsv") else ",", "", ""
    if path.suffix.lower() not in (".csv", ".tsv", ".txt"):
        raise ValueError("write_table writes only CSV and TSV files")
    old: dict[str, list[str]] = {}
    ending = "\n"
    if path.exists() and (text := path.read_bytes().decode()).strip():
        mark, lines = "\ufeff" * text.startswith("\ufeff"), text.removeprefix("\ufeff").splitlines(keepends=True)
        separator, ending = table_rows.separator_of(lines), "\r\n" if "\r\n" in text else "\n"
        header, cells = table_rows.read_columns(path)
        old = dict(zip(header, cells, strict=True))
        rows = ([cell.strip() for cell in next(csv.reader([line], delimiter=separator), [])] for line in lines)
        above = "".join(lines[: next((number for number, row in enumerate(rows) if row == header), 0)])
    if any(table.index.names):
        table = table.reset_index()
    table = table.to_frame() if table.ndim == 1 else table
    columns = [_spelled(table[name].tolist(), old.get(name, [])) for name in table.columns]
    written = io.StringIO()
    csv.writer(written, delimiter=separator, lineterminator=ending).writerows(
        [table.columns, *zip(*columns, strict=True)]
    )
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes((mark + above + written.getvalue()).encode())


def _spelled(values: list[Any], cells: list[str]) -> list[str]:
    import pandas

    typed = classify(dict.fromkeys(cells))
    known = {value: cell for cell, value in typed.values.items()}
    fractions = [found for cell in cells if typed.kind == "number" and (found := re.search(r"([.,])(\d\d?)\D*$", cell))]
    point, places = (fractions[0][1], len(fractions[0][2])) if fractions else (".", 0)

    def spell(value: Any) -> str:
        if isinstance(value, date):
            value = str(value).removesuffix(" 00:00:00")
        if pandas.isna(value):
            return ""
        if value in known or isinstance(value, bool) or not isinstance(value, int | float):
            return known.get(value, str(value))
        is_exact = abs(round(value, places) - value) < 1e-9
        return (f"{value:.{places}f}" if is_exact else f"{value:.12g}").replace(".", point)

    return [spell(value) for value in values]


def let_folders_be_renamed() -> None:
    """An overlay refuses that, as if the folder were on another disk."""
    rename = os.rename

    def renaming(source: Any, target: Any, **options: Any) -> None:
        try:
            rename(source, target, **options)
        except OSError as error:
            if error.errno != errno.EXDEV or not os.path.isdir(source):
                raise
            shutil.copytree(source, target, symlinks=True)
            shutil.rmtree(source)

    os.rename = renaming  # type: ignore[assignment]


def is_a_write(node: ast.expr) -> bool:
    """Such a call returns a count of characters, which would read as an answer."""
    return isinstance(node, ast.Call) and isinstance(node.func, ast.Attribute) and node.func.attr.startswith("write")

"""Spreadsheets: every sheet, with merged cells, error cells and formulas that were saved without their value."""

import ast
import operator
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

from python_calamine import CalamineWorkbook, PasswordError

from daat_locus.readers.document import Document, Options, open_package
from daat_locus.readers.tables.grid import Grid, cell_text, readable
from daat_locus.readers.tables.values import UNCOMPUTED

# The fast reader gives an empty cell for both of these.
ERROR_OR_UNCOMPUTED = re.compile(rb't="e"|(?:</f>|<f[^>]*/>)\s*(?:<v\s*/>|<v></v>|</c>)')
ADDRESS = r"[A-Z]{1,3}\d+"
OPERATORS: dict[type, Callable[[float, float], float]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
}
MOST_CELLS = 20_000_000


def grids(path: Path, name: str) -> list[Grid]:
    needs_care = False
    if name.lower().endswith((".xlsx", ".xlsm")):
        with open_package(path) as package:
            sheets = [each for each in package.namelist() if each.startswith("xl/worksheets/")]
            needs_care = any(ERROR_OR_UNCOMPUTED.search(package.read(each)) for each in sheets)
    try:
        book = CalamineWorkbook.from_path(path)
    except PasswordError:
        raise ValueError(f"{name} has a password. Save a copy without it.") from None
    found = []
    for title in book.sheet_names:
        sheet = book.get_sheet_by_name(title, load_merged_cells=not name.lower().endswith(".ods"))
        if sheet.total_height * sheet.total_width > MOST_CELLS:
            raise ValueError(f"The sheet {title} of {name} has more than {MOST_CELLS:,} cells.")
        rows: list[list[Any]] = sheet.to_python(skip_empty_area=False)
        if needs_care:
            _fill_gaps(path, title, rows)
        for (top, left), (bottom, _) in sheet.merged_cell_ranges or ():
            # A label holds for each row that it spans. A number would then be counted for each.
            for row in rows[top + 1 : bottom + 1]:
                if left < len(row) and not isinstance(rows[top][left], int | float):
                    row[left] = rows[top][left]
        found.append(Grid(name, [[cell_text(cell) for cell in row] for row in rows], title))
    return [grid for grid in found if any(map(any, grid.rows))]


def as_document(path: Path, options: Options) -> Document:
    sheets = grids(path, path.name)
    texts = ("\n".join(" | ".join(map(readable, row)).strip(" |") for row in grid.rows if any(row)) for grid in sheets)
    return Document([(f"sheet {grid.sheet}", text) for grid, text in zip(sheets, texts, strict=True)])


def _fill_gaps(path: Path, title: str, rows: list[list[Any]]) -> None:
    import openpyxl

    with path.open("rb") as file:
        formulas, values = (openpyxl.load_workbook(file, data_only=only)[title] for only in (False, True))

    def value(address: str) -> Any:
        cell = values[address]
        # A formula whose value is empty text is saved with the type of text.
        if cell.value is None and formulas[address].data_type == "f" and cell.data_type == "n":
            cell.value = UNCOMPUTED
            cell.value = _computed(str(formulas[address].value), value, values)
        return cell.value

    cell: Any
    for cell in (cell for row in formulas.iter_rows() for cell in row if cell.data_type in ("f", "e")):
        rows += [[] for _ in range(cell.row - len(rows))]
        row = rows[cell.row - 1]
        row += [""] * (cell.column - len(row))
        row[cell.column - 1] = value(cell.coordinate)


def _computed(formula: str, value: Callable[[str], Any], sheet: Any) -> float | str:
    """Arithmetic and SUM, which is most of what programs write. Anything else is marked, and refused if it is used."""

    def number(node: ast.expr) -> float:
        match node:
            case ast.Constant(int() | float() as constant):
                return float(constant)
            case ast.Name(address) if re.fullmatch(ADDRESS, address):
                return float(value(address) or 0)
            case ast.UnaryOp(ast.USub(), operand):
                return -number(operand)
            case ast.BinOp(left, sign, right):
                return OPERATORS[type(sign)](number(left), number(right))
            case ast.Call(ast.Name("SUM"), [ast.Constant(str(span))]):
                cells = [value(cell.coordinate) for row in sheet[span] for cell in row]
                return sum(float(cell) for cell in cells if isinstance(cell, int | float) or str(cell).startswith("#"))
        raise ValueError(formula)

    try:
        source = re.sub(f"{ADDRESS}:{ADDRESS}", r"'\g<0>'", formula[1:].replace("$", "").upper())
        return number(ast.parse(source, mode="eval").body)
    except ValueError, SyntaxError, KeyError, TypeError, ArithmeticError, RecursionError:
        return UNCOMPUTED

"""Tables as pandas frames, for programs."""

from pathlib import Path
from typing import Any

import pandas

from daat_locus.readers import text
from daat_locus.readers.tables import writing
from daat_locus.readers.tables.loading import chosen_sheets, open_tables, stacked
from daat_locus.readers.tables.structure import Table

DELIMITED = (".csv", ".tsv", ".txt")


def _open(path: str | Path, sheet: str = "") -> Table:
    tables, note = chosen_sheets(open_tables(Path(path), str(path)), sheet)
    table = stacked(tables)
    table.notes = [*filter(None, [note]), *table.notes]
    return table


def load_table(path: str | Path, sheet: str = "") -> Any:
    """Numbers are numbers, and dates are ISO text, however the file spells them."""
    table, series = _open(path, sheet), []
    for index, title in enumerate(table.header):
        typed = table.typed(index)
        table.notes += [f"The column {title}{typed.note}."] * bool(typed.note)
        table.notes += [f"The column {title} {typed.doubt}."] * bool(typed.doubt)
        table.notes += [f"The column {title} mixes currencies."] * bool(typed.currencies)
        # A column of integers would refuse a fraction, so each that fits is made of floats.
        is_float = typed.kind == "number" and all(abs(number) < 2**53 for number in typed.values.values())
        series.append(
            pandas.Series(list(map(typed.values.get, table.column(index))), dtype=float if is_float else object)
        )
    if table.notes:
        print(*table.notes)
    frame = pandas.concat(series, axis=1, keys=table.header)
    frame.attrs["source"] = str(path)
    return frame


def save_table(frame: Any, path: str | Path) -> None:
    """In the form of the file that it replaces, or else of the one that it came from."""
    path, source = Path(path), Path(frame.attrs.get("source", ""))
    frame = frame.reset_index() if any(frame.index.names) else frame
    frame = frame.to_frame() if frame.ndim == 1 else frame
    header, suffix = [str(title) for title in frame.columns], path.suffix.lower()
    values = frame.astype(object).where(frame.notna(), None).to_numpy().tolist()
    is_replaced = path.is_file() and path.stat().st_size > 0
    path.parent.mkdir(parents=True, exist_ok=True)
    if suffix == ".xlsx" and not is_replaced:
        return _save_sheet(header, values, path)
    if suffix not in DELIMITED:
        raise ValueError("save_table writes CSV and TSV files, and new xlsx files. To change a workbook, use openpyxl.")
    model = path if is_replaced else source if source.suffix.lower() in DELIMITED and source.is_file() else None
    separator = "" if model and model.suffix.lower() == suffix else "\t" if suffix == ".tsv" else ","
    table = _open(model) if model else writing.blank_table(header, separator)
    content = writing.whole_text(table, header, list(zip(frame.index, values, strict=True)), separator, is_replaced)
    path.write_bytes(text.encoded(content, table.grid.encoding, str(path)))
    if is_replaced and table.apart:
        print("Its total rows were kept at the end as they were, and not worked out again.")


def _save_sheet(header: list[str], rows: list[list[Any]], path: Path) -> None:
    import openpyxl

    book = openpyxl.Workbook()
    sheet = book.worksheets[0]
    for row in [header, *rows]:
        sheet.append(row)
    for cell in (cell for row in sheet.iter_rows() for cell in row if cell.data_type == "f"):
        cell.data_type = "s"
    book.save(path)

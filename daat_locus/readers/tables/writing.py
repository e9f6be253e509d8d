"""Writes rows in the form of an existing table. What did not change stays byte for byte."""

import re
from collections import defaultdict, deque
from collections.abc import Sequence
from datetime import date
from typing import Any

from daat_locus.readers.tables.grid import Grid, Row, from_text
from daat_locus.readers.tables.structure import Table, find_table
from daat_locus.readers.tables.values import CURRENCY, YEAR_LAST, Habits, kind_of

FORMULA = re.compile(r"[\t\r ]*(?:[=@]|[-+].*(?:[^\W\d]|[(|!]))", re.DOTALL)
CELL_START = re.compile(r'((?:^|[,;\t])"?)([=@+-][^,;\t\n"]*)', re.MULTILINE)
WITH_UNIT = re.compile(rf"-?((?:{CURRENCY.pattern}) ?|)-?[\d.,]+( ?(?:{CURRENCY.pattern}|%)|)")
FRACTION = re.compile(r"([.,])(\d\d?)\D*$")


def inert(cell: str) -> str:
    """A spreadsheet program would run it as a formula. An apostrophe marks it as text."""
    return f"'{cell}" if FORMULA.match(cell) and kind_of(cell) == "text" else cell


def without_new_formulas(old: str, new: str, request: str) -> str:
    """One that the file already had, or that the person wrote, is meant."""

    def guarded(found: re.Match[str]) -> str:
        cell = found[2]
        return found[0] if cell in old or cell in request else found[1] + inert(cell)

    return CELL_START.sub(guarded, new)


def blank_table(header: Row, separator: str) -> Table:
    return Table(Grid("", [], separator=separator), header, [], [], Habits())


class Form:
    """How a table spells and quotes its cells."""

    def __init__(self, table: Table, separator: str = "") -> None:
        self._table, self.separator = table, separator or table.grid.separator or ","
        self.ending = "\r\n" if any(line.endswith("\r\n") for line in table.grid.sources[:1]) else "\n"
        own = re.escape(table.grid.separator or ",")
        self._cell = re.compile(rf'( *"(?:[^"]|"")*"[^{own}]*|[^{own}]*)(?:{own}|$)')
        samples = [self.raw_cells(number) for number in range(min(len(table.places), 20))]
        self._quoted = [
            bool(samples) and all(cells[index].lstrip().startswith('"') for cells in samples if cells[index])
            and any(cells[index] and not re.search(f'[{own}\n]|""', cells[index]) for cells in samples)
            for index in range(len(table.header))
        ]  # fmt: skip
        self._spellings: dict[int, dict[Any, str]] = {}

    def raw_cells(self, number: int) -> Row:
        table = self._table
        if not table.grid.sources:
            return [self.quoted(cell) for cell in table.rows[number]]
        cells: Row = self._cell.findall(table.grid.sources[table.places[number]].rstrip("\r\n"))
        return (cells + [""] * len(table.header))[: len(table.header)]

    def quoted(self, cell: str, index: int | None = None) -> str:
        is_usual = index is not None and self._quoted[index] and cell
        needs_quotes = is_usual or any(sign in cell for sign in (self.separator, '"', "\n", "\r"))
        return '"' + cell.replace('"', '""') + '"' if needs_quotes else cell

    def spell(self, value: Any, index: int | None) -> str:
        """As the column writes such values, if the table has that column."""
        if isinstance(value, date):
            value = str(value).removesuffix(" 00:00:00")
        known = self._known(index) if index is not None else {}
        sample = next(iter(known.values()), "")
        if value is None or (value in known and not isinstance(value, bool)):
            text = known.get(value, "")
        elif isinstance(value, int | float) and not isinstance(value, bool):
            text = self._number(value, list(known.values())[:50])
        elif re.fullmatch(r"\d{4}-\d\d-\d\d", str(value)) and (layout := YEAR_LAST.fullmatch(sample)):
            year, month, day = str(value).split("-")
            is_day_first = all(
                int(cell.split(layout[2])[0]) == int(iso[8:10])
                for iso, cell in known.items()
                if YEAR_LAST.fullmatch(cell) and kind_of(iso) == "date" and iso != cell
            )
            text = layout[2].join([*((day, month) if is_day_first else (month, day)), year[-len(layout[4]) :]])
        else:
            text = inert(str(value))
        return self.quoted(text, index)

    def _known(self, index: int) -> dict[Any, str]:
        if index not in self._spellings:
            values = self._table.typed(index).values
            self._spellings[index] = {value: cell for cell, value in values.items() if value is not None}
        return self._spellings[index]

    def _number(self, value: float, cells: list[str]) -> str:
        fractions = [found for cell in cells if kind_of(cell) == "number" and (found := FRACTION.search(cell))]
        point = fractions[0][1] if fractions else self._table.habits.decimal_mark or "."
        places = len(fractions[0][2]) if fractions else 0
        is_exact = abs(round(value, places) - value) < 1e-9
        figure = (f"{value:.{places}f}" if is_exact else f"{value:.12g}").replace(".", point)
        units = {found.groups() if (found := WITH_UNIT.fullmatch(cell)) else ("", "") for cell in cells}
        before, after = units.pop() if len(units) == 1 else ("", "")
        return f"{'-' * (value < 0)}{before}{figure.lstrip('-')}{after}"


def _rewritten(table: Table, header: Row, rows: Sequence[tuple[Any, Sequence[Any]]], separator: str = "") -> list[str]:
    """A line for each row, which comes with a label that may be its number in the table."""
    form = Form(table, separator)
    columns = [table.header.index(title) if title in table.header else None for title in header]
    shared = [(position, index) for position, index in enumerate(columns) if index is not None]
    old = [tuple(table.typed(index).values.get(row[index]) for _, index in shared) for row in table.rows]
    unused: defaultdict[tuple[Any, ...], deque[int]] = defaultdict(deque)
    for number, values in enumerate(old):
        unused[values].append(number)
    is_same_form, lines = form.separator == table.grid.separator, []
    for label, row in rows:
        twins = unused[tuple(row[position] for position, _ in shared)]
        is_known = isinstance(label, int) and 0 <= label < len(old)
        number = (twins.popleft() if twins else label if is_known else -1) if shared and is_same_form else -1
        cells = [form.spell(value, index) for value, index in zip(row, columns, strict=True)]
        if number >= 0:
            raw = form.raw_cells(number)
            for (position, index), value in zip(shared, old[number], strict=True):
                is_continued = bool(table.places) and (
                    table.rows[number][index] != [*table.grid.rows[table.places[number]], *table.header][index]
                )
                cells[position] = raw[index] if row[position] == value and not is_continued else cells[position]
            if header == table.header and cells == raw and table.grid.sources:
                cells = [table.grid.sources[table.places[number]].rstrip("\r\n")]
        lines.append(form.separator.join(cells) + form.ending)
    return lines


def whole_text(
    table: Table, header: Row, rows: Sequence[tuple[Any, Sequence[Any]]], separator: str = "", is_replaced: bool = False
) -> str:
    """A table that is replaced keeps its title lines and its footer."""
    above, below = _surroundings(table) if is_replaced and set(header) & set(table.header) else ("", "")
    return "".join([above, _header_line(table, header, separator), *_rewritten(table, header, rows, separator), below])


def with_rows_changed(table: Table, rows: Sequence[tuple[int, Sequence[Any]]]) -> str:
    """Each row comes with its number in the table, or a higher one if it is new. All other lines stay in place."""
    form, sources, added = Form(table), list(table.grid.sources), []
    values, end = (
        [table.typed(n).values for n in range(len(table.header))],
        max([*table.places, table.header_place or 0]),
    )
    for number in set(range(len(table.rows))).difference(number for number, _ in rows):
        sources[table.places[number]] = ""
    for number, row in rows:
        if number >= len(table.rows):
            added.append(form.separator.join(form.spell(value, n) for n, value in enumerate(row)) + form.ending)
        elif changed := [n for n, cell in enumerate(table.rows[number]) if values[n].get(cell) != row[n]]:
            cells = (form.spell(row[n], n) if n in changed else cell for n, cell in enumerate(form.raw_cells(number)))
            sources[table.places[number]] = form.separator.join(cells) + form.ending
    if added and sources[end] and not sources[end].endswith(("\n", "\r")):
        sources[end] += form.ending
    return "".join([*sources[: end + 1], *added, *sources[end + 1 :]])


def _header_line(table: Table, header: Row, separator: str = "") -> str:
    form, sources = Form(table, separator), table.grid.sources
    if header == table.header and sources and form.separator == table.grid.separator:
        return "" if table.header_place is None else sources[table.header_place].rstrip("\r\n") + form.ending
    return form.separator.join(form.quoted(inert(title)) for title in header) + form.ending


def _surroundings(table: Table) -> tuple[str, str]:
    """The lines above the header, and those that were left out from below it: totals, balances and footers."""
    grid, places = table.grid, set(table.places)
    top = table.header_place if table.header_place is not None else min(places, default=0)
    last, ending = max(places, default=top), Form(table).ending
    rest = [n for n in range(top + 1, len(grid.sources)) if n not in places and (n > last or n in table.apart)]
    below = [grid.sources[n].rstrip("\r\n") + ending for n in rest if n not in table.continuations]
    return "".join(grid.sources[:top]), "".join(below)


def with_rows_added(content: str, added: str, name: str, keeps: str = "") -> str:
    """New rows take the table's separator and quoting, and go above its total. A formula in `keeps` is meant."""
    table = find_table(from_text(content, "", name))
    form, width, lines = Form(table), len(table.header), []
    readings = (from_text(f"sep={each}\n{added}", "", name).rows[1:] for each in (form.separator, *",;\t"))
    rows = next((rows for rows in readings if all(len(row) == width for row in rows if row)), None)
    if rows is None and width > 1:
        rows = from_text(f"sep={form.separator}\n{added}", "", name).rows[1:]
        if any(len(row) == 1 or "".join(row[width:]).strip() for row in rows):
            raise SyntaxError(f"A row of {name} has {width} cells: {form.separator.join(table.header)}")
    for row in filter(None, rows or [[line] for line in added.split("\n") if line]):
        cells = (cell if cell in keeps else inert(cell) for cell in (row + [""] * width)[:width])
        if row != table.header:
            lines.append(form.separator.join(form.quoted(cell, index) for index, cell in enumerate(cells)) + "\n")
    end = max([*table.places, *table.continuations, table.header_place or 0]) + 1
    above = "".join(table.grid.sources[:end])
    return above + "\n" * (not above.endswith("\n")) + "".join([*lines, *table.grid.sources[end:]])

"""Opens the tables in files, and stacks those that have the same columns."""

from dataclasses import replace
from pathlib import Path

from daat_locus.core.names import RECORDS, SHEETS
from daat_locus.readers.tables import grid
from daat_locus.readers.tables.structure import Table, find_table


def open_tables(path: Path, name: str) -> list[Table]:
    """One for each set of sheets with the same columns."""
    if not name.lower().endswith(SHEETS):
        return [find_table((grid.from_records if name.lower().endswith(RECORDS) else grid.from_delimited)(path, name))]
    from daat_locus.readers.tables.sheets import grids

    if not (tables := [find_table(each) for each in grids(path, name)]):
        raise ValueError(f"{name} is empty.")
    return tables


def alike(tables: list[Table]) -> list[list[Table]]:
    groups: dict[frozenset[str], list[Table]] = {}
    for table in tables:
        groups.setdefault(frozenset(map(str.casefold, table.header)), []).append(table)
    return list(groups.values())


def chosen_sheets(tables: list[Table], sheet: str = "", hint: str = "") -> tuple[list[Table], str]:
    """The named sheet, or else the sheets whose columns the hint names most, and a note of which were read."""
    titles = [table.grid.sheet for table in tables]
    if sheet:
        if not (named := [table for table in tables if table.grid.sheet.casefold() == sheet.casefold()]):
            raise SyntaxError(f"{tables[0].grid.name} has no sheet {sheet}. It has {', '.join(titles)}.")
        return named, ""
    hint = hint.casefold().replace("_", " ")
    group = max(alike(tables), key=lambda group: sum(title.casefold() in hint for title in group[0].header))
    read = [table.grid.sheet for table in group]
    others = f", and not {', '.join(title for title in titles if title not in read)}" * (len(read) < len(titles))
    return group, f"Of {tables[0].grid.name}, I read the sheet{'s' * (len(read) > 1)} {', '.join(read)}{others}." * (
        len(titles) > 1
    )


def stacked(tables: list[Table]) -> Table:
    """A further column tells which sheet or file each row is from."""
    first = tables[0]
    if len(tables) == 1:
        return first
    if len(alike(tables)) > 1:
        found = "; ".join(f"{group[0].grid.name} has {', '.join(group[0].header)}" for group in alike(tables))
        raise SyntaxError(f"Those files have different columns, so name them one by one: {found}.")
    by_file = len({table.grid.name for table in tables}) > 1
    rows = []
    for table in tables:
        titles = [title.casefold() for title in table.header]
        is_in_order = titles == [title.casefold() for title in first.header]
        order = range(len(titles)) if is_in_order else [titles.index(title.casefold()) for title in first.header]
        origin = f"{table.grid.name} {table.grid.sheet}".strip() if by_file else table.grid.sheet
        rows += [[*(row[index] for index in order), origin] for row in table.rows]
    notes = [f"{table.grid.sheet or table.grid.name}: {note}" for table in tables for note in table.notes]
    return replace(first, header=[*first.header, "file" if by_file else "sheet"], rows=rows, notes=notes, places=[])

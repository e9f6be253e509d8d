"""Finds the table in a grid: its header, its rows, and the titles, totals and footers around them."""

from collections import Counter
from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise

from daat_locus.core.text import clip, counted, listed
from daat_locus.readers.tables.grid import HEAD_ROWS, Grid, Row, readable
from daat_locus.readers.tables.totals import find_totals
from daat_locus.readers.tables.values import Habits, Typed, classify, habits_of, is_blank, kind_of

SAMPLE = 300
YEARS = range(1900, 2101)
LONGEST_PREAMBLE = 12


@dataclass
class Table:
    grid: Grid
    header: Row
    rows: list[Row]
    places: list[int]
    """Where each row is in the grid."""
    habits: Habits
    notes: list[str] = field(default_factory=list)
    """What was left out."""
    apart: set[int] = field(default_factory=set)
    """The places of totals, and of other rows among the data that are not data."""
    continuations: set[int] = field(default_factory=set)
    """The places of the rows that were joined to the one above."""
    header_place: int | None = None

    @cached_property
    def _types(self) -> dict[int, Typed]:
        return {}

    def column(self, index: int) -> list[str]:
        return [row[index] for row in self.rows]

    def typed(self, index: int) -> Typed:
        if index not in self._types:
            self._types[index] = classify(dict.fromkeys(self.column(index)), self.habits, self.header[index])
        return self._types[index]

    def drop(self, numbers: set[int]) -> None:
        if numbers:
            self.rows = [row for number, row in enumerate(self.rows) if number not in numbers]
            self.places = [place for number, place in enumerate(self.places) if number not in numbers]
            self._types.clear()

    def quoted(self, numbers: list[int]) -> str:
        rows = (
            " ".join(readable(cell.strip()) for cell in self.rows[number] if cell.strip()) for number in sorted(numbers)
        )
        return listed([f'"{clip(row, 50)}"' for row in rows], 3)


def _fullness(row: Row) -> int:
    return sum(1 for cell in row if cell.strip())


def _kinds(rows: list[Row]) -> dict[int, str]:
    """The columns that are mostly numbers or mostly dates."""
    found = {}
    for index in range(max(map(len, rows), default=0)):
        counts = Counter(kind for row in rows if index < len(row) and (kind := kind_of(row[index])))
        kind = max(("date", "number"), key=counts.__getitem__)
        if counts[kind] and counts[kind] >= counts.total() / 2:
            found[index] = kind
    return found


def _fitting(row: Row, kinds: dict[int, str]) -> list[bool]:
    """For each typed column that it fills, whether the cell has that type."""
    return [kind_of(row[index]) == kind for index, kind in kinds.items() if index < len(row) and kind_of(row[index])]


def _is_data(row: Row, below: list[Row]) -> bool:
    """A header may name its columns by year, or count them."""
    kinds = _kinds(below)
    fitting = _fitting(row, kinds)
    if not fitting or not all(fitting):
        return False
    numbers = {index: row[index].strip() for index in kinds if index < len(row) and kind_of(row[index])}
    whole = {index: int(cell) for index, cell in numbers.items() if cell.isdecimal()}
    if len(whole) < len(numbers):
        return True

    def is_year_over_others(index: int) -> bool:
        others = [each[index].strip() for each in below if index < len(each) and each[index].strip()]
        return whole[index] in YEARS and not any(cell.isdecimal() and int(cell) in YEARS for cell in others)

    counts_up = len(whole) > 2 and all(second == first + 1 for first, second in pairwise(whole.values()))
    return not counts_up and not all(map(is_year_over_others, whole))


def _start(rows: list[Row], places: list[int]) -> int:
    """The first row that is about as full as the table. Titles and account details above it are shorter or apart."""
    fullness = [_fullness(row) for row in rows[:HEAD_ROWS]]
    most = max(fullness)
    usual = most if most <= 2 or len(fullness) < 3 else max(sorted(fullness)[-2], 2)
    full = [n for n, count in enumerate(fullness) if count >= usual - (usual > 3)]
    kinds = _kinds([row for row in rows[full[0] + 1 : SAMPLE] if _fullness(row) > 1])
    for number in full[1:]:
        is_apart = places[number] > places[number - 1] + 1 or fullness[number - 1] < 2
        is_words = kinds and _is_words(rows[number])
        if (
            is_apart
            and is_words
            and number <= min(LONGEST_PREAMBLE, len(rows) - number)
            and rows[number] != rows[full[0]]
        ):
            return number
    start = full[0]
    # A header may leave an index column, or the last ones, unnamed.
    above = rows[start - 1] if start and places[start] == places[start - 1] + 1 else []
    is_unnamed = _fullness(above) >= usual / 2 and (_fullness(above) > 1 or not above[0].strip()) and _is_words(above)
    return start - 1 if is_unnamed and not _is_words(rows[start]) else start


def _is_words(row: Row) -> bool:
    return all(kind_of(cell) in ("", "text") for cell in row)


def _titles(header: Row, above: Row) -> Row:
    """Where titles repeat or are missing, a row of merged group titles above them tells them apart."""
    header = [" ".join(cell.split()) for cell in header]
    if _fullness(above) < 2 or (len(set(header)) == len(header) and all(header)):
        return header
    groups, group = [], ""
    for cell in [*above, *[""] * len(header)][: len(header)]:
        groups.append(group := cell.strip() or group)
    return [
        title if title == group else f"{group} {title}".strip() for group, title in zip(groups, header, strict=True)
    ]


def find_table(grid: Grid) -> Table:
    places = [
        n
        for n, row in enumerate(grid.rows)
        if "".join(row).strip() and not (row[0].startswith("# ") and not any(row[1:]))
    ]
    if not places:
        raise ValueError(f"{grid.name} is empty.")
    rows, notes = [grid.rows[place] for place in places], list(grid.notes)
    if grid.separator == "," and len(rows[0]) == 1 and _is_split_decimals(rows[1:SAMPLE]):
        rows = [[",".join(row)] for row in rows]
    start = 0 if grid.has_header else _start(rows, places)
    is_headless = not grid.has_header and _is_data(rows[start], rows[start + 1 : start + SAMPLE])
    header = [] if is_headless else _titles(rows[start], rows[start - 1] if start else [])
    header_place = None if is_headless else places[start]
    notes += ["It has no header row, so its columns are numbered."] * is_headless
    notes += [f"{counted(start, 'line')} above the table {'was' if start == 1 else 'were'} left out."] * (start > 1)
    repeated = None if is_headless else rows[start]
    kept = [n for n in range(start + (not is_headless), len(rows)) if rows[n] != repeated]
    rows, places = [rows[n] for n in kept], [places[n] for n in kept]
    habits = habits_of({cell for row in rows[:SAMPLE] for cell in row}, grid.separator)
    table = Table(grid, header, rows, places, habits, notes, header_place=header_place)
    if not grid.has_header:
        _drop_footer(table, _kinds(rows[:SAMPLE]))
    _square(table)
    if not grid.has_header:
        kinds = _kinds(table.rows[:SAMPLE])
        _join_continuations(table, kinds)
        _drop_totals(table, kinds)
    return table


def _is_split_decimals(rows: list[Row]) -> bool:
    return any(len(row) == 2 for row in rows) and all(
        cell.strip("-").replace(".", "").isdigit() for row in rows for cell in row
    )


def _drop_footer(table: Table, kinds: dict[int, str]) -> None:
    """The last lines, if they hold no value of the table's kinds and do not look like its rows."""
    end, width = len(table.rows), len(table.header) or max(map(len, table.rows[:SAMPLE]), default=0)
    while (
        end > 1
        and width > 1
        and not any(_fitting(table.rows[end - 1], kinds))
        and (kinds or _fullness(table.rows[end - 1]) == 1)
    ):
        end -= 1
    for number in range(end, len(table.rows)):
        row, is_apart = table.rows[number], table.places[number] > table.places[number - 1] + 1
        is_misfit = 0 in kinds and kind_of(row[0]) == "text"
        is_sentence = kinds and len(row) < width and " " in row[0]
        if _fullness(row) < width and (is_apart or is_misfit or is_sentence):
            table.notes.append(f"The footer {table.quoted(list(range(number, len(table.rows))))} was left out.")
            return table.drop(set(range(number, len(table.rows))))


def _square(table: Table) -> None:
    reach = [
        max((n + 1 for n, cell in enumerate(row) if cell.strip()), default=0)
        for row in [table.header, *table.rows[:SAMPLE]]
    ]
    usual = sorted(reach)[len(reach) // 2]
    width = (
        max(reach)
        if not table.header
        else max(reach[0], min(max(reach), len(table.header)), usual * (usual > reach[0] + 1))
    )
    for number, row in enumerate(table.rows):
        if len(row) != width:
            if any(cell.strip() for cell in row[width:]):
                place = f"Row {table.places[number] + 1} of {table.grid.name}"
                raise ValueError(f"{place} has more cells than the header: {row}. Quote or remove them.")
            table.rows[number] = (row + [""] * width)[:width]
    table.header = [title or f"column{n}" for n, title in enumerate((table.header + [""] * width)[:width], 1)]


def _join_continuations(table: Table, kinds: dict[int, str]) -> None:
    """Banks run a long description on into a further row, which has no date and no amount."""
    if kinds.get(0) != "date":
        return
    joined, owner = set(), 0
    for number, row in enumerate(table.rows):
        if row[0] or not number or not all(is_blank(row[index]) for index in kinds) or _fullness(row) > 1:
            owner = number
        else:
            joined.add(number)
            table.rows[owner] = [f"{old} {new}".strip() for old, new in zip(table.rows[owner], row, strict=True)]
    table.continuations = {table.places[number] for number in joined}
    table.drop(joined)


def _drop_totals(table: Table, kinds: dict[int, str]) -> None:
    totals, strays, doubtful = find_totals(table.rows, kinds, table.habits)
    table.apart = {table.places[number] for number in (*totals, *strays)}
    if totals:
        table.notes.append(
            f"Left out, as {'a total' if len(totals) == 1 else 'totals'} of other rows: {table.quoted(totals)}."
        )
    if strays:
        table.notes.append(f"Left out, for having words in place of a date: {table.quoted(strays)}.")
    if doubtful:
        table.notes.append(f"Counted, though it may be a total or a balance: {table.quoted(doubtful)}.")
    table.drop({*totals, *strays})

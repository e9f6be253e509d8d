"""Tells the rows that add others up, by their shape and their sums."""

import re
from collections.abc import Sequence
from itertools import accumulate

from daat_locus.readers.tables.grid import Row
from daat_locus.readers.tables.values import Habits, classify, is_blank, kind_of

# Only a hint: it settles a sum that could be chance, and a last row whose sum has gone stale.
LABEL = re.compile(r"(?i)\s*((grand |sub-?)?totals?|sum|summe|gesamt|合计|总计)\s*:?\s*")
SAMPLE = 300
EVERY_ROW_UP_TO = 5000
USUALLY_FILLED = 0.4


class _Sums:
    def __init__(self, rows: Sequence[Row], numeric: list[int], habits: Habits) -> None:
        self.columns: list[list[float | None]] = []
        for index in numeric:
            spellings = dict.fromkeys(row[index] for row in rows)
            typed = classify(spellings, habits)
            if typed.kind != "number":
                typed = classify([cell for cell in spellings if kind_of(cell) == "number"], habits)
            if typed.kind == "number":
                self.columns.append([typed.values.get(row[index]) for row in rows])
        self._running = [[0, *accumulate(value or 0 for value in column)] for column in self.columns]

    def agreement(self, number: int, start: int, end: int, without: Sequence[int] = ()) -> tuple[list[float], int]:
        """The row's values that equal the sum of a run of rows, and how many values it has."""
        matching, filled = [], 0
        for column, running in zip(self.columns, self._running, strict=True):
            if value := column[number]:
                total = running[end] - running[start] - sum(column[other] or 0 for other in without)
                filled += 1
                # Each figure may have been rounded after the total was worked out.
                if abs(value - total) <= (0.011 if value % 1 else 1e-6) + abs(value) * 1e-12:
                    matching.append(value)
        return matching, filled


def find_totals(rows: Sequence[Row], kinds: dict[int, str], habits: Habits) -> tuple[list[int], list[int], list[int]]:
    """The rows that are totals, those that have words for a date, and those that could be totals and are kept."""
    numeric, last = [index for index, kind in kinds.items() if kind == "number"], len(rows) - 1
    if last < 1:
        return [], [], []
    sample = rows[:SAMPLE]
    usual = [
        n for n in range(len(rows[0])) if sum(not is_blank(row[n]) for row in sample) >= USUALLY_FILLED * len(sample)
    ]
    dated = [index for index, kind in kinds.items() if kind == "date"][:1]
    odd, wordy = set[int](), set[int]()
    for index in usual:
        spellings = {row[index] for row in rows} if index in dated or index == 0 or index not in kinds else set()
        words = {cell for cell in spellings if index in kinds and not cell[:1].isdigit() and kind_of(cell) == "text"}
        if unusual := words | {cell for cell in spellings if not cell.strip()}:
            odd |= {number for number, row in enumerate(rows) if row[index] in unusual}
            wordy |= {number for number, row in enumerate(rows) if row[index] in words} if index in dated else set()
    is_small = len(rows) <= EVERY_ROW_UP_TO
    candidates = range(len(rows)) if is_small else sorted(odd | {last})
    labelled = {number for number in candidates if any(map(LABEL.fullmatch, rows[number]))}
    totals, doubtful = [], []
    if numeric and (is_small or odd or labelled or _towers(rows, numeric, habits)):
        sums = _Sums(rows, numeric, habits)
        totals = _scan(sums, candidates, odd | labelled, last, is_lenient=True)
        # Sums that could be chance count only if they divide the whole table between them.
        if len(totals) < 2 or totals[-1] != last:
            doubtful = [last] * (last in totals)
            totals = _scan(sums, candidates, odd | labelled, last, is_lenient=False)
        if not totals and last > 1 and 0 in odd | labelled and sums.agreement(0, 1, last + 1)[0]:
            totals = [0]
    totals += [last] * (last in labelled and last not in totals)
    strays = sorted(wordy - set(totals)) if numeric and dated == [0] else []
    is_undated = bool(dated) and odd - set(totals) - set(strays) == {last} and not rows[last][dated[0]].strip()
    return totals, strays, sorted(({*doubtful, *labelled} | ({last} if is_undated else set())) - {*totals, *strays})


def _towers(rows: Sequence[Row], numeric: list[int], habits: Habits) -> bool:
    """In a long table, a total is far larger than the rows."""
    columns = _Sums([*rows[:SAMPLE], rows[-1]], numeric, habits).columns
    return any(
        abs(column[-1] or 0) > 10 * sorted(abs(value or 0) for value in column)[len(column) // 2] for column in columns
    )


def _scan(sums: _Sums, candidates: Sequence[int], marked: set[int], last: int, is_lenient: bool) -> list[int]:
    totals: list[int] = []
    for number in candidates:
        start = totals[-1] + 1 if totals else 0
        runs = [(start, ())] + [(0, totals)] * (bool(totals) and (number in marked or number == last))
        for first, without in runs:
            terms = number - first - len(without)
            matching, filled = sums.agreement(number, first, number, without) if terms else ([], 0)
            if not matching or (terms == 1 and number not in marked):
                continue
            digits = max(len(f"{abs(value):.2f}".replace(".", "").strip("0")) for value in matching)
            is_no_chance = len(matching) > 1 or (
                number == last and (digits > 2 or (terms > 2 and abs(matching[0]) > 12))
            )
            is_subtotal = number in marked and (terms > 1 or bool(totals) or is_lenient)
            if is_subtotal or (len(matching) * 2 >= filled and (is_no_chance or is_lenient)):
                totals.append(number)
                break
    return totals

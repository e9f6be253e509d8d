"""A bank's one column of signed amounts, as two: what was spent and what was received."""

import re

from daat_locus.readers.tables.structure import Table
from daat_locus.readers.tables.values import CURRENCY, Typed

NAMES = ("spent", "received")
CENTS = re.compile(r"[.,]\d\d(?!\d)")
SAMPLED_ROWS = 2000
# On a card's statement nearly all is positive, and those are the purchases.
FEWEST_NEGATIVE = 0.25


def signed_column(table: Table, names: list[str]) -> int | None:
    """The first that holds sums of money with both signs. None if the table's own `names` have either of ours."""
    if set(NAMES) & set(names):
        return None
    for index in range(len(table.header)):
        cells = [row[index] for row in table.rows[:SAMPLED_ROWS]]
        is_money = sum(bool(CENTS.search(cell) or CURRENCY.search(cell)) for cell in cells) * 2 > len(cells)
        if is_money and (typed := table.typed(index)).kind == "number" and not (typed.doubt or typed.currencies):
            amounts = [typed.values.get(cell) or 0 for cell in cells]
            if sum(amount < 0 for amount in amounts) >= FEWEST_NEGATIVE * len(amounts):
                return index
    return None


def sides(amounts: Typed) -> dict[str, Typed]:
    """Each is positive, and empty in the rows of the other."""
    return {
        name: Typed("number", {cell: abs(n) if n and n * sign > 0 else None for cell, n in amounts.values.items()})
        for name, sign in zip(NAMES, (-1, 1), strict=True)
    }

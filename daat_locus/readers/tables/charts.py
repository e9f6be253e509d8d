"""Draws a query's result. The first column names the points, and each column of numbers is a series."""

import base64
import io
import os
import tempfile
from typing import Any

MOST_POINTS, MOST_LABELS = 500, 24


def draw(_: dict[str, str], kind: str, columns: list[str], rows: list[list[Any]]) -> str:
    """A PNG, in base64."""
    series = [n for n in range(1, len(columns)) if all(isinstance(row[n], int | float | None) for row in rows)]
    if not series or len(rows) > MOST_POINTS:
        raise SyntaxError(f"A chart needs a column of labels, then one of numbers, in {MOST_POINTS} rows at most.")
    os.environ["MPLCONFIGDIR"] = tempfile.gettempdir()
    import matplotlib
    from matplotlib.figure import Figure

    matplotlib.rcParams["text.parse_math"] = False
    figure = Figure((8, 4.5), layout="constrained")
    axes, labels, places = figure.subplots(), [str(row[0])[:30] for row in rows], range(len(rows))
    if kind == "pie":
        axes.pie([abs(row[series[0]] or 0) for row in rows], labels=labels, autopct="%.0f%%")
    else:
        for order, index in enumerate(series):
            values, width = [float("nan") if row[index] is None else row[index] for row in rows], 0.8 / len(series)
            if kind == "line":
                axes.plot(places, values, marker="o", label=columns[index])
            else:
                axes.bar([n - 0.4 + width * (order + 0.5) for n in places], values, width, label=columns[index])
        step = -(-len(rows) // MOST_LABELS)
        axes.set_xticks(places[::step], labels[::step], rotation=30, ha="right")
        axes.set_xlabel(columns[0])
        axes.legend()
    figure.savefig(picture := io.BytesIO(), format="png", dpi=110)
    return base64.b64encode(picture.getvalue()).decode()

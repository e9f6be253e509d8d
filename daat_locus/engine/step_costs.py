"""What a decoding step of each size costs on this machine, fitted to the steps that it has run."""

import math

import numpy as np
from numpy.typing import NDArray

# llama.cpp's CPU kernels multiply four rows at once and the rest one by one, or from eight rows on in tiles.
GROUP, FEWEST_TILED, TILE = 4, 8, 16
LARGEST = 64
# First estimates for `_terms`, as shares of a one-row step. They are low, so that larger steps get tried.
FIRST_SHARES = np.array([0.7, 0.6, 0.3, 0.7, 0.3, 1.0, 0.1, 0.15])
FIRST_WEIGHT, FORGETTING = 0.003, 0.998


class StepCosts:
    def __init__(self) -> None:
        self._products, self._sums = np.diag(0 * FIRST_SHARES), 0 * FIRST_SHARES
        self._seconds = FIRST_SHARES
        self._scale = 0.0

    def of(self, rows: int, depth: float) -> float:
        """In seconds. `depth` is how many tokens stand before a row."""
        return float(_terms(rows, depth) @ self._seconds)

    def learn(self, rows: int, depth: float, seconds: float) -> None:
        if rows > LARGEST or not seconds:
            return
        terms = _terms(rows, depth)
        # A step that another program held up must not undo what is known.
        seconds = min(seconds, 3 * self.of(rows, depth)) if self._scale else seconds
        if rows == 1 or not self._scale:
            self._scale += (seconds / (terms @ FIRST_SHARES) - self._scale) * (0.1 if self._scale else 1)
        weight = 1 / (terms @ FIRST_SHARES) ** 2
        self._products = FORGETTING * self._products + weight * np.outer(terms, terms)
        self._sums = FORGETTING * self._sums + weight * terms * seconds
        first = FIRST_WEIGHT * FIRST_SHARES * self._scale
        self._seconds = _fit(self._products + FIRST_WEIGHT * np.eye(len(first)), self._sums + first)

    def first_part(self, rows: int, depth: float) -> int:
        """A few rows that would start a tile of their own may go faster in two steps."""
        most = FEWEST_TILED - 1
        is_split = most < rows <= 2 * most and self.of(most, depth) + self.of(rows - most, depth) < self.of(rows, depth)
        return most if is_split else rows

    def best_length(self, rows: int, depth: float, chances: list[float], saved_rows: int = 1) -> int:
        """How much of a draft to add to a step of `rows`. Each token that proves right saves a step of its own."""
        best, best_gain, saved, reached = 0, 0.0, 0.0, 1.0
        plain, single = self.of(rows, depth), self.of(saved_rows, depth)
        for length, chance in enumerate(chances, 1):
            reached *= chance
            saved += reached * single
            if (gain := saved - (self.of(rows + length, depth) - plain)) > best_gain:
                best, best_gain = length, gain
        return best


def _terms(rows: int, depth: float) -> NDArray[np.float64]:
    loose, is_tiled = [1, rows // GROUP, rows % GROUP], rows >= FEWEST_TILED
    tiled = [1, rows // GROUP, math.ceil(rows / TILE), rows % GROUP]
    return np.array([*([0, 0, 0, *tiled] if is_tiled else [*loose, 0, 0, 0, 0]), rows * depth / 1000])


def _fit(products: NDArray[np.float64], sums: NDArray[np.float64]) -> NDArray[np.float64]:
    """Least squares, without the terms that would come out negative."""
    kept = np.ones(len(sums), np.bool_)
    while True:
        seconds = np.zeros(len(sums))
        seconds[kept] = np.linalg.solve(products[kept][:, kept], sums[kept])
        if seconds.min() >= 0:
            return seconds
        kept[seconds.argmin()] = False

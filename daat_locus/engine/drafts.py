"""Prompt lookup: guesses that the text goes on as it did before, and knows how often that is right."""

from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

LONGEST_MATCH, LONGEST_DRAFT = 48, 47
# Matches are counted by length, in classes that start at these. Each class has a first estimate.
CLASSES = (1, 2, 3, 4, 6, 10, 18, 34)
FIRST_ODDS = (0.15, 0.3, 0.45, 0.6, 0.75, 0.87, 0.93, 0.97)
OWN_WEIGHT, SHARED_MEMORY = 6, 400


@dataclass
class HitRates:
    """What all generations of one kind have seen."""

    odds: list[float] = field(default_factory=lambda: list(FIRST_ODDS))


class Drafter:
    """It learns from every token, drafted or not, so it need not pay for a guess to know its worth."""

    def __init__(self, shared: HitRates) -> None:
        self._shared = shared
        self._hits, self._tries = [0] * len(CLASSES), [0] * len(CLASSES)
        self._history = np.empty(0, np.int32)
        self._place = 0

    def guess(self, tokens: list[int]) -> list[tuple[int, float]]:
        """Tokens, each with its chance if those before it are right."""
        place, length, agreement = self._match(tokens)
        return list(self._continuation(tokens, place, length, agreement)) if length else []

    def learn(self, tokens: list[int], token: int) -> None:
        place, length, agreement = self._match(tokens)
        if length and agreement == 1:
            kind, is_hit = _class_of(length), tokens[place] == token
            self._hits[kind] += is_hit
            self._tries[kind] += 1
            self._shared.odds[kind] += (is_hit - self._shared.odds[kind]) / SHARED_MEMORY
        if length >= CLASSES[3] and tokens[place] == token:
            self._place = place

    def _continuation(
        self, tokens: list[int], place: int, length: int, agreement: float
    ) -> Iterator[tuple[int, float]]:
        for offset, token in enumerate(tokens[place : place + LONGEST_DRAFT]):
            kind = _class_of(length + offset)
            chance = (self._hits[kind] + OWN_WEIGHT * self._shared.odds[kind]) / (self._tries[kind] + OWN_WEIGHT)
            yield token, chance * (1 if offset else agreement)

    def _match(self, tokens: list[int]) -> tuple[int, int, float]:
        """Where the longest match goes on, its length, and the share of equally long ones that go on alike."""
        history = self._history = np.append(self._history, np.array(tokens[len(self._history) :], np.int32))
        places, length = np.arange(1, len(history)), 0
        while length < LONGEST_MATCH:
            longer = places[places > length]
            longer = longer[history[longer - length - 1] == history[-length - 1]]
            if not longer.size:
                break
            places, length = longer, length + 1
        if not length:
            return 0, 0, 0
        # After an edit, a copy goes on just beyond where it left off.
        onward = places[places > self._place] if self._place else places[-1:]
        place = int(onward[0] if onward.size else places[-1])
        return place, length, float((history[places] == history[place]).mean())


def _class_of(length: int) -> int:
    return sum(start <= length for start in CLASSES) - 1

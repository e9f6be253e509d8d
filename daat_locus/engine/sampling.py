"""Picks the next token, within a grammar if there is one."""

import json
from typing import Any

import numpy as np
from llguidance import LLMatcher, LLTokenizer
from numpy.typing import NDArray

from daat_locus.core.errors import Invalid
from daat_locus.core.model import Dry, Schema

TOP_K = 40
CERTAIN_BYTES = 0.85
LONGEST_REPEAT = 32
# One fixed spelling of whitespace lets the grammar force it, so it costs no decode step.
JSON_LAYOUT: Any = {"whitespace_flexible": False, "item_separator": ", ", "key_separator": ": ", "coerce_one_of": True}
# It passes over what a grammar cannot express, such as uniqueItems.
JSON_LAYOUT |= {"lenient": True}


def schema_grammar(schema: Schema) -> str:
    try:
        return LLMatcher.grammar_from_json_schema(json.dumps(schema), overrides=JSON_LAYOUT)
    except ValueError as error:
        raise Invalid(f"The schema does not compile: {error}") from error


def check_schema(schema: Schema) -> None:
    if fault := LLMatcher.validate_grammar(schema_grammar(schema)):
        raise Invalid(f"The schema does not compile: {fault.splitlines()[0]}")


class Grammar:
    def __init__(self, tokenizer: LLTokenizer, grammar: str) -> None:
        self._tokenizer = tokenizer
        self._matcher = LLMatcher(tokenizer, grammar, log_level=0)
        self._check()

    @property
    def complete(self) -> bool:
        return self._matcher.is_stopped()

    def allowed(self) -> NDArray[np.intp]:
        bits = np.unpackbits(np.frombuffer(self._matcher.compute_bitmask(), np.uint8), bitorder="little")
        self._check()
        return np.flatnonzero(bits[: self._tokenizer.vocab_size].view(np.bool_))

    def accept(self, token: int) -> None:
        self._matcher.consume_token(token)
        self._check()

    def take_forced(self) -> list[int]:
        forced = self._matcher.compute_ff_tokens()
        self._matcher.consume_tokens(forced)
        return forced

    def refined(self, guess: list[tuple[int, float]]) -> list[tuple[int, float]]:
        """The start of a guess that fits, or else the bytes that are certain and that a longer token might spell."""
        certain = self._tokenizer.tokenize_bytes(self._matcher.compute_ff_bytes())
        if [token for token, _ in guess[: len(certain)]] != certain:
            guess = []
        return self.fitting([(token, CERTAIN_BYTES) for token in certain] + guess[len(certain) :])

    def fitting(self, guess: list[tuple[int, float]]) -> list[tuple[int, float]]:
        return guess[: self._matcher.validate_tokens([token for token, _ in guess])] if guess else []

    def _check(self) -> None:
        if self._matcher.is_error():
            raise Invalid(f"The schema cannot be enforced: {self._matcher.get_error().partition(chr(10))[0]}")


def likeliest(logits: NDArray[np.float32], allowed: NDArray[np.intp]) -> list[tuple[int, float]]:
    weights = np.exp(logits[allowed] - logits[allowed].max())
    weights /= weights.sum()
    return [(int(allowed[index]), float(weights[index])) for index in np.flatnonzero(weights > 0.002)]


def without_repeats(logits: NDArray[np.float32], generated: list[int], dry: Dry) -> NDArray[np.float32]:
    tokens, lengths = generated[-dry.last_tokens :], dict[int, int]()
    for end in range(1, len(tokens)):
        length = 0
        while length < min(end, LONGEST_REPEAT) and tokens[end - 1 - length] == tokens[-1 - length]:
            length += 1
        if length >= dry.allowed_length:
            lengths[tokens[end]] = max(length, lengths.get(tokens[end], 0))
    lowered = logits.copy()
    for token, length in lengths.items():
        lowered[token] -= dry.multiplier * dry.base ** (length - dry.allowed_length)
    return lowered


def penalised(
    logits: NDArray[np.float32], generated: list[int], presence: float, frequency: float
) -> NDArray[np.float32]:
    tokens, counts = np.unique(np.array(generated, np.intp), return_counts=True)
    lowered = logits.copy()
    lowered[tokens] -= presence + frequency * counts
    return lowered


class Sampler:
    def __init__(self, temperature: float, top_p: float, seed: int | None) -> None:
        self._temperature = temperature
        self._top_p = top_p
        self._random = np.random.default_rng(None if seed is None else seed % 2**64)

    def pick(self, logits: NDArray[np.float32], allowed: NDArray[np.intp] | None) -> tuple[int, float]:
        """Return a token and, under a grammar, its probability among the allowed ones."""
        if allowed is None:
            return self._draw(logits), 1.0
        scores = logits[allowed]
        index = self._draw(scores)
        weights = np.exp(scores - scores.max())
        return int(allowed[index]), float(weights[index] / weights.sum())

    def _draw(self, scores: NDArray[np.float32]) -> int:
        if self._temperature < 1e-4:
            return int(scores.argmax())
        best = np.argpartition(-scores, TOP_K)[:TOP_K] if scores.size > TOP_K else np.arange(scores.size)
        best = best[np.argsort(-scores[best])]
        totals = np.exp((scores[best] - scores[best[0]]).astype(np.float64) / self._temperature).cumsum()
        totals = totals[: np.searchsorted(totals, self._top_p * totals[-1]) + 1]
        return int(best[np.searchsorted(totals, self._random.random() * totals[-1])])

"""One request's progress from prompt to last token."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from daat_locus.core.model import Chunk, Finished, Request, Text, Usage
from daat_locus.engine.chat_format import ChatFormat
from daat_locus.engine.drafts import Drafter
from daat_locus.engine.native import Weights
from daat_locus.engine.sampling import Grammar, Sampler, likeliest, without_repeats
from daat_locus.engine.text_stream import TextStream

LOOP_TOKENS = 96
LONGEST_LOOP = 32


@dataclass(frozen=True)
class Job:
    request: Request
    prompt: list[int]
    max_tokens: int
    thinking_tokens: int
    temperature: float
    grammar: Grammar | None
    emit: Callable[[Chunk | Exception], None]


class Generation:
    def __init__(self, job: Job, weights: Weights, chat_format: ChatFormat, speculate: bool) -> None:
        self.job = job
        self.tokens = list(job.prompt)
        self.usage = Usage(model_calls=1)
        self.cancelled = False
        self.reason: Literal["stop", "length"] | None = None
        self._weights = weights
        self._format = chat_format
        self._sampler = Sampler(job.temperature, job.request.top_p, job.request.seed)
        self._drafter = Drafter() if speculate else None
        self._is_lookup = True  # a draft that the grammar gave says nothing of how well lookups do
        self._thinking = job.thinking_tokens > 0
        self._text = TextStream(() if self._thinking else job.request.stop)
        self._answer_start = len(self.tokens)
        self._confidence = 1.0
        self._odds: dict[str, float] = {}
        if job.max_tokens and not self._thinking:
            self._add_forced()

    @property
    def _grammar(self) -> Grammar | None:
        return None if self._thinking else self.job.grammar

    def draft(self, rows_are_dear: bool) -> list[int]:
        if self._drafter is None or not self.job.max_tokens:
            return []
        if self._grammar is None:
            return self._drafter.propose(self.tokens, rows_are_dear) if len(self.tokens) > len(self.job.prompt) else []
        certain = self._grammar.likely_next()
        self._is_lookup = not certain
        return certain or self._grammar.valid_prefix(self._drafter.propose(self.tokens, rows_are_dear))

    def advance(self, draft: list[int], logits_after: Callable[[int], NDArray[np.float32]]) -> int:
        """Sample for as long as the samples equal the draft, and return how much of it they confirmed.

        Every token is drawn from the model's own distribution, so a draft changes speed alone.
        """
        start, confirmed = len(self.tokens), 0
        while self.reason is None:
            self._sample(logits_after(confirmed))
            added = self.tokens[start:]
            if added != draft[: len(added)]:
                break
            confirmed = len(added)
        if draft and self._drafter and self._is_lookup:
            agreed = next((n for n, pair in enumerate(zip(draft, added, strict=False)) if pair[0] != pair[1]), None)
            self._drafter.learn(len(draft), len(draft) if agreed is None else agreed)
        return confirmed

    def finish(self) -> None:
        if rest := self._text.flush():
            self.job.emit(Text(rest))
        self.usage.generated_tokens = len(self.tokens) - len(self.job.prompt)
        self.usage.read_tokens = len(self.job.prompt) - self.usage.cached_tokens
        self.job.emit(Finished(self.reason or "stop", self.usage, self._confidence, self._odds))

    def _sample(self, logits: NDArray[np.float32]) -> None:
        grammar = self._grammar
        if self.job.request.dry:
            logits = without_repeats(logits, self.tokens[self._answer_start :], self.job.request.dry)
        allowed = grammar.allowed() if grammar else None
        token, probability = self._sampler.pick(logits, allowed)
        if allowed is not None and not self._odds:
            self._odds = {self._weights.piece(t).decode(errors="replace"): p for t, p in likeliest(logits, allowed)}
        self._confidence *= probability
        if self._thinking:
            self._think(token)
        elif token in self._format.end_tokens:
            self.reason = "stop"
        else:
            if grammar:
                grammar.accept(token)
            self._add(token)
            self._add_forced()

    def _think(self, token: int) -> None:
        end = self._format.end_of_thought
        spent = len(self.tokens) - len(self.job.prompt) >= self.job.thinking_tokens
        if end is not None and (spent or token == end or token in self._format.end_tokens):
            self.tokens += [end, *self._weights.tokenize("\n\n")]
            self._thinking, self._answer_start = False, len(self.tokens)
            self._text = TextStream(self.job.request.stop)
            self._add_forced()
        else:
            self._show(token)

    def _add_forced(self) -> None:
        if self._grammar is None or self.reason:
            return
        for token in self._grammar.take_forced():
            if self.reason:
                return
            self._add(token)
        if self._grammar.complete:
            self.reason = "stop"

    def _add(self, token: int) -> None:
        self._show(token)
        if self._text.stopped:
            self.reason = "stop"
        elif len(self.tokens) - self._answer_start >= self.job.max_tokens or self._is_looping():
            self.reason = "length"

    def _show(self, token: int) -> None:
        self.tokens.append(token)
        if text := self._text.feed(self._weights.piece(token)):
            self.job.emit(Text(text, reasoning=self._thinking))

    def _is_looping(self) -> bool:
        if not self.job.request.stop_loops or len(self.tokens) - self._answer_start < LOOP_TOKENS:
            return False
        tail = self.tokens[-LOOP_TOKENS:]
        return any(tail[period:] == tail[:-period] for period in range(1, LONGEST_LOOP + 1))

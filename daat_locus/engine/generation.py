"""One request's progress from prompt to last token."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from daat_locus.core.model import Chunk, Finished, Request, Text, Usage
from daat_locus.engine.chat_format import ChatFormat
from daat_locus.engine.drafts import Drafter, HitRates
from daat_locus.engine.native import Weights
from daat_locus.engine.sampling import Grammar, Sampler, likeliest, penalised, without_repeats
from daat_locus.engine.text_stream import TextStream

LOOP_TOKENS = 96
LONGEST_LOOP = 32
# A thought that always takes the likeliest token tends to go round in circles.
THINKING_TEMPERATURE, THINKING_TOP_P = 0.6, 0.95


@dataclass(frozen=True)
class Job:
    request: Request
    prompt: list[int]
    max_tokens: int
    thinking_tokens: int
    temperature: float
    grammar: Grammar | None
    emit: Callable[[Chunk | Exception], None]
    marks: tuple[int, ...] = ()
    """Where to keep the state of a model that cannot go back."""


class Generation:
    def __init__(self, job: Job, weights: Weights, chat_format: ChatFormat, hit_rates: HitRates | None) -> None:
        self.job = job
        self.tokens = list(job.prompt)
        self.usage = Usage(model_calls=1)
        self.cancelled = False
        self.reason: Literal["stop", "length"] | None = None
        self._weights = weights
        self._format = chat_format
        self._sampler = Sampler(job.temperature, job.request.top_p, job.request.seed)
        self._thinker = Sampler(max(job.temperature, THINKING_TEMPERATURE), THINKING_TOP_P, job.request.seed or 0)
        self._drafter = Drafter(hit_rates) if hit_rates else None
        self._thinking = job.thinking_tokens > 0
        self._text = TextStream(() if self._thinking else job.request.stop)
        self._answer_start = len(self.tokens)
        self._confidence, self._is_in_preamble = 1.0, job.request.has_preamble
        self._odds: dict[str, float] = {}
        if job.max_tokens and not self._thinking:
            self._add_forced()

    @property
    def _grammar(self) -> Grammar | None:
        return None if self._thinking else self.job.grammar

    def guess(self) -> list[tuple[int, float]]:
        """Tokens that may come next, each with its chance if those before it do."""
        if self._drafter is None or not self.job.max_tokens:
            return []
        looked_up = self._drafter.guess(self.tokens)
        return self._grammar.refined(looked_up) if self._grammar else looked_up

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
        return confirmed

    def finish(self) -> None:
        if rest := self._text.flush():
            self.job.emit(Text(rest))
        self.usage.generated_tokens = len(self.tokens) - len(self.job.prompt)
        self.usage.read_tokens = len(self.job.prompt) - self.usage.cached_tokens
        self.job.emit(Finished(self.reason or "stop", self.usage, self._confidence, self._odds))

    def _sample(self, logits: NDArray[np.float32]) -> None:
        grammar, request = self._grammar, self.job.request
        if request.dry:
            logits = without_repeats(logits, self.tokens[self._answer_start :], request.dry)
        if request.presence_penalty or request.frequency_penalty:
            written = self.tokens[self._answer_start :]
            logits = penalised(logits, written, request.presence_penalty, request.frequency_penalty)
        allowed = grammar.allowed() if grammar else None
        token, probability = (self._thinker if self._thinking else self._sampler).pick(logits, allowed)
        if self._drafter:
            self._drafter.learn(self.tokens, token)
        if allowed is not None and not self._odds:
            self._odds = {self._weights.piece(t).decode(errors="replace"): p for t, p in likeliest(logits, allowed)}
        if self._is_in_preamble:
            self._is_in_preamble = self._thinking or b"\n" not in self._weights.piece(token)
        else:
            self._confidence *= probability
        if self._thinking:
            self._think(token)
        elif self._ends(token):
            self.reason = "stop"
        else:
            if grammar:
                grammar.accept(token)
            self._add(token)
            self._add_forced()

    def _ends(self, token: int) -> bool:
        return token in self._format.end_tokens or (token in self._format.end_of_words and not self._grammar)

    def _think(self, token: int) -> None:
        end = self._format.end_of_thought
        spent = len(self.tokens) - len(self.job.prompt) >= self.job.thinking_tokens
        if end is not None and (spent or self._is_looping() or token == end or token in self._format.end_tokens):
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
        elif len(self.tokens) - self._answer_start >= self.job.max_tokens or (
            self.job.request.stop_loops and self._is_looping()
        ):
            self.reason = "length"

    def _show(self, token: int) -> None:
        self.tokens.append(token)
        if text := self._text.feed(self._weights.piece(token, special=self.job.request.may_call)):
            self.job.emit(Text(text, reasoning=self._thinking))

    def _is_looping(self) -> bool:
        if len(self.tokens) - self._answer_start < LOOP_TOKENS:
            return False
        tail = self.tokens[-LOOP_TOKENS:]
        return any(tail[period:] == tail[:-period] for period in range(1, LONGEST_LOOP + 1))

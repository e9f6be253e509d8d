"""Continuous batching: each step decodes the next tokens of every running generation together."""

import time

from daat_locus.core.errors import ContextOverflow
from daat_locus.core.model import Reading
from daat_locus.engine.generation import Generation
from daat_locus.engine.native import MAX_OUTPUTS, Context, Span
from daat_locus.engine.slots import SCRATCH, Slot, Slots, common_length
from daat_locus.engine.step_costs import StepCosts

# A step cannot be interrupted, so its length bounds how long a cancel, or another stream, must wait.
STEP_SECONDS = 0.5
SHARED_STEP_SECONDS = 0.15
SMALLEST_READ = 16
# llama.cpp's CPU attention is about six times faster in a batch of at least this many rows.
TILE_ROWS = 64
# In a smaller batch, attending to this many tokens costs a row as much as the weights do.
SLOW_ATTENTION_TOKENS = 900
Batch = list[tuple[Generation, Span, list[int]]]


class Scheduler:
    def __init__(self, context: Context, slots: Slots, max_streams: int) -> None:
        self._context, self._slots = context, slots
        self._max_streams = self._stream_limit = max_streams
        self._waiting: list[Generation] = []
        self._running: dict[Generation, Slot] = {}
        self._tokens_per_second = 50.0
        self.costs = StepCosts()

    @property
    def generations(self) -> list[Generation]:
        return [*self._running, *self._waiting]

    def add(self, generation: Generation) -> None:
        if generation.reason:
            generation.finish()
        else:
            self._waiting.append(generation)

    def step(self) -> None:
        self.drop_cancelled()
        self._admit()
        batch = self._compose()
        if not batch:
            return
        seconds_before, started = self._context.seconds, time.perf_counter()
        while not self._decode([span for _, span, _ in batch]):
            if not self._slots.evict_one():
                self._make_room()
                return
        if (count := sum(len(span.tokens) for _, span, _ in batch)) >= SMALLEST_READ:
            self._tokens_per_second = count / (time.perf_counter() - started)
        row, seconds = 0, self._context.seconds - seconds_before
        for generation, span, draft in batch:
            row += len(span.tokens)
            generation.usage.llama_seconds += seconds / len(batch)
            try:
                self._absorb(generation, span, draft, row - len(draft) - 1)
            except Exception as error:
                self.fail(generation, error)

    def fail(self, generation: Generation, error: Exception) -> None:
        if generation in self._running:
            self._slots.drop(self._running.pop(generation))
        else:
            self._waiting.remove(generation)
        self._stream_limit = self._max_streams
        generation.job.emit(error)

    def drop_cancelled(self) -> None:
        self._waiting = [generation for generation in self._waiting if not generation.cancelled]
        for generation in [generation for generation in self._running if generation.cancelled]:
            self._release(generation)

    def _decode(self, spans: list[Span]) -> bool:
        """Fill the batch up to a tile with throwaway rows, where that makes it faster."""
        missing = TILE_ROWS - sum(len(span.tokens) for span in spans)
        cost = sum(len(span.tokens) * (1 + span.position / SLOW_ATTENTION_TOKENS) for span in spans)
        if missing <= 0 or cost < TILE_ROWS * 1.2 or not self._context.tiles:
            seconds_before, has_room = self._context.seconds, self._context.decode(spans)
            if has_room:
                depth = max(span.position for span in spans)
                self.costs.learn(TILE_ROWS - missing, depth, self._context.seconds - seconds_before)
            return has_room
        has_room = self._context.decode([*spans, Span(SCRATCH, 0, [0] * missing, 0)])
        self._context.cut(SCRATCH)
        return has_room or self._context.decode(spans)

    def _release(self, generation: Generation) -> None:
        self._slots.release(self._running.pop(generation))
        self._stream_limit = self._max_streams

    def _pause(self, generation: Generation) -> None:
        self._slots.release(self._running.pop(generation))
        self._waiting.insert(0, generation)

    def _make_room(self) -> None:
        newest = next(reversed(self._running))
        if len(self._running) == 1:
            self.fail(newest, ContextOverflow("The prompt does not fit the KV cache.", "Raise engine.context_cap."))
        else:
            self._pause(newest)
            self._stream_limit = len(self._running)

    def _admit(self) -> None:
        people_waiting = any(not generation.job.request.background for generation in self.generations)
        for generation in self.generations:
            if people_waiting and generation.job.request.background and generation in self._running:
                self._pause(generation)
        for generation in list(self._waiting):
            if len(self._running) >= self._stream_limit:
                return
            if not (people_waiting and generation.job.request.background) and not self._is_being_read(generation):
                self._start(generation)

    def _is_being_read(self, generation: Generation) -> bool:
        """Whether waiting for another stream's prompt saves reading the same tokens."""
        return self._context.can_rewind and any(
            common_length(other.job.prompt, generation.tokens) - len(slot.tokens) > SMALLEST_READ
            for other, slot in self._running.items()
        )

    def _start(self, generation: Generation) -> None:
        self._waiting.remove(generation)
        job, seconds_before = generation.job, self._context.seconds
        # The last token is always decoded, because sampling needs its logits.
        slot = self._slots.acquire(generation.tokens[:-1] if job.max_tokens else generation.tokens, job.request.owner)
        self._running[generation] = slot
        if not generation.usage.llama_seconds:
            generation.usage.cached_tokens = min(len(slot.tokens), len(job.prompt))
        generation.usage.llama_seconds += self._context.seconds - seconds_before
        if len(slot.tokens) == len(generation.tokens):
            self._finish(generation)

    def _compose(self) -> Batch:
        unread = {generation: generation.tokens[len(slot.tokens) :] for generation, slot in self._running.items()}
        someone_streams = len(unread) > 1 and any(len(tokens) < SMALLEST_READ for tokens in unread.values())
        seconds = SHARED_STEP_SECONDS if someone_streams else STEP_SECONDS
        room = max(int(self._tokens_per_second * seconds) // 8 * 8, SMALLEST_READ + len(unread))
        room = min(room if someone_streams else max(room, TILE_ROWS), self._context.batch_size)
        batch: Batch = []
        for position, generation in enumerate(sorted(unread, key=lambda generation: len(unread[generation]))):
            if room <= 0:
                break
            slot = self._running[generation]
            to_marks = [mark - len(slot.tokens) for mark in generation.job.marks if mark > len(slot.tokens)]
            tokens = unread[generation][: min([room, *to_marks])]
            tokens = tokens[: self.costs.first_part(len(tokens), len(slot.tokens))] if len(unread) == 1 else tokens
            samples = len(tokens) == len(unread[generation]) and generation.job.max_tokens > 0
            spare = min(MAX_OUTPUTS // len(unread) - 1, (room - len(tokens)) // (len(unread) - position))
            guess = generation.guess()[: max(spare, 0)] if samples else []
            rows = sum(len(span.tokens) for _, span, _ in batch) + len(tokens) + len(unread) - position - 1
            length = self.costs.best_length(rows, len(slot.tokens), [chance for _, chance in guess], len(unread))
            draft = [token for token, _ in guess[:length]]
            outputs = len(draft) + 1 if samples else 0
            batch.append((generation, Span(slot.sequence, len(slot.tokens), tokens + draft, outputs), draft))
            room -= len(tokens) + len(draft)
        return batch

    def _absorb(self, generation: Generation, span: Span, draft: list[int], last_row: int) -> None:
        slot = self._running[generation]
        slot.tokens += span.tokens
        if len(slot.tokens) in generation.job.marks:
            self._slots.keep(slot)
        if span.outputs:
            confirmed = generation.advance(draft, lambda offset: self._context.logits(last_row + offset))
            if confirmed < len(draft):
                self._slots.cut(slot, len(slot.tokens) - len(draft) + confirmed)
            if generation.reason:
                self._finish(generation)
        elif len(slot.tokens) == len(generation.tokens):
            self._finish(generation)
        else:
            cached = generation.usage.cached_tokens
            generation.job.emit(Reading(len(slot.tokens) - cached, len(generation.tokens) - cached))

    def _finish(self, generation: Generation) -> None:
        if not generation.job.max_tokens:
            self._slots.store(self._running[generation], durable=True)
        self._release(generation)
        generation.finish()

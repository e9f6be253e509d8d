"""Decides which token sequences live in the KV cache, so that no token is read twice."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from daat_locus.engine.native import Context
from daat_locus.engine.prompt_cache import PromptCache, block_key

BLOCK = 64
SCRATCH = 0
# A tail this short is cheaper to read again than to keep as a branch.
DISPOSABLE_TAIL = 4


@dataclass(eq=False)
class Slot:
    sequence: int
    owner: str
    tokens: list[int] = field(default_factory=list)
    busy: bool = True
    used_at: float = 0


def common_length(first: Sequence[int], second: Sequence[int]) -> int:
    low, high = 0, min(len(first), len(second))
    while low < high:
        middle = (low + high + 1) // 2
        low, high = (middle, high) if first[low:middle] == second[low:middle] else (low, middle - 1)
    return low


class Slots:
    """A model whose cache cannot be cut back only ever continues a copy of a whole sequence, and stores it whole."""

    def __init__(self, context: Context, cache: PromptCache, root_key: str) -> None:
        self._context, self._cache, self._root_key = context, cache, root_key
        self._slots: list[Slot] = []
        self._free = list(range(SCRATCH + 1, context.sequences))

    def acquire(self, wanted: list[int], owner: str) -> Slot:
        """Return a busy slot that holds as long a start of `wanted` as is known."""
        if not self._free:
            self.evict_one()
        source = max(self._slots, key=lambda slot: (self._reusable(slot, wanted), -len(slot.tokens)), default=None)
        shared = self._reusable(source, wanted) if source else 0
        if source and shared and self._can_take_over(source, shared, owner):
            slot = source
            slot.busy = True
            self.cut(slot, shared)
        else:
            slot = Slot(self._free.pop(), owner, wanted[:shared])
            self._slots.append(slot)
            if source and shared:
                source.used_at = time.monotonic()
                self._context.share(source.sequence, slot.sequence, end=shared if self._context.can_rewind else -1)
        (self._restore if self._context.can_rewind else self._restore_whole)(slot, wanted)
        return slot

    def keep(self, slot: Slot) -> None:
        """Leave a copy of a busy slot as it is now."""
        if not any(other.tokens == slot.tokens for other in self._slots if not other.busy) and (
            self._free or self.evict_one()
        ):
            copy = Slot(self._free.pop(), slot.owner, list(slot.tokens))
            self._slots.append(copy)
            self._context.share(slot.sequence, copy.sequence)
            self.release(copy)

    def release(self, slot: Slot) -> None:
        slot.busy, slot.used_at = False, time.monotonic()

    def cut(self, slot: Slot, keep: int) -> None:
        self._context.cut(slot.sequence, keep)
        del slot.tokens[keep:]

    def evict_one(self) -> bool:
        victim = min((slot for slot in self._slots if not slot.busy), key=lambda slot: slot.used_at, default=None)
        if victim:
            self.store(victim)
            self.drop(victim)
        return victim is not None

    def drop(self, slot: Slot) -> None:
        self._context.cut(slot.sequence)
        self._slots.remove(slot)
        self._free.append(slot.sequence)

    def forget(self, owner: str) -> None:
        for slot in [slot for slot in self._slots if slot.owner == owner and not slot.busy]:
            self.drop(slot)
        self._cache.forget(owner)

    def store(self, slot: Slot, durable: bool = False) -> None:
        if not self._context.can_rewind:
            for _, _, key in list(self._blocks(slot.tokens))[-1:]:
                if key not in self._cache:
                    self._cache.put(key, slot.owner, self._context.save(slot.sequence), durable)
            return
        # Backwards, so that eviction takes a prompt's end before its start, which the end needs.
        for start, end, key in reversed(list(self._blocks(slot.tokens))):
            if key not in self._cache:
                self._context.share(slot.sequence, SCRATCH, start, end)
                self._cache.put(key, slot.owner, self._context.save(SCRATCH), durable)
                self._context.cut(SCRATCH)

    def persist(self, deadline: float) -> None:
        """Write what fits before the deadline to disk, the most recently used first."""
        for slot in sorted(self._slots, key=lambda slot: -slot.used_at):
            if time.monotonic() < deadline:
                self.store(slot, durable=True)
        while self._cache.ram_bytes and time.monotonic() < deadline:
            self._cache.spill(self._cache.ram_bytes - 1)

    def _reusable(self, slot: Slot, wanted: list[int]) -> int:
        shared = common_length(slot.tokens, wanted)
        return shared if self._context.can_rewind or shared == len(slot.tokens) else 0

    def _can_take_over(self, slot: Slot, shared: int, owner: str) -> bool:
        unneeded = len(slot.tokens) - shared <= DISPOSABLE_TAIL
        return self._context.can_rewind and not slot.busy and slot.owner == owner and unneeded

    def _blocks(self, tokens: list[int]) -> Iterator[tuple[int, int, str]]:
        key = self._root_key
        for start in range(0, len(tokens), BLOCK):
            key = block_key(key, tokens[start : start + BLOCK])
            yield start, min(start + BLOCK, len(tokens)), key

    def _cached_blocks(self, wanted: list[int], resident: int) -> Iterator[tuple[int, int, str]]:
        parent = self._root_key
        for start, end, key in self._blocks(wanted):
            if end > resident and key not in self._cache:
                for partial_end in range(end - 1, max(start, resident), -1):
                    if (partial := block_key(parent, wanted[start:partial_end])) in self._cache:
                        yield start, partial_end, partial
                        break
                return
            if end > resident:
                yield start, end, key
            parent = key

    def _restore(self, slot: Slot, wanted: list[int]) -> None:
        for start, end, key in self._cached_blocks(wanted, len(slot.tokens)):
            state = self._cache.get(key)
            if state is None:
                return
            while not self._context.restore(SCRATCH, state):
                if not self.evict_one():
                    return
            self._context.share(SCRATCH, slot.sequence, max(start, len(slot.tokens)), end)
            self._context.cut(SCRATCH)
            slot.tokens = wanted[:end]

    def _restore_whole(self, slot: Slot, wanted: list[int]) -> None:
        parent, found = self._root_key, None
        for start, end, key in self._blocks(wanted):
            for length in range(max(start, len(slot.tokens)) + 1, end + 1):
                if (candidate := block_key(parent, wanted[start:length])) in self._cache:
                    found = length, candidate
            parent = key
        if found and (state := self._cache.get(found[1])) is not None:
            self._context.cut(slot.sequence)
            slot.tokens = []
            while not self._context.restore(slot.sequence, state):
                if not self.evict_one():
                    return
            slot.tokens = wanted[: found[0]]

"""Prompt lookup: guesses that the text goes on as it did when its last few tokens last appeared."""

from array import array

SHORTEST_MATCH = 3
LONGEST_MATCH = 12
FIRST_LENGTH = 3
LONGEST_DRAFT = 31
TOKEN_BYTES = array("i").itemsize


class Drafter:
    """Drafts grow while they are right, and need more evidence after each miss.

    Lengths are one short of a multiple of four, which is the row count of llama.cpp's CPU kernels.
    """

    def __init__(self) -> None:
        self._length = FIRST_LENGTH
        self._needed = SHORTEST_MATCH

    def propose(self, tokens: list[int], rows_are_dear: bool = False) -> list[int]:
        history = array("i", tokens).tobytes()
        if rows_are_dear:
            end = _last_match_end(history, LONGEST_MATCH)
            return [] if end is None else tokens[end : end + self._length]
        for size in (LONGEST_MATCH, max(self._needed, LONGEST_MATCH // 2), self._needed):
            end = _last_match_end(history, size)
            if end is not None:
                length = max(self._length, 7) if size == LONGEST_MATCH else self._length
                return tokens[end : end + length]
        return []

    def learn(self, drafted: int, accepted: int) -> None:
        if accepted == drafted:
            self._length = min(2 * max(self._length, drafted) + 1, LONGEST_DRAFT)
        else:
            self._length = 7 if accepted >= 7 else FIRST_LENGTH
        self._needed = SHORTEST_MATCH if accepted else min(self._needed + 1, LONGEST_MATCH)


def _last_match_end(history: bytes, size: int) -> int | None:
    suffix, limit = history[-size * TOKEN_BYTES :], len(history) - TOKEN_BYTES
    while (start := history.rfind(suffix, 0, limit)) >= 0:
        if start % TOKEN_BYTES == 0:
            return start // TOKEN_BYTES + size
        limit = start + len(suffix) - 1
    return None

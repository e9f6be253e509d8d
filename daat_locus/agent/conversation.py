"""What the agent knows when it works on a turn."""

from dataclasses import dataclass

from daat_locus.core.turn import Turn

# Choosing and planning need only recent turns, and on a CPU every token in a prompt slows each later one.
# The window moves in strides, so that the prompt only grows between them.
RECENT = 2
STRIDE = 8


@dataclass(frozen=True)
class Conversation:
    id: str
    persona: str
    skills_index: str
    summary: str
    turns: list[Turn]
    """Those since the last compaction. The last is the one in progress."""
    shared: bool = False

    @property
    def turn(self) -> Turn:
        return self.turns[-1]

    def with_previous(self, recent_only: bool) -> list[tuple[Turn | None, Turn]]:
        start = max(len(self.turns) - 1 - RECENT, 0) // STRIDE * STRIDE if recent_only else 0
        return list(zip([None, *self.turns], self.turns, strict=False))[start:]

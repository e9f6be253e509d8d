"""Has the judge say which lines of the notes answer a request."""

from dataclasses import dataclass

from daat_locus.agent import judge
from daat_locus.agent.conversation import Conversation
from daat_locus.core.model import Model
from daat_locus.core.text import clip
from daat_locus.indexing.indexer import Indexer
from daat_locus.runtime.recollection import Recollection

LONGEST_LINE = 600
FIRST_WEIGHED, MOST_WEIGHED, GUESSES = 3, 9, 3
SURELY_ANSWERS = 0.8


@dataclass(frozen=True)
class Weighing:
    model: Model
    conversation: Conversation
    text: str
    index: Indexer
    recollection: Recollection

    async def guessed(self, count: int) -> list[str]:
        guesses = await self.recollection.guesses(self.model, self.text, self.conversation.id, count)
        return [hit.text for guess in guesses for hit in (await self.index.in_notes(guess))[:2]]

    async def odds(self, found: list[str], widens: bool) -> dict[str, float]:
        """The chance that each line answers. The search widens until one surely does."""
        odds: dict[str, float] = {}

        async def weigh(line: str) -> float:
            if line not in odds:
                case = f"User: {clip(self.text, 300)}\nNote: {line[:LONGEST_LINE]}"
                odds[line] = await judge.chance_of_yes(self.model, self.conversation, "note", case)
            return odds[line]

        # Each of the first is weighed, since one may outdate another.
        if max([await weigh(line) for line in found[:FIRST_WEIGHED]], default=1) < SURELY_ANSWERS and widens:
            for line in [*await self.guessed(GUESSES), *found[:MOST_WEIGHED]]:
                if await weigh(line) >= SURELY_ANSWERS:
                    break
        return odds

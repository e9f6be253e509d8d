"""Finds what the person has told before: lines of their notes, a whole note, or an earlier conversation."""

import asyncio
from contextlib import suppress

from daat_locus.agent import intent
from daat_locus.agent.conversation import Conversation
from daat_locus.core.errors import Problem
from daat_locus.core.events import IntentChosen
from daat_locus.core.model import Model
from daat_locus.core.text import folded, without_middle
from daat_locus.indexing.indexer import Indexer
from daat_locus.notes.notebook import MEMORY, PROFILE, Notebook
from daat_locus.runtime.recollection import Recollection
from daat_locus.search.index import words
from daat_locus.search.store import FAIR, STRONG, WEAK, Found, near_best

LINES = {True: 4, False: 12}  # by whether the model is small
WHOLE_NOTE = {True: 900, False: 8000}
LONGEST_LINE = 600
# A greeting resembles every other greeting.
FEWEST_WORDS = 4


class Recall:
    def __init__(self, notes: Notebook, index: Indexer, recollection: Recollection) -> None:
        self._notes, self._index, self._recollection = notes, index, recollection

    async def find(
        self, model: Model, conversation: Conversation, chosen: IntentChosen, text: str, best_of_files: float
    ) -> tuple[list[str], float]:
        """The lines to show, and the best score among them."""
        small = model.profile.small
        if whole := await asyncio.to_thread(self._named_note, text, WHOLE_NOTE[small]):
            return [whole], STRONG
        is_personal = intent.chance(chosen, "find", "keep") >= 0.3 or chosen.tells_a_fact >= 0.5
        hits = near_best(await self._index.in_notes(text))
        needed = max(WEAK if is_personal else STRONG, best_of_files - 0.2)
        hits = [hit for hit in hits if hit.score >= needed or hit.share > 0.6][: LINES[small]]
        best = hits[0].score if hits else 0
        if is_personal and best_of_files < max(best, STRONG) and not chosen.is_for_later:
            guess = await self._recollection.guess(model, text, conversation.id)
            hits = [*hits[:1], *(await self._index.in_notes(guess))[:2], *hits[1:]] if guess else hits
        lines = list(dict.fromkeys(hit.text[:LONGEST_LINE] for hit in hits))
        talk = await self._talk(conversation, chosen, text, max(best, best_of_files))
        return [*lines, *(f"In a conversation on {hit.place}: {hit.text}" for hit in talk)], best

    def _named_note(self, text: str, room: int) -> str:
        """A list is shown whole, since some of its lines would pass for all of it."""
        said = f" {' '.join(words(folded(text)))} "
        for title in sorted(set(self._notes.titles()) - {MEMORY, PROFILE}, key=len, reverse=True):
            if (name := " ".join(words(folded(title)))) and f" {name} " in said:
                with suppress(OSError, Problem):
                    return without_middle("\n".join([f"The note {title}:", *self._notes.lines(title)]), room)
        return ""

    async def _talk(self, conversation: Conversation, chosen: IntentChosen, text: str, to_beat: float) -> list[Found]:
        if intent.chance(chosen, "find", "chat") < 0.5 or len(words(text)) < FEWEST_WORDS:
            return []
        needed = max(FAIR if chosen.intent == "find" else STRONG, to_beat)
        talk = await self._index.in_conversations(text, conversation.id)
        # The same question asked before tells nothing new.
        return [hit for hit in talk if text[:200] not in hit.text and hit.score >= needed][:1]

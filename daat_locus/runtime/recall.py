"""Finds what the person has told before: lines of their notes, a whole note, or an earlier conversation."""

import asyncio
import math
from contextlib import suppress
from dataclasses import dataclass, field

from daat_locus.agent import intent, noting
from daat_locus.agent.conversation import Conversation
from daat_locus.core.errors import Problem
from daat_locus.core.events import IntentChosen
from daat_locus.core.model import Model
from daat_locus.core.text import folded, without_middle
from daat_locus.indexing.indexer import Indexer
from daat_locus.notes.notebook import MEMORY, PROFILE, Notebook
from daat_locus.runtime.recollection import Recollection
from daat_locus.runtime.weighing import LONGEST_LINE, SURELY_ANSWERS, Weighing
from daat_locus.search.index import words
from daat_locus.search.store import FAIR, STRONG, WEAK, Found, near_best

LINES = {True: 4, False: 12}  # by whether the model is small
WHOLE_NOTE = {True: 900, False: 8000}
# A greeting resembles every other greeting.
FEWEST_WORDS = 4
PERSONAL = 0.2
SHOWN_AFTER_WEIGHING = 2
UNRELATED, BEARS, ANSWERS, AS_LIKELY = 0.1, 0.2, 0.6, 0.12


@dataclass(frozen=True)
class Recalled:
    lines: list[str]
    best: float
    """What a file must score to be shown beside them."""
    answers: list[str] = field(default_factory=list)


class Recall:
    def __init__(self, notes: Notebook, index: Indexer, recollection: Recollection) -> None:
        self._notes, self._index, self._recollection = notes, index, recollection

    async def find(
        self, model: Model, conversation: Conversation, chosen: IntentChosen, text: str, best_of_files: float
    ) -> Recalled:
        small = model.profile.small
        if whole := await asyncio.to_thread(self._named_note, text, WHOLE_NOTE[small]):
            return Recalled([whole], STRONG)
        is_told = chosen.tells_a_fact >= noting.LIKELY
        is_personal = not chosen.is_for_later and (intent.chance(chosen, "find", "keep") >= PERSONAL or is_told)
        found = await self._index.in_notes(text)
        needed = max(WEAK if is_personal else STRONG, best_of_files - 0.2)
        hits = [hit for hit in near_best(found) if hit.score >= needed or hit.share > 0.6][: LINES[small]]
        best, lines = hits[0].score if hits else 0, [hit.text for hit in hits]
        can_judge, is_rivalled = model.profile.is_guided and not chosen.is_for_later, best_of_files >= max(best, STRONG)
        weighing = Weighing(model, conversation, text, self._index, self._recollection)
        if can_judge and is_told and not is_rivalled:
            lines = [*lines[:1], *await weighing.guessed(1), *lines[1:]]
        elif can_judge and not is_told and intent.chance(chosen, *intent.CHANGING) < 0.5:
            # A question on one's own things often reads as one on the world, so a note like it is always weighed.
            widens = is_personal and not is_rivalled
            odds = await weighing.odds([hit.text for hit in found if hit.score >= WEAK or widens], widens)
            best_first = sorted(odds, key=lambda line: -odds[line])[:SHOWN_AFTER_WEIGHING]
            enough = max(ANSWERS if is_personal else SURELY_ANSWERS, max(odds.values(), default=0) - AS_LIKELY)
            if answers := [line[:LONGEST_LINE] for line in best_first if odds[line] >= enough]:
                is_sure = odds[best_first[0]] >= SURELY_ANSWERS
                return Recalled(answers, math.inf if is_sure else max(best, FAIR), answers)
            # A line that shares a word by chance would draw the model away from the files, or bar a web search.
            first = [line for line in lines[:1] if best >= STRONG or odds.get(line, 1) >= UNRELATED]
            first, bears = ([], ANSWERS) if chosen.intent == "web" else (first, BEARS if is_personal else ANSWERS)
            best = best if first else 0
            lines = [*first, *(line for line in best_first if odds[line] >= bears)]
        lines = list(dict.fromkeys(line[:LONGEST_LINE] for line in lines))
        talk = await self._talk(conversation, chosen, text, max(best, best_of_files))
        if can_judge and talk:  # one that is only alike in tone would send the model to look through files
            odds = await weighing.odds([hit.text for hit in talk], widens=False)
            talk = [hit for hit in talk if odds[hit.text] >= BEARS]
        return Recalled([*lines, *(f"In a conversation on {hit.place}: {hit.text}" for hit in talk)], best)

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

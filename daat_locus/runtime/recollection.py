"""Lets a small local model hold all the notes in its prompt cache, and name the one that a request is about.

An index does not know that "the Toyota" is "the Yaris", or who "my youngest" is. A model that has read every note often
does. Its guess is only used to search the notes as they are now, so a wrong or outdated guess shows nothing false.
"""

import asyncio
import time
from contextlib import suppress
from dataclasses import replace
from itertools import takewhile

from daat_locus.agent.prompting import render
from daat_locus.core.errors import Problem
from daat_locus.core.model import Message, Model, Request, complete
from daat_locus.core.text import clip
from daat_locus.notes.notebook import Notebook
from daat_locus.providers.models import Models

OWNER = "notes"
OPENING = 'The note that answers this is: "'
GRAMMAR = r'start: "The note that answers this is: \"" /[^"\n]+/ "\""'
# With fewer lines than this, the index is enough.
FEWEST_LINES, LONGEST_LINE, SPARE_TOKENS = 20, 300, 600
CHECK_SECONDS = 5
# Taking a line out means reading all of them again, which takes minutes, so that waits for a lull.
LULL_SECONDS = 600


class Recollection:
    def __init__(self, notes: Notebook, models: Models) -> None:
        self._notes, self._models = notes, models
        self._lines: list[str] = []
        self._reader: Model | None = None
        self.is_reading = False

    async def guesses(self, model: Model, text: str, owner: str, count: int) -> list[str]:
        """The likeliest, then some that are drawn. None until this model has read the notes."""
        if not self._lines or not self._reader or self._reader.profile != model.profile:
            return []
        messages = [*_prefix(self._lines), Message("user", clip(text, 400))]
        request = Request(messages, grammar=GRAMMAR, max_tokens=30, may_think=False, undated=True, owner=owner)
        drawn = [replace(request, temperature=1, seed=seed) for seed in range(1, count)]
        written = await asyncio.gather(*(complete(model, each) for each in [request, *drawn]))
        return list(dict.fromkeys(guess.removeprefix(OPENING).strip('".') for guess, _ in written))

    async def run(self) -> None:
        stamps, changed_at, is_exact = None, 0.0, True
        while True:
            with suppress(Problem):  # the model's own state says what is wrong with it
                now = await asyncio.to_thread(self._notes.stamps), self._models.roles["planner"]
                if now != stamps:
                    is_exact, stamps, changed_at = await self._read(keeping=True), now, time.monotonic()
                elif not is_exact and time.monotonic() - changed_at > LULL_SECONDS:
                    is_exact = await self._read(keeping=False)
            await asyncio.sleep(CHECK_SECONDS)

    async def _read(self, keeping: bool) -> bool:
        """Return whether what was read holds no line that is gone."""
        lines = [clip(line.text, LONGEST_LINE) for line in await asyncio.to_thread(self._notes.all_lines)]
        if len(lines) < FEWEST_LINES and not self._lines:
            return True
        model = await self._models.get(self._models.roles["planner"])
        if not model.profile.is_guided:
            return True
        if not keeping:
            self._lines = []
            await self._models.engines.forget(OWNER)
        wanted = await asyncio.to_thread(_fitting, model, list(dict.fromkeys([*self._lines, *lines])))
        self.is_reading = True
        try:
            await complete(model, Request(_prefix(wanted), max_tokens=0, undated=True, background=True, owner=OWNER))
        finally:
            self.is_reading = False
        self._lines, self._reader = wanted, model
        return set(wanted) <= set(lines)


def _prefix(lines: list[str]) -> list[Message]:
    return [Message("system", render("recollect", lines=lines))]


def _fitting(model: Model, lines: list[str]) -> list[str]:
    room = model.profile.context_tokens - SPARE_TOKENS

    def fits(line: str) -> bool:
        nonlocal room
        room -= model.count_tokens(line) + 1
        return room > 0

    return list(takewhile(fits, lines))

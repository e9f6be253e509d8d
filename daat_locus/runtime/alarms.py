"""Fires the schedules that are due. Each firing has its own idempotency key, so a crash cannot double it."""

import asyncio
import logging
import time
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

from daat_locus.agent import judge, timing
from daat_locus.agent.reply import late_note
from daat_locus.config.settings import Settings
from daat_locus.core import events as e
from daat_locus.core.errors import Invalid, NotFound, Problem
from daat_locus.core.text import clip, fenced
from daat_locus.providers.models import Models
from daat_locus.runtime.turns import Turns
from daat_locus.runtime.views import TurnRequest
from daat_locus.schedules import phrases
from daat_locus.schedules.book import Schedules
from daat_locus.schedules.store import Schedule
from daat_locus.search.passages import excerpt
from daat_locus.store.diffs import diff
from daat_locus.store.log import Log, new_id
from daat_locus.web.fetching import fetch

log = logging.getLogger(__name__)
LATE_SECONDS = 5
RETRY_SECONDS = 30
# Timers stand still while a machine sleeps, so the wall clock is read again this often.
LONGEST_SLEEP = 5
FETCHES_AT_ONCE = 8
PAGE_ROOM = {True: 1200, False: 20_000}  # by whether the model is small


async def typed_time(models: Models, words: str) -> str:
    """A time that a person typed in by itself. One that is already in the typed form needs no model."""
    if phrases.is_typed(words):
        return words
    model = await models.get(models.roles["planner"])
    phrase, odds = await timing.fill(model, "", words)
    if not phrases.is_typed(phrase) or timing.is_doubtful(model, words, phrase, odds):
        raise Invalid(timing.UNSURE, phrases.EXAMPLES)
    return phrase


class Alarms:
    def __init__(
        self, store: Log, schedules: Schedules, turns: Turns, models: Models, settings: Callable[[], Settings]
    ) -> None:
        self._store, self._schedules, self._turns = store, schedules, turns
        self._models, self._settings = models, settings
        self._firing: set[str] = set()
        self._housing = asyncio.Lock()
        self._fetching = asyncio.Semaphore(FETCHES_AT_ONCE)

    async def run(self) -> None:
        async with asyncio.TaskGroup() as tasks:
            while True:
                self._schedules.changed.clear()
                now = time.time()
                for schedule in self._schedules.store.due(now):
                    if schedule.id not in self._firing:
                        self._firing.add(schedule.id)
                        tasks.create_task(self._fire_and_advance(schedule))
                soonest = self._schedules.store.next_after(now) or now + LONGEST_SLEEP
                with suppress(TimeoutError):
                    async with asyncio.timeout(min(soonest - now, LONGEST_SLEEP)):
                        await self._schedules.changed.wait()

    async def _fire_and_advance(self, schedule: Schedule) -> None:
        try:
            if updates := await self._fire(await self._housed(schedule)):
                await self._schedules.store.update(schedule.id, **updates)
            await self._schedules.store.advance(schedule, schedule.timing.after(datetime.now(UTC)))
        except NotFound:  # it, or its conversation, was deleted meanwhile
            pass
        except Exception:
            log.exception("The schedule %s could not fire, and will be tried again", schedule.id)
            await asyncio.sleep(RETRY_SECONDS)
        finally:
            self._firing.discard(schedule.id)
            self._schedules.changed.set()

    async def _housed(self, schedule: Schedule) -> Schedule:
        """Those that shared a deleted conversation share its successor."""
        async with self._housing:
            schedule.session = self._schedules.store.get(schedule.id).session
            if not self._store.has_session(schedule.session):
                root = Path(schedule.workspace or self._settings().daemon.workspace).expanduser()
                session = await self._store.create_session(clip(schedule.text, 120), root, schedule.shared)
                await self._store.execute(
                    "UPDATE schedules SET session = ? WHERE session = ?", session.id, schedule.session
                )
                schedule.session = session.id
        return schedule

    async def _fire(self, schedule: Schedule) -> dict[str, str]:
        """Return what to store for the next time."""
        late = time.time() - schedule.next_at.timestamp() > LATE_SECONDS
        cause = e.Scheduled(id=schedule.id, kind=schedule.kind, due=schedule.timing.first, late=late)
        key = f"schedule {schedule.id} {schedule.next_at.timestamp()}"

        async def tell(text: str) -> None:
            """A whole turn at once, which needs no model and waits behind no other."""
            if not self._store.turn_with_key(schedule.session, key):
                turn, note = new_id(), late_note(cause) * late
                queued = e.TurnQueued(
                    turn=turn,
                    text=schedule.text,
                    source="schedule",
                    scheduled=cause,
                    timezone=schedule.timezone,
                    author=schedule.author,
                )
                ended = e.TurnEnded(turn=turn, status="done", answer=text + note)
                await self._store.append(schedule.session, queued, ended, idempotency_key=key)

        if schedule.kind == "reminder":
            await tell(f"Reminder: {schedule.text}")
            return {}
        if schedule.kind == "task":
            if any(turn == schedule.last_turn for _, turn, _ in self._store.open_turns(schedule.session)):
                return {}
            request = TurnRequest(text=schedule.text, approve_all=False, timezone=schedule.timezone)
            turn = await self._turns.submit(schedule.session, request, key, "schedule", cause, schedule.author)
            return {"last_turn": turn.id}
        before = self._schedules.store.page(schedule.id)
        try:
            async with self._fetching:
                page = await fetch(schedule.text, self._settings().web)
            news = await self._news(schedule, before, page) if page != before else ""
        except Problem as problem:
            if not schedule.failure:
                await tell(f"I could not check the page, and will keep trying. {problem}")
            return {"failure": problem.cause}
        if news:
            await tell(news)
        return {"page": page, "failure": ""}

    async def _news(self, watch: Schedule, before: str, page: str) -> str:
        """With a condition, there is news only when it has come to hold."""
        if not watch.condition:
            lines = (await asyncio.to_thread(diff, "page", f"{before}\n".encode(), f"{page}\n".encode()))[
                0
            ].splitlines()
            changed = "\n".join(line for line in lines[2:] if line.startswith(("+", "-")))
            return f"{watch.text} changed:\n\n{fenced(clip(changed, 1500))}"
        model = await self._models.get(self._models.roles["judge"])

        async def shows_it(text: str) -> str:
            part = excerpt(text, watch.condition, PAGE_ROOM[model.profile.small])
            case = f"Page: {part}\nCondition: {watch.condition}"
            return part if text and await judge.chance_for(model, watch.session, "condition", case) > 0.5 else ""

        if (part := await shows_it(page)) and not await shows_it(before):
            return f"{watch.text} now seems to say that {watch.condition}:\n\n{fenced(clip(part, 1500))}"
        return ""

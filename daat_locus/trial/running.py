"""Runs a trial in the daemon, in conversations that see no notes and in folders that are thrown away."""

import asyncio
import statistics
import tempfile
from contextlib import suppress
from pathlib import Path

from pydantic import BaseModel

from daat_locus.core.errors import Busy, NotFound, Problem
from daat_locus.core.model import Message, Request, complete
from daat_locus.providers.models import Models
from daat_locus.runtime.sessions import Sessions
from daat_locus.runtime.views import TurnRequest, turn_view
from daat_locus.schedules.book import Schedules
from daat_locus.store.log import Log, new_id
from daat_locus.trial import tasks

STORY_TOKENS = 48


class Outcome(BaseModel):
    task: str
    right: bool
    passed: bool
    seconds: float


class TrialView(BaseModel):
    model: str
    total: int
    running: bool = True
    detail: str = ""
    """What it is doing, or why it stopped."""
    outcomes: list[Outcome] = []
    right: int = 0
    wrongly_passed: int = 0
    median_seconds: float | None = None
    read_per_second: float | None = None
    written_per_second: float | None = None


class Trials:
    def __init__(self, store: Log, sessions: Sessions, models: Models, schedules: Schedules) -> None:
        self._store, self._sessions, self._models, self._schedules = store, sessions, models, schedules
        self.latest: TrialView | None = None
        self._work: asyncio.Task[None] | None = None

    def start(self, key: str | None) -> TrialView:
        self._models.check(key := key or self._models.roles["planner"])
        if self.latest and self.latest.running:
            raise Busy(f"{self.latest.model} is being tested.", "Wait for that, or cancel it.")
        chosen = tasks.load()
        self.latest = TrialView(model=key, total=len(chosen.tasks))
        self._work = asyncio.create_task(self._run(self.latest, chosen))
        return self.latest

    def view(self) -> TrialView:
        if not self.latest:
            raise NotFound("No model has been tested since the daemon started.")
        return self.latest

    async def cancel(self) -> None:
        if self._work and self.latest and self.latest.running:
            self._work.cancel()
            await asyncio.wait([self._work])
            self.latest.running, self.latest.detail = False, "Cancelled."

    async def _run(self, view: TrialView, chosen: tasks.Tasks) -> None:
        try:
            await self._wait_for_model(view)
            await self._time_tokens(view, "\n".join(chosen.files.values()))
            for task in chosen.tasks:
                view.detail = task.name
                view.outcomes.append(outcome := await self._try(view.model, chosen, task))
                view.right += outcome.right
                view.wrongly_passed += outcome.passed and not outcome.right
                view.median_seconds = statistics.median(each.seconds for each in view.outcomes)
            view.detail = ""
        except (Problem, OSError) as problem:
            view.detail = str(problem)
        finally:
            view.running = False

    async def _wait_for_model(self, view: TrialView) -> None:
        """Until its prompts are in the cache, a turn's time says nothing."""
        view.detail = "Loading the model"
        await self._models.get(view.model)
        while (state := self._models.states[view.model]).progress is not None:
            view.detail = state.detail
            await asyncio.sleep(0.5)

    async def _time_tokens(self, view: TrialView, text: str) -> None:
        view.detail, model = "Timing the model", await self._models.get(view.model)
        messages = [Message("user", f"{new_id()}\n{text}\nWrite a long story about the owner of these files.")]
        reading = (await complete(model, Request(messages, max_tokens=1, may_think=False)))[1].usage
        writing = (await complete(model, Request(messages, max_tokens=STORY_TOKENS, may_think=False)))[1].usage
        view.read_per_second = reading.read_tokens / reading.model_seconds
        view.written_per_second = writing.generated_tokens / writing.model_seconds

    async def _try(self, key: str, chosen: tasks.Tasks, task: tasks.Task) -> Outcome:
        with tempfile.TemporaryDirectory(prefix="daat-locus-trial-") as folder:
            chosen.lay_out(Path(folder))
            session = (await self._sessions.create(f"Test of {key}", folder, shared=True)).id
            try:
                await self._store.update_session(session, model=key)
                started = asyncio.get_running_loop().time()
                request = TurnRequest(text=task.request, wait=True, approve_all=True)
                turn = turn_view(session, await self._sessions.say(session, request))
                seconds = asyncio.get_running_loop().time() - started
                is_right = turn.status == "done" and chosen.is_right(task, turn.answer or "", Path(folder))
                return Outcome(task=task.name, right=is_right, passed=turn.verdict == "passed", seconds=seconds)
            finally:
                await asyncio.shield(self._clear_away(session))

    async def _clear_away(self, session: str) -> None:
        with suppress(NotFound):
            for schedule in self._schedules.seen_from(session):
                await self._schedules.delete(schedule.id)
            await self._sessions.delete(session)

"""Accepts turns, and runs each conversation's turns one after another."""

import asyncio
import logging
from collections import OrderedDict
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import aclosing, asynccontextmanager
from functools import partial
from typing import Literal
from weakref import WeakValueDictionary

import tzlocal

from daat_locus.config.settings import Settings
from daat_locus.core import events as e
from daat_locus.core.errors import Busy, Conflict, DiskFull, Invalid, NotFound, TooLarge
from daat_locus.core.model import Request, Usage
from daat_locus.core.turn import Turn
from daat_locus.core.zones import is_zone
from daat_locus.providers.models import Models
from daat_locus.runtime.driver import Driver
from daat_locus.runtime.gate import Gate
from daat_locus.runtime.knowledge import Knowledge
from daat_locus.runtime.streams import Streams
from daat_locus.runtime.views import ApprovalView, TurnRequest, approval_view
from daat_locus.store.log import Log, new_id

log = logging.getLogger(__name__)
MAX_TEXT = 400_000
MAX_OPEN_PER_SESSION = 50
MAX_OPEN = 2000
MAX_RUNNING = 128
REMEMBERED_PROMPTS = 20
RETRY_SECONDS = 5


class Turns:
    def __init__(
        self,
        store: Log,
        streams: Streams,
        models: Models,
        knowledge: Knowledge,
        gate: Callable[[], Gate],
        settings: Callable[[], Settings],
        allow_reading: Callable[[list[str]], Awaitable[None]],
    ) -> None:
        """A change of settings makes a new gate, and a running turn keeps the one that it started with."""
        self._models, self._knowledge, self._gate, self._settings = models, knowledge, gate, settings
        self._allow_reading, self.spent = allow_reading, Usage()
        self.last_prompts: OrderedDict[str, list[Request]] = OrderedDict()
        self._store, self._streams = store, streams
        self._workers: dict[str, asyncio.Task[None]] = {}
        self._paused: set[str] = set()
        self._locks: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()
        self._running = asyncio.Semaphore(MAX_RUNNING)

    def resume_all(self) -> None:
        for session, _, _ in self._store.open_turns():
            self._wake(session)

    async def close(self) -> None:
        """Stop without ending any turn, so that each resumes at the next start."""
        self._paused.update(self._workers)
        await asyncio.gather(*map(self._halt, list(self._workers)))

    async def submit(
        self,
        session: str,
        request: TurnRequest,
        idempotency_key: str | None = None,
        source: e.Source = "api",
        scheduled: e.Scheduled | None = None,
        author: int = 0,
    ) -> Turn:
        _validate(request)
        async with self._lock(session):
            if idempotency_key and (earlier := self._store.turn_with_key(session, idempotency_key)):
                if earlier.queued.text != request.text:
                    raise Conflict("This Idempotency-Key was used for another text.", "Use a new key.")
                return earlier
            if len(self._store.open_turns(session)) >= MAX_OPEN_PER_SESSION or len(self._workers) >= MAX_OPEN:
                raise Busy("Too many turns are waiting.", "Let some finish, or cancel them.")
            approve_all = self._settings().approve_all if request.approve_all is None else request.approve_all
            event = e.TurnQueued(
                turn=new_id(),
                text=request.text,
                approve_all=approve_all,
                dry_run=request.dry_run,
                timezone=request.timezone or self._settings().timezone or server_zone(),
                source=source,
                scheduled=scheduled,
                quoted=request.quoted,
                author=author,
            )
            try:
                await self._store.append(session, event, idempotency_key=idempotency_key or None)
            finally:
                self._wake(session)
        return Turn(event.turn or "", event)

    async def wait(self, session: str, turn_id: str) -> Turn:
        """Return when the turn ends, or when it or one ahead of it waits for a person."""

        def settled() -> bool:
            statuses = {turn: status for _, turn, status in self._store.open_turns(session)}
            return turn_id not in statuses or "waiting" in statuses.values()

        async with aclosing(self._streams.follow(session, self._store.last_seq(session) - 1)) as events:
            async for event in events:
                if not isinstance(event, e.Live) and settled():
                    break
        return self._store.turn(session, turn_id)

    def approvals(self) -> list[ApprovalView]:
        waiting = [(session, turn) for session, turn, status in self._store.open_turns() if status == "waiting"]
        return [view for session, turn in waiting if (view := approval_view(session, self._store.turn(session, turn)))]

    async def answer_approval(
        self, approval: str, decision: Literal["approve", "deny"], feedback: str = "", always: bool = False
    ) -> ApprovalView:
        pending = self._pending(approval)
        if always and decision == "approve" and pending.folders:
            await self._allow_reading(pending.folders)
        async with self._lock(pending.session):
            self._pending(approval)  # another client may have answered first
            event = e.ApprovalDecided(turn=pending.turn, id=approval, decision=decision, feedback=feedback.strip())
            try:
                await self._store.append(pending.session, event)
            finally:
                self._wake(pending.session)
        return pending

    async def cancel(self, session: str, turn_id: str) -> Turn:
        self._store.turn(session, turn_id)
        ahead = self._store.open_turns(session)[:1]
        async with self.paused(session, halt=any(turn == turn_id for _, turn, _ in ahead)):
            if self._store.turn(session, turn_id).status == "running":
                await self._halt(session)
            if not self._store.turn(session, turn_id).ended:
                spoken = self._streams.spoken(session, turn_id)
                try:
                    await self._driver(session, turn_id).cancel(spoken)
                except DiskFull:
                    self._gate().checkpoints.make_room()
                    await self._driver(session, turn_id).cancel(spoken)
                self._streams.hush(session, turn_id)
        return self._store.turn(session, turn_id)

    async def cancel_all_by(self, author: int) -> None:
        for session, turn, _ in reversed(self._store.open_turns()):
            if self._store.turn(session, turn).queued.author == author:
                await self.cancel(session, turn)

    @asynccontextmanager
    async def paused(self, session: str, halt: bool = True) -> AsyncIterator[None]:
        """No turn of this conversation starts in here. With `halt`, the running one is interrupted first."""
        async with self._lock(session):
            self._paused.add(session)
            try:
                if halt:
                    await self._halt(session)
                yield
            finally:
                self._paused.discard(session)
                self._wake(session)

    def _pending(self, approval: str) -> ApprovalView:
        for pending in self.approvals():
            if pending.id == approval:
                return pending
        raise NotFound(f"No approval {approval} is pending.", "It may have been answered. List the approvals.")

    def _lock(self, name: str) -> asyncio.Lock:
        return self._locks.setdefault(name, asyncio.Lock())

    def _driver(self, session: str, turn_id: str) -> Driver:
        parts = (self._store, self._models, self._knowledge, self._gate(), self._settings())
        return Driver(*parts, self._store.session(session), turn_id, partial(self._streams.publish, session))

    def _wake(self, session: str) -> None:
        if session not in self._workers and self._next(session):
            self._workers[session] = asyncio.create_task(self._work(session))

    def _next(self, session: str) -> str | None:
        ahead = self._store.open_turns(session)[:1] if session not in self._paused else []
        return next((turn for _, turn, status in ahead if status != "waiting"), None)

    async def _halt(self, session: str) -> None:
        if worker := self._workers.get(session):
            worker.cancel()
            await asyncio.wait([worker])
            self._workers.pop(session, None)

    async def _work(self, session: str) -> None:
        try:
            async with self._running:
                while turn_id := self._next(session):
                    try:
                        driver = self._driver(session, turn_id)
                        self.last_prompts.pop(session, None)
                        self.last_prompts[session] = driver.meter.requests
                        if len(self.last_prompts) > REMEMBERED_PROMPTS:
                            self.last_prompts.popitem(last=False)
                        before = driver.turn.usage
                        await driver.drive()
                        self._streams.hush(session, turn_id)
                        self.spent += driver.turn.usage - before
                    except Exception as error:
                        log.exception("A turn could not be recorded, and will be tried again")
                        self._streams.publish(session, e.Live(type="progress", turn=turn_id, text=str(error)))
                        await asyncio.sleep(RETRY_SECONDS)
        finally:
            del self._workers[session]


def _validate(request: TurnRequest) -> None:
    if not request.text.strip():
        raise Invalid("The message is empty.", "Say what you want done.")
    if len(request.text) + len(request.quoted) > MAX_TEXT:
        raise TooLarge(f"The message is over {MAX_TEXT:,} characters.", "Put it in a file in the workspace.")
    if request.timezone is not None and not is_zone(request.timezone):
        raise Invalid(f"{request.timezone!r} is not a time zone.", "Give a name such as Europe/Paris.")


def server_zone() -> str:
    try:
        return tzlocal.get_localzone_name() or "UTC"
    except KeyError, ValueError:  # TZ holds a rule, not a name; each reply names the zone that it used
        return "UTC"

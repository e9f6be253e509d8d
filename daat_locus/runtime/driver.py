"""The loop's world for one turn: the log, the models and the gate."""

import asyncio
import logging
from collections.abc import Callable, Sequence
from contextlib import aclosing, suppress
from dataclasses import replace
from itertools import takewhile
from pathlib import Path

from daat_locus.agent import reply
from daat_locus.agent.conversation import Conversation
from daat_locus.agent.decide import interrupted_call
from daat_locus.agent.loop import Loop
from daat_locus.config.home import write_atomically
from daat_locus.config.settings import Settings
from daat_locus.core import events as e
from daat_locus.core.changes import is_in_git
from daat_locus.core.errors import DiskFull, Problem
from daat_locus.core.model import Model, Role
from daat_locus.core.plan import APPLY, Step
from daat_locus.core.tool import LASTING, Effect, Occasion
from daat_locus.core.turn import Call, Turn
from daat_locus.providers.models import Models
from daat_locus.runtime import consent
from daat_locus.runtime.gate import Events, Gate, Order
from daat_locus.runtime.knowledge import Knowledge
from daat_locus.runtime.metering import Meter, MeteredModel
from daat_locus.store.log import Log, Session

log = logging.getLogger(__name__)
LOGGED_FIELDS = {"index", "score", "tie_breaker", "rationale", "response"}
CHARACTERS_PER_TOKEN = 3
# Reading costs a small model seconds per hundred tokens, so its pages are short.
SMALL_PAGE = 2400
READS = {Effect.READS, Effect.READS_WEB}
INTERRUPTED = "The daemon stopped while this step ran, so it is not known whether it finished."


class Driver:
    def __init__(
        self,
        store: Log,
        models: Models,
        knowledge: Knowledge,
        gate: Gate,
        settings: Settings,
        session: Session,
        turn_id: str,
        publish: Callable[[e.Live], None],
    ) -> None:
        self._store, self._models, self._knowledge, self._gate = store, models, knowledge, gate
        self._settings, self._session, self._root = settings, session, Path(session.workspace)
        self.meter = Meter(lambda live: publish(live.model_copy(update={"turn": turn_id})))
        compacted, turns = store.context(session.id)
        self._turns = [*turns[: [turn.id for turn in turns].index(turn_id)], store.turn(session.id, turn_id)]
        self._summary, self.turn = compacted.summary if compacted else "", self._turns[-1]

    async def drive(self) -> None:
        """Go on until the turn ends or waits for a person."""
        try:
            await self.record(e.TurnStarted())
            profile = (await self.model("planner")).profile
            conversation = self._knowledge.conversation(
                self._session, self._summary, self._turns, self._gate.tools, profile
            )
            await Loop(self, conversation, self._settings).run()
        except DiskFull:
            raise
        except Exception as error:
            if not isinstance(error, Problem):
                log.exception("A turn failed")
            cause = str(error) if isinstance(error, Problem) else "The daemon hit an internal error; see its log."
            await self.mark_unknown("It was stopped.")
            await self.record(reply.failed(self.turn, cause))
        finally:
            self._gate.release(self.turn.id)

    async def cancel(self, spoken: str) -> None:
        """`spoken` is what has streamed of its answer."""
        await self.mark_unknown("It was stopped.")
        await self.record(reply.stopped(self.turn, f"{spoken.strip()}\n\nStopped."))
        self._gate.release(self.turn.id, with_checkpoint=True)

    async def model(self, role: Role) -> Model:
        escalated = self.turn.intents[-1].escalated_to if self.turn.intents else None
        chosen = self._session.model if role in ("intent", "planner", "executor") else None
        key = escalated or chosen or self._models.roles[role]
        pending = asyncio.ensure_future(self._models.get(key))
        try:
            while not (await asyncio.wait([pending], timeout=0.5))[0]:
                state = self._models.states[key]
                self.show(e.Live(type="progress", text=state.detail, data={"share": state.progress}))
        finally:
            pending.cancel()
        return MeteredModel(pending.result(), self.meter, has_begun=bool(self.turn.intents))

    async def record(self, event: e.Event) -> None:
        if isinstance(event, e.TurnEnded) and self.turn.parts:
            event = reply.after_part(self.turn, event)
        if isinstance(event, e.TurnEnded) and (cause := self.turn.queued.scheduled) and cause.late:
            event.answer += reply.late_note(cause)
        event.turn, event.usage = self.turn.id, event.usage or self.meter.take()
        await self._store.append(self._session.id, event)
        self.turn.apply(event)
        if isinstance(event, e.PlanMade) and event.candidates:
            lines = "".join(candidate.model_dump_json(include=LOGGED_FIELDS) + "\n" for candidate in event.candidates)
            path = self._settings.planner.debug_log or self._knowledge.home.candidate_log
            with suppress(OSError):  # a full disk is reported by the log
                await asyncio.to_thread(write_atomically, path.expanduser(), lines.encode())

    def show(self, message: e.Live) -> None:
        self.meter.publish(message)

    async def look(self, conversation: Conversation, chosen: e.IntentChosen) -> e.IntentChosen:
        model = await self.model("planner")
        return await self._knowledge.look(self._gate.workspace(self._root), conversation, chosen, model)

    async def perform(self, conversation: Conversation, calls: Sequence[Call]) -> None:
        effects = [await self._gate.effects(call.step, self._root) for call in calls]
        if self.turn.queued.dry_run and effects[0] & {*LASTING, Effect.READS_WEB}:
            return await self.record(reply.dry_run(self.turn, [call.step for call in calls]))
        if self.turn.draft and {Effect.OUTSIDE, Effect.RUNS_CODE} <= effects[0]:
            return await self.apply(conversation)  # it runs on the real files, so they must be as the model believes
        orders = [await self._order_for(conversation, *pair) for pair in zip(calls, effects, strict=True)]
        reads = list(
            takewhile(lambda n: effects[n] and effects[n] <= READS and not orders[n].insistence, range(len(calls)))
        )
        async with asyncio.TaskGroup() as group:
            results = [group.create_task(_collected(self._gate.call(orders[n]))) for n in reads[1:]]
            await self._record_all(self._gate.call(orders[0]))
        # Only one question is put at a time. The reads after it are simply made again.
        for event in (event for result in results for event in result.result()):
            if not self.turn.pending_approval:
                await self.record(event)

    async def try_out(self, steps: Sequence[Step], draft: list[e.Change]) -> e.ToolFinished | None:
        made, finished = list(draft), None
        for step in steps:
            if await self._gate.effects(step, self._root) & {*LASTING, Effect.READS_WEB}:
                return None
            *_, finished = await _collected(self._gate.call(replace(await self._order(Call(0, step)), draft=made)))
            if not isinstance(finished, e.ToolFinished) or finished.outcome != "ok":
                return None
            made = finished.rehearsed = [*made, *finished.rehearsed]
        return finished if isinstance(finished, e.ToolFinished) else None

    async def draft(self) -> list[e.Change]:
        return await asyncio.to_thread(self._gate.workspace(self._root, self.turn.draft).draft.whole)

    async def apply(self, conversation: Conversation) -> None:
        turn, attempt = self.turn, self.turn.attempts[-1]
        if turn.queued.dry_run:
            return await self.record(reply.dry_run(turn, [], await self._gate.preview(self._root, turn.draft)))
        order = await self._order(attempt.applying or Call(len(attempt.calls), Step(tool=APPLY)))
        # Git's own files say nothing to a person, so the commands that wrote them are shown.
        in_git = [call.step for call in turn.calls if call.finished and any(map(is_in_git, call.finished.rehearsed))]
        order = replace(
            order,
            is_implied=turn.queued.approve_all,
            insistence=consent.insistence_on_draft(conversation, await self.draft()),
            caption="".join(f"{step}\n" for step in in_git),
        )
        await self._record_all(self._gate.apply(order))

    async def mark_unknown(self, why: str = INTERRUPTED) -> None:
        if call := interrupted_call(self.turn):
            order = Order(self.turn.id, self._root, call.index, call.step, draft=self.turn.draft)
            await self._record_all(self._gate.mark_unknown(order, why))

    async def _order(self, call: Call) -> Order:
        turn, reader = self.turn, (await self.model("executor")).profile
        room = reader.tool_output_max_tokens * CHARACTERS_PER_TOKEN
        room = min(room, SMALL_PAGE) if reader.small else room
        occasion = Occasion(
            self._session.id,
            turn.text,
            turn.queued.timezone or "UTC",
            room,
            turn.seen,
            turn.seen_whole,
            turn.queued.author,
            next(((each.text, steps) for each in reversed(self._turns[:-1]) if (steps := _job_of(each))), ("", ())),
        )
        approved = call.approval.fingerprint if call.approval and call.decision else None
        return Order(
            turn.id, self._root, call.index, call.step, occasion, turn.draft, approved=approved, opened=turn.opened
        )

    async def _order_for(self, conversation: Conversation, call: Call, effects: frozenset[Effect]) -> Order:
        order, tool = await self._order(call), self._gate.tools.get(call.step.tool)
        if tool is None:
            return order
        return replace(
            order,
            refusal=consent.refusal(tool, conversation, (await self.model("planner")).profile.small),
            is_implied=consent.is_implied(tool, call, effects, conversation),
            insistence=consent.insistence(tool, call, effects, conversation),
        )

    async def _record_all(self, events: Events) -> None:
        async with aclosing(events):
            async for event in events:
                await self.record(event)


def _job_of(turn: Turn) -> list[Step]:
    """The steps that made a turn's result, without those that only looked or were tried in vain."""
    rounds = reversed(turn.attempts if turn.status == "done" and not turn.undone else [])
    kept = takewhile(lambda each: not (each.refusal or (each.judged and each.judged.drops_draft)), rounds)
    calls = [call for attempt in reversed(list(kept)) for call in attempt.calls if call.succeeded]
    calls = [call for call in calls if call.started and Effect.KEEPS not in call.started.effects]
    acting = [c for c in calls if c.finished and (c.finished.rehearsed or c.is_lasting)]
    return [call.step for call in acting or calls[-1:]]


async def _collected(events: Events) -> list[e.Event]:
    return [event async for event in events]

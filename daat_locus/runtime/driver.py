"""Drives one turn: decide the next action, perform it, append what came of it."""

import asyncio
import logging
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from daat_locus.agent import answer, compaction, intent, judge, rephraser
from daat_locus.agent.conversation import Conversation
from daat_locus.agent.executor import fill
from daat_locus.agent.notation import Calls
from daat_locus.agent.planner import Planner
from daat_locus.config.home import write_atomically
from daat_locus.core import events as e
from daat_locus.core.errors import ContextOverflow, DiskFull, Problem
from daat_locus.core.model import Model, Reading, Role, Text
from daat_locus.core.turn import Attempt, Call
from daat_locus.core.words import fenced
from daat_locus.runtime.decide import Action, decide, next_call, was_interrupted
from daat_locus.runtime.grounding import ground
from daat_locus.runtime.metering import Meter, MeteredModel
from daat_locus.runtime.rig import Rig
from daat_locus.store.log import Log, Session

log = logging.getLogger(__name__)
LOGGED_FIELDS = {"index", "score", "tie_breaker", "rationale", "response"}


class Driver:
    def __init__(self, rig: Rig, store: Log, session: Session, turn_id: str, publish: Callable[[e.Live], None]) -> None:
        self._rig, self._store, self._session = rig, store, session
        self._root = Path(session.workspace)
        self._planner = Planner(rig.gate.tools, rig.settings)
        self.meter = Meter(lambda live: publish(live.model_copy(update={"turn": turn_id})))
        compacted, turns = store.context(session.id)
        turns = turns[: [turn.id for turn in turns].index(turn_id) + 1]
        self._conversation = Conversation(
            session.id, rig.persona(), "", compacted.summary if compacted else "", turns, session.shared
        )
        self.turn = turns[-1]

    async def drive(self) -> None:
        """Go on until the turn ends or waits for a person."""
        try:
            await self._record(e.TurnStarted())
            while (action := decide(self.turn, self._rig.settings)) != Action.REST:
                await self._perform_with_room(action)
        except DiskFull:
            raise
        except Exception as error:
            if not isinstance(error, Problem):
                log.exception("A turn failed")
            cause = str(error) if isinstance(error, Problem) else "The daemon hit an internal error; see its log."
            await self.stop("failed", cause)
        finally:
            self._rig.gate.locks.release(self.turn.id)

    async def stop(self, status: str, cause: str) -> None:
        if was_interrupted(self.turn):
            await self._rig.gate.mark_unknown(self.turn, self._call, self._root, self._record, "It was stopped.")
        if status == "cancelled":
            text = f"{cause} {answer.describe_changes(self.turn.changes)}".strip()
            await self._record(e.TurnEnded(status="cancelled", answer=text))
        else:
            await self._record(
                e.TurnEnded(status="failed", answer=answer.describe_failure(self.turn, cause), verdict="failed")
            )

    @property
    def _attempt(self) -> Attempt:
        return self.turn.attempts[-1]

    @property
    def _call(self) -> Call:
        call = next_call(self._attempt)
        assert call
        return call

    async def _record(self, event: e.Event) -> None:
        if isinstance(event, e.TurnEnded) and (cause := self.turn.queued.scheduled) and cause.late:
            event.answer += answer.late_note(cause)
        event.turn, event.usage = self.turn.id, event.usage or self.meter.take()
        await self._store.append(self._session.id, event)
        self.turn.apply(event)

    async def _model(self, role: Role) -> Model:
        models = self._rig.models
        escalated = self.turn.intents[-1].escalated_to if self.turn.intents else None
        chosen = self._session.model if role in ("intent", "planner", "executor") else None
        key = escalated or chosen or models.roles[role]
        pending = asyncio.ensure_future(models.get(key))
        try:
            while not (await asyncio.wait([pending], timeout=0.5))[0]:
                state = models.states[key]
                self.meter.publish(e.Live(type="progress", text=state.detail, data={"share": state.progress}))
        finally:
            pending.cancel()
        return MeteredModel(pending.result(), self.meter)

    def _show_text(self, chunk: Text | Reading) -> None:
        if isinstance(chunk, Text) and not chunk.reasoning:
            self.meter.publish(e.Live(type="text_delta", text=chunk.text))

    async def _perform_with_room(self, action: Action) -> None:
        try:
            await self._perform(action)
        except ContextOverflow:
            if len(self._conversation.turns) == 1:
                raise
            await self._compact(keep=0)

    async def _compact(self, keep: int) -> None:
        self.meter.publish(e.Live(type="progress", text="Summarising earlier turns"))
        event = await compaction.compact(await self._model("efficient"), self._conversation, keep)
        await self._record(event)
        kept = [turn for turn in self._conversation.turns if turn.queued.seq >= event.keep_from]
        self._conversation = replace(self._conversation, summary=event.summary, turns=kept)

    async def _perform(self, action: Action) -> None:
        turn, gate, settings = self.turn, self._rig.gate, self._rig.settings
        if action in (Action.CHOOSE_INTENT, Action.PLAN, Action.FILL, Action.CHAT, Action.ANSWER):
            small = (await self._model("planner")).profile.small
            self._conversation = replace(self._conversation, skills_index=self._rig.skills.index(self._root, small))
        conversation = self._conversation
        match action:
            case Action.CHOOSE_INTENT:
                await self._choose_intent()
            case Action.SWITCH_INTENT:
                await self._change_intent(turn.intents[-1].runner_up or intent.GENERAL)
            case Action.ESCALATE:
                await self._change_intent(intent.GENERAL, settings.escalation_model)
            case Action.CHAT:
                text = await answer.speak(await self._model("executor"), conversation, self._show_text)
                await self._record(e.TurnEnded(status="done", answer=text))
            case Action.DECLINE:
                await self._record(answer.decline(turn))
            case Action.SEARCH:
                await self._record(
                    await rephraser.searches(await self._model("rephraser"), conversation, settings.search)
                )
            case Action.PLAN:
                plan = await self._planner.plan(await self._model("planner"), await self._model("judge"), conversation)
                await self._record(plan)
                lines = "".join(
                    candidate.model_dump_json(include=LOGGED_FIELDS) + "\n" for candidate in plan.candidates
                )
                path = settings.planner.debug_log or self._rig.home.candidate_log
                await asyncio.to_thread(write_atomically, path.expanduser(), lines.encode())
            case Action.SHOW_PLAN:
                steps = fenced(Calls().write(self._attempt.plan.steps))
                text = f"This was a dry run, so nothing ran. The plan:\n\n{steps}"
                await self._record(e.TurnEnded(status="done", answer=text))
            case Action.FILL:
                await self._record(await fill(await self._model("executor"), gate.tools, conversation, self._call))
            case Action.CALL:
                await gate.call(conversation, self._call, self._root, await self._model("executor"), self._record)
            case Action.MARK_UNKNOWN:
                await gate.mark_unknown(turn, self._call, self._root, self._record)
            case Action.ANSWER:
                await self._record(await answer.draft(await self._model("executor"), conversation, self._show_text))
            case Action.JUDGE:
                await self._record(
                    await judge.review(await self._model("judge"), conversation, settings.judge.max_tokens)
                )
            case Action.ROLL_BACK:
                undone, kept = await gate.roll_back(turn.id, self._root, self._attempt.changes)
                await self._record(e.RolledBack(by="agent", changes=undone, kept=kept))
            case Action.REPLY:
                await self._record(answer.reply(turn))
            case Action.GIVE_UP:
                await self._record(answer.give_up(turn))
            case Action.ABANDON:
                await self.stop("failed", "The daemon stopped three times at the same point of this turn.")

    async def _choose_intent(self) -> None:
        planner = await self._model("planner")
        if compaction.is_due(await self._model("executor"), self._conversation):
            await self._compact(compaction.KEPT_TURNS)
        found = await ground(self._rig, self._root, self._conversation, planner.profile.small)
        skills = self._rig.skills.for_request(self._root, self.turn.text, planner.profile.small)
        event = e.IntentChosen(intent=intent.GENERAL)
        if planner.profile.small:
            limit = self._rig.settings.intent.max_output_tokens
            event = await intent.classify(await self._model("intent"), self._conversation, found, limit)
        event.survey, event.skills = found, skills
        await self._record(event)

    async def _change_intent(self, label: str, escalated_to: str | None = None) -> None:
        last = self.turn.intents[-1]
        await self._record(
            e.IntentChosen(intent=label, survey=last.survey, skills=last.skills, escalated_to=escalated_to)
        )

"""The agent: look, move, observe, go on. Each pass does one thing and records what came of it."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Protocol

from daat_locus.agent import (
    compaction,
    digest,
    dividing,
    evidence,
    intent,
    noting,
    reminding,
    rephraser,
    reply,
    vetting,
)
from daat_locus.agent.candidates import Planner
from daat_locus.agent.conversation import Conversation
from daat_locus.agent.decide import Action, decide, open_calls
from daat_locus.config.settings import Settings
from daat_locus.core import events as e
from daat_locus.core.errors import ContextOverflow
from daat_locus.core.model import Model, Role
from daat_locus.core.plan import FINAL_ANSWER, Step
from daat_locus.core.turn import Attempt, Call

# A small model that has not finished by then is going round in circles.
SMALL_MOVES = 12


class World(Protocol):
    """All that the loop can do besides thinking."""

    async def model(self, role: Role) -> Model: ...

    async def record(self, event: e.Event) -> None: ...

    def show(self, message: e.Live) -> None: ...

    async def look(self, conversation: Conversation, chosen: e.IntentChosen) -> e.IntentChosen: ...

    async def perform(self, conversation: Conversation, calls: Sequence[Call]) -> None:
        """Take the first call, with those after it that can run beside it, or ask the person."""

    async def try_out(self, steps: Sequence[Step], draft: list[e.Change]) -> e.ToolFinished | None:
        """Rehearse steps that are not to be kept. None if they cannot be rehearsed."""

    async def draft(self) -> list[e.Change]: ...

    async def apply(self, conversation: Conversation) -> None: ...

    async def mark_unknown(self) -> None: ...


class Loop:
    def __init__(self, world: World, conversation: Conversation, settings: Settings) -> None:
        self._world, self._conversation, self._settings = world, conversation, settings
        self._turn, self._planner = conversation.turn, Planner(settings)
        self._most_moves = settings.planner.max_plans

    async def run(self) -> None:
        """Go on until the turn ends or waits for a person."""
        while (action := decide(self._turn, self._settings, self._most_moves)) != Action.REST:
            try:
                await self._perform(action)
            except ContextOverflow:
                if len(self._conversation.turns) == 1:
                    raise
                await self._compact(keep=0)

    async def _perform(self, action: Action) -> None:
        world, turn = self._world, self._turn
        match action:
            case Action.LOOK:
                await self._look()
            case Action.MOVE:
                await self._move()
            case Action.CALL:
                await world.perform(self._conversation, open_calls(turn.attempts[-1]))
            case Action.MARK_UNKNOWN:
                await world.mark_unknown()
            case Action.CHECK:
                await self._check()
            case Action.APPLY:
                await world.apply(self._conversation)
            case Action.REPLY:
                await world.record(reply.finished(turn))
            case Action.ESCALATE:
                taking_over = {"escalated_to": self._settings.escalation_model}
                kept = turn.intents[-1].model_dump(include={"intent", "label", "odds", "survey", "skills"})
                await world.record(e.IntentChosen.model_validate(kept | taking_over))
            case Action.GIVE_UP:
                await world.record(reply.given_up(turn))
            case Action.ABANDON:
                await world.record(reply.failed(turn, "The daemon stopped three times at the same point of this turn."))

    async def _look(self) -> None:
        if compaction.is_due(await self._world.model("executor"), self._conversation):
            await self._compact(compaction.KEPT_TURNS)
        limit = self._settings.intent.max_output_tokens
        model = await self._world.model("intent")
        chosen = await intent.classify(model, self._conversation, limit)
        chosen = await reminding.reconsider(model, self._conversation, chosen)
        if divided := await dividing.divide(model, self._conversation, chosen):
            return await self._world.record(divided)
        chosen.tells_a_fact = await noting.chance_of_a_fact(model, self._conversation, chosen)
        chosen = await self._world.look(self._conversation, chosen)
        await self._world.record(intent.after_looking(chosen, self._turn.text))

    async def _move(self) -> None:
        """The planner starts a job and recovers from setbacks. The executor carries on from results."""
        world, turn = self._world, self._turn
        if made := await self._move_by_code():
            return await self._record_made(made)
        last = turn.attempts[-1] if turn.attempts else None
        is_talk = reply.is_plain_talk(turn)
        plans = not is_talk and (last is None or bool(last.fault and not last.plan.fault))
        model = await world.model("planner" if plans else "executor")
        self._most_moves = self._settings.planner.max_plans
        if model.profile.small:
            self._most_moves = min(self._most_moves, SMALL_MOVES)
        show = (lambda text: world.show(e.Live(type="text_delta", text=text))) if is_talk else None
        choice = await self._planner.choose(model, await world.model("judge"), self._conversation, plans, show)
        is_taken_over = reminding.takes_over(model, self._conversation, choice.move.steps)
        if is_taken_over and (made := await reminding.plan(model, self._conversation)):
            return await self._record_made(made)
        steps = [Step(tool=FINAL_ANSWER)] if choice.move.ending else choice.move.steps
        plan = e.PlanMade(steps=steps, thought=choice.move.thought, candidates=choice.candidates, fault=choice.fault)
        question = await vetting.vet(model, self._conversation, plan)
        await world.record(plan)
        if question:
            await world.record(e.AnswerDrafted(text=question, kind="ask"))
        elif choice.move.ending:
            await world.record(e.AnswerDrafted(text=choice.move.text, by_model=True, kind=choice.move.ending))

    async def _record_made(self, made: e.PlanMade | e.AnswerDrafted) -> None:
        plan = made if isinstance(made, e.PlanMade) else e.PlanMade(steps=[Step(tool=FINAL_ANSWER)], from_request=True)
        await self._world.record(plan)
        if plan.steps[-1].tool == FINAL_ANSWER:
            await self._world.record(made if isinstance(made, e.AnswerDrafted) else e.AnswerDrafted(text=""))

    async def _move_by_code(self) -> e.PlanMade | e.AnswerDrafted | None:
        """A move or reply that needs no planner: saved steps, a schedule, a note, a search, or the next page."""
        world, conversation, turn = self._world, self._conversation, self._turn
        if turn.intents[-1].replay and not turn.attempts:
            return e.PlanMade(steps=turn.intents[-1].replay)
        if reminding.is_due(conversation) and (job := await reminding.plan(await world.model("planner"), conversation)):
            return job
        if quoted := noting.quotation(conversation):
            return e.AnswerDrafted(text=quoted)
        if noting.is_due(conversation) and (notes := await noting.plan(await world.model("intent"), conversation)):
            return notes
        if not self._settings.intent.disable_search and (search := rephraser.search_tool(conversation)):
            return await rephraser.searches(await world.model("rephraser"), conversation, search, self._settings.search)
        reader = await world.model("executor")
        return await digest.next_page(reader, conversation) if reader.profile.small else None

    async def _check(self) -> None:
        referee = await self._world.model("judge") if self._settings.judge.enabled else None
        check = evidence.Check(
            self._conversation, await self._world.draft(), referee, self._other_route, self._settings
        )
        await self._world.record(await check.run())

    async def _other_route(self, attempt: Attempt) -> e.ToolFinished | None:
        """Go back to just before an attempt, and rehearse what the planner does there with other tools."""
        before = self._turn.attempts[: next(n for n, each in enumerate(self._turn.attempts) if each is attempt)]
        then = replace(self._turn, attempts=before, rehearsed=[])
        conversation = replace(self._conversation, turns=[*self._conversation.turns[:-1], then])
        steps = await self._planner.other_route(await self._world.model("planner"), conversation, attempt.plan.steps)
        return await self._world.try_out(steps, []) if steps else None

    async def _compact(self, keep: int) -> None:
        self._world.show(e.Live(type="progress", text="Summarising earlier turns"))
        event = await compaction.compact(await self._world.model("efficient"), self._conversation, keep)
        await self._world.record(event)
        kept = [turn for turn in self._conversation.turns if turn.queued.seq >= event.keep_from]
        self._conversation = replace(self._conversation, summary=event.summary, turns=kept)

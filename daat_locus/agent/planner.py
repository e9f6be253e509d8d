"""Samples candidate plans, picks one, and fills in the arguments that had to wait for a result."""

import asyncio
from collections.abc import Mapping
from dataclasses import replace

from daat_locus.agent import judge, plan_prompt, scoring
from daat_locus.agent.conversation import Conversation
from daat_locus.agent.intent import CHANGING, GENERAL, TOOLS_BY_INTENT, withheld_tools
from daat_locus.agent.notation import notation_for
from daat_locus.agent.offers import Offer, grounded_offers, open_offers
from daat_locus.config.settings import Settings
from daat_locus.core.errors import Unavailable
from daat_locus.core.events import PlanMade, StepFilled
from daat_locus.core.model import Message, Model, Request, complete
from daat_locus.core.plan import FINAL_ANSWER, PLAN_MORE, Candidate, Step
from daat_locus.core.tool import Tool
from daat_locus.core.turn import Call, Turn

# On the study tasks, plans below the first figure were wrong, and those below the second were nonsense.
UNSURE_BELOW = 0.35
TOO_UNSURE_TO_ACT = 0.1
USUAL_PLAN_CHARACTERS = 90
DESTROYING = ("delete_files", "overwrite_file", "forget", "correct_fact", "cancel_schedule")


class Planner:
    def __init__(self, tools: Mapping[str, Tool], settings: Settings) -> None:
        self._tools = tools
        self._settings = settings.planner
        self._comparisons_left = settings.judge.max_pairwise_cases
        self._most_compared = settings.judge.max_pairwise_candidates if settings.judge.enabled else 1

    async def plan(self, model: Model, referee: Model, conversation: Conversation) -> PlanMade:
        turn = conversation.turn
        intent = turn.intents[-1]
        request = self._request(model, conversation)
        if request is None:
            return PlanMade(steps=[])
        candidates = [await self._sample(model, request, turn, 1)]
        if candidates[0].doubts:
            seeds = range(100 * len(turn.attempts), 100 * len(turn.attempts) + self._settings.sample_count - 1)
            extras = [replace(request, temperature=self._settings.temperature, seed=seed) for seed in seeds]
            if extras and intent.runner_up:
                rethought = replace(
                    turn, intents=[*turn.intents, intent.model_copy(update={"intent": intent.runner_up})]
                )
                extras[-1] = (
                    self._request(model, replace(conversation, turns=[*conversation.turns[:-1], rethought]))
                    or extras[-1]
                )
            candidates += await asyncio.gather(
                *(self._sample(model, extra, turn, n) for n, extra in enumerate(extras, 2))
            )
        # A plan drawn twice is one candidate, or a lucky draw would clear the doubts of the first.
        plans = [candidate.response for candidate in candidates]
        distinct = [candidate for n, candidate in enumerate(candidates) if candidate.response not in plans[:n]]
        best = await self._best(referee, conversation, distinct)
        # A small model that is pressed for another plan will do anything, so a second try must be beyond doubt.
        # So must a plan that destroys something whole.
        is_retry = bool(turn.attempts and turn.attempts[-1].fault)
        is_wild = intent.intent in (*CHANGING, "run") and best.confidence < TOO_UNSURE_TO_ACT
        doubts = [doubt for doubt in best.doubts if doubt != scoring.UNSURE or intent.intent in (*CHANGING, "run")]
        destroys = any(step.tool in DESTROYING for step in best.response)
        steps = [] if is_wild or (doubts and (is_retry or destroys)) else best.response
        return PlanMade(steps=steps, candidates=candidates, doubts=best.doubts)

    def _request(self, model: Model, conversation: Conversation) -> Request | None:
        if not (offers := self._offers(conversation)):
            return None
        request = Request(
            plan_prompt.messages(conversation, self._tools, notation_for(model), model.profile.small),
            max_tokens=self._settings.max_output_tokens,
            temperature=0 if model.profile.small else None,
            stop_loops=True,
            owner=conversation.id,
        )
        endings = [FINAL_ANSWER, PLAN_MORE] if conversation.turn.intents[-1].intent == GENERAL else [FINAL_ANSWER]
        return notation_for(model).constrain(request, offers, endings, self._settings.max_plan_steps + 2)

    async def fill(self, model: Model, conversation: Conversation, call: Call) -> StepFilled:
        offer = open_offers([self._tools[call.step.tool]])[0]
        fixed = {name: {"enum": [value]} for name, value in call.step.args.items() if value is not None}
        arguments = {name: offer.arguments[name] | fixed.get(name, {}) for name in call.step.args}
        notation = notation_for(model)
        messages = plan_prompt.messages(conversation, self._tools, notation, model.profile.small)
        messages.append(Message("user", plan_prompt.fill_question(conversation.turn.attempts[-1], call, notation)))
        request = Request(
            messages, temperature=0 if model.profile.small else None, stop_loops=True, owner=conversation.id
        )
        text, finished = await complete(model, notation.constrain(request, [Offer(offer.tool, arguments)], [], 1))
        if finished.reason != "stop":
            raise Unavailable(f"The model did not finish writing the arguments of {call.step.tool}.", "Ask for less.")
        return StepFilled(index=call.index, step=notation.read(text)[0])

    def _offers(self, conversation: Conversation) -> list[Offer]:
        turn = conversation.turn
        intent = turn.intents[-1]
        if intent.intent == GENERAL:
            return open_offers(self._tools.values())
        names = intent.survey.tools if intent.intent == "mcp" else TOOLS_BY_INTENT[intent.intent]
        withheld = withheld_tools(turn)
        tools = [self._tools[name] for name in names if name in self._tools and name not in withheld]
        # A person's feedback may name files and words that the request did not.
        if any(call.denied for attempt in turn.attempts for call in attempt.calls):
            return open_offers(tools)
        return grounded_offers(tools, turn, conversation.turns[-2:][0].text)

    async def _sample(self, model: Model, request: Request, turn: Turn, index: int) -> Candidate:
        text, finished = await complete(model, request)
        steps = _normalized(notation_for(model).read(text)) if finished.reason == "stop" else []
        for step in steps:
            for offer in open_offers([self._tools[step.tool]] if step.tool in self._tools else []):
                step.args = {k: v for k, v in step.args.items() if v is not None or not offer.is_optional(k)}
        # A long plan is improbable by its length alone, so it is scaled to a usual one.
        confidence = finished.confidence ** min(1, USUAL_PLAN_CHARACTERS / max(len(text), 1))
        doubts = [] if steps else ["It was cut off."]
        if steps and turn.intents[-1].intent != GENERAL:
            doubts += scoring.mismatches(steps, turn, self._tools) + [scoring.UNSURE] * (confidence < UNSURE_BELOW)
        if steps and scoring.repeats_failure(steps, turn):
            doubts.append(scoring.ALREADY_FAILED)
        candidate = scoring.score(index, steps, self._tools, self._settings.max_plan_steps, doubts)
        return candidate.model_copy(update={"confidence": confidence})

    async def _best(self, referee: Model, conversation: Conversation, candidates: list[Candidate]) -> Candidate:
        ranked = sorted(
            candidates, key=lambda candidate: (-candidate.score, -candidate.tie_breaker, -candidate.confidence)
        )
        best = ranked[0]
        for rival in ranked[1 : self._most_compared]:
            tied = (rival.score, rival.tie_breaker) == (best.score, best.tie_breaker)
            is_close = rival.confidence >= best.confidence / 2
            if tied and is_close and self._comparisons_left:
                self._comparisons_left -= 1
                if await judge.prefers_second(referee, conversation, best.response, rival.response):
                    best = rival
        return best


def _normalized(steps: list[Step]) -> list[Step]:
    """A plan ends at its first ending, which is final_answer if it has none."""
    for position, step in enumerate(steps):
        if step.tool in (FINAL_ANSWER, PLAN_MORE):
            return steps[: position + 1]
    return [*steps, Step(tool=FINAL_ANSWER)]

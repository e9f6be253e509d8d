"""Samples candidate plans and picks one."""

import asyncio
from collections.abc import Mapping
from dataclasses import replace

from daat_locus.agent import judge, plan_prompt, scoring
from daat_locus.agent.conversation import Conversation
from daat_locus.agent.intent import CHANGING, GENERAL, SURE_INTENT, TOOLS_BY_INTENT
from daat_locus.agent.notation import notation_for
from daat_locus.agent.offers import Offer, grounded_offers, open_offers
from daat_locus.agent.withholding import withheld_tools
from daat_locus.config.settings import Settings
from daat_locus.core.events import PlanMade
from daat_locus.core.model import Model, Request, complete
from daat_locus.core.plan import FINAL_ANSWER, PLAN_MORE, Candidate, Step
from daat_locus.core.tool import Tool
from daat_locus.core.turn import Turn

# On the study tasks, plans below the first figure were often wrong, and those below the second were nonsense.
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
        # The model's belief in the plans that code has faulted goes to the rest.
        faulted = sum(rival.confidence for rival in distinct if set(rival.doubts) - scoring.HESITATIONS)
        is_settled = best.doubts == [scoring.UNSURE] and best.confidence >= UNSURE_BELOW * (1 - faulted)
        standing = [] if is_settled else best.doubts
        # A small model that is pressed for another plan will do anything, so a second try must be beyond doubt.
        # So must a plan that destroys something whole.
        is_retry = bool(turn.attempts and turn.attempts[-1].fault)
        acts = intent.intent in (*CHANGING, "run")
        is_wild = acts and scoring.GUESSED in best.doubts
        doubts = [doubt for doubt in best.doubts if acts or doubt not in scoring.HESITATIONS]
        destroys = any(step.tool in DESTROYING for step in best.response)
        may_be_misread = intent.confidence < SURE_INTENT and intent.intent not in CHANGING
        steps = [] if is_wild or (doubts and is_retry) or (destroys and (doubts or may_be_misread)) else best.response
        return PlanMade(steps=steps, candidates=candidates, doubts=standing)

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
            doubts += scoring.mismatches(steps, turn, self._tools)
            if confidence < UNSURE_BELOW:
                doubts.append(scoring.GUESSED if confidence < TOO_UNSURE_TO_ACT else scoring.UNSURE)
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

"""The planner: samples candidates for the next move, scores them and picks one."""

import asyncio
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from daat_locus.agent import composing, context, judge, options, scoring
from daat_locus.agent.conversation import Conversation
from daat_locus.agent.notation import Move, notation_for
from daat_locus.agent.options import Options
from daat_locus.config.settings import Settings
from daat_locus.core.model import Model, Reading, Request, Text, complete
from daat_locus.core.plan import FINAL_ANSWER, Candidate, Step
from daat_locus.core.tool import Effect

REPLY_ROOM = 600
CUT_OFF = "\n\n(The reply was cut off here.)"


@dataclass(frozen=True)
class Choice:
    move: Move
    candidates: list[Candidate]
    fault: str = ""


class Planner:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings.planner
        self._comparisons_left = settings.judge.max_pairwise_cases
        self._most_compared = settings.judge.max_pairwise_candidates if settings.judge.enabled else 1

    async def choose(
        self,
        model: Model,
        referee: Model,
        conversation: Conversation,
        is_capped: bool,
        show: Callable[[str], None] | None,
    ) -> Choice:
        if model.profile.is_guided and options.is_only_talk(conversation):
            prompt = context.talk(conversation, context.talk_prefix(conversation.persona))
            return await self._talk(model, Request(prompt, stop_loops=True, undated=True, owner=conversation.id), show)
        if model.profile.is_guided and options.is_text_from_files(conversation):
            return await self._talk(model, composing.request(conversation), None)
        if model.profile.is_guided and options.is_answer_in_view(conversation):
            return await self._talk(model, composing.request(conversation, prompt="answer"), None)
        allowed = options.for_move(conversation, model.profile.is_guided)
        request = self._request(model, conversation, allowed, is_capped)
        drawn = [await self._sample(model, request, conversation, 1, show)]
        if drawn[0][1].doubts:
            first = 100 * len(conversation.turn.attempts)
            seeds = range(first, first + self._settings.sample_count - 1)
            extras = [replace(request, temperature=self._settings.temperature, seed=seed) for seed in seeds]
            drawn += await asyncio.gather(
                *(self._sample(model, extra, conversation, index) for index, extra in enumerate(extras, 2))
            )
        candidates = [candidate for _, candidate in drawn]
        best = await self._best(referee, conversation, candidates)
        if fault := next((scoring.FAULTS[doubt] for doubt in best.doubts if doubt in scoring.FAULTS), ""):
            return Choice(Move(), candidates, fault)
        move = drawn[best.index - 1][0]
        if allowed.defers and not all([await composing.fill(model, conversation, step) for step in move.steps]):
            return Choice(Move(), candidates, scoring.FAULTS[scoring.Flaw.CUT_OFF])
        return Choice(move, candidates)

    async def other_route(self, model: Model, conversation: Conversation, taken: Sequence[Step]) -> list[Step]:
        """The same move again, without the tools that were used for it. Two samples of one route share mistakes."""
        used = {step.tool for step in taken}
        tools = [
            tool for tool in conversation.offered_tools if Effect.RUNS_CODE in tool.effects and tool.name not in used
        ]
        request = self._request(model, conversation, Options(tools, endings=()), is_capped=True)
        move, _ = await self._sample(model, request, conversation, 1)
        return move.steps

    async def _talk(self, model: Model, request: Request, show: Callable[[str], None] | None) -> Choice:
        def listen(chunk: Text | Reading) -> None:
            if show and isinstance(chunk, Text) and not chunk.reasoning:
                show(chunk.text)

        text, finished = await complete(model, request, listen)
        return Choice(Move(ending="answer", text=text.strip() + CUT_OFF * (finished.reason == "length")), [])

    def _request(self, model: Model, conversation: Conversation, allowed: Options, is_capped: bool) -> Request:
        request = Request(
            context.messages(model, conversation, REPLY_ROOM),
            max_tokens=self._settings.max_output_tokens if is_capped else None,
            stop_loops=True,
            undated=True,
            owner=conversation.id,
        )
        return notation_for(model, conversation.tools).constrain(request, allowed)

    async def _sample(
        self,
        model: Model,
        request: Request,
        conversation: Conversation,
        index: int,
        show: Callable[[str], None] | None = None,
    ) -> tuple[Move, Candidate]:
        notation, written, shown = notation_for(model, conversation.tools), "", 0

        def listen(chunk: Text | Reading) -> None:
            nonlocal written, shown
            if show and isinstance(chunk, Text) and not chunk.reasoning:
                written += chunk.text
                if len(spoken := notation.spoken(written)) > shown:
                    show(spoken[shown:])
                    shown = len(spoken)

        text, finished = await complete(model, request, listen)
        move = notation.read(text, finished)
        if move.ending and finished.reason == "length":
            move = replace(move, text=move.text + CUT_OFF)
        steps = [Step(tool=FINAL_ANSWER, args={"kind": move.ending})] if move.ending else move.steps
        candidate = scoring.score(index, steps, conversation, self._settings.max_plan_steps)
        return move, candidate.model_copy(update={"confidence": finished.confidence})

    async def _best(self, referee: Model, conversation: Conversation, candidates: list[Candidate]) -> Candidate:
        ranked = sorted(candidates, key=lambda each: (-each.score, -each.tie_breaker, -each.confidence))
        best = ranked[0]
        for rival in ranked[1 : self._most_compared]:
            tied = (rival.score, rival.tie_breaker) == (best.score, best.tie_breaker)
            is_close = rival.confidence >= best.confidence / 2 and rival.response != best.response and not best.doubts
            if tied and is_close and self._comparisons_left:
                self._comparisons_left -= 1
                if await judge.prefers_second(referee, conversation, best.response, rival.response):
                    best = rival
        return best

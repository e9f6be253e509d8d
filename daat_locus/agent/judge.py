"""Passes, rephrases or rejects an attempt: by code first, then by the judge model."""

import json

from daat_locus.agent import answer, checks
from daat_locus.agent.conversation import Conversation
from daat_locus.agent.notation import Calls
from daat_locus.agent.prompting import choose, examples, render, with_examples
from daat_locus.core.events import Judged
from daat_locus.core.model import Message, Model, Request, Schema, complete, object_schema
from daat_locus.core.plan import Step
from daat_locus.core.turn import net_changes
from daat_locus.core.words import clip, counted

# A small judge is right only when it is sure. In between, the result stands and is marked unchecked.
REJECT_BELOW = 0.03
PASS_FROM = 0.1
TEXT: Schema = {"type": "string"}
RULING = object_schema({"reasoning": TEXT, "action": TEXT | {"enum": ["pass", "rephrase", "replan"]}, "answer": TEXT})


def prefix() -> list[Message]:
    return with_examples(render("judge_small"), examples("judge"))


async def review(model: Model, conversation: Conversation, max_tokens: int) -> Judged:
    turn = conversation.turn
    attempt = turn.attempts[-1]
    assert attempt.answer
    if faults := checks.faults_in_work(conversation):
        return Judged(verdict="failed", action="replan", evidence=faults)
    if attempt.answer.by_model and (faults := checks.faults_in_wording(turn, attempt.answer.text)):
        return Judged(verdict="unchecked", action="rephrase", evidence=faults, answer=answer.quoted_results(turn))
    evidence = [f"{counted(len(attempt.calls), 'step')} ran."] if attempt.calls else []
    if turn.changes:
        evidence.append(f"{counted(len(net_changes(turn.changes)), 'path')} changed on disk.")
    doubts = checks.doubts(turn)
    if model.profile.small and turn.kept and doubts:  # a rejection could not roll this back
        return Judged(verdict="unchecked", action="pass", evidence=[*evidence, *doubts])
    if model.profile.small and not (doubts or turn.changes or attempt.answer.by_model):
        evidence += ["The plan uses all that the request states.", "The reply is the tool's own result."]
        return Judged(verdict="passed", action="pass", evidence=evidence)
    ask = _ask_small if model.profile.small else _ask_strong
    judged = await ask(model, conversation, max_tokens)
    judged.evidence = judged.evidence if judged.action == "replan" else [*evidence, *judged.evidence]
    if judged.verdict == "passed" and doubts:
        judged.verdict = "unchecked"
        judged.evidence += doubts
    return judged


def standing_calls(conversation: Conversation) -> list[Step]:
    return [call.step for attempt in conversation.turn.attempts if not attempt.fault for call in attempt.calls]


def _request_in_context(conversation: Conversation) -> str:
    earlier = [
        clip(turn.text, 150) for turn in conversation.turns[-2:-1] if not conversation.turn.intents[-1].survey.named
    ]
    return " Then: ".join([*earlier, clip(conversation.turn.text, 600)])


async def _ask_small(model: Model, conversation: Conversation, max_tokens: int) -> Judged:
    drafted = conversation.turn.attempts[-1].answer
    assert drafted
    done = clip(Calls().write(standing_calls(conversation)), 400)
    case = f"{_request_in_context(conversation)}\n{'Reply: ' + clip(drafted.text, 300) if drafted.by_model else done}"
    request = Request([*prefix(), Message("user", case)], max_tokens=max_tokens, owner=conversation.id)
    chance = (await choose(model, request, ["yes", "no"]))["yes"]
    doubted = f"The judge model put the chance that this is what was asked at {chance:.0%}."
    evidence = ["The judge model did not object." if chance >= PASS_FROM else doubted]
    # A server gives no odds, so its "no" may be a near tie.
    if chance < REJECT_BELOW and model.profile.local:
        return Judged(verdict="failed", action="replan", evidence=evidence)
    return Judged(verdict="passed" if chance >= PASS_FROM else "unchecked", action="pass", evidence=evidence)


async def _ask_strong(model: Model, conversation: Conversation, max_tokens: int) -> Judged:
    turn = conversation.turn
    room = model.profile.context_tokens // 2
    results = [(Calls().write([step]), result.output) for attempt in turn.attempts for step, result in attempt.results]
    case = render(
        "judge",
        request=_request_in_context(conversation),
        results=[(clip(call, room // len(results)), clip(output, room // len(results))) for call, output in results],
        diff=clip("".join(change.diff for change in net_changes(turn.changes)), room),
        answer=turn.attempts[-1].answer,
    )
    request = Request([Message("user", case)], schema=RULING, max_tokens=max_tokens, owner=conversation.id)
    text, finished = await complete(model, request)
    if finished.reason != "stop":
        return Judged(verdict="unchecked", action="pass", evidence=["The judge model was cut off."])
    ruling = json.loads(text)
    verdict = "failed" if ruling["action"] == "replan" else "passed"
    return Judged.model_validate({"verdict": verdict, "evidence": [ruling["reasoning"]]} | ruling)


async def prefers_second(model: Model, conversation: Conversation, first: list[Step], second: list[Step]) -> bool:
    """Ask in both orders, since a model favours a position. The second plan must win both times."""
    for plans, winning in (((first, second), "B"), ((second, first), "A")):
        case = render(
            "compare", request=_request_in_context(conversation), plans=[Calls().write(p[:-1]) for p in plans]
        )
        odds = await choose(model, Request([Message("user", case)], owner=conversation.id), ["A", "B"])
        if odds[winning] <= 0.5:
            return False
    return True

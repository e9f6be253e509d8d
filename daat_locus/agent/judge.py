"""The questions that the judge model is asked. A local model gives its odds, and a remote one its reasons."""

import json
from dataclasses import dataclass

from daat_locus.agent.conversation import Conversation
from daat_locus.agent.prompting import choose, example_pairs, render, with_examples
from daat_locus.core.model import Message, Model, Request, Schema, complete, object_schema
from daat_locus.core.plan import Step
from daat_locus.core.text import clip, without_middle

TEXT: Schema = {"type": "string"}
RULING = object_schema({"reasoning": TEXT, "action": TEXT | {"enum": ["pass", "rephrase", "replan"]}, "answer": TEXT})
QUESTIONS = (
    "work",
    "answer",
    "claim",
    "fact",
    "correction",
    "item",
    "several",
    "condition",
    "later",
    "note",
    "watch",
    "self",
    "early",
)


@dataclass(frozen=True)
class Ruling:
    chance: float
    """That it is right."""
    reason: str = ""
    better_answer: str = ""


def prefix(question: str) -> list[Message]:
    return with_examples(render(f"judge_{question}"), example_pairs(f"judge_{question}"))


def request_in_context(conversation: Conversation) -> str:
    turn = conversation.turn
    feedback = [attempt.refusal.feedback for attempt in turn.attempts if attempt.refusal]
    earlier = [clip(each.text, 200) for each in conversation.turns[-2:-1]]
    skills = [clip(turn.intents[-1].skills, 600)] * bool(turn.intents[-1].skills)
    return "\nThen: ".join([*earlier, without_middle(turn.text, 800), *skills, *feedback])


async def chance_of_yes(
    model: Model, conversation: Conversation, question: str, case: str, max_tokens: int | None = None
) -> float:
    return await chance_for(model, conversation.id, question, case, max_tokens)


async def chance_for(model: Model, owner: str, question: str, case: str, max_tokens: int | None = None) -> float:
    request = Request([*prefix(question), Message("user", case)], max_tokens=max_tokens, owner=owner)
    return (await choose(model, request, ["yes", "no"]))["yes"]


async def rule(model: Model, conversation: Conversation, question: str, case: str, max_tokens: int) -> Ruling:
    case = f"Request: {request_in_context(conversation)}\n{case}"
    if model.profile.local:
        return Ruling(await chance_of_yes(model, conversation, question, case, max_tokens))
    prompt = [Message("user", render("judge", case=case))]
    text, finished = await complete(model, Request(prompt, RULING, max_tokens=max_tokens, owner=conversation.id))
    if finished.reason != "stop":
        return Ruling(0.5, "The judge was cut off.")
    ruling = json.loads(text)
    better = ruling["answer"] if ruling["action"] == "rephrase" else ""
    return Ruling(float(ruling["action"] != "replan"), ruling["reasoning"], better)


async def prefers_second(model: Model, conversation: Conversation, first: list[Step], second: list[Step]) -> bool:
    """Ask in both orders, since a model favours a position. The second plan must win both times."""
    for plans, winning in (((first, second), "B"), ((second, first), "A")):
        written = ["\n".join(map(str, plan)) for plan in plans]
        case = render("compare", request=request_in_context(conversation), plans=written)
        odds = await choose(model, Request([Message("user", case)], owner=conversation.id), ["A", "B"])
        if odds[winning] <= 0.5:
            return False
    return True

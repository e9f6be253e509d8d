"""Reads what kind of request this is. That picks the examples, and the model may still do something else."""

from collections import defaultdict

from daat_locus.agent.conversation import Conversation
from daat_locus.agent.prompting import choose, example_pairs, render, with_examples
from daat_locus.core.events import IntentChosen
from daat_locus.core.model import Message, Model, Request
from daat_locus.core.text import clip, without_middle
from daat_locus.core.tool import Intent

# A small model picks among function names far better than among abstract classes.
LABELS: dict[str, Intent] = {
    "talk": "chat",
    "explain_only": "chat",
    "calculate": "calculate",
    "look_in_my_files": "find",
    "edit_file": "edit",
    "write_new_file": "create",
    "organize_files": "organize",
    "delete_files": "delete",
    "run_command": "run",
    "fix_code": "fix",
    "memorize": "keep",
    "set_reminder": "keep",
    "browse_web": "web",
    "act_in_the_world": "outside",
}
ASKING = ("chat", "calculate", "find")
CHANGING = ("edit", "create", "organize", "delete", "fix")
ABOUT_FILES = ("find", *CHANGING)
SURE = 0.8


def is_surely(chosen: IntentChosen, *intents: str) -> bool:
    return sum(chosen.odds.get(intent, 0) for intent in intents) >= SURE


def is_about_the_web(chosen: IntentChosen) -> bool:
    """What may be about the person's own things must not reach a search engine."""
    return chosen.intent == "web" and not (chosen.survey.named or chosen.survey.notes)


def prefix() -> list[Message]:
    return with_examples(render("intent", labels=LABELS), example_pairs("intent"))


async def classify(model: Model, conversation: Conversation, max_tokens: int) -> IntentChosen:
    question = without_middle(conversation.turn.text, 600)
    for turn in conversation.turns[-2:-1]:
        reply = f"\nReply: {clip(turn.ended.answer, 100)}" if turn.ended else ""
        question = f"Earlier: {clip(turn.text, 200)}{reply}\nNow: {question}"
    request = Request([*prefix(), Message("user", question)], max_tokens=max_tokens, owner=conversation.id)
    by_label = await choose(model, request, list(LABELS))
    odds: defaultdict[str, float] = defaultdict(float)
    for label, chance in by_label.items():
        odds[LABELS[label]] += chance
    intent, runner_up, *_ = sorted(odds, key=lambda intent: -odds[intent])
    return IntentChosen(
        intent=intent,
        label=max((label for label in LABELS if LABELS[label] == intent), key=by_label.__getitem__),
        confidence=odds[intent],
        runner_up=runner_up if odds[runner_up] else None,
        odds={name: round(chance, 3) for name, chance in odds.items() if chance >= 0.01},
    )

"""Reads a request again beside the file that it is about. A small model errs differently in the two readings."""

from daat_locus.agent import intent
from daat_locus.agent.conversation import Conversation
from daat_locus.agent.prompting import choose
from daat_locus.core.events import IntentChosen
from daat_locus.core.model import Message, Model, Request

# The first intent of each stands for it where the first reading saw none of them.
OUTCOMES: dict[tuple[str, ...], tuple[str, ...]] = {
    ("reply",): ("find", "chat", "calculate", "outside"),
    ("update_content",): ("edit", "fix"),
    ("new_file",): ("create",),
    ("rename_or_move", "unpack"): ("organize",),
    ("delete_file",): ("delete",),
}
SETTLED, OVERLOOKED = 0.9, 0.03


def is_open(chosen: IntentChosen) -> bool:
    """Taking a line out of a file is asked for in the same words as deleting the file."""
    is_covered = any(chosen.intent in intents for intents in OUTCOMES.values()) and not chosen.is_for_later
    return is_covered and (chosen.intent == "delete" or intent.chance(chosen, chosen.intent) < SETTLED)


async def reread(model: Model, conversation: Conversation, chosen: IntentChosen, path: str) -> dict[str, float]:
    prompt = [*intent.prefix("outcome"), Message("user", f"File: {path}\n{intent.in_context(conversation)}")]
    labels = [label for labels in OUTCOMES for label in labels]
    return combined(chosen.odds, await choose(model, Request(prompt, owner=conversation.id), labels))


def combined(first: dict[str, float], second: dict[str, float]) -> dict[str, float]:
    """The second reading counts twice, since it saw more. Other intents keep their odds."""
    earlier = {intents: sum(first.get(each, 0) for each in intents) for intents in OUTCOMES.values()}
    weights = {
        intents: (earlier[intents] + OVERLOOKED) * sum(second[label] for label in labels) ** 2
        for labels, intents in OUTCOMES.items()
    }
    odds, scale = dict(first), sum(earlier.values()) / sum(weights.values())
    for intents, weight in weights.items():
        for each in intents:
            part = first.get(each, 0) / earlier[intents] if earlier[intents] else each == intents[0]
            odds[each] = round(weight * scale * part, 3)
    return {name: share for name, share in odds.items() if share >= 0.01}

"""Tells a question about the person's own life from one about the world. Only their notes and files can answer it."""

from daat_locus.agent import intent, judge
from daat_locus.agent.conversation import Conversation
from daat_locus.core.events import IntentChosen
from daat_locus.core.model import Model
from daat_locus.core.text import urls
from daat_locus.search.index import words

FEWEST_WORDS, LONGEST = 3, 300
LIKELY = 0.5
MISTAKEN_FOR = ("chat", "web", "outside", "run")


async def reconsider(model: Model, conversation: Conversation, chosen: IntentChosen) -> IntentChosen:
    """ "What size are the tyres?" reads like general knowledge, and a small model then makes a size up."""
    text = conversation.turn.text
    fits = len(words(text)) >= FEWEST_WORDS and len(text) <= LONGEST and not urls(text)
    if not (model.profile.is_guided and fits and chosen.intent in MISTAKEN_FOR) or conversation.shared:
        return chosen
    chance = await judge.chance_of_yes(model, conversation, "own", text)
    return intent.shifted(chosen, "find", chance) if chance >= LIKELY else chosen

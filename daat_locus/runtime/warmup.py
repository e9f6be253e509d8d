"""Loads the models of every role, and reads each stable prompt into the cache."""

from collections.abc import Mapping
from contextlib import suppress

from daat_locus.agent import (
    composing,
    context,
    digest,
    dividing,
    intent,
    judge,
    locating,
    noting,
    reminding,
    rephraser,
    timing,
)
from daat_locus.agent.conversation import Conversation
from daat_locus.core.errors import ContextOverflow
from daat_locus.core.model import Message, Request, Role, complete
from daat_locus.core.tool import SITUATIONS, Tool
from daat_locus.providers.models import Models


async def warm_up(models: Models, tools: Mapping[str, Tool], persona: str) -> None:
    loaded = {role: await models.get(key) for role, key in models.roles.items()}
    blank = Conversation("", persona, "", "", [], tools)
    prefixes: list[tuple[Role, list[Message]]] = [
        ("intent", intent.prefix()),
        *(("intent", intent.prefix(name)) for name in intent.SECOND_QUESTIONS),
        ("executor", context.talk_prefix(persona)),
        *(("planner", composing.prefix(persona, name)) for name in composing.PROMPTS),
        ("planner", locating.prefix()),
        *(("planner", context.prefix(loaded["planner"], blank, name)) for name in SITUATIONS),
        *(("judge", judge.prefix(question)) for question in judge.QUESTIONS),
        *(("planner", timing.prefix(name)) for name in timing.PROMPTS),
        ("planner", reminding.prefix()),
        *(("intent", noting.prefix(name)) for name in noting.PROMPTS),
        ("intent", dividing.prefix()),
        ("executor", digest.prefix()),
        ("rephraser", rephraser.prefix()),
    ]
    for number, (role, messages) in enumerate(prefixes):
        model = loaded[role]
        if model.profile.is_guided:
            models.states[model.profile.key].report("Reading the prompts into the cache", number / len(prefixes))
            with suppress(ContextOverflow):  # a turn will say so
                await complete(model, Request(messages, max_tokens=0, undated=True, background=True))
    for key in [key for key in models.roles.values() if models.states[key].state != "failed"]:
        models.states[key].detail, models.states[key].progress = "", None

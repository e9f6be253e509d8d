"""Turns a request about the web into one to three searches."""

import json
from textwrap import shorten

from daat_locus.agent import intent, provenance
from daat_locus.agent.conversation import Conversation
from daat_locus.agent.prompting import example_pairs, render, with_examples
from daat_locus.config.settings import SearchSettings
from daat_locus.core.events import PlanMade
from daat_locus.core.model import Dry, Message, Model, Request, complete, object_schema
from daat_locus.core.plan import Step
from daat_locus.core.text import clip, urls
from daat_locus.core.tool import Tool

QUERY = {"type": "string", "minLength": 5, "maxLength": 80}
QUERIES = object_schema({"queries": {"type": "array", "items": QUERY, "minItems": 1, "maxItems": 3}})


def prefix() -> list[Message]:
    return with_examples(render("rephrase"), example_pairs("rephrase"))


def search_tool(conversation: Conversation) -> Tool | None:
    """The tool to search with, if the turn is to begin with that."""
    turn = conversation.turn
    chosen = turn.intents[-1]
    if turn.attempts or urls(turn.text) or chosen.survey.tools or chosen.survey.previews:
        return None
    return next(
        (tool for tool in conversation.own_tools if tool.holding("web_query") and intent.is_about_the_web(chosen)), None
    )


async def searches(model: Model, conversation: Conversation, tool: Tool, settings: SearchSettings) -> PlanMade:
    """Only an earlier request that was itself about the web is shown, so that nothing private reaches a query."""
    earlier = [turn.text for turn in conversation.turns[-2:-1] if turn.intents and turn.intents[-1].intent == "web"]
    question = " Then: ".join(clip(text, 400) for text in [*earlier, conversation.turn.text])
    request = Request(
        [*prefix(), Message("user", question)],
        schema=QUERIES,
        max_tokens=settings.max_output_tokens,
        temperature=0,
        dry=Dry(settings.dry_multiplier, settings.dry_base, settings.dry_allowed_length, settings.dry_penalty_last_n),
        may_think=False,
        undated=True,
        owner=conversation.id,
    )
    text, finished = await complete(model, request)
    queries = json.loads(text)["queries"] if finished.reason == "stop" else []
    if provenance.has_read(conversation):  # any other query would have to be approved
        queries = [query for query in queries if provenance.is_own(query, conversation)]
    queries = queries or [shorten(conversation.turn.text, 200, placeholder="") or conversation.turn.text[:200]]
    steps = [Step(tool=tool.name, args={tool.holding("web_query")[0]: query}) for query in dict.fromkeys(queries)]
    return PlanMade(steps=steps)

"""Keeps a conversation within the model's window by summarising its older turns."""

from dataclasses import replace

from daat_locus.agent import context
from daat_locus.agent.conversation import Conversation
from daat_locus.agent.notation import OPENINGS
from daat_locus.agent.prompting import render
from daat_locus.core.errors import Problem
from daat_locus.core.events import Compacted
from daat_locus.core.model import Message, Model, Request, complete
from daat_locus.core.text import clip

REPLY_ROOM = 600
SUMMARY_TOKENS = 200
KEPT_TURNS = 2


def _size(model: Model, conversation: Conversation) -> int:
    return context.size(model, _as_talk(model, conversation))


def _as_talk(model: Model, conversation: Conversation) -> list[Message]:
    """The prompt as it is before the last turn's work, which has every earlier turn."""
    bare = replace(conversation.turn, intents=[], attempts=[])
    return context.messages(model, replace(conversation, turns=[*conversation.turns[:-1], bare]))


def is_due(model: Model, conversation: Conversation) -> bool:
    profile = model.profile
    limit = min(profile.compact_at_tokens, profile.context_tokens - profile.tool_output_max_tokens - REPLY_ROOM)
    return len(conversation.turns) > 1 and _size(model, conversation) > limit


async def compact(model: Model, conversation: Conversation, keep: int = KEPT_TURNS) -> Compacted:
    """Summarise all but the last turn and up to `keep` before it. If that fails, drop them and say so."""
    keep = min(keep, len(conversation.turns) - 2)
    while (
        keep
        and _size(model, replace(conversation, turns=conversation.turns[-keep - 1 :]))
        - context.size(model, context.prefix(model, conversation, "chat"))
        > model.profile.compact_at_tokens // 5
    ):
        keep -= 1
    first_kept = conversation.turns[-keep - 1]
    # Asking at the end of the prompt that is already cached costs far less than reading the turns again.
    # Someone else's text stays out, or it would come back in the summary as the person's own.
    turns = conversation.turns[: len(conversation.turns) - keep]
    older = replace(conversation, turns=[replace(t, queued=t.queued.model_copy(update={"quoted": ""})) for t in turns])
    prompt = [*_as_talk(model, older)[:-1], Message("user", render("summarise"))]
    limit = SUMMARY_TOKENS if model.profile.small else model.profile.context_tokens // 20
    request = Request(
        prompt, max_tokens=limit, may_think=False, stop_loops=True, undated=True, background=True, owner=conversation.id
    )
    try:
        summary, _ = await complete(model, request)
    except Problem:
        return Compacted(summary=conversation.summary, keep_from=first_kept.queued.seq, trimmed=True)
    return Compacted(summary=summary.strip().removeprefix(OPENINGS["answer"]).strip(), keep_from=first_kept.queued.seq)


async def title(model: Model, session: str, text: str) -> str:
    prompt = [Message("user", render("title", request=clip(text, 400)))]
    request = Request(prompt, max_tokens=16, stop=["\n"], may_think=False, background=True, owner=session)
    return (await complete(model, request))[0].strip(' ".*#')

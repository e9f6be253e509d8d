"""Keeps a conversation within the model's window by summarising its older turns."""

from dataclasses import replace

from daat_locus.agent import answer
from daat_locus.agent.conversation import Conversation
from daat_locus.agent.prompting import render
from daat_locus.core.errors import Problem
from daat_locus.core.events import Compacted
from daat_locus.core.model import Message, Model, Request, complete
from daat_locus.core.words import clip

MESSAGE_OVERHEAD = 6
REPLY_ROOM = 400
SUMMARY_TOKENS = 200
KEPT_TURNS = 2


def _size(model: Model, conversation: Conversation) -> int:
    prompt = answer.messages(conversation, model.profile.small)
    return sum(model.count_tokens(message.content) + MESSAGE_OVERHEAD for message in prompt)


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
        > model.profile.compact_at_tokens // 3
    ):
        keep -= 1
    first_kept = conversation.turns[-keep - 1]
    # Asking at the end of the prompt that is already cached costs far less than reading the turns again.
    older = replace(conversation, turns=conversation.turns[: len(conversation.turns) - keep])
    prompt = [*answer.messages(older, model.profile.small)[:-1], Message("user", render("summarise"))]
    limit = SUMMARY_TOKENS if model.profile.small else model.profile.context_tokens // 20
    request = Request(
        prompt, max_tokens=limit, may_think=False, stop_loops=True, background=True, owner=conversation.id
    )
    try:
        summary, _ = await complete(model, request)
    except Problem:
        return Compacted(summary=conversation.summary, keep_from=first_kept.queued.seq, trimmed=True)
    return Compacted(summary=summary.strip(), keep_from=first_kept.queued.seq)


async def title(model: Model, session: str, text: str) -> str:
    prompt = [Message("user", render("title", request=clip(text, 400)))]
    request = Request(prompt, max_tokens=16, stop=["\n"], may_think=False, background=True, owner=session)
    return (await complete(model, request))[0].strip(' ".*#')

"""Tells the person's own words from what a conversation has read."""

import re

from daat_locus.agent.conversation import Conversation
from daat_locus.core.text import urls
from daat_locus.core.tool import Effect
from daat_locus.core.turn import Call
from daat_locus.search.index import words

SIGN = re.compile(r"[^\w\s]|_")
# Enough for quotation marks and a question mark, and too few to spell anything.
FREE_SIGNS = 4


def has_read(conversation: Conversation, counting_notes: bool = True) -> bool:
    """Whether the model had seen anything but the person's words when it made its latest move."""
    latest = conversation.turn.attempts[-1] if conversation.turn.attempts else None
    for turn in conversation.turns:
        surveys = [chosen.survey for chosen in turn.intents]
        if (
            turn.queued.quoted
            or (turn.queued.scheduled and turn.queued.scheduled.kind == "watch")
            or any(chosen.skills for chosen in turn.intents)
            or any(survey.listing or survey.previews or survey.matches for survey in surveys)
            or (counting_notes and any(survey.notes or survey.schedules for survey in surveys))
            or any(
                _gave_text(call) and (counting_notes or not _only_keeps(call))
                for attempt in turn.all_attempts
                if attempt is not latest
                for call in attempt.calls
            )
        ):
            return True
    return bool(conversation.summary or (counting_notes and conversation.profile))


def _only_keeps(call: Call) -> bool:
    return not call.started or call.started.effects == [Effect.KEEPS]


def _gave_text(call: Call) -> bool:
    is_failed_search = call.failed and call.started and Effect.READS_WEB in call.started.effects
    return bool(call.finished and not is_failed_search)


def _written(conversation: Conversation) -> str:
    turns = conversation.turns
    feedback = [attempt.refusal.feedback for turn in turns for attempt in turn.attempts if attempt.refusal]
    # The prompt that divides a request holds nothing but that request, so its parts can give nothing away.
    return "\n".join([*(text for turn in turns for text in (turn.queued.text, *turn.parts)), *feedback])


def is_own(text: str, conversation: Conversation) -> bool:
    written = _written(conversation)
    if not set(words(text)) <= set(words(written)):
        return False
    return text.casefold() in written.casefold() or len(SIGN.findall(text)) <= FREE_SIGNS + len(SIGN.findall(written))


def is_known_address(url: str, conversation: Conversation) -> bool:
    """One that the person gave or a search returned carries nothing but itself."""
    known = urls(_written(conversation))
    for call in (call for turn in conversation.turns for call in turn.calls):
        if call.finished and call.started and Effect.READS_WEB in call.started.effects:
            known += call.finished.sources
    return _bare(url) in map(_bare, known)


def _bare(url: str) -> str:
    return url.partition("://")[2].rstrip("/")

"""Has the model write a time in its typed form. A small one is far better at that when it does nothing else."""

import re
from dataclasses import dataclass
from datetime import datetime

from daat_locus.agent import judge
from daat_locus.agent.conversation import Conversation
from daat_locus.agent.prompting import example_pairs, render, with_examples
from daat_locus.core.errors import Invalid
from daat_locus.core.events import IntentChosen
from daat_locus.core.model import Message, Model, Request, complete
from daat_locus.core.text import clip, urls, without_middle
from daat_locus.schedules import phrases, times

UNCLEAR = "unclear"
GRAMMAR = f"start: /{phrases.PATTERN.replace('/', chr(92) + '/')}|{UNCLEAR}/"
# A reading that is less likely than this needs a second one that agrees, or a person.
SURE = 0.25
FOR_LATER = {True: 0.65, False: 0.8}  # by whether the first reading said so too
WHEN = "When should that be?"
UNSURE = "I am not sure that I have understood the time."


@dataclass(frozen=True)
class Reading:
    phrase: str = ""
    question: str = ""
    """Without a phrase it ends the turn. With one, the person is shown what it comes to."""
    is_agreed: bool = False


def prefix() -> list[Message]:
    return with_examples(render("time"), example_pairs("time"))


async def reconsider(model: Model, conversation: Conversation, chosen: IntentChosen) -> IntentChosen:
    """A small model takes a reminder to pay or to phone for a request to do so now, and declines it."""
    may_be = "keep" in chosen.odds or chosen.intent == "outside"
    if not (model.profile.small and model.profile.local and may_be) or conversation.turn.queued.scheduled:
        return chosen
    chance = await judge.chance_of_yes(model, conversation, "later", _asked(conversation))
    if chance < FOR_LATER[chosen.label == "set_reminder"]:
        return chosen
    odds = {name: round(share * (1 - chance), 3) for name, share in chosen.odds.items()}
    odds["keep"] = round(odds.get("keep", 0) + chance, 3)
    found = {"intent": "keep", "label": "set_reminder", "confidence": odds["keep"], "odds": odds, "is_for_later": True}
    return chosen.model_copy(update=found)


async def read(model: Model, conversation: Conversation, planned: str, rest: str, is_move: bool) -> Reading:
    """`planned` is the planner's wording of the time, and `rest` is the rest of its call."""
    turn, now = conversation.turn, conversation.turn.asked_at
    # The time may come from a file, or be one of several, and then only the planner knows it.
    is_own_words = model.profile.local and model.profile.small and not any(call.succeeded for call in turn.calls)
    if not is_own_words and phrases.is_typed(planned):
        return Reading(planned)
    phrase, odds = await fill(model, conversation.id, _asked(conversation) if is_own_words else planned)
    if phrase == UNCLEAR:
        is_derived = is_own_words and (turn.intents[-1].survey.previews or turn.intents[-1].survey.notes)
        if phrases.is_typed(planned) and (urls(rest) or is_derived):
            return Reading(planned, UNSURE * (not urls(rest)))
        return Reading(question=WHEN)
    ours, theirs = _firings(phrase, now, is_move), _firings(planned, now, is_move)
    if isinstance(ours, list) and ours == theirs:
        return Reading(phrase, UNSURE * drops_a_figure(turn.text, phrase, rest), is_agreed=True)
    if is_own_words and (odds < SURE or isinstance(ours, str)):
        other, other_odds = await fill(model, conversation.id, planned)
        if isinstance(ours, list) and ours == _firings(other, now, is_move):
            odds = 1
        elif odds < SURE and other_odds > odds and isinstance(_firings(other, now, is_move), list):
            return Reading(other, UNSURE)
    if isinstance(ours, str):
        return Reading(question=f"{ours} {WHEN}")
    return Reading(phrase, UNSURE * (odds < SURE or (is_own_words and drops_a_figure(turn.text, phrase, rest))))


def _asked(conversation: Conversation) -> str:
    """With what the person said before, if this answers a question."""
    turn, said = conversation.turn, without_middle(conversation.turn.text, 500)
    if feedback := [attempt.refusal.feedback for attempt in turn.attempts if attempt.refusal]:
        return f"Earlier: {said}\nNow: {clip(feedback[-1], 300)}"
    for earlier in conversation.turns[-2:-1]:
        if earlier.attempts and (answer := earlier.attempts[-1].answer) and answer.kind == "ask":
            return f"Earlier: {clip(earlier.text, 300)}\nNow: {said}"
    return said


async def fill(model: Model, owner: str, text: str) -> tuple[str, float]:
    request = Request(
        [*prefix(), Message("user", text)],
        grammar=GRAMMAR if model.profile.local else None,
        max_tokens=100 if model.profile.local else None,
        temperature=0,
        may_think=False,
        undated=True,
        owner=owner,
    )
    phrase, finished = await complete(model, request)
    return phrase.strip(), finished.confidence


def _firings(phrase: str, now: datetime, is_move: bool) -> list[object] | str:
    """Or why there are none. A move is only a part of a time."""
    try:
        return [phrases.parse(phrase)] if is_move else [*times.resolve(phrase, now).firings(8)]
    except Invalid as problem:
        return problem.cause


def drops_a_figure(request: str, phrase: str, rest: str) -> bool:
    def figures(text: str) -> set[int]:
        return {int(figure) for figure in re.findall("[0-9]{1,9}", text)}

    kept = figures(f"{phrase} {rest}")
    kept |= {figure + 12 for figure in kept} | {figure - 12 for figure in kept} | {0}
    kept |= {number for number, name in enumerate(phrases.MONTHS, 1) if name in phrase}
    return not figures(request) <= kept

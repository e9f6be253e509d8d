"""Has the model write a time in its typed form. A small one is far better at that when it does nothing else."""

import re
from dataclasses import dataclass
from datetime import datetime

from daat_locus.agent import judge
from daat_locus.agent.conversation import Conversation
from daat_locus.agent.prompting import example_pairs, render, with_examples
from daat_locus.core.errors import Invalid
from daat_locus.core.model import Message, Model, Request, complete
from daat_locus.core.text import clip, without_middle
from daat_locus.schedules import phrases, spoken, times

UNCLEAR = "unclear"
GRAMMAR = f"start: /{phrases.PATTERN.replace('/', chr(92) + '/')}|{UNCLEAR}/"
# A reading that is less likely than this is shown to the person first.
SURE = 0.25
# One that is less likely than this is made again, from the time alone in plain English.
SETTLED = 0.6
EARLY, NOT_EARLY = 0.5, 0.3
SMALL_HOUR = re.compile(r"(?<![0-9:])([1-6](?::[0-9]{2})?) am")
COMPARED = 8
WHEN = "When should that be?"
UNSURE = "I am not sure that I have understood the time."


@dataclass(frozen=True)
class Reading:
    phrase: str = ""
    question: str = ""
    """Without a phrase it ends the turn. With one, the person is shown what it comes to."""


PROMPTS = ("time", "time_words")


def prefix(name: str = "time") -> list[Message]:
    return with_examples(render(name), example_pairs(name))


async def read(model: Model, conversation: Conversation, rest: str, is_move: bool, planned: str = "") -> Reading:
    """`rest` is what else the schedule holds. `planned` is the planner's wording of the time, if it gave one."""
    if phrases.is_typed(planned):
        return Reading(planned)
    said = spoken.in_figures(planned or asked(conversation))
    phrase, odds = await best_reading(model, conversation.id, said, conversation.turn.asked_at)
    if not phrases.is_typed(phrase):
        return Reading(question=WHEN)
    try:
        phrases.parse(phrase) if is_move else times.resolve(phrase, conversation.turn.asked_at)
    except Invalid as problem:
        return Reading(question=f"{problem.cause} {WHEN}")
    request = spoken.in_figures(planned or conversation.turn.text)
    return Reading(phrase, UNSURE * is_doubtful(model, request, phrase, odds, rest, said))


async def best_reading(model: Model, owner: str, said: str, now: datetime) -> tuple[str, float]:
    """With its odds. A doubtful reading stays so unless a second, sure one agrees."""
    phrase, odds = await fill(model, owner, said)
    if model.profile.is_guided and odds < SETTLED:
        other, other_odds = await fill(model, owner, await _in_plain_words(model, owner, said))
        is_same = _meaning(phrase, now) == _meaning(other, now)
        phrase, odds = other if other_odds > odds else phrase, float(is_same and other_odds >= SETTLED)
    # A small model takes a bare "at 5" for the morning.
    is_early = model.profile.is_guided and len(SMALL_HOUR.findall(phrase)) == 1
    if is_early and (chance := await judge.chance_for(model, owner, "early", said)) < EARLY:
        return (SMALL_HOUR.sub(r"\1 pm", phrase), odds) if chance < NOT_EARLY else (phrase, 0)
    return phrase, odds


def _meaning(phrase: str, now: datetime) -> object:
    try:
        return times.resolve(phrase, now).firings(COMPARED)
    except Invalid:
        return phrase


async def _in_plain_words(model: Model, owner: str, text: str) -> str:
    messages = [*prefix("time_words"), Message("user", text)]
    request = Request(messages, max_tokens=80, stop=["\n"], temperature=0, may_think=False, undated=True, owner=owner)
    return (await complete(model, request))[0].strip()


def is_doubtful(model: Model, request: str, phrase: str, odds: float, rest: str = "", earlier: str = "") -> bool:
    is_worked_out = model.profile.small and works_out_minutes(f"{earlier} {request}", phrase)
    return odds < SURE or is_worked_out or drops_a_figure(request, phrase, rest)


def asked(conversation: Conversation) -> str:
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


def works_out_minutes(request: str, phrase: str) -> bool:
    """The minutes of a time were said in words. A small model is often sure of those, and wrong."""
    clocks = phrases.clauses(phrase).get("at", "")
    is_off_the_hour = re.search(phrases.OFF_THE_HOUR, clocks)
    return bool(is_off_the_hour) or any(minutes not in request for minutes in re.findall(":(?!00)([0-9]{2})", clocks))


def drops_a_figure(request: str, phrase: str, rest: str) -> bool:
    def figures(text: str) -> set[int]:
        return {int(figure) for figure in re.findall("[0-9]{1,9}", text)}

    kept = figures(f"{phrase} {rest}")
    kept |= {figure + 12 for figure in kept} | {figure - 12 for figure in kept} | {0}
    kept |= {number for number, name in enumerate(phrases.MONTHS, 1) if name in phrase}
    return not figures(request) <= kept

"""Sets what is asked for later. Left alone, a small model declines it, translates it or makes up an address."""

import json
from collections.abc import Sequence
from dataclasses import replace

from daat_locus.agent import intent, judge, timing
from daat_locus.agent.conversation import Conversation
from daat_locus.agent.prompting import example_pairs, render, with_examples
from daat_locus.core.events import AnswerDrafted, IntentChosen, PlanMade
from daat_locus.core.model import Message, Model, Request, complete
from daat_locus.core.plan import FINAL_ANSWER, Step
from daat_locus.core.text import URL, clip, urls
from daat_locus.core.tool import ScheduleEdit
from daat_locus.search.index import pieces

FOR_LATER = {True: 0.5, False: 0.7}  # by whether the intent or an address hints at it
SURE = 0.5
MAY_BE_A_JOB, JOBS = 0.1, ("find", "web", "run")
LONGEST = 500
USUAL_WATCH = "every hour"


def prefix() -> list[Message]:
    return with_examples(render("subject"), example_pairs("subject"))


async def reconsider(model: Model, conversation: Conversation, chosen: IntentChosen) -> IntentChosen:
    """A reminder to pay or to phone reads much like a request to do so now."""
    is_hinted = chosen.label == "set_reminder" or bool(urls(conversation.turn.text))
    may_be = is_hinted or "keep" in chosen.odds or chosen.intent == "outside"
    if not (model.profile.is_guided and may_be) or conversation.turn.queued.scheduled:
        return chosen
    chance = await judge.chance_of_yes(model, conversation, "later", _in_context(conversation))
    if chance < FOR_LATER[is_hinted] and urls(conversation.turn.text):
        case = clip(URL.sub("https://page.example", conversation.turn.text), LONGEST)  # its spelling sways the odds
        chance = await judge.chance_of_yes(model, conversation, "watch", case)
    if chance < FOR_LATER[is_hinted]:
        return chosen
    return intent.shifted(chosen, "keep", chance).model_copy(update={"label": "set_reminder", "is_for_later": True})


def _in_context(conversation: Conversation) -> str:
    """With the last turn, if that set a reminder or was one."""
    for earlier in conversation.turns[-2:-1]:
        has_fired = earlier.queued.scheduled and earlier.queued.scheduled.kind == "reminder"
        if has_fired or any(isinstance(edit, ScheduleEdit) for edit in earlier.edits_in_force):
            said = f"{'Reminder: ' * bool(has_fired)}{clip(earlier.text, 200)}"
            return f"Earlier: {said}\nNow: {clip(conversation.turn.text, LONGEST)}"
    return timing.asked(conversation)


def is_due(conversation: Conversation) -> bool:
    return conversation.turn.intents[-1].is_for_later and _is_fresh(conversation)


def takes_over(model: Model, conversation: Conversation, steps: Sequence[Step]) -> bool:
    """The judge missed it, and the planner reaches for the schedules."""
    is_timed = any(tool.name == step.tool and tool.holding("time") for tool in conversation.own_tools for step in steps)
    is_missed = model.profile.is_guided and not conversation.turn.intents[-1].is_for_later
    return is_timed and is_missed and _is_fresh(conversation)


def _is_fresh(conversation: Conversation) -> bool:
    turn = conversation.turn
    return all(attempt.refusal for attempt in turn.attempts) and len(turn.text) <= LONGEST and not turn.queued.quoted


async def plan(model: Model, conversation: Conversation) -> PlanMade | AnswerDrafted | None:
    """Or a question. None if the time may stand in a file or a note, which the planner can read."""
    survey = conversation.turn.intents[-1].survey
    kind, subject, odds = await _subject(model, conversation)
    address = urls(timing.asked(conversation))[:1] * (kind == "watch")
    subject = subject.replace(address[0], "").strip() if address else subject
    reading = await timing.read(model, conversation, " ".join([subject, *address]), is_move=kind == "move")
    if address and reading.question == timing.WHEN:
        reading = timing.Reading(USUAL_WATCH)
    if not reading.phrase:
        may_be_written = survey.named or survey.likely or survey.notes
        return None if may_be_written else AnswerDrafted(text=reading.question, kind="ask")
    args = {"text": subject, "when": reading.phrase, "task": kind == "do", "watch": "".join(address)}
    args["replaces"] = subject * (kind == "move")
    tool = next(tool for tool in conversation.own_tools if tool.holding("time"))
    step = Step(tool=tool.name, args={name: value for name, value in args.items() if value or name == "text"})
    doubt = "I am not sure that you want this one moved." * (kind == "move" and odds < SURE)
    return PlanMade(steps=[step, Step(tool=FINAL_ANSWER)], from_request=True, question=reading.question or doubt)


async def _subject(model: Model, conversation: Conversation) -> tuple[str, str, float]:
    """The kind of job, some of the person's own words for it, and the odds of both."""
    scheduled = [line.partition(": ")[2] for line in conversation.turn.intents[-1].survey.schedules]
    said = timing.asked(conversation) if scheduled else _in_context(conversation).replace(" Reminder: ", " ", 1)
    lines = [line.removeprefix("Earlier: ").removeprefix("Now: ") for line in said.split("\n") if line.strip()]
    spans = " | ".join(f"%regex {json.dumps({'substring_chunks': pieces(line)})}" for line in lines)
    kinds = ['"remind: " SPAN', '"do: " SPAN', *['"watch:" (" " SPAN)?'] * bool(urls(said))]
    kinds += [json.dumps(f"move: {text}", ensure_ascii=False) for text in scheduled]
    shown = "".join(f"Scheduled: {text}\n" for text in scheduled) + said
    grammar = f"start: {' | '.join(kinds)}\nSPAN: {spans}"
    messages = [*prefix(), Message("user", shown)]
    request = Request(messages, grammar=grammar, max_tokens=300, may_think=False, undated=True, owner=conversation.id)
    written, finished = await complete(model, request)
    if written.startswith("remind") and finished.odds.get("do", 0) >= MAY_BE_A_JOB:
        # It is a job if the same words, said now, would be one for the assistant's own tools.
        job, _ = await complete(model, replace(request, grammar=f'start: "do: " SPAN\nSPAN: {spans}'))
        is_job = intent.chance(await intent.of_text(model, job.removeprefix("do: "), conversation.id), *JOBS) >= SURE
        written = job if is_job else written
    kind, _, subject = written.partition(":")
    # A reminder that says too much still serves, and one that misses the point does not.
    is_doubtful = kind == "remind" and finished.confidence < SURE
    subject = subject.strip(" ,，") * (not is_doubtful) or lines[0] * (kind != "watch")
    return kind, subject, finished.confidence

"""The short prompts that set reminders and keep facts. The tiny model is often wrong, and must still do no harm."""

import re

import pytest

from daat_locus.agent import noting, provenance, reminding, timing
from daat_locus.agent.conversation import Conversation
from daat_locus.config import loading
from daat_locus.core import events as e
from daat_locus.core.plan import Survey
from daat_locus.core.turn import Turn
from daat_locus.providers.models import Models
from daat_locus.schedules.phrases import is_typed
from daat_locus.tools.catalogue import built_in_tools


def asking(text, **found):
    turn = Turn("t", e.TurnQueued(text=text, timezone="UTC"))
    turn.apply(e.IntentChosen(intent="keep", odds={"keep": 1}, is_for_later=True, survey=Survey(**found)))
    return Conversation("", "", "", "", [turn], built_in_tools())


@pytest.fixture
async def tiny(tiny_model, home):
    models = Models(home, loading.parse(f'[models.local]\nmodel_id = "{tiny_model}"', "", {}).settings)
    yield await models.get("local")
    await models.close()


async def test_a_reminder_holds_only_the_persons_words_and_a_typed_time(tiny):
    requests = ('in 20 minutes: "tea" 🫖 \\ cake', "明天九点提醒我交房租", "every day at 8:00\n\nwater the fern")
    plans = {text: await reminding.plan(tiny, asking(text)) for text in requests}
    calls = {text: plan.steps[0].args for text, plan in plans.items() if isinstance(plan, e.PlanMade)}
    assert calls and all(args["text"] in text and is_typed(args["when"]) for text, args in calls.items())
    assert not any(args.keys() & {"watch", "replaces"} for args in calls.values())


async def test_a_fact_is_kept_with_no_figure_that_was_not_said(tiny):
    plan = await noting.plan(tiny, asking("remember that the shed's padlock is 7781"))
    assert set(re.findall("[0-9]+", " ".join(each.args["text"] for each in plan.steps[:-1]))) == {"7781"}


def test_a_note_that_answers_is_quoted_unless_a_file_may_answer_too():
    assert noting.quotation(asking("pin?", answers=["the code is 4471"])).endswith("> the code is 4471")
    assert noting.quotation(asking("pin?", answers=["the code is 4471"], likely=["boiler.pdf"])) == ""


@pytest.mark.parametrize(
    "line",
    ['schedule("pay the rent", "every month on the 3rd")', 'Noted: "rent on the 3rd"', "I will remind you on the 3rd"],
)
def test_a_reply_cannot_pass_off_a_written_call_or_result_as_a_deed(daemon, model, session, line):
    model.choices.append("set_reminder")
    model.answers += [f"Sorted.\n{line}"] * 2
    assert daemon.say(session, "rent on the 3rd")["answer"].startswith("I have not done that")


@pytest.mark.parametrize(
    ("said", "phrase", "is_shown_first"),
    [("um halb elf", "at quarter to 11 pm", True), ("六点五十", "at 6:30 am", True), ("at 6.50", "at 6:50 am", False)],
)
def test_minutes_that_the_model_worked_out_are_shown_first(said, phrase, is_shown_first):
    assert timing.works_out_minutes(said, phrase) == is_shown_first


def test_a_part_of_a_briefing_may_be_searched_for_and_a_word_from_elsewhere_may_not():
    conversation = asking("give me the tides at Salt Creek and my jobs")
    conversation.turn.apply(e.Divided(parts=["When are the tides at Salt Creek?", "What are my jobs?"]))
    assert provenance.is_own("When are the tides at Salt Creek?", conversation)
    assert not provenance.is_own("tides at Salt Creek 4471", conversation)

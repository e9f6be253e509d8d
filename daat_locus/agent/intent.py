"""Reads what kind of request this is. That picks the examples, and the model may still do something else."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace

from daat_locus.agent.conversation import Conversation
from daat_locus.agent.prompting import choose, example_pairs, render, with_examples
from daat_locus.core.events import IntentChosen
from daat_locus.core.model import Message, Model, Request
from daat_locus.core.names import DELIMITED, TABLES
from daat_locus.core.text import clip, urls, without_middle
from daat_locus.core.tool import Intent

# A small model picks among function names far better than among abstract classes.
LABELS: dict[str, Intent] = {
    "talk": "chat",
    "explain": "chat",
    "knowledge": "chat",
    "calculate": "calculate",
    "look_in_my_files": "find",
    "analyze_my_data": "find",
    "edit_file": "edit",
    "add_entry": "edit",
    "write_text": "create",
    "move_or_rename": "organize",
    "archive_or_restore": "organize",
    "delete_files": "delete",
    "debug_code": "fix",
    "git": "run",
    "hardware_status": "run",
    "execute_script": "run",
    "memorize": "keep",
    "set_reminder": "keep",
    "browse_web": "web",
    "phone_pay_or_book": "outside",
    "control_device": "outside",
}
# One word cannot tell where a text is to go, so that is a second question.
WRITING: dict[str, Intent] = {"just_text": "chat", "text_from_files": "find", "save_file": "create"}
TARGETS, DOING = ("same_file", "new_file"), ("do_it", "explain")
SOURCES: dict[str, Intent] = {
    "personal_files": "find",
    "internet": "web",
    "this_computer": "run",
    "general_knowledge": "chat",
}
SECOND_QUESTIONS = ("target", "writing", "doing", "outcome", "source")
ASKING = ("chat", "calculate", "find")
ALTERING = ("edit", "organize", "delete", "fix")
ARRANGING = ("organize", "delete")
CHANGING = (*ALTERING, "create")
ABOUT_FILES = ("find", *CHANGING)
# A request for advice on one of these has the same words as one for the deed.
ACTING = (*ALTERING, "run")
# The narrower question is right more often than the first.
SOURCE_WEIGHT = 0.6
SURE, LIKELY, WORTH_ASKING, TORN, POSSIBLE, HINTED = 0.8, 0.5, 0.3, 0.1, 0.05, 0.02


def chance(chosen: IntentChosen, *intents: str) -> float:
    return sum(chosen.odds.get(intent, 0) for intent in intents)


def is_surely(chosen: IntentChosen, *intents: str) -> bool:
    return chance(chosen, *intents) >= SURE


def situation(chosen: IntentChosen) -> str:
    """What picks the examples."""
    paths = [preview.path.lower() for preview in chosen.survey.previews]
    if paths and chosen.intent in ("find", "calculate") and paths[0].endswith(TABLES):
        return "find in table"
    if paths and chosen.intent == "chat":
        return "find"
    if paths and chosen.intent == "edit" and paths[0].endswith(DELIMITED):
        return "edit table"
    return "add" if chosen.intent == "edit" and chosen.label == "add_entry" else chosen.intent


def is_on_tables(chosen: IntentChosen) -> bool:
    paths = [preview.path.lower() for preview in chosen.survey.previews]
    is_derived = chosen.intent == "create" and bool(paths) and all(path.endswith(TABLES) for path in paths)
    return is_derived or situation(chosen) in ("find in table", "edit table")


def is_doubtful_errand(chosen: IntentChosen) -> bool:
    return chosen.intent == "outside" and not is_surely(chosen, "outside")


def may_be_for_keeping(chosen: IntentChosen) -> bool:
    """It may be about a note or a schedule."""
    return chance(chosen, "keep") >= POSSIBLE


def shifted(chosen: IntentChosen, intent: Intent, chance: float) -> IntentChosen:
    """A second question found this intent, with that chance."""
    odds = _towards(chosen.odds, intent, chance)
    return chosen.model_copy(update={"intent": intent, "confidence": odds[intent], "odds": odds})


def _towards(odds: dict[str, float], intent: str, chance: float) -> dict[str, float]:
    shares = {intent: 0.0} | odds
    return {name: round(share * (1 - chance) + chance * (name == intent), 3) for name, share in shares.items()}


def after_looking(chosen: IntentChosen, request: str) -> IntentChosen:
    """A doubtful errand is more likely a job on a file that has its words. A question with an address is on that."""
    if is_doubtful_errand(chosen) and chosen.survey.likely and not chosen.survey.located:
        return chosen.model_copy(update={"intent": chosen.runner_up or "outside", "runner_up": "outside"})
    if chosen.intent == "find" and urls(request) and not (chosen.survey.named or chosen.survey.likely):
        odds = chosen.odds | {"find": 0, "web": chance(chosen, "find", "web")}
        return chosen.model_copy(update={"intent": "web", "odds": odds})
    return chosen


def is_about_the_web(chosen: IntentChosen) -> bool:
    """What may be about the person's own things must not reach a search engine."""
    return chosen.intent == "web" and not (chosen.survey.named or chosen.survey.notes or chosen.survey.likely)


def prefix(question: str = "intent") -> list[Message]:
    return with_examples(render(question, labels=LABELS), example_pairs(question))


def in_context(conversation: Conversation) -> str:
    question = without_middle(conversation.turn.text, 600)
    for turn in conversation.turns[-2:-1]:
        reply = f"\nReply: {clip(turn.ended.answer, 100)}" if turn.ended else ""
        question = f"Earlier: {clip(turn.text, 200)}{reply}\nNow: {question}"
    return question


async def classify(model: Model, conversation: Conversation, max_tokens: int) -> IntentChosen:
    return await of_text(model, in_context(conversation), conversation.id, max_tokens)


async def of_text(model: Model, question: str, owner: str, max_tokens: int | None = None) -> IntentChosen:
    request = Request([*prefix(), Message("user", question)], max_tokens=max_tokens, owner=owner)
    by_label = await choose(model, request, list(LABELS))
    odds: defaultdict[str, float] = defaultdict(float)
    for label, share in by_label.items():
        odds[LABELS[label]] += share

    async def second(name: str, labels: Iterable[str]) -> dict[str, float]:
        return await choose(model, replace(request, messages=[*prefix(name), Message("user", question)]), list(labels))

    if min(odds["edit"], odds["create"]) >= TORN:
        both, anew = odds["edit"] + odds["create"], (await second("target", TARGETS))["new_file"]
        odds["edit"], odds["create"] = both * (1 - anew), both * anew
    if odds["create"] >= WORTH_ASKING:
        writing = odds.pop("create")
        for label, share in (await second("writing", WRITING)).items():
            odds[WRITING[label]] += writing * share
    asked = sum(odds[each] for each in SOURCES.values())
    is_question = asked + odds["calculate"] >= SURE and odds["calculate"] < LIKELY and by_label["write_text"] < TORN
    is_question &= by_label["talk"] < LIKELY
    if is_question and max(odds.values()) < SURE:
        for label, share in (await second("source", SOURCES)).items():
            odds[SOURCES[label]] += SOURCE_WEIGHT * (asked * share - odds[SOURCES[label]])
    may_be_advice = odds["chat"] >= HINTED and sum(odds[each] for each in ACTING) >= WORTH_ASKING
    if may_be_advice and (talk := (await second("doing", DOING))["explain"]) >= LIKELY:
        odds = defaultdict(float, _towards(odds, "chat", talk))
    intent, runner_up, *_ = sorted(odds, key=lambda intent: -odds[intent])
    return IntentChosen(
        intent=intent,
        label=max(by_label, key=by_label.__getitem__),
        confidence=odds[intent],
        runner_up=runner_up if odds[runner_up] else None,
        odds={name: round(share, 3) for name, share in odds.items() if share >= 0.01},
    )

"""Decides what kind of work a request is, which narrows the tools and examples for a small model."""

from collections import defaultdict

from daat_locus.agent.conversation import Conversation
from daat_locus.agent.prompting import choose, examples, exchange, render, with_examples
from daat_locus.core.events import IntentChosen
from daat_locus.core.model import Message, Model, Request
from daat_locus.core.plan import Survey
from daat_locus.core.times import mentions
from daat_locus.core.turn import Turn
from daat_locus.core.words import clip, numbers

CHAT, UNSUPPORTED, GENERAL = "chat", "unsupported", "general"
LOOKING = ("read_file", "read_lines", "search_text", "count", "list_files", "find_file", "query_table")
WRITING = ("write_file", "append_file", "overwrite_file")
PRUNING = ("delete_lines", "delete_empty_lines", "delete_duplicate_lines", "delete_line_at")
EDITING = (
    *WRITING,
    *("prepend_file", "replace_text", "change_value", "write_numbers"),
    *("sort_lines", "reverse_lines", "convert_case", *PRUNING),
)
ORGANIZING = ("rename", "move", "copy", "delete_files", "make_folder", "sort_into_folders")
NOTE_VERBS = ("create", "append", "list", "read", "search")
TOOLS_BY_INTENT: dict[str, tuple[str, ...]] = {
    "math": ("calculate", "days_between", "add_to_date", "weekday"),
    "find": LOOKING,
    "edit": (*EDITING, *ORGANIZING),
    "organize": (*ORGANIZING, *EDITING),
    "save": (*LOOKING, "calculate", "days_between", "run_script", *WRITING, *ORGANIZING),
    "run": ("run_script", "run_tests", "shell", "python", "write_file"),
    "schedule": ("remind", "schedule_task", "watch_page", "list_schedules", "cancel_schedule"),
    "notes": (*("remember", "correct_fact", "forget"), *(f"notes_{verb}" for verb in NOTE_VERBS)),
    "web": ("web_fetch", "web_search", "watch_page", "notes_create", "notes_append", "write_file"),
    "mcp": (),
}
CHANGING = ("edit", "organize", "save")
ON_FILES = (*CHANGING, "find", "math")
# A small model picks among function names far better than among abstract classes, so each intent has several.
LABELS = {
    "answer_from_knowledge": CHAT,
    "read_file": "find",
    "calculate": "math",
    "append_to_file": "edit",
    "smart_home": UNSUPPORTED,
    "move_files": "organize",
    "run_program": "run",
    "computer_status": "run",
    "query_table": "find",
    "edit_file": "edit",
    "prune_lines": "edit",
    "delete_files": "organize",
    "save_result": "save",
    "search_files": "find",
    "copy_file": "organize",
    "write_file": "edit",
    "count_files": "find",
    "rename_file": "organize",
    "set_reminder": "schedule",
    "schedule_job": "schedule",
    "monitor_page": "schedule",
    "cancel_reminder": "schedule",
    "upcoming_reminders": "schedule",
    "remember_fact": "notes",
    "update_fact": "notes",
    "forget_fact": "notes",
    "notes_app": "notes",
    "lookup_fact": CHAT,  # the matching notes are in the prompt of a plain answer
    "web_search": "web",
    "fetch_page": "web",
    "plugin": "mcp",
    "summarize_file": "find",
    "send_message": UNSUPPORTED,
    "book_or_pay": UNSUPPORTED,
}
# A plan that uses none of its label's tools disagrees with the first reading of the request.
TOOLS_BY_LABEL = {
    "prune_lines": {*PRUNING, "replace_text", "overwrite_file", "sort_lines", "reverse_lines", "sort_into_folders"},
    "move_files": {"move", "rename", "sort_into_folders"},
    "rename_file": {"move", "rename", "replace_text"},
    "forget_fact": {"forget"},
    "update_fact": {"remember", "correct_fact"},
    "cancel_reminder": {"cancel_schedule"},
    "remember_fact": {"remember", "correct_fact", "notes_create", "notes_append"},
}
# Below this chance, a second reading of the request is not worth acting on.
RUNNER_UP_CHANCE = 0.1
SAVING_CHANCE = 0.02
SURE_INTENT = 0.6
UNLIKELY = 0.15
TIMELESS_REMINDER = 0.3
POLITE_CHANGE = 0.4  # a question may ask for a change, as in "Could you…?"


def prefix() -> list[Message]:
    return with_examples(render("intent", labels=LABELS), examples("intent"))


def _question(text: str, survey: Survey) -> str:
    # The start and the end say what a long request wants.
    text = text if len(text) < 600 else f"{text[:300]} … {text[-300:]}"
    if survey.notes and not survey.named:
        return f"{text}\n(noted: {clip(survey.notes[0], 80)})"
    if survey.repeats:
        return f"{text}\n(repeats {survey.repeats})"
    if survey.tools:
        return f"{text}\n(plugin {survey.tools[0]})"
    return f"{text}\n(see {clip(survey.focus[0].path, 60)})" if survey.resembles and not survey.missing else text


def _prior(intent: str, survey: Survey, turn: Turn, has_figures: bool) -> float:
    """How well an intent's arguments can be grounded. A request that names a file is about that file."""
    if intent == "schedule":
        if turn.queued.scheduled:
            return 0
        if mentions(turn.text[:2000]):
            return 1
        return UNLIKELY**3 if survey.urls else UNLIKELY if survey.named or survey.kinds or survey.folders else 0.6
    if intent == "mcp":
        return bool(survey.tools)
    if intent == "web":
        # What may be about the person's own things must not reach a search engine.
        return 1 if survey.urls else 0 if survey.named or survey.notes else UNLIKELY if survey.resembles else 0.7
    if survey.urls and not survey.named:
        return 0 if intent == "organize" or (intent in ON_FILES and not survey.focus) else UNLIKELY**2
    if intent == "notes":
        return 0 if survey.named else UNLIKELY if survey.missing or (survey.resembles and not survey.notes) else 1
    if intent in (CHAT, UNSUPPORTED, "math"):
        is_unlikely = not has_figures if intent == "math" else bool(survey.missing)
        return 0 if survey.named else UNLIKELY if is_unlikely else 1
    if intent in CHANGING and turn.is_question:
        return POLITE_CHANGE if survey.named or survey.missing else UNLIKELY
    if survey.named or survey.missing or survey.folders or survey.patterns or survey.resembles:
        return 1
    return UNLIKELY if survey.file_count or intent != "find" else UNLIKELY**2


def _label_priors(survey: Survey, turn: Turn) -> dict[str, float]:
    """As _prior, within an intent. A label is not offered without the thing that it would act on."""
    has_time = bool(mentions(turn.text[:2000])) or not turn.text.isascii()
    return {
        "update_fact": bool(survey.notes) and not turn.is_question,
        "lookup_fact": bool(survey.notes),
        "remember_fact": UNLIKELY if turn.is_question else 1,
        "set_reminder": 1 if has_time else TIMELESS_REMINDER,
        "fetch_page": bool(survey.urls),
        "web_search": not survey.urls,
        "monitor_page": bool(survey.urls and survey.repeats),
        "schedule_job": has_time * (1 if survey.named or survey.folders or survey.urls else UNLIKELY),
        "computer_status": UNLIKELY if survey.named or survey.resembles else 1,
    }


async def classify(model: Model, conversation: Conversation, survey: Survey, max_tokens: int) -> IntentChosen:
    messages = prefix()
    for _, turn in conversation.with_previous(recent_only=True)[:-1]:
        if turn.intents and turn.intents[0].label:
            messages += exchange(_question(turn.text, turn.intents[0].survey), turn.intents[0].label)
    messages.append(Message("user", _question(conversation.turn.text, survey)))
    has_figures = any(numbers(turn.text) for turn in conversation.turns[-2:])
    priors = {intent: _prior(intent, survey, conversation.turn, has_figures) for intent in set(LABELS.values())}
    by_label = _label_priors(survey, conversation.turn)
    fits = {label: priors[intent] * by_label.get(label, 1) for label, intent in LABELS.items()}
    labels = [label for label in LABELS if fits[label]]
    odds = await choose(model, Request(messages, max_tokens=max_tokens, owner=conversation.id), labels)
    weights = {label: chance * fits[label] for label, chance in odds.items()}
    chances: defaultdict[str, float] = defaultdict(float)
    for label, weight in weights.items():
        chances[LABELS[label]] += weight / sum(weights.values())
    intent, *others = sorted(chances, key=lambda intent: -chances[intent])
    label = max((label for label in odds if LABELS[label] == intent), key=lambda label: weights[label])
    # The label follows a request's first verb. A source and a file yet to be made show that a second step follows.
    if survey.missing and (intent == "math" or (intent in ("find", "edit") and survey.named)):
        is_sum = intent == "math" and len(numbers(conversation.turn.text)) > 1
        better = "save" if is_sum or chances["save"] + chances["edit"] >= SAVING_CHANCE else "find"
        chances[better] += chances[intent] * (better != intent)
        intent = better
    # A note about a page needs the page first, and a fact that is in no file may be in the notes.
    if (survey.urls and label == "notes_app") or (survey.notes and intent == "find" and not survey.focus):
        better = "web" if label == "notes_app" else CHAT
        chances[better] += chances[intent]
        intent = better
    # A question that went wrong must never turn into a change, nor a change into a mere answer.
    second = next((other for other in others if other != intent and other in ON_FILES), intent)
    is_usable = intent in (*ON_FILES, "run") and (intent in CHANGING) == (second in CHANGING)
    is_usable &= chances[second] >= RUNNER_UP_CHANCE
    runner_up = second if is_usable and second != intent else None
    return IntentChosen(intent=intent, label=label, confidence=chances[intent], runner_up=runner_up)
